"""Accuracy against one fairness metric, with a panel for each data set."""

import math
from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from platform.fronts.analysis import Analysis
from platform.fronts.methods import PooledMethod
from platform.reporting import canvas as looks
from platform.reporting.canvas import Canvas, Picture, look
from platform.reporting.columns import MARKS
from platform.reporting.glossary import spelled_out
from platform.reporting.table import Number, digits_for
from search_spaces.schema import slug
from trainables.metrics.names import metric, title

MOST_BANDS = 4  # with more methods than this, bands would hide the curves
MOST_COLUMNS = 3
PANEL_WIDTH = 2.35  # inches


def tradeoff(datasets: Sequence[Analysis], gap: str, places: dict[str, int], is_single: bool = True) -> Picture:
    """Each method's validation front, at its test values. `places` gives each method its look."""
    labels = {method.name: method.label for analysis in datasets for method in analysis.methods}
    has_floor = any(gap in analysis.floor for analysis in datasets)
    columns = 2 if len(datasets) == 4 else min(len(datasets), MOST_COLUMNS)
    canvas = Canvas(
        [*labels.values(), *(["noise floor"] if has_floor else [])],
        height=(1.9 if columns == 1 else 1.6) + (0.6 if len(labels) > MOST_BANDS else 0),
        titles=() if is_single else [analysis.name for analysis in datasets],
        columns=columns,
        width=max(looks.WIDTH, PANEL_WIDTH * columns),
    )
    canvas.handles += [Line2D([], [], **look(places[name])) for name in labels]
    if has_floor:
        canvas.handles.append(Patch(color=looks.FLOOR_COLOUR))
    for axes, analysis in zip(canvas.panels, datasets, strict=True):
        draw_fronts(axes, analysis, gap, places)
        if columns > 1:
            axes.set_xlabel(f"{title(gap)} (test)")
    name = f"{'tradeoff' if is_single else 'pooled'}_{slug(gap)}"
    return canvas.picture(name, _caption(datasets, gap), is_main=any(gap in analysis.gaps for analysis in datasets))


def draw_fronts(axes: Axes, analysis: Analysis, gap: str, places: dict[str, int]) -> None:
    """One panel: the fronts, their knees with intervals, the noise floor and the constant predictor."""
    accuracy = analysis.objectives[0]
    for method in analysis.methods:
        style = look(places[method.name])
        if not _is_curve(analysis, gap):
            style["ls"] = "none"
        if len(analysis.methods) > MOST_BANDS:
            style |= {"lw": 0.6, "ms": 2.8}
        x, y = np.transpose([[analysis.value(choice, name) for name in (gap, accuracy)] for choice in method.front])
        axes.plot(x, y, **style, label=method.name, zorder=3)
        _draw_knee(axes, analysis, method, gap, style)
        if _has_band(analysis, method, gap):
            order = x.argsort()
            _, low, high = np.transpose([analysis.interval(choice, accuracy) for choice in method.front])
            axes.fill_between(x[order], low[order], high[order], color=style["color"], alpha=0.15, lw=0)
    if math.isfinite(analysis.floor.get(gap, math.nan)):
        axes.axvspan(metric(gap).ideal, analysis.floor[gap], color=looks.FLOOR_COLOUR, lw=0, zorder=0)
    axes.set(xlabel=fill(f"{spelled_out(gap)} (test)", 56), ylabel=f"{title(accuracy)} (test)")
    if metric(gap).ideal == 0 and not metric(gap).maximise:
        axes.set_xlim(left=0)
    for constant in analysis.constants:
        _draw_constant(axes, analysis.value(constant.knee, gap), analysis.value(constant.knee, accuracy))


def _is_curve(analysis: Analysis, gap: str) -> bool:
    """A front is a curve only on the axes of its two objectives."""
    return analysis.objectives[1:] == [gap]


def _has_band(analysis: Analysis, method: PooledMethod, gap: str) -> bool:
    return _is_curve(analysis, gap) and len(analysis.methods) <= MOST_BANDS and len(method.front) > 1


def _draw_knee(axes: Axes, analysis: Analysis, method: PooledMethod, gap: str, style: dict[str, Any]) -> None:
    x, y = (analysis.interval(method.knee, name) for name in (gap, analysis.objectives[0]))
    bars = [x.low, x.high, np.nan, x.value, x.value], [y.value, y.value, np.nan, y.low, y.high]
    axes.plot(*bars, color=style["color"], lw=0.5, alpha=0.8, label=f"{method.name}: intervals")
    knee: dict[str, Any] = {"color": style["color"], "marker": style["marker"], "ms": 6.5, "mec": "k", "mew": 0.6}
    axes.plot([x.value], [y.value], zorder=5, label=f"{method.name}: knee", **knee)


def _draw_constant(axes: Axes, x: float, y: float) -> None:
    """At its place if that is near the fronts. Otherwise it would flatten them, so its figures are written out."""
    (left, right), (low, high) = axes.get_xlim(), axes.get_ylim()
    reach = (high - low) / 3
    if 1.5 * left - right / 2 <= x <= 1.5 * right and low - reach <= y <= high + reach:
        style: dict[str, Any] = {"color": looks.CONSTANT_COLOUR, "ms": 5, "clip_on": False, "label": "constant"}
        axes.plot([x], [y], looks.CONSTANT_MARKER.matplotlib, **style)
        is_left = x < (left + right) / 2
        offset, side = ((5, 3), "left") if is_left else ((-5, 3), "right")
        axes.annotate("constant", (x, y), offset, textcoords="offset points", ha=side, size=7, color="0.3")
        return
    figures = ", ".join(str(Number(value, digits=digits_for([value]))) for value in (x, y))
    axes.set_ylim(bottom=low - 0.08 * (high - low))
    words = f"constant, off the scale: ({figures})"
    axes.text(0.99, 0.015, words, transform=axes.transAxes, ha="right", va="bottom", size=7, color="0.3")


def _caption(datasets: Sequence[Analysis], gap: str) -> str:
    """It describes only what is drawn."""
    methods = [(analysis, method) for analysis in datasets for method in analysis.methods]
    objectives = ", ".join(dict.fromkeys(title(name) for analysis in datasets for name in analysis.objectives))
    sentences = [f"Each method's front, chosen on validation ({objectives}) and shown on the test rows."]
    if any(analysis.has_folds for analysis in datasets):
        sentences = [f"Pooled fronts: each fold's choices on validation ({objectives}), on all the test rows."]
    sentences.append("The large point is the knee, with 95% intervals over people and seeds.")
    if any(_has_band(analysis, method, gap) for analysis, method in methods):
        sentences.append("Bands are 95% intervals of the accuracy.")
    marks = "".join(method.label.removeprefix(method.name) for _, method in methods)
    return " ".join([*sentences, *(note for mark, note in MARKS.items() if mark in marks)])
