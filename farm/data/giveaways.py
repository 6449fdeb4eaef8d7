"""Columns that all but give away the target, whatever they are called."""

import numpy as np

from farm.data.table import Table
from farm.notices import notice
from farm.wording import listing

MOST_ROWS = 4_000
# Two classes that one cut tells apart with 2% of errors change about this often.
SHARE_OF_CHANCE = 0.08
FEWEST_CHANGES = 15  # with fewer by chance, a perfect column proves nothing


def tell_giveaways(table: Table) -> list[str]:
    if telling := giveaways(table):
        notice(giveaway_warning(telling, table.schema.target))
    return telling


def giveaway_warning(columns: list[str], target: str | None) -> str:
    verb, them = ("gives", "it") if len(columns) == 1 else ("give", "them")
    return (
        f"{listing(map(repr, columns), len(columns))} all but {verb} away {target!r}. "
        f"Unless known before the outcome is, leave {them} out with --ignore."
    )


def giveaways(table: Table) -> list[str]:
    """The predictors along which, once sorted, the target hardly ever changes.

    A missing value counts as a value: a date of death is filled in only for the dead.
    """
    if (target := table.schema.target) is None or target not in table.values:
        return []
    # The rows' own order, often by class, must not settle ties.
    rows = np.random.default_rng(0).choice(len(table), min(len(table), MOST_ROWS), replace=False)
    outcome = table.values[target][rows]
    classes = outcome if table.schema[target].is_categorical else outcome > np.median(outcome)
    by_chance = len(rows) - (np.bincount(classes.astype(int)) ** 2).sum() / len(rows)
    if by_chance < FEWEST_CHANGES:
        return []

    def changes(name: str) -> int:
        order = np.argsort(table.values[name][rows], kind="stable")
        return int(np.count_nonzero(np.diff(classes[order])))

    return [c for c in table.schema.predictors if changes(c) <= SHARE_OF_CHANCE * by_chance]
