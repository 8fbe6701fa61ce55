"""A study's pooled fronts, with a panel for each data set."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from platform.fronts.intervals import metric_interval
from platform.fronts.study import DatasetAnalysis
from platform.reporting.canvas import WIDTH, Picture, look, styled
from search_spaces.schema import slug
from trainables.metrics.names import metric, title

MOST_COLUMNS = 3
PANEL_WIDTH, PANEL_HEIGHT = 2.35, 2.1  # inches


def pooled_fronts(datasets: Sequence[DatasetAnalysis]) -> list[Picture]:
    """A figure for each gap among the objectives."""
    gaps = dict.fromkeys(name for dataset in datasets for name in dataset.objectives if metric(name).kind != "accuracy")
    with styled():
        return [_figure([dataset for dataset in datasets if gap in dataset.objectives], gap) for gap in gaps]


def _figure(datasets: Sequence[DatasetAnalysis], gap: str) -> Picture:
    labels = {method: dataset.label(method) for dataset in datasets for method in dataset.methods}
    columns = 2 if len(datasets) == 4 else min(len(datasets), MOST_COLUMNS)
    rows, legend_columns = -(-len(datasets) // columns), 1 + 2 * columns
    height = PANEL_HEIGHT * rows + 0.2 * -(-(len(labels) + 1) // legend_columns)
    figure = Figure((max(PANEL_WIDTH * columns, WIDTH), height), layout="constrained")
    for place, dataset in enumerate(datasets):
        _panel(figure.add_subplot(rows, columns, place + 1), dataset, gap, list(labels))
    handles = [*(Line2D([], [], **look(place)) for place in range(len(labels))), Patch(color="0.9")]
    figure.legend(
        handles, [*labels.values(), "noise floor"], loc="outside upper center", ncols=legend_columns, frameon=False
    )
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=240)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    caption = (
        f"Pooled fronts for {title(gap)}: each fold's choices on validation, measured on all the test rows. Bands and "
        "bars are 95% intervals over people and seeds."
    )
    return Picture(f"pooled_{slug(gap)}", caption, png.getvalue(), pdf.getvalue())


def _panel(axes: Axes, dataset: DatasetAnalysis, gap: str, methods: list[str]) -> None:
    accuracy = dataset.objectives[0]
    for method in dataset.methods:
        style, points = look(methods.index(method)), dataset.front(method)
        limits = [[metric_interval(name, point.pooled.samples[name]) for point in points] for name in (gap, accuracy)]
        (x, left, right), (y, low, high) = np.transpose(limits, (0, 2, 1))
        order = x.argsort()
        axes.plot(x[order], y[order], **style, zorder=3)
        axes.fill_between(x[order], low[order], high[order], color=style["color"], alpha=0.15, lw=0)
        axes.hlines(y, left, right, color=style["color"], lw=0.4, alpha=0.6)
        if len(points) == 1:
            axes.vlines(x, low, high, color=style["color"], lw=0.4, alpha=0.6)
    if gap in dataset.floor:
        axes.axvspan(0, dataset.floor[gap], color="0.9", lw=0, zorder=0)
    heading = dataset.name
    if dataset.constants:
        heading += f" (constant: {dataset.pooled(dataset.constants).value(accuracy):.2f})"
    axes.set(title=heading, xlabel=f"{title(gap)} (test)", ylabel=f"{title(accuracy)} (test)", xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_locator(MaxNLocator(5))
