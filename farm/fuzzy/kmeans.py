"""Exact one-dimensional k-means by dynamic programming, on a scale that suits the column.

All of it is one kernel, since a wide table's columns are many and short. `ranks` always has the
rows before each value of a tally, and then all of them.
"""

from math import asinh, expm1, log1p, sinh
from typing import Any

import numpy as np

from farm.compiling import once_worthwhile, part
from farm.memory import empty_array

TIE = 1e-12  # splits this close in merit are tied, and the first wins, whatever the units
MOST_LLOYD_STEPS, LONG_RUN = 300, 16
TAIL_SHARE = 0.01
FENCE_WIDTHS = 1.5
FEWEST_ROWS_FOR_A_FENCE = 10
COMPRESSION = 4  # the logarithm's unit is the median's distance from the crowded end, over this
SUM, COUNT, MERIT, LAST_MERIT, RANK, SCALED, N_FIELDS = range(7)
LOG, ARCSINH, N_SCALES = range(3)


def workspace(n: int, k: int) -> tuple[np.ndarray, ...]:
    """Room for each value's fields, the clusters' bounds and starts, and centres that are tried."""
    room, starts = empty_array((N_FIELDS, n + 1), np.float64), np.empty((k, n + 1), np.int32)
    return room, np.empty((2, k + 1), np.int64), starts, np.empty(k)


def term_centres(
    values: np.ndarray, weights: np.ndarray, n_terms: int, balanced: bool = False
) -> np.ndarray:
    """K-means centres of a tally. If strays would take a term, they are left out of the fit.

    If `balanced`, it is on the first scale that spreads the rows well enough, or else on the best.
    """
    work, centres = workspace(len(values), n_terms), np.empty(n_terms)
    return centres[: _fit(values, weights, bool(balanced), work, centres)]


@once_worthwhile
def _fit(values: Any, weights: Any, balanced: bool, work: Any, centres: np.ndarray) -> int:
    """Fill in the centres, and give their number."""
    room, tried, k = work[0], work[3], len(centres)
    ranks = room[RANK, : len(values) + 1]
    ranks[0] = total = 0.0
    for i in range(len(values)):
        ranks[i + 1] = total = total + weights[i]
    found, first, end = _kmeans_without_strays(values, weights, ranks, work, centres)
    if not balanced or end - first <= k:
        return found
    crowded, share = _most_crowded(values, ranks, centres[:found])
    inside, scaled, ranked = values[first:end], room[SCALED, first:end], ranks[first : end + 1]
    most = 0.5 if k > 2 else 0.7
    # A logarithm suits one long tail, which leaves an end crowded.
    for scale in range(ARCSINH if 0 < crowded < k - 1 else LOG, N_SCALES if share > most else 0):
        origin, unit = _origin_and_unit(scale, inside, ranked, crowded)
        if not unit:
            continue
        sign = 1.0 if unit > 0 else -1.0
        for i in range(len(inside)):
            x = (inside[i] - origin) / unit
            scaled[i] = sign * log1p(x) if scale == LOG else asinh(x)
        size = _kmeans_without_strays(scaled, weights[first:end], ranked, work, tried)[0]
        is_sound = size == found
        for j in range(size):
            x = expm1(sign * tried[j]) if scale == LOG else sinh(tried[j])
            tried[j] = _snapped(origin + unit * x, inside)
            is_sound &= j == 0 or tried[j] > tried[j - 1]
        its_share = _most_crowded(values, ranks, tried[:size])[1]
        if is_sound and its_share < share - 1e-9:
            share = its_share
            for j in range(found):
                centres[j] = tried[j]
        if share <= most + 0.1:
            break
    return found


@part
def _kmeans_without_strays(values: Any, weights: Any, ranks: Any, work: Any, centres: Any) -> Any:
    """The number of centres, and where the values that are no strays start and end."""
    found, (low, high) = kmeans(values, weights, work, centres), _fences(values, ranks)
    first, end = _count_below(values, low, 0), _count_below(values, high, 1)
    if found and not low <= centres[0] <= centres[found - 1] <= high:
        found = kmeans(values[first:end], weights[first:end], work, centres)
    return found, first, end


