"""`evaluate`: any selectors crossed with any classifiers, on the same folds."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from farm.errors import check_count
from farm.evaluation.metrics import Predictions
from farm.evaluation.result import Evaluation
from farm.evaluation.splits import Split, make_splits
from farm.evaluation.training import fitted, named_estimators, predicted, selected_columns
from farm.fuzzy.preparation import Preparation, term_options, threads_for
from farm.models.task import Task
from farm.notices import muted, notice, progress
from farm.registry import CLASSIFIERS, SELECTORS, USUAL_CLASSIFIERS
from farm.threads import in_threads, serial_algebra


def evaluate(
    table: Any,
    target: Hashable | None = None,
    *,
    classifiers: Any = USUAL_CLASSIFIERS,
    selectors: Any = "none",
    n_features: int | None = None,
    folds: int = 10,
    repeats: int = 1,
    holdout: float | None = None,
    group: Hashable | None = None,
    positive: Any = None,
    max_rules: int | None = None,
    class_weight: Any = None,
    order: Sequence[Any] | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    **columns: Any,
) -> Evaluation:
    """Score classifiers on rows that no fitting has seen: not terms, imputation or selection.

    `classifiers` and `selectors` are names, scikit-learn estimators, or a list or dict of them.
    `n_features`, `max_rules`, `class_weight`, `order` and `seed` go to the named ones
    that take them. `holdout` is a share of rows to test on, in place of folds. Rows with the same
    value in the column `group` are never on both sides of a split. The further keywords are those
    of `mine` about columns. See docs/evaluation.md.
    """
    check_count("seed", seed, least=0)
    options = {
        "n_features": n_features,
        **term_options(columns),
        "max_rules": max_rules,
        "class_weight": class_weight,
        "order": order or None,
        "random_state": seed % 2**32,
    }
    selectors = named_estimators(selectors, SELECTORS, "selector", options)
    classifiers = named_estimators(classifiers, CLASSIFIERS, "classifier", options)
    task = Task.of(table, Preparation.of(target, n_jobs, **columns), group)
    positive_code = task.positive(positive)
    splits = make_splits(task, folds, repeats, holdout, seed)
    if group is None:
        _tell_of_repeated_patients(task)
    return Evaluation(
        task,
        splits,
        design(folds, repeats, holdout, group),
        *_run(task, splits, selectors, classifiers, n_jobs),
        positive_code,
        task.table.declared.source,
    )


def design(folds: int, repeats: int, holdout: float | None, group: Hashable | None) -> str:
    kind = f"{folds}-fold cross-validation" if holdout is None else f"hold-out of {holdout:.0%}"
    return (
        f"stratified {kind}"
        + (f", repeated {repeats} times" if repeats > 1 else "")
        + ("" if group is None else f", keeping each {group!r} together")
    )


def _run(
    task: Task,
    splits: list[Split],
    selectors: dict[str, Any],
    classifiers: dict[str, Any],
    n_jobs: int,
) -> tuple[dict[str, Predictions], dict[str, list[list[str]]]]:
    def run_split(split: Split) -> tuple[dict[str, Any], dict[str, list[str]]]:
        training = np.delete(np.arange(len(task.codes)), split.test)
        X, y, tested = task.X[training], task.y.iloc[training], task.X[split.test]
        outcomes, picked = {}, {}
        with muted():
            for prefix, selector in selectors.items():
                kept = X
                if selector is not None:
                    picked[prefix] = selected_columns(fitted(selector, X, y, n_jobs))
                    kept = X.only(picked[prefix])
                for name, classifier in classifiers.items():
                    model = fitted(classifier, kept, y, n_jobs)
                    label = name if selector is None else f"{prefix} + {name}"
                    outcomes[label] = predicted(
                        model, tested.only(kept.schema.columns), task.classes
                    )
        return outcomes, picked

    threads = threads_for(len(task.codes), n_jobs)
    results = []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), serial_algebra():
        progress("Cross-validating", 0, len(splits))
        for result in in_threads(run_split, splits, threads):
            results.append(result)
            progress("Cross-validating", len(results), len(splits))
    found, selections = (
        {name: [own[name] for own in part] for name in part[0]}
        for part in zip(*results, strict=True)
    )
    rows = np.concatenate([split.test for split in splits])
    numbers = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    units = rows if task.groups is None else task.groups[rows]
    held_out = {}
    for name, parts in found.items():
        codes, probabilities = map(np.concatenate, zip(*parts, strict=True))
        held_out[name] = Predictions(task.codes[rows], codes, probabilities, numbers, units)
    return held_out, selections


def _tell_of_repeated_patients(task: Task) -> None:
    for name in task.identifiers:
        if repeats := task.table.frame[name].dropna().duplicated().sum():
            notice(
                f"{repeats:,} rows repeat an earlier {name!r}. If they are the same patient, "
                f'keep them in one fold with --group "{name}".'
            )
