"""Which figures a report has, and those about the search and about SI-Fair's transport."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from platform.fronts import pareto
from platform.fronts.analysis import Analysis
from platform.fronts.effects import setting_effects
from platform.fronts.fold import FoldFronts, MethodFront
from platform.fronts.study import StudyAnalysis
from platform.reporting.ablations import one_at_a_time_figure
from platform.reporting.canvas import LETTER, Canvas, Picture, colour, look, method_places, styled
from platform.reporting.departures import what_ran
from platform.reporting.fairness_tables import group_calibration
from platform.reporting.group_figures import by_attribute, calibration_curves, group_changes, radar
from platform.reporting.table import setting_text
from platform.reporting.tradeoff import tradeoff
from search_spaces.schema import slug
from trainables.metrics.names import metric, title


def all_figures(study: StudyAnalysis, full: bool) -> list[Picture]:
    """A trade-off for each gap among the objectives, and then each data set's own figures.

    `full` adds a trade-off for every other fairness metric, and the figures about the search. A study has its data
    sets' own figures only then.
    """
    datasets, places = study.datasets, method_places(study.datasets)
    gaps = {analysis: analysis.gaps for analysis in datasets}
    for analysis in datasets if full else ():
        gaps[analysis] = analysis.gaps + [n for n in analysis.plotted if "." not in n and metric(n).is_gap]
    with styled():
        every = dict.fromkeys(gap for own in gaps.values() for gap in own)
        pictures = [tradeoff([a for a in datasets if gap in gaps[a]], gap, places, study.is_single) for gap in every]
        pictures = [replace(own, caption=" ".join([own.caption, *what_ran(study.folds)])) for own in pictures]
        for analysis in datasets if full or study.is_single else ():
            for picture in _figures_of(analysis, places, full):
                named = replace(picture, name=f"{picture.name}_{slug(analysis.name)}", is_main=False)
                pictures.append(picture if study.is_single else named)
    return pictures


def _figures_of(analysis: Analysis, places: dict[str, int], full: bool) -> Iterator[Picture]:
    yield from [*by_attribute(analysis, places), *group_changes(analysis), *radar(analysis, places)]
    yield from calibration_curves(group_calibration(analysis).curves())
    for method in analysis.methods:
        yield from one_at_a_time_figure(analysis, method, places[method.name])
    if analysis.info.space.folds:  # the others show the trials of one search
        return
    (fold,) = analysis.folds
    for entry in fold.entries:
        yield from along_transport(entry)
        yield from settings_that_matter(entry, analysis.gaps[0]) if full else ()
    if full:
        yield volume_over_time(fold)


def along_transport(entry: MethodFront) -> Iterator[Picture]:
    """How each metric changes along the knee's transport, if that was audited."""
    if points := (entry.run.audit(entry.knee.name) or {}).get("transport"):
        names = [name for name in points[0] if name != "t"]
        canvas = Canvas([title(name) for name in names])
        for place, name in enumerate(names):
            shares = [100 * point[name] / (points[0][name] or np.nan) for point in points]
            canvas.handles += canvas.axes.plot([point["t"] for point in points], shares, **look(place))
        canvas.axes.set(xlabel="Transport time t", ylabel="Test value, % of that at t = 0", ylim=(0, None))
        caption = (
            f"{entry.name} at its knee, first seed: a plain classifier on the state at each time. "
            "Any smoothing is the same at all times."
        )
        yield canvas.picture(f"transport_{slug(entry.name)}", caption, is_main=False)


def settings_that_matter(entry: MethodFront, gap: str) -> Iterator[Picture]:
    """Each setting's largest effect on a gap, if the trials can tell the settings apart."""
    effects = sorted(setting_effects(entry.trials, entry.searched, gap), key=lambda effect: abs(effect.change.value))
    largest = sorted({effect.key: effect for effect in effects}.values(), key=effects.index)
    if len(largest) < 2:
        return
    labels = [f"{effect.key}\n{setting_text(effect.start)} to {setting_text(effect.end)}" for effect in largest]
    longest = max(len(line) for label in labels for line in label.splitlines())
    canvas = Canvas([], 0.3 + 0.35 * len(largest), 0.2 + LETTER * longest)
    value, low, high = np.transpose([effect.change.interval for effect in largest])
    canvas.axes.errorbar(value, range(len(largest)), xerr=[value - low, high - value], fmt="o", color=colour(0))
    canvas.axes.axvline(0, color="0.6", lw=0.5)
    canvas.axes.set_yticks(range(len(largest)), labels)
    canvas.axes.set(xlabel=f"Change in {title(gap)} (validation)", ymargin=0.15)
    caption = f"What each setting of {entry.name} does with the others held fixed, with 95% intervals."
    yield canvas.picture(f"importance_{slug(entry.name)}", caption, is_main=False)


def volume_over_time(fold: FoldFronts) -> Picture:
    """Each method's validation hypervolume as the sweep went on."""
    canvas = Canvas([entry.name for entry in fold.entries])
    end = max(trial.clock for entry in fold.entries for trial in entry.trials)
    for place, entry in enumerate(fold.entries):
        trials = sorted((trial for trial in entry.trials if not trial.useless), key=lambda trial: trial.clock)
        costs = pareto.costs(trials, fold.objectives)
        counts = np.unique(np.geomspace(1, len(trials), 100).round().astype(int))
        volumes = [fold.box.volume(costs[:count]) for count in counts]
        times = [*(trials[count - 1].clock for count in counts), end]
        canvas.handles += canvas.axes.step(
            times, [*volumes, volumes[-1]], where="post", markevery=[0, -1], **look(place)
        )
    canvas.axes.set(
        xlabel="Seconds since the sweep began", ylabel="Hypervolume (validation)", xlim=(0, None), ylim=(0, None)
    )
    caption = "Hypervolume against time. The constant predictor's is 0."
    return canvas.picture("hypervolume_time", caption, is_main=False)
