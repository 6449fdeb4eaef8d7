"""Run every part of the library that applies to a table."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from logging import LogRecord
from typing import Any

from farm.comparison.compare import MOST_ROWS_FOR_CLASSIFIERS, compare
from farm.comparison.result import Comparison
from farm.data.giveaways import giveaways
from farm.data.names import as_names, find_column
from farm.data.table import Table
from farm.discovery.mine import mine
from farm.errors import FarmError
from farm.evaluation.cross_validation import evaluate
from farm.evaluation.result import Evaluation
from farm.evaluation.training import fitted
from farm.fuzzy.preparation import Preparation, term_options
from farm.fuzzy.variable import Variable
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.additive.classifier import FuzzyRuleClassifier
from farm.models.task import Task
from farm.notices import logger, notice
from farm.registry import configured
from farm.report.options import Options
from farm.report.privacy import FEWEST, rounded_centres, without_rare_names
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

    table: Table
    target: str | None
    options: Options
    preparation: Preparation
    stand_ins: set[str]  # the names that hide rare categories
    rounded: list[str]  # columns in which a centre was one patient's value
    vocabulary: Vocabulary
    mined: Rules
    rules: Rules  # those of `mined` that the page lists
    giveaways: list[str] = field(default_factory=list)
    comparison: Comparison | None = None
    evaluation: Evaluation | None = None
    reduced: Evaluation | None = None  # of logistic regression on the selected features
    selector: Any = None
    model: Any = None
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def sample(self) -> Table:
        """The rows for the parts that fit many times over."""
        return self.table.sample(MOST_ROWS_FOR_CLASSIFIERS, self.options.seed)

    @property
    def term_options(self) -> dict[str, Any]:
        return _term_options(self.table, self.options, self.preparation, {})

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
        found = _mine(table, target, options)
        found.giveaways = giveaways(found.table)
        if found.target is not None and not found.vocabulary[found.target].centres:
            _classify(found)
        elif options.positive is not None:
            raise FarmError("positive names a class, so it needs a target that has classes.")
        if any(variable.centres for variable in found.vocabulary.variables):
            _compare(found)
    return found


def _mine(data: Any, target: Hashable | None, options: Options) -> Analysis:
    ignored = [*as_names(options.columns.get("ignore")), *as_names(options.group)]
    preparation = Preparation.of(target, options.n_jobs, **{**options.columns, "ignore": ignored})
    table, stand_ins = without_rare_names(preparation.table(data))
    rounded = rounded_centres(table, Vocabulary.of_table(table, preparation))
    settings = {**options.mining, **_term_options(table, options, preparation, rounded)}
    mined = mine(table, max_length=options.max_length, **settings)
    assert mined.vocabulary is not None
    listed = mined[mined.arrays.counts.both >= FEWEST][:MOST_RULES]
    common = table, table.schema.target, options, preparation, stand_ins, list(rounded)
    return Analysis(*common, mined.vocabulary, mined, listed)


def _term_options(
    table: Table, options: Options, preparation: Preparation, rounded: dict[str, Variable]
) -> dict[str, Any]:
    """The user's, with `rounded` terms beside theirs. The schema has their categories already."""
    names = [*table.schema.columns, *table.schema.left_out]
    given = {find_column(names, v.name): v for v in preparation.given if v.centres} | rounded
    given = {name: variable for name, variable in given.items() if name in table.schema.columns}
    vocabulary = Vocabulary(tuple(given.values()), table.schema.only(given)) if given else None
    return {**term_options(options.columns), "vocabulary": vocabulary}


def _classify(found: Analysis) -> None:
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
    terms = _term_options(found.table, found.options, found.preparation, rounded)
    return fitted(configured(unfitted, terms), task.X, task.y, found.options.n_jobs)


def _compare(found: Analysis) -> None:
    """The classifiers' figures come from the evaluation, so that the page gives each one value."""
    with found.attempt("comparison"):
        found.comparison = compare(
            found.sample,
            max_length=found.mined.settings.longest(),
            rounds=ROUNDS,
            timing=False,
            classifiers=False,
            **found.options.mining,
            **found.term_options,
        )
    if found.comparison and found.evaluation:
        found.comparison = found.comparison.with_models(found.evaluation, CRISP, FUZZY)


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
