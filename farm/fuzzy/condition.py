"""`Condition`: what a rule asks of a column. The miner, the models and the page share this one."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from farm.compiling import in_place
from farm.data.cells import quantity
from farm.data.table import Table
from farm.data.values import label_of
from farm.errors import FarmError
from farm.memory import room_for
from farm.wording import item_name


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

    def negated(self) -> "Condition":
        return self._replace(term=f"not {self.term}", degrees=tuple(1 - d for d in self.degrees))

    @property
    def trend(self) -> int:
        """1 if its degree only rises along its values or categories, -1 if it only falls."""
        own, rising = list(self.degrees), sorted(self.degrees)
        return (own == rising) - (own == rising[::-1])

    def bounds(self) -> tuple[float, float]:
        """Between these, a quantity's degree is above a half."""
        held = np.flatnonzero(np.array(self.degrees) > 0.5)

        def half_way(inside: int, outside: int) -> float:
            if not 0 <= outside < len(self.at):
                return np.copysign(np.inf, outside)
            along = (self.degrees[inside] - 0.5) / (self.degrees[inside] - self.degrees[outside])
            return self.at[inside] * (1 - along) + self.at[outside] * along

        return half_way(held[0], held[0] - 1), half_way(held[-1], held[-1] + 1)

    def span(self, bands: Sequence[str] = ()) -> str:
        """Those bounds in words, or as the `bands` in which the column is recorded."""
        if not (self.at and self.term and min(self.degrees) <= 0.5 < max(self.degrees)):
            return ""
        low, high = self.bounds()
        if held := [band for band in bands if low < (quantity(band) or 0) <= high]:
            return held[0] if len(held) == 1 else f"{held[0]} to {held[-1]}"
        if np.isinf(low) or np.isinf(high):
            return f"<= {brief(high, self.at)}" if np.isinf(low) else f"> {brief(low, self.at)}"
        return f"{brief(low, self.at)} to {brief(high, self.at)}"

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
    digits = max(3, 2 + int(np.log10(max(abs(value), step)) - np.floor(np.log10(step))))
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
    runs, start = [], 0
    for (name, at, categories), run in groupby(
        conditions, lambda c: (c.column, c.at, c.categories)
    ):
        shapes = np.array([(*c.degrees, c.if_missing) for c in run], float)
        if not at and (own := table.schema[name].categories) != categories:
            place = {label: k for k, label in enumerate(categories)}
            shapes = shapes.take([*(place.get(label, -1) for label in own), -1], axis=1)
        values = np.ascontiguousarray(table.values[name]).view()
        values.flags.writeable = False  # pandas lends read-only arrays; one type, one compilation
        runs.append(
            (slice(start, start := start + len(shapes)), values, np.array(at, float), shapes)
        )

    def piece(rows: slice, spare: int = 0) -> np.ndarray:
        shape = len(conditions) + spare, len(range(len(table))[rows])
        is_one_of_many = 4 * shape[1] < len(table)
        degrees = room_for(shape, dtype, is_one_of_many)
        for places, values, at, shapes in runs:
            _fill_degrees(degrees[places], values[rows], at, shapes, bool(crisp))
        return degrees

    return piece


@in_place
def _fill_degrees(
    degrees: np.ndarray, values: np.ndarray, at: np.ndarray, shapes: np.ndarray, crisp: bool
) -> None:
    """A shape ends with the degree of a missing value. A line is a sum of rises and falls."""
    for condition in range(len(shapes)):
        out, shape = degrees[condition], shapes[condition]
        first, if_missing = shape[0], shape[-1]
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
