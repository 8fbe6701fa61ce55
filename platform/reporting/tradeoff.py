"""Accuracy against one fairness metric, with a panel for each data set."""

import math
from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from platform.fronts import pareto
from platform.reporting import canvas as looks
from platform.reporting.canvas import Canvas, Picture, look
from platform.reporting.columns import MARKS
from platform.reporting.fronts_view import FrontsView, MethodView, ModelView
from platform.reporting.glossary import spelled_out
from platform.reporting.table import Number, digits_for
from search_spaces.schema import slug
from trainables.metrics.names import sign, title

MOST_BANDS = 4  # with more methods than this, bands would hide the curves
MOST_COLUMNS = 3
PANEL_WIDTH = 2.35  # inches


def tradeoff(views: Sequence[FrontsView], gap: str, places: dict[str, int]) -> Picture:
    """Each method's validation front, at its test values. `places` gives each method its look."""
    labels = {method.name: method.label for view in views for method in view.methods}
    has_floor, is_study = any(gap in view.floor for view in views), views[0].pooled is not None
    columns = 2 if len(views) == 4 else min(len(views), MOST_COLUMNS)
    canvas = Canvas(
        [*labels.values(), *(["noise floor"] if has_floor else [])],
        height=(1.9 if columns == 1 else 1.6) + (0.6 if len(labels) > MOST_BANDS else 0),
        titles=[view.info.data_name for view in views] if is_study else (),
        columns=columns,
        width=max(looks.WIDTH, PANEL_WIDTH * columns),
    )
    canvas.handles += [Line2D([], [], **look(places[name])) for name in labels]
    if has_floor:
        canvas.handles.append(Patch(color=looks.FLOOR_COLOUR))
    for axes, view in zip(canvas.panels, views, strict=True):
        draw_fronts(axes, view, gap, places)
        if columns > 1:
            axes.set_xlabel(f"{title(gap)} (test)")
    name = f"{'pooled' if is_study else 'tradeoff'}_{slug(gap)}"
    return canvas.picture(name, _caption(views, gap), is_main=gap in views[0].info.objectives or is_study)


def draw_fronts(axes: Axes, view: FrontsView, gap: str, places: dict[str, int]) -> None:
    """One panel: the fronts, their knees with intervals, the noise floor and the constant predictor."""
    accuracy = view.info.objectives[0]
    for method in view.methods:
        style = look(places[method.name])
        if not _is_curve(view, gap):
            style["ls"] = "none"
        if len(view.methods) > MOST_BANDS:
            style |= {"lw": 0.6, "ms": 2.8}
        axes.plot(*_positions(method.front, gap, accuracy), **style, label=method.name, zorder=3)
        if flagged := [model for model in method.front if model.majority]:
            axes.plot(*_positions(flagged, gap, accuracy), "k+", ms=8, mew=0.5, zorder=4)
        _draw_knee(axes, method, gap, accuracy, style)
        if _has_band(view, method, gap):
            draw_band = _draw_interval_band if view.pooled else _draw_seed_band
            draw_band(axes, method.front, gap, accuracy, style["color"])
    if math.isfinite(view.floor.get(gap, math.nan)):
        axes.axvspan(0, view.floor[gap], color=looks.FLOOR_COLOUR, lw=0, zorder=0)
    axes.set(xlabel=fill(f"{spelled_out(gap)} (test)", 56), ylabel=f"{title(accuracy)} (test)")
    if view.constant:
        _draw_constant(axes, view.constant.knee, gap, accuracy)
    axes.set_xlim(left=0)


def _is_curve(view: FrontsView, gap: str) -> bool:
    """A front is a curve only on the axes of its two objectives."""
    return view.info.objectives[1:] == [gap]


def _has_band(view: FrontsView, method: MethodView, gap: str) -> bool:
    return _is_curve(view, gap) and len(view.methods) <= MOST_BANDS and len(method.front) > 1


def _positions(models: Sequence[ModelView], *names: str) -> list[list[float]]:
    return [[model.value("test", name) for model in models] for name in names]


