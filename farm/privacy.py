"""No saved model, vocabulary, rule set or page holds a value that only a few patients have."""

from itertools import pairwise
from typing import Any

import numpy as np

FEWEST = 5  # cases behind any such value. A row counts as its weight.


def inner_shares(shares: Any, counts: np.ndarray) -> np.ndarray:
    """Moved in, so that no quantile of a tally is one of its few lowest or highest values."""
    least = min((FEWEST - 0.5) / max(counts.sum(), len(counts)), 0.5)
    return np.minimum(np.maximum(shares, least), 1 - least)  # a third of the time of `clip`


def rounded_centres(
    centres: list[float], values: np.ndarray, counts: np.ndarray
) -> tuple[float, ...]:
    """An outlier with a term to itself is that term's centre, so that is rounded."""
    middles = [low / 2 + high / 2 for low, high in pairwise(centres)]
    bounds, rounded = values.searchsorted(middles, "right").tolist(), centres.copy()
    for at, (first, end) in enumerate(pairwise([0, *bounds, len(values)])):
        if middles and end - first == 1 and counts[first] < FEWEST:
            reach = np.diff(centres[max(at - 1, 0) : at + 2]).min() / 4  # far from any neighbour
            digits = -int(np.floor(np.log10(2 * reach)))
            coarse, fine = (round(centres[at], each) for each in (digits - 1, digits))
            rounded[at] = coarse if abs(coarse - centres[at]) <= reach else fine
    return tuple(rounded)


def spaced_times(
    grid: np.ndarray, times: np.ndarray, events: np.ndarray, horizon: float, fewest: int = FEWEST
) -> np.ndarray:
    """Of a round grid: its start, the horizon, and times with `fewest` events on each side."""
    so_far, kept = np.bincount(np.searchsorted(grid, times), events, len(grid)).cumsum(), [0]
    for stop in np.unique([min(np.searchsorted(grid, horizon), len(grid) - 1), len(grid) - 1]):
        for at in range(kept[-1] + 1, stop):
            if min(so_far[at] - so_far[kept[-1]], so_far[stop] - so_far[at]) >= fewest:
                kept.append(at)
        if grid[stop] <= horizon or so_far[stop] - so_far[kept[-1]] >= fewest:
            kept.append(stop)
    return np.unique(grid[kept])
