"""Fit, fuzzify and count a table on Dask workers. Needs the extra `fuzzy-farm[dask]`."""

import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import methodcaller
from typing import Any

import dask
import numpy as np
import pandas as pd
from distributed import Client, KilledWorker, get_client
from distributed.client import FutureCancelledError

from farm.data.reading import TableFile
from farm.errors import FarmError
from farm.mining.backends.rows import TiledRows, Work
from farm.mining.candidates import Candidates
from farm.notices import progress
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan
from farm.preparing.streaming import plan_in_pieces
from farm.schema.census import Census
from farm.study import Study

FAN_IN = 2  # parts combined in one task; more leaves workers idle at the end
GATHERED = 32  # parts of a sum that the client adds, since a task costs far more than an addition
CONNECT_SECONDS, WORKER_SECONDS = 5, 30
PIECE_CELLS = 5_000_000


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


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """A client of the scheduler that the user names, once it has a worker."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise FarmError(
            f"Cannot reach a Dask scheduler at {address}. Check that `dask scheduler` is running "
            f"there, and give its address as tcp://HOST:PORT ({error})."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise FarmError(
                f"The scheduler has no worker; start `dask worker {address}`."
            ) from error
        yield client


def items_on_workers(data: Any, study: Study) -> Items:
    if not isinstance(data, TableFile) and not hasattr(data, "columns"):
        raise FarmError("Of Dask's collections, only a DataFrame can be mined.")
    parts = _parts(data)

    def count(taker: Callable[..., Census]) -> Census:
        counted = [dask.delayed(operator.call)(_opaque(taker), part) for part in parts]
        return folded(counted, operator.add, "Summarising columns")

    names = data.names if isinstance(data, TableFile) else data.columns
    plan, total = plan_in_pieces(names, data, count, study)
    sent = _opaque(plan)
    tiles = dask.persist(*(dask.delayed(ItemPlan.tiles_of_piece)(sent, part) for part in parts))
    return Items.of_rows(
        DaskRows(tiles, int(total), plan.n_columns, plan.in_bits), plan, total, study.n_jobs
    )


def _opaque(value: object) -> Any:
    """Dask would take a dataclass apart."""
    return dask.delayed(value, traverse=False, pure=False)


def _parts(data: Any) -> Sequence[Any]:
    """Workers read Parquet themselves. Other tables are read here, and sent a piece at a time."""
    if hasattr(data, "to_delayed"):
        return data.to_delayed()
    if isinstance(data, TableFile) and (shards := data.shards()):
        return [dask.delayed(read, pure=False)() for read in shards]
    if isinstance(data, TableFile):
        pieces = data.pieces(max(1, PIECE_CELLS // len(data.names)))
    else:
        most = max(1, PIECE_CELLS // data.shape[1])
        pieces = (data.iloc[start : start + most] for start in range(0, len(data), most))
    sent = []
    for piece in pieces:
        progress("Sending rows to the cluster", 0, 0)
        with quiet_about_size():
            sent.append(get_client().submit(pd.DataFrame.copy, piece, pure=False))
    return sent
