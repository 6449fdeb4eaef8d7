"""Run every part of the library that applies to a table."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from logging import LogRecord
from typing import Any

import pandas as pd

from farm.comparison.compare import MOST_ROWS_FOR_CLASSIFIERS, compare
from farm.comparison.result import Comparison
from farm.data.giveaways import FOLLOW_UP, giveaways
from farm.data.names import as_table
from farm.discovery.mine import mine
from farm.errors import FarmError
from farm.evaluation.cross_validation import evaluate, positive_class
from farm.evaluation.result import Evaluation
from farm.evaluation.training import fitted
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.additive.classifier import FuzzyRuleClassifier
from farm.models.task import Task
from farm.notices import logger, notice
from farm.report.options import Options
from farm.report.privacy import (
    FEWEST,
    as_vocabulary,
    by_column,
    rounded_centres,
    without_rare_names,
)
from farm.rules.ruleset import Rules
from farm.selection.rule_selector import RuleSelector

MOST_RULES, ROUNDS = 20_000, 10
FUZZY, CRISP, LOGISTIC, MAJORITY = (
    "fuzzy rules",
    "crisp rules",
    "logistic regression",
    "commonest class",
)
BASELINES = {LOGISTIC: "logistic", "decision tree": "tree", MAJORITY: "majority"}


@dataclass
class Analysis:
    """A part is None where it does not apply, and `skipped` says why."""

    table: pd.DataFrame
    target: str | None
    options: Options
    stand_ins: set[str]  # the names that hide rare categories
    rounded: list[str]  # columns in which a centre was one patient's value
    vocabulary: Vocabulary
    mined: Rules
    rules: Rules  # those of `mined` that the page lists
    giveaways: list[str] = field(default_factory=list)
    follow_ups: list[str] = field(default_factory=list)  # named like a part of the outcome
    comparison: Comparison | None = None
    evaluation: Evaluation | None = None
    reduced: Evaluation | None = None  # of logistic regression on the selected features
    selector: Any = None
    model: Any = None
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def sample(self) -> pd.DataFrame:
        """The rows for the parts that fit many times over."""
        if len(self.table) <= MOST_ROWS_FOR_CLASSIFIERS:
            return self.table
        return self.table.sample(MOST_ROWS_FOR_CLASSIFIERS, random_state=self.options.seed % 2**32)

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """A part that this table cannot support does not cost the user the others."""
        try:
            yield
        except FarmError as error:
            self.skipped[part] = str(error)
            notice(f"The report has no {part}. {error}")


def analyse(table: Any, target: Hashable | None, options: Options) -> Analysis:
    with _each_notice_once():
        found = _mine(as_table(table).rename(columns=str), target, options)
        if found.target is not None:
            found.giveaways = giveaways(found.table, found.target, found.vocabulary.columns)
            named = filter(FOLLOW_UP.search, found.vocabulary.columns)
            found.follow_ups = [n for n in named if n not in (found.target, *found.giveaways)]
        if found.target is not None and not found.vocabulary[found.target].centres:
            _classify(found)
        elif options.positive is not None:
            raise FarmError("positive names a class, so it needs a target that has classes.")
        if any(variable.centres for variable in found.vocabulary.variables):
            _compare(found)
    return found


def _mine(table: pd.DataFrame, target: Hashable | None, options: Options) -> Analysis:
    given = None if options.vocabulary is None else Vocabulary.of(options.vocabulary)
    roles = {"ignore": options.left_out, **options.take("categorical", "n_terms", "n_jobs")}
    terms, fixed = (
        Vocabulary.fit(table, target=target, given=given, **roles),
        by_column(table, given),
    )
    table, renamed = without_rare_names(table, terms, target)
    fixed = {name: renamed.get(name, variable) for name, variable in fixed.items()}
    nominal = (*options.categorical, *renamed)
    options = replace(options, vocabulary=as_vocabulary(fixed), categorical=nominal)
    rounded = {k: v for k, v in rounded_centres(table, terms).items() if k not in fixed}
    settings = {**options.mining, "vocabulary": as_vocabulary(fixed | rounded)}
    mined = mine(table, target, max_length=options.max_length, **settings)
    assert mined.vocabulary is not None
    return Analysis(
        table,
        None if target is None else terms[target].name,
        options,
        {term for name, v in renamed.items() for term in set(v.terms) - set(terms[name].terms)},
        list(rounded),
        mined.vocabulary,
        mined,
        mined[mined.arrays.counts.both >= FEWEST][:MOST_RULES],
    )


def _classify(found: Analysis) -> None:
    options, task = found.options, None
    roles = options.take("ignore", "categorical", "group")
    with found.attempt("classifier"):
        task = Task.of(found.table, found.target, **roles)
    if task is None:
        return
    positive_class(found.table, task, options.positive)  # a mistyped class is an error, not a gap
    settings = options.take("max_rules", "n_terms", "vocabulary")
    rules = {name: FuzzyRuleClassifier(crisp=name == CRISP, **settings) for name in (FUZZY, CRISP)}
    selector, sample = RuleSelector(**options.take("n_features", "n_terms")), found.sample
    design = {**roles, **options.take("positive", "folds", "seed", "n_jobs")}
    # A model whose worth could not be measured is not offered to a clinician.
    with found.attempt("classifier"):
        scored = evaluate(sample, found.target, classifiers=rules | BASELINES, **design)
        reduced = evaluate(
            sample, found.target, classifiers="logistic", selectors=selector, **design
        )
        found.selector = fitted(selector, task.X, task.y, task.categorical, options.n_jobs)
        found.model = _final_model(found, rules[FUZZY], task)
        found.evaluation, found.reduced = scored, reduced


def _final_model(found: Analysis, unfitted: FuzzyRuleClassifier, task: Task) -> Any:
    """The page holds its centres exactly, so none may be one patient's value."""
    everything = task.X, task.y, task.categorical, found.options.n_jobs
    model = fitted(unfitted, *everything)
    fixed = by_column(found.table, unfitted.vocabulary)  # type: ignore[arg-type]
    rounded = {
        k: v for k, v in rounded_centres(task.X, model.vocabulary_).items() if k not in fixed
    }
    if rounded.keys().isdisjoint(model.rules_.columns):
        return model
    found.rounded = list(dict.fromkeys([*found.rounded, *rounded]))
    return fitted(unfitted.set_params(vocabulary=as_vocabulary(fixed | rounded)), *everything)


def _compare(found: Analysis) -> None:
    """The classifiers' figures come from the evaluation, so that the page gives each one value."""
    with found.attempt("comparison"):
        found.comparison = compare(
            found.sample,
            found.target,
            max_length=found.mined.settings.longest(),
            rounds=ROUNDS,
            timing=False,
            classifiers=False,
            **found.options.mining,
        )
    if found.comparison and found.evaluation:
        scores = found.evaluation.to_frame().set_index("model")
        scores = scores.loc[[CRISP, FUZZY], ["accuracy", "auc", "brier"]].add_prefix("classifier_")
        figures = pd.concat([found.comparison.figures, scores.set_axis(["crisp", "fuzzy"]).T])
        found.comparison = replace(found.comparison, figures=figures)


@contextmanager
def _each_notice_once() -> Iterator[None]:
    """Every part reads the same columns, and would say the same of them."""
    said = set[str]()

    def is_new(record: LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)
