"""The one reader: a file becomes a typed table."""

from pathlib import Path
from typing import Any

import pandas as pd

from farm.data.bundled import catalogue, load_dataset
from farm.data.cells import number
from farm.data.names import as_table, numbered_names
from farm.errors import FarmError
from farm.writing import FilePath


def read_table(path: FilePath, *, delimiter: str = ",", header: bool | None = None) -> pd.DataFrame:
    """Read delimited text."""
    try:
        if header is None:
            first = pd.read_csv(path, sep=delimiter, nrows=0).columns
            header = all(number(name) is None for name in first)
        table = pd.read_csv(path, sep=delimiter, header=0 if header else None, na_values="?")
    except (OSError, ValueError) as error:
        raise FarmError(f"Cannot read {path}: {error}") from error
    if not header:
        table.columns = numbered_names(table.shape[1])
    table.attrs["source"] = str(Path(path).resolve())
    return as_table(table)


def load_table(source: FilePath, **options: Any) -> pd.DataFrame:
    """Read a path or a bundled name."""
    if str(source).casefold() in catalogue() and not Path(source).is_file():
        return load_dataset(str(source))
    return read_table(source, **options)
