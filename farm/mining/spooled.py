"""Rows that do not fit in memory. They are kept packed, and beyond a budget in a scratch file."""

import math
import mmap
import tempfile
from collections.abc import Callable
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from farm.errors import FarmError
from farm.mining.candidates import Candidates
from farm.mining.lanes import LANES
from farm.mining.rows import MOST_WORK, TiledRows, Work
from farm.notices import muted, progress
from farm.threads import in_threads, thread_count

Unpack = Callable[[np.ndarray, int, np.ndarray], TiledRows]  # (part, its rows, the columns wanted)


class Part(NamedTuple):
    content: Callable[[], np.ndarray]
    n_rows: int


class SpooledRows:
    """Use it in a `with` block. The file has no name, so it goes however the process ends.

    It keeps parts of `budget` bytes in memory, and unpacks thrice as many at a time.
    """

    cached_chunks = 0

    def __init__(self, n_items: int, crisp: bool, budget: int, unpack: Unpack) -> None:
        self.n_rows, self.n_items, self.crisp = 0, n_items, crisp
        self.budget, self.unpack, self.size = budget, unpack, 0
        self.parts: list[Part] = []
        self._file: IO[bytes] | None = None

    def __enter__(self) -> "SpooledRows":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def add(self, part: np.ndarray, n_rows: int) -> None:
        self.n_rows, self.size = self.n_rows + n_rows, self.size + part.nbytes
        self.parts.append(
            Part(self._spilled(part) if self.size > self.budget else part.view, n_rows)
        )

    def _spilled(self, part: np.ndarray) -> Callable[[], np.ndarray]:
        """What maps it again. Parts are mapped as they are needed, or all would count as memory."""
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="farm-", buffering=0)  # noqa: SIM115
            start, unwritten = self._file.tell(), part.data.cast("B")
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise FarmError(
                f"Cannot write a scratch file in {tempfile.gettempdir()}: {error.strerror}. Free "
                "some space, point TMPDIR at another disk, or raise memory (--memory)."
            ) from error
        return partial(_mapped, self._file.fileno(), start, part.shape, part.dtype)

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        used = np.zeros(self.n_items + 1, bool)
        used[candidates.prefixes] = used[candidates.items] = used[list(values)] = True
        chunks = self.parts[0].n_rows / LANES / (32 if self.crisp else 1)
        # Threads take a part each, unless that would keep Ctrl-C waiting.
        is_light = len(candidates.items) * len(values) * chunks <= 8 * MOST_WORK
        inner, outer = (1, n_jobs) if is_light else (n_jobs, 1)

        def work(rows: TiledRows) -> np.ndarray:
            return rows.count(candidates, kind, values, inner)

        task = f"Counting itemsets of {candidates.length}"
        return self._summed(work, np.flatnonzero(used[:-1]), outer, task)

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        return self._summed(lambda rows: rows.total(work, columns, 1), columns, n_jobs, "")

    def _summed(self, work: Work, columns: np.ndarray, n_jobs: int, task: str) -> np.ndarray:
        def of_part(part: Part) -> np.ndarray:
            with muted():
                return work(self.unpack(part.content(), part.n_rows, columns))

        unpacked = self.parts[0].n_rows * self.n_items * (1 / 8 if self.crisp else 4)
        threads, total = min(thread_count(n_jobs), max(2, int(3 * self.budget / unpacked))), 0
        for done, sums in enumerate(in_threads(of_part, self.parts, threads)):
            total = sums + total
            if task:
                progress(task, done + 1, len(self.parts))
        return np.asarray(total)


def _mapped(file: int, start: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    skipped, size = start % mmap.ALLOCATIONGRANULARITY, math.prod(shape) * dtype.itemsize
    memory = mmap.mmap(file, skipped + size, offset=start - skipped)
    return np.ndarray(shape, dtype, memory, skipped)
