"""What the rule models share as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from farm.fuzzy.estimators import TermEstimator
from farm.fuzzy.targets import class_codes
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.model_file import save_model
from farm.rules.ruleset import Rules
from farm.saving.atomic import FilePath
from farm.saving.documents import plain

RULES_PER_CLASS, MOST_RULES = 5, 100


class Classifier(ClassifierMixin):
    """What FARM's own classifiers have beside `fit` and `predict_proba`."""

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, in the rows whose class is known."""
        predicted, (classes, codes) = self.predict(X), class_codes(y, fewest=1)
        right = (predicted == classes[codes])[codes >= 0]
        weights = None if sample_weight is None else np.asarray(sample_weight)[codes >= 0]
        return float(np.average(right, weights=weights))


class Saved:
    """An estimator that a model file can hold."""

    get_params: Any

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `farm.load_model` and `farm predict`."""
        save_model(self, path)

    def _settings(self) -> dict[str, Any]:
        """Without `n_jobs`, so that the file is the same for any number of threads."""
        options = self.get_params(deep=False).items()
        kept = (
            (k, v) for k, v in options if k != "n_jobs" and not isinstance(v, np.random.RandomState)
        )
        return {name: _option_to_json(value) for name, value in kept}

    @classmethod
    def _with_settings(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{name: _option_from_json(value) for name, value in dict(settings).items()})


@dataclass(eq=False, repr=False)
class RuleEstimator(Saved, TermEstimator):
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
    def around(cls, model: Any, content: Mapping[str, Any]) -> Self:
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
