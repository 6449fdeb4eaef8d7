"""Run every part of the library that applies to a table and to any other cohort, for the page."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from logging import LogRecord
from typing import Any, cast

import numpy as np
import pandas as pd

from farm.comparison.compare import MOST_ROWS_FOR_CLASSIFIERS, crisp_against_fuzzy
from farm.comparison.result import Comparison
from farm.data.opening import begin, read_whole
from farm.discovery.mine import find_rules
from farm.errors import FarmError
from farm.evaluation.cross_validation import cross_validate
from farm.evaluation.folds import Contestants, fitted
from farm.evaluation.result import Evaluation
from farm.fuzzy.condition import Variable, degrees_of
from farm.fuzzy.vocabulary import Vocabulary, given_variables, typed_table
from farm.mining.measures import Counts
from farm.models.task import Task
from farm.notices import logger, muted, notice
from farm.outcomes.base import Outcome
from farm.outcomes.predictable import Predictable
from farm.plot.leading import finding_places
from farm.preparing.groups import grouped
from farm.privacy import FEWEST
from farm.registry import SELECTORS, make
from farm.render import Section
from farm.report.privacy import Renamed, may_be_listed, without_rare_names
from farm.rules.ruleset import Rules
from farm.schema.leakage import giveaways
from farm.schema.names import find_column
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.study import Study
from farm.validation.cohort import as_in_discovery, lacking, mapped, shift_section
from farm.validation.of_rules import STAGES, RuleValidation
from farm.validation.validate import ModelValidation, validate


@dataclass(frozen=True, eq=False)
class Outside:
    cohort: pd.DataFrame  # in the names and labels of the page
    weight: str | None
    of_findings: RuleValidation | None = None
    of_model: ModelValidation | None = None
    unknown: tuple[str, ...] = ()  # columns of the model that the cohort lacks

    @classmethod
    def of(cls, study: Study, schema: Schema, renamed: Renamed, rules: Rules) -> "Outside":
        names, read = study.only(["rename", "recode"]).given(), partial(read_whole, schema=schema)
        data, theirs = begin("validate", study.validate, names, read=read)  # it may be a study file
        cohort = as_in_discovery(mapped(data, theirs.rename, theirs.recode), schema, theirs)
        hidden = {
            n: new for n, new in renamed.items() if not schema.only([n]).absent_from(cohort.columns)
        }
        with muted():
            cohort = mapped(cohort, None, hidden)
        weight = schema.weight if schema.weight in cohort else None
        found = rules.findings()
        checked: Any = validate(found, cohort, weight=weight) if len(found) else None
        return cls(cohort, weight, checked)

    def with_model(self, model: Any, positive: Any) -> "Outside":
        unknown = model.model_.schema_.absent_from(self.cohort.columns)
        if len(unknown) == len(model.rules_.columns):  # which `validate` refuses
            unknown = []
        elif unknown:
            notice(f"{lacking(unknown)}, which the model takes as unknown in every row.")
        checked: Any = validate(
            model, self.cohort, ignore=unknown, positive=positive, weight=self.weight
        )
        return replace(self, of_model=checked, unknown=tuple(unknown))

    @property
    def size(self) -> float:
        if self.of_findings:
            return self.of_findings.validation.n_rows
        return len(self.of_model.task.codes) if self.of_model else 0

    @property
    def shifts(self) -> Section:
        """The columns in use that are distributed differently there."""
        parts = [part.shifts for part in (self.of_findings, self.of_model) if part]
        both = pd.concat(parts).query("differs").drop_duplicates("column") if parts else None
        return [] if both is None else shift_section(both)

    @property
    def drawable(self) -> RuleValidation | None:
        """Without the findings that set too few of the cohort apart."""
        if not (checked := self.of_findings):
            return None
        if not (enough := _is_common(checked.validation)).any():
            return None
        both = {stage: getattr(checked, stage)[enough] for stage in STAGES}
        return replace(checked, **both, p_values=checked.p_values[enough])

    def verdicts(self, rules: Rules) -> dict[int, dict[str, Any]]:
        """By a finding's place: its row in the cohort, unless that lacks one of its columns."""
        if not self.of_findings:
            return {}
        places = finding_places(rules)
        texts = rules[places].to_frame([]).itertuples(index=False, name=None)
        place_of = dict(zip(texts, places, strict=True))
        return {
            place_of[row["antecedent"], row["consequent"]]: {
                name.removeprefix("validation_"): value for name, value in row.items()
            }
            | {"is_common": is_common}
            for row, is_common in zip(
                self.of_findings.to_frame().to_dict("records"),
                _is_common(self.of_findings.validation).tolist(),
                strict=True,
            )
        }


