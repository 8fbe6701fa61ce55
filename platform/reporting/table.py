"""One table, written as LaTeX, Markdown, CSV or terminal text. Users' names stay text in each."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.table import Table as RichTable
from rich.text import Text


@dataclass(frozen=True)
class Number:
    value: float
    low: float | None = None
    high: float | None = None
    digits: int = 3
    signed: bool = False
    place: int = 0  # 1 is bold and 2 is underlined

    def _format(self, value: float) -> str:
        return "–" if math.isnan(value) else f"{value:{'+' * self.signed}z.{self.digits}f}".replace("-", "−")

    @property
    def text(self) -> str:
        return self._format(self.value)

    @property
    def span(self) -> str:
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
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def spreadsheet_safe(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if formula and not re.fullmatch(r"[-+]?\d+\.?\d*", value) else value


_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    "†": r"\dag{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "Δ": r"$\Delta$",
    "₀": "$_0$",
}


def latex_text(text: str) -> str:
    def letter(c: str) -> str:
        name = unicodedata.name(c, "")
        if c in _LATEX or c.isspace():
            return _LATEX.get(c, " ")
        if re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)[A-Z]+", name):
            return f"$\\{name.split()[-1].lower().replace('lamda', 'lambda')}$"
        return c if " " <= c <= "~" or ("À" <= c <= "ÿ" and c not in "ÐÞðþ") else f"{{[}}U+{ord(c):04X}]"

    return "".join(map(letter, text))


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@dataclass(frozen=True)
class ReportTable:
    name: str  # of its files
    title: str
    caption: str
    header: list[str]
    rows: Sequence[Sequence[Cell]]
    bounds: tuple[str, str] = ("lo", "hi")  # what a number's span is

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(row[place], Number) for row in self.rows) for place in range(len(self.header))]

    def latex(self) -> str:
        def cell(item: Cell) -> str:
            if isinstance(item, str):
                return latex_text(item)
            value = ("{}", r"\textbf{{{}}}", r"\underline{{{}}}")[item.place].format(latex_text(item.text))
            return value + (rf" {{\scriptsize {latex_text(item.span)}}}" if item.span else "")

        lines = [" & ".join(map(cell, row)) + r" \\" for row in [self.header, *self.rows]]
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        return "\n".join([
            r"% Needs \usepackage{booktabs}. A table wider than the line is scaled to fit if graphicx is loaded.",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{latex_text(f'{self.title}. {self.caption}')}}}",
            rf"\label{{tab:{self.name}}}",
            rf"\sbox0{{\begin{{tabular}}{{{columns}}}",
            r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
            r"\usebox0",
            r"\end{table}",
            "",
        ])  # fmt: skip

    def markdown(self) -> str:
        def cell(item: Cell) -> str:
            if isinstance(item, str):
                return markdown_text(item)
            return f"{('{}', '**{}**', '<u>{}</u>')[item.place].format(item.text)} {item.span}".strip()

        lines = ["| " + " | ".join(map(cell, row)) + " |" for row in [self.header, *self.rows]]
        rule = "|" + "".join("---:|" if numeric else "---|" for numeric in self.numeric)
        return "\n".join(
            [f"**{markdown_text(self.title)}.** {markdown_text(self.caption)}", "", lines[0], rule, *lines[1:], ""]
        )

    def csv(self) -> str:
        """Numbers at full precision, with their bounds in columns of their own."""
        columns: list[list[Any]] = []
        for place, name in enumerate(header.rstrip(" ↑↓") for header in self.header):
            cells = [row[place] for row in self.rows]
            columns.append([name, *(c.value if isinstance(c, Number) else c for c in cells)])
            if any(isinstance(c, Number) and c.low is not None for c in cells):
                for suffix, end in zip(self.bounds, ("low", "high"), strict=True):
                    columns.append([f"{name} {suffix}", *(getattr(c, end, None) for c in cells)])
        text = io.StringIO()
        rows = zip(*columns, strict=True)
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_safe(c) if c == c else "" for c in r] for r in rows
        )
        return text.getvalue()

    def terminal(self) -> RichTable:
        table = RichTable(title=Text(self.title), caption=Text(self.caption), box=box.SIMPLE_HEAD, pad_edge=False)
        for name, numeric in zip(self.header, self.numeric, strict=True):
            table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(re.sub(r"[\x00-\x1f\x7f]", " ", str(cell))) for cell in row))
        return table

    def files(self) -> dict[str, str]:
        return {f"{self.name}.tex": self.latex(), f"{self.name}.md": self.markdown(), f"{self.name}.csv": self.csv()}
