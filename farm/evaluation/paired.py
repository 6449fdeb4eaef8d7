"""Whether one model really beats another on the same folds."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from farm.evaluation.metrics import Estimate


def paired_differences(
    estimates: dict[str, Estimate],
    by_split: dict[str, np.ndarray],
    units: np.ndarray,
    tested_share: float,
) -> pd.DataFrame:
    """Each pair's difference, its interval, and a p-value, also as Holm adjusts it.

    Folds share training rows, so their scores vary less than new data's would. The standard error
    is the larger of Nadeau and Bengio's, which allows for that, and the one from the rows.
    """
    rows = []
    for first, second in combinations(estimates, 2):
        a, b = estimates[first], estimates[second]
        difference = a.value - b.value
        variance = Estimate(difference, a.influence - b.influence, a.counted).variance(units)
        gaps = by_split[first] - by_split[second]
        gaps, freedom = gaps[~np.isnan(gaps)], max(1, len(np.unique(units)) - 1)
        if len(gaps) > 1:
            overlap = tested_share / (1 - tested_share)
            if (corrected := gaps.var(ddof=1) * (1 / len(gaps) + overlap)) > variance:
                variance, freedom = corrected, len(gaps) - 1
        error = np.sqrt(variance)
        reach = stats.t.ppf(0.975, freedom) * error
        p = 2 * stats.t.sf(abs(difference) / max(error, 1e-12), freedom)
        rows.append((first, second, difference, difference - reach, difference + reach, p))
    frame = pd.DataFrame(rows, columns=["model", "against", "difference", "low", "high", "p"])
    ordered = frame["p"].dropna().sort_values()
    return frame.assign(
        p_adjusted=(ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    )
