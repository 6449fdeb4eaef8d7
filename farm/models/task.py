"""From a table to predictors and an outcome, the same for select, evaluate and train."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError, suggestion
from farm.fuzzy.vocabulary import typed_table
from farm.outcomes.kinds import kind_to_predict
from farm.outcomes.predictable import Predictable
from farm.preparing.groups import group_column, groups_by
from farm.schema.leakage import tell_giveaways
from farm.schema.names import as_frame, find_column, find_columns
from farm.schema.roles import IDENTIFIER
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.study import Study


@dataclass(frozen=True, eq=False)
class Task:
    table: Table  # with its target, and with what was left out
    X: Table  # only the predictors
    outcome: Predictable
    group: str | None = None  # the column whose rows stay on one side of each split
    groups: np.ndarray | None = None
    giveaways: Sequence[str] = ()

    @classmethod
    def of(cls, data: Any, study: Study, *, one_by_one: bool = False) -> "Task":
        """`one_by_one` gives a row to each of those for whom a weighted row stands."""
        table = data if isinstance(data, Table) else _with_target(as_frame(data), study)
        table = table.one_by_one() if one_by_one else table
        schema = table.schema
        outcome = kind_to_predict(schema).to_predict(table, study)
        if not schema.predictors:
            raise FarmError(f"No column is left from which to predict {schema.target!r}.")
        group = group_column(schema, table.given, study)
        groups = None if group is None else groups_by(group, table, study)
        schema.adjusting(study.adjust)  # given only X, an estimator could not say why one is gone
        X = replace(table, schema=Schema(schema.only(schema.predictors).columns))
        return cls(table, X, outcome, group, groups, tell_giveaways(table))

    @property
    def name(self) -> str:
        return self.outcome.name

    @property
    def classes(self) -> np.ndarray:
        return self.outcome.classes

    @property
    def codes(self) -> np.ndarray:
        return self.outcome.codes

    @property
    def identifiers(self) -> list[str]:
        return [name for name, why in self.table.schema.left_out.items() if why == IDENTIFIER]


def _with_target(frame: pd.DataFrame, study: Study) -> Table:
    if study.target is None:
        sizes = {name: len(set(map(str, column))) for name, column in frame[:200].items()}
        likely = sorted(sizes, key=lambda name: (sizes[name] < 2, sizes[name]))
        raise FarmError(f"Name the outcome with --target. {suggestion('', likely)}")
    if find_column(frame.columns, study.target) in find_columns(frame.columns, study.group):
        raise FarmError(f"{study.target!r} is the target, so it cannot be the group too.")
    return typed_table(frame, study)
