"""Columns that all but give away the target, such as a vital status beside survival."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from farm.data.names import find_column, without_attrs
from farm.data.roles import MAX_CLASSES
from farm.data.values import as_numbers, labelled, listing
from farm.notices import notice

MOST_ROWS = 4_000
# Two classes that one cut tells apart with 2% of errors change about this often.
SHARE_OF_CHANCE = 0.08
FEWEST_CHANGES = 15  # with fewer by chance, a perfect column proves nothing
FOLLOW_UP = re.compile(r"surviv|follow.?up|(relapse|disease|event).free|^time$|^time.to", re.I)


def tell_giveaways(table: pd.DataFrame, target: Hashable, columns: Iterable[Hashable]) -> list[Any]:
    """Return the giveaways. Give notice of them, and of what is named like a follow-up time."""
    target = find_column(table.columns, target)
    others = [column for column in columns if column != str(target)]
    if telling := giveaways(table, target, others):
        notice(giveaway_warning(telling, target))
    if timed := [repr(c) for c in others if c not in telling and FOLLOW_UP.search(str(c))]:
        notice(
            f"By name, {listing(timed, len(timed))} may be part of the outcome. "
            "If so, --ignore leaves that out."
        )
    return telling


def giveaway_warning(columns: list[str], target: Hashable) -> str:
    verb, them = ("gives", "it") if len(columns) == 1 else ("give", "them")
    return (
        f"{listing(map(repr, columns), len(columns))} all but {verb} away {target!r}. "
        f"Unless known before the outcome is, leave {them} out with --ignore."
    )


def giveaways(table: pd.DataFrame, target: Hashable, columns: Iterable[Hashable]) -> list[Any]:
    """Those of `columns` along which, once sorted, the target hardly ever changes.

    A missing value counts as a value: a date of death is filled in only for the dead.
    """
    target = find_column(table.columns, target)
    bare = without_attrs(table)
    # The rows' own order, often by class, must not settle ties.
    rows = np.random.default_rng(0).choice(len(bare), min(len(bare), MOST_ROWS), replace=False)
    classes = _classes(bare[target].iloc[rows])
    rows, classes = rows[classes >= 0], classes[classes >= 0]
    by_chance = len(rows) - (np.bincount(classes) ** 2).sum() / max(len(rows), 1)
    if by_chance < FEWEST_CHANGES:
        return []

    def changes(name: Hashable) -> int:
        column = bare[find_column(bare.columns, name)]
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
            keys = column.values[rows]
        else:
            keys = _keys(column.iloc[rows])
        return int(np.count_nonzero(np.diff(classes[np.argsort(keys, kind="stable")])))

    return [c for c in columns if c != target and changes(c) <= SHARE_OF_CHANCE * by_chance]


def _keys(column: pd.Series) -> np.ndarray:
    return as_numbers(column) if column.dtype.kind in "fiub" else labelled(column)[0]


def _classes(column: pd.Series) -> np.ndarray:
    """A code for each row, or -1. A quantity is cut in two at its median."""
    if column.dtype.kind in "fiu" and column.nunique() > MAX_CLASSES:
        values = as_numbers(column)
        return np.where(np.isnan(values), -1, values > np.nanmedian(values))
    return labelled(column)[0]
