"""`Items`: a table or baskets, laid out for counting."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from farm.data.table import Table
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, PRODUCT
from farm.mining.inputs import as_rows
from farm.mining.rows import Rows, WeightedRows
from farm.mining.thinning import thinned
from farm.preparing.plan import NONE, Asked, ItemPlan
from farm.survival.baseline import Baseline


@dataclass(frozen=True, eq=False)
class Items:
    rows: Rows
    labels: Sequence[Hashable]
    groups: np.ndarray  # items of one group never combine
    group_names: list[str]  # the table's columns; baskets have none
    plan: ItemPlan | None
    n_jobs: int

    @classmethod
    def of_table(cls, table: Table, vocabulary: Vocabulary, asked: Asked, n_jobs: int) -> "Items":
        return cls.laid_out(table, ItemPlan.of_table(table, vocabulary, asked), n_jobs)

    @classmethod
    def laid_out(cls, table: Table, plan: ItemPlan, n_jobs: int) -> "Items":
        return cls.of_rows(plan.tiles(table, n_jobs), plan, table.total, n_jobs)

    @classmethod
    def of_rows(cls, rows: Rows, plan: ItemPlan, total: float, n_jobs: int) -> "Items":
        """`total` is how many the rows stand for."""
        columns: list[Any] = [plan.schema[c.column].term_of or c.column for c in plan.predictors]
        groups, names = pd.factorize(
            np.array(columns + [plan.schema.target] * len(plan.concluded), object)
        )
        rows = WeightedRows(rows, plan.starts[-1], total) if plan.weighted else rows
        return cls(rows, list(map(str, plan.conditions)), groups, list(names), plan, n_jobs)

    @classmethod
    def of_baskets(cls, data: Any, n_jobs: int) -> "Items":
        rows, labels = as_rows(data, n_jobs)
        return cls(rows, labels, np.arange(len(labels)), [], None, n_jobs)

    @property
    def baseline(self) -> Baseline | None:
        return self.plan.baseline if self.plan else None

    @property
    def outcome(self) -> int:
        """The first of the outcome's columns."""
        return self.plan.starts[0] if self.plan else len(self.labels)

    @property
    def weight(self) -> int:
        return self.rows.weight if isinstance(self.rows, WeightedRows) else NONE

    @property
    def unweighted(self) -> Rows:
        """For columns that carry their weight already, as events do."""
        return self.rows.rows if isinstance(self.rows, WeightedRows) else self.rows

    @cached_property
    def known(self) -> np.ndarray:
        """For each item, and then for padding, the column that says where it is known."""
        own = (
            self.plan.known_columns(self.plan.conditions)
            if self.plan
            else [NONE] * len(self.labels)
        )
        return np.append(own, NONE).astype(np.int32)

    @cached_property
    def is_plain(self) -> np.ndarray:
        """Whether each item is one term, and not several joined."""
        if not (self.plan and self.plan.vocabulary):
            return np.ones(len(self.labels), bool)
        plain = {*self.plan.vocabulary.items, *map(str, self.plan.concluded)}
        return np.array([label in plain for label in self.labels])

    def without_opposites(self, items: np.ndarray) -> list[int]:
        """Of two that always sum to 1, as `Low` and `at least Medium` do, only the plain one."""
        assert self.plan is not None
        conditions, seen, kept = self.plan.conditions, set(), []
        for item in items.tolist():
            own = conditions[item]
            if self.is_plain[item] or (own.column, own.negated().degrees) not in seen:
                kept.append(item)
            seen.add((own.column, own.degrees))
        return kept

    def are_classes(self, items: list[int]) -> bool:
        """Whether each row has exactly one of these."""
        if not self.plan or items != list(range(self.outcome, len(self.labels))):
            return False
        return not any(condition.at for condition in self.plan.concluded)

    @cached_property
    def sample(self) -> Rows | None:
        return thinned(self.rows)

    @cached_property
    def sums(self) -> np.ndarray:
        every_item = Candidates.of_single(np.arange(len(self.labels)))
        rows = self.unweighted if self.baseline else self.rows
        return np.asarray(rows.count(every_item, PRODUCT, (EVERY_ROW,), self.n_jobs)[0])
