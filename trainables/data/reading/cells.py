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
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 is a thousand to some and about one to others
_CLOCK = r"^\d+:\d\d(:\d\d)?$"
_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?($|[ t])"
_YEAR_LAST = r"^\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)($| )"
_MONTH_NAME = r"^(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -](\d\d?, )?\d{2,4}($| )"


class BadCell(BadInput):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def _matches(cells: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def _without_missing(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)


def fold(cells: pa.Array) -> pa.Array:
    """Text without the differences that mean nothing: Unicode form, case and spaces. Missing is null."""
    cells = pc.utf8_lower(pc.utf8_normalize(cells, "NFKC"))
    return _without_missing(pc.utf8_trim(pc.utf8_trim_whitespace(cells), "\0\"' "))


def canonical(cells: pa.Array, mark: str | None = ".") -> pa.Array:
    """One spelling for each value, so that `Male` is ` male` and `1.0` is `1`. Long ids keep every digit."""
    cells = fold(cells)
    if mark == ",":
        cells = pc.replace_substring_regex(cells, r"^([-+]?\d+),(\d+(e[-+]?\d+)?)$", r"\1.\2")
    cells = pc.utf8_rtrim(pc.replace_substring_regex(cells, r"^(-?\d+\.\d*?)0+$", r"\1"), ".")
    exponent = _matches(cells, r"^[-+]?\d(\.\d+)?e[-+]\d\d$")
    if exponent.any():
        plain = [f"{Decimal(cell).normalize():f}" for cell in cells.filter(exponent).to_pylist()]
        cells = pc.replace_with_mask(cells, pa.array(exponent), pa.array(plain, cells.type))
    return cells


def decimal_mark(cells: pa.Array) -> str | None:
    """The decimal mark that these cells plainly use, if any."""
    cells = pc.utf8_trim_whitespace(cells)
    plain = ~_matches(cells, _EITHER)
    comma = (_matches(cells, r"^[-+]?[\d. \x{a0}\x{202f}]*\d,\d+$") & plain & ~_matches(cells, ",.*,")).sum()
    point = (_matches(cells, r"^[-+]?[\d, ]*\d\.\d+$") & plain).sum()
    return None if comma == point == 0 else "," if comma > point else "."


def plain_numbers(cells: pa.Array) -> Array | None:
    """The quick way, for a column that holds only ordinary numbers and missing cells."""
    try:
        numbers = pc.cast(_without_missing(pc.ascii_trim_whitespace(cells)), pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers.to_numpy(zero_copy_only=False)


def typed_numbers(folded: pa.Array, mark: str | None) -> Array:
    """Numbers as people and spreadsheets write them; NaN for any other cell. `01:30` is 1.5 (hours)."""
    cells = pc.replace_substring_regex(folded, r"^(-?)[$€£¥] ?| ?[%$€£¥]$", r"\1")
    cells = pc.replace_substring_regex(pc.replace_substring(cells, "−", "-"), r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    cells = pc.replace_substring_regex(cells, r"[ '](\d{3})\b", r"\1")
    mark = decimal_mark(cells) or mark
    unclear = _matches(cells, _EITHER) & _matches(cells, ",")
    if mark is None and unclear.any() and not _matches(cells, ",.*,").any():
        cause = "could have a decimal comma or a thousands comma. Save numbers without thousands marks"
        raise BadCell(int(unclear.argmax()), cause)
    thousands, point = (".", ",") if mark == "," else (",", ".")
    grouped = _matches(cells, _GROUPED.format(f"[{thousands}]", f"[{point}]"))
    cells = pc.if_else(grouped, pc.replace_substring(cells, thousands, ""), cells)
    cells = pc.replace_substring(cells, point, ".")
    numbers = pc.cast(pc.if_else(_matches(cells, _NUMBER), cells, None), pa.float64())
    values = numbers.to_numpy(zero_copy_only=False, writable=True)
    clock = _matches(folded, _CLOCK)
    times = [cell.split(":") for cell in folded.filter(clock).to_pylist()]
    values[clock] = [sum(float(part) / 60**place for place, part in enumerate(time)) for time in times]
    return values


def days(stamps: pd.Series) -> Array:
    return ((pd.to_datetime(stamps, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy()


def typed_dates(folded: pa.Array) -> Array:
    """Days since 1970; NaN for any other cell."""
    text = folded.to_pandas().str.upper()
    values = np.full(len(text), np.nan)

    def read(cells: pd.Series, layout: str) -> Array:
        return days(pd.to_datetime(cells, format=layout, errors="coerce", utc=True))

    for pattern, layout in ((_YEAR_FIRST, "ISO8601"), (_MONTH_NAME, "mixed")):
        found = _matches(folded, pattern)
        values[found] = read(text[found], layout)
    found = _matches(folded, _YEAR_LAST)
    if found.any():
        parts = text[found].str.extract(r"^(\d+)([-/.])(\d+).(\d+)(.*)$")
        day_first, month_first = (parts[0].astype(int) > 12).any(), (parts[2].astype(int) > 12).any()
        if (parts[3].str.len() == 2).any() or (day_first == month_first and (parts[1] != ".").any()):
            cause = "could be more than one date. Save dates as YYYY-MM-DD"
            raise BadCell(int(found.argmax()), cause)
        month, day = (parts[0], parts[2]) if month_first else (parts[2], parts[0])
        values[found] = read(parts[3] + "-" + month + "-" + day + parts[4], "mixed")
    return values
