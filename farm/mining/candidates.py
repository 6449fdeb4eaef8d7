"""Itemsets of one length, stored by prefix, and Apriori's join that makes the next length."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from farm.compiling import kernel
from farm.memory import joined


class Candidates(NamedTuple):
    """Itemset `c` is `prefixes[p]` and `items[c]`, where `offsets[p] <= c < offsets[p + 1]`."""

    prefixes: np.ndarray  # int32 (prefix, length - 1)
    offsets: np.ndarray  # int64 (prefix + 1,)
    items: np.ndarray  # int32 (itemset,)

    @classmethod
    def of_single(cls, items: np.ndarray) -> "Candidates":
        return cls(np.empty((1, 0), np.int32), np.array([0, len(items)]), items.astype(np.int32))

    @property
    def length(self) -> int:
        return self.prefixes.shape[1] + 1

    def each_with(self, item: int) -> "Candidates":
        first = np.full((len(self.prefixes), 1), item, np.int32)
        return self._replace(prefixes=np.hstack([first, self.prefixes]))


class Level(NamedTuple):
    """Candidates of one length, with their place in the search. Numbers refer to the last level."""

    candidates: Candidates
    parents: np.ndarray  # int32 (prefix,): the prefix itself
    suffixes: np.ndarray  # int32 (itemset,): the itemset without its first item
    sums: np.ndarray  # float64 (value, itemset)

    @property
    def size(self) -> int:
        return len(self.suffixes)

    def select(self, keep: np.ndarray) -> "Level":
        *candidates, parents, kept = _select(*self.candidates, self.parents, keep)
        sums = self.sums.take(kept, axis=1) if len(self.sums) else np.empty((0, len(kept)))
        return Level(Candidates(*candidates), parents, self.suffixes.take(kept), sums)


def first_children(levels: Sequence[Level]) -> np.ndarray:
    """The last level's offsets, but for every itemset of the level before, childless or not."""
    n_parents = levels[-2].size if len(levels) > 1 else 1
    return _first_children(levels[-1].parents, levels[-1].candidates.offsets, n_parents)


def prefix_runs(offsets: np.ndarray, n_runs: int) -> list[slice]:
    """Cut the prefixes into at most `n_runs` runs with about as many candidates in each."""
    cuts = np.searchsorted(offsets, offsets[-1] * np.arange(n_runs + 1) // max(1, n_runs))
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist()) if start < stop]


def concatenate(parts: Sequence[Level]) -> Level:
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(part.size for part in parts)])
    offsets = [part.candidates.offsets[:-1] + at for part, at in zip(parts, starts, strict=False)]
    candidates = Candidates(
        joined([part.candidates.prefixes for part in parts]),
        joined([*offsets, starts[-1:]]),
        joined([part.candidates.items for part in parts]),
    )
    return Level(
        candidates,
        joined([part.parents for part in parts]),
        joined([part.suffixes for part in parts]),
        joined([part.sums for part in parts], axis=1),
    )


def join(level: Level, first_children: np.ndarray, groups: np.ndarray, batch: np.ndarray) -> Level:
    """Extend each itemset of a batch by the last item of each later one with the same prefix.

    Of Apriori's subset tests, only the one without the first item is made. With rare items first,
    the others reject a few candidates in a hundred, which does not repay them.
    """
    first_prefix = int(level.candidates.offsets.searchsorted(batch[0], side="right")) - 1
    *candidates, parents, suffixes = _join(
        *level.candidates, level.suffixes, first_children, groups, first_prefix, *batch
    )
    return Level(Candidates(*candidates), parents, suffixes, np.empty((0, len(suffixes))))


