"""Frequent itemsets as the search left them, what can be read from them, and their text."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from farm import lanes
from farm.compiling import in_place, once_worthwhile
from farm.errors import check_choice
from farm.frames import TEXT
from farm.lanes import CHUNK_BYTES
from farm.memory import empty_array
from farm.mining.backends.quantised import Rounding
from farm.mining.candidates import Level, level_members, level_starts, subset_links
from farm.mining.condensed import Condensed
from farm.mining.measures import Precision
from farm.threads import even_slices, in_threads


@dataclass(frozen=True, eq=False)
class Itemsets:
    """The frequent itemsets that `frequent_itemsets` found, shortest first.

    `len` counts them. A slice, a mask or a list of positions gives a subset, and "itemset",
    "length" or "support" gives that column of `to_frame`. A pickle holds no row of the data.

    Attributes
    ----------
    labels : sequence
        Each item's name.
    n_rows : int
        The number of rows or baskets.
    min_support : float
        The threshold of the search.
    max_length : int or None
        The most items that the search allowed.
    t_norm : str
        How degrees were combined.
    crisp : bool
        Whether the input held only 0 and 1.
    vocabulary : Vocabulary or None
        The terms, if the degrees came from `Fuzzifier`.

    See Also
    --------
    frequent_itemsets : Makes one.
    association_rules : Rules from all the frequent itemsets.

    References
    ----------
    .. [1] R. Agrawal, T. Imielinski and A. Swami, "Mining association rules between sets of items
       in large databases", SIGMOD, 1993.

    Examples
    --------
    >>> import farm
    >>> itemsets = farm.frequent_itemsets([["a", "b"], ["a", "b"], ["a"], ["c"]], 0.5)
    >>> len(itemsets), itemsets.n_rows
    (3, 4)
    >>> itemsets[itemsets["length"] == 2]["itemset"].tolist()
    ['a AND b']
    """

    levels: list[Level] = field(repr=False)
    labels: Sequence[Hashable] = field(repr=False)
    n_rows: int
    min_support: float
    max_length: int | None
    t_norm: str
    crisp: bool
    vocabulary: Any = field(default=None, repr=False)  # when the degrees came from `Fuzzifier`
    n_jobs: int = field(default=-1, repr=False)
    condensed: Condensed | None = field(default=None, repr=False)  # in place of `levels`
    chosen: np.ndarray | None = field(default=None, repr=False)  # by `closed` or `maximal`
    rounding: Rounding | None = field(default=None, repr=False)  # if counted in 16 bits

    def __len__(self) -> int:
        if self.chosen is not None:
            return int(self.chosen.sum())
        return sum(level.size for level in self.levels)

    def __getitem__(self, which: Any) -> Any:
        """Some of them, still shortest first; or a column of `to_frame`, by name."""
        if isinstance(which, str):
            check_choice("The column", which, ["itemset", "length", "support"])
            return self.to_frame()[which]
        chosen = np.zeros(len(self.sums), bool)
        chosen[np.arange(len(chosen))[self._shown][which]] = True
        return replace(self, chosen=chosen)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no row. Sums are made exact, so that nothing needs a recount later."""
        state = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        if self.rounding:
            exact = [self.rounding.with_exact_sums(level, self.n_jobs) for level in self.levels]
            state |= {"levels": exact, "rounding": None}
        return state

    def head(self, n: int = 5) -> Any:
        """The first few, which are the shortest.

        Parameters
        ----------
        n : int, default 5
            How many.

        Returns
        -------
        Itemsets

        Examples
        --------
        >>> import farm
        >>> itemsets = farm.frequent_itemsets([["a", "b"], ["a", "b"], ["a"], ["c"]], 0.5)
        >>> itemsets.head(2)["itemset"].tolist()
        ['b', 'a']
        """
        return self[:n]

    @property
    def precision(self) -> Precision:
        """How far a sum may be from its float64 definition."""
        return Precision.of(self.n_rows, self.t_norm, self.crisp)

    @cached_property
    def sums(self) -> np.ndarray:
        """Support times `n_rows`, for all that the search found, even if this is a subset."""
        if self.condensed:
            return self.condensed.counts.astype(float)
        return np.concatenate([np.empty(0), *(level.sums[0] for level in self.levels)])

    def to_frame(self) -> pd.DataFrame:
        """The itemsets as a table.

        Returns
        -------
        DataFrame
            A row for each: `itemset` (its items joined by " AND "), `length` and `support`.

        Examples
        --------
        >>> import farm
        >>> itemsets = farm.frequent_itemsets([["a", "b"], ["a", "b"], ["a"], ["c"]], 0.5)
        >>> itemsets.to_frame()
           itemset  length  support
        0        b       1     0.50
        1        a       1     0.75
        2  a AND b       2     0.50
        """
        members = self._members()
        labels = encode([str(label) for label in self.labels])
        runs = even_slices(len(members), TASK_ROWS, self.n_jobs)
        texts = in_threads(lambda run: join_texts(labels, members[run]), runs, self.n_jobs)
        columns = {
            "itemset": as_column(map(as_arrow, texts)),
            "length": self._lengths[self._shown],
            "support": self.sums[self._shown] / self.n_rows,
        }
        return pd.DataFrame(columns, copy=False)

    def to_mlxtend(self) -> pd.DataFrame:
        """The frame that mlxtend's `apriori(use_colnames=True)` gives.

        Returns
        -------
        DataFrame
            A row for each: `support`, and `itemsets`, a frozenset of labels.

        Examples
        --------
        >>> import farm
        >>> itemsets = farm.frequent_itemsets([["a", "b"], ["a", "b"], ["a"], ["c"]], 0.5)
        >>> sorted(itemsets.to_mlxtend()["itemsets"].iloc[-1])
        ['a', 'b']
        """
        itemsets = pd.Series(label_sets(self._members(), self.labels), dtype=object)
        return pd.DataFrame({"support": self.sums[self._shown] / self.n_rows, "itemsets": itemsets})

    def closed(self) -> "Itemsets":
        """Those with no superset of the same support, among the lengths searched.

        Returns
        -------
        Itemsets

        References
        ----------
        .. [1] N. Pasquier, Y. Bastide, R. Taouil and L. Lakhal, "Discovering frequent closed
           itemsets for association rules", ICDT, 1999.

        Examples
        --------
        >>> import farm
        >>> itemsets = farm.frequent_itemsets([["a", "b"], ["a", "b"], ["a"], ["c"]], 0.5)
        >>> itemsets.closed()["itemset"].tolist()  # b never comes without a
        ['a', 'a AND b']
        """
        return self._without_subsets(only_as_frequent=True)

    def maximal(self) -> "Itemsets":
        """Those with no frequent superset, among the lengths searched.

        Returns
        -------
        Itemsets

        References
        ----------
        .. [1] R. J. Bayardo, "Efficiently mining long patterns from databases", SIGMOD, 1998.

        Examples
        --------
        >>> import farm
        >>> itemsets = farm.frequent_itemsets([["a", "b"], ["a", "b"], ["a"], ["c"]], 0.5)
        >>> itemsets.maximal()["itemset"].tolist()
        ['a AND b']
        """
        return self._without_subsets(only_as_frequent=False)

    def _without_subsets(self, only_as_frequent: bool) -> "Itemsets":
        if self.condensed and not only_as_frequent:
            return replace(self, chosen=self.condensed.is_maximal)
        chosen = np.ones(len(self._lengths), bool)  # `condensed` has no levels, so all stay
        starts = level_starts(self.levels)
        links = subset_links(self.levels, len(self.labels), self.n_jobs)
        for k in range(1, len(self.levels)):
            for shorter in links[k].T:
                covers, numbers = shorter >= 0, shorter + starts[k - 1]
                if only_as_frequent:
                    sums = self.sums[numbers]
                    covers &= self.precision.snapped(self.levels[k].sums[0], sums) == sums
                chosen[numbers[covers]] = False
        return replace(self, chosen=chosen if self.chosen is None else chosen & self.chosen)

    @property
    def _lengths(self) -> np.ndarray:
        if self.condensed:
            return self.condensed.lengths.astype(int)
        return np.repeat(np.arange(len(self.levels)) + 1, [level.size for level in self.levels])

    @cached_property
    def _shown(self) -> np.ndarray | slice:
        """The numbers of the chosen itemsets, shortest first."""
        if self.chosen is None:
            return slice(None)
        order = self.condensed.shortest_first() if self.condensed else np.arange(len(self.chosen))
        return np.asarray(order[self.chosen[order]])

    def _members(self) -> np.ndarray:
        if self.condensed:
            return self.condensed.members(self._shown)
        return level_members(self.levels)[self._shown]


