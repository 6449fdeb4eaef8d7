"""Exact one-dimensional k-means, by dynamic programming over the sorted distinct values."""

from typing import Any

import numpy as np

from farm.compiling import inlined, kernel
from farm.memory import empty_array

TIE = 1e-12  # splits this close in merit are tied, and the first wins, whatever the units
MOST_LLOYD_STEPS = 300
TAIL_SHARE = 0.01
FENCE_WIDTHS = 1.5
FEWEST_ROWS_FOR_A_FENCE = 10


def term_centres(values: np.ndarray, weights: np.ndarray, n_terms: int) -> np.ndarray:
    """K-means centres of a tally. If strays would take a term, they are left out of the fit."""
    centres = kmeans(values, weights, n_terms)
    low, high = _fences(values, weights)
    if len(centres) and not low <= centres[0] <= centres[-1] <= high:
        return kmeans(*without_strays(values, weights), n_terms)
    return centres


def without_strays(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = _fences(values, weights)
    inside = slice(np.searchsorted(values, low), np.searchsorted(values, high, side="right"))
    return values[inside], weights[inside]


def kmeans(values: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    if len(values) <= k:
        return values
    room = empty_array(4 * (len(values) + 1), np.float64).reshape(4, -1)
    return _centres(values, weights, k, room)


@kernel
def _fences(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Bounds well outside the middle 98% of the rows."""
    total = 0.0
    for weight in weights:
        total += weight
    if total < FEWEST_ROWS_FOR_A_FENCE:
        return -np.inf, np.inf
    tail = np.ceil(total * TAIL_SHARE)
    first, last = 0, len(values) - 1
    below, above = weights[first], weights[last]
    while below <= tail and first < last:
        first += 1
        below += weights[first]
    while above <= tail and first < last:
        last -= 1
        above += weights[last]
    if first == last:
        return -np.inf, np.inf
    reach = FENCE_WIDTHS * (1 + 1e-9) * (values[last] - values[first])
    return values[first] - reach, values[last] + reach


@inlined
def _fill_layer(
    sums: np.ndarray, counts: np.ndarray, last: np.ndarray, merit: np.ndarray, cuts: np.ndarray,
    span: tuple[int, int, int, int],
) -> None:  # fmt: skip
    """For each end in a span, the best start, in another, of one more cluster.

    That start never falls as the end rises, so the middle end halves the search for the rest.
    """
    pending = [span]
    while pending:
        first_end, last_end, first_cut, last_cut = pending.pop()
        end = (first_end + last_end) // 2
        best, best_cut, margin = -1.0, first_cut, 0.0
        for cut in range(np.uint64(first_cut), np.uint64(min(last_cut, end - 1) + 1)):
            gain = last[cut] + (sums[end] - sums[cut]) ** 2 / (counts[end] - counts[cut])
            if gain > best + margin:
                best, best_cut, margin = gain, int(np.int64(cut)), gain * TIE
        merit[end], cuts[end] = best, best_cut
        if first_end < end:
            pending.append((first_end, end - 1, first_cut, best_cut))
        if end < last_end:
            pending.append((end + 1, last_end, best_cut, last_cut))


@inlined
def _bound(values: np.ndarray, sums: np.ndarray, counts: np.ndarray, k: int, side: int) -> Any:
    """The least (`side` -1) or greatest (+1) that each cluster's start can be, and then the end.

    The optimum is a fixed point of Lloyd's step, and in one dimension that step keeps the order
    of partitions. So steps from an extreme partition close in on the optimum and never cross it.
    """
    n = len(values)
    cuts = np.empty(k + 1, np.int64)
    for j in range(k):
        cuts[j] = j + (n - k) * (side > 0)
    cuts[0], cuts[k] = 0, n
    for _ in range(min(MOST_LLOYD_STEPS, n // 8)):
        moved = False
        for i in range(1, k):
            j = k - i if side > 0 else i
            before, cut, after = cuts[j - 1], cuts[j], cuts[j + 1]
            left = (sums[cut] - sums[before]) / (counts[cut] - counts[before])
            right = (sums[after] - sums[cut]) / (counts[after] - counts[cut])
            between = values[n // 2] + ((left + right) / 2 + side * 1e-9) * _scale(values)
            step = min(max(np.searchsorted(values, between) + side, before + 1), after - 1)
            if (cut - step) * side > 0:
                cuts[j], moved = step, True
        if not moved:
            break
    return cuts


@inlined
def _scale(values: np.ndarray) -> float:
    return max(abs(values[0]), abs(values[-1]))


@kernel
def _centres(values: np.ndarray, weights: np.ndarray, k: int, room: np.ndarray) -> np.ndarray:
    """Least squares within clusters is most `sum ** 2 / count` across them."""
    n, middle, shrink = len(values), values[len(values) // 2], 1 / _scale(values)
    sums, counts, merit, last = room[0], room[1], room[2], room[3]
    sums[0] = counts[0] = total = count = 0.0
    for i in range(n):
        total, count = total + weights[i] * (values[i] - middle) * shrink, count + weights[i]
        sums[i + 1], counts[i + 1] = total, count
    low, high = [_bound(values, sums, counts, k, side) for side in range(-1, 2, 2)]
    for end in range(low[1], high[1] + 1):
        merit[end] = sums[end] ** 2 / counts[end]
    cuts = np.empty((k, n + 1), np.int32)
    for layer in range(1, k):
        merit, last = last, merit
        span = low[layer + 1], high[layer + 1], low[layer], high[layer]
        _fill_layer(sums, counts, last, merit, cuts[layer], span)
    centres = np.empty(k)
    end = n
    for layer in range(k - 1, -1, -1):
        start = cuts[layer, end] if layer else 0
        excess = 0.0  # over the cluster's first value, so that equal values give exactly that
        for i in range(start, end):
            excess += weights[i] * (values[i] - values[start])
        centres[layer] = values[start] + excess / (counts[end] - counts[start])
        end = start
    return centres
