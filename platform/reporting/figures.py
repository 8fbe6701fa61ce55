"""The figures of a report."""

from collections.abc import Iterator

import numpy as np

from platform.fronts import pareto
from platform.fronts.analysis import Analysis, MethodFront
from platform.fronts.effects import is_balanced, setting_effects
from platform.reporting.canvas import Canvas, Picture, look, styled
from platform.reporting.table import setting_text
from platform.reporting.tradeoff import tradeoff
from search_spaces.schema import slug
from trainables.metrics.names import title


def all_figures(analysis: Analysis) -> list[Picture]:
    with styled():
        pictures = [tradeoff(analysis, name) for name in analysis.fairness_metrics]
        pictures += by_attribute(analysis)
        for entry in analysis.entries:
            pictures += [*by_sigma(analysis, entry), *along_transport(entry), *settings_that_matter(analysis, entry)]
        return [*pictures, volume_over_time(analysis)]


def by_attribute(analysis: Analysis) -> Iterator[Picture]:
    """A radar; with two attributes, where a polygon has no area, paired points."""
    attributes = list(analysis.info.data["attributes"])
    if len(attributes) < 2:
        return
    base, polar = "eo" if analysis.info.shape.classes else "eddi_cont", len(attributes) > 2
    canvas = Canvas([*(entry.label() for entry in analysis.everyone), "noise floor"], 2.1, 0.65, polar)
    order = [*range(len(attributes)), *([0] if polar else [])]
    x = np.array(order) * (2 * np.pi / len(attributes))
    for place, entry in enumerate(analysis.everyone):
        canvas.handles += canvas.axes.plot(
            x, [entry.knee.mean("test", f"{base}.{attributes[a]}") for a in order], **look(place)
        )
    canvas.handles += canvas.axes.plot(
        x, [analysis.floor[f"{base}.{attributes[a]}"] for a in order], color="0.8", lw=3, zorder=1
    )
    canvas.axes.set_xticks(x[: len(attributes)], attributes)
    if polar:
        canvas.axes.set(theta_offset=np.pi / 2, rlabel_position=180 / len(attributes), ylim=(0, None))
        canvas.axes.grid(color="0.85", lw=0.5)
        canvas.figure.text(0.5, 0.02, f"{title(base)} (test)", ha="center")
    else:
        canvas.axes.set(ylabel=f"{title(base)} (test)", xmargin=0.3)
    yield canvas.picture("radar", f"{title(base)} on test for each attribute, with each method at its knee.")


def by_sigma(analysis: Analysis, entry: MethodFront) -> Iterator[Picture]:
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
    canvas.axes.set(xlabel="SND (test)", ylabel="CPD (test)")
    yield canvas.picture(f"sigma_{slug(entry.name)}", f"{entry.name}: SND and CPD along each σ(t)'s validation front.")


def along_transport(entry: MethodFront) -> Iterator[Picture]:
    if points := (entry.run.audit(entry.knee.name) or {}).get("transport"):
        names = [name for name in points[0] if name != "t"]
        canvas = Canvas([title(name) for name in names])
        for place, name in enumerate(names):
            shares = [100 * point[name] / (points[0][name] or np.nan) for point in points]
            canvas.handles += canvas.axes.plot([point["t"] for point in points], shares, **look(place))
        canvas.axes.set(xlabel="Transport time t", ylabel="Test value, % of that at t = 0", ylim=(0, None))
        caption = f"{entry.name} at its knee, first seed: a plain classifier on the state at each time."
        yield canvas.picture(f"transport_{slug(entry.name)}", caption)


def settings_that_matter(analysis: Analysis, entry: MethodFront) -> Iterator[Picture]:
    """Each setting's largest effect on the first gap, if the trials can tell the settings apart."""
    gap = analysis.fairness_metrics[0]
    effects = sorted(setting_effects(entry.trials, entry.searched, gap), key=lambda effect: abs(effect.change.value))
    largest = sorted({effect.key: effect for effect in effects}.values(), key=effects.index)
    if len(largest) < 2:
        return
    labels = [f"{effect.key}\n{setting_text(effect.start)} to {setting_text(effect.end)}" for effect in largest]
    longest = max(len(line) for label in labels for line in label.splitlines())
    canvas = Canvas([], 0.3 + 0.35 * len(largest), 0.2 + 0.056 * longest)
    value, low, _ = np.transpose([effect.change.interval for effect in largest])
    canvas.axes.errorbar(value, range(len(largest)), xerr=value - low, fmt="o", color=look(0)["color"])
    canvas.axes.axvline(0, color="0.6", lw=0.5)
    canvas.axes.set_yticks(range(len(largest)), labels)
    canvas.axes.set(xlabel=f"Change in {title(gap)} (validation)", ymargin=0.15)
    caption = f"What each setting of {entry.name} does with the others held fixed, with 95% intervals."
    yield canvas.picture(f"importance_{slug(entry.name)}", caption)


def volume_over_time(analysis: Analysis) -> Picture:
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
    return canvas.picture("hypervolume_time", "Hypervolume against time. The constant predictor's is 0.")
