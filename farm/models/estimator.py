"""What the two rule classifiers share as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from farm.fuzzy.estimators import TableEstimator
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.model_file import save_model
from farm.saving.atomic import FilePath

RULES_PER_CLASS, MOST_RULES = 5, 100


def target_name(y: Any) -> str:
    return "class" if (name := getattr(y, "name", None)) is None else str(name)


def fit_vocabulary(estimator: Any, table: pd.DataFrame) -> Vocabulary:
    """The terms that an estimator's options ask for. A target left in the table gets none."""
    given = getattr(estimator, "vocabulary", None)
    if given is not None:
        barred = {name.casefold() for name in table.attrs.get("ignore", {})}
        variables = Vocabulary.of(given).variables
        given = Vocabulary(tuple(v for v in variables if v.name.casefold() not in barred))
    return Vocabulary.fit(
        table,
        n_terms=estimator.n_terms,
        ignore=estimator.ignore,
        categorical=estimator.categorical,
        given=given,
        n_jobs=estimator.n_jobs,
    )


class RuleEstimator(ClassifierMixin, TableEstimator):
    """All that is learnt lies in `rules_`."""

    _rule_base: ClassVar[Any]
    rules_: Any
    max_rules: int | None

    def _most_rules(self) -> int:
        return self.max_rules or min(RULES_PER_CLASS * len(self.classes_), MOST_RULES)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shaped (row, class), in the order of `classes_`."""
        table = self._new_table(X)
        return np.asarray(self.rules_.predict_proba(table))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def explain(self, X: Any) -> pd.DataFrame:
        """A line for each rule that each row fires. docs/classifiers.md gives the columns."""
        table = self._new_table(X)
        return self.rules_.explain(table)

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `farm.load_model` and `farm predict`."""
        save_model(self, path)

    def to_json(self) -> dict[str, Any]:
        check_is_fitted(self)
        plain = int | float | str | None
        settings = {k: v for k, v in self.get_params().items() if isinstance(v, plain)}
        return {**self.rules_.to_json(), "settings": settings, "inputs": self._column_names()}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        model = cls(**content["settings"])
        model.rules_ = cls._rule_base.from_json(content)
        model.classes_ = model.rules_.classes_
        model.feature_names_in_ = np.array([str(name) for name in content["inputs"]], object)
        model.n_features_in_ = len(model.feature_names_in_)
        return model
