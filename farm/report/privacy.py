"""Keep what only a few rows share out of the page."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from farm.fuzzy.condition import Condition, degrees_of
from farm.privacy import FEWEST
from farm.rules.ruleset import Rules
from farm.schema.table import Table

Renamed = dict[str, dict[str, str]]  # by column, the name that stands in for each rare category


def is_common(table: Table, rows: np.ndarray) -> bool:
    """Whether these are enough patients. A group is one, and so is a row with a sampling weight."""
    if table.groups is not None:
        return len(np.unique(table.groups[rows])) >= FEWEST
    return bool((rows.sum() if table.schema.weight_scale else table.row_weights @ rows) >= FEWEST)


def without_rare_names(table: Table) -> tuple[Table, Renamed]:
    """The table with its rare categories renamed and its rare bands unlisted, and the new names.

    It comes before any fitting, so no part can print such a name. The categories stay apart and
    in order, so every result is what the table itself would give.
    """
    columns, renamed = dict(table.schema.columns), {}
    taken = {label for column in columns.values() for label in column.categories}
    for name in table.schema.predictors:
        column, values = columns[name], table.values[name]
        places = (
            column.read(pd.Series(column.categories, dtype=object)) if column.categories else ()
        )
        common = [is_common(table, values == place) for place in places]
        names = (label for n in count(1) if (label := f"(rare {n})") not in taken)
        labelled = zip(column.categories, common, strict=True)
        labels = [
            label if kept else next(names)
            for label, kept in labelled
            if kept or column.is_categorical
        ]
        columns[name] = replace(column, categories=tuple(labels))
        if column.is_categorical and not all(common):
            pairs = zip(column.categories, labels, strict=True)
            renamed[name] = {old: new for old, new in pairs if old != new}
    return replace(table, schema=replace(table.schema, columns=columns)), renamed


def may_be_listed(rules: Rules, table: Table) -> np.ndarray:
    """Whether each rule rests on enough cases, and has no condition that sets only a few apart.

    Beside the rule without it, such a condition would tell the outcome of those few.
    """
    antecedents = rules.antecedents
    used = np.unique(antecedents[antecedents >= 0]).tolist()
    telling = [item for item in used if _sets_few_apart(rules.condition(item), table)]
    return np.asarray((rules.counts.both >= FEWEST) & ~np.isin(antecedents, telling).any(1))


def twins_to_name(twins: str, rules: Rules, table: Table, stand_ins: list[str]) -> list[str]:
    """Of a rule's twins, those that say nothing of a rare category."""
    asked = (c for c in rules.conditions or () if c.column in table.values and str(c) in twins)
    hidden = [*stand_ins, *(str(c) for c in asked if _sets_few_apart(c, table))]
    return [twin for twin in twins.split("; ") if twin and not any(h in twin for h in hidden)]


def _sets_few_apart(condition: Condition, table: Table) -> bool:
    known, holds = degrees_of([condition.known(), condition], table, crisp=True)
    return bool(((known - holds) * table.row_weights).sum() < FEWEST)
