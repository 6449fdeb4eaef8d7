"""The sums behind a test of one thing against an outcome, among rows weighted by other things.

With `w` a row's weight, `x` what is tested and `y` the outcome, each a product of columns, a test
has the sums in `NAMES`. Every row also counts as much as its mass.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from farm.compiling import inlined, kernel
from farm.mining import lanes
from farm.mining.counting import CHUNK_BYTES, MOST_CHUNKS, STOREY_BYTES, empty_chunks
from farm.mining.rows import TiledRows

NAMES = ("w", "wy", "ww", "www", "wwy", "wwyy", "wwyyy", "wx", "wxy", "wwx", "wwxx", "wwxxx")
SHARED = 7  # the first so many do not depend on what is tested
WEIGHT, OUTCOME, TESTED, SQUARE = (storey * STOREY_BYTES for storey in range(4))


def moments(
    weights: np.ndarray, tested: np.ndarray, outcomes: np.ndarray, mass: int, rows: TiledRows
) -> np.ndarray:
    """Shaped (test, name). A test is a row of each array: columns, with -1 for none.

    Neighbours with the same weights and outcome share most of the work.
    """
    fresh = np.r_[
        True, (np.diff(weights, axis=0).any(axis=1) | np.diff(outcomes, axis=0).any(axis=1))
    ]
    stack, sums = empty_chunks(4, MOST_CHUNKS), np.zeros((len(tested), len(NAMES)))
    # A product of no columns is 1 in each real row, and 0 in the padding.
    real = np.arange(rows.tiles[:, 0].size * (32 if rows.crisp else 1)) < rows.n_rows
    ones = (
        np.packbits(real, bitorder="little").view(np.float32)
        if rows.crisp
        else real.astype(np.float32)
    )
    tests = rows.placed(weights), rows.placed(tested), rows.placed(outcomes), fresh
    _summer(rows.crisp)(rows.tiles, ones.reshape(len(rows.tiles), -1), tests, mass, stack, sums)
    sums[:, :SHARED] = sums[np.flatnonzero(fresh)[np.cumsum(fresh) - 1], :SHARED]
    return sums


@inlined
def _times(bits: Any, a: Any, b: Any) -> Any:
    return lanes.shared_bits(a, b) if bits else lanes.multiply(a, b)


@inlined
def _plus(bits: Any, total: Any, a: Any) -> Any:
    return lanes.add_bit_counts(total, a) if bits else lanes.add(total, a)


@inlined
def _totals(bits: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    if bits:
        a, b = lanes.counts_as_floats(a), lanes.counts_as_floats(b)
        c, d = lanes.counts_as_floats(c), lanes.counts_as_floats(d)
    return lanes.totals(a, b, c, d)


@inlined
def _product(
    bits: Any, out: Any, ones: Any, live: Any, block: Any, stride: Any, members: Any
) -> Any:
    """Write the product of some columns in the `live` chunks. Give its address and mask."""
    source, nonzero = ones, live
    for member in members:
        if member >= 0:
            left, nonzero = live, 0
            while left:
                chunk = lanes.lowest_bit(left)
                left &= left - 1
                place = chunk * CHUNK_BYTES
                both = _times(
                    bits, lanes.load(source + place), lanes.load(block + member * stride + place)
                )
                lanes.store(out + place, both)
                nonzero |= lanes.any_set(both) << chunk
            source = out
    return source, nonzero


@inlined
def _sum_shared(
    bits: Any, stack: Any, w_at: Any, y_at: Any, mass_at: Any, live: Any, sums: Any
) -> None:
    """It leaves, each times the mass, `w` in `WEIGHT`, `wy` in `OUTCOME` and `ww` in `SQUARE`."""
    a = b = c = d = e = f = g = lanes.filled(0)
    while live:
        place = lanes.lowest_bit(live) * CHUNK_BYTES
        live &= live - 1
        alone, y = lanes.load(w_at + place), lanes.load(y_at + place)
        w = _times(bits, alone, lanes.load(mass_at + place))
        wy, ww = _times(bits, w, y), _times(bits, w, alone)
        wwy = _times(bits, ww, y)
        wwyy = _times(bits, wwy, y)
        lanes.store(stack + WEIGHT + place, w)
        lanes.store(stack + OUTCOME + place, wy)
        lanes.store(stack + SQUARE + place, ww)
        a, b, c = _plus(bits, a, w), _plus(bits, b, wy), _plus(bits, c, ww)
        d, e = _plus(bits, d, _times(bits, ww, alone)), _plus(bits, e, wwy)
        f, g = _plus(bits, f, wwyy), _plus(bits, g, _times(bits, wwyy, y))
    found = _totals(bits, a, b, c, d) + _totals(bits, e, f, g, g)
    for i in range(SHARED):
        sums[i] += found[i]


@inlined
def _sum_tested(bits: Any, stack: Any, x_at: Any, live: Any, sums: Any) -> None:
    a = b = c = d = e = lanes.filled(0)
    while live:
        place = lanes.lowest_bit(live) * CHUNK_BYTES
        live &= live - 1
        x = lanes.load(x_at + place)
        wwx = _times(bits, lanes.load(stack + SQUARE + place), x)
        wwxx = _times(bits, wwx, x)
        a = _plus(bits, a, _times(bits, lanes.load(stack + WEIGHT + place), x))
        b = _plus(bits, b, _times(bits, lanes.load(stack + OUTCOME + place), x))
        c, d, e = _plus(bits, c, wwx), _plus(bits, d, wwxx), _plus(bits, e, _times(bits, wwxx, x))
    found = _totals(bits, a, b, c, d) + _totals(bits, e, e, e, e)
    for i in range(5):
        sums[SHARED + i] += found[i]


@cache
def _summer(in_bits: Any) -> Callable[..., None]:
    def add_up(tiles: Any, ones: Any, tests: Any, mass: int, vectors: Any, sums: Any) -> None:
        weights, tested, outcomes, fresh = tests
        bits, stack, stride = np.bool_(in_bits), np.int64(vectors.ctypes.data), tiles.strides[1]
        every, live = (1 << tiles.shape[2]) - 1, 0
        for number in range(len(tiles)):
            block = np.int64(tiles.ctypes.data) + number * tiles.strides[0]
            real = np.int64(ones.ctypes.data) + number * ones.strides[0]
            for t in range(len(tested)):
                if fresh[t]:
                    w_at, live = _product(
                        bits, stack + WEIGHT, real, every, block, stride, weights[t]
                    )
                    y_at, _ = _product(
                        bits, stack + OUTCOME, real, live, block, stride, outcomes[t]
                    )
                    mass_at = real if mass < 0 else block + mass * stride
                    _sum_shared(bits, stack, w_at, y_at, mass_at, live, sums[t])
                if live:
                    x_at, held = _product(
                        bits, stack + TESTED, real, live, block, stride, tested[t]
                    )
                    _sum_tested(bits, stack, x_at, held, sums[t])

    add_up.__qualname__ = f"add_up_{in_bits}"  # which names its cache file
    return kernel(add_up)
