"""Pair the groups of one partition with those of another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score


@dataclass(frozen=True)
class Agreement:
    counts: pd.DataFrame  # rows in each cluster (down) and each other group (across)
    pairs: dict[int, Any]  # cluster -> its partner, chosen so that most rows are matched
    n_matched: int
    n_rows: int
    adjusted_rand: float  # 0 by chance, 1 for the same partition


def agreement(ours: np.ndarray, theirs: np.ndarray, index: pd.Index, names: pd.Index) -> Agreement:
    """`ours` are places in `index` and `theirs` in `names`, or -1 for a row to leave out."""
    ours, theirs = ours[theirs >= 0], theirs[theirs >= 0]
    cells = np.bincount(ours * len(names) + theirs, minlength=len(index) * len(names))
    counts = cells.reshape(len(index), len(names))
    down, across = linear_sum_assignment(counts, maximize=True)
    shared = counts[down, across] > 0
    down, across = down[shared], across[shared]
    return Agreement(
        pd.DataFrame(counts, index, names),
        dict(zip(index[down].tolist(), names[across].tolist(), strict=True)),
        int(counts[down, across].sum()),
        len(ours),
        float(adjusted_rand_score(ours, theirs)),
    )
