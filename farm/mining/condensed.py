"""Closed or maximal itemsets of crisp rows, found depth first without listing their subsets.

This is LCM's prefix-preserving closure extension (Uno and others, 2004). A node is a closed
itemset, its rows as a bitset, and its extensions: the other items that are frequent in those rows.
Its children add each extension in turn. A later extension that is in all of a child's rows belongs
to the child's closure; an earlier one shows that the child has been found already.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from farm import lanes
from farm.compiling import inlined, kernel
from farm.lanes import CHUNK_BYTES
from farm.memory import empty_array, joined
from farm.mining.backends.rows import TiledRows, count_members
from farm.mining.backends.sparse import BasketIndex, Projections, SparseRows
from farm.mining.counting import PRODUCT, empty_chunks
from farm.mining.search import Search, check_limit
from farm.notices import progress
from farm.study import DEFAULT_LIMIT
from farm.threads import even_slices, in_threads

MOST_TASKS = 64
TASK_BYTES = 1 << 29  # of bitsets
ITEMS_EACH = 25  # on average at the limit, so that very long itemsets cannot exhaust memory
STEP_WORK = 1 << 25  # chunks visited in one call, which keeps Ctrl-C prompt
STEP_ITEMSETS, STEP_ITEMS = 1 << 15, 1 << 19  # room for what one call finds
FIRST_DEPTH = 16  # of the stack, which doubles when it is full
# The fields of a node: its number of extensions, the next to add and where to stop, the length of
# its itemset, and its number of nonzero chunks.
NODE_EXTENSIONS, NODE_NEXT, NODE_END, NODE_LENGTH, NODE_CHUNKS = range(5)
PARTNER_MASK = (1 << 32) - 1  # an extension is packed as `count << 32 | number among the partners`

Task = tuple[slice, Callable[[], Projections]]  # first items, and how to get their bitsets


class Condensed(NamedTuple):
    """Closed or maximal itemsets one after another, in no order of length."""

    items: np.ndarray  # int32
    lengths: np.ndarray  # int32
    counts: np.ndarray  # int32
    is_maximal: np.ndarray

    def shortest_first(self) -> np.ndarray:
        narrow = np.min_scalar_type(self.lengths.max(initial=0))  # which numpy sorts by radix
        return np.argsort(self.lengths.astype(narrow), kind="stable")

    def members(self, itemsets: np.ndarray | slice) -> np.ndarray:
        """Items shaped (itemset, longest), in the table's order and padded with -1."""
        lengths = self.lengths[itemsets]
        table = np.full((len(lengths), lengths.max(initial=1)), -1, np.int32)
        _fill_members(self.items, self.lengths.cumsum()[itemsets] - lengths, lengths, table)
        table.view(np.uint32).sort(axis=1)
        return table


def find_directly(search: Search, only: str) -> Condensed | None:
    """The closed or maximal itemsets, or None where the level-wise search must carry on.

    That is so for fuzzy degrees, and where `groups` keep apart items that come together: no one
    itemset then covers all those with the same rows.
    """
    rows = search.rows
    if not (rows.crisp and search.run(1)):
        return None
    ranked, counts = search.levels[0].candidates.items, search.levels[0].sums[0]
    if _group_is_frequent_together(search, ranked):
        return None
    if isinstance(rows, SparseRows):
        tasks = _of_baskets(rows, ranked, search.least_rows, search.n_jobs)
    else:
        assert isinstance(rows, TiledRows)
        tasks = _of_tiles(rows, ranked, counts)
    try:
        return _run_tasks(tasks, ranked, search, only)
    except _NoRoomError:
        return None


class _NoRoomError(Exception):
    """The baskets' bitsets would pass `TASK_BYTES`."""


def _group_is_frequent_together(search: Search, items: np.ndarray) -> bool:
    """Whether two items of one group are frequent together."""
    groups = search.groups[items]
    shared = np.flatnonzero(np.bincount(groups) > 1)
    pairs = [pair for group in shared for pair in combinations(items[groups == group].tolist(), 2)]
    if not pairs:
        return False
    sums = count_members(search.rows, np.array(pairs), PRODUCT, search.n_jobs)
    return bool(sums.max() >= search.least_rows)


def _of_baskets(rows: SparseRows, ranked: np.ndarray, least: int, n_jobs: int) -> list[Task]:
    index = BasketIndex(rows, ranked, n_jobs, only_later=False)

    def project(firsts: slice) -> Projections:
        projections = index.project(firsts, least, TASK_BYTES)
        if not projections.is_whole:
            raise _NoRoomError
        return projections

    return [(firsts, partial(project, firsts)) for firsts in index.runs()]


