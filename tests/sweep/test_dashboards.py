"""What TensorBoard and Optuna read. `tests/report/test_browser.py` looks at their pages."""

import time
from unittest import mock

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.plugins.hparams import plugin_data_pb2

from platform import dashboard
from platform.search.logs import Logs, board_folder
from platform.store.folder import Run
from search_spaces.loading import load_space
from tests.helpers import journal, planned, sweep_without_ray, table

METHODS = {
    "mmd": {"steps": 2, "lam": {"log": [0.1, 10]}, "dropout": {"choice": [0, 0.1]}},
    "cicfm": {"steps": 2, "lam": 1, "warmup": {"uniform": [0, 0.5]}},
    "plain": {"steps": 2},
}


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    for seed, name in enumerate("ab"):
        table(600, seed).to_csv(folder / f"{name}.csv", index=False)
    data = [{"path": str(folder / f"{name}.csv"), "label": "outcome", "sensitive": "sex"} for name in "ab"]
    return {"data": data, "trials": 3, "seeds": 1, "methods": METHODS}


@pytest.fixture(scope="module")
def study(space, tmp_path_factory):
    return sweep_without_ray(space, tmp_path_factory.mktemp("study"))


def hparams(file):
    value = next(LegacyEventFileLoader(str(file)).Load()).summary.value[0]
    return plugin_data_pb2.HParamsPluginData.FromString(value.metadata.plugin_data.content)


def test_each_data_set_has_a_board_on_which_every_trial_has_the_ticked_columns(study):
    for name in "ab":
        board = board_folder(study.path, f"{name}.csv")
        columns = hparams(board / "events.out.tfevents.columns").experiment.hparam_infos
        ticked = {column.name for column in columns if column.differs}
        rows = {file.parent.name: hparams(file).session_start_info.hparams for file in board.glob("*/*.result")}
        assert set(rows) == {
            trial.name for trial in study.trials.values() if trial.dataset == f"{name}.csv" and trial.worker
        }
        assert len(ticked) == 5 and "lam" in ticked and all(ticked <= set(row) for row in rows.values())
        assert [rows[f"{name}_csv-{trial}-0000"]["lam"].number_value for trial in ("plain", "cicfm")] == [0, 1]
        assert "warmup" not in rows[f"{name}_csv-plain-0000"]


def test_searched_methods_have_studies_that_end_in_the_baseline(study):
    storage = JournalStorage(JournalFileBackend(str(study.path / "study.log")))
    assert optuna.get_all_study_names(storage) == ["a_csv-mmd", "a_csv-cicfm", "b_csv-mmd", "b_csv-cicfm"]
    assert optuna.load_study(study_name="b_csv-mmd", storage=storage).metric_names == ["val_auroc", "val_eo_ks"]
    told = journal(study, "b_csv-mmd")
    assert list(told) == ["b_csv-mmd-0000", "b_csv-mmd-0001", "b_csv-mmd-0002", "b_csv-plain-0000"]
    assert told["b_csv-plain-0000"].values[0] == study.trials["b_csv-plain-0000"].mean("val", "auroc")


@pytest.mark.parametrize("order", [(2, 0, 1), (2, 0)])
def test_optunas_numbers_are_those_of_the_names_whatever_ends_first(order, study, space, tmp_path):
    copy = Run(tmp_path, study.infos)
    (tmp_path / "tune").mkdir()
    for name in ("trials", "run.json"):
        (tmp_path / name).symlink_to(study.path / name)
    logs = Logs(copy, load_space(space))
    for number in order:
        logs.add(study.trials[f"a_csv-mmd-000{number}"], [])
    logs.flush()
    told = journal(copy, "a_csv-mmd")
    assert {name: trial.number for name, trial in told.items()} == {f"a_csv-mmd-000{n}": n for n in range(3)}
    assert told["a_csv-mmd-0002"].params["lam"] == study.trials["a_csv-mmd-0002"].settings["lam"]
    assert told["a_csv-mmd-0001"].state.name == ("COMPLETE" if 1 in order else "WAITING")


def test_no_page_is_served_before_it_has_results(space, study, tmp_path, monkeypatch):
    happened = []
    with planned(space, tmp_path) as (plan, _):
        coming = [study.trials["a_csv-plain-0000"], study.trials["b_csv-plain-0000"]]

        def sleep(_):
            happened.append(coming[0].name)
            plan.logs.add(coming.pop(0), [])
            plan.logs.flush()

        monkeypatch.setattr(dashboard, "time", mock.Mock(time, sleep=sleep))
        monkeypatch.setattr("optuna_dashboard.run_server", lambda *_: None)
        monkeypatch.setattr("tensorboard.program.TensorBoard.launch", lambda own: happened.append(own.flags.logdir))
        dashboard.run(tmp_path, 0, 0)
    assert happened == [
        "a_csv-plain-0000",
        str(board_folder(tmp_path, "a.csv")),
        "b_csv-plain-0000",
        str(board_folder(tmp_path, "b.csv")),
    ]
