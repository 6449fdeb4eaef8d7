"""A regression's broken lines, summed by the interval in which each row lies.

A row lies between two knots of a line, so of its many features only two are news. Summing those,
and working out the features' sums at the end, takes a tenth of the time of a matrix product.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from farm import lanes
from farm.compiling import in_place
from farm.lanes import CHUNK_BYTES, LANES
from farm.mining.backends.rows import FIRST_DERIVED, TiledRows
from farm.mining.counting import empty_chunks

FIRST_RAMP, MOST_KNOTS = 4 * FIRST_DERIVED, 64  # ramps are numbered beyond every column


class Line(NamedTuple):
    """Features that are straight between the `knots` of 1 x the first column + 2 x the next..."""

    features: tuple[int, ...]
    columns: tuple[int, ...]
    knots: np.ndarray
    basis: np.ndarray  # each feature's value at each knot

    @classmethod
    def of_ramps(cls, column: int, knots: np.ndarray) -> "Line":
        """Each rises from 0 at one knot to 1 at the next."""
        first, size = FIRST_RAMP + MOST_KNOTS * column, len(knots)
        return cls(tuple(range(first, first + size - 1)), (column,), knots, np.tri(size).T[1:])

    @classmethod
    def of_terms(cls, columns: Sequence[int]) -> "Line":
        """Of which a row has none, one, or two neighbours whose degrees add up to 1."""
        size = len(columns) + 1
        return cls(tuple(columns), tuple(columns), np.arange(size, dtype=float), np.eye(size)[1:])


def _starts(lines: Sequence[Line]) -> np.ndarray:
    return np.cumsum([0, *(len(line.knots) for line in lines)])


def located(rows: TiledRows, lines: Sequence[Line], slopes: Sequence[np.ndarray]) -> np.ndarray:
    """Tiles of each row's score from all the lines, and then of its place on each."""
    tiles = empty_chunks(len(rows.tiles), 1 + len(lines), rows.tiles.shape[2], reused=True)
    tiles[:, 0], base = 0, 0.0
    for number, (line, coefficients) in enumerate(zip(lines, slopes, strict=True), 1):
        heights = coefficients @ line.basis
        pieces = np.array([line.knots[:-1], 1 / np.diff(line.knots), np.diff(heights)], np.float32)
        _locate(
            (rows.tiles.ctypes.data, tiles.ctypes.data),
            (len(tiles), *rows.tiles.strides[:2], tiles.strides[0], number),
            rows.placed(np.array(line.columns, np.int32)),
            pieces,
        )
        base += heights[0]
    tiles[:, 0] += base
    return tiles


@in_place
def _locate(addresses: Any, sizes: Any, columns: np.ndarray, pieces: np.ndarray) -> None:
    (source, out), (n_blocks, block_bytes, stride, out_bytes, number) = addresses, sizes
    zeros, ones = lanes.filled(0), lanes.filled(1)
    for _ in range(n_blocks):
        for at in range(0, stride, CHUNK_BYTES):
            value, place, score = zeros, zeros, lanes.load(out + at)
            for k in range(len(columns)):
                degrees = lanes.load(source + at + columns[k] * stride)
                value = lanes.multiply_add(lanes.filled(k + 1), degrees, value)
            for k in range(pieces.shape[1]):
                beyond = lanes.subtract(value, lanes.filled(pieces[0, k]))
                ramp = lanes.clipped(
                    lanes.multiply(beyond, lanes.filled(pieces[1, k])), zeros, ones
                )
                place = lanes.add(place, ramp)
                score = lanes.multiply_add(lanes.filled(pieces[2, k]), ramp, score)
            lanes.store(out + at, score)
            lanes.store(out + at + number * stride, place)
        source, out = source + block_bytes, out + out_bytes


def line_sums(
    lines: Sequence[Line], places: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the lines' features: with each other, times the first of the `values`; and with those.

    `places` and `values` are tiles, the first as `located` gives them less the score.
    """
    starts, (n_blocks, n_values, *_) = _starts(lines), values.shape
    places, values = (tiles.reshape(*tiles.shape[:2], -1) for tiles in (places, values))
    chunks = -(-n_values // LANES)
    by_row, by_knot = (empty_chunks(size, chunks) for size in (values.shape[2], starts[-1]))
    by_row, by_knot = by_row.reshape(len(by_row), -1), by_knot.reshape(len(by_knot), -1)
    by_row[:], products = 0, np.zeros((starts[-1], starts[-1]))
    sums = np.zeros((starts[-1], n_values))
    knots, shares = np.empty(places.shape[1:], np.uint32), np.empty(places.shape[1:], np.float32)
    for block in range(n_blocks):  # float32 within a block, as in counting
        by_row[:, :n_values], by_knot[:] = values[block].T, 0
        _add_block(
            places[block], starts, knots, shares, values[block, 0], by_row, by_knot, products
        )
        sums += by_knot[:, :n_values]
    basis = np.zeros((sum(len(line.features) for line in lines), starts[-1]))
    ends = np.cumsum([0, *(len(line.features) for line in lines)])
    for line, rows, columns in zip(lines, pairwise(ends), pairwise(starts), strict=True):
        basis[slice(*rows), slice(*columns)] = line.basis
    return basis @ (np.triu(products) + np.triu(products, 1).T) @ basis.T, basis @ sums


@in_place
def _add_block(
    places: Any,
    starts: Any,
    knots: Any,
    shares: Any,
    weights: Any,
    by_row: Any,
    by_knot: Any,
    products: Any,
) -> None:
    """Share each row between the two knots about it. `products` gains its upper triangle."""
    n_lines, n_rows, width = len(places), len(weights), by_row.strides[0]
    one = np.uint32(1)
    for line in range(n_lines):
        last = starts[line + 1] - starts[line] - 2
        for row in range(n_rows):
            below = min(np.int32(places[line, row]), last)
            knots[line, row] = starts[line] + below
            shares[line, row] = places[line, row] - np.float32(below)
        for row in range(n_rows):
            source, out = by_row.ctypes.data + row * width, by_knot.ctypes.data
            out, share = out + knots[line, row] * np.uint64(width), lanes.filled(shares[line, row])
            for at in range(0, width, CHUNK_BYTES):
                whole = lanes.load(np.uint64(source) + np.uint64(at))
                upper, low = lanes.multiply(whole, share), out + np.uint64(at)
                high = low + np.uint64(width)
                lanes.store(low, lanes.add(lanes.load(low), lanes.subtract(whole, upper)))
                lanes.store(high, lanes.add(lanes.load(high), upper))
        for other in range(line + 1):
            for row in range(n_rows):
                a, b, share = knots[other, row], knots[line, row], np.float64(shares[line, row])
                upper = np.float64(weights[row]) * shares[other, row]
                lower = weights[row] - upper
                products[a, b] += lower - lower * share
                products[a, b + one] += lower * share
                products[a + one, b] += upper - upper * share
                products[a + one, b + one] += upper * share
