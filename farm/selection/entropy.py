"""Selection by fuzzy entropy."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import progress
from farm.selection.base import TableSelector, Verdict
from farm.threads import even_slices

PIECE_CELLS = 4_000_000


def entropy_gains(table: pd.DataFrame, codes: np.ndarray, terms: Vocabulary) -> np.ndarray:
    """For each column, the bits of the class's entropy that its terms remove.

    Rows where the column is missing gain nothing. What its number of terms would gain by chance
    is taken off (Miller and Madow), or else a column of many categories would always lead.
    """
    classes = np.arange(codes.max() + 1)
    degrees = terms.degrees_by_piece(table, crisp=False, dtype=np.float64)
    counts = np.zeros((len(terms.items), len(classes)))
    pieces = even_slices(len(codes), max(1, PIECE_CELLS // len(counts)))
    for done, rows in enumerate(pieces, 1):
        counts += degrees(rows) @ (codes[rows, np.newaxis] == classes)
        progress("Weighing columns", done, len(pieces))
    starts = np.flatnonzero(np.diff(terms.groups, prepend=-1))
    before, after = _bits(np.add.reduceat(counts, starts)), np.add.reduceat(_bits(counts), starts)
    by_chance = (np.bincount(terms.groups) - 1) * (len(classes) - 1) / (2 * np.log(2))
    return np.asarray((before - after - by_chance) / len(codes))


def _bits(counts: np.ndarray) -> np.ndarray:
    """For each row of class counts, its entropy times its total."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray(-(counts * np.log2(np.maximum(shares, 1e-300))).sum(axis=1))


def best_first(gains: np.ndarray) -> list[int]:
    """Rounded, so that equal columns keep the table's order."""
    return list(np.argsort(-gains.round(12), kind="stable").tolist())


class EntropySelector(TableSelector):
    """Keep the columns whose terms leave the least fuzzy entropy in the class.

    Without `n_features`, those that gain at least the mean. It judges each column alone, so two
    that say the same are both kept. A `score` is the gain in bits.
    """

    def __init__(
        self,
        n_features: int | None = None,
        *,
        n_terms: int = 3,
        ignore: Sequence[Hashable] = (),
        categorical: Sequence[Hashable] = (),
        n_jobs: int = -1,
    ) -> None:
        self.n_features = n_features
        self.n_terms = n_terms
        self.ignore = ignore
        self.categorical = categorical
        self.n_jobs = n_jobs

    def _rank(self, table: pd.DataFrame, codes: np.ndarray, terms: Vocabulary) -> list[Verdict]:
        gains = entropy_gains(table, codes, terms)
        shares = np.maximum(gains, 0) / (_bits(np.bincount(codes)[np.newaxis])[0] / len(codes))
        count = self.n_features or max(1, int((gains >= max(gains.mean(), 0)).sum()))
        return [
            Verdict(
                terms.columns[at],
                rank < count,
                gains[at],
                f"removes {shares[at]:.1%} of the class's entropy",
            )
            for rank, at in enumerate(best_first(gains))
        ]
