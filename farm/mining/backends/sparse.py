"""Count sparse baskets without expanding them to a table.

Items are ranked, rarest first. An item's projection (its conditional database) is the baskets that
hold it. There, each of its partners, the items that are frequent with it, becomes a bitset. A rare
item's bitsets are therefore one chunk long, however many baskets there are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from farm import lanes
from farm.compiling import inlined, kernel
from farm.lanes import CHUNK_BYTES
from farm.memory import empty_array, joined
from farm.mining.backends.rows import CHUNK_BITS, Rows, TiledRows, Work, empty_tiles
from farm.mining.candidates import Candidates, prefix_runs
from farm.mining.counting import EVERY_ROW, MOST_CHUNKS, empty_chunks
from farm.notices import progress
from farm.threads import even_slices, in_threads, run_all

CHUNK_WORDS = CHUNK_BITS // 64
BITSET_BYTES = 1 << 26  # bitsets beyond this are made a piece at a time, and not kept
PROJECTED_BYTES = 1 << 29  # beyond this, long itemsets are counted on whole bitsets
RUN_ENTRIES = 1 << 21  # that one task reads, in all the baskets of its first items
FEWEST_RUNS = 8
PIECE_ENTRIES = 1 << 16  # that one task indexes
LENGTH_BITS = 26  # an extent is packed as `start << LENGTH_BITS | length`


class Projections(NamedTuple):
    """The projections on some first items: for each, a bitset a partner, one after another."""

    spans: np.ndarray  # int64 (first, 4): first partner, partners, first chunk, chunks a bitset
    partners: np.ndarray  # int32, rising within a span
    counts: np.ndarray  # int32: the baskets with both the first item and the partner
    bits: np.ndarray  # (chunk, lane)

    @classmethod
    def joined(cls, parts: Sequence["Projections"]) -> "Projections":
        sizes = [(len(part.partners), 0, len(part.bits), 0) for part in parts]
        starts = np.cumsum([(0, 0, 0, 0), *sizes], axis=0)
        return cls(
            joined([part.spans + start for part, start in zip(parts, starts, strict=False)]),
            joined([part.partners for part in parts]),
            joined([part.counts for part in parts]),
            np.concatenate([part.bits for part in parts], out=empty_chunks(int(starts[-1, 2]))),
        )

    @property
    def is_whole(self) -> bool:
        """Whether there was room for all the bitsets."""
        return bool(len(self.bits) == self.spans[:, 1] @ self.spans[:, 3])

    def sums(self, candidates: Candidates, ranks: np.ndarray) -> np.ndarray:
        """Sums shaped (1, candidate). Each item after the first must be a partner of the first."""
        stack = empty_chunks(candidates.length, int(self.spans[:, 3].max()))
        sums = np.empty((1, len(candidates.items)))
        _count(
            tuple(self), tuple(candidates), ranks, np.empty(len(self.spans), int), stack, sums[0]
        )
        return sums


class BasketIndex:
    """Which baskets hold each of some items. All other items are dropped."""

    def __init__(
        self, rows: "SparseRows", ranked: np.ndarray, n_jobs: int, *, only_later: bool
    ) -> None:
        """`ranked` has the item of each rank. With `only_later`, partners follow their first."""
        starts, items, ranks = rows.starts, rows.items, ranks_of(ranked, rows.n_items)
        # A piece's share of the index stays in cache. Each piece also takes a step for each item.
        piece_entries = max(PIECE_ENTRIES, 4 * rows.n_items)
        pieces = even_slices(rows.n_rows, 1 + rows.n_rows * piece_entries // (len(items) + 1))
        spans = (items[starts[piece.start] : starts[piece.stop]] for piece in pieces)
        counts = np.array([_frequencies(span, rows.n_items)[ranked] for span in spans], np.int64)
        offsets = np.append(0, counts.sum(axis=0)).cumsum()
        # `entries` has the baskets end to end: twice each item's rank, plus 1 for a basket's last.
        # An extent is one basket's slice of them, and `offsets` delimits each rank's extents.
        entries = empty_array(offsets[-1] + lanes.LANES, np.uint32)
        self._index = offsets, empty_array(offsets[-1], np.int64), entries
        first_extents = offsets[:-1] + counts.cumsum(axis=0) - counts
        first_entries = np.append(0, counts.sum(axis=1)).cumsum()

        def index(number: int) -> np.ndarray:
            baskets = starts[pieces[number].start : pieces[number].stop + 1], items
            firsts = first_extents[number], first_entries[number]
            return _index(baskets, ranks, only_later, self._index[1:], firsts)

        self._volumes = reduce(np.add, in_threads(index, range(len(pieces)), n_jobs))
        self._only_later = only_later

    def runs(self) -> list[slice]:
        """Slices of the first items, each with enough work for a task."""
        offsets = np.append(0, self._volumes).cumsum()
        return prefix_runs(offsets, max(FEWEST_RUNS, int(offsets[-1]) // RUN_ENTRIES))

    def project(self, firsts: slice, least: int, most_bytes: int) -> Projections:
        """A partner shares at least `least` baskets. No bitset is made beyond `most_bytes`."""
        room = empty_array(self._volumes[firsts].max() + lanes.LANES, np.uint32)
        wanted = firsts.start, firsts.stop, least, self._only_later, most_bytes // CHUNK_BYTES
        spans, partners, counts, words = _project(self._index, wanted, room)
        return Projections(spans, partners, counts, words.view(np.float32).reshape(-1, lanes.LANES))


class SparseRows:
    """Baskets in compressed-row form. Only items still in the search ever become bitsets."""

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
        prefixes, offsets, items = candidates
        needed = _mark(_mark(self._places >= 0, prefixes.ravel()), items)
        needed[[item for item in values if item != EVERY_ROW]] = True
        sums = np.zeros((len(values), len(items)))
        for bitsets in self._pieces_with(needed, n_jobs):
            places = self._places
            placed = Candidates(places.take(prefixes), offsets, places.take(items))
            placed_values = tuple(v if v == EVERY_ROW else int(places[v]) for v in values)
            sums += bitsets.count(placed, kind, placed_values, n_jobs)
        return sums

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        pieces = self._pieces_with(_mark(self._places >= 0, columns.astype(np.int32)), n_jobs)
        return reduce(
            np.add, (replace(p, places=self._places).total(work, columns, n_jobs) for p in pieces)
        )

    def sample(self) -> None:
        return None

    def bitsets(self, piece: slice, places: np.ndarray, n_jobs: int) -> TiledRows:
        """Some rows, with a column for each item whose place is not -1."""
        n_rows, width = piece.stop - piece.start, int(places.max()) + 1
        tiles, block_rows = empty_tiles(n_rows, width, crisp=True)
        starts = self.starts[piece.start : piece.stop + 1]

        def fill(block: int) -> None:
            words = tiles[block].view(np.uint64).reshape(width, -1)
            words.fill(0)
            _set_item_bits(
                words, starts[block * block_rows :][: block_rows + 1], self.items, places
            )

        run_all(fill, range(len(tiles)), n_jobs)
        return TiledRows(tiles, n_rows, crisp=True)

    def projected(
        self, ranked: np.ndarray, least: int, check_size: Callable[[int], None], n_jobs: int
    ) -> Projections:
        """Project on each ranked item. `check_size` may refuse the number of pairs so far."""
        index, parts, n_pairs = BasketIndex(self, ranked, n_jobs, only_later=True), [], 0
        runs = index.runs()
        project = partial(index.project, least=least, most_bytes=PROJECTED_BYTES // len(runs))
        for part in in_threads(project, runs, n_jobs):
            parts.append(part)
            check_size(n_pairs := n_pairs + len(part.partners))
            progress("Searching itemsets of 2", len(parts), len(runs))
        return Projections.joined(parts)

    def _pieces_with(self, needed: np.ndarray, n_jobs: int) -> Iterator[TiledRows]:
        if (self._places[needed] < 0).any():
            self._places = np.where(needed, needed.cumsum() - 1, -1).astype(np.int32)
            self._kept = None
        most_rows = max(CHUNK_BITS * MOST_CHUNKS, 8 * BITSET_BYTES // int(needed.sum()))
        for piece in (pieces := even_slices(self.n_rows, most_rows)):
            bitsets = self._kept or self.bitsets(piece, self._places, n_jobs)
            self._kept = bitsets if len(pieces) == 1 else None
            yield bitsets


def basket_rows(starts: np.ndarray, items: np.ndarray, n_items: int, n_jobs: int) -> Rows:
    """Baskets in compressed-row form: as they are, or as bitsets where those are smaller."""
    sparse = SparseRows(starts, items, n_items)
    if n_items * sparse.n_rows > 8 * sparse.items.nbytes:
        return sparse
    return sparse.bitsets(slice(0, sparse.n_rows), np.arange(n_items, dtype=np.int32), n_jobs)


def ranks_of(ranked: np.ndarray, n_items: int) -> np.ndarray:
    """Each item's place in `ranked`, or -1."""
    ranks = np.full(n_items, -1, np.int32)
    ranks[ranked] = np.arange(len(ranked))
    return ranks


