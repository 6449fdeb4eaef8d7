"""Exact one-dimensional k-means by dynamic programming, on a scale that suits the column."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from farm.compiling import once_worthwhile
from farm.memory import empty_array

TIE = 1e-12  # splits this close in merit are tied, and the first wins, whatever the units
MOST_LLOYD_STEPS, LONG_RUN = 300, 16
TAIL_SHARE = 0.01
FENCE_WIDTHS = 1.5
FEWEST_ROWS_FOR_A_FENCE = 10
SUM, COUNT = range(2)


def term_centres(values: np.ndarray, weights: np.ndarray, n_terms: int) -> np.ndarray:
    """K-means centres of a tally. If strays would take a term, they are left out of the fit."""
    centres = kmeans(values, weights, n_terms)
    low, high = _fences(values, weights, float(weights.sum()))
    if len(centres) and not low <= centres[0] <= centres[-1] <= high:
        return kmeans(*without_strays(values, weights), n_terms)
    return centres


def without_strays(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = _fences(values, weights, float(weights.sum()))
    inside = slice(np.searchsorted(values, low), np.searchsorted(values, high, side="right"))
    return values[inside], weights[inside]


def kmeans(values: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    if len(values) <= k:
        return values
    n, scale = len(values), max(abs(values[0]), abs(values[-1]))
    # Running sums and counts, and the merit of each end in this layer and the last.
    room = empty_array((4, n + 1), np.float64)
    _accumulate(values, weights, scale, room)
    bounds = np.empty((2, k + 1), np.int64)
    _bound(values, scale, room, bounds)
    starts, centres = np.empty((k, n + 1), np.int32), np.empty(k)
    _best_starts(values, scale, room, bounds, starts)
    _centres(values, weights, room, starts, centres)
    return centres


@once_worthwhile
def _fences(values: np.ndarray, weights: np.ndarray, total: float) -> tuple[float, float]:
    """Bounds well outside the middle 98% of the rows."""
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


@once_worthwhile
def _accumulate(values: np.ndarray, weights: np.ndarray, scale: float, room: np.ndarray) -> None:
    middle, shrink = values[len(values) // 2], 1 / scale
    room[SUM, 0] = room[COUNT, 0] = total = count = 0.0
    for i in range(len(values)):
        total, count = total + weights[i] * (values[i] - middle) * shrink, count + weights[i]
        room[SUM, i + 1], room[COUNT, i + 1] = total, count


@once_worthwhile
def _bound(values: np.ndarray, scale: float, room: np.ndarray, bounds: np.ndarray) -> None:
    """The least, and the greatest, that each cluster's start can be, and then the end.

    The optimum is a fixed point of Lloyd's step, and in one dimension that step keeps the order
    of partitions. So steps from an extreme partition close in on the optimum and never cross it.
    """
    n, k, sums, counts = len(values), bounds.shape[1] - 1, room[SUM], room[COUNT]
    for upper in range(2):
        cuts, side = bounds[upper], 2 * upper - 1
        for j in range(k + 1):
            cuts[j] = j + (n - k) * upper
        cuts[0], cuts[k] = 0, n
        steps, moved = 0, True
        while moved and steps < MOST_LLOYD_STEPS and steps < n // 8:
            steps, moved = steps + 1, False
            for i in range(1, k):
                j = k - i if upper else i
                before, cut, after = cuts[j - 1], cuts[j], cuts[j + 1]
                left = (sums[cut] - sums[before]) / (counts[cut] - counts[before])
                right = (sums[after] - sums[cut]) / (counts[after] - counts[cut])
                between = values[n // 2] + ((left + right) / 2 + side * 1e-9) * scale
                low, high = before + 1, after - 1
                while low < high:  # for one place short of `between`, to be safe
                    half = (low + high) // 2
                    if half - side < n and (half < side or values[half - side] < between):
                        low = half + 1
                    else:
                        high = half
                if (cut - low) * side > 0:
                    cuts[j], moved = low, True


@once_worthwhile
def _best_starts(
    values: np.ndarray, scale: float, room: np.ndarray, bounds: np.ndarray, starts: np.ndarray
) -> None:
    """For each cluster and each end, its start. Least squares is most `sum ** 2 / count`.

    The start never falls as the end rises, so each end is searched between two done before it.
    The last cut lies half way between two means, which rules out most long runs of ends at once.
    """
    sums, counts, merit, last, n = room[SUM], room[COUNT], room[2], room[3], len(values)

    def half_way(start: int, cut: int) -> float:
        start = start if start < cut else cut - 1
        left = (sums[cut] - sums[start]) / (counts[cut] - counts[start])
        right = (sums[n] - sums[cut]) / (counts[n] - counts[cut])
        return values[n // 2] + (left + right) / 2 * scale

    for end in range(bounds[0, 1], bounds[1, 1] + 1):
        merit[end], starts[0, end] = sums[end] * sums[end] / counts[end], 0
    for layer in range(1, len(starts)):
        merit, last, chosen = last, merit, starts[layer]
        first_end, last_end = bounds[0, layer + 1], bounds[1, layer + 1]
        merit[first_end : last_end + 1], step = 0, 1
        while 2 * step <= last_end - first_end + 1:
            step *= 2
        while step:
            for end in range(first_end + step - 1, last_end + 1, 2 * step):
                if merit[end] < 0:
                    continue
                low = chosen[end - step] if end - step >= first_end else bounds[0, layer]
                high = chosen[end + step] if end + step <= last_end else bounds[1, layer]
                if layer == len(starts) - 2 and step >= LONG_RUN:
                    least, most, slack = end - step + 1, min(end + step - 1, last_end), 1e-9 * scale
                    too_low = half_way(low, least) > values[most] + slack
                    if too_low or half_way(high, most) < values[least - 1] - slack:
                        merit[least : most + 1] = -np.inf
                        continue
                best, best_cut, margin = -1.0, low, 0.0
                for cut in range(low, high + 1 if high < end else end):
                    total = sums[end] - sums[cut]
                    gain = total * total / (counts[end] - counts[cut]) + last[cut]
                    if gain > best + margin:
                        best, best_cut, margin = gain, cut, gain * TIE
                merit[end], chosen[end] = best, best_cut
            step //= 2


@once_worthwhile
def _centres(
    values: np.ndarray, weights: np.ndarray, room: np.ndarray, starts: np.ndarray, found: np.ndarray
) -> None:
    end = len(values)
    for layer in range(len(found) - 1, -1, -1):
        start = starts[layer, end]
        excess = 0.0  # over the cluster's first value, so that equal values give exactly that
        for i in range(start, end):
            excess += weights[i] * (values[i] - values[start])
        found[layer] = values[start] + excess / (room[COUNT, end] - room[COUNT, start])
        end = start


COMPRESSION = 4  # the logarithm's unit is the median's distance from the crowded end, over this
Scale = tuple[Callable[[np.ndarray], np.ndarray], Callable[[np.ndarray], np.ndarray]]


def balanced_centres(values: np.ndarray, weights: np.ndarray, n_terms: int) -> np.ndarray:
    """K-means on the first scale that spreads the rows well enough, or else on the best."""
    best = term_centres(values, weights, n_terms)
    most = 0.5 if n_terms > 2 else 0.7
    shares = _shares(values, weights, best)
    if len(values) <= n_terms or max(shares) <= most:
        return best
    inside, counts = without_strays(values, weights)
    for to_scale, from_scale in _scales(inside, counts, shares.index(max(shares)), n_terms):
        centres = _snapped(from_scale(term_centres(to_scale(inside), counts, n_terms)), inside)
        if len(centres) == len(best) and (np.diff(centres) > 0).all():
            rescaled = _shares(values, weights, centres)
            if max(rescaled) < max(shares) - 1e-9:
                best, shares = centres, rescaled
        if max(shares) <= most + 0.1:
            break
    return best


def quantiles(values: np.ndarray, weights: np.ndarray, shares: Any) -> Any:
    """The first value of a tally at which each share of the rows is reached."""
    _fill_ranks(weights, ranks := np.empty(len(weights)))
    return values[np.searchsorted(ranks, np.multiply(shares, ranks[-1] * (1 - 1e-12)))].tolist()


@once_worthwhile
def _fill_ranks(weights: np.ndarray, ranks: np.ndarray) -> None:
    """`np.cumsum` takes five times as long."""
    total = 0.0
    for i in range(len(weights)):
        ranks[i] = total = total + weights[i]


def _scales(values: np.ndarray, weights: np.ndarray, crowded: int, n_terms: int) -> Iterator[Scale]:
    """None of them depends on the column's unit or zero."""
    if len(values) <= n_terms:
        return
    if crowded in (0, n_terms - 1):  # one long tail: a logarithm from the crowded end
        end, rest = (values[0], slice(1, None)) if crowded == 0 else (values[-1], slice(-1))
        if (median := quantiles(values, weights, 0.5)) == end:
            median = quantiles(values[rest], weights[rest], 0.5)
        unit = (median - end) / COMPRESSION
        sign = np.sign(unit)
        yield (
            lambda x: sign * np.log1p((x - end) / unit),
            lambda z: end + unit * np.expm1(sign * z),
        )
    low, middle, high = quantiles(values, weights, (0.25, 0.5, 0.75))
    if width := (high - low) / 2:
        yield (lambda x: np.arcsinh((x - middle) / width), lambda z: middle + width * np.sinh(z))


def _shares(values: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> list[float]:
    """Of the rows for which each term is the strongest. Lists are quicker than such tiny arrays."""
    cuts = [low + (high - low) * (0.5 + 1e-9) for low, high in pairwise(centres.tolist())]
    ends = [0, *values.searchsorted(cuts, "right").tolist(), None]
    sizes = [float(np.add.reduce(weights[start:stop])) for start, stop in pairwise(ends)]
    total = max(sum(sizes), 1e-300)
    return [size / total for size in sizes]


def _snapped(centres: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A cluster of one value has exactly that centre, whatever the scale's rounding."""
    slack = 1e-12 * (values[-1] - values[0])
    nearest = values[np.minimum(np.searchsorted(values, centres - slack), len(values) - 1)]
    return np.where(np.abs(nearest - centres) <= slack, nearest, centres)
