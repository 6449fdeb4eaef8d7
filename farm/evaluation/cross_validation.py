"""`evaluate`: any selectors crossed with any classifiers, on the same folds."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from farm.errors import check_count
from farm.evaluation.folds import Contest, OperatingPoint
from farm.evaluation.metrics import Predictions
from farm.evaluation.result import Evaluation
from farm.evaluation.splits import Split, make_splits
from farm.evaluation.training import Predicted, named_estimators, stoppable
from farm.fuzzy.preparation import Preparation, term_options
from farm.models.task import Task
from farm.notices import muted, notice, progress, showing_progress
from farm.registry import (
    CLASSIFIERS,
    SELECTORS,
    SURVIVAL_MODELS,
    USUAL_CLASSIFIERS,
    USUAL_SURVIVAL_MODELS,
    Entry,
)
from farm.threads import in_threads, serial_algebra

FEWEST_CELLS_FOR_THREADS = 50_000


@showing_progress()
def evaluate(
    table: Any,
    target: Hashable | None = None,
    *,
    time: Hashable | None = None,
    horizon: float | None = None,
    classifiers: Any = None,
    selectors: Any = "none",
    n_features: int | None = None,
    folds: int = 10,
    repeats: int = 1,
    holdout: float | None = None,
    group: Hashable | None = None,
    positive: Any = None,
    threshold: float | None = None,
    sensitivity: float | None = None,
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
    value in the column `group` are never on both sides of a split. A row is called positive from a
    `threshold`, or from one that each fit chooses for a wanted `sensitivity`.

    With a `time`, the models are of time to an event: by default FARM's rules and a plain Cox
    model. The further keywords are those of `mine` about columns. See docs/evaluation.md.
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
    preparation = Preparation.of(target, n_jobs, time=time, positive=positive, **columns)
    task = Task.of(table, preparation, group, horizon, one_by_one=True)
    registry, usual = model_names(task)
    models = (
        usual if classifiers is None else list(registry) if classifiers == "all" else classifiers
    )
    positive_code = task.positive(positive)
    contest = Contest(
        task,
        named_estimators(selectors, SELECTORS, "selector", options),
        named_estimators(models, registry, "model" if task.survival else "classifier", options),
        n_jobs,
        OperatingPoint.of(task, positive_code, threshold, sensitivity),
    )
    splits = make_splits(task, folds, repeats, holdout, seed)
    if group is None:
        _tell_of_repeated_patients(task)
    return Evaluation(
        task,
        splits,
        design(len(splits) // repeats, repeats, holdout, group),
        *_run(contest, splits),
        positive_code,
        task.table.declared.source,
        task.horizon,
        contest.point,
    )


def model_names(task: Task) -> tuple[Mapping[str, Entry], Sequence[str]]:
    """Those that there are for its outcome, and those that are usual."""
    if task.survival:
        return SURVIVAL_MODELS, USUAL_SURVIVAL_MODELS
    return CLASSIFIERS, USUAL_CLASSIFIERS


def design(folds: int, repeats: int, holdout: float | None, group: Hashable | None) -> str:
    kind = f"{folds}-fold cross-validation" if holdout is None else f"hold-out of {holdout:.0%}"
    return (
        f"stratified {kind}"
        + (f", repeated {repeats} times" if repeats > 1 else "")
        + ("" if group is None else f", keeping each {group!r} together")
    )


def _run(
    contest: Contest, splits: list[Split]
) -> tuple[dict[str, Predictions], dict[str, list[list[str]]]]:
    task, results = contest.task, []

    def run_split(split: Split) -> Any:
        with muted():
            return contest.run(np.delete(np.arange(len(task.codes)), split.test), split.test)

    # A small table's time goes to Python, which threads cannot share.
    threads = contest.n_jobs if np.prod(task.X.shape) >= FEWEST_CELLS_FOR_THREADS else 1
    progress("Cross-validating", 0, len(splits))
    with stoppable(), serial_algebra():
        for result in in_threads(run_split, splits, threads):
            results.append(result)
            progress("Cross-validating", len(results), len(splits))
    found, selections = (
        {name: [own[name] for own in part] for name in part[0]}
        for part in zip(*results, strict=True)
    )
    return held_out(task, splits, found, task.horizon), selections


def held_out(
    task: Task, splits: list[Split], found: Mapping[str, list[Predicted]], horizon: float | None
) -> dict[str, Predictions]:
    """Each model's predictions in each split, beside the truth."""
    rows = np.concatenate([split.test for split in splits])
    numbers = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    units = rows if task.groups is None else task.groups[rows]
    actual, weights, follow_up = task.codes, np.ones(len(task.codes)), None
    if task.survival:
        actual, weights = task.survival.by(task.survival.baseline(horizon))
        follow_up = task.survival.to_records()[rows]
    joined = {
        name: Predicted(*map(np.concatenate, zip(*own, strict=True))) for name, own in found.items()
    }
    return {
        name: Predictions(actual[rows], *own, numbers, units, weights[rows], follow_up)
        for name, own in joined.items()
    }


def _tell_of_repeated_patients(task: Task) -> None:
    for name in task.identifiers:
        if repeats := task.table.frame[name].dropna().duplicated().sum():
            notice(
                f"{repeats:,} rows repeat an earlier {name!r}. If they are the same patient, "
                f'keep them in one fold with --group "{name}".'
            )
