"""One table, written as LaTeX, Markdown, CSV or terminal text. Users' names stay text in each."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from platform.fronts.privacy import Rounded
from platform.reporting.latex import latex_table

BOLD, UNDERLINED = 1, 2  # a number's `place`


@dataclass(frozen=True)
class Number:
    """A figure in a table or a sentence, with its limits or its spread."""

    value: float
    low: float | None = None
    high: float | None = None
    digits: int = 3
    signed: bool = False
    place: int = 0  # BOLD, UNDERLINED, or neither
    spread: float | None = None  # a standard deviation, shown in place of limits

    def _format(self, value: float) -> str:
        sign = "+" if self.signed else ""
        digits = value.decimals if isinstance(value, Rounded) else self.digits
        return "–" if math.isnan(value) else f"{value:{sign}z.{digits}f}".replace("-", "−")

    def rounded(self, value: float) -> Any:
        """One of its figures, with no more decimals than are shown."""
        return value if isinstance(value, Rounded) else round(value, self.digits)

    @property
    def text(self) -> str:
        """The value alone; a dash if it is undefined."""
        return self._format(self.value)

    @property
    def span(self) -> str:
        """The limits in brackets, or the spread, or nothing."""
        if self.spread is not None and not math.isnan(self.spread):
            return f"± {self._format(self.spread)}"
        if self.low is None or self.high is None or math.isnan(self.low):
            return ""
        return f"({self._format(self.low)}, {self._format(self.high)})"

    def __str__(self) -> str:
        return f"{self.text} {self.span}".strip()


Cell = str | Number


def digits_for(values: Sequence[float]) -> int:
    """Three decimals, or enough to give the column's largest value two figures."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return min(max(3, 1 - math.floor(math.log10(largest))), 8) if largest else 3


def setting_text(value: Any) -> str:
    """A setting's value, with three figures if it is a fraction."""
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def spreadsheet_safe(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if formula and not re.fullmatch(r"[-+]?\d+\.?\d*", value) else value


def markdown_text(text: str) -> str:
    """`text` on one line, with nothing in it that Markdown or HTML would act on."""
    escaped = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@dataclass(frozen=True)
class ReportTable:
    """Rows of text and numbers under a header, with a title and a caption."""

    name: str  # of its files
    title: str
    caption: str
    header: list[str]
    rows: Sequence[Sequence[Cell]]
    bounds: tuple[str, str] = ("lo", "hi")  # what a number's span is
    note: str = ""  # added to the caption in files, which are read without the rest of the report
    what_ran: str = ""  # added to it too: a few words on how its methods differ from their papers

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [any(isinstance(row[place], Number) for row in self.rows) for place in range(len(self.header))]

    def latex(self) -> str:
        """A `table` environment that needs only `booktabs`."""
        return latex_table(self)

    def markdown(self) -> str:
        """The title and caption, and then the table."""

        def cell(item: Cell) -> str:
            if isinstance(item, str):
                return markdown_text(item)
            return f"{('{}', '**{}**', '<u>{}</u>')[item.place].format(item.text)} {item.span}".strip()

        lines = ["| " + " | ".join(map(cell, row)) + " |" for row in [self.header, *self.rows]]
        rule = "|" + "".join("---:|" if numeric else "---|" for numeric in self.numeric)
        caption = markdown_text(f"{self.caption} {self.what_ran} {self.note}")
        return "\n".join([f"**{markdown_text(self.title)}.** {caption}", "", lines[0], rule, *lines[1:], ""])

    def csv(self) -> str:
        """Numbers at full precision, with their bounds in columns of their own."""
        columns: list[list[Any]] = []
        for place, name in enumerate(header.rstrip(" ↑↓") for header in self.header):
            cells = [row[place] for row in self.rows]
            columns.append([name, *(c.value if isinstance(c, Number) else c for c in cells)])
            if any(isinstance(c, Number) and c.low is not None for c in cells):
                for suffix, end in zip(self.bounds, ("low", "high"), strict=True):
                    columns.append([f"{name} {suffix}", *(getattr(c, end, None) for c in cells)])
            if any(isinstance(c, Number) and c.spread is not None for c in cells):
                columns.append([f"{name} sd", *(getattr(c, "spread", None) for c in cells)])
        text = io.StringIO()
        rows = zip(*columns, strict=True)
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_safe(c) if c == c else "" for c in r] for r in rows
        )
        return text.getvalue()

    def terminal(self) -> RichTable:
        """For a console to print, without control characters."""
        table = RichTable(title=Text(self.title), caption=Text(self.caption), box=box.SIMPLE_HEAD, pad_edge=False)
        for name, numeric in zip(self.header, self.numeric, strict=True):
            table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(re.sub(r"[\x00-\x1f\x7f]", " ", str(cell))) for cell in row))
        return table

    def files(self) -> dict[str, str]:
        """The contents of the table's LaTeX, Markdown and CSV files, by name."""
        return {f"{self.name}.tex": self.latex(), f"{self.name}.md": self.markdown(), f"{self.name}.csv": self.csv()}
