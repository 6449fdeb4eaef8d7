"""Whatever `mine` is given becomes a `Source`: in memory, streamed, or on Dask workers."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from os import PathLike
from typing import Any

import pandas as pd

from farm.data.names import as_table
from farm.data.reading import TableFile, is_bundled, load_table, open_table
from farm.errors import FarmError
from farm.fuzzy.summaries import Summaries, merged, summarise
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.spooled import SpooledRows
from farm.notices import muted, progress
from farm.preparing.items import Source, counts_bits, table_rows
from farm.rules.recipe import Recipe
from farm.threads import even_slices

DEFAULT_MEMORY = "1GB"
INTERPRETER_BYTES = 300e6  # Python, the libraries and the compiled kernels
CELL_BYTES = 20  # a float64, and three float32 degrees
PIECES_IN_MEMORY = 8  # a piece exists several times over while it is read and laid out


def table_budget(memory: str | int | None) -> int:
    """The bytes that a table may take, of a bound on the whole process such as "2GB"."""
    given = DEFAULT_MEMORY if memory is None else memory
    size = re.fullmatch(r"(\d{1,18}(?:\.\d*)?)\s*(?:([kmgt])i?)?b?", str(given).strip().lower())
    if not size or (total := float(size[1]) * 1000 ** " kmgt".index(size[2] or " ")) < 1e6:
        raise FarmError(f"memory must be a size of at least 1MB, such as 2GB, not {memory!r}.")
    return int(max(total - INTERPRETER_BYTES, total / 10))


def open_within(path: Any, memory: str | int | None, **options: Any) -> pd.DataFrame | TableFile:
    """The file as a frame if it and its degrees fit in `memory`, or else ready to stream."""
    if is_bundled(path):
        return load_table(path, **options)
    file = open_table(path, keep_cells=table_budget(memory) // CELL_BYTES, **options)
    return file.whole() if file.kept else file


def is_baskets(data: Any) -> bool:
    return isinstance(data, list) or hasattr(data, "tocsr")


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def resolved(data: Any, memory: str | int | None) -> Any:
    """Baskets, a frame, a file to stream, or a Dask frame."""
    if isinstance(data, str | PathLike):
        return open_within(data, memory)
    ready = is_baskets(data) or is_dask(data) or isinstance(data, TableFile)
    return data if ready else as_table(data)


@contextmanager
def opened(
    data: Any, recipe: Recipe, memory: str | int | None, scheduler: str | None
) -> Iterator[Source]:
    budget = table_budget(memory)
    with ExitStack() as stack:
        if is_baskets(data):
            yield Source.of_items(data, recipe.n_jobs)
        elif scheduler or is_dask(data):
            yield _on_dask(data, recipe, scheduler, stack)
        elif isinstance(data, TableFile):
            vocabulary = _fit_in_pieces(data, recipe, budget)
            yield _spooled(
                data.pieces, data.rows, len(data.names), vocabulary, recipe, budget, stack
            )
        else:
            vocabulary = recipe.fit(data)
            # Columns of many categories can make the degrees far larger than their table.
            if memory is None or len(data) * _row_bytes(vocabulary, recipe) <= budget:
                options: dict[str, Any] = {"crisp": recipe.crisp, "target": recipe.target}
                yield Source.of_table(data, vocabulary, **options, n_jobs=recipe.n_jobs)
            else:
                vocabulary.degrees_by_piece(data, crisp=False)  # tells of unseen categories once
                pieces = lambda most: (data.iloc[r] for r in even_slices(len(data), most))  # noqa: E731
                yield _spooled(pieces, len(data), data.shape[1], vocabulary, recipe, budget, stack)


def _on_dask(data: Any, recipe: Recipe, scheduler: str | None, stack: ExitStack) -> Source:
    try:
        from farm.preparing import on_dask
    except ImportError as error:
        raise FarmError('This needs Dask; install FARM with its extra, ".[dask]".') from error
    if scheduler:
        stack.enter_context(on_dask.connected(scheduler))
    if is_dask(data):
        return on_dask.dask_source(data, recipe)
    return on_dask.cluster_source(data, recipe)


def _spooled(
    pieces: Callable[[int], Iterator[pd.DataFrame]],
    n_rows: int,
    n_columns: int,
    vocabulary: Vocabulary,
    recipe: Recipe,
    budget: int,
    stack: ExitStack,
) -> Source:
    bits = counts_bits(vocabulary, recipe.crisp)
    rows = stack.enter_context(SpooledRows(len(vocabulary.groups), bits, budget // 4))
    for piece in pieces(_piece_rows(budget, _row_bytes(vocabulary, recipe) + 8 * n_columns)):
        with muted():
            rows.add(table_rows(piece, vocabulary, recipe.crisp, recipe.target, recipe.n_jobs))
        progress("Fuzzifying", rows.n_rows, n_rows)
    return Source(rows, vocabulary.items, vocabulary.groups, vocabulary, recipe.n_jobs)


def _row_bytes(vocabulary: Vocabulary, recipe: Recipe) -> float:
    return len(vocabulary.groups) * (1 / 8 if counts_bits(vocabulary, recipe.crisp) else 4)


def _piece_rows(budget: int, row_bytes: float) -> int:
    return max(256, min(1 << 19, int(budget / PIECES_IN_MEMORY / row_bytes)))


def _fit_in_pieces(file: TableFile, recipe: Recipe, budget: int) -> Vocabulary:
    def summaries() -> Iterator[Summaries]:
        for number, piece in enumerate(file.pieces(_piece_rows(budget, 8 * len(file.names)))):
            yield summarise(piece, number, recipe.n_jobs)
            progress("Summarising columns", piece.index[-1] + 1, file.rows)

    return recipe.fit_summaries(reduce(merged, summaries()), file.attrs)
