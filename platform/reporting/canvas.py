"""The look of every figure: one column wide, and legible without colour."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from platform.fronts.analysis import Analysis


class Marker(NamedTuple):
    """One shape, as each place that draws it spells it."""

    matplotlib: str
    plotly: str
    character: str


WIDTH = 3.4  # inches
LETTER = 0.055  # the width of a letter in a legend or a tick's label, in inches
LONGEST_LABEL = 48
# Okabe and Ito's colours, and then four of Tol's. With 11 colours and 12 markers, 132 methods all look different.
OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
COLOURS = (*OKABE_ITO, "#882255", "#999933", "#332288", "#44AA99")
MARKERS = (
    Marker("o", "circle", "●"),
    Marker("s", "square", "■"),
    Marker("^", "triangle-up", "▲"),
    Marker("D", "diamond", "◆"),
    Marker("v", "triangle-down", "▼"),
    Marker("P", "cross", "✚"),
    Marker("<", "triangle-left", "◄"),
    Marker("*", "star", "★"),
    Marker(">", "triangle-right", "►"),
    Marker("p", "pentagon", "⬟"),
    Marker("d", "diamond-tall", "⧫"),
    Marker("h", "hexagon", "⬢"),
)
CONSTANT_COLOUR, CONSTANT_MARKER = "#666666", Marker("X", "x", "✖")
FLOOR_COLOUR = "#e6e6e6"
LINES = ("-", "--", "-.", ":")
STYLE: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # like Times, and far quicker to embed than the default
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.35,
    "legend.borderaxespad": 0.1,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # or matplotlib measures everything around the axes to place it
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 6),
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a user's $ is a dollar
    "text.hinting": "none",
}


@dataclass(frozen=True)
class Picture:
    """A finished figure."""

    name: str  # of its files
    caption: str
    png: bytes
    pdf: bytes
    is_main: bool = True  # if not, the page shows it only on request
    is_wide: bool = False  # whether it is wider than one column

    def files(self) -> dict[str, bytes]:
        """The contents of its files, by name."""
        return {f"{self.name}.pdf": self.pdf, f"{self.name}.png": self.png}


def method_places(datasets: Sequence[Analysis]) -> dict[str, int]:
    """A number for each method, which gives it the same colour and marker in every figure and on the page."""
    names = dict.fromkeys(method.name for analysis in datasets for method in analysis.methods)
    return {name: place for place, name in enumerate(names)}


def colour(place: int) -> str:
    """The colour of the method, or the curve, with this number."""
    return COLOURS[place % len(COLOURS)]


def marker(place: int) -> Marker:
    """The marker of the method, or the curve, with this number."""
    return MARKERS[place % len(MARKERS)]


def look(place: int) -> dict[str, Any]:
    """Its colour, marker and line, as arguments for matplotlib's `plot`."""
    return {"color": colour(place), "marker": marker(place).matplotlib, "ls": LINES[place % len(LINES)]}


def shortened(label: str, longest: int = LONGEST_LABEL) -> str:
    """A user's name, cut to what a figure has room for."""
    return label if len(label) <= longest else label[: longest - 1] + "…"


@contextmanager
def styled() -> Iterator[None]:
    """Figures must be made and saved inside this."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Canvas:
    """One or more panels, with a legend above them. Margins are fixed, since a layout engine doubles the time to draw.

    Args:
        labels: The legend's. Add one artist to `handles` for each, in the same order.
        height: Of a panel, in inches.
        left: The room for the y axis and its labels, in inches.
        polar: Whether the axes are round.
        titles: One for each panel, if the panels are to have titles.
        columns: How many panels stand side by side.
        width: Of the whole figure, in inches.
    """

    def __init__(
        self,
        labels: Sequence[str],
        height: float = 1.9,
        left: float = 0.58,
        polar: bool = False,
        titles: Sequence[str] = (),
        columns: int = 1,
        width: float = WIDTH,
    ) -> None:
        self.labels = [shortened(label) for label in labels]
        self.handles: list[Artist] = []
        longest = max(map(len, self.labels), default=1)
        self._legend_columns = max(1, min(len(labels), int(width / (0.4 + LETTER * longest))))
        legend = 0.12 + 0.16 * math.ceil(len(labels) / self._legend_columns)
        above, below = 0.2 if polar or titles else 0.0, 0.35 if polar else 0.44
        right, between = left if polar else 0.14, left + 0.14
        count = max(len(titles), 1)
        total = legend + math.ceil(count / columns) * (above + height + below)
        panel_width = (width - left - right - (columns - 1) * between) / columns
        self.figure = Figure((width, total))
        self.panels: list[Axes] = []
        for place in range(count):
            row, column = divmod(place, columns)
            x, y = (
                left + column * (panel_width + between),
                total - legend - (row + 1) * (above + height + below) + below,
            )
            axes = self.figure.add_axes((x / width, y / total, panel_width / width, height / total), polar=polar)
            axes.xaxis.set_major_locator(MaxNLocator(5 if panel_width > 2 else 3))
            axes.yaxis.set_major_locator(MaxNLocator(3 if polar else 5))
            self.panels.append(axes)
        for axes, heading in zip(self.panels, titles, strict=False):
            axes.set_title(shortened(heading, int(panel_width / LETTER)))
        self.axes = self.panels[0]

    def picture(self, name: str, caption: str, is_main: bool = True) -> Picture:
        """Add the legend, and save the figure as PNG and PDF."""
        if self.handles:
            self.figure.legend(self.handles, self.labels, loc="upper center", ncols=self._legend_columns)
        png, pdf = io.BytesIO(), io.BytesIO()
        self.figure.savefig(png, format="png", dpi=240, pil_kwargs={"compress_level": 3})
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return Picture(name, caption, png.getvalue(), pdf.getvalue(), is_main, self.figure.get_figwidth() > WIDTH)
