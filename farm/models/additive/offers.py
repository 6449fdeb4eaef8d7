"""The conditions that a column offers a model: its terms, and wider ones for a smooth trend."""

from enum import IntEnum

import numpy as np

from farm.data.number_census import tally
from farm.data.table import Table
from farm.fuzzy.condition import Condition
from farm.fuzzy.scales import quantiles
from farm.fuzzy.variable import Variable

RAMPS = ("Lower", "Higher")
BY_RANK = ("Lower in rank", "Higher in rank")
RANKED_SHARES = (0.02, 0.25, 0.5, 0.75, 0.98)


class Breadth(IntEnum):
    NARROW = 0  # one of several cut points had to be chosen for it
    WHOLE = 1  # the plainest thing to ask of its column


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
    whole = [*ramps.conditions, *_by_rank(variable.name, table, crisp)]
    narrow = own if len(variable.centres) > 2 else []
    return [(c, Breadth.WHOLE) for c in whole] + [(c, Breadth.NARROW) for c in narrow]


def _by_rank(name: str, table: Table, crisp: bool) -> list[Condition]:
    """A degree that follows a value's rank, which tells rows apart however they are spread."""
    values, counts = tally(table.values[name], table.weights)
    if len(values) < 3 or len(at := np.unique(quantiles(values, counts, RANKED_SHARES))) < 3:
        return []
    ranks = (np.cumsum(counts) - counts / 2)[np.searchsorted(values, at)]
    rising = Condition(
        name, BY_RANK[1], tuple(((ranks - ranks[0]) / np.ptp(ranks)).tolist()), tuple(at.tolist())
    )
    if crisp:  # it hands over where the degree would be a half
        middle, reach = rising.bounds()[0], float(np.diff(at).min())
        rising = rising._replace(degrees=(0.0, 1.0), at=(middle - reach, middle + reach))
    return [rising.negated()._replace(term=BY_RANK[0]), rising]
