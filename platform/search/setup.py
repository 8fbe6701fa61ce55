"""All that a sweep needs before any trial: checked data for each fold, and the run folder's first files."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from platform.search.settling import settled
from platform.store.continuing import data_identity
from platform.store.fitted import RECIPE, TREES
from platform.store.records import Description, MethodInfo, RunInfo, StoredSpace, Trial
from platform.store.writer import Writer
from search_spaces.schema import CONSTANT, Space, slug
from trainables.base.digest import digest
from trainables.base.errors import BadInput, listing, within
from trainables.base.saving import write_whole
from trainables.data.checks.census import require_measurable_groups
from trainables.data.cohort import Cohort, load_cohort
from trainables.data.dataset import Dataset
from trainables.data.describe import describe
from trainables.data.graph.geometric import GivenGraph
from trainables.data.prepare import prepare
from trainables.data.recipe import Recipe
from trainables.data.source import origin
from trainables.data.split import FoldChoice
from trainables.jobs.job import PREDICTIONS
from trainables.scoring.scorer import Scorer
from trainables.trees.shared import with_trees

LIBRARIES = ("fairsweep", "torch", "ray", "optuna", "numpy", "lightgbm", "torch-geometric", "torchdiffeq")


@dataclass(frozen=True)
class PreparedFold:
    """One fold of one data set, with its own preprocessing."""

    prepared: dict[tuple[str, ...], tuple[Dataset, Recipe]]  # by the columns that it is without: none, or an ablation's
    info: RunInfo

    @property
    def data(self) -> Dataset:
        """With all its columns."""
        return self.prepared[()][0]


@cache
def library_versions() -> dict[str, str]:
    """Of those that can change a trial's result."""
    return {library: version(library) for library in LIBRARIES}


def load(space: Space, frame: pd.DataFrame | GivenGraph | None) -> tuple[Space, list[PreparedFold]]:
    """Read and check every data set, and prepare each of its folds. `frame` stands for the one without a name.

    Returns:
        The space, with what it left to the data settled; and the folds.
    """
    loaded = []
    for name, spec in space.datasets.items():
        only_edges = isinstance(frame, GivenGraph) and frame.nodes is None
        whole = load_cohort(spec, frame if only_edges or (spec.name is None and spec.path is None) else None)
        for number, cohort in enumerate(_folds(whole, space)):
            with within(f"without {listing(whole.sites.names[number])}") if whole.sites else nullcontext():
                with within(origin(cohort.spec)):
                    require_measurable_groups(cohort, space.file.seeds)
                loaded.append((name, number, cohort, *prepare(cohort, space.wants_graph)))
    space, notes = settled(space, [data for *_, data, _ in loaded])
    return space, [_described(space, notes, *fold) for fold in loaded]


def _folds(cohort: Cohort, space: Space) -> Iterator[Cohort]:
    count = len(cohort.sites.names) if cohort.sites else space.file.folds
    if count is None:
        yield cohort
    elif cohort.spec.split and not cohort.given:
        raise BadInput(f"{origin(cohort.spec)}: folds make their own test sets, so they cannot go with a split column")
    else:
        yield from (cohort.for_fold(FoldChoice(number, count)) for number in range(count))


