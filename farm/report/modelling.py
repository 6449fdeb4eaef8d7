"""Select features, and fit and test the model that the page offers."""

from typing import Any

from farm.evaluation.cross_validation import evaluate
from farm.evaluation.training import fitted
from farm.models.additive.classifier import FuzzyRuleClassifier
from farm.models.task import Task
from farm.registry import configured
from farm.report.analysis import CRISP, FUZZY, LOGISTIC, MAJORITY, Analysis, terms_for
from farm.report.privacy import rounded_centres
from farm.selection.rule_selector import RuleSelector

BASELINES = {LOGISTIC: "logistic", "decision tree": "tree", MAJORITY: "majority"}


def add_model(found: Analysis) -> None:
    options, task = found.options, None
    with found.attempt("classifier"):
        task = Task.of(found.table, found.preparation, options.group)
    if task is None:
        return
    task.positive(options.positive)  # a mistyped class is an error, not a gap
    settings = {**options.take("max_rules", "n_features"), **found.term_options}
    rules = {n: configured(FuzzyRuleClassifier(crisp=n == CRISP), settings) for n in (FUZZY, CRISP)}
    selector, sample = configured(RuleSelector(), settings), found.sample
    design = options.take("group", "positive", "folds", "seed", "n_jobs")
    # A model whose worth could not be measured is not offered to a clinician.
    with found.attempt("classifier"):
        scored = evaluate(sample, classifiers=rules | BASELINES, **design)
        reduced = evaluate(sample, classifiers="logistic", selectors=selector, **design)
        found.selector = fitted(selector, task.X, task.y, options.n_jobs)
        found.model = _final_model(found, rules[FUZZY], task)
        found.evaluation, found.reduced = scored, reduced


def _final_model(found: Analysis, unfitted: FuzzyRuleClassifier, task: Task) -> Any:
    """The page holds its centres exactly, so none may be one patient's value."""
    model = fitted(unfitted, task.X, task.y, found.options.n_jobs)
    if (
        (rounded := rounded_centres(task.X, model.vocabulary_))
        .keys()
        .isdisjoint(model.rules_.columns)
    ):
        return model
    found.rounded = list(dict.fromkeys([*found.rounded, *rounded]))
    terms = terms_for(found.table, found.options, found.preparation, rounded)
    return fitted(configured(unfitted, terms), task.X, task.y, found.options.n_jobs)
