"""How a table becomes degrees, wherever its rows are."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from farm.fuzzy.summaries import Summaries, stand_in_table
from farm.fuzzy.vocabulary import Vocabulary


@dataclass(frozen=True)
class Recipe:
    fitting: dict[str, Any]  # the other keywords of `Vocabulary.fit`
    target: Hashable | None
    crisp: bool
    n_jobs: int

    def fit(self, table: pd.DataFrame, **more: Any) -> Vocabulary:
        return Vocabulary.fit(table, target=self.target, n_jobs=self.n_jobs, **self.fitting, **more)

    def fit_summaries(self, summaries: Summaries, attrs: dict[str, Any]) -> Vocabulary:
        table = stand_in_table(summaries)
        table.attrs = attrs
        vocabulary = self.fit(table, tallies=lambda name: summaries[name].tally())
        vocabulary.degrees(table)  # tells of unseen categories once, and not for every piece
        return vocabulary
