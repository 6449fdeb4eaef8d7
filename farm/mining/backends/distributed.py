"""Rows whose tiles stay on Dask workers. Only candidates and sums travel."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import methodcaller
from typing import Any

import dask
import numpy as np
from distributed import KilledWorker
from distributed.client import FutureCancelledError

from farm.errors import FarmError
from farm.mining.backends.rows import TiledRows, Work
from farm.mining.candidates import Candidates
from farm.notices import progress

FAN_IN = 2  # parts combined in one task; more leaves workers idle at the end
GATHERED = 32  # parts of a sum that the client adds, since a task costs far more than an addition


@dataclass(frozen=True)
class DaskRows:
    pieces: Sequence[Any]  # persisted; each is a TiledRows, or None for an empty partition
    n_rows: int
    n_items: int
    crisp: bool
    cached_chunks = 0

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        work = methodcaller("count", candidates, kind, values, 1)
        return self._summed(work, f"Counting itemsets of {candidates.length}")

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        return self._summed(methodcaller("total", work, columns, 1), "Testing rules")

    def sample(self) -> None:
        return None

    def _summed(self, work: Work, task: str) -> np.ndarray:
        request = dask.delayed(work, traverse=False, pure=False)
        parts = [dask.delayed(_of_piece)(request, piece) for piece in self.pieces]
        return np.asarray(folded(parts, np.add, task, GATHERED))


@contextmanager
def quiet_about_size() -> Iterator[None]:
    """Dask advises scattering large data, but scattered data is lost with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def folded(
    parts: Sequence[Any], combine: Callable[[Any, Any], Any], task: str, gathered: int = 1
) -> Any:
    """Compute delayed parts and combine them, always in the same order.

    The workers do that until only `gathered` parts are left.
    """
    while len(parts) > gathered:
        runs = (parts[at : at + FAN_IN] for at in range(0, len(parts), FAN_IN))
        parts = [dask.delayed(reduce)(combine, list(run)) for run in runs]
    progress(task, 0, 0)
    try:
        with quiet_about_size():
            return reduce(combine, dask.compute(*parts, optimize_graph=False))
    except (KilledWorker, FutureCancelledError) as error:
        raise FarmError(f"The cluster could not finish: {str(error).splitlines()[0]}") from error


def _of_piece(work: Work, piece: TiledRows | None) -> np.ndarray | int:
    return 0 if piece is None else work(piece)
