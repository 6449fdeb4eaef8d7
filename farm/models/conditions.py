"""What a classifier's rule can ask of a column: one of its terms, or a wider one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from farm.data.values import label_of
from farm.errors import FarmError
from farm.fuzzy.fitting import find_columns
from farm.fuzzy.variable import Variable, term_names


@dataclass(frozen=True)
class Condition:
    """`shape` is its degree at each of the variable's centres, or in each of its categories."""

    variable: Variable
    term: str
    shape: tuple[float, ...]
    if_missing: float = 0.0

    def __str__(self) -> str:
        return f"{self.variable.name} is {self.term}"

    def span(self, crisp: bool = False) -> str:
        """Where the condition holds, in the column's own units; nothing for a category."""
        variable, shape = self.variable, self.shape
        if not variable.centres:
            return ""
        if crisp:
            held, cuts = np.flatnonzero(shape), list(map(variable.format, variable.cuts))
            if held[0] == 0:
                return f"<= {cuts[min(held[-1], len(cuts) - 1)]}"
            above = cuts[held[0] - 1]
            return f"> {above}" if held[-1] == len(cuts) else f"{above} to {cuts[held[-1]]}"
        slopes = np.r_[0, np.sign(np.diff(shape)), 0]
        corners = np.flatnonzero(slopes[1:] != slopes[:-1])
        return ", ".join(
            f"{shape[at]:.2g} at {variable.format(variable.centres[at])}" for at in corners
        )

    def to_json(self) -> dict[str, Any]:
        variable = self.variable
        key, places = ("at", variable.centres) if variable.centres else ("in", variable.terms)
        return {
            "column": variable.name,
            "term": self.term,
            key: list(places),
            "degrees": list(self.shape),
            "if_missing": self.if_missing,
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Condition":
        name = str(content["column"])

        def require(condition: object, what: str) -> None:
            if not condition:
                raise FarmError(f"In the model, a condition on {name!r} needs {what}.")

        if "at" in content:
            centres = tuple(map(float, content["at"]))
            rising = all(0 < high - low < np.inf for low, high in pairwise(centres))
            require(len(centres) > 1 and rising, 'two or more rising numbers in "at"')
            variable = Variable(name, "numeric", term_names(len(centres)), centres)
        else:
            variable = Variable(name, "categorical", tuple(map(label_of, content["in"])))
        shape, if_missing = tuple(map(float, content["degrees"])), float(content["if_missing"])
        require(len(shape) == len(variable.terms), "a degree for each value")
        within = all(0 <= degree <= 1 for degree in (*shape, if_missing))
        require(within and any(shape), "degrees from 0 to 1, not all 0")
        return cls(variable, str(content["term"]), shape, if_missing)


def raw_degrees(
    conditions: Sequence[Condition], table: pd.DataFrame, crisp: bool, dtype: type = np.float64
) -> np.ndarray:
    """Shaped (condition, row), with NaN where the value is missing. Columns are found by name."""
    places: dict[Variable, list[int]] = {}
    for place, condition in enumerate(conditions):
        places.setdefault(condition.variable, []).append(place)
    names = list(dict.fromkeys(variable.name for variable in places))
    columns = dict(zip(names, find_columns(table, names), strict=True))
    degrees: np.ndarray = np.empty((len(conditions), len(table)), dtype)
    for variable, own in places.items():
        shapes = np.array([conditions[place].shape for place in own])
        degrees[own] = _degrees(variable, shapes, variable.encode(columns[variable.name]), crisp)
    return degrees


def _degrees(variable: Variable, shapes: np.ndarray, values: np.ndarray, crisp: bool) -> np.ndarray:
    if not variable.centres:
        return np.hstack([shapes, np.full((len(shapes), 1), np.nan)])[:, values]
    terms = np.empty((len(variable.terms), len(values)))
    variable.fill(terms, values, crisp)
    degrees = np.minimum(shapes @ terms, 1)
    degrees[:, np.isnan(values)] = np.nan
    return np.asarray(degrees)


def fill_missing(degrees: np.ndarray, usual: np.ndarray | None = None) -> np.ndarray:
    """Put each condition's usual degree, by default its mean, for NaN. Give those degrees."""
    missing = np.isnan(degrees)
    if usual is None:
        known = np.maximum(degrees.shape[1] - missing.sum(axis=1), 1)
        usual = degrees.sum(axis=1, where=~missing, dtype=np.float64) / known
    np.copyto(degrees, usual[:, np.newaxis], where=missing, casting="same_kind")
    return usual


def with_usual_degrees(
    conditions: Sequence[Condition], table: pd.DataFrame, crisp: bool
) -> tuple[list[Condition], np.ndarray]:
    """The conditions with their mean degree as `if_missing`, and their degrees in the table."""
    degrees = raw_degrees(conditions, table, crisp)
    usual = fill_missing(degrees).tolist()
    return [replace(c, if_missing=u) for c, u in zip(conditions, usual, strict=True)], degrees
