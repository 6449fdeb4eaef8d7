"""`Items`: a table or baskets, laid out for counting."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from farm.data.schema import Schema
from farm.data.table import Table
from farm.fuzzy.condition import Condition, degrees_by_piece
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, PRODUCT
from farm.mining.inputs import as_rows
from farm.mining.rows import Rows, TiledRows
from farm.mining.tiling import lay_out
from farm.notices import muted


@dataclass(frozen=True, eq=False)
class ItemPlan:
    """Which conditions become the columns of the tiles: the predictors', then the outcome's."""

    schema: Schema
    predictors: Sequence[Condition]
    concluded: Sequence[Condition]
    crisp: bool
    vocabulary: Vocabulary | None = None

    @classmethod
    def of(cls, vocabulary: Vocabulary, crisp: bool) -> "ItemPlan":
        outcome = vocabulary.schema.outcome
        predictors = [c for c in vocabulary.conditions if c.column not in outcome]
        concluded = [c for c in vocabulary.conditions if c.column in outcome]
        return cls(vocabulary.schema, predictors, concluded, crisp, vocabulary)

    @cached_property
    def conditions(self) -> list[Condition]:
        return [*self.predictors, *self.concluded]

    @property
    def in_bits(self) -> bool:
        soft = ((c.at and not self.crisp) or 0 < c.if_missing < 1 for c in self.conditions)
        return not any(soft)

    @property
    def n_columns(self) -> int:
        return len(self.conditions)

    @property
    def row_bytes(self) -> float:
        return self.n_columns * (1 / 8 if self.in_bits else 4)

    def tiles(self, table: Table, n_jobs: int) -> TiledRows:
        degrees = degrees_by_piece(self.conditions, table, self.crisp)
        size = len(self.conditions)
        first = range(len(self.predictors), size)
        return lay_out(degrees, len(table), size, crisp=self.in_bits, first=first, n_jobs=n_jobs)

    def tiles_of_piece(self, piece: pd.DataFrame, n_jobs: int = 1) -> TiledRows | None:
        """None if it has no row with a known outcome. What there is to say has been said."""
        with muted():
            table = Table.read(piece, self.schema, training=True) if len(piece) else None
            return self.tiles(table, n_jobs) if table else None

    def items(self, rows: Rows, n_jobs: int) -> "Items":
        columns = (self.schema[c.column].term_of or c.column for c in self.conditions)
        groups, names = pd.factorize(np.fromiter(columns, object))
        return Items(rows, list(map(str, self.conditions)), groups, list(names), self, n_jobs)


@dataclass(frozen=True, eq=False)
class Items:
    rows: Rows
    labels: Sequence[Hashable]
    groups: np.ndarray  # items of one group never combine
    group_names: list[str]  # the table's columns; baskets have none
    plan: ItemPlan | None
    n_jobs: int

    @classmethod
    def of_table(cls, table: Table, vocabulary: Vocabulary, crisp: bool, n_jobs: int) -> "Items":
        plan = ItemPlan.of(vocabulary, crisp)
        return plan.items(plan.tiles(table, n_jobs), n_jobs)

    @classmethod
    def of_baskets(cls, data: Any, n_jobs: int) -> "Items":
        rows, labels = as_rows(data, n_jobs)
        return cls(rows, labels, np.arange(len(labels)), [], None, n_jobs)

    def are_classes(self, items: list[int]) -> bool:
        """Whether each row has exactly one of these."""
        plan = self.plan
        if not plan or items != list(range(len(plan.predictors), len(self.labels))):
            return False
        return not any(condition.at for condition in plan.concluded)

    @cached_property
    def sums(self) -> np.ndarray:
        every_item = Candidates.of_single(np.arange(len(self.labels)))
        return np.asarray(self.rows.count(every_item, PRODUCT, (EVERY_ROW,), self.n_jobs)[0])
