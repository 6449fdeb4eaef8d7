"""The conditions that a column offers: its terms, and wider ones that a smooth trend needs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from farm.data.values import as_numbers
from farm.fuzzy.variable import Variable
from farm.models.conditions import Condition

RAMPS = ("Lower", "Higher")
HALVES = ("in the lower half", "in the upper half")
THIRDS = ("in the lowest third", "in the middle third", "in the highest third")
MOST_NEGATED = 12  # among more categories than this, "not" one of them says next to nothing


def plain_conditions(variable: Variable) -> list[Condition]:
    size = len(variable.terms)
    return [
        Condition(variable, term, _ones(size, at, at + 1)) for at, term in enumerate(variable.terms)
    ]


def wide_conditions(variable: Variable, column: pd.Series, crisp: bool) -> list[Condition]:
    if not variable.centres:
        return [*plain_conditions(variable), *_negations(variable)]
    ends = variable.centres[0], variable.centres[-1]
    conditions = plain_conditions(Variable(variable.name, variable.role, RAMPS, ends))
    if len(variable.centres) > 2:
        conditions += [*plain_conditions(variable), *_unions(variable)]
    return [*conditions, *_by_rank(variable, as_numbers(column), crisp)]


def is_broad(condition: Condition) -> bool:
    """Whether it spans its column, so that no cut point had to be chosen for it."""
    return not condition.variable.centres or condition.term in (*RAMPS, *HALVES)


def _ones(size: int, start: int, stop: int) -> tuple[float, ...]:
    return (0.0,) * start + (1.0,) * (stop - start) + (0.0,) * (size - stop)


def _negations(variable: Variable) -> Iterator[Condition]:
    if 2 < len(variable.terms) <= MOST_NEGATED:
        for plain in plain_conditions(variable):
            yield Condition(variable, f"not {plain.term}", tuple(1 - one for one in plain.shape))


def _unions(variable: Variable) -> Iterator[Condition]:
    terms, size = variable.terms, len(variable.terms)
    yield Condition(variable, f"not {terms[0]}", _ones(size, 1, size))
    yield Condition(variable, f"not {terms[-1]}", _ones(size, 0, size - 1))
    for cut in range(2, size - 1):
        yield Condition(variable, f"at most {terms[cut - 1]}", _ones(size, 0, cut))
        yield Condition(variable, f"at least {terms[cut]}", _ones(size, cut, size))


def _by_rank(variable: Variable, values: np.ndarray, crisp: bool) -> list[Condition]:
    """In a skewed column, k-means leaves most rows Low. These terms tell such rows apart."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) < 6:
        return []
    centres = np.interp(np.array([1, 3, 5]) / 6 * (len(known) - 1), np.arange(len(known)), known)
    low, median, high = centres.tolist()
    if not low < median < high:
        return []
    thirds = Variable(variable.name, variable.role, THIRDS, (low, median, high))
    if crisp:  # two terms that hand over at the median
        reach = min(median - low, high - median)
        around = Variable(variable.name, variable.role, HALVES, (median - reach, median + reach))
        halves = plain_conditions(around)
    else:
        lower = Condition(thirds, HALVES[0], (1.0, 0.5, 0.0))
        halves = [lower, Condition(thirds, HALVES[1], lower.shape[::-1])]
    return [*halves, *plain_conditions(thirds), *_unions(thirds)]
