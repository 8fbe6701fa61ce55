"""One table, written as LaTeX, Markdown, CSV or terminal text. Users' names stay text in each."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from platform.fronts.privacy import Rounded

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


# What LaTeX cannot set without packages: all but Latin, Greek and a few signs, and the Latin letters that need T1.
_NEEDS_A_PACKAGE = re.compile(r"[^ -~¡-žΑ-ΡΣ-ω–—‘’“”†‡…←-↓−≤≥₀-₉]|[«¸»ÐÞðþĄąĐđĘęĮįŉŊŋŲų]")
# After the line break that ends a row, LaTeX would read [ and * as its arguments.
_OWN_ESCAPES = {ord("["): "{[}", ord("*"): "{*}", ord("|"): r"\textbar", ord("–"): "--"}


@cache
def _latex_encoder() -> Callable[[str], str]:
    from pylatexenc import latexencode  # imported late, so that `front.csv` does not wait for it

    rules = [latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, _OWN_ESCAPES), "defaults"]
    return latexencode.UnicodeToLatexEncoder(conversion_rules=rules, unknown_char_policy="unihex").unicode_to_latex


@lru_cache(maxsize=4096)  # the page holds each table's files too
def latex_text(text: str) -> str:
    """`text` as LaTeX that compiles without packages. A character that would need one is given by its code."""
    plain = re.sub(r"\s", " ", unicodedata.normalize("NFC", text))
    return _latex_encoder()(_NEEDS_A_PACKAGE.sub(lambda found: f"[U+{ord(found[0]):04X}]", plain))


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

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [any(isinstance(row[place], Number) for row in self.rows) for place in range(len(self.header))]

    @property
    def _whole_caption(self) -> str:
        return f"{self.caption} {self.note}".strip()

    def latex(self) -> str:
        """A `table` environment that needs only `booktabs`."""

        def cell(item: Cell) -> str:
            if isinstance(item, str):
                return latex_text(item)
            value = ("{}", r"\textbf{{{}}}", r"\underline{{{}}}")[item.place].format(latex_text(item.text))
            return value + (rf" {{\scriptsize {latex_text(item.span)}}}" if item.span else "")

        lines = [" & ".join(map(cell, row)) + r" \\" for row in [self.header, *self.rows]]
        caption = latex_text(f"{self.title}. {self._whole_caption}")
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        return "\n".join([
            r"% Needs \usepackage{booktabs}. A table wider than the line is scaled to fit if graphicx is loaded.",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{caption}}}",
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
        """The title and caption, and then the table."""

        def cell(item: Cell) -> str:
            if isinstance(item, str):
                return markdown_text(item)
            return f"{('{}', '**{}**', '<u>{}</u>')[item.place].format(item.text)} {item.span}".strip()

        lines = ["| " + " | ".join(map(cell, row)) + " |" for row in [self.header, *self.rows]]
        rule = "|" + "".join("---:|" if numeric else "---|" for numeric in self.numeric)
        return "\n".join(
            [
                f"**{markdown_text(self.title)}.** {markdown_text(self._whole_caption)}",
                "",
                lines[0],
                rule,
                *lines[1:],
                "",
            ]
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
