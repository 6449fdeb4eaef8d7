"""Many columns as one array: a wide table's time would otherwise go to Python, column by column."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from farm.threads import even_slices

MOST_CELLS = 1 << 17  # which stay in cache


def blocks(
    values: Mapping[str, np.ndarray], names: Sequence[str], rows: Any = slice(None)
) -> Iterator[tuple[Sequence[str], np.ndarray]]:
    """A few names at a time, with a copy of their values shaped (column, row)."""
    n_rows = len(values[names[0]][rows]) if names else 0
    for some in even_slices(len(names), max(1, MOST_CELLS // max(1, n_rows))):
        yield names[some], np.array([values[name][rows] for name in names[some]])


def at_shares(block: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Quantiles of each column's known values, shaped (share, column, 1). NaN if it has none."""
    ordered, last = np.sort(block), (block == block).sum(axis=1, keepdims=True) - 1
    places = last * np.array(shares)
    below, above = (
        np.take_along_axis(ordered, end(places).astype(int), 1) for end in (np.floor, np.ceil)
    )
    return np.where(below == above, below, below / 2 + above / 2).T[:, :, np.newaxis]


def mean_and_spread(block: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Of each column's known values, shaped (column, 2). Both are 0 if it has none."""
    known = block == block
    shares = known * (1.0 if weights is None else weights)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    block = np.where(known, block, 0)
    size = np.maximum(
        np.abs(block).max(axis=1, initial=0, keepdims=True), 1e-300
    )  # huge squares overflow
    mean = ((block := block / size) * shares).sum(axis=1, keepdims=True)
    return (
        np.hstack([mean, ((block - mean) ** 2 * shares).sum(axis=1, keepdims=True) ** 0.5]) * size
    )
