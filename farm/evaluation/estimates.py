"""A score with every prediction's influence on it, from which come its interval and paired tests.

Influences add up by patient, so one formula serves for folds, repeats, hold-outs and groups.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from farm.rules.measures import wilson_bound
from farm.wording import Z_95


class Estimate(NamedTuple):
    value: float
    influence: np.ndarray
    counted: np.ndarray  # the entries that its precision rests on
    top: float = 1.0  # it lies from 0 to this, unless that is infinite

    def spread(self, units: np.ndarray) -> tuple[float, int]:
        """Its variance and the degrees of freedom, which are few with few events or groups."""
        size = max(2, int(np.count_nonzero(np.bincount(units[self.counted]))))
        return float((np.bincount(units, self.influence) ** 2).sum() * size / (size - 1)), size - 1

    def interval(self, units: np.ndarray, inflation: float = 1.0) -> tuple[float, float]:
        """Wilson's, for the number of independent rows that would be as precise."""
        variance, freedom = self.spread(units)
        reach = stdtrit(freedom, 0.975) * np.sqrt(variance * inflation)
        if np.isinf(self.top):
            return self.value - reach, self.value + reach
        share = self.value / self.top
        if np.isnan(share) or (0 < share < 1 and reach < 1e-12):
            return self.value, self.value
        inside = 1e-12 < share < 1 - 1e-12
        size = share * (1 - share) * (Z_95 * self.top / reach) ** 2 if inside else freedom + 1
        low, high = wilson(min(share, 1), size)
        return low * self.top, high * self.top


def wilson(share: float, size: float) -> tuple[float, float]:
    low, high = wilson_bound(share, size, -Z_95), wilson_bound(share, size, Z_95)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def ratio(part: np.ndarray, whole: np.ndarray) -> Estimate:
    if not (total := whole.sum()):
        return Estimate(np.nan, np.zeros(len(whole)), whole > 0)
    value = float(part.sum() / total)
    return Estimate(value, (part - value * whole) / total, whole > 0)
