"""Numbers as people write them: decimal commas, thousands separators, percentages and units."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from farm.data.cells import UNIT, is_range, midpoint

_DRESSED = re.compile(
    rf"([-+]?)([$€£]?) ?([\d.,][\d.,' ]{{0,60}}?(?:e[-+]?\d{{1,3}})?) ?({UNIT})?", re.I | re.A
)
_UNIT = re.compile(rf"[\d+] ?({UNIT})(?![a-z])", re.I | re.A)
_STYLES = {
    mark: re.compile(
        rf"(?:[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|\d+|(?=[{mark}]\d))(?:[{mark}]\d*)?"
        r"(?:e[-+]?\d+)?",
        re.I | re.A,
    )
    for mark, group in (".,", ",.")
}
_SIZES: list[dict[str, float]] = [
    {"day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25},
    {"mm": 1, "cm": 10},
    {"mg": 1, "g": 1e3, "kg": 1e6},
]
_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")


class Numeral(NamedTuple):
    """The plain spelling of a number under each decimal mark that can explain it."""

    point: str | None
    comma: str | None
    unit: str

    @property
    def ambiguous(self) -> bool:
        return None not in self and self.point != self.comma

    def plain(self, mark: str | None) -> str:
        """The spelling under that mark or, where only one mark fits, under that one."""
        return (self.comma or self.point if mark == "," else self.point or self.comma) or ""


def numeral(text: str) -> Numeral | None:
    """
    >>> numeral("1.234,5 %")
    Numeral(point=None, comma='1234.5', unit='%')
    >>> numeral("1,234")
    Numeral(point='1234', comma='1.234', unit='')
    """
    if not (dressed := _DRESSED.fullmatch(text if text.isascii() else text.translate(_SIGNS))):
        return None
    sign, currency, digits, unit = dressed.groups("")
    point, comma = (
        sign + digits.translate(_PLAIN[mark]) if _STYLES[mark].fullmatch(digits) else None
        for mark in ".,"
    )
    return Numeral(point, comma, _singular(currency + unit)) if point or comma else None


def unit_of(text: str) -> str:
    """The last unit that a number or a range is written with."""
    return _singular("".join(_UNIT.findall(text)[-1:]))


def in_order_of_size(labels: Collection[str]) -> list[str] | None:
    """Ranges in several units of one kind, such as `6-12 months` and `1-2 years`, sorted."""
    for sizes in _SIZES:
        if all(unit_of(label) in sizes and is_range(label) for label in labels):
            return sorted(labels, key=lambda label: (midpoint(label) or 0) * sizes[unit_of(label)])
    return None


def _singular(unit: str) -> str:
    return unit.lower().rstrip("s").replace("yr", "year")


def marks_shown(numerals: Iterable[Numeral | None]) -> set[str]:
    """The decimal marks that some number can only be read with."""
    return {"." if each.point else "," for each in numerals if each and None in each}
