"""What the page's script reads. It holds aggregates only, rounded, and no path but the way from the page to the run."""

import math
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from platform.fronts.analysis import Analysis
from platform.fronts.fold import FoldFronts
from platform.fronts.methods import Choice, PooledMethod, why_useless
from platform.fronts.privacy import DECIMALS, Sharing, described_counts, is_counted
from platform.fronts.recommendation import recommended
from platform.picking.bounds import bound_steps
from platform.picking.choosing import THRESHOLD_STEPS
from platform.reporting import canvas as looks
from platform.reporting.canvas import Marker, method_places
from platform.reporting.glossary import meaning, spelled_out
from platform.reporting.page_groups import GroupTable, GroupTables
from platform.reporting.table import setting_text
from platform.store.records import RunInfo
from trainables.metrics.names import better, gaps_among, is_own, metric, title

# Trials off the front get group figures unasked only if that costs little: when there are few, on few rows.
MOST_TRIALS_OFF_FRONT = 30
MOST_ROWS_OFF_FRONT = 500_000  # the data's rows, times those trials
MOST_ROWS_FOR_BOUNDS = 10_000_000  # the same for all of a fold's trials, whose scores the field for a bound needs

Figures = list[float | None]  # one for each of the data set's metrics


@dataclass(frozen=True)
class PageMetric:
    """An entry of the menus for the axes."""

    name: str
    title: str
    full_title: str
    meaning: str
    better: str
    maximise: bool
    is_gap: bool
    floor: float | None


@dataclass(frozen=True)
class PageModel:
    """A point that the reader can choose."""

    name: str
    trials: list[str]  # one from each fold
    settings: list[str]
    on_front: bool
    is_knee: bool
    useless: str | None  # why, if it is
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
class PageChoice:
    """What `pick` takes under a range of bounds."""

    first_step: int
    trial: str
    moved: bool  # whether it has another threshold than its own


@dataclass(frozen=True)
class PageBound:
    """What `pick` takes under each bound on a gap that lies a whole number of steps from its ideal."""

    metric: str
    ideal: float
    step: float
    last_step: int
    choices: list[PageChoice]
    options: list[str]  # that `pick` needs beside `--where`


@dataclass(frozen=True)
class PageDataset:
    """An entry of the menu of data sets."""

    name: str
    folds: int
    objectives: list[str]
    metrics: list[PageMetric]
    methods: list[PageMethod]
    first_chosen: str  # the id of the recommended model: the places of its method and of itself
    bounds: list[PageBound]


def page_data(datasets: Sequence[Analysis], folder: Path, full: bool) -> list[PageDataset]:
    """For a page that is written to `folder`. `full` gives every trial its group figures, however long that takes."""
    return [_dataset(analysis, method_places(datasets), folder, full) for analysis in datasets]


def _models(method: PooledMethod) -> dict[Choice, str]:
    """A method's front, and then its other trials. Those of several folds cannot be paired."""
    others = method.trials if len(method.entries) == 1 else []
    return method.front | {method.choice([trial]): trial.name for trial in others}