@part
def _origin_and_unit(scale: int, values: Any, ranks: Any, crowded: int) -> tuple[float, float]:
    """By which no scale depends on the column's own. A logarithm starts at the crowded end."""
    median = _quantile(values, ranks, 0.5)
    if scale == ARCSINH:
        return median, (_quantile(values, ranks, 0.75) - _quantile(values, ranks, 0.25)) / 2
    end, first, n = values[-1 if crowded else 0], 0 if crowded else 1, len(values)
    if median == end:
        median = _quantile(values[first : first + n - 1], ranks[first : first + n], 0.5)
    return end, (median - end) / COMPRESSION


@part
def _quantile(values: Any, ranks: Any, share: float) -> Any:
    reached = ranks[0] + share * (ranks[-1] - ranks[0]) * (1 - 1e-12)
    return values[_count_below(ranks[1:-1], reached, 0)]


@part
def _count_below(values: Any, limit: float, or_equal: int) -> int:
    """Of rising values. It compiles sooner than `searchsorted`."""
    low, high = 0, len(values)
    while low < high:
        half = (low + high) // 2
        if values[half] < limit or (or_equal and values[half] == limit):
            low = half + 1
        else:
            high = half
    return low


@part
def _most_crowded(values: Any, ranks: Any, centres: Any) -> tuple[int, float]:
    """The term that is the strongest in most rows, and their share."""
    crowded, most, start = 0, -1.0, 0
    for j in range(len(centres)):
        end = len(values)
        if j + 1 < len(centres):
            end = _count_below(values, centres[j] + (centres[j + 1] - centres[j]) * (0.5 + 1e-9), 1)
        if ranks[end] - ranks[start] > most:
            crowded, most = j, ranks[end] - ranks[start]
        start = end
    return crowded, most / ranks[-1]


@part
def _snapped(centre: float, values: Any) -> Any:
    """A cluster of one value has exactly that centre, whatever the scale's rounding."""
    slack = 1e-12 * (values[-1] - values[0])
    nearest = values[_count_below(values[:-1], centre - slack, 0)]
    return nearest if abs(nearest - centre) <= slack else centre


@part
def kmeans(values: Any, weights: Any, work: Any, centres: Any) -> int:
    """Fill in the centres, and give their number, which is less if the values are fewer."""
    if len(values) <= len(centres):
        for i in range(len(values)):
            centres[i] = values[i]
        return len(values)
    (room, bounds, starts, _), scale = work, max(abs(values[0]), abs(values[-1]))
    _accumulate(values, weights, scale, room)
    _bound(values, scale, room, bounds)
    _best_starts(values, scale, room, bounds, starts)
    _centres(values, weights, room, starts, centres)
    return len(centres)


@part
def _fences(values: Any, ranks: Any) -> tuple[float, float]:
    """Bounds well outside the middle 98% of the rows."""
    tail = np.ceil((ranks[-1] - ranks[0]) * TAIL_SHARE)
    first = _count_below(ranks[1:], ranks[0] + tail, 1)
    last = _count_below(ranks[1:], ranks[-1] - tail, 0)
    if ranks[-1] - ranks[0] < FEWEST_ROWS_FOR_A_FENCE or first >= last:
        return -np.inf, np.inf
    reach = FENCE_WIDTHS * (1 + 1e-9) * (values[last] - values[first])
    return values[first] - reach, values[last] + reach


@part
def _accumulate(values: np.ndarray, weights: np.ndarray, scale: float, room: np.ndarray) -> None:
    middle, shrink = values[len(values) // 2], 1 / scale
    room[SUM, 0] = room[COUNT, 0] = total = count = 0.0
    for i in range(len(values)):
        total, count = total + weights[i] * (values[i] - middle) * shrink, count + weights[i]
        room[SUM, i + 1], room[COUNT, i + 1] = total, count


@part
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


@part
def _best_starts(
    values: np.ndarray, scale: float, room: np.ndarray, bounds: np.ndarray, starts: np.ndarray
) -> None:
    """For each cluster and each end, its start. Least squares is most `sum ** 2 / count`.

    The start never falls as the end rises, so each end is searched between two done before it.
    The last cut lies half way between two means, which rules out most long runs of ends at once.
    """
    sums, counts, merit, last = room[SUM], room[COUNT], room[MERIT], room[LAST_MERIT]
    n = len(values)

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


@part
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
