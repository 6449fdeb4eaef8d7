"""Select features, and fit and test the model that the page offers."""

from typing import Any

from farm.evaluation.cross_validation import evaluate, model_names
from farm.evaluation.training import fitted
from farm.models.task import Task
from farm.registry import SELECTORS, make
from farm.report.analysis import COX, CRISP, FUZZY, LOGISTIC, MAJORITY, Analysis
from farm.report.privacy import bent_at_extremes, without_extremes

# In so large a sample, more folds add little but time: every case is tested either way.
FOLDS, FOLDS_OF_A_SAMPLE = 10, 5
RULE_MODELS = {FUZZY: "fuzzy", CRISP: "crisp"}
CLASSIFIERS = {**RULE_MODELS, LOGISTIC: "logistic", "decision tree": "tree", MAJORITY: "majority"}
SURVIVAL_MODELS = {**RULE_MODELS, COX: "cox"}


def add_model(found: Analysis) -> None:
    options, task = found.options, None
    with found.attempt("model"):
        task = Task.of(found.table, found.preparation, options.group, options.horizon)
    if task is None:
        return
    task.positive(options.positive)  # a mistyped class is an error, not a gap
    models = SURVIVAL_MODELS if found.time else CLASSIFIERS
    settings = {**options.take("max_rules", "n_features"), **found.term_options}
    design = options.take("group", "positive", "horizon", "seed", "n_jobs") | settings
    design["folds"] = options.folds or (FOLDS if found.sample is found.table else FOLDS_OF_A_SAMPLE)
    # A model whose worth could not be measured is not offered to a clinician.
    with found.attempt("model"):
        found.check_follow_up()
        scored = evaluate(found.sample, classifiers=models, **design)
        reduced = evaluate(
            found.sample, classifiers=models[found.regression], selectors="rules", **design
        )
        selector = make("rules", SELECTORS, "The selector", **settings)
        model = make("fuzzy", model_names(task)[0], "The model", **settings)
        found.selector, found.model = (_fit_to_all(found, own, task) for own in (selector, model))
        found.evaluation, found.reduced = scored, reduced


def _fit_to_all(found: Analysis, unfitted: Any, task: Task) -> Any:
    """The page holds the values at which its conditions bend, so none may be an outlier's own."""
    X, capped = task.X, set[str]()
    while True:
        model = fitted(unfitted, X, task.y, found.options.n_jobs, task.limit)
        if not (telling := bent_at_extremes(model.rules_, X) - capped):
            found.capped = sorted({*found.capped, *capped})
            return model
        X, capped = without_extremes(X, telling), capped | telling
