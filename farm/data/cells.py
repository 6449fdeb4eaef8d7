"""What the text of one cell means: nothing, a number, a range or a date."""

import math
import re
from collections.abc import Collection

# These spellings are missing in any column, whatever their case.
MISSING = frozenset(
    {"", "?", ".", "na", "n/a", "n.a.", "nan", "<na>", "nat", "null", "\\n"}
    | {"#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
    | {"[not available]"}
)
# A dash is missing too, unless it means "negative" beside a plus.
DASHES = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"})
# These can be real categories, and are missing only among numbers.
NO_NUMBER = DASHES | frozenset(
    {"none", "missing", "unknown", "unk", "nd", "n.d.", "n/d"}
    | {"not available", "not applicable", "not done", "not recorded"}
)

_UNSIGNED = r"(?:\d{1,30}(?:[.,]\d{1,30})?|\.\d{1,30})"
_BOUND = rf"(-?{_UNSIGNED}) ?%?"
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.I | re.A)
_CLOSED = re.compile(rf"{_BOUND} ?(?:[-\N{{EN DASH}}\N{{EM DASH}}]|to) ?{_BOUND}", re.I | re.A)
_OPEN = re.compile(rf"([<>]=?|[≤≥]) ?{_BOUND}|{_BOUND} ?\+", re.A)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[- /]?{_MONTH}[- /,]{{0,2}}\d{{2,4}}|{_MONTH}[- ](?:\d\d?,? )?\d{{4}}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|[-+]\d\d:?\d\d)?"
_DATE = re.compile(rf"(?:{_DAY})(?:[t ]{_TIME})?|\d\d:\d\d:\d\d", re.I)


def missing_spellings(texts: Collection[str]) -> frozenset[str]:
    """The spellings, in lower case, that mean missing in a column with these distinct texts."""
    return MISSING if "+" in texts or "++" in texts else MISSING | DASHES


def number(text: str) -> float | None:
    """The number that `text` spells in the plain way. `float` alone would also take "1_2"."""
    return float(text) if _NUMBER.fullmatch(text) else None


def midpoint(text: str) -> float | None:
    """The value that stands for a range.

    It depends on the text alone, so that new rows are read as the training rows were. An open
    range stands at its bound, or half a last digit beyond a bound that it excludes.

    >>> [midpoint(text) for text in ("30-39", "60+", "<5", ">0.2", "39-30")]
    [34.5, 60.0, 4.5, 0.25, None]
    """
    if closed := _CLOSED.fullmatch(text):
        low, high = (float(bound.replace(",", ".")) for bound in closed.groups())
        return (low + high) / 2 if low <= high else None
    if opened := _OPEN.fullmatch(text):
        bound = (opened[2] or opened[3]).replace(",", ".")
        half_digit = 0.5 * 10.0 ** -len(bound.partition(".")[2])
        return float(bound) + {"<": -half_digit, ">": half_digit}.get(opened[1], 0)
    return None


def quantity(text: str) -> float | None:
    """A number or a range as a value, NaN for a word that means no number, else None."""
    if (value := number(text)) is not None or (value := midpoint(text)) is not None:
        return value
    return math.nan if text.casefold() in NO_NUMBER else None


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None
