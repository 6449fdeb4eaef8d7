"""The one counting primitive: (rows, candidates, k values a row) -> k sums a candidate.

Each sum is, over the rows, the candidate's degree times one of the values: a class, a weight, an
event or a residual.

Rows lie in tiles shaped (block, column, chunk, lane), where a chunk is one vector: 16 degrees or
512 bits. Values are columns of these or of other tiles. Prefixes that differ only in their last
item are a family. Within a block, a stack holds the t-norm of each leading part of what a family
shares, and a mask of its live chunks, those not all zero. Extensions are summed over these alone.
"""

import math
from typing import Any

import numpy as np

from farm.compiling import in_place, inlined
from farm.mining import lanes, sweeps
from farm.mining.lanes import CHUNK_BYTES
from farm.mining.sweeps import BITS, LUKASIEWICZ, MIN, PRODUCT, SQUARES, WIDTH

__all__ = ["BITS", "MIN", "PRODUCT", "SQUARES"]
T_NORMS = {"product": PRODUCT, "min": MIN, "lukasiewicz": LUKASIEWICZ}
# A block's live chunks are the bits of one integer. The number is odd so that the same chunk of
# different items falls in different cache sets.
MOST_CHUNKS = 63
STOREY_BYTES = MOST_CHUNKS * CHUNK_BYTES
CHUNKS_AHEAD = 8  # fetched for each sweep
STOREYS, ITEMS, VALUES, ADDRESSES = range(4)
UNKNOWN = -1  # as a mask of live chunks
EVERY_ROW = -1  # stands in `values` for a column of ones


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
    prefixes, offsets, items = candidates
    items = np.ascontiguousarray(items, np.int32)
    value_tiles = tiles if value_tiles is None else value_tiles
    stack = empty_chunks(prefixes.shape[1] + 2, MOST_CHUNKS)
    if kind == BITS:
        stack[0].view(np.int32).fill(-1)
    else:
        stack[0] = 1
    # The live chunks of each storey, item and value, and then each value's address.
    scratch = np.empty((4, max(len(stack), len(values), tiles.shape[1])), np.int64)
    scratch[STOREYS, 0] = (1 << tiles.shape[2]) - 1
    sums = np.zeros((len(values), offsets[-1] - offsets[0]))
    addresses = tuple(own.ctypes.data for own in (tiles, value_tiles, stack, items, sums))
    sizes = len(tiles), *tiles.strides[:2], value_tiles.strides[0], sums.strides[0]
    sweeper = sweeps.sweeper(kind, int(values != (EVERY_ROW,)))
    columns = np.array(values, np.int64)
    _count(kind, sweeper.address, addresses, sizes, prefixes, offsets, columns, scratch)
    return sums


@in_place
def _count(
    kind: int,
    sweeper: int,
    addresses: Any,
    sizes: Any,
    prefixes: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
) -> None:
    block, own_values, ones, items, sums = addresses
    n_blocks, block_bytes, stride, value_block_bytes, sums_bytes = sizes
    every, depth = scratch[STOREYS, 0], prefixes.shape[1]
    stacked = depth - (depth > 0)
    top = ones + stacked * STOREY_BYTES
    spare = top + STOREY_BYTES
    for number in range(n_blocks):
        for item in range(scratch.shape[1]):
            scratch[ITEMS, item] = UNKNOWN
        for v in range(len(values)):
            value = ones if values[v] == EVERY_ROW else own_values + values[v] * stride
            scratch[VALUES, v] = sweeps.narrow(BITS, value, value, every, spare)
            scratch[ADDRESSES, v] = value
        first = shared = np.int64(0)  # a plain 0 would compile `_family` once more
        fetched = block_bytes * (number + 1 == n_blocks)
        while first < len(prefixes):
            for d in range(shared, stacked):
                source, column = ones + d * STOREY_BYTES, block + prefixes[first, d] * stride
                live, out = scratch[STOREYS, d], source + STOREY_BYTES
                scratch[STOREYS, d + 1] = sweeps.narrow(kind, source, column, live, out)
            stop, most, shared = _family(prefixes, offsets, first, stacked)
            # A family's prefixes end in much the same extensions. Taking a few from the end of
            # each in turn keeps those columns in the first-level cache.
            for done in range(0, most, WIDTH):
                for p in range(first, stop):
                    left = offsets[p + 1] - offsets[p] - done
                    if left <= 0:
                        continue
                    last, live = ones, scratch[STOREYS, stacked]
                    if depth:
                        item = prefixes[p, stacked]
                        last = block + item * stride
                        if scratch[ITEMS, item] == UNKNOWN:
                            scratch[ITEMS, item] = sweeps.narrow(BITS, last, last, every, spare)
                        live &= scratch[ITEMS, item]
                    if fetched < block_bytes:  # the next block comes in meanwhile
                        for _ in range(CHUNKS_AHEAD):
                            lanes.prefetch(block + block_bytes + fetched)
                            fetched += CHUNK_BYTES
                    width = left if left < WIDTH else WIDTH
                    c = offsets[p] + left - width
                    for v in range(len(values)):
                        prefix = top, last, scratch[ADDRESSES, v], live & scratch[VALUES, v]
                        cells = sums + v * sums_bytes + 8 * (c - offsets[0])
                        if prefix[3]:
                            sweeps.sweep(
                                sweeper, prefix, (block, stride, items + 4 * c, cells, width)
                            )
            first = stop
        block, own_values = block + block_bytes, own_values + value_block_bytes


@inlined
def _family(prefixes: np.ndarray, offsets: np.ndarray, first: Any, stacked: int) -> Any:
    """Its end, the most extensions of any of its prefixes, and the items that the next shares."""
    stop, most, shared = first, 0, stacked
    while stop < len(prefixes) and shared == stacked:
        size = offsets[stop + 1] - offsets[stop]
        stop, most, shared = stop + 1, size if size > most else most, 0
        while stop < len(prefixes) and shared < stacked:
            if prefixes[stop, shared] != prefixes[first, shared]:
                break
            shared += 1
    return stop, most, shared
