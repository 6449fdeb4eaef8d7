"""Fit a vocabulary to a table that comes in pieces, from a bounded summary of each column."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from farm.data.limits import MAX_CATEGORIES
from farm.data.values import as_numbers, labelled
from farm.errors import FarmError
from farm.fuzzy.fitting import Tally, find_columns
from farm.fuzzy.kmeans import tally
from farm.threads import in_threads

MOST_VALUES, MOST_CELLS = 32_768, 4_000_000  # kept for a column, and for all of them together
MOST_SAMPLED = 4_096


@dataclass(frozen=True)
class Summary:
    """A column's values with their counts, and a random sample from which to judge its role.

    Numbers that are too many to keep merge into the means of narrow bins, and are then not
    `exact`. Text that has too many labels is not `exact` either, and keeps only some.
    """

    counts: pd.Series
    exact: bool
    sample: pd.Series  # indexed by random keys; the lowest keys of any two samples are a sample
    size: int

    @classmethod
    def of(cls, column: pd.Series, size: int, seed: Iterable[int]) -> "Summary":
        random = np.random.default_rng(list(seed))
        # Each column draws its own rows, so that no patient's row travels whole.
        rows = random.choice(len(column), min(size, MOST_SAMPLED, len(column)), replace=False)
        keys = np.cumsum(random.exponential(size=len(rows)) / (len(column) - np.arange(len(rows))))
        if column.dtype.kind in "fiu":
            values, weights = tally(as_numbers(column))
            counts = pd.Series(weights, values, copy=False)
        else:
            codes, labels = labelled(column)
            counts = pd.Series(np.bincount(codes + 1, minlength=len(labels) + 1)[1:], labels, float)
        return cls._bounded(counts, True, column.iloc[rows].set_axis(keys), size)

    def __add__(self, other: "Summary") -> "Summary":
        if not (len(self.sample) and len(other.sample)):
            return self if len(self.sample) else other
        if len(self.counts) and len(other.counts) and self.numeric != other.numeric:
            raise FarmError(
                f"Column {self.sample.name!r} is numbers in one piece, text in another."
            )
        counts = pd.concat([c for c in (self.counts, other.counts) if len(c)] or [self.counts])
        sample = (
            pd.concat([self.sample, other.sample]).sort_index().iloc[: min(self.size, MOST_SAMPLED)]
        )
        exact = self.exact and other.exact
        # Bins need only be in order, which is much quicker than grouping equal ones.
        binned = counts.index.dtype.kind == "f" and not exact
        counts = counts.sort_index(kind="stable") if binned else counts.groupby(level=0).sum()
        return self._bounded(counts, exact, sample, self.size)

    @classmethod
    def _bounded(cls, counts: pd.Series, exact: bool, sample: pd.Series, size: int) -> "Summary":
        numeric = counts.index.dtype.kind == "f"
        if len(counts) <= (size if numeric else max(size, MAX_CATEGORIES + 1)):
            return cls(counts, exact, sample, size)
        kept = _binned(counts, size // 2) if numeric else counts.iloc[: MAX_CATEGORIES + 1]
        return cls(kept, False, sample, size)

    @property
    def numeric(self) -> bool:
        return bool(self.counts.index.dtype.kind == "f")

    def stand_in(self) -> pd.Series:
        """The sample, with every value that it missed, however rare and late, at its end."""
        sample = self.sample.reset_index(drop=True)
        if self.numeric:
            values = self.counts.index if self.exact else self.counts.index[:0]
            missed = values.difference(pd.Index(as_numbers(sample)))
        else:
            missed = self.counts.index.difference(labelled(sample)[1])
        return pd.concat([sample, pd.Series(missed)], ignore_index=True) if len(missed) else sample

    def tally(self) -> Tally:
        if not (self.numeric or self.exact):
            as_numbers(self.stand_in().rename(self.sample.name))  # names any word that is to blame
            raise FarmError(f"Column {self.sample.name!r} holds its numbers as text; convert it.")
        labels = self.counts.index.to_series(name=self.sample.name)
        counts = self.counts.groupby(as_numbers(labels)).sum()
        return counts.index.to_numpy(float, copy=True), counts.to_numpy(float, copy=True)


def _binned(counts: pd.Series, bins: int) -> pd.Series:
    """No bin holds more than its share of the rows or of the span, so tails stay detailed."""
    values, weights = counts.index.to_numpy(), counts.to_numpy()
    ranks = np.cumsum(weights)
    by_rank = np.searchsorted(ranks, np.linspace(0, ranks[-1], bins, endpoint=False), side="right")
    by_span = np.searchsorted(values, np.linspace(values[0], values[-1], bins))
    starts = np.flatnonzero(np.bincount(np.r_[by_rank, by_span]))
    sizes = np.add.reduceat(weights, starts)
    means = np.add.reduceat(weights * values, starts) / sizes
    means = means.clip(values[starts], values[np.r_[starts[1:], len(values)] - 1])
    return pd.Series(sizes, means, copy=False)


Summaries = dict[Hashable, Summary]


def summarise(piece: pd.DataFrame, number: int, n_jobs: int = 1) -> Summaries:
    columns = find_columns(piece, piece.columns)
    size = max(256, min(MOST_VALUES, MOST_CELLS // len(columns)))
    work = lambda at: Summary.of(columns[at], size, (number, at))  # noqa: E731
    return dict(zip(piece.columns, in_threads(work, range(len(columns)), n_jobs), strict=True))


def merged(first: Summaries, second: Summaries) -> Summaries:
    return {name: summary + second[name] for name, summary in first.items()}


def stand_in_table(summaries: Mapping[Hashable, Summary]) -> pd.DataFrame:
    """A small table whose columns get the roles, and have the categories, of the whole one's."""
    return pd.DataFrame({name: summary.stand_in() for name, summary in summaries.items()})
