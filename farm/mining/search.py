"""Apriori's level-wise search (Agrawal and Srikant, 1994), the same for degrees and for bits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from farm.errors import FarmError
from farm.mining.backends.rows import Rows
from farm.mining.backends.sparse import SparseRows, ranks_of
from farm.mining.candidates import (
    NO_SUMS,
    UNKNOWN,
    Candidates,
    Level,
    batches,
    concatenate,
    first_children,
    join,
    sibling_pairs,
    subset_links,
    with_all_subsets,
)
from farm.mining.counting import EVERY_ROW, T_NORMS
from farm.mining.measures import Precision
from farm.notices import progress
from farm.study import DEFAULT_LIMIT
from farm.threads import in_threads, thread_count

BATCH_SUMS = 1 << 22  # sums counted at once, which bounds the memory that candidates take
SMALL_BATCH = 1 << 17  # the largest on a small table
# In chunks visited: the least work that repays a batch, and the cost of joining, for each item.
BATCH_WORK, JOIN_WORK = 1 << 21, 10
LONG_TABLE = 1 << 15  # rows, from which it pays to test every subset of a candidate


class Search:
    """Grows `levels`, the frequent itemsets by length, one level a call.

    With `summing`, an itemset is a rule's antecedent. That function sums it alone and then with
    each consequent, and it is frequent if it reaches the `min_support` of any one of them.
    `admit` may drop candidates before they are counted, if it also drops their supersets.
    """

    def __init__(
        self,
        rows: Rows,
        groups: np.ndarray,
        *,
        min_support: float | np.ndarray,
        t_norm: str,
        items: np.ndarray | None = None,
        summing: Callable[[Candidates, int], np.ndarray] | None = None,
        admit: Callable[[Candidates], np.ndarray] | None = None,
        limit: int = DEFAULT_LIMIT,
        n_jobs: int = -1,
    ) -> None:
        self.rows, self.groups, self.t_norm = rows, groups.astype(np.int32), t_norm
        self.min_support, self.summing, self.admit = min_support, summing, admit
        self.sums_each = 1 + np.size(min_support) if summing else 1
        self.items = np.arange(len(groups)) if items is None else items
        self.limit, self.n_jobs = limit, n_jobs
        self.precision = Precision.of(rows.n_rows, t_norm, rows.crisp)
        self.levels: list[Level] = []
        self.finished = not len(self.items)
        self._count_projected: Callable[[Candidates], np.ndarray] | None = None

    def run(self, max_length: int | None) -> list[Level]:
        while not self.finished and len(self.levels) != max_length:
            self.grow()
        return self.levels

    def grow(self) -> None:
        if not self.levels:
            parts = [self._single_items()]
        elif len(self.levels) == 1 and isinstance(self.rows, SparseRows) and not self.summing:
            parts = [self._pairs_from_baskets(self.rows)]
        else:
            parts = self._next_level()
        self.finished = not any(part.size for part in parts)
        if not self.finished:
            self.levels.append(concatenate(parts))

    def next_pairs(self) -> int:
        """At most this many candidates would be counted by the next `grow`."""
        return sibling_pairs(self.levels[-1].candidates.offsets)

    def raise_support(self, min_support: float | np.ndarray) -> None:
        """From the last level on. Earlier levels keep itemsets that no longer qualify."""
        self.min_support = np.maximum(self.min_support, min_support)
        self.levels[-1] = self.levels[-1].select(self._is_frequent(self.levels[-1].sums))

    @property
    def floor(self) -> np.ndarray:
        """The least sum that is frequent."""
        return self.precision.floor(self.min_support * self.rows.n_rows)

    @property
    def least_rows(self) -> int:
        """`floor` as a whole number, for crisp rows."""
        return int(np.ceil(self.floor))

    def _is_frequent(self, sums: np.ndarray) -> np.ndarray:
        if self.summing:
            return np.asarray((sums[1:] >= self.floor.reshape(-1, 1)).any(axis=0))
        return np.asarray(sums[0] >= self.floor)

    def _single_items(self) -> Level:
        zeros = np.zeros(len(self.items), np.int32)
        level = Level(Candidates.of_single(self.items), zeros[:1], zeros, np.empty((0, len(zeros))))
        level = self._frequent(level, self.n_jobs)
        # Rare items first make the fewest candidates, and the prefixes with most zeros.
        order = np.argsort(level.sums[0].astype(np.float32), kind="stable")
        candidates = Candidates.of_single(level.candidates.items[order])
        return level._replace(candidates=candidates, sums=level.sums.take(order, axis=1))

    def _pairs_from_baskets(self, rows: SparseRows) -> Level:
        """Most pairs of sparse items never co-occur, so they are read off baskets, not joined."""
        ranked = self.levels[0].candidates.items
        check_size = partial(check_limit, limit=self.limit, what="frequent itemsets")
        found = rows.projected(ranked, self.least_rows, check_size, self.n_jobs)
        if found.is_whole:
            self._count_projected = partial(found.sums, ranks=ranks_of(ranked, rows.n_items))
        offsets = np.append(found.spans[:, 0], len(found.partners))
        pairs = Candidates(ranked[:, np.newaxis].copy(), offsets, ranked[found.partners])
        firsts, sums = np.arange(len(ranked), dtype=np.int32), found.counts[np.newaxis] * 1.0
        apart = self.groups[ranked].repeat(found.spans[:, 1]) != self.groups[pairs.items]
        level = Level(pairs, firsts, found.partners, sums).select(apart)
        return level.select(self.admit(level.candidates)) if self.admit else level

    def _next_level(self) -> list[Level]:
        last, firsts = self.levels[-1], first_children(self.levels)
        passes = self.sums_each
        # On a small table, threads share whole batches. On a large one they share the counting.
        chunks = 1 if self._count_projected else self.rows.cached_chunks
        small, most = bool(chunks), BATCH_SUMS // passes
        if small:
            least_batch = BATCH_WORK // (chunks * passes + JOIN_WORK * last.candidates.length) + 1
            pairs, threads = self.next_pairs(), thread_count(self.n_jobs)
            # Each thread gets as many batches as any other, and all are of one size.
            rounds = max(-(-pairs // (threads * min(SMALL_BATCH, 32 * least_batch))), 1)
            most = pairs // (threads * rounds if pairs > least_batch else 1) + 1

        shorter, n_items = NO_SUMS, len(self.groups)
        if self.rows.crisp and not (self.summing or self._count_projected):
            shorter = (
                self.levels[-2].sums[0] if self.levels[1:] else np.full(1, 1.0 * self.rows.n_rows)
            )
        tests_subsets = not small and len(self.levels) > 1 and self.rows.n_rows >= LONG_TABLE
        links = subset_links(self.levels, n_items, self.n_jobs) if tests_subsets else []

        def frequent_of(batch: np.ndarray) -> Level:
            candidates = join(last, firsts, self.groups, batch, shorter)
            if tests_subsets:
                candidates = with_all_subsets([*self.levels, candidates], links, n_items)
            return self._frequent(candidates, 1 if small else self.n_jobs)

        work = batches(last.candidates.offsets, most)
        found, parts = sum(level.size for level in self.levels), []
        for part in in_threads(frequent_of, list(work), self.n_jobs if small else 1):
            parts.append(part)
            found += part.size
            check_limit(found * max(1, passes // 4), self.limit, "frequent itemsets")
            if len(work) > 1:
                progress(f"Searching itemsets of {len(self.levels) + 1}", len(parts), len(work))
        return parts

    def _frequent(self, level: Level, n_jobs: int) -> Level:
        if self.admit:
            level = level.select(self.admit(level.candidates))
        if len(sums := level.sums):
            is_unknown = sums[0] == UNKNOWN
            unknown = level._replace(sums=sums[:0]).select(is_unknown).candidates
            sums[0][is_unknown] = self._sums(unknown, n_jobs)[0]
        else:
            sums = self._sums(level.candidates, n_jobs)
        return level._replace(sums=sums).select(self._is_frequent(sums))

    def _sums(self, candidates: Candidates, n_jobs: int) -> np.ndarray:
        if not len(candidates.items):
            return np.empty((self.sums_each, 0))
        if self.summing:
            return self.summing(candidates, n_jobs)
        if self._count_projected:
            return self._count_projected(candidates)
        return self.rows.count(candidates, T_NORMS[self.t_norm], (EVERY_ROW,), n_jobs)


def check_limit(found: int, limit: int, what: str) -> None:
    if found > limit:
        raise FarmError(
            f"The search stopped because its {what} outgrew the limit of {limit:,}: raise "
            "min_support (--min-support), lower max_length (--max-length) or, if memory allows, "
            "raise limit (--limit)."
        )
