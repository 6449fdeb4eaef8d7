"""Baskets in every usual shape: one a line, one item a row, padded columns, or one-hot."""

from collections.abc import Generator, Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from os import PathLike
from string import digits
from typing import Any

import numpy as np
import pandas as pd

from farm.data import basket_shapes as shapes
from farm.data import cells
from farm.data.formats.choosing import is_plain_text
from farm.data.formats.parsing import Dialect
from farm.data.formats.source import Options
from farm.data.formats.unpacking import Input, reading
from farm.data.names import as_frame, find_columns, without_attrs
from farm.data.reading import TableFile
from farm.data.ticks import MARKS, are_flags
from farm.data.values import factorized, label_of
from farm.errors import FarmError
from farm.notices import notice, progress
from farm.saving.atomic import expanded
from farm.wording import listing, numbered_names

LINES_PER_REPORT = 50_000
Names = Hashable | Sequence[Hashable] | None


def read_baskets(
    path: Any, *, by: Names = None, item: Names = None, **options: Any
) -> list[list[str]]:
    """The baskets of a file or a frame. An item that is repeated in one counts once.

    Without a header, each line is a basket, and a blank line is none. Commas, semicolons or tabs
    separate its items or, in a file with none, spaces.

    In a table, rows that agree in the `by` columns make one basket; without `by`, each row does.
    Its items are the cells of the `item` columns, which are found unless named, or else the names
    of the columns that are ticked. The other keywords are those of `read_table`.
    """
    if not isinstance(path, str | PathLike):
        return _of_table(as_frame(path), by, item, ())
    how = Options(**options)
    with reading(path):
        file = None if path != "-" and expanded(path).is_dir() else Input(path, how.encoding)
        if file and is_plain_text(file) and not (by or item or how.transpose):
            with closing(_lines(file, how)) as lines:
                first, *rows = list(islice(filter(any, lines), shapes.JUDGED_ROWS)) or [[""]]
            header = _has_header(first, rows) if how.header is None else how.header
            rectangular = all(len(row) == len(first) for row in rows)
            if rectangular and how.header is None and not header and len(first) < 4:
                _refuse_long(pd.DataFrame(rows, columns=numbered_names(len(first))))
            if not (header and rectangular):
                return _of_lines(file, how, header)
            how = replace(how, header=True)
    table = TableFile(path, replace(how, as_written=True), np.inf, opened=file).whole()
    return _of_table(table, by, item, how.missing)


def _lines(file: Input, options: Options) -> Generator[list[str]]:
    with file.text() as text:
        start = text.lines(1 << 18).decode()
    if "\0" in start:
        raise FarmError("it is not text. Baskets are read from a file with one on each line.")
    delimiter = options.delimiter or max(",;\t", key=start.count)
    with file.text() as text:
        lines = islice(text, options.skip_rows or 0, None)
        rows: Iterable[list[str]] = map(str.split, lines)
        if delimiter in start and delimiter != " ":
            rows = (list(map(str.strip, row)) for _, row in Dialect(delimiter).records(lines))
        for count, row in enumerate(rows, 1):
            if count % LINES_PER_REPORT == 0:
                progress("Reading", int(1000 * text.done), 1000)
            yield row


def _has_header(first: list[str], rows: list[list[str]]) -> bool:
    """Names are in no basket, and they count up, name a basket, or stand above ticks."""
    numbered = not first[0]  # pandas numbers the rows, below a blank
    below = {cell for row in rows for cell in row[numbered:] if cell}
    if not rows or below.intersection(first):
        return False
    if series := shapes.numbered_series(first):
        stem = series[0].rstrip(digits)
        return not any(cell.rstrip(digits) == stem for cell in below)
    columns = zip(*(row for row in rows[:50] if len(row) == len(first)), strict=True)
    ticked = sum(any(column) and are_flags(filter(None, column)) for column in columns)
    return _are_most(ticked, len(first)) or any(map(shapes.names_baskets, first))


def _are_most(ticked: int, columns: int) -> bool:
    return ticked > 1 and 2 * ticked > columns


def _refuse_long(table: pd.DataFrame) -> None:
    if key := shapes.basket_key(table[: shapes.JUDGED_ROWS]):
        raise FarmError(f'The table has one item in each row; add --by "{key}".')


def _of_lines(file: Input, options: Options, header: bool) -> list[list[str]]:
    items: dict[str, str] = {}  # one object for each item keeps memory small
    baskets, no_items = [], ["", *options.missing]
    for row in islice(filter(any, _lines(file, options)), header, None):
        distinct = dict.fromkeys(row)
        for text in no_items:
            distinct.pop(text, None)
        if distinct:
            baskets.append(list(map(items.setdefault, distinct, distinct)))
    if not baskets:
        raise FarmError("it has no baskets.")
    progress("Reading", 1000, 1000)
    return baskets


def _of_table(
    table: pd.DataFrame, by: Names, item: Names, missing: Iterable[str]
) -> list[list[str]]:
    table = without_attrs(table)
    keys = find_columns(table.columns, by)
    if not (keys or item):
        _refuse_long(table)
    names = find_columns(table.columns, item)
    others = names or [n for n in table if n not in keys and not shapes.names_baskets(n)]
    read = {name: _labels(table[name], missing) for name in others}
    others = [name for name in others if any(read[name][1])]
    flags = [name for name in others if are_flags(filter(None, read[name][1]))]
    one_hot = _are_most(len(flags), len(others))
    names = flags if one_hot else names or _item_columns(table, keys)
    if unused := [name for name in others if name not in names]:
        notice(f"Took no items from {listing(unused, len(unused))}.")
    owners = table.groupby(keys, sort=False).ngroup().fillna(-1).to_numpy(int) if keys else None
    if owners is None:
        owners = np.arange(len(table))
    elif lacking := np.count_nonzero(owners < 0):
        notice(f"Left out {lacking:,} of {len(table):,} rows, which have no {' or '.join(keys)}.")
    baskets: list[dict[str, None]] = [{} for _ in range(owners.max() + 1)]
    for name in names:
        codes, labels = read.get(name) or _labels(table[name], missing)
        if one_hot:
            labels = [name * (label.casefold() in MARKS) for label in labels]
        rows = np.flatnonzero(np.array([*map(bool, labels), False])[codes] & (owners >= 0))
        for owner, code in zip(owners[rows].tolist(), codes[rows].tolist(), strict=True):
            baskets[owner][labels[code]] = None
    if not any(baskets):
        raise FarmError("The table has no baskets.")
    return list(map(list, baskets))


def _labels(column: pd.Series, missing: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the labels, of which those for no item are empty."""
    codes, distinct = factorized(column)
    no_items = cells.MISSING.union(map(str.casefold, missing))
    labels = (value if isinstance(value, str) else label_of(value) for value in distinct)
    return codes, ["" if x.casefold() in no_items else x for x in map(str.strip, labels)]


def _item_columns(table: pd.DataFrame, keys: list[str]) -> list[str]:
    free = [name for name in table if name not in keys]
    if series := shapes.numbered_series(free) or shapes.padded_columns(
        table[free][: shapes.JUDGED_ROWS]
    ):
        return series
    names = shapes.item_columns(table, keys)
    if keys and len(names) > 1:
        raise FarmError(
            f"The items could be in {listing(map(repr, names), len(names))}. Say which with --item."
        )
    return names
