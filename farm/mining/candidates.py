"""The itemset lattice: Apriori's join up to the next length, and links down to subsets.

The search stores itemsets of one length by prefix, as `Candidates`. Elsewhere they are `members`:
an array with a row of items for each itemset, padded with -1.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from farm.compiling import in_place, kernel, once_worthwhile
from farm.memory import empty_array, joined, taken
from farm.threads import even_slices, run_all

TASK_ITEMSETS = 1 << 16  # enough work for a thread
CELLS_AT_ONCE = 1 << 18  # so that what `fire` copies stays in cache
NO_SUMS, UNKNOWN = np.empty(0), -1.0

Room = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # prefixes, offsets, items, parents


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

    def members(self, numbers: np.ndarray) -> np.ndarray:
        """The items of the itemsets with these numbers, shaped (itemset, length)."""
        prefixes = self.prefixes[self.offsets.searchsorted(numbers, side="right") - 1]
        return np.column_stack([prefixes, self.items[numbers]])

    def each_with(self, item: int) -> "Candidates":
        first = np.full((len(self.prefixes), 1), item, np.int32)
        return self._replace(prefixes=np.hstack([first, self.prefixes]))


class Level(NamedTuple):
    """The search's itemsets of one length. `parents` and `suffixes` index the level before."""

    candidates: Candidates
    parents: np.ndarray  # int32 (prefix,): the prefix itself
    suffixes: np.ndarray  # int32 (itemset,): the itemset without its first item
    sums: np.ndarray  # float64 (value, itemset)

    @property
    def size(self) -> int:
        return len(self.suffixes)

    def select(self, keep: np.ndarray) -> "Level":
        if (size := int(np.count_nonzero(keep))) == self.size:
            return self
        kept, (n_prefixes, depth) = empty_array(size + 1, np.int64), self.candidates.prefixes.shape
        new = _room(min(size, n_prefixes), depth, size)
        candidates, parents = _filled(
            new, _select(*self.candidates, self.parents, keep, *new, kept)
        )
        kept = kept[:size]
        sums = taken(self.sums, kept) if len(self.sums) else np.empty((0, len(kept)))
        return Level(candidates, parents, taken(self.suffixes, kept), sums)


def join(
    level: Level,
    first_children: np.ndarray,
    groups: np.ndarray,
    batch: np.ndarray,
    shorter_counts: np.ndarray = NO_SUMS,
) -> Level:
    """Extend each itemset of a batch by the last item of each later one with the same prefix.

    Of Apriori's subset tests, only the one without the first item is made. The others reject a few
    candidates in a hundred, so they are left to `with_all_subsets`.

    Given `shorter_counts`, those of the level before in crisp rows, the result's sums hold each
    count that follows from the subsets', and else `UNKNOWN`. An item that is in all the rows of a
    subset changes no count (Bastide and others' counting inference, 2000).
    """
    first_prefix = int(level.candidates.offsets.searchsorted(batch[0], side="right")) - 1
    start, end, pairs = batch.tolist()
    new, n_sums = _room(end - start, level.candidates.length, pairs), min(1, len(shorter_counts))
    suffixes, sums = empty_array(pairs + 1, np.int32), empty_array((n_sums, pairs + 1), np.float64)
    lookup = first_children, groups, np.full(len(groups), -1, np.int32)
    old = *level.candidates, level.parents, level.suffixes
    counts = np.ascontiguousarray(level.sums[0]), shorter_counts, sums.ravel()
    n_prefixes = _join(old, lookup, (first_prefix, start, end), counts, (*new, suffixes))
    candidates, parents = _filled(new, n_prefixes)
    size = len(candidates.items)
    return Level(candidates, parents, suffixes[:size], sums[:, :size])


def with_all_subsets(levels: Sequence[Level], links: Sequence[np.ndarray], n_items: int) -> Level:
    """Of the last level, those whose subsets are all in the one before, which `links` ends with."""
    found, fill = unfilled_links(levels, links, n_items)
    fill((0, len(levels[-1].parents)))
    return levels[-1].select(across(np.minimum, found) >= 0)


