"""What a column of cells means: numbers, dates or text, however they were typed."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trainables.base.arrays import Array
from trainables.base.errors import BadInput

MISSING = ["", "?", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat", "-", "."]
_MISSING = pa.array(sorted({form for word in MISSING for form in (word, word.upper())} | {"NaN"}))
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 is a thousand to some and about one to others
_CLOCK = r"^\d+:\d\d(:\d\d)?$"
_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?($|[ t])"
_YEAR_LAST = r"^\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)($| )"
_MONTH_NAME = r"^(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -](\d\d?, )?\d{2,4}($| )"


class BadCell(BadInput):
    """The cell at `index` cannot be read. The table adds its column, row and value to the message."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def matches(cells: pa.Array, pattern: str) -> Array:
    """Whether each cell matches a regular expression."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def fold(cells: pa.Array) -> pa.Array:
    """Text without the differences that mean nothing: Unicode form, case and spaces. Missing is null."""
    cells = pc.utf8_trim(pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC"))), "\0\"' ")
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)


def canonical(folded: pa.Array, decimal_comma: bool = False) -> pa.Array:
    """One spelling for each number, so that `1.0` is `1`. Long numbers keep every digit."""
    if decimal_comma:
        folded = pc.replace_substring_regex(folded, r"^([-+]?\d+),(\d+(e[-+]?\d+)?)$", r"\1.\2")
    cells = pc.utf8_rtrim(pc.replace_substring_regex(folded, r"^(-?\d+\.\d*?)0+$", r"\1"), ".")
    exponent = matches(cells, r"^[-+]?\d(\.\d+)?e[-+]\d\d$")
    if exponent.any():
        plain = [f"{Decimal(cell).normalize():f}" for cell in cells.filter(exponent).to_pylist()]
        cells = pc.replace_with_mask(cells, pa.array(exponent), pa.array(plain, cells.type))
    return cells


def decimal_mark(cells: pa.Array) -> str | None:
    """The decimal mark that these cells plainly use, if any."""
    cells = pc.utf8_trim_whitespace(cells)
    plain = ~matches(cells, _EITHER)
    comma = (matches(cells, r"^[-+]?[\d. \x{a0}\x{202f}]*\d,\d+$") & plain).sum()
    point = (matches(cells, r"^[-+]?[\d, ]*\d\.\d+$") & plain).sum()
    return None if comma == point == 0 else "," if comma > point else "."


def plain_numbers(cells: pa.Array) -> Array | None:
    """The quick way, for a column that holds only ordinary numbers and missing cells."""
    cells = pc.ascii_trim_whitespace(cells)
    try:
        return pc.cast(pc.if_else(pc.is_in(cells, _MISSING), None, cells), pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def typed_numbers(folded: pa.Array, hint: str | None, known: str = "") -> tuple[Array, str]:
    """Numbers as people and spreadsheets write them (NaN for any other cell), and the marks that they use.

    `01:30` is 1.5 hours. Only a cell such as `1,234` can be read in two ways. The column's other cells settle it,
    or else `hint`, the decimal mark of the file. If the column's marks are `known` from training, they take the
    place of the hint, and a column that contradicts them about such a cell is refused.
    """
    cells = pc.replace_substring_regex(folded, r"^(-?)[$€£¥] ?| ?[%$€£¥]$", r"\1")
    cells = pc.replace_substring_regex(pc.replace_substring(cells, "−", "-"), r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    cells = pc.replace_substring_regex(cells, r"[ '](\d{3})\b", r"\1")
    shown = decimal_mark(cells) or hint or ("." if matches(cells, r"^[-+\d]+,\d{3},").any() else None)
    point = shown or known[-1:] or "."
    for mark in ".,":
        unclear = matches(cells, _EITHER) & matches(cells, f"[{mark}]")
        unsettled = shown is None and mark not in (known or ".")
        if unclear.any() and (unsettled or (mark in known and point != known[-1])):
            name = "point" if mark == "." else "comma"
            cause = f"could have a decimal {name} or a thousands {name}. Save numbers without thousands marks"
            raise BadCell(int(unclear.argmax()), cause)
    thousands = "." if point == "," else ","
    grouped = matches(cells, _GROUPED.format(thousands, point))
    cells = pc.replace_substring(pc.if_else(grouped, pc.replace_substring(cells, thousands, ""), cells), point, ".")
    numbers = pc.cast(pc.if_else(matches(cells, _NUMBER), cells, None), pa.float64())
    values = numbers.to_numpy(zero_copy_only=False, writable=True)
    clock = matches(folded, _CLOCK)
    times = [cell.split(":") for cell in folded.filter(clock).to_pylist()]
    values[clock] = [sum(float(part) / 60**place for place, part in enumerate(time)) for time in times]
    return values, thousands + point if grouped.any() else point


def days(stamps: pd.Series, layout: str | None = None) -> Array:
    """Days since 1970; NaN for what is no date."""
    stamps = pd.to_datetime(stamps, format=layout, errors="coerce", utc=True)
    return ((stamps - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy()


def typed_dates(folded: pa.Array, day_first: bool | None = None) -> tuple[Array, bool | None]:
    """Days since 1970 (NaN for any other cell), and whether the day comes first, which may be known already."""
    text = folded.to_pandas().str.upper()
    values = np.full(len(text), np.nan)
    for pattern, layout in ((_YEAR_FIRST, "ISO8601"), (_MONTH_NAME, "mixed")):
        found = matches(folded, pattern)
        values[found] = days(text[found], layout)
    found = matches(folded, _YEAR_LAST)
    if found.any():
        parts = text[found].str.extract(r"^(\d+)([-/.])(\d+).(\d+)(.*)$")
        orders = {place == 0 for place in (0, 2) if (parts[place].astype(int) > 12).any()}
        if day_first is not None:
            orders.add(day_first)
        elif not orders and (parts[1] == ".").all():  # dots are written only where the day comes first
            orders.add(True)
        if (parts[3].str.len() == 2).any() or len(orders) != 1:
            raise BadCell(int(found.argmax()), "could be more than one date. Save dates as YYYY-MM-DD")
        day_first = orders.pop()
        month, day = (parts[2], parts[0]) if day_first else (parts[0], parts[2])
        values[found] = days(parts[3] + "-" + month + "-" + day + parts[4], "mixed")
    return values, day_first