@kernel
def _index(
    baskets: Any, ranks: np.ndarray, only_later: bool, index: Any, firsts: Any
) -> np.ndarray:
    """List each rank's baskets, and read the lists back in turn, which sorts every basket.

    Gives the number of entries in each rank's extents.
    """
    (starts, items), (extents, entries), (offsets, n) = baskets, index, firsts
    bounds = np.empty((len(starts) - 1, 3), np.int64)  # a basket's start, next entry and end
    ends, volumes = offsets.copy(), np.empty(len(offsets), np.int64)
    for row in range(len(bounds)):
        bounds[row, 0] = bounds[row, 1] = n
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            item = ranks[np.uint32(items[at])]
            if item >= 0:
                extents[np.uint64(ends[np.uint32(item)])] = row
                ends[np.uint32(item)] += 1
                n += 1
        bounds[row, 2] = n
    for rank in range(len(volumes)):
        volume = 0
        rank_extents = extents[offsets[rank] : ends[rank]]
        for i in range(len(rank_extents)):
            basket = np.uint64(rank_extents[i])
            place, end = bounds[basket, 1], bounds[basket, 2]
            entries[np.uint64(place)], bounds[basket, 1] = 2 * rank + (place + 1 == end), place + 1
            start = place if only_later else bounds[basket, 0]
            rank_extents[i] = start << LENGTH_BITS | end - start
            volume += end - start
        volumes[rank] = volume
    return volumes