def _described(
    space: Space, notes: list[str], name: str, fold: int, cohort: Cohort, data: Dataset, recipe: Recipe
) -> PreparedFold:
    space, prepared = space.suited_to(data.shape, list(data.attributes)), {tuple[str, ...](): (data, recipe)}
    for variant, columns in (item for entry in space.methods.values() for item in entry.drops.items()):
        if columns not in prepared:
            with within(f"ablation '{variant}' on {name}: drop"):
                prepared[columns] = prepare(cohort.without(columns), data.shape.graph)
    methods = {
        key: MethodInfo(
            method=entry.method.name,
            source=entry.method.source,
            networks={network.name: network.source for network in entry.method.networks},
            keys=entry.keys,
            searched=list(entry.ranges),
            unconstrained=entry.method.settings_class.unconstrained,
            budget=int(min(space.file.trials, entry.most_trials, entry.size(space.file.sampler))),
        )
        for key, entry in space.methods.items()
    }
    if space.own_metrics:
        replace(Scorer(data).panel(data.index("train")), own=space.own_metrics).check_own_metrics()
    objectives = space.objectives(data.shape)
    resolved: dict[str, Any] = {
        "data": cohort.spec.model_dump(mode="json", exclude_none=True),
        "objectives": objectives,
    }
    if cohort.sites:
        resolved["folds"] = len(cohort.sites.names)
        notes = [*notes, "--folds-by makes the folds, in place of `folds`"] if space.file.folds else notes
    info = RunInfo(
        name=space.name,
        data_name=name,
        fold=fold,
        sites=cohort.sites.names[fold] if cohort.sites else [],
        space=StoredSpace(**space.file.model_dump(mode="json") | resolved),
        objectives=objectives,
        methods=methods,
        boosted_source=space.boosted_code.source if space.boosted_code else None,
        own_metrics={own.name: own.code.source for own in space.own_metrics},
        data=Description(**describe(replace(cohort, warnings=(*cohort.warnings, *notes)), leaks_checked=True)),
        shape=data.shape,
        shapes_without={digest(columns): own.shape for columns, (own, _) in prepared.items() if columns},
        versions=library_versions(),
    )
    return PreparedFold(prepared, info)


def default_folder(folds: list[RunInfo]) -> Path:
    """The same for the same command with any budget, and another for any other command."""
    first, names = folds[0], list(dict.fromkeys(info.data_name for info in folds))
    space = first.space.model_dump(mode="json", exclude={"trials", "audit", "data"})
    for block in filter(None, space["methods"].values()):
        block.pop("trials", None)
    code = [(method.source, method.networks) for method in first.methods.values()]
    key = digest([space, code, [data_identity(info) for info in folds]])
    return Path("runs", f"{slug(first.name)}-{slug('-'.join(names))}-{key[:6]}")


def begin(writer: Writer, info: RunInfo, fold: PreparedFold) -> None:
    """Store the fold's preprocessing and its constant predictor. `info` is the fold as the run has placed it."""
    for columns, (_, recipe) in fold.prepared.items():
        if not (file := writer.run.fitted(RECIPE, info.without(columns))).exists():
            write_whole(file, recipe.model_dump_json())
    name = f"{info.prefix}{CONSTANT}"
    if name not in writer.run.trials or writer.run.trials[name].status != "ok":
        scored = Scorer(fold.data).constant(info.space.seeds)
        trial = Trial(name=name, dataset=info.data_name, fold=info.fold, method=CONSTANT, status="ok")
        writer.save_trial(trial.with_changes(results=scored.results), {PREDICTIONS: scored.predictions})


def restore_trees(writer: Writer, folds: list[PreparedFold], space: Space) -> None:
    """Fit the shared trees of any fold that has lost them, since its finished trials cannot be picked without."""
    for run, fold in zip(writer.run.folds, folds, strict=True):
        trained = {trial.dropped for trial in run.trials.values() if trial.method != CONSTANT}
        if space.uses_trees and not all(run.fitted(TREES, run.info.without(own)).exists() for own in trained):
            for_workers(writer, run.info, fold, space)


def for_workers(writer: Writer, info: RunInfo, fold: PreparedFold, space: Space) -> dict[str, Dataset]:
    """The fold's arrays and those of its ablations, by prefix; with the trees' outputs if a method reads them."""
    found = {}
    for columns, (data, _) in fold.prepared.items():
        own = info.without(columns)
        data = replace(data, shape=own.shape)  # with the order of inputs that the run began with
        if space.uses_trees:
            data = with_trees(data, writer.run.fitted(TREES, own), space.uses_group_trees, space.file.boosted)
        found[own.prefix] = data
    return found
