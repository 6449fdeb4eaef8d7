"""Keep what only a few rows share out of the page."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from farm.data.names import find_column
from farm.fuzzy.variable import Variable
from farm.fuzzy.vocabulary import Vocabulary

FEWEST = 5  # rows behind any bar, rule or named category


def without_rare_names(
    table: pd.DataFrame, vocabulary: Vocabulary, target: Hashable | None
) -> tuple[pd.DataFrame, dict[str, Variable]]:
    """The table with its rare categories renamed, and the variables that this changes.

    It comes before any fitting, so no part can print such a name. The categories stay apart and
    in order, so every result is what the table itself would give.
    """
    outcome = None if target is None else vocabulary[target]
    table, renamed = table.copy(deep=False), {}
    taken = {term for variable in vocabulary.variables for term in variable.terms}
    for variable in vocabulary.variables:
        if variable.centres or variable == outcome:
            continue
        codes = variable.encode(table[variable.name])
        rare = np.bincount(codes[codes >= 0], minlength=len(variable.terms)) < FEWEST
        if rare.any():
            names = (name for n in count(1) if (name := f"(rare {n})") not in taken)
            terms = [next(names) if r else t for t, r in zip(variable.terms, rare, strict=True)]
            table[variable.name] = pd.Categorical.from_codes(codes, terms, ordered=True)
            renamed[variable.name] = replace(variable, terms=tuple(terms))
    return table, renamed


def rounded_centres(table: pd.DataFrame, vocabulary: Vocabulary) -> dict[str, Variable]:
    """An outlier with a term to itself is that term's centre. These variables have it rounded."""
    rounded = {}
    for variable in (variable for variable in vocabulary.variables if variable.centres):
        values, centres = variable.encode(table[variable.name]), np.array(variable.centres)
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


def by_column(table: pd.DataFrame, vocabulary: Vocabulary | None) -> dict[str, Variable]:
    variables = () if vocabulary is None else vocabulary.variables
    return {find_column(table.columns, variable.name): variable for variable in variables}


def as_vocabulary(variables: dict[str, Variable]) -> Vocabulary | None:
    return Vocabulary(tuple(variables.values())) if variables else None
