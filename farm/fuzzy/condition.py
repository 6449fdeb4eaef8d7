"""What a rule asks of a column, and a column's terms. The miner, models and page share them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate, chain, compress, pairwise
from math import copysign, floor, inf, isfinite, log10, nextafter
from operator import attrgetter, ne
from typing import Any, NamedTuple

import numpy as np

from farm.compiling import in_place
from farm.errors import FarmError
from farm.memory import room_for
from farm.schema.cells import label_of, quantity
from farm.schema.column import Column
from farm.schema.table import Table, blocks
from farm.wording import item_name, listing

# How limits read that are only an upper one, only a lower one, or both.
_FORMS = {  # by whether they are whole numbers, and whether in words
    (False, False): ("<= {high}", "> {low}", "{low} to {high}"),
    (True, False): ("<= {high}", ">= {low}", "{low} to {high}"),
    (False, True): ("{high} or less", "over {low}", "over {low}, up to {high}"),
    (True, True): ("{high} or less", "{low} or more", "{low} to {high}"),
}
LONGEST_WHOLE_LIMIT = 1e5
_BARE = re.compile(r"True|False|-?(0|[1-9]\d*)(\.\d+)?")  # labels that a table holds as no text


class Condition(NamedTuple):
    """It has one of `degrees` in each category, or `at` each value with straight lines between."""

    column: str
    term: str  # empty for a column that holds the degrees themselves
    degrees: tuple[float, ...]
    at: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    if_missing: float = 0.0

    @classmethod
    def ready_made(cls, column: str) -> "Condition":
        return cls(column, "", (0.0, 1.0), (0.0, 1.0))

    def __str__(self) -> str:
        return item_name(self.column, self.term) if self.term else self.column

    def known(self) -> "Condition":
        """The one that holds wherever this one's column has a value."""
        return self._replace(term="known", degrees=(1.0,) * len(self.degrees), if_missing=0.0)

    def among(self, categories: tuple[str, ...]) -> "Condition":
        """For a column of these categories. One that it does not know counts as missing."""
        if categories == self.categories:
            return self
        known = dict(zip(self.categories, self.degrees, strict=True))
        degrees = tuple(known.get(label, self.if_missing) for label in categories)
        return self._replace(degrees=degrees or (self.if_missing,), categories=categories)

    def negated(self) -> "Condition":
        return self._replace(term=f"not {self.term}", degrees=tuple(1 - d for d in self.degrees))

    @property
    def trend(self) -> int:
        """1 if its degree only rises along its values or categories, -1 if it only falls."""
        degrees, rising = list(self.degrees), sorted(self.degrees)
        return (degrees == rising) - (degrees == rising[::-1])

    def bounds(self) -> tuple[float, float]:
        """Between these, a quantity's degree is above a half."""
        held = [k for k, degree in enumerate(self.degrees) if degree > 0.5]

        def half_way(inside: int, outside: int) -> float:
            if not 0 <= outside < len(self.at):
                return copysign(inf, outside)
            along = (self.degrees[inside] - 0.5) / (self.degrees[inside] - self.degrees[outside])
            return self.at[inside] * (1 - along) + self.at[outside] * along

        return half_way(held[0], held[0] - 1), half_way(held[-1], held[-1] + 1)

    def limits(self, whole: bool = False) -> tuple[float, float]:
        """Those bounds in short numbers. Values above the first meet them, up to the second."""

        def short(bound: float) -> float:
            if not isfinite(bound := float(f"{bound:.12g}")):
                return bound
            if whole:
                return float(floor(bound))
            is_short = float(f"{bound:.5g}") == bound  # as a user's cut is, or a tie half way
            return bound if is_short else float(brief(bound, self.at))

        low, high = self.bounds() if max(self.degrees) > 0.5 else (np.inf, np.inf)
        return short(low), short(high)

    def is_counted(self, column: Column) -> bool:
        """Whether its limits are whole numbers, as in `nodes >= 6`."""
        return column.whole and max(map(abs, self.at), default=0) < LONGEST_WHOLE_LIMIT

    def limited(self, column: Column) -> "Condition":
        """The one that is above a half exactly where a known value meets its limits."""
        if not self.at:
            return self._replace(degrees=tuple(float(d > 0.5) for d in self.degrees), if_missing=0)
        if not self.term:
            return self._replace(if_missing=0.0)
        low, high = self.limits(whole := self.is_counted(column))
        last_out = nextafter(low + 1, -inf) if whole else low
        rise = [(last_out, 0.0), (nextafter(last_out, inf), 1.0)] if isfinite(low) else []
        fall = [(high, 1.0), (nextafter(high, inf), 0.0)] if isfinite(high) else []
        at, degrees = zip(*(rise + fall or [(0.0, low < high), (1.0, low < high)]), strict=True)
        return Condition(self.column, self.term, degrees, at)

    def span(self, bands: Sequence[str] = (), whole: bool = False, words: bool = False) -> str:
        """Its limits in symbols or `words`, and as any `bands` in which the column is recorded."""
        if not (self.at and self.term and min(self.degrees) <= 0.5 < max(self.degrees)):
            return ""
        low, high = self.limits(whole)
        side = 0 if np.isinf(low) else 1 if np.isinf(high) else 2
        if held := bands and self._held(bands):
            form = _FORMS[True, words][side if words else 2]
            return held[0] if len(held) == 1 else form.format(low=held[0], high=held[-1])
        return _FORMS[whole, words][side].format(low=f"{low + whole:.12g}", high=f"{high + 0:.12g}")

    def _held(self, bands: Sequence[str]) -> list[str]:
        low, high = self.limits()
        return [band for band in bands if low < (quantity(band) or 0) <= high]

    def as_filter(self, column: Column) -> str:
        """Its limits, such as `nodes >= 6` or `grade in ('II', 'III')`."""
        if self.at and not (labels := self._held(column.bands)):
            low, high = self.limits(whole := self.is_counted(column))
            ends = [
                (">=" if whole else ">", low + whole, low > -np.inf),
                ("<=", high, high < np.inf),
            ]
            texts = [f"{self.column} {sign} {end + 0:.12g}" for sign, end, is_set in ends if is_set]
            return " AND ".join(texts) or f"{self.column} is known"
        if not self.at:
            labels = [c for c, d in zip(self.categories, self.degrees, strict=True) if d > 0.5]
        if self.at or not all(map(_BARE.fullmatch, self.categories)):
            labels = list(map(repr, labels))
        listed = ", ".join(labels)
        return f"{self.column} = {listed}" if len(labels) == 1 else f"{self.column} in ({listed})"

    def corners(self) -> str:
        """A quantity's degree at each value where it bends."""
        slopes = np.r_[0, np.diff(self.degrees), 0]
        bends = np.flatnonzero((slopes[1:] != 0) | (slopes[:-1] != 0)) if self.at else ()
        return ", ".join(f"{self.degrees[k]:.2g} at {brief(self.at[k], self.at)}" for k in bends)

    def to_json(self) -> dict[str, Any]:
        places = {"at": list(self.at)} if self.at else {"in": list(self.categories)}
        shape = {**places, "degrees": list(self.degrees), "if_missing": self.if_missing}
        return {"column": self.column, "term": self.term, **shape}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Condition":
        name, at = str(content["column"]), tuple(map(float, content.get("at", ())))

        def require(holds: object, what: str) -> None:
            if not holds:
                raise FarmError(f"A saved condition on {name!r} needs {what}.")

        rising = len(at) > 1 and all(0 < high - low < np.inf for low, high in pairwise(at))
        require(rising or "at" not in content, 'two or more rising numbers in "at"')
        categories = () if at else tuple(map(label_of, content["in"]))
        degrees, if_missing = tuple(map(float, content["degrees"])), float(content["if_missing"])
        require(len(degrees) == len(at or categories), "a degree for each value")
        within = all(0 <= degree <= 1 for degree in (*degrees, if_missing))
        require(within and any(degrees), "degrees from 0 to 1, not all 0")
        return cls(name, str(content["term"]), degrees, at, categories, if_missing)


