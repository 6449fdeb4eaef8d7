"""How crisp and fuzzy rules hold up when the rows, or their values, are a little different."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farm.comparison.figures import Figure, Figures
from farm.data.table import Table
from farm.discovery.rule_search import Discovery, asked_by
from farm.fuzzy.preparation import Preparation
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import muted, progress
from farm.preparing.items import Items
from farm.rules.ruleset import Rules
from farm.rules.settings import Settings


def mine_both(
    table: Table, vocabulary: Vocabulary, settings: Settings, test: bool = False
) -> list[Rules]:
    def mine(crisp: bool) -> Rules:
        items = Items.of_table(
            table, vocabulary, replace(asked_by(settings), crisp=crisp), settings.n_jobs
        )
        return Discovery(items, replace(settings, crisp=crisp)).run(test)

    return [mine(crisp=True), mine(crisp=False)]


@dataclass
class Trials:
    table: Table
    vocabulary: Vocabulary
    preparation: Preparation
    settings: Settings
    random: np.random.Generator

    @cached_property
    def _found(self) -> list[Rules]:
        return mine_both(self.table, self.vocabulary, self.settings)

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

        spreads = {name: noise * np.nanstd(values) for name, values in quantities.items()}

        def measure_again() -> tuple[Table, Vocabulary]:
            noisy = {
                name: self.random.normal(values, spreads[name])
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
            changes.append([_change(*pair) for pair in zip(self._found, again, strict=True)])
        overlap, shift = np.transpose(changes, (2, 0, 1))
        figures = {
            f"overlap_under_{cause}": Figure.of_rounds(f"rules in common after {cause}", 1, overlap)
        }
        if not self.settings.time:
            name, text = f"confidence_shift_under_{cause}", f"confidence shift after {cause}"
            figures[name] = Figure.of_rounds(text, -1, shift)
        return figures


def _change(before: Rules, after: Rules) -> tuple[float, float]:
    """Jaccard's index of two rule sets, and the mean change in confidence of the shared rules."""
    _, old, new = np.intersect1d(before.arrays.keys(), after.arrays.keys(), return_indices=True)
    either = len(before) + len(after) - len(old)
    shifts = before.measure("confidence")[old] - after.measure("confidence")[new]
    return len(old) / either if either else np.nan, np.abs(shifts).mean() if len(old) else np.nan
