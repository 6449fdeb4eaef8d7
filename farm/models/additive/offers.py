"""The conditions that a column offers a model: its terms, and wider ones for a smooth trend."""

from enum import IntEnum

import numpy as np

from farm.data.number_census import tally
from farm.data.table import Table
from farm.fuzzy.condition import Condition
from farm.fuzzy.variable import Variable

RAMPS = ("Lower", "Higher")
HALVES = ("in the lower half", "in the upper half")
THIRDS = ("in the lowest third", "in the middle third", "in the highest third")


class Breadth(IntEnum):
    NARROW = 0  # one of several cut points had to be chosen for it
    BROAD = 1
    WHOLE = 2  # the plainest thing to ask of its column


def offers(
    variable: Variable, table: Table, crisp: bool, wide: bool
) -> list[tuple[Condition, Breadth]]:
    """Terms that the user gave are the only ones for their column."""
    own = [*variable.conditions, *(variable.wide_conditions if wide else ())]
    if variable.given or not variable.centres:
        return [(condition, Breadth.WHOLE) for condition in own]
    if not wide:
        return [(condition, Breadth.NARROW) for condition in own]
    ramps = Variable(
        variable.name, variable.role, RAMPS, (variable.centres[0], variable.centres[-1])
    )
    halves, thirds = _by_rank(variable, table, crisp)
    kinds = [
        (ramps.conditions, Breadth.WHOLE),
        (own if len(variable.centres) > 2 else [], Breadth.NARROW),
        (halves, Breadth.BROAD),
        (thirds, Breadth.NARROW),
    ]
    return [(condition, breadth) for conditions, breadth in kinds for condition in conditions]


def _by_rank(
    variable: Variable, table: Table, crisp: bool
) -> tuple[list[Condition], list[Condition]]:
    """Halves and thirds, which tell rows apart however the column is spread."""
    distinct, counts = tally(table.values[variable.name], table.weights)
    if (total := counts.sum()) < 6:
        return [], []
    ranks = np.array([1, 3, 5]) / 6 * (total - 1)
    below, above = distinct[
        np.searchsorted(np.cumsum(counts)[:-1], [ranks // 1, ranks // 1 + 1], "right")
    ]
    centres = below + ranks % 1 * (above - below)
    low, median, high = centres.tolist()
    if not low < median < high:
        return [], []
    thirds = Variable(variable.name, variable.role, THIRDS, (low, median, high))
    if crisp:  # two terms that hand over at the median
        reach = min(median - low, high - median)
        halves = Variable(
            variable.name, variable.role, HALVES, (median - reach, median + reach)
        ).conditions
    else:
        lower = Condition(variable.name, HALVES[0], (1.0, 0.5, 0.0), thirds.centres)
        halves = [lower, lower.negated()._replace(term=HALVES[1])]
    return halves, [*thirds.conditions, *(outer.negated() for outer in thirds.conditions[::2])]