def label_sets(members: np.ndarray, labels: Sequence[Hashable]) -> list[frozenset[Hashable]]:
    return [frozenset(labels[item] for item in row if item >= 0) for row in members.tolist()]


JOINER = " AND "
JOINER_SIZE = len(JOINER)
_JOINER_BYTES = np.frombuffer(bytearray(JOINER.encode() + bytes(CHUNK_BYTES)), np.uint8)
TASK_ROWS = 1 << 16  # of a frame, written at once while they are in cache

Texts = tuple[np.ndarray, np.ndarray]  # UTF-8 bytes with a chunk to spare, and where each starts


def encode(labels: Sequence[str]) -> Texts:
    encoded = [label.encode(errors="replace") for label in labels]
    content = np.frombuffer(bytearray(b"".join(encoded) + bytes(CHUNK_BYTES)), np.uint8)
    return content, np.cumsum([0, *map(len, encoded)])


def join_texts(texts: Texts, members: np.ndarray) -> Texts:
    """For each row of `members` (numbers of texts, padded with -1), those texts joined."""
    starts = empty_array(len(members) + 1, np.int64)
    _fill_starts(starts, texts[1], members)
    content = empty_array(int(starts[-1]) + CHUNK_BYTES, np.uint8)
    _write_joined(texts, members, _JOINER_BYTES, (content, starts))
    return content, starts


