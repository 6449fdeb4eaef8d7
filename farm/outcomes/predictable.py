"""`Predictable`: an outcome that models are fitted to, and scored against."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.fuzzy.condition import Condition
from farm.fuzzy.vocabulary import Vocabulary
from farm.outcomes.base import Observed, Outcome, Predicted
from farm.registry import Entry
from farm.render import Document
from farm.schema.table import Table, sample_rows
from farm.stats.regression import RidgeFit
from farm.study import Study


@dataclass(frozen=True, eq=False)
class Predictable(Outcome):
    y_wanted: ClassVar[str]  # what `fit` takes for it, for a message
    models: ClassVar[Mapping[str, Entry]]
    usual_models: ClassVar[tuple[str, ...]]
    risk_model: ClassVar[str]  # for risk groups
    model_noun: ClassVar[str]
    additive_model: ClassVar[str]  # "module:class" of the model whose weighted rules add up
    raising_conclusion: ClassVar[int]  # of two, the one for which a model's single score is high
    metrics: ClassVar[tuple[str, ...]]
    ranking_metric: ClassVar[str]  # of those, the one by which models are ranked
    chance_score: ClassVar[float] = 0.5  # in that, of a model that knows nothing
    calibration_metrics: ClassVar[tuple[str, ...]] = ("calibration_slope", "calibration_intercept")
    no_event: ClassVar[str] = "There are more than two classes, so name one as label."
    leading_answer: ClassVar[str]  # the first of a model's `answers`
    unbounded_answers: ClassVar[tuple[str, ...]] = ()  # the numbers among them that are no shares
    model_columns: ClassVar[Mapping[str, str]]  # measures beside a model's weights, with formats
    # An evaluation's plots: those that show no single row, and so go on the page; and one more.
    evaluation_curves: ClassVar[Mapping[str, str]] = MappingProxyType(
        {name: f"farm.plot:{name}" for name in ("roc", "calibration", "decision_curve")}
    )
    evaluation_plot: ClassVar[str]
    page_rivals: ClassVar[Mapping[str, str]]  # of `models`, by their titles; a regression first

    @classmethod
    def to_predict(cls, table: Table, study: Study) -> Self:
        """The same, as models are given it."""
        return cls.of(table, study).fitted()

    @classmethod
    @abstractmethod
    def of_y(cls, y: Any, study: Study) -> tuple[Self, np.ndarray]:
        """From what `fit` takes; and whether it is known in each row."""

    def among(self, rows: np.ndarray) -> Self:
        """As if the other rows had never been given."""
        return self[rows]

    def to_fit(self, predictors: Table) -> Self:
        """With the weights and the source of the same rows' predictors."""
        clashes = self.name in predictors.schema.columns and self.name != predictors.schema.target
        outcome = self.renamed(f"{self.name} (target)") if clashes else self
        table = replace(outcome.table, weights=predictors.weights, declared=predictors.declared)
        return replace(outcome, table=table).fitted()

    def renamed(self, name: str) -> Self:
        """Where a predictor has its name, unless its `to_fit` refuses that."""
        raise NotImplementedError

    def beside(self, predictors: Table) -> Table:
        """One table of both."""
        columns, theirs = {**predictors.schema.columns, **self.schema.columns}, predictors.schema
        schema = replace(
            self.schema, columns=columns, left_out=theirs.left_out, weight=theirs.weight
        )
        return replace(predictors, schema=schema, values={**predictors.values, **self.table.values})

    def sample(self, most: int) -> np.ndarray:
        return sample_rows(len(self), most)

    @property
    @abstractmethod
    def conditions(self) -> Sequence[Condition]:
        """Those that a model's rule may conclude."""

    @property
    @abstractmethod
    def classes(self) -> np.ndarray:
        """By which folds are stratified, and of which models give probabilities."""

    @property
    @abstractmethod
    def codes(self) -> np.ndarray:
        """Each row's place in `classes`."""

    @abstractmethod
    def needed_sizes(self) -> np.ndarray:
        """The rows of each class; infinite for one that a training fold can do without."""

    @abstractmethod
    def positive(self, given: object = None) -> int | None:
        """The event's place in `classes`, unless there is none."""

    @abstractmethod
    def null_model(self, rows: np.ndarray, ridge: float = 0.0, as_whole: bool = False) -> RidgeFit:
        """A fit with no rule. `as_whole` makes up for the classes that a sample has thinned."""

    @abstractmethod
    def as_y(self, native: bool) -> Any:
        """As `fit` takes it: that of FARM's `native` estimators, or of any other."""

    @property
    def parameters(self) -> dict[str, Any]:
        """What an estimator must be told beside `y`."""
        return {}

    @abstractmethod
    def predicted(self, model: Any, X: Any) -> Predicted:
        """By any fitted model that follows scikit-learn's or scikit-survival's conventions."""

    @abstractmethod
    def observed(self) -> Observed: ...

    @abstractmethod
    def prediction_columns(self, observed: Observed, predicted: Predicted) -> dict[str, Any]:
        """Held-out predictions beside the truth, for a frame."""

    @staticmethod
    @abstractmethod
    def answers(model: Any, table: Table) -> dict[str, Any]:
        """What one of FARM's models says of new rows, for a frame."""

    @staticmethod
    @abstractmethod
    def risk_events(classes: np.ndarray) -> list[Any]:
        """For each class, what risk groups cut: its probability or, for None, a model's score."""

    def confusion(self, actual: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
        raise FarmError(
            f"With {self.subject}, no class is predicted: there is no confusion matrix."
        )

    def held_out_sections(self, held_out: Mapping[str, Any]) -> Document:
        """What follows the scores, from each model's `Predictions`."""
        return []

    def answer_texts(self, answers: pd.DataFrame) -> pd.DataFrame:
        """With its own words for any of a model's `answers`."""
        return answers

    def about_answers(self, answers: pd.Series) -> str:
        """The `leading_answer` of many rows, in a few words."""
        return ", ".join(f"{size:,} {label}" for label, size in answers.value_counts().items())

    def short_event(self, positive: int) -> str:
        """For a plot's title, where there is a `positive` class."""
        return str(self.classes[positive])

    def event_text(self, positive: int) -> str:
        """What the target is, where the event has come."""
        return repr(self.classes.tolist()[positive])

    @abstractmethod
    def about_scores(self, positive: int | None) -> str:
        """A sentence that says what a model's scores are of."""

    @abstractmethod
    def page_model(self, model: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        """What its script needs of a model, beside the rules, to answer for a typed patient."""

    def can_be_modelled(self, vocabulary: Vocabulary) -> bool:
        return True
