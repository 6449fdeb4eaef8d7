"""In a table of ticks, most things are absent together, and rules about that would lead."""

import numpy as np

from farm.data.ticks import MARKS, are_flags
from farm.notices import notice
from farm.preparing.items import Items
from farm.rules.settings import Settings


def usual_items(items: Items, settings: Settings) -> np.ndarray:
    """A mask of those that rules may hold unless the user says which."""
    every, s = np.ones(len(items.labels), bool), settings
    steered = s.antecedent or s.consequent or s.require_antecedent or s.require_consequent
    if not items.plan or s.target is not None or steered:
        return every
    columns = items.plan.schema.columns.values()
    if not all(c.is_categorical and are_flags(c.categories) for c in columns):
        return every
    present = np.array([c.term.casefold() in MARKS for c in items.plan.conditions])
    if present.sum() < 2 or items.sums[present].sum() >= items.sums[~present].sum():
        return every
    notice(
        "Every column is yes or no, so the rules are about what is present. For absences too, "
        "name the columns in --antecedent."
    )
    return present
