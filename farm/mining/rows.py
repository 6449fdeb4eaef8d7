"""What the search needs of a table, and the form that has it all in memory."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from farm.mining.candidates import Candidates
from farm.mining.counting import BITS, count_tiles
from farm.notices import progress
from farm.threads import even_slices, in_threads

# A task's work is counted in chunks visited. The most keeps Ctrl-C prompt, and the least
# repays the hand-over to a thread.
MOST_WORK, LEAST_WORK = 1 << 24, 1 << 18
MOST_CANDIDATES = 1 << 14


class Rows(Protocol):
    """Anything that can sum candidates over its rows, wherever those are kept."""

    @property
    def n_rows(self) -> int: ...
    @property
    def n_items(self) -> int: ...
    @property
    def crisp(self) -> bool: ...
    @property
    def is_small(self) -> bool:
        """Whether making a candidate costs about as much as counting it."""
        ...

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        """Sums shaped (value, candidate), as `count_tiles` defines them."""
        ...


@dataclass(frozen=True)
class TiledRows:
    tiles: np.ndarray  # float32 (block, column, chunk, lane)
    n_rows: int
    crisp: bool

    def __sizeof__(self) -> int:
        return int(self.tiles.nbytes)  # by which Dask sends the work to the tiles

    @property
    def n_items(self) -> int:
        return int(self.tiles.shape[1])

    @property
    def is_small(self) -> bool:
        return len(self.tiles) == 1

    def put(self, first: int, values: np.ndarray) -> None:
        """Overwrite columns from `first` on with values shaped (column, row), in tile order."""
        padded = np.zeros((len(values), self.tiles[:, 0].size), np.float32)
        padded[:, : self.n_rows] = values
        shape = len(values), len(self.tiles), *self.tiles.shape[2:]
        self.tiles[:, first : first + len(values)] = padded.reshape(shape).swapaxes(0, 1)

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
        if self.is_small and len(candidates.items) < 4 * MOST_CANDIDATES:
            return [(slice(0, len(candidates.prefixes)), slice(None))]
        n_blocks, _, chunks, _ = self.tiles.shape
        size = len(candidates.items)
        work = size * passes * chunks * n_blocks
        per_task = min(MOST_WORK, max(LEAST_WORK, work // 16))
        n_runs = max(-(-size // MOST_CANDIDATES), -(-work // (per_task * n_blocks)))
        tasks = []
        for run in prefix_runs(candidates.offsets, n_runs):
            per_block = (candidates.offsets[run.stop] - candidates.offsets[run.start]) * chunks
            most_blocks = max(1, per_task // max(1, int(per_block) * passes))
            tasks += [(run, blocks) for blocks in even_slices(n_blocks, most_blocks)]
        return tasks


def prefix_runs(offsets: np.ndarray, n_runs: int) -> list[slice]:
    """Cut the prefixes into at most `n_runs` runs with about as many candidates in each."""
    cuts = np.searchsorted(offsets, offsets[-1] * np.arange(n_runs + 1) // max(1, n_runs))
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist()) if start < stop]
