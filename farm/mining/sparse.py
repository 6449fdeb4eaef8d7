"""Count sparse baskets without expanding them to a table."""

from typing import Any

import numpy as np

from farm.compiling import kernel
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW
from farm.mining.layout import CHUNK_BITS, MOST_CHUNKS, empty_tiles
from farm.mining.rows import TiledRows, prefix_runs
from farm.threads import even_slices, in_threads

BITSET_BYTES = 1 << 26  # bitsets beyond this are made a piece at a time, and not kept
ROW_STEP_COST = 0.5  # of one increment when counting by row, in chunks of bits


class SparseRows:
    """Baskets in compressed-row form. Only items still in the search ever become bitsets."""

    crisp = True

    def __init__(self, starts: np.ndarray, items: np.ndarray, n_items: int) -> None:
        self.starts = starts.astype(np.int64, copy=False)
        self.items = items.astype(np.int32, copy=False)
        self.n_rows, self.n_items = len(starts) - 1, n_items
        self.frequencies = _frequencies(self.items, n_items)
        self._places = np.full(n_items, -1, np.int32)  # each item's column in the bitsets
        self._bitsets: TiledRows | None = None
        self._occurrences: Any = None

    def count(
        self, candidates: Candidates, kind: int, given: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        if given == (EVERY_ROW,) and candidates.length == 1:
            return self.frequencies[np.newaxis, candidates.items].astype(float)
        if given == (EVERY_ROW,) and candidates.length == 2 and self._rows_are_quicker(candidates):
            return self._count_pairs(candidates, n_jobs)
        return self._count_bits(candidates, kind, given, n_jobs)

    def _rows_are_quicker(self, pairs: Candidates) -> bool:
        steps = self.frequencies[pairs.prefixes].sum() * len(self.items) / self.n_rows
        return bool(steps * ROW_STEP_COST < len(pairs.items) * self.n_rows / CHUNK_BITS)

    def _count_pairs(self, pairs: Candidates, n_jobs: int) -> np.ndarray:
        """One pass over the baskets that hold an item counts all its pairs."""
        if self._occurrences is None:
            self._occurrences = _transpose(self.starts, self.items, self.frequencies)
        sums = np.empty(len(pairs.items))

        def count_run(run: slice) -> None:
            some = pairs.prefixes[run], pairs.offsets[run.start : run.stop + 1], pairs.items
            _count_by_row((self.starts, self.items), self._occurrences, some, sums)

        runs = prefix_runs(pairs.offsets, 8 + len(self.items) // (1 << 20))
        list(in_threads(count_run, runs, n_jobs))
        return sums[np.newaxis]

    def _count_bits(
        self, candidates: Candidates, kind: int, given: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        needed = np.zeros(self.n_items, bool)
        for items in candidates.prefixes, candidates.items, [g for g in given if g != EVERY_ROW]:
            needed[items] = True
        if (self._places[needed] < 0).any():
            needed |= self._places >= 0
            self._places = np.where(needed, needed.cumsum() - 1, -1).astype(np.int32)
            self._bitsets = None
        places = self._places
        placed = Candidates(
            places[candidates.prefixes], candidates.offsets, places[candidates.items]
        )
        given = tuple(g if g == EVERY_ROW else int(places[g]) for g in given)
        width = int(places.max()) + 1
        pieces = even_slices(self.n_rows, max(CHUNK_BITS * MOST_CHUNKS, 8 * BITSET_BYTES // width))
        sums = np.zeros((len(given), len(placed.items)))
        for piece in pieces:
            bitsets = self._bitsets or self._as_bitsets(piece, width)
            self._bitsets = bitsets if len(pieces) == 1 else None
            sums += bitsets.count(placed, kind, given, n_jobs)
        return sums

    def _as_bitsets(self, piece: slice, width: int) -> TiledRows:
        tiles, _ = empty_tiles(piece.stop - piece.start, width, crisp=True)
        words = tiles.view(np.uint64).reshape(len(tiles), width, -1)
        words.fill(0)
        _set_bits(words, self.starts[piece.start : piece.stop + 1], self.items, self._places)
        return TiledRows(tiles, piece.stop - piece.start, crisp=True)


@kernel
def _frequencies(items: np.ndarray, n_items: int) -> np.ndarray:
    counts = np.zeros(n_items, np.int64)
    for item in items:
        counts[np.uint32(item)] += 1
    return counts


@kernel
def _transpose(starts: np.ndarray, items: np.ndarray, frequencies: np.ndarray) -> Any:
    """For each item, the rows that hold it, in the same compressed form."""
    ends = np.zeros(len(frequencies) + 1, np.int64)
    for item in range(1, len(frequencies)):
        ends[item + 1] = ends[item] + frequencies[item - 1]
    rows = np.empty(len(items), np.uint32)
    for row in range(len(starts) - 1):
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            after = np.uint32(items[at] + 1)
            rows[np.uint64(ends[after])] = row
            ends[after] += 1
    return ends, rows


@kernel
def _count_by_row(baskets: Any, occurrences: Any, pairs: Any, sums: np.ndarray) -> None:
    (starts, items), (item_starts, rows), (firsts, offsets, seconds) = baskets, occurrences, pairs
    counts = np.empty(len(item_starts) - 1, np.uint32)
    for p in range(len(firsts)):
        for c in range(np.uint64(offsets[p]), np.uint64(offsets[p + 1])):
            counts[np.uint32(seconds[c])] = 0
        for row in rows[item_starts[firsts[p, 0]] : item_starts[firsts[p, 0] + 1]]:
            for at in range(np.uint64(starts[row]), np.uint64(starts[row + np.uint32(1)])):
                counts[np.uint32(items[at])] += 1
        for c in range(np.uint64(offsets[p]), np.uint64(offsets[p + 1])):
            sums[c] = counts[np.uint32(seconds[c])]


@kernel
def _set_bits(words: np.ndarray, starts: np.ndarray, items: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        block, word = divmod(np.uint64(row // 64), np.uint64(words.shape[2]))
        bit = np.uint64(1) << np.uint64(row % 64)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            place = places[np.uint32(items[at])]
            if place >= 0:
                words[block, np.uint32(place), word] |= bit
