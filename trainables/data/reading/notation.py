"""How a column was written. A model stores this, so that a new record reads the same alone as among others."""

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from trainables.data.reading import cells

NA = r"^[\s\"']*NA[\s\"']*$"


class Notation(BaseModel, frozen=True):
    """What a whole column shows, and a single cell may not."""

    marks: str = "."  # the decimal mark, after the thousands mark if there is one: ",." for 1,234.5
    day_first: bool | None = None  # of dates such as 01/02/2024
    exact_codes: bool = False  # 250.1 and 250.10 are two categories
    na_is_category: bool = False  # NA is a name, such as North America's, and not a missing value


def with_categories(notation: Notation, distinct: pa.Array, declared: bool) -> Notation:
    """The notation, with what these distinct cells show about their categories. `declared` is `--categorical`."""
    folded = cells.fold(distinct)
    names, spellings = distinct.filter(folded.is_valid()), pc.unique(pc.utf8_rtrim(folded, ".")).drop_null()
    would_merge = len(pc.unique(cells.canonical(spellings, decimal_comma=True))) < len(spellings)
    whole_numbers = cells.matches(spellings, r"^-?\d+([.,]0)?$").all()  # 1 and 1.0 are two exports of one value
    abbreviated = cells.matches(names, r"^\W*[A-Z]{2,4}\W*$") & ~cells.matches(names, "YES|TRUE|MALE")
    like_na = 2 * abbreviated.sum() > len(names) or (declared and cells.matches(spellings, r"\pL").all())
    found = {
        "exact_codes": bool(would_merge and not whole_numbers),
        "na_is_category": bool(like_na and cells.matches(distinct, NA).any()),
    }
    return notation.model_copy(update=found)


def category_names(distinct: pa.Array, notation: Notation) -> pa.Array:
    """The category of each distinct cell, or null if it is missing. No cell has a say in another's."""
    folded = cells.fold(distinct)
    if notation.na_is_category:
        folded = pc.if_else(cells.matches(distinct, NA), "na", folded)
    if notation.exact_codes:
        return pc.utf8_rtrim(pc.replace_substring_regex(folded, r"^(\d+),(\d+)$", r"\1.\2"), ".")
    thousands = cells.matches(folded, r"^[1-9]\d{0,2},\d{3}$")
    return pc.if_else(thousands, folded, cells.canonical(folded, decimal_comma=True))
