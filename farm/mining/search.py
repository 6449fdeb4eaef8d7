"""The level-wise search, the same for degrees and for bits."""

from collections.abc import Callable

import numpy as np

from farm.errors import FarmError
from farm.mining.candidates import Candidates, Level, batches, concatenate, join
from farm.mining.counting import EVERY_ROW, T_NORMS
from farm.mining.precision import Precision
from farm.mining.rows import Rows
from farm.notices import progress

DEFAULT_LIMIT = 10_000_000
BATCH_SUMS = 1 << 22  # sums counted at once, which bounds the memory that candidates take


class Search:
    """Grows `levels`, the frequent itemsets by length, one level a call.

    With `consequents`, an itemset is a rule's antecedent. It is summed alone and then with each
    consequent, and is frequent if it reaches the `min_support` of any one of them.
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
        consequents: tuple[int, ...] = (),
        admit: Callable[[Candidates], np.ndarray] | None = None,
        limit: int = DEFAULT_LIMIT,
        n_jobs: int = -1,
    ) -> None:
        self.rows, self.groups, self.t_norm = rows, groups.astype(np.int32), t_norm
        self.min_support, self.consequents, self.admit = min_support, consequents, admit
        self.items = np.arange(rows.n_items) if items is None else items
        self.limit, self.n_jobs = limit, n_jobs
        self.precision = Precision.of(rows.n_rows, t_norm, rows.crisp)
        self.levels: list[Level] = []
        self.finished = not len(self.items)

    def run(self, max_length: int | None) -> list[Level]:
        while not self.finished and len(self.levels) != max_length:
            self.grow()
        return self.levels

    def grow(self) -> None:
        parts = self._next_level() if self.levels else [self._single_items()]
        self.finished = not any(part.size for part in parts)
        if not self.finished:
            self.levels.append(concatenate(parts))

    def next_pairs(self) -> int:
        """At most this many candidates would be counted by the next `grow`."""
        siblings = np.diff(self.levels[-1].candidates.offsets)
        return int((siblings * (siblings - 1) // 2).sum())

    def raise_support(self, min_support: float | np.ndarray) -> None:
        """From the last level on. Earlier levels keep itemsets that no longer qualify."""
        self.min_support = np.maximum(self.min_support, min_support)
        self.levels[-1] = self.levels[-1].select(self._is_frequent(self.levels[-1].sums))

    @property
    def floor(self) -> np.ndarray:
        """The least sum that is frequent."""
        return self.precision.floor(self.min_support * self.rows.n_rows)

    def _is_frequent(self, sums: np.ndarray) -> np.ndarray:
        if self.consequents:
            return np.asarray((sums[1:] >= self.floor.reshape(-1, 1)).any(axis=0))
        return np.asarray(sums[0] >= self.floor)

    def _single_items(self) -> Level:
        zeros = np.zeros(len(self.items), np.int32)
        level = self._frequent(
            Level(Candidates.of_single(self.items), zeros[:1], zeros, np.empty((0, len(zeros))))
        )
        # Rare items first make the fewest candidates, and the prefixes with most zeros.
        order = np.argsort(level.sums[0].astype(np.float32), kind="stable")
        candidates = Candidates.of_single(level.candidates.items[order])
        return level._replace(candidates=candidates, sums=level.sums.take(order, axis=1))

    def _next_level(self) -> list[Level]:
        last = self.levels[-1]
        first_children = last.first_children(self.levels[-2].size if len(self.levels) > 1 else 1)
        passes = 1 + len(self.consequents)
        found = sum(level.size for level in self.levels)
        parts = []
        work = batches(last.candidates.offsets, BATCH_SUMS // passes)
        for done, batch in enumerate(work):
            progress(f"Searching itemsets of {len(self.levels) + 1}", done, len(work))
            parts.append(self._frequent(join(last, first_children, self.groups, batch)))
            found += parts[-1].size
            check_limit(found * max(1, passes // 4), self.limit, "frequent itemsets")
        return parts

    def _frequent(self, level: Level) -> Level:
        if self.admit:
            level = level.select(self.admit(level.candidates))
        given = (EVERY_ROW, *self.consequents)
        sums = np.empty((len(given), 0))
        if level.size:
            sums = self.rows.count(level.candidates, T_NORMS[self.t_norm], given, self.n_jobs)
        return level._replace(sums=sums).select(self._is_frequent(sums))


def check_limit(found: int, limit: int, what: str) -> None:
    if found > limit:
        raise FarmError(
            f"The search stopped because its {what} outgrew the limit of {limit:,}: raise "
            "min_support (--min-support), lower max_length (--max-length) or, if memory allows, "
            "raise limit (--limit)."
        )