def batches(offsets: np.ndarray, most: int) -> np.ndarray:
    """Rows of (first itemset, end, pairs): runs whose join gives about `most` pairs each."""
    table = np.empty((sibling_pairs(offsets) // most + 1, 3), np.int64)
    return table[: _fill_batches(offsets, most, table)]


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


def first_children(levels: Sequence[Level]) -> np.ndarray:
    """For each itemset of the last level but one, where its extensions start in the last."""
    first = empty_array((levels[-2].size if len(levels) > 1 else 1) + 1, np.int64)
    first[:] = 0
    _fill_first_children(first, levels[-1].parents, levels[-1].candidates.offsets)
    return first


def sibling_pairs(offsets: np.ndarray) -> int:
    """The number of pairs of siblings, which are itemsets with one prefix."""
    return int(_count_pairs(offsets))


def prefix_runs(offsets: np.ndarray, n_runs: int) -> list[slice]:
    """Cut the prefixes into at most `n_runs` runs with about as many candidates in each."""
    cuts = np.searchsorted(offsets, offsets[-1] * np.arange(n_runs + 1) // max(1, n_runs))
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist()) if start < stop]


def padded(itemsets: Sequence[Sequence[int]]) -> np.ndarray:
    """Lists of items as `members`."""
    members = np.full((len(itemsets), max(map(len, itemsets), default=1)), -1, np.int32)
    for row, items in zip(members, itemsets, strict=True):
        row[: len(items)] = items
    return members


def lengths(members: np.ndarray) -> np.ndarray:
    return across(np.add, (members >= 0).astype(np.intp))


def across(combine: np.ufunc, table: np.ndarray) -> np.ndarray:
    """Reduce each row. Along so short an axis, numpy's own way is ten times as slow."""
    return np.asarray(reduce(combine, table.T))


def by_length(members: np.ndarray) -> list[tuple[np.ndarray, Candidates]]:
    """For each length: the places of its itemsets, and those as candidates that share prefixes."""
    if not len(members):
        return []
    members = np.sort(members, axis=1)[:, ::-1]
    groups, sizes = [], lengths(members)
    for length in np.flatnonzero(np.bincount(sizes)).tolist():
        chosen = np.flatnonzero(sizes == length)
        chosen = chosen[np.lexsort(members[chosen, :length].T[::-1])]
        prefixes = members[chosen, : length - 1]
        is_bound = np.ones(len(chosen) + 1, bool)
        is_bound[1:-1] = (prefixes[1:] != prefixes[:-1]).any(axis=1)
        offsets = np.flatnonzero(is_bound)
        candidates = Candidates(
            np.ascontiguousarray(prefixes[offsets[:-1]], np.int32),
            offsets,
            members[chosen, length - 1].astype(np.int32),
        )
        groups.append((chosen, candidates))
    return groups


def fire(degrees: np.ndarray, members: np.ndarray, t_norm: str) -> np.ndarray:
    """The degree of each itemset in each row, shaped (itemset, row), from (item, row)."""
    fired = degrees[members[:, 0]]
    for items in members.T[1:]:
        longer = np.flatnonzero(items >= 0)
        for some in even_slices(len(longer), max(1, CELLS_AT_ONCE // max(1, degrees.shape[1]))):
            itemsets = longer[some]
            fired[itemsets] = _t_norm(fired[itemsets], degrees[items[itemsets]], t_norm)
    return np.asarray(fired)


def task_runs(level: Level) -> list[tuple[int, int]]:
    """Ranges of a level's prefixes, each with enough work for a thread."""
    runs = prefix_runs(level.candidates.offsets, -(-level.size // TASK_ITEMSETS))
    return [(run.start, run.stop) for run in runs]


def level_starts(levels: Sequence[Level]) -> np.ndarray:
    """Itemsets are numbered through all levels. This gives each level's first, and the end."""
    return np.cumsum([0, *(level.size for level in levels)])


def level_members(levels: Sequence[Level]) -> np.ndarray:
    """Items shaped (itemset, longest), in the table's order and padded with -1."""
    starts = level_starts(levels)
    longest = max(1, len(levels))
    table = empty_array((starts[-1], longest), np.int32)
    for level, start in zip(levels, starts, strict=False):
        ordered = np.full(level.candidates.length + 1, np.iinfo(np.int32).max, np.int32)
        _fill_members(*level.candidates, ordered, table[start : start + level.size])
    return table


def subset_links(levels: Sequence[Level], n_items: int, n_jobs: int = 1) -> list[np.ndarray]:
    """For each level, (itemset, position) -> the previous level's itemset without that item.

    Positions follow the search's order. A subset that the search left out is -1.
    """
    found: list[np.ndarray] = []
    for k in range(len(levels)):
        level_links, fill = unfilled_links(levels[: k + 1], found, n_items)
        run_all(fill, task_runs(levels[k]), n_jobs)
        found.append(level_links)
    return found


def unfilled_links(
    levels: Sequence[Level], earlier: Sequence[np.ndarray], n_items: int
) -> tuple[np.ndarray, Callable[[tuple[int, int]], None]]:
    """Room for the last level's links, and what fills it for a run of prefixes."""
    level, length = levels[-1], len(levels)
    if length == 1:
        return np.zeros((level.size, 1), np.int32), lambda run: None
    room = empty_array((level.size, length), np.int32)
    arrays = level.parents, level.candidates.offsets, level.candidates.items, level.suffixes
    children = first_children(levels[:-1]), levels[-2].candidates.items
    return room, partial(_link, room, arrays, earlier[-1], children, n_items)


@once_worthwhile
def _fill_first_children(first: np.ndarray, parents: np.ndarray, offsets: np.ndarray) -> None:
    for p in range(len(parents)):
        first[parents[p] + 1] = offsets[p + 1]
    last = 0
    for i in range(len(first)):
        first[i] = last = first[i] if first[i] > last else last


@once_worthwhile
def _count_pairs(offsets: np.ndarray) -> int:
    total = 0
    for p in range(len(offsets) - 1):
        siblings = offsets[p + 1] - offsets[p]
        total += siblings * (siblings - 1) >> 1
    return total


@once_worthwhile
def _fill_batches(offsets: np.ndarray, most: int, table: np.ndarray) -> int:
    n = start = pairs = 0
    for p in range(len(offsets) - 1):
        later = offsets[p + 1] - offsets[p] - 1  # the siblings after one itemset
        while later > 0 and pairs + (later * (later + 1) >> 1) >= most:  # a batch ends among them
            pairs, later = pairs + later, later - 1
            if pairs >= most:
                end = offsets[p + 1] - later - 1
                table[n, 0], table[n, 1], table[n, 2] = start, end, pairs
                n, start, pairs = n + 1, end, 0
        pairs += later * (later + 1) >> 1
    table[n, 0], table[n, 1], table[n, 2] = start, offsets[-1], pairs
    return n + (pairs > 0)


def _room(n_prefixes: int, depth: int, n_items: int) -> Room:
    """Empty arrays for a level. One item is spare, since kernels write each and then test it."""
    prefixes = empty_array((n_prefixes, depth), np.int32)
    offsets = empty_array(n_prefixes + 1, np.int64)
    offsets[0] = 0
    return prefixes, offsets, empty_array(n_items + 1, np.int32), empty_array(n_prefixes, np.int32)


def _filled(room: Room, n_prefixes: int) -> tuple[Candidates, np.ndarray]:
    prefixes, offsets, items, parents = room
    candidates = Candidates(
        prefixes[:n_prefixes], offsets[: n_prefixes + 1], items[: offsets[n_prefixes]]
    )
    return candidates, parents[:n_prefixes]


@in_place
def _join(old: Any, lookup: Any, run: tuple[int, int, int], counts: Any, new: Any) -> int:
    """A new item ends both a later sibling and a child of the suffix, and those are the subsets."""
    prefixes, offsets, items, parents, suffixes = old
    new_prefixes, new_offsets, new_items, new_parents, new_suffixes = new
    (first_children, groups, sibling_with), (sums, shorter_sums, new_sums) = lookup, counts
    (p, start, end), depth, n_prefixes = run, prefixes.shape[1], 0
    n, i = np.uint64(0), np.uint64(start)
    while i < np.uint64(end):
        stop = np.uint64(offsets[p + 1])
        for sibling in range(i, stop):
            sibling_with[np.uint32(items[sibling])] = sibling
        for a in range(i, min(stop - np.uint64(1), np.uint64(end))):
            suffix, group, before = np.uint32(suffixes[a]), groups[np.uint32(items[a])], n
            low = np.uint64(first_children[suffix]) if depth else a
            for child in range(low, np.uint64(first_children[suffix + np.uint32(1)])):
                item = np.uint32(items[child])
                new_items[n], new_suffixes[n] = item, child
                is_later = sibling_with[item] > np.int64(a)  # those of earlier prefixes are not
                n += np.uint64(is_later & (groups[item] != group))
            if n == before:
                continue
            for c in range(before, n if len(new_sums) else before):
                b = np.uint32(sibling_with[np.uint32(new_items[c])])
                with_a, with_b, with_both = sums[a], sums[b], sums[np.uint32(new_suffixes[c])]
                prefix, a_alone = shorter_sums[np.uint32(parents[p])], shorter_sums[suffix]
                b_alone = shorter_sums[np.uint32(suffixes[b])]
                is_implied = (max(with_a, with_b) == prefix) | (max(with_a, with_both) == a_alone)
                is_implied |= max(with_b, with_both) == b_alone
                new_sums[c] = min(with_a, with_b, with_both) if is_implied else UNKNOWN
            for d in range(depth):
                new_prefixes[n_prefixes, d] = prefixes[p, d]
            new_prefixes[n_prefixes, depth], new_parents[n_prefixes] = items[a], a
            n_prefixes += 1
            new_offsets[n_prefixes] = n
        i, p = stop, p + 1
    return n_prefixes


@in_place
def _select(
    prefixes: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    parents: np.ndarray,
    keep: np.ndarray,
    new_prefixes: np.ndarray,
    new_offsets: np.ndarray,
    new_items: np.ndarray,
    new_parents: np.ndarray,
    kept: np.ndarray,
) -> int:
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
    return n_prefixes


def _t_norm(a: np.ndarray, b: Any, t_norm: str) -> np.ndarray:
    """The t-norm, written over `a`."""
    if t_norm == "lukasiewicz":
        return np.maximum(np.subtract(a, 1 - b, out=a), 0, out=a)
    return (np.minimum if t_norm == "min" else np.multiply)(a, b, out=a)


@in_place
def _fill_members(
    prefixes: np.ndarray,
    offsets: np.ndarray,
    items: np.ndarray,
    ordered: np.ndarray,
    table: np.ndarray,
) -> None:
    """`ordered` is scratch for the sorted prefix, between a low and a high sentinel."""
    depth, ordered[0] = prefixes.shape[1], -1
    for p in range(len(prefixes)):
        for i in range(depth):
            rank = 0
            for j in range(depth):
                rank += prefixes[p, j] < prefixes[p, i]
            ordered[rank + 1] = prefixes[p, i]
        for c in range(offsets[p], offsets[p + 1]):
            for i in range(depth + 1):  # inserts the last item without a branch
                lesser = items[c] if items[c] < ordered[i + 1] else ordered[i + 1]
                table[c, i] = lesser if lesser > ordered[i] else ordered[i]
            for i in range(depth + 1, table.shape[1]):
                table[c, i] = -1


@kernel
def _link(
    found: np.ndarray,
    level: tuple[np.ndarray, ...],
    last_links: np.ndarray,
    children: tuple[np.ndarray, np.ndarray],
    n_items: int,
    run: tuple[int, int],
) -> None:
    (parents, offsets, items, suffixes), (firsts, last_items) = level, children
    depth = last_links.shape[1]
    # A row for each position, since the next prefix often has the same subset there.
    children_with, marked = np.full((depth, n_items), -1, np.int32), np.full(depth, -1, np.int32)
    for p in range(*run):
        itemsets = range(np.uint64(offsets[p]), np.uint64(offsets[p + 1]))
        for c in itemsets:
            found[c, 0], found[c, depth] = suffixes[c], parents[p]
        for position in range(1, depth):
            shorter, child_with = last_links[parents[p], position], children_with[position]
            low, high = firsts[shorter], firsts[shorter + 1]  # empty for -1
            if shorter != marked[position]:
                marked[position] = shorter
                for child in range(np.uint64(low), np.uint64(high)):
                    child_with[np.uint32(last_items[child])] = child
            for c in itemsets:
                child = child_with[np.uint32(items[c])]
                found[c, position] = child if low <= child < high else -1
