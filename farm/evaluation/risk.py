"""Risk groups for a yes/no outcome, with the event rate seen in each on held-out rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from farm.data.names import as_frame
from farm.errors import FarmError
from farm.evaluation.cross_validation import design
from farm.evaluation.metrics import ratio
from farm.evaluation.splits import make_splits
from farm.evaluation.training import fitted, named_estimators, predicted, quietly
from farm.fuzzy.preparation import Preparation, term_options
from farm.models.model_file import save_model
from farm.models.risk_scale import GROUPS, RiskScale, group_of, thirds
from farm.models.task import Task
from farm.notices import progress
from farm.registry import CLASSIFIERS
from farm.saving.atomic import FilePath


@dataclass(frozen=True, eq=False, repr=False)
class RiskGroups:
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
        groups = self.scale.assign(self.model.predict_proba(table), self.model.classes_)
        return groups.set_axis(as_frame(table).index)

    def save(self, path: FilePath) -> None:
        """Write the model with its groups, which `farm predict` then gives."""
        save_model(self.model, path, [self.input_path], self.scale)

    def __repr__(self) -> str:
        table = self.held_out.to_string(index=False, float_format="{:.3f}".format)
        return f"{self.description}\n{table}"

    def _repr_html_(self) -> str:
        table = self.held_out.to_html(index=False, float_format="{:.3f}".format)
        return f"<p>{escape(self.description)}</p>{table}"


def risk_groups(
    table: Any,
    target: Hashable | None = None,
    *,
    classifier: Any = "mamdani",
    folds: int = 10,
    group: Hashable | None = None,
    positive: Any = None,
    seed: int = 0,
    n_jobs: int = -1,
    **columns: Any,
) -> RiskGroups:
    """Low, Moderate and High risk of the `positive` class: the thirds of a classifier's output.

    In each fold, the classifier and its cuts are fitted to the training rows alone.
    """
    task = Task.of(table, Preparation.of(target, n_jobs, **columns), group)
    if (event := task.positive(positive)) is None:
        raise FarmError("Risk groups need a yes/no outcome; name the event with --positive.")
    splits = make_splits(task, folds, 1, None, seed)
    options = {"random_state": seed % 2**32, **term_options(columns)}
    [estimator] = named_estimators([classifier], CLASSIFIERS, "classifier", options).values()

    def fit(rows: np.ndarray) -> tuple[Any, np.ndarray]:
        X = task.X[rows]
        with quietly():
            model = fitted(estimator, X, task.y.iloc[rows], n_jobs)
            return model, thirds(predicted(model, X, task.classes)[1][:, event])

    every, groups = np.arange(len(task.codes)), np.empty(len(task.codes), int)
    for done, split in enumerate(splits, 1):
        model, cuts = fit(np.delete(every, split.test))
        with quietly():
            probabilities = predicted(model, task.X[split.test], task.classes)[1]
        groups[split.test] = group_of(probabilities[:, event], cuts)
        progress("Cross-validating", done, len(splits) + 1)
    frame = _rates(groups, task.codes == event, every if task.groups is None else task.groups)
    (model, cuts), label = fit(every), task.classes.tolist()[event]
    description = (
        f"How often {task.y.name!r} is {label!r} among held-out rows, by "
        f"{design(folds, 1, None, group)}."
    )
    scale = RiskScale(label, cuts, frame["rate"].to_numpy())
    return RiskGroups(model, scale, frame, description, task.table.declared.source)


def _rates(groups: np.ndarray, events: np.ndarray, units: np.ndarray) -> pd.DataFrame:
    rows = []
    for at, name in enumerate(GROUPS):
        inside = groups == at
        rate = ratio(events & inside, inside)
        rows.append((name, inside.sum(), events[inside].sum(), rate.value, *rate.interval(units)))
    return pd.DataFrame(rows, columns=["risk group", "rows", "events", "rate", "low", "high"])
