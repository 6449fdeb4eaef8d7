"""The whole patients who meet a rule's limits, as they are read off the tiles."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from farm.mining.backends.rows import Rows, TiledRows
from farm.mining.candidates import padded
from farm.mining.rule_arrays import distinct_itemsets


class Tiles(Protocol):
    """What an outcome needs to know of the rows as they are laid out for counting."""

    @property
    def rows(self) -> Rows: ...
    @property
    def unweighted(self) -> Rows: ...
    @property
    def first_conclusion(self) -> int: ...
    @property
    def weight(self) -> int: ...
    @property
    def sums(self) -> np.ndarray: ...
    @property
    def labels(self) -> Sequence[Any]: ...
    @property
    def n_jobs(self) -> int: ...
    def are_classes(self, items: list[int]) -> bool: ...
    def groups_of(self, antecedents: np.ndarray, consequents: np.ndarray) -> "Groups": ...


class Cover(NamedTuple):
    """Rows in which 1 times the first column's degree, plus 2 times the next's, ... is in a range.

    Over the terms of a quantity that sum rises with its value, and it is 0 for a missing one.
    """

    columns: tuple[int, ...]
    low: float = 0.5  # which is not in the range
    high: float = np.inf


class Groups(NamedTuple):
    """For each of some rules, the whole patients who meet its limits. Each array has a row of the
    tiles' columns for each rule, padded with -1."""

    covered: np.ndarray
    known: np.ndarray  # these say in whom its columns are known
    concluded: np.ndarray
    covers: Mapping[int, Cover]  # by column; any other has 0 or 1 in each row
    weight: int

    def take(self, rules: Any) -> "Groups":
        return Groups(self.covered[rules], self.known[rules], self.concluded[rules], *self[3:])

    def distinct_known(self) -> tuple[np.ndarray, np.ndarray]:
        """The few different rows of `known`, and each rule's place among them."""
        return distinct_itemsets(self.known)

    def marking(self, members: np.ndarray) -> tuple[np.ndarray, list[Cover], np.ndarray]:
        """The members as places among covers, the last of which is everyone; and what they read."""
        is_used = np.bincount(members.ravel() + 1, minlength=1)[1:] > 0
        covers = [self.covers.get(c, Cover((c,))) for c in np.flatnonzero(is_used).tolist()]
        read = {self.weight, *(column for cover in covers for column in cover.columns)} - {-1}
        places = np.append(np.cumsum(is_used) - 1, -1).astype(np.int32)[members]
        return places, [*covers, Cover((), -1)], np.array(sorted(read), int)


def marked(covers: Sequence[Cover], rows: TiledRows) -> np.ndarray:
    """Whether each row is in each cover, shaped (cover, row)."""
    marks, last = np.empty((len(covers), rows.n_rows), bool), None
    for mark, (columns, low, high) in zip(marks, covers, strict=True):
        if columns != last:
            degrees, last = rows.degrees(np.array(columns, int)), columns
            position = np.einsum("i,ij", np.arange(len(columns)) + 1.0, degrees)
        np.logical_and(position > low, position <= high, out=mark)
    return marks


def weights_of(rows: TiledRows, column: int) -> np.ndarray:
    return np.ones(rows.n_rows, np.float32) if column < 0 else rows.degrees(np.array([column]))[0]


class Adjustment(NamedTuple):
    """Regressions on one rule's covered and on the adjusting columns, where all are known."""

    covers: list[Cover]
    places: np.ndarray  # among those: of the covered, of the known, and of the conclusion
    adjusting: np.ndarray
    weight: int
    read: np.ndarray

    def design(self, rows: TiledRows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features, which are 1, the adjusting and the covered; weights; and the conclusion."""
        covered, known, concluded = marked(self.covers, rows)[self.places].all(axis=1)
        features = np.vstack([np.ones(rows.n_rows), rows.degrees(self.adjusting), covered])
        return features, known * weights_of(rows, self.weight).astype(float), concluded


def adjustments(groups: Groups, adjusting: np.ndarray) -> Iterator[Adjustment]:
    """One for each group."""
    for sides in zip(*groups[:3], strict=True):
        places, covers, read = groups.marking(padded([s[s >= 0].tolist() for s in sides]))
        yield Adjustment(covers, places, adjusting, groups.weight, np.union1d(read, adjusting))


def as_words(marks: Any) -> np.ndarray:
    """Each row of marks as bits."""
    packed = np.packbits(marks, axis=1, bitorder="little")
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