def brief(value: float, neighbours: Sequence[float]) -> str:
    """A value with enough digits to tell rising `neighbours` apart."""
    step = min(high - low for low, high in pairwise(neighbours))
    digits = max(3, 2 + int(log10(max(abs(value), step)) - floor(log10(step))))
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.15g}" if abs(rounded) < 1e9 else f"{rounded:.{digits}g}"


def degrees_of(
    conditions: Sequence[Condition], table: Table, crisp: bool = False, dtype: type = np.float64
) -> np.ndarray:
    """Shaped (condition, row)."""
    return degrees_by_piece(conditions, table, crisp, dtype)(slice(None))


def degrees_by_piece(
    conditions: Sequence[Condition], table: Table, crisp: bool = False, dtype: type = np.float32
) -> Callable[..., np.ndarray]:
    """A function that gives the degrees of some rows, so that they need not all exist at once."""
    conditions = [c if c.at else c.among(table.schema[c.column].categories) for c in conditions]
    columns, shapes, knots, if_missing = (
        list(map(attrgetter(name), conditions))
        for name in ("column", "degrees", "at", "if_missing")
    )
    is_first = np.fromiter(map(ne, columns, (None, *columns)), bool, len(columns))
    names, firsts = list(compress(columns, is_first)), [*is_first.nonzero()[0].tolist(), None]
    lines = (*_flattened(shapes), *_flattened(knots), np.array(if_missing, float))
    places = np.array([np.arange(len(columns)), is_first.cumsum() - 1]).T.copy()

    def piece(rows: slice, spare: int = 0) -> np.ndarray:
        shape = len(conditions) + spare, len(range(len(table))[rows])
        is_one_of_many = 4 * shape[1] < len(table)
        degrees, done = room_for(shape, dtype, is_one_of_many), 0
        for _, block in blocks(table.values, names, rows):
            some = places[firsts[done] : firsts[done := done + len(block)]]
            _fill_degrees(degrees, block, some, lines, bool(crisp))
        return degrees

    return piece