def _dataset(analysis: Analysis, places: dict[str, int], folder: Path, full: bool) -> PageDataset:
    info, names, tables = analysis.info, analysis.plotted, GroupTables(analysis)
    off_front = sum(len(_models(method)) - len(method.front) for method in analysis.methods)
    rows = sum(info.data.splits.values())
    groups_for_all = full or (off_front <= MOST_TRIALS_OFF_FRONT and off_front * rows <= MOST_ROWS_OFF_FRONT)

    def page_model(method: PooledMethod, choice: Choice, name: str) -> PageModel:
        (entry, trial), on_front, is_constant = choice[0], choice in method.front, method in analysis.constants
        compared, groups = None, {}
        if not is_constant and (on_front or groups_for_all):
            reference = tuple(fold.reference(point) for fold, point in zip(analysis.folds, choice, strict=True))
            if choice != reference:
                compared = "each fold's reference model" if analysis.has_folds else reference[0].trial.name
            groups = tables.of(choice, reference)
        intervals = [analysis.interval(choice, name) for name in names if on_front]
        return PageModel(
            name=name,
            trials=[point.trial.name for point in choice],
            settings=_settings(choice),
            on_front=on_front,
            is_knee=choice == method.knee and not is_constant,
            useless=why_useless(choice),
            val=[_rounded(analysis.value(choice, name, "val")) for name in names],
            test=[_rounded(analysis.value(choice, name)) for name in names],
            low=[_rounded(found.low) for found in intervals] or None,
            high=[_rounded(found.high) for found in intervals] or None,
            reference=compared,
            groups=groups,
            run=Path(os.path.relpath(entry.run.path.resolve(), folder.resolve())).as_posix(),
            pick=None if is_constant else _options(info, trial=trial.name),
        )

    def page_method(method: PooledMethod, colour: str, marker: Marker) -> PageMethod:
        models = [page_model(method, *model) for model in _models(method).items()]
        return PageMethod(method.label, colour, marker.plotly, marker.character, method in analysis.constants, models)

    methods = [page_method(m, looks.colour(places[m.name]), looks.marker(places[m.name])) for m in analysis.methods]
    methods += [page_method(method, looks.CONSTANT_COLOUR, looks.CONSTANT_MARKER) for method in analysis.constants]
    metrics = [_metric(name, analysis.floor.get(name, math.nan)) for name in names]
    first, bounds = _first_chosen(analysis), list(_bounds(analysis.folds, full))
    return PageDataset(analysis.name, len(analysis.folds), info.objectives, metrics, methods, first, bounds)


def _settings(choice: Choice) -> list[str]:
    """Those that the space names. Where the folds' trials differ, each fold's value is given."""
    configs, found = [entry.run.config(trial) for entry, trial in choice], []
    for key in configs[0]:
        texts = [setting_text(config[key]) for config in configs]
        found.append(f"{key} = {' / '.join(texts) if len(set(texts)) > 1 else texts[0]}")
    return found


def _options(info: RunInfo, **options: str) -> list[str]:
    """For `pick`, with the report's threshold rule, which may not be the run's own."""
    if info.shape.task == "binary":
        options["threshold"] = str(info.rule)
    return [shlex.join([f"--{name}", value]) for name, value in options.items()]


def _bounds(folds: Sequence[FoldFronts], full: bool) -> Iterator[PageBound]:
    """For each gap among the objectives, in steps no finer than it may be shared. `pick` takes one run at a time."""
    (run, *others), info = folds[0].runs.values(), folds[0].info
    counts = [table for fold in folds for table in described_counts(fold.info.data).values()]
    sharing = Sharing.of(counts, info.min_group)
    place = {"dataset": info.data_name, "fold": str(info.fold)} if info.prefix else {}
    options = _options(info, **place, objectives=",".join(info.objectives))
    for gap in gaps_among(info.objectives):
        passes = THRESHOLD_STEPS if is_own(gap) and metric(gap).reads == "decisions" else 1
        is_quick = passes * len(run.trials) * sum(info.data.splits.values()) <= MOST_ROWS_FOR_BOUNDS
        if not others and sharing.may_plot(gap) and (is_quick or full):
            least_step = sharing.step(gap) if sharing.rounds and is_counted(gap) else sharing.rounds * 10**-DECIMALS
            found = bound_steps(run, gap, least_step)
            choices = [PageChoice(first, own.trial.name, own.moved) for first, own in found.choices.items()]
            yield PageBound(gap, metric(gap).ideal, found.step, found.last, choices, options)


def _first_chosen(analysis: Analysis) -> str:
    point, _ = recommended(analysis.folds[0])
    for place, method in enumerate(analysis.methods):
        models = list(_models(method))
        if own := [choice for choice in [method.knee, *models] if choice[0] == point]:
            return f"{place}.{models.index(own[0])}"
    return "0.0"


def _metric(name: str, floor: float) -> PageMetric:
    words = title(name), spelled_out(name), meaning(name), better(name)
    return PageMetric(name, *words, metric(name).maximise, metric(name).is_gap, _rounded(floor))


def _rounded(value: float) -> float | None:
    """To five figures, which is more than is shown. JSON has no NaN."""
    return float(f"{value:.5g}") if math.isfinite(value) else None
