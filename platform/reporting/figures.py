"""Which figures a report has, and those about the search and about SI-Fair's transport."""

from collections.abc import Iterator

import numpy as np

from platform.fronts import pareto
from platform.fronts.analysis import Analysis, MethodFront
from platform.fronts.effects import is_balanced, setting_effects
from platform.reporting.canvas import LETTER, Canvas, Picture, colour, look, styled
from platform.reporting.fronts_view import FrontsView, method_places
from platform.reporting.glossary import spelled_out
from platform.reporting.group_figures import by_attribute, group_changes, radar
from platform.reporting.table import setting_text
from platform.reporting.tradeoff import tradeoff
from search_spaces.schema import slug
from trainables.metrics.names import title


def split_figures(view: FrontsView, full: bool) -> list[Picture]:
    """The trade-off, the gaps by attribute and each group's change; and then the figures of the methods' papers.

    `full` adds a trade-off for every other fairness metric, and the figures about the search.
    """
    (analysis,), places = view.folds, method_places([view])
    with styled():
        pictures = [tradeoff([view], gap, places) for gap in view.objective_gaps]
        pictures += [*by_attribute(view, places), *group_changes(analysis.finding), *radar(view, places)]
        for entry in analysis.entries:
            pictures += [*by_sigma(analysis, entry), *along_transport(entry)]
        if full:
            others = [gap for gap in analysis.fairness_metrics if gap not in view.objective_gaps]
            pictures += [tradeoff([view], gap, places) for gap in others if gap in view.metrics]
            pictures += [picture for entry in analysis.entries for picture in settings_that_matter(analysis, entry)]
            pictures.append(volume_over_time(analysis))
    return pictures


def study_figures(views: list[FrontsView], full: bool) -> list[Picture]:
    """The pooled fronts, for each gap among the objectives. `full` adds each data set's figures about its groups."""
    places, pictures = method_places(views), []
    with styled():
        for gap in dict.fromkeys(gap for view in views for gap in view.objective_gaps):
            pictures.append(tradeoff([view for view in views if gap in view.objective_gaps], gap, places))
        for view in views:
            if full and view.pooled:
                suffix = f"_{slug(view.info.data_name)}"
                pictures += [*by_attribute(view, places, suffix), *group_changes(view.pooled.finding, suffix, False)]
    return pictures


def by_sigma(analysis: Analysis, entry: MethodFront) -> Iterator[Picture]:
    """SND against CPD for each schedule σ(t), as in SI-Fair's paper, if the search tried them all alike."""
    if "sigma" not in entry.searched or not analysis.info.shape.graph:
        return
    if not is_balanced(entry.trials, "sigma", entry.searched):  # σ would get the credit for other settings
        return
    schedules = sorted({trial.settings["sigma"] for trial in entry.trials})
    canvas = Canvas([*(f"σ {name}" for name in schedules), analysis.baseline[0].name, "constant"])
    for place, name in enumerate(schedules):
        front = pareto.front((trial for trial in entry.trials if trial.settings["sigma"] == name), analysis.objectives)
        front.sort(key=lambda trial: trial.mean("test", "snd"))
        canvas.handles += canvas.axes.plot(*pareto.costs(front, ["snd", "cpd"], "test").T, **look(place))
    canvas.handles += canvas.axes.plot(*pareto.costs([analysis.baseline[1]], ["snd", "cpd"], "test").T, "k*", ms=7)
    canvas.handles += canvas.axes.plot(0, 0, "X", color="0.3", mfc="w", ms=6)
    canvas.axes.set(xlabel=f"{spelled_out('snd')} (test)", ylabel="CPD (test)")
    caption = (
        f"{entry.name}: the counterfactual prediction difference (CPD) and SND along each σ(t)'s validation front."
    )
    yield canvas.picture(f"sigma_{slug(entry.name)}", caption, is_main=False)


def along_transport(entry: MethodFront) -> Iterator[Picture]:
    """How each metric changes along the knee's transport, if that was audited."""
    if points := (entry.run.audit(entry.knee.name) or {}).get("transport"):
        names = [name for name in points[0] if name != "t"]
        canvas = Canvas([title(name) for name in names])
        for place, name in enumerate(names):
            shares = [100 * point[name] / (points[0][name] or np.nan) for point in points]
            canvas.handles += canvas.axes.plot([point["t"] for point in points], shares, **look(place))
        canvas.axes.set(xlabel="Transport time t", ylabel="Test value, % of that at t = 0", ylim=(0, None))
        caption = f"{entry.name} at its knee, first seed: a plain classifier on the state at each time."
        yield canvas.picture(f"transport_{slug(entry.name)}", caption, is_main=False)


def settings_that_matter(analysis: Analysis, entry: MethodFront) -> Iterator[Picture]:
    """Each setting's largest effect on the first gap, if the trials can tell the settings apart."""
    gap = analysis.fairness_metrics[0]
    effects = sorted(setting_effects(entry.trials, entry.searched, gap), key=lambda effect: abs(effect.change.value))
    largest = sorted({effect.key: effect for effect in effects}.values(), key=effects.index)
    if len(largest) < 2:
        return
    labels = [f"{effect.key}\n{setting_text(effect.start)} to {setting_text(effect.end)}" for effect in largest]
    longest = max(len(line) for label in labels for line in label.splitlines())
    canvas = Canvas([], 0.3 + 0.35 * len(largest), 0.2 + LETTER * longest)
    value, low, _ = np.transpose([effect.change.interval for effect in largest])
    canvas.axes.errorbar(value, range(len(largest)), xerr=value - low, fmt="o", color=colour(0))
    canvas.axes.axvline(0, color="0.6", lw=0.5)
    canvas.axes.set_yticks(range(len(largest)), labels)
    canvas.axes.set(xlabel=f"Change in {title(gap)} (validation)", ymargin=0.15)
    caption = f"What each setting of {entry.name} does with the others held fixed, with 95% intervals."
    yield canvas.picture(f"importance_{slug(entry.name)}", caption, is_main=False)


def volume_over_time(analysis: Analysis) -> Picture:
    """Each method's validation hypervolume as the sweep went on."""
    canvas = Canvas([entry.label() for entry in analysis.entries])
    end = max(trial.clock for entry in analysis.entries for trial in entry.trials)
    for place, entry in enumerate(analysis.entries):
        trials = sorted(entry.trials, key=lambda trial: trial.clock)
        costs = pareto.costs(trials, analysis.objectives)
        counts = np.unique(np.geomspace(1, len(trials), 100).round().astype(int))
        volumes = [analysis.box.volume(costs[:count]) for count in counts]
        times = [*(trials[count - 1].clock for count in counts), end]
        canvas.handles += canvas.axes.step(
            times, [*volumes, volumes[-1]], where="post", markevery=[0, -1], **look(place)
        )
    canvas.axes.set(
        xlabel="Seconds since the sweep began", ylabel="Hypervolume (validation)", xlim=(0, None), ylim=(0, None)
    )
    caption = "Hypervolume against time. The constant predictor's is 0."
    return canvas.picture("hypervolume_time", caption, is_main=False)
