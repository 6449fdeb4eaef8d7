"""Count sparse baskets without expanding them to a table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from farm.compiling import kernel
from farm.memory import empty_array
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, MOST_CHUNKS
from farm.mining.rows import Rows, TiledRows, Work
from farm.mining.tiling import CHUNK_BITS, empty_tiles
from farm.threads import even_slices, run_all

BITSET_BYTES = 1 << 26  # bitsets beyond this are made a piece at a time, and not kept
PAIR_TABLE_CELLS = 1 << 20
TASK_BASKETS = 1 << 20


def basket_rows(starts: np.ndarray, items: np.ndarray, n_items: int, n_jobs: int) -> Rows:
    """Baskets in compressed-row form: as they are, or as bitsets where those are smaller."""
    sparse = SparseRows(starts, items, n_items)
    if n_items * sparse.n_rows > 8 * sparse.items.nbytes:
        return sparse
    return sparse.bitsets(slice(0, sparse.n_rows), np.arange(n_items, dtype=np.int32), n_jobs)


class SparseRows:
    """Only items that are still in the search ever become bitsets."""

    crisp = True
    is_small = False

    def __init__(self, starts: np.ndarray, items: np.ndarray, n_items: int) -> None:
        self.starts = starts.astype(np.int64, copy=False)
        self.items = items.astype(np.int32, copy=False)
        self.n_rows, self.n_items = len(starts) - 1, n_items
        self._places = np.full(n_items, -1, np.int32)  # each item's column in the kept bitsets
        self._kept: TiledRows | None = None

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        if values == (EVERY_ROW,) and candidates.length == 1:
            return _frequencies(self.items, self.n_items)[np.newaxis, candidates.items]
        by_row_cost = len(self.items) ** 2 / self.n_rows
        by_bits_cost = len(candidates.items) * self.n_rows / CHUNK_BITS
        if values == (EVERY_ROW,) and candidates.length == 2 and by_row_cost < 4 * by_bits_cost:
            return self._count_pairs(candidates, n_jobs)
        return self._count_bits(candidates, kind, values, n_jobs)

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        pieces = self._pieces_with(_mark(self._places >= 0, columns.astype(np.int32)), n_jobs)
        return reduce(
            np.add, (replace(p, places=self._places).total(work, columns, n_jobs) for p in pieces)
        )

    def bitsets(self, piece: slice, places: np.ndarray, n_jobs: int) -> TiledRows:
        """Some rows, with a column for each item whose place is not -1."""
        n_rows, width = piece.stop - piece.start, int(places.max()) + 1
        tiles, block_rows = empty_tiles(n_rows, width, crisp=True)
        starts = self.starts[piece.start : piece.stop + 1]

        def fill(block: int) -> None:
            words = tiles[block].view(np.uint64).reshape(width, -1)
            words.fill(0)
            _set_bits(words, starts[block * block_rows :][: block_rows + 1], self.items, places)

        run_all(fill, range(len(tiles)), n_jobs)
        return TiledRows(tiles, n_rows, crisp=True)

    def _count_pairs(self, pairs: Candidates, n_jobs: int) -> np.ndarray:
        """Most pairs of sparse items never meet, so visit only the pairs within each basket."""
        firsts, offsets, seconds = pairs.prefixes[:, 0], pairs.offsets, pairs.items
        sums = np.zeros(len(seconds))

        def count_run(run: slice) -> None:
            own = seconds[offsets[run.start] : offsets[run.stop]]
            columns = _places(_mark(np.zeros(self.n_items, bool), own))
            shape = run.stop - run.start, int(columns.max()) + 4
            table = empty_array(shape[0] * shape[1], np.uint32).reshape(shape)
            table.fill(0)
            some = firsts[run], offsets[run.start : run.stop + 1], seconds
            _count_by_row((starts, self.items), columns, table, some, sums)

        for piece in even_slices(self.n_rows, TASK_BASKETS):
            starts = self.starts[piece.start : piece.stop + 1]
            run_all(count_run, _table_runs(offsets), n_jobs)
        return sums[np.newaxis]

    def _count_bits(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        prefixes, offsets, items = candidates
        needed = _mark(_mark(self._places >= 0, prefixes.ravel()), items)
        needed[[item for item in values if item != EVERY_ROW]] = True
        sums = np.zeros((len(values), len(items)))
        for bitsets in self._pieces_with(needed, n_jobs):
            places = self._places
            placed = Candidates(places.take(prefixes), offsets, places.take(items))
            own = tuple(item if item == EVERY_ROW else int(places[item]) for item in values)
            sums += bitsets.count(placed, kind, own, n_jobs)
        return sums

    def _pieces_with(self, needed: np.ndarray, n_jobs: int) -> Iterator[TiledRows]:
        if (self._places[needed] < 0).any():
            self._places, self._kept = _places(needed), None
        most_rows = max(CHUNK_BITS * MOST_CHUNKS, 8 * BITSET_BYTES // int(needed.sum()))
        for piece in (pieces := even_slices(self.n_rows, most_rows)):
            bitsets = self._kept or self.bitsets(piece, self._places, n_jobs)
            self._kept = bitsets if len(pieces) == 1 else None
            yield bitsets


def _table_runs(offsets: np.ndarray) -> list[slice]:
    """Runs of first items whose tables stay in cache. Later items have fewer partners."""
    runs, start, partners = [], 0, np.diff(offsets)
    while start < len(partners):
        size = min(PAIR_TABLE_CELLS // partners[start:].max(), len(partners) * 2 // 3)
        runs.append(slice(start, start := min(start + max(1, int(size)), len(partners))))
    return runs


def _places(needed: np.ndarray) -> np.ndarray:
    return np.where(needed, needed.cumsum() - 1, -1).astype(np.int32)


@kernel
def _mark(marks: np.ndarray, items: np.ndarray) -> np.ndarray:
    for item in items:
        marks[np.uint32(item)] = True
    return marks


@kernel
def _frequencies(items: np.ndarray, n_items: int) -> np.ndarray:
    counts = np.zeros(n_items)
    for item in items:
        counts[np.uint32(item)] += 1
    return counts


@kernel
def _count_by_row(
    baskets: Any, columns: np.ndarray, table: np.ndarray, pairs: Any, sums: np.ndarray
) -> None:
    """`table` has a line for each first item of `pairs`, a column for each second, and 3 spare."""
    (starts, items), (firsts, offsets, seconds) = baskets, pairs
    lines = np.full(len(columns), -1, np.int32)
    for line in range(len(firsts)):
        lines[firsts[line]] = line
    own_lines, own_columns = np.empty((2, len(columns) + 4), np.uint32)
    for row in range(len(starts) - 1):
        n_lines = n_columns = np.uint64(0)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            line, column = lines[np.uint32(items[at])], columns[np.uint32(items[at])]
            own_lines[n_lines], own_columns[n_columns] = line, column
            n_lines, n_columns = n_lines + np.uint64(line >= 0), n_columns + np.uint64(column >= 0)
        for spare in range(np.uint64(3)):
            own_columns[n_columns + spare] = table.shape[1] - 1 - np.int64(spare)
        # Four at once, or each load would wait for the address of the store before it.
        for j in range(0, np.int64(n_columns), 4):
            a, b, c, d = own_columns[j], own_columns[j + 1], own_columns[j + 2], own_columns[j + 3]
            for i in range(n_lines):
                own = own_lines[i]
                table[own, a] += np.uint32(1)
                table[own, b] += np.uint32(1)
                table[own, c] += np.uint32(1)
                table[own, d] += np.uint32(1)
    for line in range(len(firsts)):
        for pair in range(np.uint64(offsets[line]), np.uint64(offsets[line + 1])):
            sums[pair] += table[line, np.uint32(columns[np.uint32(seconds[pair])])]


@kernel
def _set_bits(words: np.ndarray, starts: np.ndarray, items: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        word, bit = np.uint64(row // 64), np.uint64(1) << np.uint64(row % 64)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            place = places[np.uint32(items[at])]
            words[np.uint32(max(place, 0)), word] |= bit * np.uint64(place >= 0)
