"""A table as LaTeX that fits a paper's line, and needs no package but `booktabs`."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from platform.reporting.table import Cell, ReportTable

LINE_WIDTH = 345  # points: the line of the class `article`, which is narrower than most journals'
COLUMN_GAP = 6  # points
PAGE_LINES = 46  # of a table, beside its caption
CAPTION_LETTERS = 205  # three lines
LONGEST_WORD = 24  # letters: a longer one may be broken
WRAPS = (60, 36, 24, 16)  # the letters at which text is broken into lines, from the best to the narrowest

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
    return _latex_encoder()(_as_printed(text))


def _as_printed(text: str) -> str:
    plain = re.sub(r"\s", " ", unicodedata.normalize("NFC", text))
    return _NEEDS_A_PACKAGE.sub(lambda found: f"[U+{ord(found[0]):04X}]", plain)


class _Box(NamedTuple):
    """A cell's LaTeX, and about how much room it takes."""

    source: str
    width: float = 0  # points
    lines: int = 1


def _width(text: str) -> float:
    """About that of 8-point Computer Modern."""
    text = _as_printed(text)
    narrow, wide = len(re.findall(r"[ .,:()fijlrt-]", text)), len(re.findall(r"[A-Zmw%+−±<>=↑↓]", text))
    return 4.3 * len(text) - 1.5 * narrow + 2.2 * wide


def _box(cell: "Cell", letters: int, anchor: str = "t") -> _Box:
    if isinstance(cell, str):
        breaks_words = max(map(len, cell.split()), default=0) > LONGEST_WORD
        lines = textwrap.wrap(cell, letters, break_long_words=breaks_words, break_on_hyphens=breaks_words) or [""]
        source = r"\\".join(map(latex_text, lines))
        stacked = rf"\begin{{tabular}}[{anchor}]{{@{{}}l@{{}}}}{source}\end{{tabular}}"
        return _Box(stacked if lines[1:] else source, max(map(_width, lines)), len(lines))
    value = ("{}", r"\textbf{{{}}}", r"\underline{{{}}}")[cell.place].format(latex_text(cell.text))
    span = re.sub(r"\b0\.", ".", cell.span)
    small = rf"\,{{\scriptsize {latex_text(span)}}}" if span else ""
    return _Box(value + small, 1.15 * _width(cell.text) + 0.94 * _width(span))


def _column(head: str, cells: list["Cell"], letters: int) -> list[_Box]:
    """The head is broken to the width of the cells. Numbers go to the right, unless limits follow them."""
    boxes = [_box(cell, letters) for cell in cells]
    head = re.sub(" (?=[↑↓])", "\N{NO-BREAK SPACE}", head)
    boxes.insert(0, _box(head, max([9, *(int(box.width / 4.3) for box in boxes)]), "b"))
    spans = [cell.span for cell in cells if not isinstance(cell, str)]
    return [box._replace(source=rf"\hfill {box.source}") for box in boxes] if spans and not any(spans) else boxes


def _blocks(table: "ReportTable") -> list[list[list[_Box]]]:
    """The columns, in as few blocks as fit the line one above the other. Each repeats those that name the rows."""
    total = len(table.header)
    figures = [place for row in table.rows for place, c in enumerate(row) if not isinstance(c, str) and c.digits]
    labels = min(figures, default=total - 1)

    @cache
    def wrapped(letters: int) -> list[list[_Box]]:
        return [_column(head, [row[place] for row in table.rows], letters) for place, head in enumerate(table.header)]

    for count, letters in product(range(1, total - labels + 1), WRAPS):
        columns, each = wrapped(letters), math.ceil((total - labels) / count)
        columns = columns + [[_Box("")] * len(columns[0])] * (-(total - labels) % each)
        blocks = [columns[:labels] + columns[start : start + each] for start in range(labels, total, each)]
        widths = [max(box.width for column in above for box in column) for above in zip(*blocks, strict=True)]
        if sum(widths) + COLUMN_GAP * (len(widths) - 1) <= LINE_WIDTH:
            return blocks
    return [wrapped(WRAPS[-1])]


def _pages(table: "ReportTable") -> list[list[str]]:
    """The lines of each `tabular`. A table that is too long for one page goes on in another."""
    pages, used = list[list[str]](), PAGE_LINES
    for block in _blocks(table):
        head, *rows = zip(*block, strict=True)
        heights = [max(box.lines for box in row) for row in rows]
        used = PAGE_LINES if used + sum(heights) > PAGE_LINES else used
        for place, (row, height) in enumerate(zip(rows, heights, strict=True)):
            if is_new := used + height > PAGE_LINES:
                pages, used = [*pages, []], 0
            if is_new or place == 0:
                pages[-1] += [r"\midrule" if used else r"\toprule", _line(head), r"\midrule"]
                used += 1 + max(box.lines for box in head)
            pages[-1].append(_line(row))
            used += height
    return pages


def _line(row: tuple[_Box, ...]) -> str:
    return " & ".join(box.source for box in row) + r" \\"


def _caption_and_notes(table: "ReportTable") -> tuple[str, str]:
    """The caption has the title, what ran, and as many sentences as fit. The others go under the table."""
    caption, notes = [f"{table.title}."], re.split(r"(?<=\.) ", table.caption)
    while notes and len(" ".join([*caption, notes[0], table.what_ran])) <= CAPTION_LETTERS:
        caption.append(notes.pop(0))
    return " ".join([*caption, table.what_ran]).strip(), " ".join([*notes, table.note]).strip()


def latex_table(table: "ReportTable") -> str:
    """A `table` environment, or one for each page that it takes."""
    caption, notes = map(latex_text, _caption_and_notes(table))
    lines = [r"% Needs \usepackage{booktabs}. In a narrower column, it is scaled to fit if graphicx is loaded."]
    heading = rf"\caption{{{caption}}}\label{{tab:{table.name}}}"
    for page in _pages(table):
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            heading,
            rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2:g}pt}}",
            rf"\sbox0{{\begin{{tabular}}{{@{{}}{'l' * (page[1].count(' & ') + 1)}@{{}}}}",
            *page,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
            r"\usebox0",
            rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize\raggedright {notes}}}",
            r"\end{table}",
        ]
        heading = rf"\tablename~\ref{{tab:{table.name}}}, continued.\par"
    return "\n".join([*lines, ""])
