"""`evaluate`: any selectors crossed with any classifiers, on the same folds."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from farm.data.names import as_table, find_column
from farm.errors import check_count
from farm.evaluation.metrics import Predictions
from farm.evaluation.result import Evaluation
from farm.evaluation.splits import Split, make_splits
from farm.evaluation.training import fitted, named_estimators, predicted, selected_columns
from farm.fuzzy.fitting import FEWEST_ROWS_FOR_THREADS
from farm.models.additive.learning import serial_algebra
from farm.models.registry import CLASSIFIERS, USUAL_CLASSIFIERS
from farm.models.task import Task
from farm.notices import muted, notice, progress
from farm.selection.registry import SELECTORS
from farm.threads import in_threads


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
    ignore: Iterable[Hashable] = (),
    categorical: Iterable[Hashable] = (),
    n_terms: int | None = None,
    max_rules: int | None = None,
    class_weight: Any = None,
    order: Sequence[Any] | None = None,
    seed: int = 0,
    n_jobs: int = -1,
) -> Evaluation:
    """Score classifiers on rows that no fitting has seen: not terms, imputation or selection.

    `classifiers` and `selectors` are names, scikit-learn estimators, or a list or dict of them.
    `n_features`, `n_terms`, `max_rules`, `class_weight`, `order` and `seed` go to the named ones
    that take them. `holdout` is a share of rows to test on, in place of folds. Rows with the same
    value in the column `group` are never on both sides of a split. See docs/evaluation.md.
    """
    check_count("seed", seed, least=0)
    options = {
        "n_features": n_features,
        "n_terms": n_terms,
        "max_rules": max_rules,
        "class_weight": class_weight,
        "order": order or None,
        "random_state": seed % 2**32,
    }
    selectors = named_estimators(selectors, SELECTORS, "selector", options)
    classifiers = named_estimators(classifiers, CLASSIFIERS, "classifier", options)
    table = as_table(table)
    task = Task.of(table, target, ignore=ignore, categorical=categorical, group=group)
    positive_code = positive_class(table, task, positive)
    splits = make_splits(task, folds, repeats, holdout, seed)
    if group is None:
        _tell_of_repeated_patients(table, task)
    return Evaluation(
        task,
        splits,
        design(folds, repeats, holdout, group),
        *_run(task, splits, selectors, classifiers, n_jobs),
        positive_code,
        table.attrs.get("source"),
    )


def positive_class(table: Any, task: Task, given: Any) -> int | None:
    """The given class, the one that the table declares, or of two the likelier event."""
    if given is None and table.attrs.get("target") == task.y.name:
        declared = table.attrs.get("positive")
        given = declared if declared in task.classes.tolist() else None
    return task.positive(given) if given is not None or len(task.classes) == 2 else None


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
        X, y, tested = task.X.iloc[training], task.y.iloc[training], task.X.iloc[split.test]
        outcomes, picked = {}, {}
        with muted():
            for prefix, selector in selectors.items():
                kept = X
                if selector is not None:
                    picked[prefix] = selected_columns(
                        fitted(selector, X, y, task.categorical, n_jobs)
                    )
                    kept = X[picked[prefix]]
                for name, classifier in classifiers.items():
                    model = fitted(classifier, kept, y, task.categorical, n_jobs)
                    label = name if selector is None else f"{prefix} + {name}"
                    outcomes[label] = predicted(model, tested, task.classes)
        return outcomes, picked

    # A short table's time goes to Python, which threads cannot share.
    threads = n_jobs if len(task.codes) >= FEWEST_ROWS_FOR_THREADS else 1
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


def _tell_of_repeated_patients(table: Any, task: Task) -> None:
    for name in (name for name, why in task.left_out.items() if why == "an identifier"):
        if repeats := table[find_column(table.columns, name)].dropna().duplicated().sum():
            notice(
                f"{repeats:,} rows repeat an earlier {name!r}. If they are the same patient, "
                f'keep them in one fold with --group "{name}".'
            )
