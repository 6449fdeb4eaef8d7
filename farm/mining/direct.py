"""Decide whether closed or maximal itemsets can be found directly, and lay the rows out for it."""

from functools import partial
from itertools import combinations

import numpy as np

from farm.mining.condensed import Listed, Task, list_condensed
from farm.mining.counting import PRODUCT, empty_chunks
from farm.mining.members import count_members
from farm.mining.projections import Projections
from farm.mining.rows import TiledRows
from farm.mining.search import DEFAULT_LIMIT, Search, check_limit
from farm.mining.sparse import SparseRows
from farm.threads import even_slices

MOST_TASKS = 64
ITEMS_EACH = 25  # on average at the limit, so that very long itemsets cannot exhaust memory
TASK_BYTES = 1 << 29  # of bitsets


class _NoRoomError(Exception):
    pass


def find_directly(search: Search, only: str) -> Listed | None:
    """None where only the level-wise search will do, which then goes on from its first level.

    That is so for fuzzy degrees, and where `groups` keep apart items that come together: no one
    itemset then covers all those with the same rows.
    """
    rows = search.rows
    if not (rows.crisp and search.run(1)):
        return None
    ranked, counts = search.levels[0].candidates.items, search.levels[0].sums[0]
    if _a_group_meets(search, ranked):
        return None
    if isinstance(rows, SparseRows):
        tasks = _of_baskets(rows, ranked, counts, search.least_rows)
    else:
        assert isinstance(rows, TiledRows)
        tasks = _of_tiles(rows, ranked, counts)

    def check_size(n_itemsets: int, n_items: int) -> None:
        check_limit(n_itemsets, search.limit, f"{only} itemsets")
        most_items = ITEMS_EACH * max(search.limit, DEFAULT_LIMIT)
        check_limit(n_items, most_items, f"items, in all the {only} itemsets,")

    try:
        return list_condensed(
            tasks, ranked, search.least_rows, only == "maximal", check_size, search.n_jobs
        )
    except _NoRoomError:
        return None


def _a_group_meets(search: Search, items: np.ndarray) -> bool:
    """Whether two items of one group are frequent together."""
    groups = search.groups[items]
    shared = np.flatnonzero(np.bincount(groups) > 1)
    pairs = [pair for group in shared for pair in combinations(items[groups == group].tolist(), 2)]
    if not pairs:
        return False
    sums = count_members(search.rows, np.array(pairs), PRODUCT, search.n_jobs)
    return bool(sums.max() >= search.least_rows)


def _of_baskets(rows: SparseRows, ranked: np.ndarray, counts: np.ndarray, least: int) -> list[Task]:
    index = rows.index(ranked, counts, only_later=False)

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