def _flattened(parts: Sequence[tuple[float, ...]]) -> tuple[np.ndarray, np.ndarray]:
    """All their numbers, and where each part starts."""
    starts = np.fromiter(accumulate(map(len, parts), initial=0), np.int64, len(parts) + 1)
    return np.fromiter(chain.from_iterable(parts), float, starts[-1]), starts


@in_place
def _fill_degrees(
    degrees: np.ndarray, block: np.ndarray, places: np.ndarray, lines: Any, crisp: bool
) -> None:
    """`places` pairs conditions with their columns. A line is a sum of rises and falls."""
    shapes, shape_starts, knots, knot_starts, missing = lines
    for place in range(len(places)):
        condition, values = places[place, 0], block[places[place, 1] - places[0, 1]]
        out, shape = degrees[condition], shapes[shape_starts[condition] :]
        at = knots[knot_starts[condition] : knot_starts[condition + 1]]
        first, if_missing = shape[0], missing[condition]
        for row in range(len(values)):
            out[row] = first if values[row] == values[row] else if_missing
        for row in range(0 if len(at) else len(values)):
            if values[row] == values[row]:
                out[row] = shape[np.int64(values[row])]
        for k in range(len(at) - 1):
            rise, start, width = shape[k + 1] - shape[k], at[k], at[k + 1] - at[k]
            if not rise:
                continue
            for row in range(len(values)):  # with no branch, so that it is vectorised
                along = (values[row] - start) / width
                along = along if along > 0 else 0.0  # also if the value is missing
                along = along if along < 1 else 1.0
                # Crisply, a value half way goes to the lower term, whatever the rounding.
                step = 1.0 if along > 0.5 + 1e-9 else 0.0
                out[row] += rise * (step if crisp else along)


MOST_CATEGORIES_SHOWN = 12
MOST_NEGATED = 12  # among more categories than this, "not" one of them says next to nothing
_TERM_NAMES = {
    2: ("Low", "High"),
    3: ("Low", "Medium", "High"),
    4: ("Low", "Medium low", "Medium high", "High"),
    5: ("Very low", "Low", "Medium", "High", "Very high"),
    6: ("Very low", "Low", "Medium low", "Medium high", "High", "Very high"),
    7: ("Very low", "Low", "Medium low", "Medium", "Medium high", "High", "Very high"),
}


