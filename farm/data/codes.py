"""Numbers that measure nothing: codes for unknown, codes for categories, and counts of rows."""

import re

import numpy as np

from farm.data.identifiers import words_of
from farm.data.number_census import NumberCensus

MOST_CODES = 30
_HIGH = {9.0, 99.9, 999.9, 9999.9} | {
    float(digits)
    for length in range(2, 9)
    for digits in (
        "9" * length,
        "8" * length,
        "7" * length,
        *("9" * (length - 1) + d for d in "678"),
    )
}
_LOW = {-1.0, -7.0, -8.0} | {-code for code in _HIGH}
_CODED = re.compile(
    r"(?:.* )?(?:race|ethnic(?:ity| group)?|cohort|site|cent(?:re|er)|hospital|clinic|ward|region"
    r"|country|county|state|marital|religion|occupation|(?:sub)?type|histology|arm|batch|plate"
    r"|laterality|cluster|quadrant|insurance|method|sex|gender|blood group|code)(?: status| code)?"
)
_COUNTED = re.compile(
    r"counts?|freq|frequency|n|(?:(?:n|no|number)(?: of)? )?(?:cases|patients|women)"
)


def codes_for_unknown(census: NumberCensus) -> list[float]:
    """Values such as 9, 99 or -999 that lie apart from all the others, at either end."""
    low, high = census.span()
    if low not in _LOW and high not in _HIGH:
        return []
    values, counts = census.tally()
    above = _apart(values, counts, _HIGH)
    rest = slice(len(values) - len(above))
    return [
        *(-code for code in _apart(-values[rest][::-1], counts[rest][::-1], {-c for c in _LOW})),
        *above,
    ]


def _apart(values: np.ndarray, counts: np.ndarray, codes: set[float]) -> list[float]:
    """The highest values, if they are all `codes`, and far off or else a pile beyond a gap."""
    for first in range(len(values) - 1, max(1, len(values) - 5), -1):
        if values[first] not in codes:
            break
        last, rows = values[first - 1], counts[first:].sum()
        gap, span = values[first] - last, last - values[0]
        if values[first] <= 9 and (values[0] < 0 if values[first] == 9 else last > 0):
            continue  # among values of both signs, a small number is no code
        step = np.median(np.diff(values[:first]))
        far = gap > span and gap > 2 * step and (rows > 1 or values[first] >= 999)
        # A tail thins out. On a short scale, such as 1 to 5, the gap is evidence enough.
        piled = rows >= 5 and (span <= 5 * step or rows >= 3 * counts[first - 1])
        if far or (piled and gap > 0.1 * span and gap > 3 * step):
            return values[first:].tolist()
    return []


def is_coded(name: str, census: NumberCensus) -> bool:
    """Whether a few whole numbers stand for categories, as the column's name says."""
    named = census.whole and _CODED.fullmatch(words := words_of(name))
    return bool(
        named and not words.startswith(("n ", "num")) and len(census.tally()[0]) <= MOST_CODES
    )


def counts_rows(name: str, census: NumberCensus) -> bool:
    """Whether it could say how many each row stands for. The other columns must be coarse too."""
    return bool(_COUNTED.fullmatch(words_of(name)) and census.whole and census.span()[0] >= 0)
