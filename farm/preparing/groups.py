"""Rows that belong together, as a patient's visits do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.notices import notice
from farm.schema import cells
from farm.schema.cells import factorized, label_of
from farm.schema.names import find_column
from farm.schema.roles import IDENTIFIER
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.study import Study

# An identifier with more rows to a value, and with fewer values, is likelier to name hospitals.
MOST_ROWS_EACH, MANY_GROUPS = 20, 500


def group_codes(column: pd.Series) -> np.ndarray:
    """A row without a group is a group of its own."""
    codes, distinct = factorized(column)
    labels = [
        None if (label := label_of(v)).casefold() in cells.MISSING else label for v in distinct
    ]
    codes, labels = pd.factorize(np.array([*labels, None], object)[codes])
    return np.where(codes < 0, len(labels) + np.cumsum(codes < 0) - 1, codes)


def group_column(schema: Schema, rows: pd.DataFrame, study: Study) -> str | None:
    """As declared, or else the identifier that repeats most in these rows."""
    if study.group is not None:
        return str(find_column(rows.columns, study.group))
    sizes = {
        name: int(group_codes(rows[name]).max()) + 1
        for name, why in schema.left_out.items()
        if why == IDENTIFIER and name in rows and not rows[name].is_unique
    }
    fewest = min(len(rows) / MOST_ROWS_EACH, MANY_GROUPS)
    return min(
        (n for n in sizes if fewest <= sizes[n] < len(rows)), key=sizes.__getitem__, default=None
    )


def grouped(table: Table, study: Study) -> Table:
    name = group_column(table.schema, table.given, study)
    return table if name is None else replace(table, groups=groups_by(name, table, study))


def groups_by(name: str, table: Table, study: Study) -> np.ndarray:
    """Each row's group, with a notice if FARM chose the column."""
    codes = group_codes(table.frame[name])
    if study.group is None:
        notice(
            f"Rows with the same {name!r} count as one: {codes.max() + 1:,} in "
            f'{len(table):,} rows. If they do not belong together, add --ignore "{name}".'
        )
    return codes


def refuse_groups(name: str | None) -> None:
    if name is not None:
        raise FarmError(
            f"Rows with the same {name!r} count as one, which needs the table in memory, and so "
            "not on Dask or streamed. Raise memory (--memory) or, if they do not belong together, "
            f'give --ignore "{name}" and no --group.'
        )
