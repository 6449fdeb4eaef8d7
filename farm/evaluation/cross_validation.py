"""`evaluate`: any selectors crossed with any classifiers, on the same folds."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from farm.data.opening import begin
from farm.errors import check_choice
from farm.evaluation.across_tables import Evaluations, are_several
from farm.evaluation.folds import Contestants, Split, contrasts, interruptible, make_splits
from farm.evaluation.metrics import Predictions
from farm.evaluation.result import Evaluation, signs_of
from farm.memory import collecting_seldom
from farm.models.task import Task
from farm.notices import muted, notice, progress, showing_progress
from farm.outcomes.base import Predicted
from farm.registry import NO_SELECTOR
from farm.study import Study, both_ways, documented
from farm.threads import in_threads, serial_algebra

FEWEST_CELLS_FOR_THREADS = 50_000


@documented("evaluate")
@showing_progress()
@collecting_seldom()
def evaluate(
    table: Any,
    target: Hashable | None = None,
    *,
    classifiers: Any = None,
    selectors: Any = None,
    **options: Any,
) -> Any:
    """Score models on rows that no fitting has seen: not terms, imputation or selection.

    Options about models and terms go to the classifiers and selectors that are given by name, and
    one that none of them takes is refused.

    Parameters
    ----------
    table : DataFrame or path, or a list or dict of them
        A path may be a study file, or the name of a bundled table.
    classifiers : str, estimator, or a list or dict of them, optional
        By default "fuzzy", "logistic", "tree" and "majority"; with a `time`, "fuzzy" and "cox".
        "all" is every one that FARM has a name for.
    selectors : str, selector, or a list or dict of them, optional
        Each is crossed with each classifier, on the same folds. By default "none" or, with
        `n_features`, "rules".
    {options}

    Returns
    -------
    Evaluation or Evaluations
        `to_frame()` has the scores with their intervals, `comparisons()` the paired tests, and
        `gains()` what each model adds to the columns in `adjust`. For several tables,
        `to_frame()` gains `table`, and `ranks()` and `comparisons()` are across the tables.

    References
    ----------
    E. R. DeLong, D. M. DeLong and D. L. Clarke-Pearson, "Comparing the areas under two or more
    correlated receiver operating characteristic curves", Biometrics 44, 1988.

    C. Nadeau and Y. Bengio, "Inference for the generalization error", Machine Learning 52, 2003.

    J. Demšar, "Statistical comparisons of classifiers over multiple data sets", Journal of Machine
    Learning Research 7, 2006.

    Examples
    --------
    >>> import farm
    >>> result = farm.evaluate(farm.load_dataset("wisconsin"), classifiers="logistic", folds=5)
    >>> bool(result.to_frame()["auc"][0] > 0.98)
    True
    """
    options = {"target": target, **options}

    def of_one(data: Any) -> Evaluation:
        data, study = begin("evaluate", data, options, declared=True)
        task = Task.of(data, study, one_by_one=True)
        usual = "rules" if study.n_features else NO_SELECTOR
        contestants = Contestants.of(
            task, study, classifiers, usual if selectors is None else selectors
        )
        estimators = {**contestants.selectors, **contestants.models}
        study.refuse_unused(estimators, splits=True, also=["adjust"])
        if max(study.feature_counts, default=0) > (most := task.X.shape[1] - len(study.adjust)):
            notice(f"There are only {most} features to select from, so a larger number keeps all.")
        return cross_validate(contestants.beside_known() if study.adjust else contestants)

    Study.of("evaluate", options)  # a mistyped option is no table's fault
    return Evaluations.of_each(table, of_one) if are_several(table) else of_one(table)


def cross_validate(contestants: Contestants) -> Evaluation:
    task, study = contestants.task, contestants.study
    splits, methods = make_splits(task, study), contestants.methods
    planned = contrasts(methods, study.against) if study.against else None
    if study.metric:
        check_choice(both_ways("metric"), study.metric, signs_of(task.outcome.metrics))
    return Evaluation(
        task,
        splits,
        design(splits, task, study),
        *_run(contestants, splits),
        task.outcome.positive(study.positive),
        task.table.declared.source,
        contestants.point,
        methods=methods,
        planned=planned,
        known=contestants.known,
        chosen_metric=study.metric,
    )


def design(splits: list[Split], task: Task, study: Study) -> str:
    repeats, holdout, group = study.repeats, study.holdout, task.group
    folds = len(splits) // repeats
    kind = f"{folds}-fold cross-validation" if holdout is None else f"hold-out of {holdout:.0%}"
    return (
        f"stratified {kind}"
        + (f", repeated {repeats} times" if repeats > 1 else "")
        + ("" if group is None else f", keeping each {group!r} together")
    )


def _run(
    contestants: Contestants, splits: list[Split]
) -> tuple[dict[str, Predictions], dict[str, list[list[str]]]]:
    task, results = contestants.task, []

    def run_split(split: Split) -> Any:
        with muted():
            return contestants.run(np.delete(np.arange(len(task.codes)), split.test), split.test)

    # A small table's time goes to Python, which threads cannot share.
    threads = contestants.study.n_jobs if np.prod(task.X.shape) >= FEWEST_CELLS_FOR_THREADS else 1
    progress("Cross-validating", 0, len(splits))
    with interruptible(), serial_algebra():
        for result in in_threads(run_split, splits, threads):
            results.append(result)
            progress("Cross-validating", len(results), len(splits))
    found, selections = (
        {name: [split[name] for split in part] for name in part[0]}
        for part in zip(*results, strict=True)
    )
    return held_out(task, splits, found), selections


def held_out(
    task: Task, splits: list[Split], found: Mapping[str, list[Predicted]]
) -> dict[str, Predictions]:
    """Each model's predictions in each split, beside the truth."""
    rows = np.concatenate([split.test for split in splits])
    numbers = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    units = rows if task.groups is None else task.groups[rows]
    actual, weights, records = task.outcome.observed()
    records = None if records is None else records[rows]
    joined = {
        name: Predicted(*map(np.concatenate, zip(*parts, strict=True)))
        for name, parts in found.items()
    }
    return {
        name: Predictions(actual[rows], *answers, numbers, units, weights[rows], records)
        for name, answers in joined.items()
    }
