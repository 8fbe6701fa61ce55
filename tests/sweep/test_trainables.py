"""The public Trainables, driven as Tune drives them but without Ray's processes."""

from contextlib import nullcontext
from types import SimpleNamespace

import pandas as pd
import pytest

import platform.data
from platform import pick, sweep
from platform.search.from_tuner import space_of
from platform.store.folder import Run
from tests.helpers import ROLES, TINY_GRAPH, table
from trainables.base.errors import BadInput
from trainables.contract import small_dataset
from trainables.jobs.job import TrialJob, parent_jobs
from trainables.jobs.tuned import TunedRecord, TunedTrial
from trainables.methods.registry import MethodRef
from trainables.trainable import CicfmTrainable, SifairTrainable, trainable_for
from trainables.training.loop import Training
from trainables.trial import Runner

SMALL = {"steps": 16, "checks": 8, "lam": 2}
SIFAIR = {"steps": 8, "backbone_steps": 6, "eps0": 0.1}


@pytest.fixture(scope="module")
def data():
    return platform.data.load(table(), **ROLES)


@pytest.fixture
def actor(tmp_path, monkeypatch):
    """Makes a Trainable as Tune's actor would."""
    monkeypatch.setattr("ray.get_gpu_ids", list)
    monkeypatch.setattr("trainables.trainable.become_worker", lambda: None)

    def make(trainable, config, **arguments):
        made = object.__new__(trainable)
        made._logdir = str(tmp_path / "trial")
        made.setup(config, **arguments)
        return made

    return make


def to_the_end(trial):
    reports = [trial.step()]
    while not reports[-1]["done"]:
        reports.append(trial.step())
    return pd.DataFrame(reports)


@pytest.mark.parametrize(
    "config",
    [
        SMALL | {"warmup": 0.5},
        SMALL | {"encoder": "mlp", "end_to_end": True, "width": 70, "lr": 0.3, "patience": 1, "warmup": 0},
    ],
    ids=["seeds together", "seeds apart, ending at different steps"],
)
def test_steps_and_pauses_change_nothing(config, data, actor, tmp_path):
    reports = to_the_end(actor(CicfmTrainable, config, data=data))
    whole = Runner(data, "cpu").train("cicfm", seeds=4, **config)
    assert reports["auroc"].iloc[-1] == pytest.approx(whole.results.mean("val", "auroc"), abs=1e-6)
    assert reports["auroc"].iloc[-1] != whole.results.mean("test", "auroc") and {"xi", "lam", "eo_ks"} <= set(reports)
    if "patience" in config:
        assert len({point["seed"]: point["step"] for point in whole.curves}.values()) == 4 and len(reports) > 1
        assert len(set({point["seed"]: point["step"] for point in whole.curves}.values())) > 1
    else:
        assert reports["step"].tolist() == [10, 12, 14, 16] and reports["lam"].tolist() == [2] * 4
    paused = []
    for _ in reports.index:
        trial = actor(CicfmTrainable, config, data=data)
        trial.load_checkpoint(tmp_path)
        paused.append(trial.step())
        trial.save_checkpoint(tmp_path)
    pd.testing.assert_frame_equal(pd.DataFrame(paused), reports, check_exact=True)


def test_a_reused_actor_gives_what_a_new_one_does(data, actor):
    reused = actor(trainable_for("mmd"), SMALL | {"lam": 9}, data=data)
    reused.step()
    reused.reset_config(SMALL)
    pd.testing.assert_frame_equal(to_the_end(reused), to_the_end(actor(trainable_for("mmd"), SMALL, data=data)))
    assert len(to_the_end(actor(trainable_for("postprocess"), {"share": 0.5}, data=data))) == 1


def test_mistakes_get_the_usual_messages(data, actor):
    with pytest.raises(BadInput, match=r"'wramup'.*'warmup'"):
        actor(CicfmTrainable, {"wramup": 0}, data=data).step()
    with pytest.raises(BadInput, match="no edges"):
        actor(SifairTrainable, {}, data=data).step()
    with pytest.raises(BadInput, match="with_parameters"):
        actor(CicfmTrainable, {})


def test_actors_share_a_backbone(actor, monkeypatch):
    graph = platform.data.load(**{"data": TINY_GRAPH["name"]} | {k: v for k, v in TINY_GRAPH.items() if k != "name"})
    built, build = [], Training.__init__

    def counting(self, method, *arguments):
        built.append(method.name)
        build(self, method, *arguments)

    monkeypatch.setattr(Training, "__init__", counting)
    for sigma in ("constant", "cosine"):
        assert "snd" in to_the_end(actor(SifairTrainable, SIFAIR | {"sigma": sigma}, data=graph, seeds=2))
    assert built.count("backbone") == 2  # one for each seed


def test_a_tuners_trials_become_a_run_without_training_again(data, actor, tmp_path, monkeypatch):
    results, finals = [], []
    for lam, stopped in ((0.1, False), (5, False), (1, True)):
        trial, folder = actor(CicfmTrainable, SMALL | {"lam": lam}, data=data), tmp_path / f"lam{lam}"
        finals.append(trial.step() if stopped else to_the_end(trial).iloc[-1])
        folder.mkdir()
        trial.save_checkpoint(folder)
        checkpoint = SimpleNamespace(as_directory=lambda folder=folder: nullcontext(folder))
        results.append(SimpleNamespace(checkpoint=checkpoint, error=None))
    with pytest.raises(BadInput, match="another split"):
        sweep.from_tuner(results, table(), out=tmp_path / "run", split_seed=1, **ROLES)
    with pytest.raises(BadInput, match="end of its training"):
        sweep.from_tuner(results[2:], table(), out=tmp_path / "run", **ROLES)
    monkeypatch.setattr("trainables.methods.cicfm.method.Cicfm.loss", None)
    monkeypatch.setattr("platform.reporting.build.build_report", lambda *_: None)
    sweep.from_tuner(results, table(), out=tmp_path / "run", **ROLES)
    trials = Run.open(tmp_path / "run").trials
    assert sorted(trials) == ["cicfm-0000", "cicfm-0001", "constant", "plain-0000"]
    assert [trials[f"cicfm-000{n}"].mean("val", "eo_ks") for n in (0, 1)] == [own["eo_ks"] for own in finals[:2]]
    pick.run(tmp_path / "run", trial="cicfm-0001", out=tmp_path / "model")
    assert "lam=5" in (tmp_path / "model/CARD.md").read_text()


@pytest.mark.parametrize(
    ("method", "config", "plain"),
    [
        ("cicfm", {"encoder": "mlp", "steps": 30, "lr": 0.002, "lam": 2}, "plain"),
        ("sifair", {"steps": 8, "width": 8, "backbone_steps": 6, "backbone_width": 12, "read_attribute": False}, "gat"),
    ],
)
def test_a_tuners_unconstrained_model_has_the_trials_own_encoder_or_backbone(method, config, plain):
    record = TunedRecord(method=method, keys=list(config), settings=config, seeds=1, threshold="f1", data="")
    own = space_of([TunedTrial(record, b"")])["methods"][plain]
    shape = small_dataset(graph=plain == "gat").shape
    jobs = [
        TrialJob(name=name, method=MethodRef(name), settings=values, seeds=(0,))
        for name, values in ((method, config), (plain, own))
    ]
    ours, theirs = ([parent.name for parent in parent_jobs(job, shape)] for job in jobs)
    assert ours and ours == theirs
