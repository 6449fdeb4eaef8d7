"""Fit, fuzzify and count a table on Dask workers. Needs the extra `fuzzy-farm[dask]`."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask
import pandas as pd
from distributed import Client, get_client

from farm.data.reading import TableFile
from farm.errors import FarmError
from farm.mining.backends.distributed import DaskRows, folded, quiet_about_size
from farm.notices import progress
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan
from farm.preparing.streaming import plan_in_pieces
from farm.schema.census import Census
from farm.study import Study

CONNECT_SECONDS, WORKER_SECONDS = 5, 30
PIECE_CELLS = 5_000_000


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
