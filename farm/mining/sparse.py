"""Count sparse baskets without expanding them to a table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from farm.compiling import kernel
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, MOST_CHUNKS
from farm.mining.projections import BasketIndex, Projections
from farm.mining.rows import Rows, TiledRows, Work
from farm.mining.tiling import CHUNK_BITS, empty_tiles
from farm.notices import progress
from farm.threads import even_slices, in_threads, run_all

BITSET_BYTES = 1 << 26  # bitsets beyond this are made a piece at a time, and not kept
PROJECTED_BYTES = 1 << 29  # beyond this, long itemsets are counted on whole bitsets


def basket_rows(starts: np.ndarray, items: np.ndarray, n_items: int, n_jobs: int) -> Rows:
    """Baskets in compressed-row form: as they are, or as bitsets where those are smaller."""
    sparse = SparseRows(starts, items, n_items)
    if n_items * sparse.n_rows > 8 * sparse.items.nbytes:
        return sparse
    return sparse.bitsets(slice(0, sparse.n_rows), np.arange(n_items, dtype=np.int32), n_jobs)


class SparseRows:
    """Only items that are still in the search ever become bitsets."""

    crisp = True
    cached_chunks = 0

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

    def index(self, ranked: np.ndarray, counts: np.ndarray, *, only_later: bool) -> BasketIndex:
        """Of the items in `ranked`, which are in `counts` baskets."""
        ranks = ranks_of(ranked, self.n_items)
        return BasketIndex((self.starts, self.items), ranks, counts, only_later=only_later)

    def projected(
        self,
        ranked: np.ndarray,
        counts: np.ndarray,
        least: int,
        check_size: Callable[[int], None],
        n_jobs: int,
    ) -> Projections:
        """On each of those items, with its later partners. `check_size` may refuse so many."""
        index, parts, n_pairs = self.index(ranked, counts, only_later=True), [], 0
        runs = index.runs()
        project = partial(index.project, least=least, most_bytes=PROJECTED_BYTES // len(runs))
        for part in in_threads(project, runs, n_jobs):
            parts.append(part)
            check_size(n_pairs := n_pairs + len(part.partners))
            progress("Searching itemsets of 2", len(parts), len(runs))
        return Projections.joined(parts)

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


def ranks_of(ranked: np.ndarray, n_items: int) -> np.ndarray:
    """Each item's place in `ranked`, or -1."""
    ranks = np.full(n_items, -1, np.int32)
    ranks[ranked] = np.arange(len(ranked))
    return ranks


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
def _set_bits(words: np.ndarray, starts: np.ndarray, items: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        word, bit = np.uint64(row // 64), np.uint64(1) << np.uint64(row % 64)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            place = places[np.uint32(items[at])]
            words[np.uint32(max(place, 0)), word] |= bit * np.uint64(place >= 0)
