"""Fit, fuzzify and count a table on Dask workers. Needs the extra `fuzzy-farm[dask]`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask
import pandas as pd
from distributed import Client, get_client

from farm.data.names import as_table
from farm.data.reading import TableFile
from farm.errors import FarmError
from farm.fuzzy.summaries import Summaries, merged, summarise
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.distributed import DaskRows, folded, quiet_about_size
from farm.mining.rows import TiledRows
from farm.notices import muted, progress
from farm.preparing.items import Source, counts_bits, table_rows
from farm.rules.recipe import Recipe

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


def dask_source(frame: Any, recipe: Recipe) -> Source:
    if not hasattr(frame, "columns"):
        raise FarmError("Of Dask's collections, only a DataFrame can be mined.")
    return _source(frame.to_delayed(), {}, recipe)


def cluster_source(table: pd.DataFrame | TableFile, recipe: Recipe) -> Source:
    """Workers read Parquet themselves. Other tables are read here, and sent a piece at a time."""
    if isinstance(table, TableFile) and (shards := table.shards()):
        return _source([dask.delayed(read, pure=False)() for read in shards], table.attrs, recipe)
    if isinstance(table, TableFile):
        pieces = table.pieces(max(1, PIECE_CELLS // len(table.names)))
    else:
        most = max(1, PIECE_CELLS // table.shape[1])
        pieces = (table.iloc[start : start + most] for start in range(0, len(table), most))
    sent = []
    for piece in pieces:
        progress("Sending rows to the cluster", 0, 0)
        with quiet_about_size():
            sent.append(get_client().submit(pd.DataFrame, piece, pure=False))
    return _source(sent, table.attrs, recipe)


def _source(parts: Sequence[Any], attrs: dict[str, Any], recipe: Recipe) -> Source:
    summaries = [dask.delayed(_summary)(part, number) for number, part in enumerate(parts)]
    n_rows, columns = folded(summaries, _merged, "Summarising columns")
    if not n_rows:
        raise FarmError("The table has no rows.")
    vocabulary = recipe.fit_summaries(columns, attrs)
    terms = dask.delayed(vocabulary, traverse=False, pure=False)
    tiles = dask.persist(
        *(dask.delayed(_tiles)(p, terms, recipe.crisp, recipe.target) for p in parts)
    )
    rows = DaskRows(tiles, n_rows, len(vocabulary.groups), counts_bits(vocabulary, recipe.crisp))
    return Source(rows, vocabulary.items, vocabulary.groups, vocabulary)


def _summary(piece: pd.DataFrame, number: int) -> tuple[int, Summaries]:
    return len(piece), summarise(as_table(piece), number) if len(piece) else {}


def _merged(a: tuple[int, Summaries], b: tuple[int, Summaries]) -> tuple[int, Summaries]:
    return a[0] + b[0], merged(a[1], b[1]) if a[0] and b[0] else a[1] or b[1]


def _tiles(
    piece: pd.DataFrame, vocabulary: Vocabulary, crisp: bool, target: Any
) -> TiledRows | None:
    with muted():
        return table_rows(piece, vocabulary, crisp, target, 1) if len(piece) else None
