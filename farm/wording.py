"""How columns, items, lists and figures are written, in every layer."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from math import floor, isfinite, isnan, log10
from typing import Any

Z_95 = 1.959963984540054  # every interval that FARM gives is at this level
BRIEF_HEADERS = {
    "support": "supp", "confidence": "conf", "p_adjusted": "p adj", "stability": "stable",
    "hazard_ratio": "HR", "adjusted_ratio": "adjusted", "unadjusted hazard_ratio": "crude HR",
}  # fmt: skip


def numbered_names(count: int) -> list[str]:
    return [f"col{number}" for number in range(1, count + 1)]


def item_name(column: str, term: str) -> str:
    return f"{column} is {term}"


def term_families(names: Iterable[Hashable]) -> dict[str, list[int]]:
    """For each column that several names are items of, the places of those names.

    Longer columns come later, and win: `pain is worse is Low` is a term of `pain is worse`.
    """
    families = defaultdict(list)
    for place, name in enumerate(names):
        words = str(name).split(" is ")
        for end in range(1, len(words)):
            families[" is ".join(words[:end])].append(place)
    return {name: families[name] for name in sorted(families, key=len) if len(families[name]) > 1}


def with_noun(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(entries: Iterable[object], total: int, most: int = 5) -> str:
    """The first few entries, for a message."""
    shown = ", ".join(str(entry) for entry in islice(entries, most))
    return f"{shown} and {total - most:,} more" if total > most else shown


def printable(text: object) -> str:
    """Without the control characters by which a file's text could steer a terminal or an SVG."""
    return "".join(mark if mark.isprintable() else " " for mark in str(text))


def as_names(names: Any) -> tuple[Any, ...]:
    """An option that may be None, one name, or several."""
    is_several = isinstance(names, Iterable) and not isinstance(names, str)
    return () if names is None else tuple(names) if is_several else (names,)


def measure_text(name: str, value: float) -> str:
    if name == "p_adjusted":
        return "<.001" if value < 0.001 else f"{value:.3f}"
    if name == "finding":
        return "yes" if value else ""
    if name in ("n", "events", "covered", "cases"):
        return f"{value:,.0f}"
    if name in ("stability", "rate", "risk") or isnan(value):
        return percent(value)
    if 0 < abs(value) < 0.00095:
        return f"{value:.0e}"
    if name == "confidence" and 0.999 < value < 1:
        return "0.999"  # only a rule without a counterexample shows 1
    return f"{value:.{3 if abs(value) <= 1 and name != 'lift' else 2 if value < 100 else 0}f}"


def percent(share: float, sign: str = "%") -> str:
    """Whole, unless that would make none or all of some."""
    if isnan(share):
        return "-"
    edge = min(share, 1 - share)
    digits = 0 if edge >= 0.01 or edge < 1e-9 else 1
    return f"{100 * min(max(share, 0.001), 0.999) if digits else 100 * share:.{digits}f}{sign}"


def rate_text(rate: float, low: float, high: float) -> str:
    """Such as "67% (55 to 78)"."""
    return f"{percent(rate)} ({percent(low, '')} to {percent(high, '')})"


def short_ratio(ratio: float, like: float | None = None) -> str:
    """To one decimal if `like`, or else itself, is above 3; otherwise to two."""
    return f"{ratio:.{1 if (ratio if like is None else like) > 3 else 2}f}"


def ratio_text(ratio: float, low: float, high: float) -> str:
    """Its limits have as many digits as itself."""
    return f"{short_ratio(ratio)} ({short_ratio(low, ratio)} to {short_ratio(high, ratio)})"


def amount_text(value: float, like: float | None = None, sign: str = "") -> str:
    """In a quantity's units, to the place of the third digit of `like`, or else of itself."""
    if not isfinite(value):
        return "-"
    size = abs(like if like and isfinite(like) else value) or 1
    places = 2 - floor(log10(size))
    value = round(value, places) + 0.0  # so that nothing is "-0"
    if -9 < places < 8:
        return f"{value:{sign},.{max(places, 0)}f}"
    return f"{value:{sign}.{max(floor(log10(abs(value) or size)) + places, 0)}e}"


def with_limits(row: Mapping[str, Any], name: str) -> tuple[float, float, float]:
    """An estimate and its 95% interval, from a row of a frame."""
    return row[name], row[f"{name}_low"], row[f"{name}_high"]


def value_text(value: object, digits: int = 5) -> str:
    """A whole float keeps every digit: it may be an identifier, in a column with gaps."""
    if isinstance(value, float):
        return f"{value:.{15 if value.is_integer() else digits}g}"
    return str(value)


def merit_text(score: float) -> str:
    """A selector's score, which may be of any size."""
    return f"{score:,.0f}" if abs(score) >= 100 else f"{score:.3g}"