@inlined
def _gather(entries: np.ndarray, extents: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Copy extents end to end, since one long loop mispredicts less than many short ones."""
    source, target, n = np.int64(entries.ctypes.data), np.int64(room.ctypes.data), 0
    for extent in extents:
        start, size = extent >> LENGTH_BITS, extent & (1 << LENGTH_BITS) - 1
        for done in range(0, size, lanes.LANES):
            lanes.store(target + 4 * (n + done), lanes.load(source + 4 * (start + done)))
        n += size
    return room[:n]


@inlined
def _with_room(array: np.ndarray, size: int) -> np.ndarray:
    if size <= len(array):
        return array
    larger = np.empty(2 * size, array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger


@inlined
def _partners(entries: np.ndarray, lowest: int, least: int, tally: np.ndarray, found: Any) -> Any:
    """The ranks from `lowest` up that occur `least` times, each as `rank << 32 | count`.

    `tally` is all zeros before and after.
    """
    for entry in entries:
        tally[entry >> np.uint32(1)] += 1
    n = np.uint64(0)
    few = 8 * len(entries) < len(tally) - lowest
    for i in range(len(entries) if few else len(tally) - lowest):
        rank = np.uint32(entries[i] >> 1 if few else lowest + i)
        found[n] = np.int64(rank) << 32 | tally[rank]
        n += np.uint64((tally[rank] >= least) & (rank >= lowest))
        tally[rank] = 0
    if few:
        found[:n].sort()
    return found[:n]


@kernel
def _project(index: Any, wanted: Any, room: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fields of `Projections`, for the first items from `start` to `stop`."""
    (offsets, extents, entries), (start, stop, least, only_later, most_chunks) = index, wanted
    spans, words = np.empty((stop - start, 4), np.int64), np.empty(0, np.uint64)
    partners, counts = np.empty(0, np.int32), np.empty(0, np.int32)
    tally, found = np.zeros(len(offsets) - 1, np.int32), np.empty(len(offsets), np.int64)
    places = np.empty(len(tally), np.int64)
    for rank in range(len(places)):
        places[rank] = rank % CHUNK_WORDS
    n_partners = n_chunks = n_words = 0
    for first in range(start, stop):
        gathered = _gather(entries, extents[offsets[first] : offsets[first + 1]], room)
        pairs = _partners(gathered, (first + 1) * only_later, least, tally, found)
        size, chunks = len(pairs), -((offsets[first] - offsets[first + 1]) // CHUNK_BITS)
        spans[first - start] = n_partners, size, n_chunks, chunks
        partners = _with_room(partners, n_partners + size)
        counts = _with_room(counts, n_partners + size)
        for pair in pairs:
            partners[n_partners], counts[n_partners] = pair >> 32, np.int32(pair)
            n_partners += 1
        n_chunks, width = n_chunks + size * chunks, chunks * CHUNK_WORDS
        if size and n_chunks <= most_chunks:
            end = n_words + (size + 1) * width + CHUNK_WORDS
            words = _with_room(words, end)
            new_partners = partners[n_partners - size : n_partners]
            _set_bits(words[n_words:end], width, new_partners, gathered, places)
            n_words += size * width
    return spans, partners[:n_partners], counts[:n_partners], words[:n_words]


@inlined
def _set_bits(
    words: np.ndarray, width: int, partners: np.ndarray, entries: np.ndarray, places: np.ndarray
) -> None:
    """Fill a bitset for each partner. Other items go to spare words, which saves a branch."""
    words[:] = 0
    for i in range(len(partners)):
        places[partners[i]] = (i - len(partners)) * width
    spare, row = len(partners) * width, 0
    for entry in entries:
        word = np.uint64(spare + places[entry >> np.uint32(1)] + (row >> 6))
        words[word] |= np.uint64(1) << np.uint64(row & 63)
        row += entry & 1
    for partner in partners:
        places[partner] = partner % CHUNK_WORDS


@kernel
def _count(
    projections: Any,
    candidates: Any,
    ranks: np.ndarray,
    columns: np.ndarray,
    stack: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Count candidates in their first item's projection. `stack` keeps shared prefixes."""
    (spans, partners, _, bits), (prefixes, offsets, items) = projections, candidates
    size, stack_stride = 0, stack.strides[0]
    for p in range(len(prefixes)):
        shared = 0
        while (
            p > 0 and shared < prefixes.shape[1] and prefixes[p, shared] == prefixes[p - 1, shared]
        ):
            shared += 1
        if not shared:
            start, n, chunk, chunks = spans[ranks[prefixes[p, 0]]]
            size = chunks * CHUNK_BYTES
            for i in range(n):
                columns[partners[start + i]] = (
                    np.int64(bits.ctypes.data) + chunk * CHUNK_BYTES + i * size
                )
        prefix = columns[ranks[prefixes[p, 1]]]
        for d in range(2, prefixes.shape[1]):
            source, prefix = prefix, np.int64(stack.ctypes.data) + d * stack_stride
            column = columns[ranks[prefixes[p, d]]]
            for place in range(0, size if d >= shared else 0, CHUNK_BYTES):
                both = lanes.shared_bits(lanes.load(source + place), lanes.load(column + place))
                lanes.store(prefix + place, both)
        for c in range(np.uint64(offsets[p]), np.uint64(offsets[p + 1])):
            column, total = columns[np.uint32(ranks[np.uint32(items[c])])], lanes.filled(0)
            for place in range(0, size, CHUNK_BYTES):
                both = lanes.shared_bits(lanes.load(prefix + place), lanes.load(column + place))
                total = lanes.add_bit_counts(total, both)
            sums[c] = lanes.total_count(total)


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
def _set_item_bits(
    words: np.ndarray, starts: np.ndarray, items: np.ndarray, places: np.ndarray
) -> None:
    for row in range(len(starts) - 1):
        word, bit = np.uint64(row // 64), np.uint64(1) << np.uint64(row % 64)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            place = places[np.uint32(items[at])]
            words[np.uint32(max(place, 0)), word] |= bit * np.uint64(place >= 0)
