"""How a column was distributed, in the few numbers that a saved file keeps of it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from farm.data.blocks import blocks, mean_and_spread
from farm.data.column import Column
from farm.data.schema import Schema

MOST_ROWS = 5_000


def profile(column: Column, values: np.ndarray, counts: np.ndarray | None) -> tuple[float, ...]:
    """Of known values: each category's share, or a quantity's mean and standard deviation."""
    if not (known := values == values).any():
        return ()
    if not column.is_categorical:
        return tuple(mean_and_spread(values[np.newaxis], counts)[0].tolist())
    sizes = np.bincount(
        values[known].astype(int), None if counts is None else counts[known], len(column.categories)
    )
    return tuple((sizes / sizes.sum()).tolist())


def profiled(
    schema: Schema, values: Mapping[str, np.ndarray], weights: np.ndarray | None
) -> Schema:
    """From evenly spaced rows, if there are many."""
    some = slice(None, None, len(next(iter(values.values()), ())) // MOST_ROWS | 1)
    weights, columns = None if weights is None else weights[some], schema.columns
    found = {
        n: profile(c, values[n][some], weights) for n, c in columns.items() if c.is_categorical
    }
    for names, block in blocks(values, [name for name in columns if name not in found], some):
        found |= zip(names, map(tuple, mean_and_spread(block, weights).tolist()), strict=True)
    return replace(schema, columns={n: replace(c, profile=found[n]) for n, c in columns.items()})