@kernel
def batches(offsets: np.ndarray, most: int) -> np.ndarray:
    """Rows of (first itemset, end, pairs): runs whose join gives about `most` pairs each."""
    found = []
    start = pairs = 0
    for p in range(len(offsets) - 1):
        siblings = offsets[p + 1] - offsets[p]
        if pairs + siblings * (siblings - 1) // 2 < most:
            pairs += siblings * (siblings - 1) // 2
            continue
        for i in range(offsets[p], offsets[p + 1]):
            pairs += offsets[p + 1] - i - 1
            if pairs >= most:
                found.append((start, i + 1, pairs))
                start, pairs = i + 1, 0
    if pairs:
        found.append((start, offsets[-1], pairs))
    table = np.empty((len(found), 3), np.int64)
    for row in range(len(found)):
        table[row, 0], table[row, 1], table[row, 2] = found[row]
    return table


@kernel
def _join(
    prefixes: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    suffixes: np.ndarray,
    first_children: np.ndarray,
    groups: np.ndarray,
    first_prefix: int,
    start: int,
    end: int,
    pairs: int,
) -> tuple[np.ndarray, ...]:
    depth = prefixes.shape[1]
    new_prefixes = np.empty((end - start, depth + 1), np.int32)
    new_offsets = np.zeros(end - start + 1, np.int64)
    parents = np.empty(end - start, np.int32)
    new_items, new_suffixes = np.empty(pairs + 1, np.int32), np.empty(pairs + 1, np.int32)
    child_with = np.full(len(groups), -1, np.int32)
    p, n_prefixes = first_prefix, 0
    n, marked = np.uint64(0), -1
    for i in range(start, end):
        while offsets[p + 1] <= i:
            p += 1
        if i + 1 == offsets[p + 1]:
            continue
        low, high = first_children[suffixes[i]], first_children[suffixes[i] + 1]
        if suffixes[i] != marked:
            marked = suffixes[i]
            for child in range(low, high):
                child_with[np.uint32(items[np.uint64(child)])] = child
        group = groups[items[i]]
        for sibling in range(i + 1, offsets[p + 1]):
            item = np.uint32(items[np.uint64(sibling)])
            suffix = child_with[item]  # outside low..high if left over from another itemset
            new_items[n], new_suffixes[n] = item, suffix
            n += np.uint64((low <= suffix) & (suffix < high) & (groups[item] != group))
        if np.int64(n) > new_offsets[n_prefixes]:
            for d in range(depth):
                new_prefixes[n_prefixes, d] = prefixes[p, d]
            new_prefixes[n_prefixes, depth], parents[n_prefixes] = items[i], i
            n_prefixes += 1
            new_offsets[n_prefixes] = n
    return (
        new_prefixes[:n_prefixes],
        new_offsets[: n_prefixes + 1],
        new_items[:n],
        parents[:n_prefixes],
        new_suffixes[:n],
    )


@kernel
def _select(
    prefixes: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    parents: np.ndarray,
    keep: np.ndarray,
) -> tuple[np.ndarray, ...]:
    size = 0
    for flag in keep:
        size += flag
    room = min(size, len(prefixes))
    new_prefixes = np.empty((room, prefixes.shape[1]), np.int32)
    new_offsets, new_parents = np.zeros(room + 1, np.int64), np.empty(room, np.int32)
    new_items, kept = np.empty(size + 1, np.int32), np.empty(size + 1, np.int64)
    n, n_prefixes = np.uint64(0), 0
    for p in range(len(prefixes)):
        for c in range(np.uint64(offsets[p]), np.uint64(offsets[p + 1])):
            new_items[n], kept[n] = items[c], c
            n += np.uint64(keep[c])
        if np.int64(n) > new_offsets[n_prefixes]:
            for d in range(prefixes.shape[1]):
                new_prefixes[n_prefixes, d] = prefixes[p, d]
            new_parents[n_prefixes] = parents[p]
            n_prefixes += 1
            new_offsets[n_prefixes] = n
    return (
        new_prefixes[:n_prefixes],
        new_offsets[: n_prefixes + 1],
        new_items[:size],
        new_parents[:n_prefixes],
        kept[:size],
    )


@kernel
def _first_children(parents: np.ndarray, offsets: np.ndarray, n_parents: int) -> np.ndarray:
    first = np.empty(n_parents + 1, np.int64)
    p = 0
    for parent in range(n_parents + 1):
        first[parent] = offsets[p]
        p += p < len(parents) and parents[p] == parent
    return first
