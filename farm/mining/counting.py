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

from farm.compiling import in_place
from farm.mining import lanes, sweeps
from farm.mining.lanes import CHUNK_BYTES
from farm.mining.sweeps import BITS, LUKASIEWICZ, MIN, PRODUCT, SQUARES, WIDTH

__all__ = ["BITS", "MIN", "PRODUCT", "SQUARES"]
T_NORMS = {"product": PRODUCT, "min": MIN, "lukasiewicz": LUKASIEWICZ}
# A block's live chunks are the bits of one integer. The number is odd so that the same chunk of
# different items falls in different cache sets.
MOST_CHUNKS = 63
STOREY_BYTES = MOST_CHUNKS * CHUNK_BYTES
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
    # Live chunks: of each storey, each value and each item.
    masks = np.empty((3, max(len(stack), len(values), tiles.shape[1])), np.int64)
    masks[0, 0] = (1 << tiles.shape[2]) - 1
    sums = np.zeros((len(values), offsets[-1] - offsets[0]))
    addresses = tuple(own.ctypes.data for own in (tiles, value_tiles, stack, items, sums))
    sizes = len(tiles), *tiles.strides[:2], value_tiles.strides[0], sums.strides[0]
    loops = sweeps.sweeper(kind, int(values != (EVERY_ROW,))).address
    _count(kind, loops, addresses, sizes, prefixes, offsets, np.array(values, np.int64), masks)
    return sums


@in_place
def _count(
    kind: int,
    loops: int,
    addresses: Any,
    sizes: Any,
    prefixes: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    masks: np.ndarray,
) -> None:
    block, own_values, ones, items, sums = addresses
    n_blocks, block_bytes, stride, value_block_bytes, sums_bytes = sizes
    n_prefixes, depth = prefixes.shape
    live, value_live, item_live = masks[0], masks[1], masks[2]
    every, stacked = live[0], depth - (depth > 0)
    top = ones + stacked * STOREY_BYTES
    spare = top + STOREY_BYTES
    for _ in range(n_blocks):
        for item in range(len(item_live)):
            item_live[item] = -1
        for v in range(len(values)):
            value = ones if values[v] == EVERY_ROW else own_values + values[v] * stride
            value_live[v] = sweeps.narrow(BITS, value, value, every, spare)
        first = shared = 0
        ahead = block + block_bytes
        while first < n_prefixes:
            for d in range(shared, stacked):
                source, column = ones + d * STOREY_BYTES, block + prefixes[first, d] * stride
                live[d + 1] = sweeps.narrow(kind, source, column, live[d], source + STOREY_BYTES)
            stop, most, shared = first, 0, stacked
            while stop < n_prefixes and shared == stacked:
                size = offsets[stop + 1] - offsets[stop]
                stop, most, shared = stop + 1, size if size > most else most, 0
                while (
                    stop < n_prefixes
                    and shared < stacked
                    and prefixes[stop, shared] == prefixes[first, shared]
                ):
                    shared += 1
            # A family's prefixes end in much the same extensions. Taking a few from the end of
            # each in turn keeps those columns in the first-level cache.
            done = 0
            while done < most:
                for p in range(first, stop):
                    left = offsets[p + 1] - offsets[p] - done
                    if left <= 0:
                        continue
                    last, prefix_live = ones, live[stacked]
                    if depth:
                        item = prefixes[p, stacked]
                        last = block + item * stride
                        if item_live[item] < 0:
                            item_live[item] = sweeps.narrow(BITS, last, last, every, spare)
                        prefix_live &= item_live[item]
                    if ahead < block + 2 * block_bytes:
                        for _ in range(8):
                            lanes.prefetch(ahead)
                            ahead += CHUNK_BYTES
                    width = left if left < WIDTH else WIDTH
                    c = offsets[p] + left - width
                    cells = sums + 8 * (c - offsets[0])
                    for v in range(len(values)):
                        value = ones if values[v] == EVERY_ROW else own_values + values[v] * stride
                        if prefix_live & value_live[v]:
                            prefix = top, last, value, prefix_live & value_live[v]
                            own = block, stride, items + 4 * c, cells + v * sums_bytes, width
                            sweeps.sweep(loops, prefix, own)
                done += WIDTH
            first = stop
        block, own_values = block + block_bytes, own_values + value_block_bytes
