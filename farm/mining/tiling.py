"""Lay degrees out in tiles for counting."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from farm.compiling import in_place
from farm.mining.counting import MOST_CHUNKS, empty_chunks
from farm.mining.lanes import LANES
from farm.mining.rows import TiledRows
from farm.notices import progress
from farm.threads import even_slices, in_threads

CHUNK_BITS = 32 * LANES
PIECE_ROWS, PIECE_CELLS = 1 << 17, 1 << 23
KEY_BITS = 64 - 17  # the rest of a sort key is the row's number in its piece

Piece = Callable[[slice], np.ndarray]


def empty_tiles(
    n_rows: int, n_items: int, crisp: bool, reused: bool = False
) -> tuple[np.ndarray, int]:
    """Tiles with room for the rows, and the number of rows in a block."""
    chunk_rows = CHUNK_BITS if crisp else LANES
    n_chunks = -(-n_rows // chunk_rows)
    n_blocks = -(-n_chunks // MOST_CHUNKS)
    chunks = -(-n_chunks // n_blocks) | 1
    return empty_chunks(-(-n_chunks // chunks), n_items, chunks, reused=reused), chunks * chunk_rows


def lay_out(
    piece: Piece,
    n_rows: int,
    n_items: int,
    *,
    crisp: bool,
    n_jobs: int,
    first: Sequence[int] | None = (),
    check: Callable[[slice], None] | None = None,
) -> TiledRows:
    """`piece(rows)` gives degrees shaped (item, row). They never all exist twice in memory.

    Rows are grouped by the items in `first` before any other: those that most counts involve.
    With None, they keep their order. NaN is 0. `check` is shown rows with a value outside 0 to 1.
    """
    tiles, block_rows = empty_tiles(n_rows, n_items, crisp)
    piece_rows = min(PIECE_ROWS, PIECE_CELLS // n_items, max(n_rows // 2 + block_rows, 1 << 15))
    pieces = even_slices(len(tiles), max(1, piece_rows // block_rows))

    def fill(blocks: slice) -> None:
        rows = slice(blocks.start * block_rows, min(blocks.stop * block_rows, n_rows))
        degrees = piece(rows)
        flat = tiles[blocks].reshape(blocks.stop - blocks.start, n_items, -1)
        if crisp:
            held = degrees if degrees.dtype == bool else degrees > 0
            _fill_bits(flat.view(np.uint8), np.packbits(held, axis=1, bitorder="little"))
            is_wrong = bool(check) and held is not degrees and bool((degrees != held).any())
        else:
            order = row_order(degrees := _in_lines(degrees), first)
            is_wrong = _fill_degrees(flat, *_line(degrees), order, np.empty(len(order), np.float32))
        if check and is_wrong:
            check(rows)

    for done, _ in enumerate(in_threads(fill, pieces, n_jobs)):
        progress("Laying out rows", done + 1, len(pieces))
    return TiledRows(tiles, n_rows, crisp)


def _fill_bits(tiles: np.ndarray, packed: np.ndarray) -> None:
    width = tiles.shape[2]
    for number, block in enumerate(tiles):
        part = packed[:, number * width : (number + 1) * width]
        block[:, : part.shape[1]] = part
        block[:, part.shape[1] :] = 0


def _in_lines(degrees: np.ndarray) -> np.ndarray:
    """With each item's degrees side by side. A run of rows in a frame needs no copy."""
    step, size = degrees.strides
    is_ready = degrees.dtype in (np.float32, float) and size == degrees.itemsize
    return degrees if is_ready and step > 0 == step % size else degrees.astype(np.float32, "C")


def _line(degrees: np.ndarray) -> tuple[np.ndarray, int]:
    """One flat view, and the step from item to item: numba is slow on any other layout."""
    step = degrees.strides[0] // degrees.itemsize
    span = (len(degrees) - 1) * step + degrees.shape[1]
    return as_strided(degrees, (span,), (degrees.itemsize,), writeable=False), step


def row_order(degrees: np.ndarray, first: Sequence[int] | None) -> np.ndarray:
    """An order of rows in which zeros run together, so that many chunks can be skipped."""
    if first is None:
        return np.arange(degrees.shape[1], dtype=np.uint32)
    present = (degrees[:, :: max(1, degrees.shape[1] // 256)] > 0).mean(axis=1)
    imbalance = np.abs(present - 0.4)
    imbalance[list(first)] -= 1
    splitting_first = np.argsort(imbalance, kind="stable")[:KEY_BITS]
    keys = np.zeros(degrees.shape[1], np.uint64)
    _fill_keys(keys, *_line(degrees), splitting_first)
    keys.sort()
    return (keys & np.uint64((1 << 64 - KEY_BITS) - 1)).astype(np.uint32)


@in_place
def _fill_keys(keys: np.ndarray, degrees: np.ndarray, step: int, items: np.ndarray) -> None:
    """Which items a row has, ranked as a Gray code: neighbours then differ in few items."""
    one = np.uint64(1)
    for item in items:
        own = degrees[item * step :]
        for row in range(len(keys)):
            keys[row] = keys[row] << one | (keys[row] ^ np.uint64(own[row] > 0)) & one
    for row in range(len(keys)):
        keys[row] = keys[row] << np.uint64(64 - KEY_BITS) | np.uint64(row)


@in_place
def _fill_degrees(
    tiles: np.ndarray, degrees: np.ndarray, step: int, order: np.ndarray, column: np.ndarray
) -> bool:
    """Whether a value lies outside 0 to 1. Each item is first read in order, which caches it."""
    width, is_wrong = tiles.shape[2], False
    for item in range(tiles.shape[1]):
        own = degrees[item * step :]
        for row in range(len(column)):
            degree = np.float32(own[row])
            column[row] = degree if degree == degree else np.float32(0)
            is_wrong |= bool((degree < 0) | (degree > 1))
        for block in range(len(tiles)):
            rows, tile = order[block * width : (block + 1) * width], tiles[block, item]
            for i in range(len(rows)):
                tile[i] = column[rows[i]]
            for i in range(len(rows), width):
                tile[i] = 0
    return is_wrong
