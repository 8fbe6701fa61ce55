"""Writes a chosen model as a folder that needs nothing else."""

from pathlib import Path

from platform.fronts.groups import group_performance
from platform.models.card import metrics_table, model_card
from platform.models.choosing import Candidate
from platform.models.saved import CARD, CODE, MODEL, MODEL_TREES, SavedModel
from platform.reporting.data_tables import groups_table
from platform.store.folder import RECIPE, TREES, Run
from trainables.base.errors import BadInput
from trainables.base.saving import write_folder, write_whole
from trainables.base.user_code import UserCode, network_names
from trainables.data.recipe import Recipe
from trainables.jobs.job import WEIGHTS
from trainables.metrics.floor import noise_floor


def export(run: Run, chosen: Candidate, chosen_by: str, out: Path) -> SavedModel:
    trial, info = chosen.trial, run.info
    method = info.methods[trial.method]
    val, test = (run.split(trial.name, split) for split in ("val", "test"))
    intervals = {"val": chosen.intervals(val), "test": chosen.intervals(test)}
    model = SavedModel(
        trial=trial.name,
        method=method.method,
        settings=trial.settings,
        reads_attribute=trial.reads_attribute,
        fingerprint=info.data["fingerprint"],
        min_group=info.min_group,
        shape=info.shape,
        recipe=Recipe.model_validate_json((run.path / RECIPE).read_bytes()),
        calibrations=trial.calibrations,
        decider=chosen.decider,
        metrics=intervals,
    )
    scores = chosen.scores(test)
    columns = {"Validation": intervals["val"], "Test": intervals["test"]}
    tables = [
        metrics_table(columns, noise_floor(test.panel, scores), "Of this very model, with 95% intervals over rows."),
        groups_table({trial.name: group_performance(test.panel, [scores], info.data["attributes"])}, "On test rows."),
    ]
    files: dict[str, bytes | str] = {
        MODEL: model.model_dump_json(indent=1),
        WEIGHTS: (run.folder(trial.name) / WEIGHTS).read_bytes(),
        CARD: model_card(model, info, chosen_by, run.config(trial), tables),
    }
    if trial.settings.get("encoder") == "boosted":
        files[MODEL_TREES] = (run.path / TREES).read_bytes()
    if method.source:
        files[CODE] = method.source
    for name in network_names(trial.settings):
        if source := method.networks[name]:
            files[UserCode(name).network_file] = source

    if (out / MODEL).is_file() and (out / MODEL).read_text("utf-8") == files[MODEL]:  # the same command again
        for name, content in files.items():
            write_whole(out / name, content)
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"{out} already exists and holds something else. Choose another --out")
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_folder(out.resolve(), files)
    return model