def term_names(count: int) -> tuple[str, ...]:
    return _TERM_NAMES.get(count) or tuple(f"Level {level + 1}" for level in range(count))


@lru_cache(maxsize=16)  # most columns have the same
def _shapes(
    terms: tuple[str, ...], wide: bool, is_cut: bool
) -> list[tuple[str, tuple[float, ...]]]:
    """The name and degrees of each condition, which holds wherever one of a run of terms does."""
    size, shapes = len(terms), []
    for at in range(1, size - 1) if wide else range(size):
        joined = [("at least ", at, size), ("at most ", 0, at + 1)]
        for prefix, first, end in joined if wide else [("", at, at + 1)]:
            degrees = (0.0,) * first + (1.0,) * (end - first) + (0.0,) * (size - end)
            shapes.append(
                (prefix + terms[at], tuple(chain(*pairwise(degrees))) if is_cut else degrees)
            )
    return shapes


@dataclass(frozen=True)
class Variable:
    """A column as the rules see it. Categories have no centres."""

    name: str
    role: str  # as in the schema
    terms: tuple[str, ...]
    centres: tuple[float, ...] = ()
    # For terms that were cut: where each hand-over starts and ends. Otherwise, at the centres.
    hand_overs: tuple[float, ...] = ()
    ordered: bool = field(default=False, compare=False)  # of categories
    bands: tuple[str, ...] = field(default=(), compare=False)  # in which a quantity is recorded
    given: bool = field(default=False, compare=False)  # by the user, and so never fitted again

    @classmethod
    def handing_over(
        cls, name: str, role: str, terms: Sequence[str], ends: Sequence[float]
    ) -> "Variable":
        middles = [low / 2 + high / 2 for low, high in zip(ends[1:-1:2], ends[2::2], strict=True)]
        return cls(name, role, tuple(terms), (ends[0], *middles, ends[-1]), tuple(ends))

    def as_in(self, column: Column) -> "Variable":
        ordered = column.ordered and self.terms == column.categories
        if (self.name, self.ordered, self.bands) == (column.name, ordered, column.bands):
            return self
        return replace(self, name=column.name, ordered=ordered, bands=column.bands)

    @cached_property
    def conditions(self) -> list[Condition]:
        """One for each term."""
        if self.role == "degree":
            return [Condition.ready_made(self.name)]
        return self._conditions(wide=False)

    @cached_property
    def wide_conditions(self) -> list[Condition]:
        """Those that join several terms."""
        if self.centres or self.ordered:
            return self._conditions(wide=True)
        return [c.negated() for c in self.conditions] if 2 < len(self.terms) <= MOST_NEGATED else []

    def _conditions(self, wide: bool) -> list[Condition]:
        name, at = self.name, self.hand_overs or self.centres
        shapes = _shapes(self.terms, wide, bool(self.hand_overs))
        categories = () if at else self.terms
        return [Condition(name, term, degrees, at, categories) for term, degrees in shapes]

    @property
    def items(self) -> list[str]:
        return list(map(str, self.conditions))

    @property
    def cuts(self) -> list[float]:
        """Where one term hands over to the next as the strongest."""
        return [condition.bounds()[1] for condition in self.conditions[: len(self.centres) - 1]]

    @property
    def spans(self) -> list[str]:
        """For each term, the values for which it is the strongest, in the column's own units."""
        return [condition.span(self.bands) for condition in self.conditions]

    @property
    def descriptions(self) -> list[str]:
        """Each term with its centre and span, or the categories in one line."""
        if not self.centres:
            return [listing(self.terms, len(self.terms), MOST_CATEGORIES_SHOWN)]
        if self.hand_overs:
            return [f"{term} ({span})" for term, span in zip(self.terms, self.spans, strict=True)]
        described = zip(self.terms, self.centres, self.spans, strict=True)
        return [f"{term} ({brief(at, self.centres)}: {span})" for term, at, span in described]
