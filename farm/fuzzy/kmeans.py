"""Exact one-dimensional k-means, by dynamic programming over the sorted distinct values."""

import numpy as np

from farm.compiling import inlined, kernel

TIE = 1e-12  # splits this close in merit are tied, and the first wins, whatever the units
TAIL_SHARE = 0.01
FENCE_WIDTHS = 1.5
FEWEST_ROWS_FOR_A_FENCE = 10


def tally(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values, and how often each occurs. NaN is left out."""
    return _tally_sorted(np.sort(values))


def term_centres(values: np.ndarray, weights: np.ndarray, n_terms: int) -> np.ndarray:
    """K-means centres of a tally. If strays would take a term, they are left out of the fit."""
    centres = kmeans(values, weights, n_terms)
    low, high = _fences(values, weights)
    if len(centres) and not low <= centres[0] <= centres[-1] <= high:
        inside = (low <= values) & (values <= high)
        return kmeans(values[inside], weights[inside], n_terms)
    return centres


def kmeans(values: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    return values if len(values) <= k else _centres(values, weights, k)


@kernel
def _tally_sorted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights = np.empty(len(values))
    n = 0
    for value in values:
        if n and value == values[n - 1]:
            weights[n - 1] += 1
        elif value == value:
            values[n], weights[n] = value, 1
            n += 1
    return values[:n], weights[:n]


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
    while below <= tail:
        first += 1
        below += weights[first]
    while above <= tail:
        last -= 1
        above += weights[last]
    if first == last:
        return -np.inf, np.inf
    reach = FENCE_WIDTHS * (1 + 1e-9) * (values[last] - values[first])
    return values[first] - reach, values[last] + reach


@inlined
def _fill_layer(
    sums: np.ndarray, counts: np.ndarray, last: np.ndarray, merit: np.ndarray, cuts: np.ndarray,
    span: tuple[int, int, int],
) -> None:  # fmt: skip
    """For each end in a span, the best start of one more cluster.

    That start never falls as the end rises, so the middle end halves the search for the rest.
    """
    pending = [(span[0], span[1], span[2], span[1] - 1)]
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


@kernel
def _centres(values: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """Least squares within clusters is most `sum ** 2 / count` across them."""
    n = len(values)
    middle, scale = values[n // 2], max(abs(values[0]), abs(values[-1]))
    sums, counts, merit, last = np.empty(n + 1), np.empty(n + 1), np.empty(n + 1), np.empty(n + 1)
    sums[0] = counts[0] = 0
    for i in range(n):
        sums[i + 1] = sums[i] + weights[i] * (values[i] - middle) / scale
        counts[i + 1] = counts[i] + weights[i]
        merit[i + 1] = sums[i + 1] ** 2 / counts[i + 1]
    cuts = np.zeros((k, n + 1), np.int32)
    for layer in range(1, k):
        merit, last = last, merit
        span = (n if layer == k - 1 else layer + 1), n, layer
        _fill_layer(sums, counts, last, merit, cuts[layer], span)
    centres = np.empty(k)
    end = n
    for layer in range(k - 1, -1, -1):
        start = cuts[layer, end]
        excess = 0.0  # over the cluster's first value, so that equal values give exactly that
        for i in range(start, end):
            excess += weights[i] * (values[i] - values[start])
        centres[layer] = values[start] + excess / (counts[end] - counts[start])
        end = start
    return centres
