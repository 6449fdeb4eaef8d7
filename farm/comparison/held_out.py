"""How often crisp and fuzzy rules are right in rows that took no part in mining them."""

from dataclasses import dataclass, replace

import numpy as np

from farm.comparison.figures import Figure, Figures
from farm.comparison.trials import Trials, mine_both
from farm.data.table import Table
from farm.evaluation.estimates import ratio
from farm.fuzzy.outcome import RISKS, Survival
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import muted, progress
from farm.rules.ruleset import Rules
from farm.survival.baseline import Baseline

MOST_RULES, MOST_ROWS = 1_000, 5_000  # scored in a fold
MOST_CONCLUSIONS = 10  # that get a figure of their own


def held_out(trials: Trials, folds: int) -> Figures:
    """Pooled over rules by their firing: confidence or, with a time, events against expected."""
    table, settings = trials.table, trials.settings
    fold_of = trials.random.permutation(len(table)) % folds
    baseline = Survival.of(table, settings.horizon).baseline() if settings.time else None
    own = [c for c in trials.vocabulary.conditions if c.column == settings.target]
    conclusions = list(map(str, RISKS if baseline else own if len(own) <= MOST_CONCLUSIONS else ()))
    scorer, tested, trained = _Scorer(conclusions, baseline), [], []
    for fold in range(folds):
        progress("Scoring on held-out rows", fold, folds)
        training, held = table[fold_of != fold], table[fold_of == fold].sample(MOST_ROWS, 0)
        with muted():
            both = mine_both(training, Vocabulary.of_table(training, trials.preparation), settings)
            both = [rules[:MOST_RULES] for rules in both]
            tested.append(np.array([scorer.sums(rules, held) for rules in both]))
            seen = training.sample(MOST_ROWS, 0)
            trained.append([scorer.sums(rules, seen).sum(axis=-1) for rules in both])
    rows = np.concatenate(tested, axis=-1)  # (mode, conclusion, part or whole, row)
    by_fold, before = np.stack([own.sum(axis=-1) for own in tested], -1), np.stack(trained, -1)
    with np.errstate(all="ignore"):
        rates, rates_before = (own[:, :, 0] / own[:, :, 1] for own in (by_fold, before))
        mined = before[:, -1, 0].sum(axis=-1) / before[:, -1, 1].sum(axis=-1)

    def figure(at: int, description: str, sign: int) -> Figure:
        return Figure.of_folds(description, sign, [ratio(*own[at]) for own in rows], rates[:, at])

    if baseline:
        return {
            f"held_out_events_{risk.term}": figure(
                at, f"held-out events / expected, {risk.term} risk", 1 - 2 * at
            )
            for at, risk in enumerate(RISKS)
        }
    overall = [ratio(*own[-1]) for own in rows]
    lost = [own._replace(value=was - own.value) for own, was in zip(overall, mined, strict=True)]
    return {
        "training_confidence": Figure("confidence where mined", 0, *mined),
        "held_out_confidence": figure(-1, "confidence on held-out rows", 1),
        **{
            f"held_out_confidence: {text}": figure(at, f"  {text}", 1)
            for at, text in enumerate(conclusions)
        },
        "held_out_loss": Figure.of_folds(
            "confidence lost on held-out rows", -1, lost, (rates_before - rates)[:, -1]
        ),
    }


@dataclass(frozen=True)
class _Scorer:
    conclusions: list[str]
    baseline: Baseline | None

    def sums(self, rules: Rules, table: Table) -> np.ndarray:
        """For each conclusion and then all: each row's hits, and its chances of one."""
        arrays, fired = rules.arrays, rules.firing(table)
        if self.baseline:
            events, expected, *_ = Survival.of(table).against(self.baseline)[:, :, np.newaxis]
            hits, chances = fired * events, fired * expected
        else:
            whole = replace(
                arrays, sides=arrays.items, side_sums=arrays.both, antecedents=np.arange(len(rules))
            )
            hits, chances = replace(rules, arrays=whole).firing(table), fired
        concluded = np.array(rules.labels, object)[arrays.sides[arrays.consequents, 0]]
        chosen = np.array([*(concluded == own for own in self.conclusions), concluded == concluded])
        return np.stack([chosen @ hits.T, chosen @ chances.T], axis=1)
