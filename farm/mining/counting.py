"""The one counting primitive: (rows, candidates, k values a row) -> k sums a candidate.

Each sum is, over the rows, the candidate's degree times one of the values: a class, a weight, an
event or a residual.

Rows lie in tiles shaped (block, column, chunk, lane), where a chunk is one vector: 16 degrees or
512 bits. Values are columns of these or of other tiles. Within a block, a stack holds the t-norm of
each leading part of the current prefix, and a mask of its live chunks, those not all zero.
Extensions are summed over these alone.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from farm.compiling import inlined, kernel
from farm.mining import lanes

PRODUCT, MIN, LUKASIEWICZ = range(3)
T_NORMS = {"product": PRODUCT, "min": MIN, "lukasiewicz": LUKASIEWICZ}
SQUARES = 3  # sums the square of each row's product, which gives an itemset's variance
BITS = 4
CHUNK_BYTES = 4 * lanes.LANES
# A block's live chunks are the bits of one integer. The number is odd so that the same chunk of
# different items falls in different cache sets.
MOST_CHUNKS = 63
STOREY_BYTES = MOST_CHUNKS * CHUNK_BYTES
Address = np.int64
EVERY_ROW = -1  # stands in `values` for a column of ones


@inlined
def _meet(kind: int, a: Any, b: Any) -> Any:
    if kind == BITS:
        return lanes.shared_bits(a, b)
    if kind == MIN:
        return lanes.minimum(a, b)
    if kind == LUKASIEWICZ:
        shortfall = lanes.subtract(lanes.filled(1), a)
        return lanes.subtract(lanes.maximum(b, shortfall), shortfall)
    return lanes.multiply(a, b)


@inlined
def _add_meet(kind: int, total: Any, prefix: Any, item: Any, value: Any) -> Any:
    """Under product and for bits, the prefix has met the value already."""
    if kind == PRODUCT:
        return lanes.multiply_add(prefix, item, total)
    both = _meet(kind, prefix, item)
    if kind == BITS:
        return lanes.add_bit_counts(total, both)
    return lanes.multiply_add(lanes.multiply(both, both) if kind == SQUARES else both, value, total)


@inlined
def _narrow(kind: int, source: Address, live: Any, column: Address) -> Any:
    """Fill the stack's next storey with the t-norm of this one and a column; give its live mask."""
    still_live = 0
    while live:
        chunk = lanes.lowest_bit(live)
        live &= live - 1
        place = chunk * CHUNK_BYTES
        both = _meet(kind, lanes.load(source + place), lanes.load(column + place))
        lanes.store(source + STOREY_BYTES + place, both)
        still_live |= lanes.any_set(both) << chunk
    return still_live


@inlined
def _live_chunks(column: Address, chunks: int) -> Any:
    live = 0
    for chunk in range(chunks):
        live |= lanes.any_set(lanes.load(column + chunk * CHUNK_BYTES)) << chunk
    return live


@inlined
def _sum_four(
    kind: int, weighed: bool, source: Address, values: Address, live: Any, columns: Any
) -> Any:
    """Sum four extensions in one pass, so that the prefix is loaded once."""
    a = b = c = d = lanes.filled(0)
    while live:
        place = lanes.lowest_bit(live) * CHUNK_BYTES
        live &= live - 1
        prefix = lanes.load(source + place)
        value = lanes.load(values + place) if weighed else lanes.filled(1)
        if weighed and kind in (PRODUCT, BITS):
            prefix = _meet(kind, prefix, value)
        a = _add_meet(kind, a, prefix, lanes.load(columns[0] + place), value)
        b = _add_meet(kind, b, prefix, lanes.load(columns[1] + place), value)
        c = _add_meet(kind, c, prefix, lanes.load(columns[2] + place), value)
        d = _add_meet(kind, d, prefix, lanes.load(columns[3] + place), value)
    if kind == BITS:
        a, b = lanes.counts_as_floats(a), lanes.counts_as_floats(b)
        c, d = lanes.counts_as_floats(c), lanes.counts_as_floats(d)
    return lanes.totals(a, b, c, d)


