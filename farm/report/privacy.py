"""Keep what only a few rows share out of the page."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from farm.data.table import Table
from farm.fuzzy.variable import Variable
from farm.fuzzy.vocabulary import Vocabulary

FEWEST = 5  # rows behind any bar, rule or named category


def without_rare_names(table: Table) -> tuple[Table, set[str]]:
    """The table with its rare categories renamed and its rare bands unlisted, and the new names.

    It comes before any fitting, so no part can print such a name. The categories stay apart and
    in order, so every result is what the table itself would give.
    """
    columns, stand_ins = dict(table.schema.columns), set[str]()
    taken = {label for column in columns.values() for label in column.categories}
    for name in table.schema.predictors:
        column, values = columns[name], table.values[name]
        places = (
            column.read(pd.Series(column.categories, dtype=object)) if column.categories else ()
        )
        common = [np.count_nonzero(values == place) >= FEWEST for place in places]
        names = (label for n in count(1) if (label := f"(rare {n})") not in taken)
        labelled = zip(column.categories, common, strict=True)
        labels = [
            own if kept else next(names) for own, kept in labelled if kept or column.is_categorical
        ]
        columns[name] = replace(column, categories=tuple(labels))
        stand_ins |= set(labels) - taken
    return replace(table, schema=replace(table.schema, columns=columns)), stand_ins


def rounded_centres(table: Table, vocabulary: Vocabulary) -> dict[str, Variable]:
    """An outlier with a term to itself is that term's centre. These variables have it rounded."""
    rounded = {}
    for variable in (v for v in vocabulary.variables if v.centres and not v.given):
        values, centres = table.values[variable.name], np.array(variable.centres)
        values = values[~np.isnan(values)]
        terms, gaps = np.searchsorted(variable.cuts, values), np.diff(centres)
        room = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
        for at in np.flatnonzero(np.bincount(terms, minlength=len(centres)) < FEWEST):
            if len(np.unique(values[terms == at])) == 1:
                digits = -int(np.floor(np.log10(room[at] / 2)))  # too fine to reach a neighbour
                centres[at] = round(centres[at], digits)
        if not np.allclose(centres, variable.centres, rtol=1e-12, atol=0):
            rounded[variable.name] = replace(variable, centres=tuple(centres.tolist()))
    return rounded
