"""The look of every figure: one column wide, and legible without colour."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

WIDTH = 3.4  # inches
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito
MARKERS = "os^Dv<>phP*Xd"
LINES = ("-", "--", "-.", ":")
STYLE: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # like Times, and far quicker to embed than the default
    "font.size": 9,
    "legend.fontsize": 8,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.titlesize": 8,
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
    name: str
    caption: str
    png: bytes
    pdf: bytes

    def files(self) -> dict[str, bytes]:
        return {f"{self.name}.png": self.png, f"{self.name}.pdf": self.pdf}


def look(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)], "ls": LINES[place % 4]}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Canvas:
    """Axes with a legend above them. Margins are fixed, since a layout engine doubles the time to draw."""

    def __init__(self, labels: list[str], height: float = 1.9, left: float = 0.58, polar: bool = False) -> None:
        longest = max(map(len, labels), default=1)
        self._columns = max(1, min(len(labels), 4, int(WIDTH / (0.4 + 0.055 * longest))))
        top, bottom = 0.12 + 0.16 * -(-len(labels) // self._columns) + 0.2 * polar, 0.3 if polar else 0.42
        total = height + top + bottom
        self.figure = Figure((WIDTH, total))
        place = (left / WIDTH, bottom / total, 1 - (left + (left if polar else 0.14)) / WIDTH, height / total)
        self.axes: Axes = self.figure.add_axes(place, polar=polar)
        self.axes.yaxis.set_major_locator(MaxNLocator(3 if polar else 5))
        self.axes.xaxis.set_major_locator(MaxNLocator(5))
        self.labels, self.handles = ([label if len(label) < 48 else label[:45] + "…" for label in labels], list[Any]())

    def picture(self, name: str, caption: str) -> Picture:
        """`handles` must by now match the labels."""
        if self.handles:
            spacing: dict[str, Any] = {"columnspacing": 1.0, "handletextpad": 0.4, "labelspacing": 0.35}
            self.figure.legend(
                self.handles,
                self.labels,
                loc="upper center",
                ncols=self._columns,
                frameon=False,
                borderaxespad=0.1,
                **spacing,
            )
        png, pdf = io.BytesIO(), io.BytesIO()
        self.figure.savefig(png, format="png", dpi=240, pil_kwargs={"compress_level": 3})
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return Picture(name, caption, png.getvalue(), pdf.getvalue())
