"""What the rule models share as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from farm.errors import FarmError
from farm.fuzzy.estimators import TableEstimator, TermEstimator, checked_weights
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.model_file import save_model
from farm.outcomes.classes import Classes, class_codes
from farm.outcomes.kinds import outcome_of_y
from farm.outcomes.predictable import Predictable
from farm.rules.ruleset import Rules
from farm.saving.atomic import FilePath
from farm.saving.documents import plain
from farm.schema.table import Table

RULES_PER_CLASS, MOST_RULES = 5, 100


class Supervised(TableEstimator):
    """An estimator that learns from `y`, which must be of one of its `outcome_kinds`."""

    outcome_kinds: ClassVar[tuple[type[Predictable], ...]] = (Classes,)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _training_data(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, Any]:
        """The predictors and the `Outcome`, in the rows that have one and weigh anything."""
        read = outcome_of_y(y, self.outcome_kinds, self._study(), hasattr(self, "predict"))
        if read is None:
            raise FarmError(f"{type(self).__name__} {self.outcome_kinds[0].y_wanted}.")
        outcome, known = read
        check_lengths(X, len(known))
        if (weights := checked_weights(sample_weight, len(known))) is not None:
            outcome = outcome.among(weights[known] > 0)
        table = self._training_table(X, y, weights, known)
        return table, outcome.to_fit(table)


def check_lengths(X: Any, n_outcomes: int) -> None:
    n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X, object))
    if n_outcomes != n_rows:
        raise FarmError(f"X has {n_rows:,} rows and y has {n_outcomes:,}; they must match.")


class Classifier(ClassifierMixin, Supervised):
    """What FARM's own classifiers have beside `fit` and `predict_proba`."""

    def _training_data(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, Classes]:
        table, outcome = super()._training_data(X, y, sample_weight)
        self.classes_ = outcome.classes
        return table, outcome

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, in the rows whose class is known."""
        predicted, (classes, codes) = self.predict(X), class_codes(y, fewest=1)
        right = (predicted == classes[codes])[codes >= 0]
        weights = None if sample_weight is None else np.asarray(sample_weight)[codes >= 0]
        return float(np.average(right, weights=weights))


class Savable:
    """An estimator that a model file can hold."""

    get_params: Any

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `farm.load_model` and `farm predict`."""
        save_model(self, path)

    def _settings(self) -> dict[str, Any]:
        """Without `n_jobs`, so that the file is the same for any number of threads."""
        return {
            name: _option_to_json(value)
            for name, value in self.get_params(deep=False).items()
            if name != "n_jobs" and not isinstance(value, np.random.RandomState)
        }

    @classmethod
    def _with_settings(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{name: _option_from_json(value) for name, value in dict(settings).items()})


@dataclass(eq=False, repr=False)
class RuleEstimator(Savable, Supervised, TermEstimator):
    """All that is learnt lies in `model_`, whose rules are `rules_`."""

    max_rules: int | None = None
    _: KW_ONLY
    crisp: bool = False

    @property
    def rules_(self) -> Rules:
        rules: Rules = self.model_.rules
        return rules

    def explain(self, X: Any) -> pd.DataFrame:
        """A line for each rule that each row fires. docs/classifiers.md gives the columns."""
        frame = self._new_frame(X)
        return self.model_.explain(frame)

    def to_json(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {
            **self.model_.to_json(),
            "settings": self._settings(),
            "inputs": self._column_names(),
        }

    @classmethod
    def from_model(cls, model: Any, content: Mapping[str, Any]) -> Self:
        """The estimator whose `model_` was loaded from this JSON."""
        estimator = cls._with_settings(content["settings"])
        estimator.model_, estimator.schema_ = model, model.schema_
        if isinstance(estimator, Classifier):
            estimator.classes_ = model.classes_
        estimator._set_inputs(list(map(str, content["inputs"])))
        return estimator


class RuleClassifier(Classifier, RuleEstimator):
    def _most_rules(self) -> int:
        return self.max_rules or min(RULES_PER_CLASS * len(self.classes_), MOST_RULES)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shaped (row, class), in the order of `classes_`."""
        frame = self._new_frame(X)
        return np.asarray(self.model_.predict_proba(frame))


def _option_to_json(value: Any) -> Any:
    if isinstance(value, Vocabulary):
        return value.to_json()
    if isinstance(value, Mapping):  # JSON would turn its keys into text
        return {"pairs": plain(list(value.items()))}
    return plain(value)


def _option_from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return dict(value["pairs"]) if "pairs" in value else Vocabulary.from_json(value)
    return () if value == [] else value
