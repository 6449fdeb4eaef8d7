"""`HigherOrLower`: rules say that something is higher, or lower, than in the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farm.errors import FarmError
from farm.fuzzy.condition import Condition
from farm.mining.candidates import Candidates
from farm.mining.counting import T_NORMS
from farm.mining.measures import Precision
from farm.outcomes.base import Figures, Outcome, Row
from farm.outcomes.covers import Tiles
from farm.study import Study
from farm.wording import with_noun

DIRECTIONS = "higher", "lower"


@dataclass(frozen=True, eq=False)
class HigherOrLower(Outcome):
    """Its first two `row_values` speak for each conclusion, and are searched as two classes."""

    @classmethod
    def check_study(cls, study: Study) -> None:
        if study.min_confidence is not None or study.sort not in ("score", "p_adjusted"):
            raise FarmError(
                f"With {cls.subject}, rules have no confidence: give no min_confidence, "
                "and sort by score or p_adjusted."
            )

    def antecedent_sums(
        self, tiles: Tiles, concluded: list[int], study: Study, candidates: Candidates, n_jobs: int
    ) -> np.ndarray:
        """An antecedent that holds in too few rows for the user's support gets sums of 0."""
        first, rows, given = tiles.first_conclusion, tiles.rows, study.min_support
        values = (first, first + 1, *([tiles.weight] if given else []))
        sums = tiles.unweighted.count(candidates, T_NORMS[study.t_norm], values, n_jobs).clip(0)
        if given:
            precision = Precision.of(rows.n_rows, study.t_norm, rows.crisp)
            sums = sums[:2] * (sums[2] >= precision.floor(given * rows.n_rows))
        return np.vstack([sums.sum(axis=0), sums[np.subtract(concluded, first)]])

    def search_total(self, tiles: Tiles) -> float:
        return float(tiles.sums[tiles.first_conclusion :].sum())

    def search_support(self, share_of_rows: np.ndarray) -> np.ndarray:
        return np.full(len(share_of_rows), 1e-12)  # many rows may add little to those sums

    @staticmethod
    def signs_and_columns(
        tiles: Tiles, consequents: np.ndarray, row_value: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """For `tested_against`, where both conclusions are tested on one of the `row_values`."""
        first = tiles.first_conclusion
        columns = np.full((len(consequents), 1), first + row_value, np.int32)
        return np.where(consequents[:, 0] == first, 1.0, -1.0), columns

    def event_conclusion(self, tiles: Tiles, conclusions: Sequence[Condition]) -> int:
        return 0

    def of_everyone(self, tiles: Tiles) -> Figures:
        """Those of one group with no condition."""
        return self.of_covered(tiles.groups_of(*np.full((2, 1, 1), -1)), tiles)

    def conclusions(self) -> dict[str, None]:
        return dict.fromkeys(map(str, self.fixed_conclusions))

    def counts_text(self, rule: Row) -> str:
        return with_noun(round(rule["covered"]), "patient")

    def effect_drawn(self, rules: Sequence[Row]) -> str:
        adjusted = self.adjusted_names[0]
        is_adjusted = not np.isnan([rule.get(adjusted, np.nan) for rule in rules]).any()
        return adjusted if is_adjusted else self.effect