def as_arrow(texts: Texts) -> pa.Array:
    content, starts = texts
    return pa.LargeStringArray.from_buffers(
        len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(content)
    )


def as_column(parts: Iterable[pa.Array]) -> Any:
    return pd.array(pa.chunked_array(list(parts), pa.large_string()), dtype=TEXT)


@once_worthwhile
def _fill_starts(starts: np.ndarray, text_starts: np.ndarray, members: np.ndarray) -> None:
    starts[0] = end = 0
    for row in range(len(members)):
        for i in range(members.shape[1]):
            member = members[row, i]
            if member < 0:
                break
            size = text_starts[np.uint32(member + 1)] - text_starts[np.uint32(member)]
            end += size + JOINER_SIZE * (i > 0)
        starts[row + 1] = end


@in_place
def _write_joined(texts: Texts, members: np.ndarray, joiner: np.ndarray, joined: Texts) -> None:
    """Whole chunks are copied. What spills past a text is overwritten, or is in the spare chunk."""
    (content, text_starts), (out, _) = texts, joined
    source, at = np.int64(content.ctypes.data), np.int64(out.ctypes.data)
    between = lanes.load(joiner.ctypes.data)
    for row in range(len(members)):
        for i in range(members.shape[1]):
            member = members[row, i]
            if member < 0:
                break
            if i > 0:
                lanes.store(at, between)
                at += JOINER_SIZE
            start, end = text_starts[np.uint32(member)], text_starts[np.uint32(member + 1)]
            while end - start > CHUNK_BYTES:
                lanes.store(at, lanes.load(source + start))
                start, at = start + CHUNK_BYTES, at + CHUNK_BYTES
            lanes.store(at, lanes.load(source + start))
            at += end - start
