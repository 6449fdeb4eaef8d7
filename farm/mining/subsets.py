"""From the search's levels: each itemset's items, and links to its subsets one item shorter."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from farm.compiling import kernel
from farm.mining.candidates import Level, first_children


def level_starts(levels: Sequence[Level]) -> np.ndarray:
    """Itemsets are numbered through all levels. This gives each level's first, and the end."""
    return np.cumsum([0, *(level.size for level in levels)])


def members(levels: Sequence[Level]) -> np.ndarray:
    """Items shaped (itemset, longest), in the table's order and padded with -1."""
    starts = level_starts(levels)
    table = np.empty((starts[-1], max(1, len(levels))), np.int32)
    for level, start in zip(levels, starts, strict=False):
        _fill_members(*level.candidates, table[start : start + level.size])
    return table


def links(levels: Sequence[Level], n_items: int) -> list[np.ndarray]:
    """For each level, (itemset, position) -> the last level's itemset without that item.

    Positions follow the search's order. A subset that the search left out is -1.
    """
    found: list[np.ndarray] = []
    for k, level in enumerate(levels):
        found.append(level_links(level, levels[:k], found[-1] if k else None, n_items))
    return found


def level_links(
    level: Level, earlier: Sequence[Level], last_links: np.ndarray | None, n_items: int
) -> np.ndarray:
    if last_links is None:
        return np.zeros((level.size, 1), np.int32)
    own = level.parents, level.candidates.offsets, level.candidates.items, level.suffixes
    return _link(own, last_links, (first_children(earlier), earlier[-1].candidates.items), n_items)


def all_present(links: np.ndarray) -> np.ndarray:
    return np.asarray(reduce(np.minimum, links.T) >= 0)  # numpy is slow along a short axis


@kernel
def _fill_members(
    prefixes: np.ndarray, offsets: np.ndarray, items: np.ndarray, table: np.ndarray
) -> None:
    depth = prefixes.shape[1]
    ordered = np.empty(depth + 2, np.int32)  # the sorted prefix, between two bounds
    for p in range(len(prefixes)):
        ordered[0], ordered[depth + 1] = -1, np.iinfo(np.int32).max
        for i in range(depth):
            rank = 0
            for j in range(depth):
                rank += prefixes[p, j] < prefixes[p, i]
            ordered[rank + 1] = prefixes[p, i]
        for c in range(offsets[p], offsets[p + 1]):
            for i in range(depth + 1):  # inserts the last item without a branch
                table[c, i] = max(ordered[i], min(items[c], ordered[i + 1]))
            for i in range(depth + 1, table.shape[1]):
                table[c, i] = -1


@kernel
def _link(
    level: tuple[np.ndarray, ...],
    last_links: np.ndarray,
    children: tuple[np.ndarray, np.ndarray],
    n_items: int,
) -> np.ndarray:
    (parents, offsets, items, suffixes), (firsts, last_items) = level, children
    depth = last_links.shape[1]
    found = np.empty((len(items), depth + 1), np.int32)
    child_with = np.full(n_items, -1, np.int32)
    for p in range(len(parents)):
        own = range(np.uint64(offsets[p]), np.uint64(offsets[p + 1]))
        for c in own:
            found[c, 0], found[c, depth] = suffixes[c], parents[p]
        for position in range(1, depth):
            shorter = last_links[parents[p], position]
            low, high = firsts[shorter], firsts[shorter + 1]  # empty for -1
            for child in range(np.uint64(low), np.uint64(high)):
                child_with[np.uint32(last_items[child])] = child
            for c in own:
                child = child_with[np.uint32(items[c])]
                found[c, position] = child if low <= child < high else -1
    return found
