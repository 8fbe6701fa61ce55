"""How surveys write missing values, and name their weights and strata."""

import re
from collections.abc import Sequence
from itertools import pairwise

WEIGHT_NAME = re.compile(
    r".*wgt.*|(.*[ _.-])?(sampl\w*?|survey|person|final|design|household|hh|p)[ _.-]?weights?\d*"
    r"|(?!(b|l|bmx|body|birth|admit)[ _.-]?wt$)(\w+wt\d*[a-z]?|wt(int|mec|fa|ss|sa|dr)\w*)"
)
STRATUM_NAME = re.compile(r".*(strat(a|um)|psu)\d*|(var|st|_st)str\d*|sdmvstra|[vp]strat")
_CODE = re.compile(r"(-(\d|1[0-5]|100|(\d)\3+|9+\d))(\W+[a-z]\D*)?")  # -1, -15, -77, -998 or "-9 refused"


def negative_codes(levels: Sequence[str]) -> list[str]:
    """The negative ones among a column's distinct values, if they look like codes for missing and not like values."""
    matched = {level: _CODE.fullmatch(level) for level in levels if re.match(r"-\.?\d", level)}
    if not matched or not all(matched.values()):
        return []
    number = {level: int(match[1]) for level, match in matched.items() if match}
    codes, others = sorted(number, key=number.__getitem__, reverse=True), set(levels) - set(number)
    if len(others) == 1:  # such as the classes −1 and 1
        return codes[1:] if codes[0] == "-1" else []
    if len(codes) > 1 and others == {"0", *(code[1:] for code in codes)}:  # a scale that mirrors itself
        return []
    if codes[:2] == ["-1", "-2"] and "0" in others and len(others) > 2:  # a scale, up to any jump
        jumps = [place for place, (a, b) in enumerate(pairwise(codes), 1) if number[a] - number[b] > 3]
        return codes[jumps[0] :] if jumps else []
    return codes if others else []
