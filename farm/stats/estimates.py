"""A score with every row's influence on it, from which come its interval and paired tests.

Influences add up by patient, so one formula serves for folds, repeats, hold-outs and groups.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from farm.mining.measures import wilson_bound
from farm.wording import Z_95


class Estimate(NamedTuple):
    value: float
    influence: np.ndarray
    counted: np.ndarray  # the entries that its precision rests on
    top: float = 1.0  # it lies from 0 to this, unless that is infinite
    bound: float = np.nan  # that it cannot pass; the interval is symmetric in log distance to that

    def spread(self, units: np.ndarray) -> tuple[float, int]:
        """Its variance and the degrees of freedom, which are few with few events or groups."""
        size = max(2, int(np.count_nonzero(np.bincount(units[self.counted]))))
        return float((np.bincount(units, self.influence) ** 2).sum() * size / (size - 1)), size - 1

    def interval(self, units: np.ndarray, inflation: float = 1.0) -> tuple[float, float]:
        """Wilson's, for the number of independent rows that would be as precise."""
        variance, freedom = self.spread(units)
        reach = stdtrit(freedom, 0.975) * np.sqrt(variance * inflation)
        if abs(gap := self.value - self.bound) > 0:
            low, high = sorted(self.bound + gap * np.exp(np.array([-1, 1]) * reach / gap))
            return low, high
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


def paired_differences(
    estimates: dict[str, Estimate],
    by_split: dict[str, np.ndarray],
    units: np.ndarray,
    tested_share: float,
    of_counts: bool = False,
    pairs: Iterable[tuple[str, str]] | None = None,
) -> pd.DataFrame:
    """For the `pairs`, or all: the difference, its interval, and p, also as Holm adjusts it.

    Folds share training rows, so their scores vary less than new data's would. The standard error
    is the larger of Nadeau and Bengio's, which allows for that, and the one from the rows.
    """
    rows = []
    for first, second in combinations(estimates, 2) if pairs is None else pairs:
        a, b = estimates[first], estimates[second]
        difference = a.value - b.value
        apart = Estimate(difference, a.influence - b.influence, a.counted | b.counted)
        variance, freedom = apart.spread(units)
        gaps = by_split[first] - by_split[second]
        if len(gaps := gaps[~np.isnan(gaps)]) > 1:
            overlap = tested_share / (1 - tested_share)
            if (corrected := gaps.var(ddof=1) * (1 / len(gaps) + overlap)) > variance:
                variance, freedom = corrected, min(freedom, len(gaps) - 1)
        # Two models that never disagreed may yet do so, in up to about three rows of this many.
        error = max(np.sqrt(variance), 1.5 / max(1, apart.counted.sum()) * of_counts)
        reach = stdtrit(freedom, 0.975) * error
        p = 2 * stdtr(freedom, -abs(difference) / max(error, 1e-12))
        rows.append((first, second, difference, difference - reach, difference + reach, p))
    frame = pd.DataFrame(rows, columns=["model", "against", "difference", "low", "high", "p"])
    return frame.assign(p_adjusted=holm(frame["p"].to_numpy(float)))


def holm(p_values: np.ndarray) -> np.ndarray:
    ordered = pd.Series(p_values).dropna().sort_values()
    adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return np.array(adjusted.reindex(range(len(p_values))))
