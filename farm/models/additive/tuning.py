"""Move the place where a rule's condition hands over, if the rows clearly ask for it."""

from itertools import combinations

import numpy as np

from farm.data.number_census import tally
from farm.fuzzy.condition import Condition, brief
from farm.fuzzy.scales import quantiles
from farm.models.additive.candidates import Shortlist, usual_degrees
from farm.models.additive.offers import RAMPS
from farm.models.ridge_fit import ScoreTest

# Of the rows, below each end of a ramp.
SHARES = (0.002, 0.01, 0.03, 0.07, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 0.93, 0.97, 0.99, 0.998)
TUNING_COST = 3.0  # in log-likelihood


def tuned(
    places: tuple[int, ...], shortlist: Shortlist, test: ScoreTest
) -> tuple[list[Condition], np.ndarray]:
    """A rule's conditions, each replaced by a ramp where that pays; and the rule's degrees."""
    conditions, degrees = [shortlist.conditions[p] for p in places], shortlist.degrees[list(places)]
    [gain] = test.gains(degrees.prod(axis=0, keepdims=True))
    for at, own in enumerate(conditions):
        if own.column in shortlist.tunable and own.trend and (ramps := _ramps(own, shortlist)):
            offered, _ = usual_degrees(ramps, shortlist.table, shortlist.crisp, np.float32)
            gains = test.gains(offered * np.delete(degrees, at, axis=0).prod(axis=0))
            best = int(np.argmax(gains * np.sign(gain)))
            if (gains[best] - gain) * np.sign(gain) > TUNING_COST:
                conditions[at], degrees[at], gain = ramps[best], offered[best], gains[best]
    return conditions, degrees.prod(axis=0)


def _ramps(condition: Condition, shortlist: Shortlist) -> list[Condition]:
    values = tally(shortlist.table.values[condition.column], shortlist.table.weights)
    ends = sorted(set(quantiles(*values, SHARES))) if len(values[0]) else []
    rises = condition.trend > 0
    texts = {end: brief(end, ends) for end in ends} if len(ends) > 1 else {}
    return [
        Condition(
            condition.column,
            f"{RAMPS[rises]} ({texts[low]} to {texts[high]})",
            (1.0 - rises, 1.0 * rises),
            (low, high),
        )
        for low, high in combinations(ends, 2)
    ]
