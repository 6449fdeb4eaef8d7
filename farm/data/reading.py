"""The one reader: a file of any format becomes a typed table, whole or piece by piece."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from farm.data import cells
from farm.data.bundled import catalogue, dataset_path, declarations, load_dataset
from farm.data.declarations import declaring
from farm.data.formats.choosing import open_source
from farm.data.formats.source import Block, Column, Options
from farm.data.formats.unpacking import reading
from farm.data.schema import Schema
from farm.data.survey import survey
from farm.data.values import is_whole
from farm.errors import FarmError, check_count, suggestion
from farm.notices import notice, progress
from farm.saving.atomic import FilePath

Values: TypeAlias = np.ndarray | pa.Array  # numbers, or text with nulls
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
    schema: Schema | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet (a file or a folder), ARFF, KEEL or Orange.

    Parameters
    ----------
    path : the file, or "-" for standard input.
    sheet : a workbook's sheet, by name or counted from 1. By default, the largest table.
    delimiter, header, decimal, encoding : found from the file unless given.
    skip_rows : the number of rows above the table. By default, titles are found.
    missing : more spellings of a missing value, such as -999.
    schema : that of a model or of rules, to read a new file as their training table was read.

    Returns
    -------
    Columns of int64, float64 or text, with NaN for missing. `attrs` holds "source", and what the
    file declares: "target", "ignore" (column -> reason) and "categorical"; and how it spelt
    its numbers: "units", "decimal" and "missing".
    """
    options = Options(sheet, delimiter, header, skip_rows, decimal, encoding, missing)
    return TableFile(path, options, np.inf, schema).whole()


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
    name, path = str(source), Path(source).expanduser()
    if name.casefold() in catalogue() and not path.is_file():
        return True
    if name.isalpha() and not path.exists():
        raise FarmError(
            f"There is no file or bundled table {name!r}. {suggestion(name, catalogue())}"
        )
    return False


def open_table(
    path: FilePath, *, keep_cells: int = 0, schema: Schema | None = None, **options: Any
) -> "TableFile":
    """Survey a file once, so that `pieces` can then go through it any number of times.

    A table of at most `keep_cells` is `kept`, and `whole` gives it without reading it again.
    """
    return TableFile(path, Options(**options), keep_cells, schema)


class TableFile:
    """A surveyed file. `rows`, `names` and `attrs` describe the whole table."""

    def __init__(
        self, path: FilePath, options: Options, keep_cells: float, schema: Schema | None
    ) -> None:
        if not isinstance(path, str | PathLike):
            raise FarmError(f"Expected the path of a file, not {type(path).__name__}.")
        self._path = path
        self._missing_numbers = [
            value for text in options.missing if (value := cells.number(str(text))) is not None
        ]
        options.learnt_decimal = schema.decimal if schema else None
        with reading(path):
            self._source = open_source(path, options)
            if schema:  # its own columns say what their labels mean, whatever stands beside them
                labelled = schema.places_of_labels(self._source.names)
                self._source.verbatim.update(labelled)
                self._source.text.update(labelled)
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
            self.attrs["source"] = str(Path(path).expanduser().resolve())
        for message in dict.fromkeys(self._source.notices):
            notice(message)

    def whole(self) -> pd.DataFrame:
        """Join the blocks that the survey kept, letting go of each column once it is done."""
        parts = dict(enumerate(zip(*self._survey.blocks, strict=True)))
        self._survey.blocks.clear()
        columns = {}
        for name, at in zip(self.names, self._survey.places, strict=True):
            values = _joined([self._values(at, part) for part in parts.pop(at)])
            columns[name] = _narrowed(values) if isinstance(values, np.ndarray) else values
            progress("Reading columns", len(columns), len(self.names))
        table = _frame(columns)
        return declaring(table, self.attrs)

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
        piece = _frame(dict(zip(self.names, columns, strict=True)))
        piece.index += start
        piece.attrs = deepcopy(self.attrs)
        return piece

    def _values(self, at: int, column: Column) -> Values:
        values = (
            column if isinstance(column, np.ndarray) else self._survey.spellings[at].apply(column)
        )
        if self._missing_numbers and isinstance(values, np.ndarray):
            return np.where(np.isin(values, self._missing_numbers), np.nan, values)
        return values


def _joined(parts: Sequence[Values]) -> Any:
    if not isinstance(parts[0], np.ndarray):
        return pd.array(pa.chunked_array(parts), dtype="str")
    # Arrow's pool holds the memory of the blocks that were let go, and NumPy's does not.
    memory = pa.allocate_buffer(8 * sum(map(len, parts)))
    kind = np.int64 if all(part.dtype.kind == "i" for part in parts) else np.float64
    return np.concatenate(parts, out=np.frombuffer(memory, kind))


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    """A wide table is gathered into one array, or taking some of its rows would be slow."""
    return pd.DataFrame(columns, copy=len(columns) > 200)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers with none missing are int64, however they were written."""
    exact = values.dtype.kind == "f" and is_whole(values) and np.abs(values).max() <= 2**53
    return values.astype(np.int64) if exact else values
