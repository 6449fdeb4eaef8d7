"""Centres for a skewed column, where plain k-means would give one term most of the rows."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from farm.compiling import once_worthwhile
from farm.fuzzy.kmeans import term_centres, without_strays

SCALES = ("auto", "plain")
COMPRESSION = 4
Scale = tuple[Callable[[np.ndarray], np.ndarray], Callable[[np.ndarray], np.ndarray]]


def balanced_centres(values: np.ndarray, weights: np.ndarray, n_terms: int) -> np.ndarray:
    """K-means on the first scale that spreads the rows well enough, or else on the best."""
    best = term_centres(values, weights, n_terms)
    most = 0.5 if n_terms > 2 else 0.7
    shares = _shares(values, weights, best)
    if len(values) <= n_terms or shares.max() <= most:
        return best
    inside, counts = without_strays(values, weights)
    for there, back in _scales(inside, counts, int(shares.argmax()), n_terms):
        centres = _snapped(back(term_centres(there(inside), counts, n_terms)), inside)
        if len(centres) == len(best) and (np.diff(centres) > 0).all():
            own = _shares(values, weights, centres)
            best, shares = (centres, own) if own.max() < shares.max() - 1e-9 else (best, shares)
        if shares.max() <= most + 0.1:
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
        median = quantiles(values, weights, 0.5)
        unit = (
            (median if median != end else quantiles(values[rest], weights[rest], 0.5)) - end
        ) / COMPRESSION
        sign = np.sign(unit)
        yield (
            lambda x: sign * np.log1p((x - end) / unit),
            lambda z: end + unit * np.expm1(sign * z),
        )
    low, middle, high = quantiles(values, weights, (0.25, 0.5, 0.75))
    if width := (high - low) / 2:
        yield (lambda x: np.arcsinh((x - middle) / width), lambda z: middle + width * np.sinh(z))


def _shares(values: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Of the rows for which each term is the strongest."""
    ends = np.searchsorted(values, centres[:-1] + np.diff(centres) * (0.5 + 1e-9), side="right")
    sizes = [weights[start:stop].sum() for start, stop in pairwise([0, *ends.tolist(), None])]
    return np.array(sizes) / max(sum(sizes), 1e-300)


def _snapped(centres: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A cluster of one value has exactly that centre, whatever the scale's rounding."""
    slack = 1e-12 * (values[-1] - values[0])
    nearest = values[np.minimum(np.searchsorted(values, centres - slack), len(values) - 1)]
    return np.where(np.abs(nearest - centres) <= slack, nearest, centres)
