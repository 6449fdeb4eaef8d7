"""Tell when a table holds baskets: one item a row, or items side by side in padded columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from farm.data import cells
from farm.data.identifiers import named_as_date, named_as_identifier, words_of
from farm.data.names import without_attrs
from farm.data.reading import TableFile
from farm.data.values import label_of
from farm.errors import FarmError
from farm.text_type import TEXT

JUDGED_ROWS, FEWEST_ROWS, MOST_COLUMNS = 2_000, 10, 500
_BASKET = re.compile(
    r"(?:member|customer|user|basket|transaction|order|invoice|receipt|encounter|admission)"
    r"(?: ?(?:number|num|no|nr|code))?|tid"
)


def refuse_baskets(table: Any) -> None:
    """Mined as it stands, such a table would give rules about the places of its items."""
    if isinstance(table, TableFile) and len(table.names) <= MOST_COLUMNS:
        table = next(table.pieces(JUDGED_ROWS))
    if not isinstance(table, pd.DataFrame) or table.shape[1] > MOST_COLUMNS:
        return
    table = without_attrs(table[:JUDGED_ROWS])
    otherwise = "If it is an ordinary table, name a column in --target or --use."
    if any(isinstance(cell, list | set | dict | np.ndarray) for cell in table.iloc[0]):
        return
    if key := basket_key(table):
        raise FarmError(
            f'The table has one item in each row. Mine it with --baskets --by "{key}", or pass it '
            f"through farm.read_baskets(table, by={key!r}). {otherwise}"
        )
    if padded_columns(table) or _is_lists(table):
        raise FarmError(
            "Each row of the table is a basket of items. Mine it with --baskets, or pass it "
            f"through farm.read_baskets(table). {otherwise}"
        )


def basket_key(table: pd.DataFrame) -> str | None:
    """The column that says whose item each row is, if there is little else beside the items."""
    if not (2 <= table.shape[1] <= 5 and len(table) >= FEWEST_ROWS):
        return None
    names = [name for name in table if not _is_dated(name, table[name])]
    named = [name for name in names if names_baskets(name)]
    keys = [name for name in named or names[:1] if table[name].dropna().duplicated().mean() > 0.1]
    others = [name for name in names if name not in named + keys]
    if not keys or len(others) != 1:
        return None
    key, item = table[keys[0]], table[others[0]]
    if min(key.nunique(), item.nunique()) < 3 or item.dtype.kind == "f":
        return None
    if named:
        return keys[0]
    # An age or a count also comes again, but with the same label, and has few values.
    grouped = (key != key.shift()).sum() == key.nunique() > cells.FEW_VALUES
    once_each = 10 * table.duplicated([keys[0], others[0]]).sum() < key.duplicated().sum()
    worded = cells.number(label_of(item.dropna().iloc[0])) is None
    coded = any(map(str.isdigit, label_of(key.dropna().iloc[0]))) and key.dtype.kind != "f"
    return keys[0] if worded and coded and once_each and (grouped or key.nunique() > 200) else None


def item_columns(table: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Beside the `keys` that name a basket, the columns that could hold its items."""
    names = [name for name in table if name not in keys]
    if len(names) > 1:
        names = [name for name in names if not _is_dated(name, table[name][:JUDGED_ROWS])]
    for narrower in (lambda n: not names_baskets(n), lambda n: table[n].dtype.kind not in "fiu"):
        names = list(filter(narrower, names)) or names
    return names


def padded_columns(table: pd.DataFrame) -> list[str]:
    """Columns of words from one stock, filled from the left, with none twice in a row."""
    if len(table) < FEWEST_ROWS:
        return []
    names = [name for name in table if not names_baskets(name)]
    if names and table[names[0]].dtype.kind in "iu":  # a count of the items, or a row's number
        names = names[1:]
    if len(names) < 3 or any(table[n].dtype.kind != "O" and table[n].notna().any() for n in names):
        return []
    texts = table[names].astype(TEXT)
    codes = pd.factorize(texts.mask(texts == "").to_numpy().ravel())[0].reshape(texts.shape)
    filled, in_order = codes >= 0, np.sort(codes, axis=1)
    trailing = (filled[:, 1:] <= filled[:, :-1]).all() and not filled.all()
    repeats = ((in_order[:, 1:] == in_order[:, :-1]) & (in_order[:, 1:] >= 0)).any(axis=1)
    later = codes[:, 1:][filled[:, 1:]]
    shared = len(later) and np.isin(later, codes[:, 0]).mean() > 0.5
    return names if trailing and shared and repeats.mean() < 0.05 else []


def _is_lists(table: pd.DataFrame) -> bool:
    """Whether lines of items with spaces between them were read as one column."""
    lines = table.iloc[:, 0].dropna().astype(TEXT) if table.shape[1] == 1 else pd.Series(dtype=TEXT)
    return len(lines) >= FEWEST_ROWS and lines.str.contains(" ").mean() > 0.5


def numbered_series(names: Sequence[str]) -> list[str]:
    """The longest run of names such as dx1, dx2, dx3."""
    series = defaultdict(list)
    for name in names:
        if parts := re.fullmatch(r"(\D*)(\d{1,6})", name):
            series[parts[1]].append((int(parts[2]), name))
    run = max(series.values(), key=len, default=[])
    counts_up = len(run) > 1 and run[0][0] <= 1 and {*np.diff([n for n, _ in run])} == {1}
    return [name for _, name in run] if counts_up else []


def names_baskets(name: str) -> bool:
    return named_as_identifier(name) or _BASKET.fullmatch(words_of(name)) is not None


def _is_dated(name: str, column: pd.Series) -> bool:
    first = [label_of(value) for value in column.dropna()[:20].tolist()]
    return named_as_date(name) or 2 * sum(map(cells.is_date, first)) > len(first)
