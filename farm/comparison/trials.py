"""How crisp and fuzzy rules hold up on other rows. Each figure is a pair: crisp, then fuzzy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.data.table import Table
from farm.discovery.rule_search import Discovery
from farm.fuzzy.preparation import Preparation
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import muted, progress
from farm.preparing.items import Items
from farm.preparing.plan import Asked
from farm.rules.ruleset import Rules
from farm.rules.settings import Settings

Figures = dict[str, Any]


def mine_both(
    table: Table, vocabulary: Vocabulary, settings: Settings, test: bool = False
) -> list[Rules]:
    def mine(crisp: bool) -> Rules:
        items = Items.of_table(table, vocabulary, Asked(crisp, settings.wide), settings.n_jobs)
        return Discovery(items, replace(settings, crisp=crisp)).run(test)

    return [mine(crisp=True), mine(crisp=False)]


@dataclass
class Trials:
    table: Table
    vocabulary: Vocabulary
    preparation: Preparation
    settings: Settings
    random: np.random.Generator
    found: list[Rules] = field(init=False)

    def __post_init__(self) -> None:
        self.found = mine_both(self.table, self.vocabulary, self.settings, test=True)

    def held_out(self, folds: int) -> Figures:
        """Confidence, pooled over rules, where they were mined and on rows that took no part."""
        fold_of = self.random.permutation(len(self.table)) % folds
        sums = np.zeros((2, 2, 2))  # (mode, training or held out, both or antecedent)
        for fold in range(folds):
            progress("Scoring on held-out rows", fold, folds)
            training, tested = self.table[fold_of != fold], self.table[fold_of == fold]
            with muted():
                vocabulary = Vocabulary.of_table(training, self.preparation)
                for mode, rules in enumerate(mine_both(training, vocabulary, self.settings)):
                    for part, arrays in enumerate(
                        [rules.arrays, rules.score(tested, test=False).arrays]
                    ):
                        sums[mode, part] += arrays.counts.both.sum(), arrays.counts.antecedent.sum()
        with np.errstate(invalid="ignore"):
            training_confidence, held_out_confidence = (sums[..., 0] / sums[..., 1]).T
        return {
            "training_confidence": training_confidence,
            "held_out_confidence": held_out_confidence,
        }

    def resampled(self, rounds: int) -> Figures:
        def resample() -> tuple[Table, Vocabulary]:
            sample = self.table[self.random.integers(len(self.table), size=len(self.table))]
            return sample, self.vocabulary.refit(sample, self.preparation)

        return self._changes("resampling", resample, rounds)

    def with_noise(self, rounds: int, noise: float) -> Figures:
        """The terms stay, as they would when a lab measures the same patients again."""
        quantities = {
            v.name: self.table.values[v.name] for v in self.vocabulary.variables if v.centres
        }

        def measure_again() -> tuple[Table, Vocabulary]:
            noisy = {
                name: self.random.normal(values, noise * np.nanstd(values))
                for name, values in quantities.items()
            }
            return replace(self.table, values={**self.table.values, **noisy}), self.vocabulary

        return self._changes("noise", measure_again, rounds)

    def _changes(
        self, cause: str, altered: Callable[[], tuple[Table, Vocabulary]], rounds: int
    ) -> Figures:
        changes = []
        for done in range(rounds):
            progress(f"Mining again under {cause}", done, rounds)
            with muted():
                again = mine_both(*altered(), self.settings)
            changes.append([_change(*pair) for pair in zip(self.found, again, strict=True)])
        overlap, shift = (
            pd.DataFrame(part).mean().tolist() for part in np.transpose(changes, (2, 0, 1))
        )
        return {f"overlap_under_{cause}": overlap, f"confidence_shift_under_{cause}": shift}


def _change(before: Rules, after: Rules) -> tuple[float, float]:
    """Jaccard's index of two rule sets, and the mean change in confidence of the shared rules."""
    _, old, new = np.intersect1d(before.arrays.keys(), after.arrays.keys(), return_indices=True)
    either = len(before) + len(after) - len(old)
    shifts = before.measure("confidence")[old] - after.measure("confidence")[new]
    return len(old) / either if either else np.nan, np.abs(shifts).mean() if len(old) else np.nan
