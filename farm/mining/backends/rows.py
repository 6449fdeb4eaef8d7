"""`Rows`: what the search needs of a table; and the tiles that hold one in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.lib.stride_tricks import as_strided

from farm.compiling import in_place
from farm.lanes import LANES
from farm.mining.candidates import Candidates, by_length, prefix_runs
from farm.mining.counting import BITS, EVERY_ROW, MOST_CHUNKS, count_tiles, empty_chunks
from farm.notices import progress
from farm.threads import even_slices, in_threads

CHUNK_BITS = 32 * LANES
# A task's work is counted in chunks visited. The most keeps Ctrl-C prompt, and the least
# repays the hand-over to a thread.
MOST_WORK, LEAST_WORK = 1 << 25, 1 << 18
FETCH_WORK = 4  # for a chunk that is not in cache, which is most of the cost of a few candidates
MOST_CANDIDATES = 1 << 15  # in a task
CACHED_BYTES = 1 << 23  # tiles up to this size stay in the processor's cache
# Rows, and cells, that `total` hands over at once. They are few because its work may copy them.
SHORTEST_RUN, LONGEST_RUN, RUN_CELLS = 1 << 15, 1 << 17, 1 << 21
PIECE_ROWS, PIECE_CELLS = 1 << 17, 1 << 23  # laid out at once
KEY_BITS = 64 - 17  # of a row's sort key, for items; the rest is its number in its piece
SAMPLED_FROM_ROWS = 300_000  # a shorter table has no sample
SAMPLE_ROWS, LEAST_SAMPLE_STEP = 1 << 18, 9

Work = Callable[["TiledRows"], np.ndarray]
Piece = Callable[[slice], np.ndarray]


class Rows(Protocol):
    """Anything that can sum candidates over its rows, wherever those are kept."""

    @property
    def n_rows(self) -> int: ...
    @property
    def n_items(self) -> int: ...
    @property
    def crisp(self) -> bool: ...
    @property
    def cached_chunks(self) -> int:
        """The chunks in a column, if the tiles are small enough to stay in cache; else 0."""
        ...

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        """Sums shaped (value, candidate), as `count_tiles` defines them."""
        ...

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        """The sum of `work` over short runs of rows, of which it reads only those `columns`."""
        ...

    def sample(self) -> "Rows | None":
        """Every k-th row, from which to estimate before a pass over them all.

        None where a pass is cheap enough, or where the rows are not at hand.
        """
        ...


@dataclass(frozen=True)
class TiledRows:
    """Degrees or bits in memory, in the layout that `count_tiles` reads."""

    tiles: np.ndarray  # float32 (block, column, chunk, lane)
    n_rows: int
    crisp: bool
    places: np.ndarray | None = None  # if only some columns are here, each one's number

    def __sizeof__(self) -> int:
        return int(self.tiles.nbytes)  # by which Dask sends the work to the tiles

    @property
    def n_items(self) -> int:
        return int(self.tiles.shape[1])

    @property
    def cached_chunks(self) -> int:
        is_small = len(self.tiles) == 1 or self.tiles.nbytes <= CACHED_BYTES
        return len(self.tiles) * self.tiles.shape[2] if is_small else 0

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        block_rows = self.tiles[0, 0].size * (32 if self.crisp else 1)

        def of_run(blocks: slice) -> np.ndarray:
            n_rows = min(blocks.stop * block_rows, self.n_rows) - blocks.start * block_rows
            return work(replace(self, tiles=self.tiles[blocks], n_rows=n_rows))

        run_rows = min(LONGEST_RUN, max(SHORTEST_RUN, RUN_CELLS // max(1, len(columns))))
        is_shared = self.n_rows > SHORTEST_RUN or self.n_rows * len(columns) > RUN_CELLS
        half = -(-len(self.tiles) // 2) if is_shared else len(self.tiles)
        runs = even_slices(len(self.tiles), max(1, min(half, run_rows // block_rows)))
        if len(runs) == 1:
            return work(self)
        return reduce(np.add, in_threads(of_run, runs, n_jobs))

    def sample(self) -> "TiledRows | None":
        if not (step := sample_step(self)):
            return None
        whole_blocks = self.tiles[:-1].reshape(len(self.tiles) - 1, self.n_items, -1)
        degrees = whole_blocks[:, :, ::step].swapaxes(0, 1).reshape(self.n_items, -1)
        return TiledRows(tiled(degrees, MOST_CHUNKS), degrees.shape[1], False)

    def placed(self, columns: np.ndarray) -> np.ndarray:
        """The table's `columns`, as numbered in these tiles. Padding stays -1."""
        if self.places is None:
            return columns
        return np.append(self.places, -1)[columns].astype(np.int32)

    def degrees(self, columns: np.ndarray) -> np.ndarray:
        """A float32 copy shaped (column, row), with rows in the order of the tiles."""
        chosen = self.tiles.swapaxes(0, 1)[self.placed(columns)]
        flat = chosen.reshape(len(columns), self.tiles[:, 0].size)
        if self.crisp:
            flat = np.unpackbits(flat.view(np.uint8), axis=1, bitorder="little").astype(np.float32)
        return np.asarray(flat[:, : self.n_rows])

    def in_degrees(self, columns: np.ndarray) -> "TiledRows":
        """Bits cannot be multiplied by a value, so these columns become degrees."""
        if not self.crisp:
            return self
        places = np.full(columns.max(initial=0) + 1, -1)
        places[columns] = np.arange(len(columns))
        chunks = min(-(-self.n_rows // LANES), MOST_CHUNKS)
        return TiledRows(tiled(self.degrees(columns), chunks), self.n_rows, False, places)

    def beside(self, values: np.ndarray) -> np.ndarray:
        """Values shaped (value, row), as tiles that match these."""
        return tiled(values, self.tiles.shape[2])

    def count_against(
        self,
        candidates: Candidates,
        kind: int,
        value_tiles: np.ndarray,
        values: tuple[int, ...] = (),
    ) -> np.ndarray:
        """Like `count`, with values from other tiles: by default, each of their columns."""
        placed = self.placed(candidates.prefixes), candidates.offsets, self.placed(candidates.items)
        values = values or tuple(range(value_tiles.shape[1]))
        return count_tiles(self.tiles, placed, kind, values, value_tiles)

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        prefixes, offsets, items = candidates

        def count_task(task: tuple[slice, slice]) -> np.ndarray:
            run, blocks = task
            some = prefixes[run], offsets[run.start : run.stop + 1], items
            return count_tiles(self.tiles[blocks], some, BITS if self.crisp else kind, values)

        tasks = self._tasks(candidates, len(values))
        if len(tasks) == 1:
            return count_task(tasks[0])
        sums = np.zeros((len(values), len(items)))
        for done, part in enumerate(in_threads(count_task, tasks, n_jobs)):
            run = tasks[done][0]
            sums[:, offsets[run.start] : offsets[run.stop]] += part
            progress(f"Counting itemsets of {candidates.length}", done + 1, len(tasks))
        return sums

    def _tasks(self, candidates: Candidates, passes: int) -> list[tuple[slice, slice]]:
        """(prefixes, blocks) pairs. They depend on sizes alone, so sums never depend on threads."""
        n_blocks, _, chunks, _ = self.tiles.shape
        size = len(candidates.items)
        work = size * passes * chunks * n_blocks
        if self.cached_chunks:  # all the blocks at once, so that no sum depends on its batch
            n_runs = max(-(-size // (2 * MOST_CANDIDATES)), -(-work // (2 * MOST_WORK)))
            if n_runs <= 1:
                return [(slice(0, len(candidates.prefixes)), slice(None))]
            return [(run, slice(None)) for run in prefix_runs(candidates.offsets, n_runs)]
        per_task = min(MOST_WORK, max(LEAST_WORK, work // 16))
        n_runs = max(-(-size // MOST_CANDIDATES), -(-work // (per_task * n_blocks)))
        tasks = []
        for run in prefix_runs(candidates.offsets, n_runs):
            n_sums = int(candidates.offsets[run.stop] - candidates.offsets[run.start]) * passes
            per_block = max(n_sums, FETCH_WORK * min(n_sums * candidates.length, self.n_items))
            most_blocks = max(1, per_task // max(1, per_block * chunks))
            tasks += [(run, blocks) for blocks in even_slices(n_blocks, most_blocks)]
        return tasks


class WeightedRows:
    """Rows with sample weights, which are their column `weight`. `n_rows` is the weights' sum."""

    crisp = False

    def __init__(self, rows: Rows, weight: int, n_rows: Any) -> None:
        self.rows, self.weight, self.n_rows = rows, weight, n_rows
        self.n_items, self.cached_chunks = rows.n_items, rows.cached_chunks

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        """Each of `values` is an item that joins the candidate, and the weight multiplies both."""
        joined = (candidates if v == EVERY_ROW else candidates.each_with(v) for v in values)
        return np.vstack([self.rows.count(each, kind, (self.weight,), n_jobs) for each in joined])

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        return self.rows.total(work, columns, n_jobs)

    def sample(self) -> Rows | None:
        sample = self.rows.sample()
        return sample and WeightedRows(sample, self.weight, self.n_rows)


def count_members(
    rows: Rows, members: np.ndarray, kind: int, n_jobs: int, values: tuple[int, ...] = (EVERY_ROW,)
) -> np.ndarray:
    """Sums shaped (value, itemset). Padding may stand anywhere in a row."""
    sums = np.empty((len(values), len(members)))
    for chosen, candidates in by_length(members):
        sums[:, chosen] = rows.count(candidates, kind, values, n_jobs)
    return sums


def sample_step(rows: Rows) -> int | None:
    """The k of `Rows.sample`. None for bits or few rows, where a whole pass is cheap."""
    if rows.n_rows < SAMPLED_FROM_ROWS or rows.crisp:
        return None
    return max(LEAST_SAMPLE_STEP, rows.n_rows // SAMPLE_ROWS)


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
    """Tiles from `piece(rows)`, which gives degrees shaped (item, row) for a slice of rows.

    Going piece by piece, the degrees never all exist twice in memory. Rows are sorted by the
    items in `first`, which most counts involve, and then by the others; with None they keep their
    order. NaN is 0. `check` is called with any slice of rows that has a value outside 0 to 1.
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
            order = row_order(degrees := _contiguous_by_item(degrees), first)
            is_wrong = _fill_degrees(
                flat, *_flat_view(degrees), order, np.empty(len(order), np.float32)
            )
        if check and is_wrong:
            check(rows)

    for done, _ in enumerate(in_threads(fill, pieces, n_jobs)):
        progress("Laying out rows", done + 1, len(pieces))
    return TiledRows(tiles, n_rows, crisp)


def empty_tiles(
    n_rows: int, n_items: int, crisp: bool, reused: bool = False
) -> tuple[np.ndarray, int]:
    """Tiles with room for the rows, and the number of rows in a block."""
    chunk_rows = CHUNK_BITS if crisp else LANES
    n_chunks = -(-n_rows // chunk_rows)
    n_blocks = -(-n_chunks // MOST_CHUNKS)
    chunks = -(-n_chunks // n_blocks) | 1
    return empty_chunks(-(-n_chunks // chunks), n_items, chunks, reused=reused), chunks * chunk_rows


def tiled(values: np.ndarray, chunks: int) -> np.ndarray:
    """Values shaped (column, row) as tiles with `chunks` chunks a block, padded with zeros."""
    whole, rest = divmod(values.shape[1], width := chunks * LANES)
    tiles = empty_chunks(whole + bool(rest), len(values), chunks)
    flat = tiles.reshape(len(tiles), len(values), width)
    flat[:whole] = values[:, : whole * width].reshape(len(values), whole, width).swapaxes(0, 1)
    flat[whole:, :, :rest], flat[whole:, :, rest:] = values[:, whole * width :], 0
    return tiles


def row_order(degrees: np.ndarray, first: Sequence[int] | None) -> np.ndarray:
    """An order of rows in which zeros run together, so that many chunks can be skipped."""
    if first is None:
        return np.arange(degrees.shape[1], dtype=np.uint32)
    present = (degrees[:, :: max(1, degrees.shape[1] // 256)] > 0).mean(axis=1)
    imbalance = np.abs(present - 0.4)
    imbalance[list(first)] -= 1
    splitting_first = np.argsort(imbalance, kind="stable")[:KEY_BITS]
    keys = np.zeros(degrees.shape[1], np.uint64)
    _fill_keys(keys, *_flat_view(degrees), splitting_first)
    keys.sort()
    return (keys & np.uint64((1 << 64 - KEY_BITS) - 1)).astype(np.uint32)


def _fill_bits(tiles: np.ndarray, packed: np.ndarray) -> None:
    width = tiles.shape[2]
    for number, block in enumerate(tiles):
        part = packed[:, number * width : (number + 1) * width]
        block[:, : part.shape[1]] = part
        block[:, part.shape[1] :] = 0


def _contiguous_by_item(degrees: np.ndarray) -> np.ndarray:
    """With each item's degrees adjacent in memory. A slice of a frame's rows needs no copy."""
    step, size = degrees.strides
    is_ready = degrees.dtype in (np.float32, float) and size == degrees.itemsize
    return degrees if is_ready and step > 0 == step % size else degrees.astype(np.float32, "C")


def _flat_view(degrees: np.ndarray) -> tuple[np.ndarray, int]:
    """One flat view, and the step from item to item: numba is slow on any other layout."""
    step = degrees.strides[0] // degrees.itemsize
    span = (len(degrees) - 1) * step + degrees.shape[1]
    return as_strided(degrees, (span,), (degrees.itemsize,), writeable=False), step


@in_place
def _fill_keys(keys: np.ndarray, degrees: np.ndarray, step: int, items: np.ndarray) -> None:
    """Sort keys: the Gray-code rank of a row's nonzero items, so that neighbours differ little."""
    one = np.uint64(1)
    for item in items:
        item_degrees = degrees[item * step :]
        for row in range(len(keys)):
            keys[row] = keys[row] << one | (keys[row] ^ np.uint64(item_degrees[row] > 0)) & one
    for row in range(len(keys)):
        keys[row] = keys[row] << np.uint64(64 - KEY_BITS) | np.uint64(row)


@in_place
def _fill_degrees(
    tiles: np.ndarray, degrees: np.ndarray, step: int, order: np.ndarray, column: np.ndarray
) -> bool:
    """Copy degrees to tiles, with the rows in `order`. Tell whether any lies outside 0 to 1.

    Each item is first read straight through into `column`, so that the shuffle hits the cache.
    """
    width, is_wrong = tiles.shape[2], False
    for item in range(tiles.shape[1]):
        item_degrees = degrees[item * step :]
        for row in range(len(column)):
            degree = np.float32(item_degrees[row])
            column[row] = degree if degree == degree else np.float32(0)
            is_wrong |= bool((degree < 0) | (degree > 1))
        for block in range(len(tiles)):
            rows, tile = order[block * width : (block + 1) * width], tiles[block, item]
            for i in range(len(rows)):
                tile[i] = column[rows[i]]
            for i in range(len(rows), width):
                tile[i] = 0
    return is_wrong


FIRST_DERIVED = 1 << 24  # the number of the first, which is beyond any stored column's


class Formula(NamedTuple):
    function: Callable[..., np.ndarray]
    sources: tuple[int, ...]  # the stored columns that it takes


@dataclass(frozen=True)
class Derived:
    formulas: tuple[Formula, ...] = ()

    def adding(self, formulas: list[Formula]) -> tuple["Derived", list[int]]:
        """Also gives the new columns' numbers."""
        start = FIRST_DERIVED + len(self.formulas)
        return Derived((*self.formulas, *formulas)), [start + at for at in range(len(formulas))]

    def total(self, rows: Rows, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        """As `Rows.total`, where `columns` may be derived ones too."""
        stored, derived = columns[columns < FIRST_DERIVED], columns[columns >= FIRST_DERIVED]
        if not len(derived):
            return rows.total(work, columns, n_jobs)
        sources = [source for at in derived - FIRST_DERIVED for source in self.formulas[at].sources]
        extended = partial(self._extended, work, stored, derived)
        return rows.total(extended, np.union1d(stored, sources), n_jobs)

    def _extended(
        self, work: Work, stored: np.ndarray, derived: np.ndarray, rows: TiledRows
    ) -> np.ndarray:
        columns = np.r_[stored, derived]
        tiles = empty_chunks(len(rows.tiles), len(columns), rows.tiles.shape[2], reused=True)
        tiles[:, : len(stored)] = rows.tiles[:, rows.placed(stored)]
        for place, at in enumerate((derived - FIRST_DERIVED).tolist(), len(stored)):
            function, sources = self.formulas[at]
            tiles[:, place] = function(*(rows.tiles[:, c] for c in rows.placed(np.array(sources))))
        return work(_Gathered(tiles, rows.n_rows, False, columns))


NONE_DERIVED = Derived()


class _Gathered(TiledRows):
    """Its `places` list the columns that it holds, in rising order."""

    def placed(self, columns: np.ndarray) -> np.ndarray:
        assert self.places is not None
        return np.where(columns < 0, -1, self.places.searchsorted(columns)).astype(np.int32)
