"""The one counting primitive: (blocks of rows, candidates) -> sums.

Rows lie in tiles shaped (block, item, chunk, lane), where a chunk is one vector: 16 degrees or
512 bits. Within a block, a stack holds the t-norm of each leading part of the current prefix,
and a mask of its live chunks, those not all zero. Extensions are summed over these alone.
"""

import math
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
EVERY_ROW = -1  # stands in `given` for no item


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
def _add_meet(kind: int, total: Any, a: Any, b: Any) -> Any:
    if kind == PRODUCT:
        return lanes.multiply_add(a, b, total)
    both = _meet(kind, a, b)
    if kind == BITS:
        return lanes.add_bit_counts(total, both)
    if kind == SQUARES:
        return lanes.multiply_add(both, both, total)
    return lanes.add(total, both)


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
def _sum_four(kind: int, source: Address, live: Any, columns: tuple[Address, ...]) -> Any:
    """Sum four extensions in one pass, so that the prefix is loaded once."""
    a = b = c = d = lanes.filled(0)
    while live:
        place = lanes.lowest_bit(live) * CHUNK_BYTES
        live &= live - 1
        prefix = lanes.load(source + place)
        a = _add_meet(kind, a, prefix, lanes.load(columns[0] + place))
        b = _add_meet(kind, b, prefix, lanes.load(columns[1] + place))
        c = _add_meet(kind, c, prefix, lanes.load(columns[2] + place))
        d = _add_meet(kind, d, prefix, lanes.load(columns[3] + place))
    if kind == BITS:
        a, b = lanes.counts_as_floats(a), lanes.counts_as_floats(b)
        c, d = lanes.counts_as_floats(c), lanes.counts_as_floats(d)
    return lanes.totals(a, b, c, d)


@inlined
def _count(
    kind: Any,
    tiles: np.ndarray,
    given: int,
    candidates: tuple[np.ndarray, np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray],
    sums: np.ndarray,
) -> None:
    prefixes, offsets, items = candidates
    vectors, live = scratch
    stack, stride, depth = np.int64(vectors.ctypes.data), tiles.strides[1], prefixes.shape[1]
    top = stack + (depth + 1) * STOREY_BYTES
    for block_number in range(len(tiles)):
        block = np.int64(tiles.ctypes.data) + block_number * tiles.strides[0]
        if given != EVERY_ROW:
            live[1] = _narrow(kind, stack, live[0], block + given * stride)
        if not live[1]:
            continue
        for p in range(len(prefixes)):
            shared = 0
            while p > 0 and shared < depth and prefixes[p, shared] == prefixes[p - 1, shared]:
                shared += 1
            for d in range(shared + 1, depth + 1):
                column = block + prefixes[p, d - 1] * stride
                live[d + 1] = _narrow(kind, stack + d * STOREY_BYTES, live[d], column)
            mask, last = live[depth + 1], offsets[p + 1] - 1
            if not mask:
                continue
            for c in range(offsets[p], last + 1, 4):
                columns = (
                    block + items[np.uint64(c)] * stride,
                    block + items[np.uint64(min(c + 1, last))] * stride,
                    block + items[np.uint64(min(c + 2, last))] * stride,
                    block + items[np.uint64(min(c + 3, last))] * stride,
                )
                found = _sum_four(kind, top, mask, columns)
                for i in range(4):  # the spare ones add 0, which is quicker than a branch
                    sums[np.uint64(c + i - offsets[0])] += found[i] * np.float32(c + i <= last)


@kernel
def _count_as(
    kind: int, tiles: np.ndarray, given: int, candidates: Any, scratch: Any, sums: np.ndarray
) -> None:
    """Each branch inlines `_count` with a constant, so no inner loop tests the kind.

    As a bare literal, the constant would make numba type `_count` five times over.
    """
    if kind == PRODUCT:
        _count(np.int64(PRODUCT), tiles, given, candidates, scratch, sums)
    elif kind == MIN:
        _count(np.int64(MIN), tiles, given, candidates, scratch, sums)
    elif kind == LUKASIEWICZ:
        _count(np.int64(LUKASIEWICZ), tiles, given, candidates, scratch, sums)
    elif kind == SQUARES:
        _count(np.int64(SQUARES), tiles, given, candidates, scratch, sums)
    else:
        _count(np.int64(BITS), tiles, given, candidates, scratch, sums)


def empty_chunks(*shape: int) -> np.ndarray:
    """Room for chunks, shaped (*shape, lane), none of which straddles two cache lines."""
    room = np.empty((math.prod(shape) + 1) * lanes.LANES, np.float32)
    start = -room.ctypes.data % CHUNK_BYTES // room.itemsize
    return room[start : start + len(room) - lanes.LANES].reshape(*shape, lanes.LANES)


def count_tiles(
    tiles: np.ndarray,
    candidates: tuple[np.ndarray, np.ndarray, np.ndarray],
    kind: int,
    given: tuple[int, ...],
) -> np.ndarray:
    """Sums shaped (given, candidate): each candidate together with each item in `given`."""
    prefixes, offsets, _ = candidates
    storeys, chunks = prefixes.shape[1] + 2, tiles.shape[2]
    vectors = empty_chunks(storeys, MOST_CHUNKS)
    if kind == BITS:
        vectors[:2].view(np.int32).fill(-1)
    else:
        vectors[:2] = 1
    scratch = vectors, np.full(storeys, (1 << chunks) - 1)
    sums = np.zeros((len(given), offsets[-1] - offsets[0] + 3))
    # An item overwrites the stack's second storey, so EVERY_ROW goes first.
    for row in sorted(range(len(given)), key=given.__getitem__):
        _count_as(kind, tiles, given[row], candidates, scratch, sums[row])
    return sums[:, :-3]
