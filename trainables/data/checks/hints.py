"""Features that may not mean what they seem to. Only the user can tell, so `describe` points them out."""

import re

import numpy as np

from trainables.base.arrays import Array
from trainables.base.errors import listing
from trainables.data.checks.survey_codes import STRATUM_NAME, WEIGHT_NAME, negative_codes
from trainables.data.cohort import Cohort

_CODE_NAME = re.compile(r"(.*[ _.-])?(id|cd|type|status|zip|fips|icd\d*|state|county|region\d*)|.*code")
MOST_SCALE_VALUES = 12
MOST_NAMED = 40


def hints(cohort: Cohort) -> list[str]:
    """A sentence for each kind: survey weights, strata, whole numbers that look like codes, and negative codes."""
    numbers = {
        name: np.unique(c.values[~c.missing], return_counts=True)
        for name, c in cohort.features.items()
        if c.kind == "number"
    }
    weights = [
        name for name, (values, _) in numbers.items() if WEIGHT_NAME.fullmatch(name) and values.min(initial=0) >= 0
    ]
    strata = [name for name in cohort.features if STRATUM_NAME.fullmatch(name)]
    rest = {name: counted for name, counted in numbers.items() if name not in weights + strata}
    codes = [name for name, counted in rest.items() if _looks_like_codes(name, *counted)]
    negative = [name for name, (values, _) in rest.items() if _has_negative_codes(values)]
    kinds = [
        ("likely survey weights", weights, "They count as features. Name one with --weight, or pass --drop"),
        ("likely strata or sampling units", strata, "They count as features. Leave them out with --drop"),
        ("whole numbers that may be codes", codes, "If their order means nothing, pass --categorical"),
        ("negative values that may be codes", negative, "If they mean missing, pass --missing"),
    ]
    return [f"{kind}: {listing(names, MOST_NAMED)}. {advice}" for kind, names, advice in kinds if names]


def _has_negative_codes(values: Array) -> bool:
    near_zero = np.concatenate([values[values < 0][:20], values[values >= 0][:3]])
    return bool(negative_codes([f"{value:.12g}" for value in near_zero]))


def _looks_like_codes(name: str, values: Array, counts: Array) -> bool:
    """Codes are numbered from 1, or their counts jump from one to the next. Amounts rise and fall, or heap on fives."""
    if len(values) < 3 or (values % 1).any() or counts.sum() < 10 * len(values):
        return False
    if _CODE_NAME.fullmatch(name) or (len(values) <= MOST_SCALE_VALUES and values[values >= 0].min(initial=2) == 1):
        return True
    if len(values) <= MOST_SCALE_VALUES and np.diff(values).max() > 10 * np.diff(values).min() and counts.min() >= 20:
        return True
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    dips = (counts < peaks / 3) & (peaks - counts > 4 * np.sqrt(peaks))
    fives = values % 5 == 0
    heaped = fives.all() or (counts[fives].sum() > 0.6 * counts.sum() and fives.mean() < 0.5)
    return bool(dips.mean() > 0.25 and (dips[1:] & ~dips[:-1]).sum() > 2 and not heaped)
