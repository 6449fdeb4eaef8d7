"""Count or fire itemsets that are listed, not searched for: rows of items, padded with -1."""

import numpy as np

from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW
from farm.mining.rows import Rows


def lengths(members: np.ndarray) -> np.ndarray:
    return np.asarray((members >= 0).sum(axis=1))


def count_members(rows: Rows, members: np.ndarray, kind: int, n_jobs: int) -> np.ndarray:
    """The sum of each itemset. Padding may stand anywhere in a row."""
    members = np.sort(members, axis=1)[:, ::-1]
    sums, sizes = np.empty(len(members)), lengths(members)
    for length in np.unique(sizes):
        chosen = np.flatnonzero(sizes == length)
        chosen = chosen[np.lexsort(members[chosen, :length].T[::-1])]
        prefixes = members[chosen, : length - 1]
        starts = np.flatnonzero(np.r_[True, (prefixes[1:] != prefixes[:-1]).any(axis=1)])
        candidates = Candidates(
            np.ascontiguousarray(prefixes[starts], np.int32),
            np.r_[starts, len(chosen)],
            members[chosen, length - 1].astype(np.int32),
        )
        sums[chosen] = rows.count(candidates, kind, (EVERY_ROW,), n_jobs)[0]
    return sums


def fire(degrees: np.ndarray, members: np.ndarray, t_norm: str) -> np.ndarray:
    """The degree of each itemset in each row, shaped (itemset, row), from (item, row)."""
    fired = degrees[members[:, 0]]
    for items in members.T[1:]:
        longer = np.flatnonzero(items >= 0)
        a, b = fired[longer], degrees[items[longer]]
        if t_norm == "lukasiewicz":
            fired[longer] = np.maximum(a - (1 - b), 0)
        else:
            fired[longer] = np.minimum(a, b) if t_norm == "min" else a * b
    return np.asarray(fired)