@inlined
def _count(
    kind: Any,
    weighed: Any,
    tiles: np.ndarray,
    weighing: Any,
    candidates: Any,
    scratch: Any,
    sums: Any,
) -> None:
    (prefixes, offsets, items), (value_tiles, values) = candidates, weighing
    vectors, live, value_live = scratch
    stack, stride, depth = np.int64(vectors.ctypes.data), tiles.strides[1], prefixes.shape[1]
    top = stack + depth * STOREY_BYTES
    for block_number in range(len(tiles)):
        block = np.int64(tiles.ctypes.data) + block_number * tiles.strides[0]
        own_values = np.int64(value_tiles.ctypes.data) + block_number * value_tiles.strides[0]
        for v in range(len(values) if weighed else 0):
            value = stack if values[v] == EVERY_ROW else own_values + values[v] * stride
            value_live[v] = _live_chunks(value, tiles.shape[2])
        for p in range(len(prefixes)):
            shared = 0
            while p > 0 and shared < depth and prefixes[p, shared] == prefixes[p - 1, shared]:
                shared += 1
            for d in range(shared, depth):
                column = block + prefixes[p, d] * stride
                live[d + 1] = _narrow(kind, stack + d * STOREY_BYTES, live[d], column)
            last = offsets[p + 1] - 1
            for v in range(len(values) if weighed else 1):
                mask = live[depth] & value_live[v] if weighed else live[depth]
                if not mask:
                    continue
                value = stack if values[v] == EVERY_ROW else own_values + values[v] * stride
                first = v * sums.shape[1] - offsets[0]
                for c in range(offsets[p], last + 1, 4):
                    columns = (
                        block + items[np.uint64(c)] * stride,
                        block + items[np.uint64(min(c + 1, last))] * stride,
                        block + items[np.uint64(min(c + 2, last))] * stride,
                        block + items[np.uint64(min(c + 3, last))] * stride,
                    )
                    found = _sum_four(kind, weighed, top, value, mask, columns)
                    for i in range(4):  # the spare ones add 0, which is quicker than a branch
                        sums.flat[np.uint64(first + c + i)] += found[i] * np.float32(c + i <= last)


@cache
def _counter(kind: int, weighed: bool) -> Callable[..., None]:
    """`_count` with these two constant, so no inner loop tests them. Only those in use compile."""

    def count(tiles: Any, weighing: Any, candidates: Any, scratch: Any, sums: Any) -> None:
        _count(np.int64(kind), np.bool_(weighed), tiles, weighing, candidates, scratch, sums)

    count.__qualname__ = f"count_{kind}_{weighed}"  # which names its cache file
    return kernel(count)


def empty_chunks(*shape: int) -> np.ndarray:
    """Room for chunks, shaped (*shape, lane), none of which straddles two cache lines."""
    room = np.empty((math.prod(shape) + 1) * lanes.LANES, np.float32)
    start = -room.ctypes.data % CHUNK_BYTES // room.itemsize
    return room[start : start + len(room) - lanes.LANES].reshape(*shape, lanes.LANES)


def count_tiles(
    tiles: np.ndarray,
    candidates: tuple[np.ndarray, np.ndarray, np.ndarray],
    kind: int,
    values: tuple[int, ...],
    value_tiles: np.ndarray | None = None,
) -> np.ndarray:
    """Sums shaped (value, candidate). `values` are columns of `value_tiles`, or `EVERY_ROW`."""
    prefixes, offsets, _ = candidates
    storeys, chunks = prefixes.shape[1] + 1, tiles.shape[2]
    vectors = empty_chunks(storeys, MOST_CHUNKS)
    if kind == BITS:
        vectors[0].view(np.int32).fill(-1)
    else:
        vectors[0] = 1
    scratch = vectors, np.full(storeys, (1 << chunks) - 1), np.empty(len(values), np.int64)
    sums = np.zeros((len(values), offsets[-1] - offsets[0] + 3))
    weighing = tiles if value_tiles is None else value_tiles, np.array(values, np.int64)
    _counter(kind, values != (EVERY_ROW,))(tiles, weighing, candidates, scratch, sums)
    return sums[:, :-3]
