"""The trade-off curve for one fairness metric."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from platform.fronts import pareto
from platform.fronts.analysis import Analysis, MethodFront
from platform.reporting.canvas import Canvas, Picture, look
from platform.store.records import Trial
from search_spaces.schema import slug
from trainables.metrics.names import sign, title

MOST_BANDS = 4  # with more methods than this, bands and bars would hide the curves


def tradeoff(analysis: Analysis, fairness: str) -> Picture:
    accuracy, entries, floor = analysis.objectives[0], analysis.entries, analysis.floor.get(fairness)
    worst = analysis.constant.knee.mean("test", accuracy) if analysis.constant else None
    fronts = [pareto.front(entry.trials, [accuracy, fairness]) for entry in entries]
    labels = [entry.label() for entry in entries] + ["noise floor"] * (floor is not None)
    canvas = Canvas(labels + ([] if worst is None else [f"constant ({worst:.2f})"]))
    axes = canvas.axes
    for place, (entry, front) in enumerate(zip(entries, fronts, strict=True)):
        x, y = ([trial.mean("test", name) for trial in front] for name in (fairness, accuracy))
        canvas.handles += axes.plot(x, y, **look(place), zorder=3)
        if flagged := [point for point, trial in zip(np.c_[x, y], front, strict=True) if trial.majority]:
            axes.plot(*np.transpose(flagged), "kx", ms=7, mew=0.6, zorder=4)
        if len(entries) <= MOST_BANDS:
            _band(axes, front, accuracy, fairness, look(place)["color"])
            _knee(analysis, axes, entry, fairness, look(place))
    if floor is not None:
        axes.axvspan(0, floor, color="0.9", lw=0, zorder=0)
        canvas.handles.append(Patch(color="0.9"))
    axes.set(xlabel=f"{title(fairness)} (test)", ylabel=f"{title(accuracy)} (test)")
    axes.set_xlim(left=0)
    if worst is not None:
        canvas.handles.append(_constant(axes, worst))
    caption = (
        f"Each method's validation front for {title(accuracy)} and {title(fairness)}, shown on test. Bands run "
        "from what every seed attains to what the best does. A ring marks the knee, with 95% intervals; a cross, "
        "a trial that only predicts the majority. A triangle on the edge points to a constant predictor off the scale."
    )
    return canvas.picture(f"tradeoff_{slug(fairness)}", caption)


def _band(axes: Axes, front: list[Trial], accuracy: str, fairness: str, colour: str) -> None:
    if len(front) < 2:
        return
    points = [[trial.values("test", fairness), trial.values("test", accuracy)] for trial in front]
    best, every = pareto.attainment(np.moveaxis(np.array(points), 2, 0) * [1, sign(accuracy)])
    x, lowest = np.unique(np.r_[best[:, 0], every[:, 0]]), max(best[:, 1].max(), every[:, 1].max())
    edges = [np.r_[lowest, stairs[:, 1]][np.searchsorted(stairs[:, 0], x, side="right")] for stairs in (best, every)]
    axes.fill_between(
        x, sign(accuracy) * edges[0], sign(accuracy) * edges[1], step="post", color=colour, alpha=0.15, lw=0
    )


def _knee(analysis: Analysis, axes: Axes, entry: MethodFront, fairness: str, style: dict[str, str]) -> None:
    x, y = (analysis.interval(entry, entry.knee, name) for name in (fairness, analysis.objectives[0]))
    bars = [x.low, x.high, np.nan, x.value, x.value], [y.value, y.value, np.nan, y.low, y.high]
    axes.plot(*bars, color=style["color"], lw=0.5, alpha=0.7)
    axes.plot(x.value, y.value, style["marker"], color=style["color"], zorder=3)
    axes.plot(x.value, y.value, "o", ms=8, mfc="none", mec="k", mew=0.6, zorder=4)


def _constant(axes: Axes, value: float) -> Line2D:
    """At its place if that is near; otherwise on the edge, since showing it would flatten every curve."""
    low, high = axes.get_ylim()
    near = low - (high - low) / 2 <= value <= high + (high - low) / 2
    if not near:
        axes.set_ylim(low, high)
    marker = "X" if near else "v" if value < low else "^"
    height = value if near else np.clip(value, low, high)
    return axes.plot(0, height, marker, color="0.3", mfc="w", ms=6, clip_on=False, zorder=5)[0]
