"""The one reader: a file of any format becomes a typed table, whole or piece by piece."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from farm.data import cells
from farm.data.as_written import AsWritten
from farm.data.bundled import catalogue, dataset_path, declarations, load_dataset
from farm.data.declarations import declaring
from farm.data.formats.choosing import open_source
from farm.data.formats.redcap import leave_out_bookkeeping
from farm.data.formats.source import Block, Column, Options, Source
from farm.data.formats.unpacking import Input, reading
from farm.data.schema import Schema
from farm.data.survey import survey
from farm.data.transposing import has_genes_in_rows, transposed
from farm.data.values import is_whole
from farm.errors import FarmError, check_count, suggestion
from farm.notices import notice, progress
from farm.saving.atomic import FilePath, expanded, real_path
from farm.text_type import TEXT
from farm.threads import in_threads

Values: TypeAlias = np.ndarray | pa.Array  # numbers, or text with nulls
MANY_ROWS = 100_000  # repay threads
CHANGED = "it changed while it was being read."


def read_table(
    path: FilePath,
    *,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Iterable[object] = (),
    transpose: bool | None = None,
    as_written: Collection[str] = (),
    schema: Schema | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, SPSS, Stata, SAS, ARFF, KEEL or Orange.

    Parameters
    ----------
    path : the file, or "-" for standard input.
    sheet : a workbook's sheet, by name or counted from 1. By default, the largest table.
    delimiter, header, decimal, encoding : found from the file unless given.
    skip_rows : the number of rows above the table. By default, titles are found.
    missing : more spellings of a missing value, such as -999.
    transpose : the file has a variable in each row, as a gene table has.
    as_written : columns whose cells are kept exactly, as those of identifiers always are.
    schema : that of a model or of rules, to read a new file as their training table was read.

    Returns
    -------
    Columns of int64, float64, text or ordered categories, with NaN for missing. `attrs` holds
    "source"; what the file declares: "target", "ignore" (column -> reason), "categorical" and
    "labels" (those that only look missing); and how it spelt its
    numbers: "units", "decimal" and "missing".
    """
    layout = (sheet, delimiter, header, skip_rows)
    options = Options(*layout, decimal, encoding, missing, transpose, as_written, schema)
    return TableFile(path, options, np.inf).whole()


def load_table(source: FilePath, **options: Any) -> pd.DataFrame:
    """Read a path, "-" or the name of a bundled table. A file of that name comes first."""
    name = str(source)
    if is_bundled(source):
        if not options:
            return load_dataset(name)
        table = read_table(dataset_path(name), **options)
        return declaring(table, table.attrs | declarations(name))
    return read_table(source, **options)


def is_bundled(source: FilePath) -> bool:
    """Whether DATA names a bundled table. A bare word that names nothing is an error."""
    name, path = str(source), expanded(source)
    if name.casefold() in catalogue() and not os.path.isfile(path):  # noqa: PTH113
        return True
    if name.isalpha() and not os.path.exists(path):  # noqa: PTH110
        raise FarmError(
            f"There is no file or bundled table {name!r}. {suggestion(name, catalogue())}"
        )
    return False


def open_table(path: FilePath, *, keep_cells: float = 0, **options: Any) -> "TableFile":
    """Survey a file once, so that `pieces` can then go through it any number of times.

    A table of at most `keep_cells` is `kept`, and `whole` gives it without reading it again.
    """
    return TableFile(path, Options(**options), keep_cells)


