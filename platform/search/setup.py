"""All that a sweep needs before Ray starts: checked data, and the run folder's first files."""

from importlib.metadata import version
from pathlib import Path

import pandas as pd

from platform.store.folder import RECIPE, TREES
from platform.store.records import MethodInfo, RunInfo, Trial
from platform.store.writer import Writer, digest, identity
from search_spaces.schema import CONSTANT, Space, slug
from trainables.base.saving import write_whole
from trainables.data.cohort import load_cohort
from trainables.data.dataset import Dataset
from trainables.data.describe import describe
from trainables.data.prepare import prepare
from trainables.data.recipe import Recipe
from trainables.data.trees import Trees
from trainables.jobs.job import PREDICTIONS
from trainables.scoring.scorer import Scorer

LIBRARIES = ("fairsweep", "torch", "ray", "optuna", "numpy", "lightgbm", "torch-geometric", "torchdiffeq")


def load(space: Space, frame: pd.DataFrame | None) -> tuple[Dataset, Recipe, RunInfo]:
    cohort = load_cohort(space.data, frame)
    data, recipe = prepare(cohort, space.wants_graph)
    space = space.suited_to(data.shape, list(data.attributes))
    methods = {
        name: MethodInfo(
            method=study.method.name,
            source=study.method.source,
            keys=list(dict.fromkeys([*study.fixed, *study.ranges, *(k for c in study.ablations.values() for k in c)])),
            searched=list(study.ranges),
            unconstrained=study.method.settings_class.unconstrained,
        )
        for name, study in space.studies.items()
    }
    objectives = space.objectives(data.shape)
    resolved = {"data": space.data.model_dump(mode="json", exclude_none=True), "objectives": objectives}
    info = RunInfo(
        name=space.name,
        data_name=space.data.name or (Path(space.data.path).name if space.data.path else "a data frame"),
        space=space.file.model_dump(mode="json") | resolved,
        objectives=objectives,
        methods=methods,
        data=describe(cohort),
        shape=data.shape,
        versions={library: version(library) for library in LIBRARIES},
    )
    return data, recipe, info


def default_folder(info: RunInfo) -> Path:
    """The same for the same command, and another for any other."""
    return Path("runs", f"{slug(info.name)}-{slug(info.data_name)}-{digest(identity(info))[:6]}")


def begin(writer: Writer, data: Dataset, recipe: Recipe) -> None:
    write_whole(writer.path / RECIPE, recipe.model_dump_json())
    if CONSTANT not in writer.run.trials:
        details, predictions = Scorer(data).constant(writer.run.info.space["seeds"])
        writer.save_trial(Trial(name=CONSTANT, method=CONSTANT, status="ok", **details), {PREDICTIONS: predictions})


def with_trees(writer: Writer, data: Dataset) -> Dataset:
    path = writer.path / TREES
    if not path.exists():
        write_whole(path, Trees.fit(data).model_dump_json())
    return Trees.model_validate_json(path.read_bytes()).attach(data)