def _of_tiles(rows: TiledRows, ranked: np.ndarray, counts: np.ndarray) -> list[Task]:
    """Dense rows gain little from projection, so all first items share the whole bitsets."""
    n, (blocks, _, chunks, lanes) = len(ranked), rows.tiles.shape
    bits = empty_chunks(n, blocks, chunks)
    np.take(rows.tiles.swapaxes(0, 1), ranked, axis=0, out=bits, mode="clip")
    spans = np.tile([0, n, 0, blocks * chunks], (n, 1))
    shared = np.arange(n, dtype=np.int32), counts.astype(np.int32), bits.reshape(-1, lanes)
    runs = even_slices(n, -(-n // MOST_TASKS))
    return [(firsts, partial(Projections, spans[firsts], *shared)) for firsts in runs]


def _run_tasks(tasks: list[Task], ranked: np.ndarray, search: Search, only: str) -> Condensed:
    """`ranked` has the item of each rank."""
    most_items = ITEMS_EACH * max(search.limit, DEFAULT_LIMIT)
    sizes, abandoned = list[tuple[int, int]](), Event()

    def complete(task: Task) -> list[Condensed]:
        parts = []
        for part in _search_in_steps(task, ranked, search.least_rows, only == "maximal"):
            parts.append(part)
            sizes.append((len(part.lengths), len(part.items)))
            n_itemsets, n_items = map(sum, zip(*sizes.copy(), strict=True))
            check_limit(n_itemsets, search.limit, f"{only} itemsets")
            check_limit(n_items, most_items, f"items, in all the {only} itemsets,")
            if abandoned.is_set():
                break
        return parts

    found = [_room(0, 0)]
    try:
        for done, parts in enumerate(in_threads(complete, tasks, search.n_jobs)):
            found += parts
            progress("Searching itemsets", done + 1, len(tasks))
    finally:
        abandoned.set()
    return Condensed(*map(joined, zip(*found, strict=True)))


def _search_in_steps(
    task: Task, ranked: np.ndarray, least: int, only_maximal: bool
) -> Iterator[Condensed]:
    firsts, projections = task[0], task[1]()
    _, width, _, chunks = projections.spans.max(axis=0).tolist()
    stack, itemset = _empty_stack(FIRST_DEPTH, width, chunks), np.empty(width, np.int32)
    room, wanted = _room(STEP_ITEMSETS, STEP_ITEMS + width), (firsts.start, least, only_maximal)
    span, depth = -1, -1
    while span < len(projections.spans):
        if depth + 3 > len(stack[0]):
            deeper = _empty_stack(2 * len(stack[0]), width, chunks)
            for old, new in zip(stack, deeper, strict=True):
                new[: len(old)] = old
            stack = deeper
        span, depth, n, n_items = _descend(
            tuple(projections), wanted, stack, itemset, span, depth, tuple(room), STEP_WORK
        )
        yield Condensed(
            ranked.take(room.items[:n_items]), *(array[:n].copy() for array in room[1:])
        )


def _room(n_itemsets: int, n_items: int) -> Condensed:
    items, lengths, counts = (empty_array(n, np.int32) for n in (n_items, n_itemsets, n_itemsets))
    return Condensed(items, lengths, counts, np.empty(n_itemsets, bool))


def _empty_stack(depth: int, width: int, chunks: int) -> tuple[np.ndarray, ...]:
    """For each node on the path: its fields, its extensions, its nonzero chunks, their offsets."""
    nodes, extensions = np.empty((depth, 5), np.int64), np.empty((depth, width + 1), np.int64)
    return nodes, extensions, empty_chunks(depth, chunks + 1), np.empty((depth, chunks + 1), int)


@kernel
def _descend(
    projections: Any,
    wanted: Any,
    stack: Any,
    itemset: np.ndarray,
    span: int,
    depth: int,
    found: Any,
    work: int,
) -> tuple[int, int, int, int]:
    """Resume the search at (`span`, `depth`) until work or room runs out.

    Gives where it stopped, and the numbers of itemsets and of items written to `found`.
    """
    (spans, partners, _, bits), (first, least, only_maximal) = projections, wanted
    (nodes, extensions, vectors, offsets), (items, lengths, counts, is_maximal) = stack, found
    node_bytes, n, n_items = vectors.strides[0], 0, 0
    while work > 0 and n < len(lengths) and n_items + len(itemset) <= len(items):
        if depth < 0:
            span, depth = span + 1, 0
            if span == len(spans):
                break
            _push_root(projections, span, first + span, stack)
        if depth + 3 > len(nodes):
            break
        size = nodes[depth, NODE_EXTENSIONS]
        at = nodes[depth, NODE_NEXT]
        length = nodes[depth, NODE_LENGTH]
        if at == nodes[depth, NODE_END]:
            depth -= 1
            continue
        nodes[depth, NODE_NEXT] += 1
        base = np.int64(bits.ctypes.data) + spans[span, 2] * CHUNK_BYTES
        stride, child = spans[span, 3] * CHUNK_BYTES, depth + 1
        rows, row_offsets = np.int64(vectors.ctypes.data) + child * node_bytes, offsets[child]
        itemset[length] = extensions[depth, at] & PARTNER_MASK
        column = base + itemset[length] * stride
        n_chunks, count = _intersect(
            rows - node_bytes, offsets[depth], nodes[depth, NODE_CHUNKS], column, rows, row_offsets
        )
        length, work = length + 1, work - size * (n_chunks + 4)

        # If an earlier extension is in all the child's rows, the child has been found already.
        earlier = shared = 0
        for i in range(at):
            item = extensions[depth, i] & PARTNER_MASK
            shared = _count(rows, row_offsets, n_chunks, base + item * stride)
            if shared == count:
                break
            extensions[child, earlier] = item
            earlier += shared >= least
        if shared == count:
            continue

        # A later extension joins the closure, extends the child, or is infrequent.
        end = earlier
        for i in range(at + 1, size):
            item = extensions[depth, i] & PARTNER_MASK
            shared = _count(rows, row_offsets, n_chunks, base + item * stride)
            if shared == count:
                itemset[length] = item
                length += 1
            elif shared >= least:  # rarest first, which keeps the tree narrow
                extension, place = shared << 32 | item, end
                while place > earlier and extensions[child, place - 1] > extension:
                    extensions[child, place] = extensions[child, place - 1]
                    place -= 1
                extensions[child, place], end = extension, end + 1
        nodes[child] = end, earlier, end, length, n_chunks
        depth, maximal = child, end == 0

        if only_maximal and end > earlier:
            # If the later items are frequent all together, nothing else below can be maximal.
            source, source_offsets = rows, row_offsets
            rows, row_offsets = rows + node_bytes, offsets[child + 1]
            for i in range(earlier, end):
                itemset[length] = extensions[child, i] & PARTNER_MASK
                column, length = base + itemset[length] * stride, length + 1
                n_chunks, count = _intersect(
                    source, source_offsets, n_chunks, column, rows, row_offsets
                )
                source, source_offsets = rows, row_offsets
                if count < least:
                    break
            if count >= least:
                depth, maximal = child - 1, True
                for i in range(earlier):
                    column = base + extensions[child, i] * stride
                    maximal = maximal and _count(rows, row_offsets, n_chunks, column) < least

        if maximal or not only_maximal:
            for i in range(length):
                items[n_items + i] = partners[spans[span, 0] + itemset[i]]
            lengths[n], counts[n], is_maximal[n] = length, count, maximal
            n, n_items = n + 1, n_items + length
    return span, depth, n, n_items


@inlined
def _count(rows: Any, offsets: Any, n_chunks: int, column: Any) -> Any:
    """How many of a node's rows a column has."""
    total = lanes.filled(0)
    for i in range(n_chunks):
        both = lanes.shared_bits(
            lanes.load(rows + i * CHUNK_BYTES), lanes.load(column + offsets[i])
        )
        total = lanes.add_bit_counts(total, both)
    return lanes.total_count(total)


@inlined
def _intersect(
    rows: Any, offsets: Any, n_chunks: int, column: Any, out: Any, out_offsets: Any
) -> Any:
    """Keep the rows that a column has, maybe in place. Give the numbers of chunks and rows."""
    total, kept = lanes.filled(0), 0
    for i in range(n_chunks):
        both = lanes.shared_bits(
            lanes.load(rows + i * CHUNK_BYTES), lanes.load(column + offsets[i])
        )
        lanes.store(out + kept * CHUNK_BYTES, both)
        out_offsets[kept] = offsets[i]
        kept += lanes.any_set(both)
        total = lanes.add_bit_counts(total, both)
    return kept, lanes.total_count(total)


@inlined
def _push_root(projections: Any, span: int, first: int, stack: Any) -> None:
    """The empty itemset, with `first` as its only child."""
    (spans, partners, counts, _), (nodes, extensions, vectors, offsets) = projections, stack
    start, size, _, chunks = spans[span]
    position = 0
    for i in range(size):
        extensions[0, i] = np.int64(counts[start + i]) << 32 | i
        position += partners[start + i] < first
    nodes[0] = size, position, position + 1, 0, chunks
    vectors[0].view(np.int32)[:] = -1
    for i in range(chunks):
        offsets[0, i] = i * CHUNK_BYTES


@kernel
def _fill_members(
    items: np.ndarray, starts: np.ndarray, lengths: np.ndarray, table: np.ndarray
) -> None:
    for row in range(len(table)):
        for i in range(lengths[row]):
            table[row, i] = items[starts[row] + i]
