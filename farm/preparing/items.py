"""A table or baskets, made ready to count."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, PRODUCT
from farm.mining.inputs import as_rows
from farm.mining.rows import Rows, TiledRows
from farm.mining.tiling import lay_out


@dataclass(frozen=True, eq=False)
class Source:
    rows: Rows
    labels: Sequence[Hashable]
    groups: np.ndarray
    vocabulary: Vocabulary | None = None
    n_jobs: int = -1

    @classmethod
    def of_table(
        cls,
        table: pd.DataFrame,
        vocabulary: Vocabulary,
        *,
        crisp: bool = False,
        target: Hashable | None = None,
        n_jobs: int = -1,
    ) -> "Source":
        rows = table_rows(table, vocabulary, crisp, target, n_jobs)
        return cls(rows, vocabulary.items, vocabulary.groups, vocabulary, n_jobs)

    @classmethod
    def of_items(cls, data: Any, n_jobs: int = -1) -> "Source":
        """Baskets or ready-made degrees, as `frequent_itemsets` takes them."""
        rows, labels = as_rows(data, n_jobs)
        return cls(rows, labels, np.arange(len(labels)), None, n_jobs)

    @cached_property
    def item_sums(self) -> np.ndarray:
        every_item = Candidates.of_single(np.arange(len(self.labels)))
        return np.asarray(self.rows.count(every_item, PRODUCT, (EVERY_ROW,), self.n_jobs)[0])


def table_rows(
    table: pd.DataFrame, vocabulary: Vocabulary, crisp: bool, target: Hashable | None, n_jobs: int
) -> TiledRows:
    return lay_out(
        vocabulary.degrees_by_piece(table, crisp=crisp),
        len(table),
        len(vocabulary.groups),
        crisp=counts_bits(vocabulary, crisp),
        first=() if target is None else vocabulary.items_of(target).tolist(),
        n_jobs=n_jobs,
    )


def counts_bits(vocabulary: Vocabulary, crisp: bool) -> bool:
    return crisp or not any(variable.centres for variable in vocabulary.variables)
