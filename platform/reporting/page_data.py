"""What the page's script reads. It holds aggregates only, rounded, and no path but the way from the page to the run."""

import math
import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platform.fronts.study import same_trials
from platform.reporting import canvas as looks
from platform.reporting.canvas import Marker
from platform.reporting.fronts_view import FrontsView, MethodView, ModelView, method_places
from platform.reporting.glossary import meaning, spelled_out
from platform.reporting.page_groups import GroupTable, GroupTables
from platform.store.folder import DamagedTrial
from trainables.metrics.names import metric, title

# Trials off the front get group figures unasked only if that costs little: when there are few, on few rows.
MOST_TRIALS_OFF_FRONT = 30
MOST_ROWS_OFF_FRONT = 500_000  # the data's rows, times those trials

Figures = list[float | None]  # one for each of the data set's metrics


@dataclass(frozen=True)
class PageMetric:
    """An entry of the menus for the axes."""

    name: str
    title: str
    full_title: str
    meaning: str
    maximise: bool
    is_gap: bool
    floor: float | None


@dataclass(frozen=True)
class PageModel:
    """A point that the reader can choose."""

    name: str
    settings: list[str]
    on_front: bool
    is_knee: bool
    majority: bool
    val: Figures
    test: Figures
    low: Figures | None  # the 95% limits of `test`, for a point on a front
    high: Figures | None
    reference: str | None  # the model that its groups are compared with, unless it is that model
    groups: dict[str, GroupTable]  # by split
    run: str  # the run's folder, relative to the page's
    pick: list[str] | None  # the options that make `pick` export it


@dataclass(frozen=True)
class PageMethod:
    """An entry of the legend."""

    label: str
    colour: str
    symbol: str
    character: str
    is_constant: bool
    models: list[PageModel]


@dataclass(frozen=True)
class PageDataset:
    """An entry of the menu of data sets."""

    name: str
    folds: int
    objectives: list[str]
    metrics: list[PageMetric]
    methods: list[PageMethod]
    first_chosen: str  # the id of the leader's knee: the places of its method and of itself


def page_data(views: list[FrontsView], folder: Path, full: bool) -> list[PageDataset]:
    """For a page that is written to `folder`. `full` gives every trial its group figures, however long that takes."""
    places = method_places(views)
    return [_dataset(view, places, folder, full) for view in views]


def _dataset(view: FrontsView, places: dict[str, int], folder: Path, full: bool) -> PageDataset:
    names, tables = view.metrics, GroupTables(view)
    off_front = sum(not model.on_front for method in view.methods for model in method.models)
    rows = sum(view.info.data.splits.values())
    groups_for_all = full or (off_front <= MOST_TRIALS_OFF_FRONT and off_front * rows <= MOST_ROWS_OFF_FRONT)

    def page_model(model: ModelView, is_constant: bool) -> PageModel:
        (entry, trial), compared, groups = model.choice[0], None, {}
        if not is_constant and (model.on_front or groups_for_all):
            reference = view.reference(model)
            if not same_trials(model.choice, reference):
                compared = reference[0].trial.name if len(reference) == 1 else "each fold's reference model"
            with suppress(DamagedTrial):  # the run has noted it, and the page names it
                groups = tables.of(model.choice, reference)
        intervals = [model.intervals[name] for name in names] if model.on_front else None
        options = [shlex.join(["--trial", trial.name])]
        if view.info.shape.task == "binary":
            options.append(shlex.join(["--threshold", str(view.info.rule)]))  # it may not be the run's own
        return PageModel(
            name=model.name,
            settings=[] if is_constant else model.settings,
            on_front=model.on_front,
            is_knee=model.is_knee and not is_constant,
            majority=model.majority,
            val=[_rounded(model.value("val", name)) for name in names],
            test=[_rounded(model.value("test", name)) for name in names],
            low=None if intervals is None else [_rounded(found.low) for found in intervals],
            high=None if intervals is None else [_rounded(found.high) for found in intervals],
            reference=compared,
            groups=groups,
            run=Path(os.path.relpath(entry.run.path.resolve(), folder.resolve())).as_posix(),
            pick=None if is_constant else options,
        )

    def page_method(method: MethodView, colour: str, marker: Marker) -> PageMethod:
        is_constant = method is view.constant
        models = [page_model(model, is_constant) for model in method.models]
        return PageMethod(method.label, colour, marker.plotly, marker.character, is_constant, models)

    methods = [page_method(own, looks.colour(places[own.name]), looks.marker(places[own.name])) for own in view.methods]
    if view.constant:
        methods.append(page_method(view.constant, looks.CONSTANT_COLOUR, looks.CONSTANT_MARKER))
    return PageDataset(
        name=view.info.data_name,
        folds=len(view.folds),
        objectives=view.info.objectives,
        metrics=[_metric(name, view.floor.get(name, math.nan)) for name in names],
        methods=methods,
        first_chosen=f"{view.methods.index(view.leader)}.{view.leader.models.index(view.leader.knee)}",
    )


def _metric(name: str, floor: float) -> PageMetric:
    found = metric(name)
    is_gap = found.kind != "accuracy"
    return PageMetric(name, title(name), spelled_out(name), meaning(name), found.maximise, is_gap, _rounded(floor))


def _rounded(value: float) -> float | None:
    """To five figures, which is more than is shown. JSON has no NaN."""
    return float(f"{value:.5g}") if math.isfinite(value) else None