def _is_common(rules: Rules) -> np.ndarray:
    return rules.outcome.smallest_groups(rules.annotations.figures) >= FEWEST


FUZZY, CRISP = "fuzzy rules", "crisp rules"


@dataclass
class Analysis:
    """A part is None where it does not apply, and `skipped` says why."""

    table: Table
    target: str | None
    study: Study  # with the user's terms only where they are a quantity's
    given: tuple[Variable, ...]  # all the terms that the user gave
    renamed: Renamed
    vocabulary: Vocabulary
    mined: Rules
    rules: Rules  # those of `mined` that the page lists
    giveaways: list[str] = field(default_factory=list)
    comparison: Comparison | None = None
    evaluation: Evaluation | None = None
    reduced: Evaluation | None = None  # of the regression on the selected features
    selector: Any = None
    model: Any = None
    outside: Outside | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def stand_ins(self) -> list[str]:
        return sorted({name for names in self.renamed.values() for name in names.values()})

    @property
    def regression(self) -> str:
        """The name of the usual model, with which the rules are compared."""
        return next(iter(cast(Predictable, self.mined.outcome).page_rivals))

    @property
    def is_compared(self) -> bool:
        """Whether the outcome has figures by which to set crisp rules against fuzzy ones."""
        return bool(self.mined.outcome.held_out_rates([]))

    @cached_property
    def sample(self) -> Table:
        """The cases for the parts that fit many times over."""
        return self.table.sample(MOST_ROWS_FOR_CLASSIFIERS, self.study.seed)

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """A part that this table cannot support does not cost the user the others."""
        try:
            yield
        except FarmError as error:
            self.skipped[part] = str(error)
            notice(f"The report has no {part}. {error}")


# In so large a sample, more folds add little but time: every case is tested either way.
FOLDS_OF_A_SAMPLE = 5


def add_model(found: Analysis) -> None:
    study, task = found.study, None
    with found.attempt("model"):
        task = Task.of(found.table, study)
    if task is None:
        return
    task.outcome.positive(study.positive)  # a mistyped class is an error, not a gap
    models = {FUZZY: "fuzzy", CRISP: "crisp", **task.outcome.page_rivals}
    if found.sample is not found.table:
        study = replace(study, folds=study.folds or FOLDS_OF_A_SAMPLE)
    # A model whose worth could not be measured is not offered to a clinician.
    with found.attempt("model"):
        found.mined.outcome.check_cohort(found.table, FEWEST)
        tested = Task.of(found.sample, study, one_by_one=True)
        scored = cross_validate(Contestants.of(tested, study, models))
        reduced = cross_validate(Contestants.of(tested, study, models[found.regression], "rules"))
        selector = make("rules", SELECTORS, "The selector", study)
        model = make("fuzzy", task.outcome.models, "The model", study)
        found.selector, found.model = (
            fitted(one, task.X, task.outcome, study.n_jobs) for one in (selector, model)
        )
        found.evaluation, found.reduced = scored, reduced


MOST_RULES, ROUNDS = 20_000, 10


