"""`Outcome`: what rules conclude, in rows where it is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from farm.data.column import Column
from farm.data.schema import Schema
from farm.data.table import Table
from farm.data.values import label_of
from farm.fuzzy.condition import Condition, degrees_by_piece
from farm.fuzzy.variable import Variable
from farm.fuzzy.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Outcome:
    """The classes of a column, or the terms of a quantity."""

    name: str
    conditions: list[Condition]  # those that a rule may conclude
    table: Table  # of the outcome's own columns

    @staticmethod
    def of(table: Table, vocabulary: Vocabulary) -> "Outcome | None":
        if (name := table.schema.target) is None:
            return None
        own = table.only(table.schema.outcome)
        return Outcome(name, [c for n in own.schema.columns for c in vocabulary[n].conditions], own)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, table=self.table[rows])

    def beside(self, predictors: Table) -> Table:
        """One table of both."""
        schema = replace(predictors.schema, target=self.name)
        schema = replace(schema, columns={**schema.columns, **self.table.schema.columns})
        return replace(predictors, schema=schema, values={**predictors.values, **self.table.values})

    def observed(self, crisp: bool = False) -> Callable[[slice], np.ndarray]:
        """A function of some rows that gives each conclusion's degree, shaped (conclusion, row)."""
        return degrees_by_piece(self.conditions, self.table, crisp)


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    classes: np.ndarray  # as the user's own values

    @classmethod
    def of_codes(cls, name: str, classes: np.ndarray, codes: np.ndarray) -> "Classes":
        variable = Variable(name, "categorical", tuple(map(label_of, classes)))
        schema = Schema({name: Column(name, "categorical", variable.terms)}, target=name)
        table = Table(schema, {name: codes.astype(float)}, pd.DataFrame(index=range(len(codes))))
        return cls(name, variable.conditions, table, classes)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place in `classes`."""
        return self.table.values[self.name].astype(int)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.classes))

    def sample(self, most: int) -> np.ndarray:
        """About `most` rows, in order. Only large classes are thinned, always in the same way."""
        if len(self) <= most:
            return np.arange(len(self))
        ordered = np.sort(self.sizes)
        caps = (most - np.r_[0, np.cumsum(ordered)[:-1]]) // np.arange(len(ordered), 0, -1)
        cap, random = caps[np.argmax(caps < ordered)], np.random.default_rng(0)
        rows = (np.flatnonzero(self.codes == code) for code in range(len(ordered)))
        return np.sort(np.concatenate([random.permutation(own)[:cap] for own in rows]))