class TableFile:
    """A surveyed file. `rows`, `names` and `attrs` describe the whole table."""

    def __init__(
        self, path: FilePath, options: Options, keep_cells: float, opened: Input | None = None
    ) -> None:
        """`opened` is the file, where it cannot be opened twice, as a pipe cannot."""
        if not isinstance(path, str | PathLike):
            raise FarmError(f"Expected the path of a file, not {type(path).__name__}.")
        self._path = path
        self._missing_numbers = cells.missing_numbers(options.missing)
        self._source = _source(path, options, opened)
        leave_out_bookkeeping(self._source)
        with reading(path):
            self._survey = survey(self._source, options, keep_cells)
        self.rows, self.kept = self._survey.rows, bool(self._survey.blocks)
        self.names = [self._source.names[at] for at in self._survey.places]
        spellings = {self._source.names[at]: each for at, each in self._survey.spellings.items()}
        marks = {options.decimal, self._source.decimal, *(s.decimal for s in spellings.values())}
        spelt = {
            "units": {name: each.unit for name, each in spellings.items() if each.unit},
            "decimal": "," * ("," in marks),
            "missing": sorted(map(str, options.missing)),
        }
        self.attrs = {key: value for key, value in (self._source.attrs | spelt).items() if value}
        if path != "-":
            self.attrs["source"] = str(real_path(path))
        if options.transpose is None and has_genes_in_rows(self._source.names, self._source.text):
            notice("The rows seem to be genes, and the columns samples. If so, pass --transpose.")
        for message in dict.fromkeys(self._source.notices):
            notice(message)

    def whole(self) -> pd.DataFrame:
        """Join the blocks that the survey kept, letting go of each column once it is done."""
        parts = dict(enumerate(zip(*self._survey.blocks, strict=True)))
        self._survey.blocks.clear()

        def column(at: int) -> Any:
            values = _joined([self._values(at, part) for part in parts.pop(at)])
            return _narrowed(values) if isinstance(values, np.ndarray) else values

        columns = {}
        joined = in_threads(column, self._survey.places, -1 if self.rows > MANY_ROWS else 1)
        for name, values in zip(self.names, joined, strict=True):
            columns[name] = values
            progress("Reading columns", len(columns), len(self.names))
        return declaring(self._frame(columns), self.attrs)

    def pieces(self, rows_per_piece: int) -> Iterator[pd.DataFrame]:
        """Consecutive pieces, indexed as in the whole table. Whole numbers may be float64."""
        check_count("rows_per_piece", rows_per_piece)
        held: list[list[Values]] = []
        start = count = 0
        with reading(self._path):
            for block in self._source.blocks():
                if self._source.text != self._survey.spellings.keys():
                    raise FarmError(CHANGED)
                columns = [self._values(at, block.columns[at]) for at in self._survey.places]
                while count + len(columns[0]) >= rows_per_piece:
                    wanted = rows_per_piece - count
                    yield self._piece([*held, [column[:wanted] for column in columns]], start)
                    columns = [column[wanted:] for column in columns]
                    held, start, count = [], start + rows_per_piece, 0
                if len(columns[0]):
                    held.append(columns)
                    count += len(columns[0])
            if start + count != self.rows:
                raise FarmError(CHANGED)
            if held:
                yield self._piece(held, start)

    def shards(self) -> list[Callable[[], pd.DataFrame]]:
        """For Parquet, functions that each read some rows, in any process that sees the files."""

        def read(blocks: Callable[[], Iterator[Block]]) -> pd.DataFrame:
            with reading(self._path):
                places = self._survey.places
                values = [[self._values(at, b.columns[at]) for at in places] for b in blocks()]
                return self._piece(values, 0)

        return [partial(read, blocks) for blocks in self._source.shards]

    def _piece(self, blocks: list[list[Values]], start: int) -> pd.DataFrame:
        columns = map(_joined, zip(*blocks, strict=True))
        piece = self._frame(dict(zip(self.names, columns, strict=True)))
        piece.index += start
        piece.attrs = deepcopy(self.attrs)
        return piece

    def _values(self, at: int, column: Column) -> Values:
        spelling = self._survey.spellings.get(at)
        values = spelling.apply(column) if spelling else column
        coded = self._missing_numbers and not isinstance(spelling, AsWritten)
        if coded and isinstance(values, np.ndarray):
            lost = np.isin(values, self._missing_numbers)
            return np.where(lost, np.nan, values) if lost.any() else values
        return values

    def _frame(self, columns: dict[str, Any]) -> pd.DataFrame:
        """A wide table is gathered into one array, or taking some of its rows would be slow."""
        for at, order in self._survey.orders.items():
            name = self._source.names[at]
            columns[name] = pd.Categorical(columns[name], pd.Index(order, TEXT), ordered=True)
        return pd.DataFrame(columns, copy=len(columns) > 200)


def _source(path: FilePath, options: Options, opened: Input | None) -> Source:
    if not options.transpose:
        with reading(path):
            return open_source(path, options, opened)
    header = options.header is not False
    upright = replace(options, header=header, transpose=False, as_written=(), schema=None)
    table = TableFile(path, upright, np.inf, opened).whole()
    with reading(path):
        return transposed(table)


def _joined(parts: Sequence[Values]) -> Any:
    if not isinstance(parts[0], np.ndarray):
        return pd.array(pa.chunked_array(parts), dtype=TEXT)
    # Arrow's pool holds the memory of the blocks that were let go, and NumPy's does not.
    memory = pa.allocate_buffer(8 * sum(map(len, parts)))
    kind = np.int64 if all(part.dtype.kind == "i" for part in parts) else np.float64
    return np.concatenate(parts, out=np.frombuffer(memory, kind))


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers with none missing are int64, however they were written."""
    exact = values.dtype.kind == "f" and is_whole(values) and np.abs(values).max() <= 2**53
    return values.astype(np.int64) if exact else values