def analyse(table: Any, study: Study) -> Analysis:
    with _each_notice_once():
        found = _mine(table, study)
        found.giveaways = giveaways(found.table)
        if study.validate is not None:  # first, since a cohort often needs its names mapped
            found.outside = Outside.of(study, found.table.schema, found.renamed, found.rules)
        if found.mined.outcome.can_be_modelled(found.vocabulary):
            add_model(found)
        elif unused := study.typed().keys() & _for_a_model(found.mined.outcome):
            raise FarmError(f"{min(unused)} is for a model, and this page has none.")
        if found.outside and found.evaluation:
            found.outside = found.outside.with_model(found.model, found.evaluation.positive)
        if found.is_compared and any(v.centres for v in found.vocabulary.variables):
            _compare(found)
    return found


def _for_a_model(outcome: Outcome) -> set[str]:
    """The options that nothing else uses."""
    return {"n_features", "max_rules", *([] if outcome.about_event() else ["positive"])}


def _mine(data: Any, study: Study) -> Analysis:
    table, renamed = without_rare_names(grouped(typed_table(data, study), study))
    given, study = given_variables(study), _with_terms(study.about(table.schema), table)
    mined = find_rules(table, study)
    assert mined.vocabulary is not None
    counts = whole_counts(mined, table)
    is_common = _is_common(mined) & (counts is None or counts.cells[0] >= FEWEST)
    allowed = mined[may_be_listed(mined, table) & is_common]
    listed = allowed[(np.arange(len(allowed)) < MOST_RULES) | allowed.is_finding]
    listed = listed[~_nearly_a_shorter_rule(listed)]
    common = table, table.schema.target, study, given, renamed
    return Analysis(*common, mined.vocabulary, mined, listed)


def _nearly_a_shorter_rule(rules: Rules) -> np.ndarray:
    """Beside it, such a rule's counts would tell the outcome of the few who are only in that."""
    sides = [frozenset(side) - {-1} for side in rules.antecedents.tolist()]
    sizes = dict(zip(sides, rules.measure("covered").tolist(), strict=True))
    gaps = ([sizes.get(side - {item}, np.inf) - sizes[side] for item in side] for side in sides)
    return np.array([any(0 < gap < FEWEST for gap in some) for some in gaps], bool)


def whole_counts(rules: Rules, table: Table) -> Counts | None:
    """Of the patients who meet the limits of each rule, of its antecedent and of its conclusion.

    None where no patient can be said to meet a conclusion.
    """
    if "cases" not in rules.annotations.figures:
        return None
    covered, both = map(rules.measure, ("covered", "cases"))
    concluding = rules.counts.consequent.copy()
    for item in np.unique(rules.concluded).tolist():
        condition, chosen = rules.condition(item), rules.concluded == item
        if condition in rules.outcome.fixed_conclusions[1:]:  # which holds where there is no case
            both = np.where(chosen, covered - both, both)
        elif condition.at:
            [marks] = degrees_of([condition.limited(table.schema[condition.column])], table) > 0.5
            concluding[chosen] = marks @ table.row_weights
    return Counts(both, covered, concluding, rules.n_rows)


def _with_terms(study: Study, table: Table) -> Study:
    """With the user's terms of quantities only. The schema has their categories."""
    names = [*table.schema.columns, *table.schema.left_out]
    given = {find_column(names, v.name): v for v in given_variables(study) if v.centres}
    given = {name: variable for name, variable in given.items() if name in table.schema.columns}
    terms = Vocabulary(tuple(given.values()), table.schema.only(given)) if given else None
    return replace(study, vocabulary=terms)


def _compare(found: Analysis) -> None:
    """The models' figures come from the evaluation, so that the page gives each one value."""
    with found.attempt("comparison"):
        found.mined.outcome.check_cohort(found.table, FEWEST)
        # The trials screen no pairs, so as in `compare`, a wide table's rules have one condition.
        is_wide = found.mined.provenance.screened and found.study.max_length == "auto"
        longest = 2 if is_wide else found.mined.settings.longest()
        study = replace(found.study, max_length=longest, rounds=ROUNDS)
        is_same = found.sample is found.table and found.table.weights is None and not is_wide
        found.comparison = crisp_against_fuzzy(
            found.sample,
            study,
            timing=False,
            classifiers=False,
            mined=[found.mined] if is_same else [],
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
