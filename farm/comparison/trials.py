"""How crisp and fuzzy rules hold up on other rows. Each figure is a pair: crisp, then fuzzy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.data.values import as_numbers
from farm.discovery.rule_search import Discovery
from farm.fuzzy.fitting import find_columns
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import muted, progress
from farm.preparing.items import Source
from farm.rules.applying import recounted
from farm.rules.ruleset import Rules
from farm.rules.settings import Settings

Figures = dict[str, Any]


def mine_both(
    table: pd.DataFrame, vocabulary: Vocabulary, settings: Settings, test: bool = False
) -> list[Rules]:
    def mine(crisp: bool) -> Rules:
        options: dict[str, Any] = {"target": settings.target, "n_jobs": settings.n_jobs}
        source = Source.of_table(table, vocabulary, crisp=crisp, **options)
        return Discovery(source, replace(settings, crisp=crisp)).run(test)

    return [mine(crisp=True), mine(crisp=False)]


@dataclass
class Trials:
    table: pd.DataFrame
    vocabulary: Vocabulary
    fitting: dict[str, Any]  # the keywords that fitted it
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
                vocabulary = Vocabulary.fit(training, **self.fitting)
                for mode, rules in enumerate(mine_both(training, vocabulary, self.settings)):
                    for part, arrays in enumerate([rules.arrays, recounted(rules, tested)[0]]):
                        sums[mode, part] += arrays.counts.both.sum(), arrays.counts.antecedent.sum()
        with np.errstate(invalid="ignore"):
            training_confidence, held_out_confidence = (sums[..., 0] / sums[..., 1]).T
        return {
            "training_confidence": training_confidence,
            "held_out_confidence": held_out_confidence,
        }

    def resampled(self, rounds: int) -> Figures:
        kept = self.fitting["given"].columns if self.fitting["given"] else ()

        def resample() -> tuple[pd.DataFrame, Vocabulary]:
            sample = self.table.iloc[self.random.integers(len(self.table), size=len(self.table))]
            return sample, self.vocabulary.refit(sample, keep=kept, n_jobs=self.settings.n_jobs)

        return self._changes("resampling", resample, rounds)

    def with_noise(self, rounds: int, noise: float) -> Figures:
        """The terms stay, as they would when a lab measures the same patients again."""
        columns = dict(
            zip(
                self.vocabulary.columns,
                find_columns(self.table, self.vocabulary.columns),
                strict=True,
            )
        )
        quantities = {
            v.name: as_numbers(columns[v.name]) for v in self.vocabulary.variables if v.centres
        }

        def measure_again() -> tuple[pd.DataFrame, Vocabulary]:
            noisy = {
                name: self.random.normal(values, noise * np.nanstd(values))
                for name, values in quantities.items()
            }
            return pd.DataFrame({**columns, **noisy}, copy=False), self.vocabulary

        return self._changes("noise", measure_again, rounds)

    def _changes(
        self, cause: str, altered: Callable[[], tuple[pd.DataFrame, Vocabulary]], rounds: int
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
