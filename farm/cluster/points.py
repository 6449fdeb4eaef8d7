"""Rows to be clustered, and passes over them on several threads."""

import numpy as np

from farm.cluster.sweeps import BLOCK, aligned, weighted_sums, write_degrees
from farm.threads import even_slices, in_threads, run_all

TASK = 4_000_000  # products of rows, columns and clusters for a thread at a time


class Points:
    """Rows laid out as (block, column, row), so that every inner loop runs along the rows."""

    def __init__(self, rows: np.ndarray, n_jobs: int | None) -> None:
        self.rows, self.n_jobs = rows, n_jobs
        count, width = -(-len(rows) // BLOCK), rows.shape[1]
        self.blocks = aligned(count * width).reshape(count, width, BLOCK)
        run_all(self._fill, self._tasks(8), n_jobs)

    def _fill(self, task: slice) -> None:
        rows, blocks = self.rows[task.start * BLOCK : task.stop * BLOCK], self.blocks[task]
        full, rest = divmod(len(rows), BLOCK)
        blocks[:full] = rows[: full * BLOCK].reshape(full, BLOCK, rows.shape[1]).swapaxes(1, 2)
        blocks[full:, :, :rest], blocks[full:, :, rest:] = rows[full * BLOCK :].T, 0

    def _tasks(self, n_clusters: int) -> list[slice]:
        """They don't depend on the number of threads, so neither do the sums."""
        return even_slices(len(self.blocks), max(1, TASK // (self.blocks[0].size * n_clusters)))

    def step(self, centres: np.ndarray, m: float) -> tuple[np.ndarray, float, float]:
        """The next centres, and for the given ones the objective and the sum of all weights."""

        def sweep(task: slice) -> np.ndarray:
            return weighted_sums(self.blocks[task], len(self.rows) - task.start * BLOCK, centres, m)

        sums = np.add.reduce(list(in_threads(sweep, self._tasks(len(centres)), self.n_jobs)))
        weights = sums[:, -2:-1]
        moved = np.divide(sums[:, :-2], weights, out=centres.copy(), where=weights > 0)
        return moved, float(sums[:, -1].sum()), float(weights.sum())

    def squared_distances(self, centres: np.ndarray) -> np.ndarray:
        """Shaped (cluster, row)."""
        return self._by_row(centres, 0.0)

    def degrees(self, centres: np.ndarray, m: float) -> np.ndarray:
        """Shaped (cluster, row)."""
        return self._by_row(centres, m)

    def _by_row(self, centres: np.ndarray, m: float) -> np.ndarray:
        out = np.empty((len(centres), len(self.rows)))
        run_all(
            lambda task: write_degrees(out, task.start * BLOCK, self.blocks[task], centres, m),
            self._tasks(len(centres)),
            self.n_jobs,
        )
        return out
