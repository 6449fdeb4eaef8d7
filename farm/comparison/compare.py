"""`compare`: crisp against fuzzy, on one vocabulary and the same thresholds."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from farm.comparison.costs import costs
from farm.comparison.differences import differences
from farm.comparison.result import Comparison
from farm.comparison.trials import Trials
from farm.data.table import Table
from farm.errors import FarmError, check_count, check_share
from farm.evaluation.cross_validation import evaluate
from farm.fuzzy.preparation import Preparation, term_options
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import muted, notice, progress
from farm.rules.settings import Settings

MOST_ROWS_FOR_CLASSIFIERS = 20_000
_SWEPT = ["min_support", "miner", "itemsets", "rules", "seconds", "megabytes"]


def compare(
    table: Any,
    target: Hashable | None = None,
    *,
    min_support: float = 0.05,
    min_confidence: float = 0.8,
    max_length: int | None = 3,
    t_norm: str = "product",
    prune: bool = True,
    sweep: Sequence[float] = (),
    folds: int = 5,
    rounds: int = 20,
    noise: float = 0.05,
    timing: bool = True,
    classifiers: bool = True,
    seed: int = 0,
    n_jobs: int = -1,
    **columns: Any,
) -> Comparison:
    """Mine the table both ways, and measure how the two differ. See docs/compare.md.

    `sweep` lists more supports at which to count and time. `rounds` is the number of resamples,
    and of copies with normal noise of `noise` standard deviations added to each quantity.
    `timing=False` and `classifiers=False` skip the two slowest parts. The further keywords are
    those of `mine` about columns.
    """
    for support in min_support, *sweep:
        check_share("min_support", support)
    check_share("min_confidence", min_confidence, zero=True)
    check_share("noise", noise)
    check_count("folds", folds, least=2)
    check_count("rounds", rounds)
    check_count("seed", seed, least=0)
    preparation = Preparation.of(target, n_jobs, **columns)
    table = preparation.table(table)
    if len(table) < 2 * folds:
        raise FarmError(f"{len(table)} rows are too few for {folds} folds.")
    settings = Settings(
        min_support=min_support,
        min_confidence=min_confidence,
        max_length=max_length,
        t_norm=t_norm,
        prune=prune,
        n_jobs=n_jobs,
    )
    fitted = Vocabulary.of_table(table, preparation)
    if not any(variable.centres for variable in fitted.variables):
        notice("Every column is categorical, so crisp and fuzzy are the same.")
    settings = replace(settings, target=table.schema.target)
    trials = Trials(table, fitted, preparation, settings, np.random.default_rng(seed))
    crisp, fuzzy = trials.found
    measured = [
        trials.held_out(folds),
        trials.resampled(rounds),
        trials.with_noise(rounds, noise),
    ]
    if classifiers and settings.target is not None and table.schema[settings.target].is_categorical:
        measured.append(_classifier_scores(table, term_options(columns), folds, seed, n_jobs))
    supports = sorted({min_support, *sweep}, reverse=True) if timing else []
    by_support = []
    for done, support in enumerate(supports):
        progress("Timing", done, len(supports))
        at_support = replace(settings, min_support=support)
        by_support.append(costs(table, fitted, at_support, with_memory=support == min_support))
    return Comparison(
        crisp,
        fuzzy,
        differences(crisp, fuzzy, table),
        pd.concat([pd.DataFrame(part, index=["crisp", "fuzzy"]).T for part in measured]),
        pd.concat(by_support, ignore_index=True) if timing else pd.DataFrame(columns=_SWEPT),
        {"folds": folds, "rounds": rounds, "noise": noise, "seed": seed},
        table.declared.source,
    )


def _classifier_scores(
    table: Table, terms: dict[str, Any], folds: int, seed: int, n_jobs: int
) -> dict[str, Any]:
    """What fuzziness buys in prediction: `FuzzyRuleClassifier` in each mode, on the same folds."""
    if len(table) > MOST_ROWS_FOR_CLASSIFIERS:
        notice(
            f"The classifiers are compared on {MOST_ROWS_FOR_CLASSIFIERS:,} rows, drawn at random."
        )
        table = table.sample(MOST_ROWS_FOR_CLASSIFIERS, seed)
    progress("Cross-validating the classifiers", 0, 0)
    options: dict[str, Any] = {**terms, "folds": folds, "seed": seed, "n_jobs": n_jobs}
    try:
        with muted():
            scores = evaluate(table, classifiers=["crisp", "fuzzy"], **options).to_frame()
    except FarmError as error:
        notice(f"The classifiers are not compared. {error}")
        return {}
    return {f"classifier_{name}": scores[name].tolist() for name in ("accuracy", "auc", "brier")}
