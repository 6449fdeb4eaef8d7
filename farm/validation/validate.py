"""`validate`: saved rules or a fitted model, on another cohort."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from os import PathLike
from typing import Any, cast

import numpy as np
import pandas as pd

from farm.data.opening import begin, read_whole
from farm.errors import FarmError
from farm.evaluation.cross_validation import held_out
from farm.evaluation.folds import Split, predicted
from farm.evaluation.metrics import COUNTED
from farm.evaluation.result import Evaluation
from farm.models.model_file import load_model
from farm.models.task import Task
from farm.notices import muted
from farm.outcomes.classes import Classes
from farm.outcomes.predictable import Predictable
from farm.render import Document
from farm.rules.ruleset import Rules
from farm.saving.atomic import FilePath
from farm.saving.documents import OtherKindError
from farm.schema.names import find_column, find_columns
from farm.schema.table import Declarations
from farm.study import COLUMNS, COMMON, FOLLOW_UP, Study, documented
from farm.validation.cohort import (
    as_in_discovery,
    lacking,
    mapped,
    read_cohort,
    shift_section,
    shift_sentence,
    shifts,
)
from farm.validation.of_rules import RuleValidation


@dataclass(frozen=True, eq=False, repr=False)
class ModelValidation(Evaluation):
    """An evaluation with one split: the whole cohort is tested, and nothing is fitted."""

    shifts: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def metrics(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys([*self.task.outcome.metrics, *self.task.outcome.calibration_metrics])
        )

    def summary(self) -> str:
        return f"{super().summary()} {shift_sentence(self.shifts)}"

    def presented(self) -> Document:
        """The scores, and the columns that are distributed differently."""
        groups = groupby(self.metrics, COUNTED.__contains__)
        scores = (self._score_section(list(metrics)) for _, metrics in groups)
        return [[self.summary()], *scores, shift_section(self.shifts)]

    @classmethod
    def of(
        cls,
        model: Any,
        cohort: pd.DataFrame,
        target: Hashable | None,
        positive: Any,
        ignore: Sequence[Hashable],
        weight: str | None,
    ) -> "ModelValidation":
        fitted = getattr(model, "model_", model)
        outcome = _outcome_of(fitted, cohort, target)
        schema = replace(
            outcome.schema, columns={**fitted.schema_.columns, **outcome.schema.columns}
        )
        unknown = {str(name).strip().casefold() for name in ignore}
        blank = {name: np.nan for name in schema.predictors if name.casefold() in unknown}
        cohort = cohort.drop(columns=[c for c in cohort if c.casefold() in unknown]).assign(**blank)
        if (names := schema.absent_from(cohort.columns)) and not set(names) & set(schema.outcome):
            raise FarmError(
                f"{lacking(names)}. Map its own columns with --rename THEIRS=OURS, or take them "
                "as unknown in every row with --ignore."
            )
        table = read_cohort(cohort, replace(schema, weight=weight)).one_by_one()
        outcome.check_cohort(table)
        task = Task(table, table.only(schema.predictors), outcome.on(table))
        with muted():
            found = {"model": [predicted(model, task.X, task.outcome)]}
        splits = [Split(0, 0, np.arange(len(table)))]
        n_rows = (
            fitted.rules.n_rows if hasattr(fitted, "rules") and fitted.rules.n_rows > 1 else np.inf
        )
        return cls(
            task,
            splits,
            "a model that was fitted elsewhere",
            held_out(task, splits, found),
            {},
            task.outcome.positive(positive),
            shifts=shifts(table, n_rows),
        )


def _outcome_of(model: Any, cohort: pd.DataFrame, target: Hashable | None) -> Predictable:
    if hasattr(model, "rules"):
        return cast(Predictable, model.rules.outcome)
    if target is None:
        raise FarmError("This model does not record its outcome's name; give it with --target.")
    return Classes.of_codes(str(find_column(cohort.columns, target)), model.classes_, np.empty(0))


@documented("validate")
def validate(saved: Any, table: Any, **options: Any) -> RuleValidation | ModelValidation:
    """Measure rules or a model on another cohort, with nothing refitted.

    `target` names the cohort's outcome, if that has another name. A model takes the columns in
    `ignore` as unknown, and rules that use them are left out.

    Parameters
    ----------
    saved : Rules, one of FARM's fitted models, or the path of either
    table : DataFrame, baskets or path
    {options}

    Returns
    -------
    RuleValidation or ModelValidation
        `to_frame()` has the figures with their intervals.

    References
    ----------
    S. Holm, "A simple sequentially rejective multiple test procedure", Scandinavian Journal of
    Statistics 6, 1979.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wdbc")
    >>> findings = farm.mine(table[::2], "diagnosis").findings()
    >>> bool(farm.validate(findings, table[1::2]).to_frame()["replicates"].all())
    True
    """
    saved = load_saved(saved) if isinstance(saved, str | PathLike) else saved
    schema = getattr(saved, "schema_", None) or getattr(saved, "schema", None)

    def read(path: FilePath, study: Study) -> Any:
        if schema is None:
            return read_whole(path, replace(study, baskets=True))
        if study.by or study.item:
            raise FarmError("by and item are about baskets, and these were found in a table.")
        return read_whole(path, study, schema=schema)

    table, study = begin("validate", table, options, read=read)
    source, target, weight = Declarations.of(table).source, study.target, study.weight
    if isinstance(saved, Rules) and "positive" in study.typed():
        raise FarmError("positive names the class on which to score a model, and these are rules.")
    if isinstance(saved, Rules) and saved.schema is None:
        if unused := study.typed(COMMON, COLUMNS, FOLLOW_UP):
            raise FarmError(f"{next(iter(unused))} is about columns, and baskets have none.")
        return replace(RuleValidation.of(saved, table), inputs=(source, saved.input_path))
    rules = saved if isinstance(saved, Rules) else getattr(saved, "rules_", None)
    cohort, ignore = mapped(table, study.rename, study.recode), study.ignore
    if target is not None and rules is not None and rules.settings.target is not None:
        cohort, target = mapped(cohort, {target: rules.settings.target}, None), None
    ignored = find_columns(cohort.columns, ignore) if isinstance(saved, Rules) else []
    if known := rules.schema if rules is not None else schema:
        cohort = as_in_discovery(cohort, known, study)
    if weight is None and rules is not None and rules.settings.weight in cohort:
        weight = rules.settings.weight
    weight = None if weight is None else find_column(cohort.columns, weight)
    if isinstance(saved, Rules) and saved.schema:
        cohort = cohort.drop(columns=ignored, errors="ignore")
        weighted = replace(saved, schema=replace(saved.schema, weight=weight))
        return replace(RuleValidation.of(weighted, cohort), inputs=(source, saved.input_path))
    if not (hasattr(saved, "schema_") and hasattr(saved, "predict")):
        raise FarmError("validate takes Rules, one of FARM's fitted models, or the file of either.")
    found = ModelValidation.of(saved, cohort, target, study.positive, ignore, weight)
    return replace(found, input_path=source)


def load_saved(path: FilePath) -> Any:
    for load in Rules.load, load_model:
        with suppress(OtherKindError):
            return load(path)
    raise FarmError(f"{path} holds neither rules nor a model; `mine` and `train` save them.")
