"""The figures of a report."""

from collections.abc import Iterator

import numpy as np

from platform.fronts import pareto
from platform.fronts.analysis import Analysis, MethodFront
from platform.fronts.importance import importance
from platform.reporting.canvas import Canvas, Picture, look, styled
from platform.reporting.tradeoff import tradeoff
from search_spaces.schema import slug
from trainables.metrics.names import title

FEWEST_FOR_IMPORTANCE = 8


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
    keys, objectives = entry.searched, analysis.objectives
    if len(keys) < 2 or len(entry.trials) < FEWEST_FOR_IMPORTANCE:
        return
    shares = np.array([[importance(entry.trials, key, name) for name in objectives] for key in keys])
    order, thickness = shares.sum(1).argsort(), 0.8 / len(objectives)
    canvas = Canvas([title(name) for name in objectives], 0.3 + 0.3 * len(keys), 0.2 + 0.056 * max(map(len, keys)))
    for place, hatch in enumerate(("", "////", "....")[: len(objectives)]):
        y = np.arange(len(keys)) + 0.4 - (place + 0.5) * thickness
        style = {"color": look(place)["color"], "hatch": hatch, "edgecolor": "w", "lw": 0}
        canvas.handles.append(canvas.axes.barh(y, shares[order, place], thickness, **style))
    canvas.axes.set_yticks(range(len(keys)), [keys[place] for place in order])
    canvas.axes.set(xlabel="Share of variance explained alone", xlim=(0, 1))
    caption = f"Which settings of {entry.name} matter, on validation. The search's own choices can confound them."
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
