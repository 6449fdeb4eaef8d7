"""Risk groups with the event rate seen in each on held-out rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from farm.data.opening import begin
from farm.errors import FarmError
from farm.evaluation.cross_validation import design, held_out
from farm.evaluation.folds import fitted, interruptible, make_splits, named_estimators, predicted
from farm.evaluation.metrics import Predictions
from farm.memory import collecting_seldom
from farm.models.model_file import save_model
from farm.models.risk_scale import GROUPS, RiskScale, group_of, thirds
from farm.models.task import Task
from farm.notices import muted, progress, showing_progress
from farm.render import Document, Grid, Presented
from farm.saving.atomic import FilePath
from farm.schema.names import as_frame
from farm.study import Study, documented


@dataclass(frozen=True, eq=False, repr=False)
class RiskGroups(Presented):
    """`model` and `scale` are fitted to all rows; the rates come from rows held out."""

    model: Any
    scale: RiskScale
    held_out: pd.DataFrame
    description: str
    input_path: str | None = None

    def to_frame(self) -> pd.DataFrame:
        """One row a group: `rows`, `events`, their `rate`, and its 95% interval."""
        return self.held_out.copy()

    def predict(self, table: Any) -> pd.DataFrame:
        """Each row's `risk group`, and that group's `held-out rate`."""
        groups = self.scale.assign(self.model, table)
        return groups.set_axis(as_frame(table).index)

    def save(self, path: FilePath) -> None:
        """Write the model with its groups, which `farm predict` then gives."""
        save_model(self.model, path, [self.input_path], self.scale)

    def presented(self) -> Document:
        """The groups' held-out rates."""
        rows = []
        for name, size, events, rate, low, high in self.held_out.itertuples(index=False):
            rates = (f"{rate:.1%}", f"{low:.1%} to {high:.1%}") if size else ("-", "-")
            rows.append([name, f"{size:,}", f"{events:,}", *rates])
        headers = ["rows", "events", "rate", "95% interval"]
        return [[self.description, Grid(["risk group"], headers, rows)]]


@documented("risk_groups")
@showing_progress()
@collecting_seldom()
def risk_groups(
    table: Any, target: Hashable | None = None, *, classifier: Any = None, **options: Any
) -> RiskGroups:
    """Low, Moderate and High risk of the `positive` class: the thirds of a model's output.

    In each fold, the model and its cuts are fitted to the training rows alone. With a `time`,
    rates are by the horizon.

    Parameters
    ----------
    table : DataFrame or path
    classifier : str or estimator, optional
        By default "mamdani"; with a `time`, "fuzzy".
    {options}

    Returns
    -------
    RiskGroups
        `to_frame()` has each group's held-out rate, and `predict(table)` each row's group.

    References
    ----------
    P. Royston and D. G. Altman, "External validation of a Cox prognostic model: principles and
    methods", BMC Medical Research Methodology 13, 2013.

    Examples
    --------
    >>> import farm
    >>> groups = farm.risk_groups(farm.load_dataset("wisconsin"), classifier="fuzzy", folds=3)
    >>> groups.to_frame()["risk group"].tolist()
    ['Low', 'Moderate', 'High']
    """
    table, study = begin("risk_groups", table, {"target": target, **options}, declared=True)
    return held_out_groups(Task.of(table, study, one_by_one=True), study, classifier)


def held_out_groups(task: Task, study: Study, classifier: Any) -> RiskGroups:
    outcome = task.outcome
    if (event := outcome.positive(study.positive)) is None:
        raise FarmError(
            "Risk groups need a yes/no outcome or a time to an event. Of more classes, name the "
            "event with --positive."
        )
    splits = make_splits(task, study)
    classifier = outcome.risk_model if classifier is None else classifier
    named = named_estimators([classifier], outcome.models, "classifier", study)
    study.refuse_unused(named, splits=True)
    [estimator] = named.values()

    def fit(rows: np.ndarray) -> tuple[Any, np.ndarray]:
        model = fitted(estimator, X := task.X[rows], outcome[rows], study.n_jobs)
        return model, thirds(predicted(model, X, outcome).scores[:, event])

    every, groups, found = np.arange(len(task.codes)), [], []
    for done, split in enumerate(splits, 1):
        with muted(), interruptible():
            model, cuts = fit(np.delete(every, split.test))
            found.append(predicted(model, task.X[split.test], outcome))
        groups.append(group_of(found[-1].scores[:, event], cuts))
        progress("Cross-validating", done, len(splits) + 1)
    frame = _rates(np.concatenate(groups), held_out(task, splits, {"": found})[""], event)
    with muted(), interruptible():
        model, cuts = fit(every)
    description = (
        f"How often {task.name!r} is {outcome.event_text(event)} among held-out rows, by "
        f"{design(splits, task, study)}."
    )
    scale = RiskScale(outcome.risk_events(outcome.classes)[event], cuts, frame["rate"].to_numpy())
    return RiskGroups(model, scale, frame, description, task.table.declared.source)


def _rates(groups: np.ndarray, tested: Predictions, event: int) -> pd.DataFrame:
    rows = []
    for at, name in enumerate(GROUPS):
        inside = groups == at
        events = inside & (tested.actual == event)
        rows.append((name, inside.sum(), events.sum(), *tested.rate(event, inside)))
    return pd.DataFrame(rows, columns=["risk group", "rows", "events", "rate", "low", "high"])