def _draw_knee(axes: Axes, method: MethodView, gap: str, accuracy: str, style: dict[str, Any]) -> None:
    x, y = method.knee.intervals[gap], method.knee.intervals[accuracy]
    bars = [x.low, x.high, np.nan, x.value, x.value], [y.value, y.value, np.nan, y.low, y.high]
    axes.plot(*bars, color=style["color"], lw=0.5, alpha=0.8, label=f"{method.name}: intervals")
    knee: dict[str, Any] = {
        "marker": style["marker"],
        "ms": 6.5,
        "mec": "k",
        "mew": 0.6,
        "label": f"{method.name}: knee",
    }
    axes.plot([x.value], [y.value], color=style["color"], zorder=5, **knee)


def _draw_seed_band(axes: Axes, front: Sequence[ModelView], gap: str, accuracy: str, colour: str) -> None:
    trials, shared = [model.choice[0].trial for model in front], front[0].sharing.figure
    points = np.array([[[shared(n, v) for v in trial.values("test", n)] for n in (gap, accuracy)] for trial in trials])
    if not np.isfinite(points).all():
        return
    best, every = pareto.attainment(np.moveaxis(points, 2, 0) * [1, sign(accuracy)])
    x, lowest = np.unique(np.r_[best[:, 0], every[:, 0]]), max(best[:, 1].max(), every[:, 1].max())
    edges = [np.r_[lowest, stairs[:, 1]][np.searchsorted(stairs[:, 0], x, side="right")] for stairs in (best, every)]
    upper, lower = (sign(accuracy) * edge for edge in edges)
    axes.fill_between(x, upper, lower, step="post", color=colour, alpha=0.15, lw=0)


def _draw_interval_band(axes: Axes, front: Sequence[ModelView], gap: str, accuracy: str, colour: str) -> None:
    ordered = sorted(front, key=lambda model: model.value("test", gap))
    _, low, high = np.transpose([model.intervals[accuracy] for model in ordered])
    axes.fill_between(_positions(ordered, gap)[0], low, high, color=colour, alpha=0.15, lw=0)


def _draw_constant(axes: Axes, constant: ModelView, gap: str, accuracy: str) -> None:
    """At its place if that is near the fronts. Otherwise it would flatten them, so its figures are written out."""
    x, y = constant.value("test", gap), constant.value("test", accuracy)
    (_, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    reach = (high - low) / 3
    if x <= 1.5 * right and low - reach <= y <= high + reach:
        style: dict[str, Any] = {"color": looks.CONSTANT_COLOUR, "ms": 5, "clip_on": False, "label": "constant"}
        axes.plot([x], [y], looks.CONSTANT_MARKER.matplotlib, **style)
        is_left = x < right / 2
        offset, side = ((5, 3), "left") if is_left else ((-5, 3), "right")
        axes.annotate("constant", (x, y), offset, textcoords="offset points", ha=side, size=7, color="0.3")
        return
    figures = ", ".join(str(Number(value, digits=digits_for([value]))) for value in (x, y))
    axes.set_ylim(bottom=low - 0.08 * (high - low))
    words = f"constant, off the scale: ({figures})"
    axes.text(0.99, 0.015, words, transform=axes.transAxes, ha="right", va="bottom", size=7, color="0.3")


def _caption(views: Sequence[FrontsView], gap: str) -> str:
    """It describes only what is drawn."""
    methods = [(view, method) for view in views for method in view.methods]
    objectives = ", ".join(dict.fromkeys(title(name) for view in views for name in view.info.objectives))
    sentences = [f"Each method's front, chosen on validation ({objectives}) and shown on the test rows."]
    band = "Bands run from what every seed attains to what the best seed does."
    if views[0].pooled:
        sentences = [f"Pooled fronts: each fold's choices on validation ({objectives}), on all the test rows."]
        band = "Bands are 95% intervals of the accuracy."
    sentences.append("The large point is the knee, with 95% intervals over people and seeds.")
    if any(_has_band(view, method, gap) for view, method in methods):
        sentences.append(band)
    if any(model.majority for _, method in methods for model in method.front):
        sentences.append("A thin cross marks a model that only predicts the majority.")
    marks = "".join(method.label.removeprefix(method.name) for _, method in methods)
    return " ".join([*sentences, *(note for mark, note in MARKS.items() if mark in marks)])
