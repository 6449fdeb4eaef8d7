"""`Items`: a table or baskets, laid out for counting, with what the search asks of them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from farm.fuzzy.condition import Condition
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.apriori import as_rows
from farm.mining.backends.rows import Rows, WeightedRows
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, PRODUCT
from farm.outcomes.base import Outcome
from farm.outcomes.classes import NO_TARGET
from farm.outcomes.covers import Groups
from farm.preparing.plan import NONE, ItemPlan
from farm.schema.table import Table
from farm.study import Study


@dataclass(frozen=True, eq=False)
class Items:
    rows: Rows
    labels: Sequence[Hashable]
    groups: np.ndarray  # items of one group never combine
    group_names: list[str]  # the table's columns; baskets have none
    plan: ItemPlan | None
    n_jobs: int

    @classmethod
    def of_table(
        cls, table: Table, vocabulary: Vocabulary, study: Study, thorough: bool = False
    ) -> "Items":
        return cls.laid_out(
            table, ItemPlan.of_table(table, vocabulary, study, thorough), study.n_jobs
        )

    @classmethod
    def laid_out(cls, table: Table, plan: ItemPlan, n_jobs: int) -> "Items":
        return cls.of_rows(plan.tiles(table, n_jobs), plan, table.total, n_jobs)

    @classmethod
    def of_rows(cls, rows: Rows, plan: ItemPlan, total: float, n_jobs: int) -> "Items":
        """`total` is how many the rows stand for."""
        rows = WeightedRows(rows, plan.starts[-1], total) if plan.weighted else rows
        return cls(rows, plan.labels, *plan.columns, plan, n_jobs)

    @classmethod
    def of_baskets(cls, data: Any, n_jobs: int) -> "Items":
        rows, labels = as_rows(data, n_jobs)
        return cls(rows, labels, np.arange(len(labels)), [], None, n_jobs)

    @property
    def outcome(self) -> Outcome:
        return self.plan.outcome if self.plan else NO_TARGET

    @property
    def thorough(self) -> bool:
        return bool(self.plan and self.plan.thorough)

    @property
    def first_conclusion(self) -> int:
        """The item, and the column of the tiles, at which the outcome's begin."""
        return self.plan.starts[0] if self.plan else len(self.labels)

    @property
    def weight(self) -> int:
        return self.rows.weight if isinstance(self.rows, WeightedRows) else NONE

    @property
    def unit(self) -> int:
        return self.plan.unit_column if self.plan else NONE

    @property
    def design_effect(self) -> float:
        return (self.plan and self.plan.design_effect) or 1.0

    @property
    def unweighted(self) -> Rows:
        """For columns that carry their weight already, as events do."""
        return self.rows.rows if isinstance(self.rows, WeightedRows) else self.rows

    @cached_property
    def known(self) -> np.ndarray:
        """For each item, and then for padding, the column that says where it is known."""
        columns = (
            self.plan.known_columns(self.plan.conditions)
            if self.plan
            else [NONE] * len(self.labels)
        )
        return np.append(columns, NONE).astype(np.int32)

    def groups_of(self, antecedents: np.ndarray, consequents: np.ndarray) -> Groups:
        covers = {}
        if self.plan:
            counts = np.bincount(np.append(antecedents, consequents) + 1)[
                1 : len(self.plan.items) + 1
            ]
            covers = {item: self.plan.cover(item) for item in np.flatnonzero(counts).tolist()}
        return Groups(antecedents, self.known[antecedents], consequents, covers, self.weight)

    @cached_property
    def is_plain(self) -> np.ndarray:
        """Whether each item is one term, and not several joined."""
        if not (self.plan and self.plan.vocabulary):
            return np.ones(len(self.labels), bool)
        plain = {*self.plan.vocabulary.conditions, *self.plan.concluded}
        return np.array([condition in plain for condition in self.plan.conditions])

    @property
    def screened_out(self) -> Sequence[Sequence[Condition]]:
        return self.plan.screened_out if self.plan else ()

    @cached_property
    def screened_pairs(self) -> np.ndarray | None:
        """In a wide table, whether each two groups are to be searched together."""
        if not self.plan or self.plan.pairs is None:
            return None
        schema, number = self.plan.schema, {name: at for at, name in enumerate(self.group_names)}
        passed = np.zeros((len(number), len(number)), bool)
        for pair in self.plan.pairs:
            a, b = (number[schema[name].term_of or name] for name in pair)
            passed[a, b] = passed[b, a] = True
        return passed

    def n_opposites(self, items: np.ndarray) -> int:
        """Those that sum to 1 with an earlier one, as `at least Medium` does with `Low`."""
        assert self.plan is not None
        searched = map(self.plan.conditions.__getitem__, items.tolist())
        columns = [
            *(list(run) for _, run in groupby(searched, lambda c: c.column)),
            *self.screened_out,
        ]
        return sum(_n_opposites(tuple(c.degrees for c in column)) for column in columns)

    def are_classes(self, items: list[int]) -> bool:
        """Whether each row has exactly one of these."""
        if not self.plan or items != list(range(self.first_conclusion, len(self.labels))):
            return False
        return not any(condition.at for condition in self.plan.concluded)

    @cached_property
    def sample(self) -> Rows | None:
        return self.rows.sample()

    @cached_property
    def sums(self) -> np.ndarray:
        """Of each item. A fixed conclusion's is that of a row value, which is weighted already."""
        n_weighted = len(self.plan.items if self.plan else self.labels)
        parts = zip(
            (self.rows, self.unweighted),
            np.split(np.arange(len(self.labels)), [n_weighted]),
            strict=True,
        )
        return np.concatenate(
            [
                rows.count(Candidates.of_single(items), PRODUCT, (EVERY_ROW,), self.n_jobs)[0]
                if len(items)
                else []
                for rows, items in parts
            ]
        )


@lru_cache(maxsize=64)
def _n_opposites(shapes: tuple[tuple[float, ...], ...]) -> int:
    opposites = (tuple(1 - degree for degree in shape) for shape in shapes)
    return sum(opposite in shapes[:at] for at, opposite in enumerate(opposites)) * (len(shapes) > 2)
