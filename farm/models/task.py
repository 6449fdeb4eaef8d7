"""From a table with a target to predictors and classes, the same for select, evaluate and train."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from farm.data.giveaways import tell_giveaways
from farm.data.names import as_table, find_column
from farm.data.roles import assign_roles, tell_left_out
from farm.data.values import label_of, labelled
from farm.errors import FarmError, suggestion
from farm.fuzzy.estimators import class_codes
from farm.notices import notice

_EVENTS = "malignant m recurrence r relapse dead died deceased death cancer positive yes y true"


@dataclass(frozen=True, eq=False)
class Task:
    X: pd.DataFrame  # only the columns that may predict, in the rows that have a class
    y: pd.Series
    classes: np.ndarray
    codes: np.ndarray
    groups: np.ndarray | None
    categorical: list[str]
    giveaways: list[str]
    left_out: dict[str, str]  # column -> why

    @classmethod
    def of(
        cls,
        table: Any,
        target: Hashable | None = None,
        *,
        ignore: Iterable[Hashable] = (),
        categorical: Iterable[Hashable] = (),
        group: Hashable | None = None,
    ) -> "Task":
        table = as_table(table).rename(columns=str)
        target = table.attrs.get("target") if target is None else target
        if target is None:
            sizes = {name: len(set(map(str, column))) for name, column in table[:200].items()}
            likely = sorted(sizes, key=lambda name: (sizes[name] < 2, sizes[name]))
            raise FarmError(f"Name the outcome with --target. {suggestion('', likely)}")
        if not isinstance(target, Hashable):
            raise FarmError("target is the name of a column; put the classes in the table.")
        target, grouping = find_column(table.columns, target), _found(table, group)
        if grouping == [target]:
            raise FarmError(f"{target!r} is the target, so it cannot be the group too.")
        nominal = _found(table, categorical)
        roles = assign_roles(
            table, target=target, ignore=[*_found(table, ignore), *grouping], categorical=nominal
        )
        if next(role.role for role in roles if role.name == target) != "categorical":
            raise FarmError(
                f"{target!r} is a quantity, and a classifier needs classes. Cut it into classes, "
                "or name it in --categorical."
            )
        left_out = {role.name: role.reason for role in roles if role.role == "left out"}
        tell_left_out(left_out)
        used = [role.name for role in roles if role.name not in left_out and role.name != target]
        if not used:
            raise FarmError(f"No column is left from which to predict {target!r}.")
        if not (known := labelled(table[target])[0] >= 0).all():
            notice(f"Left out {np.count_nonzero(~known):,} rows that have no {target!r}.")
            table = table[known]
        X, y = table[used], _as_labels(table[target])
        X.attrs = {
            "categorical": [name for name in table.attrs.get("categorical", ()) if name in X],
            "ignore": {**left_out, target: "the target"},  # a given vocabulary may name them
        }
        telling = tell_giveaways(table, target, used)
        groups = _group_codes(table[grouping[0]]) if grouping else None
        return cls(X, y, *class_codes(y), groups, nominal, telling, left_out)

    def positive(self, given: object = None) -> int:
        """The place of the class that counts as the event: the given one, or the likeliest."""
        labels = [label_of(label).casefold() for label in self.classes]
        if given is not None:
            if (wanted := label_of(given).casefold()) not in labels:
                raise FarmError(f"There is no class {given!r}. {suggestion(given, self.classes)}")
            return labels.index(wanted)
        if len(events := [label for label in labels if label in _EVENTS.split()]) == 1:
            return labels.index(events[0])
        numbered = self.classes.dtype.kind in "fiub"
        return len(labels) - 1 if numbered else int(np.bincount(self.codes).argmin())


def _found(table: pd.DataFrame, names: Any) -> list[str]:
    listed = [] if names is None else [names] if isinstance(names, str | int) else names
    return [find_column(table.columns, name) for name in listed]


def _as_labels(column: pd.Series) -> pd.Series:
    """Whole numbers stay numbers, though missing values had made them floats; others are text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if column.dtype.kind in "iub":  # scikit-learn would make floats of pandas' own types
        return column.astype(bool if column.dtype.kind == "b" else np.int64)
    if column.dtype.kind == "f" and not (column % 1).any():
        return column.astype(np.int64)
    codes, labels = labelled(column)
    return pd.Series(np.array(labels, object)[codes], column.index, name=column.name)


def _group_codes(column: pd.Series) -> np.ndarray:
    """A row without a group is a group of its own."""
    codes, labels = labelled(column)
    return np.where(codes < 0, len(labels) + np.cumsum(codes < 0) - 1, codes)
