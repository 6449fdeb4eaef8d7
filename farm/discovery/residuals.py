"""What a regression says of each row, as tiles of values that rules can be counted against."""

from typing import Any

import numpy as np

from farm.compiling import in_place
from farm.mining import lanes
from farm.mining.counting import empty_chunks
from farm.mining.lanes import CHUNK_BYTES, LANES
from farm.mining.rows import TiledRows

# The columns after the features and then each feature times the row's variance.
RESIDUAL, LIKELIHOOD, N_OTHERS = range(3)
MOST_SCORE = 30.0
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


def row_values(
    rows: TiledRows, members: np.ndarray, coefficients: np.ndarray, of_events: bool
) -> np.ndarray:
    """`members` are rows of columns, whose products are the outcome, its mass and the features."""
    n_blocks, _, chunks, _ = rows.tiles.shape
    values = empty_chunks(n_blocks, 2 * len(coefficients) + N_OTHERS, chunks, reused=True)
    addresses = rows.tiles.ctypes.data, values.ctypes.data, _LANE_NUMBERS.ctypes.data
    sizes = rows.n_rows, n_blocks, *rows.tiles.strides[:2], values.strides[0]
    slopes = np.concatenate([(0, 0), coefficients], dtype=np.float32)
    _fill(addresses, sizes, rows.placed(members), slopes, of_events)
    return values


@in_place
def _fill(
    addresses: Any, sizes: Any, members: np.ndarray, slopes: np.ndarray, of_events: bool
) -> None:
    (tiles, values, numbers), (n_rows, n_blocks, block_bytes, stride, values_bytes) = (
        addresses,
        sizes,
    )
    zeros, ones, n_features = lanes.filled(0), lanes.filled(1), len(members) - 2
    for block in range(n_blocks):
        for place in range(0, stride, CHUNK_BYTES):
            source, out = tiles + block * block_bytes + place, values + block * values_bytes + place
            real = lanes.clipped(
                lanes.subtract(lanes.filled(n_rows), lanes.load(numbers)), zeros, ones
            )
            n_rows, score = n_rows - LANES, zeros
            for row in range(len(members)):
                fired = real
                for column in members[row]:
                    if column >= 0:
                        fired = lanes.multiply(fired, lanes.load(source + column * stride))
                # The outcome and its mass wait where the last two columns will go.
                lanes.store(out + (row - 2 if row > 1 else 2 * n_features + row) * stride, fired)
                score = lanes.multiply_add(lanes.filled(slopes[row]), fired, score)
            others = out + 2 * n_features * stride
            outcome, mass = lanes.load(others), lanes.load(others + stride)
            score = lanes.clipped(score, lanes.filled(-MOST_SCORE), lanes.filled(MOST_SCORE))
            odds = lanes.exp(score)
            expected = variance = cost = lanes.multiply(mass, odds)
            if not of_events:
                outcome, total = lanes.multiply(outcome, mass), lanes.add(ones, odds)
                expected, cost = (
                    lanes.divide(expected, total),
                    lanes.multiply(mass, lanes.log(total)),
                )
                variance = lanes.divide(expected, total)
            for feature in range(out, out + n_features * stride, stride):
                lanes.store(
                    feature + n_features * stride, lanes.multiply(lanes.load(feature), variance)
                )
            lanes.store(others + RESIDUAL * stride, lanes.subtract(outcome, expected))
            likelihood = lanes.subtract(lanes.multiply(outcome, score), cost)
            lanes.store(others + LIKELIHOOD * stride, likelihood)
