"""Support thresholds that FARM chooses: when none is given, and when only the top is wanted."""

import numpy as np

from farm.mining.search import Search
from farm.rules.measures import Counts, compute

CLASS_SHARE, FEWEST_CLASS_ROWS = 0.05, 3
ITEM_SHARE, FEWEST_ROWS = 0.1, 5
# What a level may cost when FARM chooses: a few seconds, and a few hundred megabytes.
MOST_SUMS, MOST_WORK = 5_000_000, 4e9
FEW_CANDIDATES = 100_000  # this many are always counted, however long the table


def support_by_class(class_sums: np.ndarray, n_rows: float) -> np.ndarray:
    """A share of each class, so that a rare class gets rules too."""
    few = np.minimum(FEWEST_CLASS_ROWS, 0.3 * class_sums)
    return np.asarray(np.maximum(np.maximum(CLASS_SHARE * class_sums, few), 1e-3) / n_rows)


def support_for_items(item_sums: np.ndarray, n_rows: float) -> float:
    """A share of a typical item's support, which suits dense tables and sparse baskets alike."""
    typical = (item_sums**2).sum() / max(item_sums.sum(), 1e-300)
    return float(f"{max(ITEM_SHARE * typical, min(FEWEST_ROWS, 0.2 * n_rows)) / n_rows:.1g}")


def too_costly(search: Search) -> bool:
    """Whether the next level is beyond what a search without thresholds should spend."""
    pairs, chunks = search.next_pairs(), search.rows.n_rows / (512 if search.rows.crisp else 16)
    budget = max(MOST_WORK, FEW_CANDIDATES * chunks)
    return pairs * search.sums_each > MOST_SUMS or pairs * chunks > budget


def raise_until_affordable(search: Search) -> None:
    """Never so far that nothing is left: the search's own limit then speaks."""
    while too_costly(search):
        support = search.min_support
        best = search.levels[-1].sums[-np.size(support) :].max(axis=1) / search.rows.n_rows
        raised = np.where(1.25 * support < best, 1.25 * support, support)
        if (raised == support).all():
            return
        search.raise_support(raised.reshape(np.shape(support)))


def support_to_reach(
    measure: str, value: float, consequent_sums: np.ndarray, n_rows: float
) -> np.ndarray:
    """For each consequent, a support below which not even a perfect rule reaches `value`."""
    low, high = np.zeros(len(consequent_sums)), consequent_sums
    for _ in range(24):
        middle = (low + high) / 2
        falls_short = compute(measure, Counts(middle, middle, consequent_sums, n_rows)) < value
        low, high = np.where(falls_short, middle, low), np.where(falls_short, high, middle)
    return low / n_rows
