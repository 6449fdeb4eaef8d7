"""Whether one model really beats another on the same folds."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from farm.evaluation.estimates import Estimate


def paired_differences(
    estimates: dict[str, Estimate],
    by_split: dict[str, np.ndarray],
    units: np.ndarray,
    tested_share: float,
    of_counts: bool = False,
) -> pd.DataFrame:
    """Each pair's difference, its interval, and a p-value, also as Holm adjusts it.

    Folds share training rows, so their scores vary less than new data's would. The standard error
    is the larger of Nadeau and Bengio's, which allows for that, and the one from the rows.
    """
    rows = []
    for first, second in combinations(estimates, 2):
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
