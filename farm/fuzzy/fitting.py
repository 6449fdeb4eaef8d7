"""Fit a variable to each column of a table."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from farm.data.names import find_column, without_attrs
from farm.data.roles import assign_roles
from farm.data.values import as_categories, as_numbers
from farm.errors import FarmError, check_count
from farm.fuzzy.kmeans import tally, term_centres
from farm.fuzzy.variable import MAX_TERMS, Variable, term_names
from farm.notices import progress
from farm.threads import in_threads

FEWEST_ROWS_FOR_THREADS = 5_000

Tally = tuple[np.ndarray, np.ndarray]  # sorted distinct values, and their weights


def find_columns(table: pd.DataFrame, names: Iterable[Hashable]) -> list[pd.Series]:
    bare = without_attrs(table)
    return [bare[find_column(bare.columns, name)] for name in names]


def fit_variables(
    table: pd.DataFrame,
    n_terms: int,
    target: Hashable | None,
    ignore: Iterable[Hashable],
    categorical: Iterable[Hashable],
    fixed: Sequence[Variable],
    tallies: Callable[[Hashable], Tally] | None,
    n_jobs: int,
) -> tuple[tuple[Variable, ...], dict[str, str]]:
    """The variables, and for each column left out, the reason."""
    check_n_terms(n_terms)
    roles = assign_roles(table, target=target, ignore=ignore, categorical=categorical)
    given = {find_column(table.columns, variable.name): variable for variable in fixed}
    used = [r for r in roles if r.role != "left out" or (r.name in given and r.reason != "ignored")]
    names = {role.name for role in used}
    left_out = {str(role.name): role.reason for role in roles if role.name not in names}
    if not used:
        reasons = " or ".join(dict.fromkeys(left_out.values()))
        raise FarmError(f"No column can be used: in these {len(table)} rows, each is {reasons}.")
    columns = find_columns(table, [role.name for role in used])

    def fit(at: int) -> Variable:
        name, role = used[at].name, used[at].role
        if name in given:
            return replace(given[name], name=str(name))
        if role == "categorical":
            return Variable(str(name), role, tuple(as_categories(columns[at]).categories))
        centres = term_centres(
            *(tallies(name) if tallies else tally(as_numbers(columns[at]))), n_terms
        )
        return Variable(str(name), role, term_names(len(centres)), tuple(centres.tolist()))

    variables = []
    for variable in in_threads(fit, range(len(used)), _threads(table, n_jobs)):
        variables.append(variable)
        progress("Fitting terms", len(variables), len(used))
    return tuple(variables), left_out


def check_n_terms(n_terms: int) -> None:
    check_count("n_terms", n_terms, least=2)
    if n_terms > MAX_TERMS:
        raise FarmError(f"n_terms must be from 2 to {MAX_TERMS}, not {n_terms}.")


def refit_variables(
    variables: Sequence[Variable], table: pd.DataFrame, kept: set[str], n_jobs: int
) -> tuple[Variable, ...]:
    """New centres for the same terms. A column with too few values for them keeps its old ones."""
    columns = find_columns(table, [variable.name for variable in variables])

    def refit(at: int) -> Variable:
        old = variables[at]
        if not old.centres or old.name in kept:
            return old
        centres = term_centres(*tally(as_numbers(columns[at])), len(old.centres)).tolist()
        return replace(old, centres=tuple(centres)) if len(centres) == len(old.centres) else old

    return tuple(in_threads(refit, range(len(variables)), _threads(table, n_jobs)))


def _threads(table: pd.DataFrame, n_jobs: int) -> int:
    return n_jobs if len(table) >= FEWEST_ROWS_FOR_THREADS else 1
