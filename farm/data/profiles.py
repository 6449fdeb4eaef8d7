"""How a column was distributed, in the few numbers that a saved file keeps of it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from farm.data.column import Column
from farm.data.schema import Schema

MOST_ROWS = 5_000


def profile(column: Column, values: np.ndarray, counts: np.ndarray | None) -> tuple[float, ...]:
    """Of known values: each category's share, or a quantity's mean and standard deviation."""
    known = values == values
    values, counts = values[known], np.ones(known.sum()) if counts is None else counts[known]
    if not (total := counts.sum()):
        return ()
    if column.is_categorical:
        return tuple(
            (np.bincount(values.astype(int), counts, len(column.categories)) / total).tolist()
        )
    size = float(np.abs(values).max()) or 1.0  # squares of huge values would overflow
    mean = float(counts @ (values := values / size) / total)
    return mean * size, float(counts @ (values - mean) ** 2 / total) ** 0.5 * size


def profiled(
    schema: Schema, values: Mapping[str, np.ndarray], weights: np.ndarray | None
) -> Schema:
    """From evenly spaced rows, if there are many."""
    some = slice(None, None, len(next(iter(values.values()), ())) // MOST_ROWS | 1)
    weights = None if weights is None else weights[some]
    columns = schema.columns.items()
    return replace(
        schema,
        columns={n: replace(c, profile=profile(c, values[n][some], weights)) for n, c in columns},
    )
