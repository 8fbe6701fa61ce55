"""The `data` block of a space: which data, and what its columns mean."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from trainables.base.errors import BadInput
from trainables.shape import Task

VECTORS = "vectors"  # the column of an array that is given no name


def bool_as_text(value: Any) -> Any:
    """YAML reads a bare `true` as a boolean, even where it is a name."""
    return str(value).lower() if isinstance(value, bool) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _name_and_array(entry: Any) -> tuple[str, Any]:
    named = re.fullmatch(r"([^/=]+)=(.+)", entry) if isinstance(entry, str) else None
    return (named[1], named[2]) if named else (VECTORS, entry)


def named_arrays(given: Any) -> dict[str, Any]:
    """`vectors` by the names of their columns. Each is `FILE`, `NAME=FILE`, an array, or in a mapping by name."""
    if not isinstance(given, Mapping):
        entries = [] if given is None else _listed(given)
        given = dict(map(_name_and_array, entries))
        if len(given) < len(entries):
            raise BadInput("--vectors: give each array a name of its own, as in text=notes.npy")
    return {name: str(own) if isinstance(own, os.PathLike) else own for name, own in given.items()}


Text = Annotated[str, BeforeValidator(bool_as_text)]
Names = Annotated[list[Text], BeforeValidator(_listed)]
NeighbourSearch = Literal["fixed_ties", "trees", "hnsw"]  # that of formats 3, 2 and 1
CURRENT_SEARCH: NeighbourSearch = "fixed_ties"  # as "trees", but where it is exact, no processor decides a tie
EVERY_FEATURE = "*"  # under `keep`: no feature is a leak


class DataSpec(BaseModel):
    """A named source subclasses this to add its own options."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    name: str | None = None
    path: str | None = None
    label: Text | None = None
    positive: Text | None = None
    task: Task | None = None
    sensitive: Names = []
    drop: Names = []
    keep: Names = []
    categorical: Names = []
    missing: Names = Field([], exclude_if=lambda values: not values, description="Each is VALUE or COLUMN=VALUE.")
    split: Text | None = None
    folds_by: Text | None = Field(None, exclude_if=lambda column: not column, description="The sites or periods.")
    weight: Text | None = Field(None, exclude_if=lambda column: not column, description="The rows' weights.")
    scores: Text | None = None
    id: Text | None = None
    time: Text | None = None
    edges: str | None = None
    vectors: Annotated[dict[str, str], BeforeValidator(named_arrays)] = Field({}, exclude_if=lambda files: not files)
    protocol: Literal["literature"] | None = Field(None, description="A named graph's split and roles, as published.")
    split_seed: int = Field(0, ge=0)
    fractions: tuple[float, ...] = (0.8, 0.2)
    min_group: int = Field(10, ge=1)
    group_copies: bool = Field(True, description="Keep the copies of a record in one split.")
    # Not for users: `platform.store.migration` sets these for a run that an earlier release began.
    stored_columns: dict[str, dict[str, Any]] = Field({}, exclude=True)  # their roles and types
    stored_search: NeighbourSearch = Field(CURRENT_SEARCH, exclude_if=lambda search: search == CURRENT_SEARCH)

    @field_validator("fractions")
    @classmethod
    def _positive_shares(cls, fractions: tuple[float, ...]) -> tuple[float, ...]:
        if len(fractions) not in (2, 3) or min(fractions) <= 0:
            raise ValueError("give positive shares of train and test, or of train, val and test")
        return fractions


@dataclass(frozen=True)
class Part:
    """One column of a sensitive attribute, perhaps cut into bands."""

    column: str
    cuts: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Part":
        """`sex`, or `age:40,65` for the bands <40, 40-65 and >=65."""
        column, colon, rest = text.rpartition(":")
        if not colon:
            return cls(text.strip())
        try:
            cuts = tuple(float(cut) for cut in rest.split(","))
        except ValueError:
            cuts = (math.nan,)
        if not all(map(math.isfinite, cuts)) or any(a >= b for a, b in pairwise(cuts)):
            raise BadInput(f"the bands of '{text[:80]}' must be rising numbers, as in age:40,65")
        return cls(column.strip(), cuts)

    @property
    def bands(self) -> list[str]:
        """The names of the bands, such as `<40`, `40-65` and `>=65`."""
        cuts = [repr(cut).removesuffix(".0") for cut in self.cuts]
        return [f"<{cuts[0]}", *(f"{a}-{b}" for a, b in pairwise(cuts)), f">={cuts[-1]}"]
