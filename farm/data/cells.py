"""What the text of one cell means: nothing, a number, a range or a date."""

import math
import re
import unicodedata
from array import array
from collections.abc import Collection, Iterable

# These spellings are missing in any column, whatever their case.
MISSING = frozenset(
    {"", "?", ".", "na", "n/a", "n.a.", "nan", "<na>", "nat", "null", "\\n"}
    | {"#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
    | {
        "<null>",
        "blank(s)",
        "~",
    }  # KEEL and SEER*Stat; those in brackets are TCGA's and cBioPortal's
    | {"[not available]", "[not applicable]", "[not evaluated]", "[not reported]", "[unknown]"}
    | {"[discrepancy]", "[pending]", "[completed]"}
)
# A dash is missing too, unless it means "negative" beside a plus.
DASHES = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"})
# These can be real categories, and are missing only among numbers.
NO_NUMBER = DASHES | frozenset(
    {"none", "missing", "unknown", "unk", "nd", "n.d.", "n/d"}
    | {"not available", "not applicable", "not done", "not recorded"}
)
FEW_VALUES = 20  # up to here, distinct values may be codes; beyond, they are names or numbers
# As spreadsheets shorten them in English, German, Spanish, French, Italian, Dutch and Portuguese.
_MONTH_NAMES = (
    "jan ene gen, feb fév fev, mar mär mrz mrt, apr abr avr, may mai mag mei, jun giu, jul lug, "
    "aug ago aoû, sep set, oct okt ott out, nov, dec dez dic déc"
)
MONTHS = {
    name: month for month, names in enumerate(_MONTH_NAMES.split(","), 1) for name in names.split()
}

UNIT = r"%|[$€£]|[mc]m|[km]?g|ml|years?|yrs?|months?|weeks?|days?"
_GROUPED = r"[1-9]\d{0,2}(?:,\d{3}){1,9}"
_UNSIGNED = rf"(?:{_GROUPED}|\d{{1,30}}(?:[.,]\d{{1,30}})?|\.\d{{1,30}})"
_BOUND = rf"(-?{_UNSIGNED}) ?(?:{UNIT})?"
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.I | re.A)
_CLOSED = re.compile(rf"{_BOUND} ?(?:[-\N{{EN DASH}}\N{{EM DASH}}]|to) ?{_BOUND}", re.I | re.A)
_OPEN = re.compile(
    rf"([<>]=?|[≤≥]|under|below|less than|over|above|more than) ?{_BOUND}"
    rf"|{_BOUND} ?(?:\+ ?(?:{UNIT})?|(?:and|or) (?:over|above|older|more|under|below|less))",
    re.I | re.A,
)
_BEYOND = {
    **dict.fromkeys(["<", "under", "below", "less than"], -1),
    **dict.fromkeys([">", "over", "above", "more than"], 1),
}
# Any other ending makes a word such as "gene", "marker" or "decile".
_FULL_MONTHS = (
    "january?|february?|march|märz|april|jun[ei]|jul[iy]|august|sept(?:ember)?|o[ck]tober"
    "|november|de[cz]ember"
)
_MONTH = rf"(?:{'|'.join(MONTHS)}|{_FULL_MONTHS})\.?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|(?:19|20)\d\d-[01]\d"
    rf"|\d\d?[-. /]{{0,2}}{_MONTH}[- /,]{{0,2}}\d{{2,4}}|{_MONTH}[- ](?:\d\d?,? )?\d{{4}}"
    rf"|\d\d?(?:[-/]|\. ?){_MONTH}|{_MONTH}(?:[-/]\d\d?| \d\d)"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|[-+]\d\d:?\d\d)?"
_DATE = re.compile(rf"(?:{_DAY})(?:[t ]{_TIME})?|\d\d:\d\d:\d\d", re.I | re.A)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufeff]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def tidy(text: str) -> str:
    """The text without the differences that nobody sees: spacing, and how accents are stored."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text).translate(_FULL_WIDTH))
    return " ".join(text.split())


def one_each(distinct: int, rows: float) -> bool:
    """Whether values could name the rows, or patients who have several rows each."""
    return distinct > FEW_VALUES or 2 * distinct > rows


def are_strays(distinct_numbers: int, share_of_words: float) -> bool:
    """Whether the words in a column of numbers are slips, rather than categories among others."""
    tolerated = {FEW_VALUES: 0.5, 10: 0.25, 4: 0.02}  # above so many distinct numbers
    return any(distinct_numbers > few and share_of_words < most for few, most in tolerated.items())


def missing_spellings(texts: Collection[str]) -> frozenset[str]:
    """The spellings, in lower case, that mean missing in a column with these distinct texts."""
    signs = len(texts) == 1 or any(
        text.startswith("+") and not text[-1].isdigit() for text in texts
    )
    return MISSING if signs or "1+" in texts else MISSING | DASHES


def number(text: str) -> float | None:
    """The number that `text` spells in the plain way. `float` alone would also take "1_2"."""
    return float(text) if _NUMBER.fullmatch(text) else None


def except_labels(spellings: frozenset[str], declared: Iterable[str]) -> frozenset[str]:
    """A file may declare `NA` as a label, for North America or noradrenaline."""
    return spellings.difference(map(str.casefold, declared))


def missing_numbers(spellings: Iterable[str]) -> list[float]:
    """The codes among these, each also as a float32 column holds it: -999.9 is not exact there."""
    codes = [value for text in spellings if (value := number(text)) is not None]
    return codes + array("f", codes).tolist()


def bounds(text: str) -> tuple[float, float] | None:
    """The ends of a closed range."""
    if not (closed := _CLOSED.fullmatch(text)):
        return None
    low, high = (float(_plain(bound)) for bound in closed.groups())
    return (low, high) if low <= high else None


def midpoint(text: str) -> float | None:
    """The value that stands for a range.

    It depends on the text alone, so that new rows are read as the training rows were. An open
    range stands at its bound, or half a last digit beyond a bound that it excludes.

    >>> [midpoint(text) for text in ("30-39", "60+", "<5", ">0.2", "39-30")]
    [34.5, 60.0, 4.5, 0.25, None]
    """
    if closed := bounds(text):
        return sum(closed) / 2
    if opened := _OPEN.fullmatch(text):
        bound = _plain(opened[2] or opened[3])
        half_digit = 0.5 * 10.0 ** -len(bound.partition(".")[2])
        return float(bound) + half_digit * _BEYOND.get((opened[1] or "").lower(), 0)
    return None


def is_range(text: str) -> bool:
    return midpoint(text) is not None


def quantity(text: str) -> float | None:
    """A number or a range as a value, NaN for a word that means no number, else None."""
    if (value := number(text)) is not None or (value := midpoint(text)) is not None:
        return value
    return math.nan if text.casefold() in NO_NUMBER else None


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def _plain(bound: str) -> str:
    return bound.replace(",", "" if re.fullmatch(f"-?{_GROUPED}", bound) else ".")
