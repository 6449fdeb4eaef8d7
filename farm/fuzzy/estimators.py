"""scikit-learn's input contract for estimators that take a raw table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from farm.data.names import as_table, numbered_names
from farm.errors import FarmError


class TableEstimator(BaseEstimator):
    """A frame's columns are matched by name, and an array's by position."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _training_table(self, X: Any) -> pd.DataFrame:
        table = _named(X) if _has_names(X) else self._positional(X, reset=True)
        self.n_features_in_ = table.shape[1]
        if _has_names(X):
            self.feature_names_in_ = np.array(table.columns, dtype=object)
        return table

    def _new_table(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        if _has_names(X) and hasattr(self, "feature_names_in_"):
            return _named(X)
        return self._positional(X, reset=False)

    def _column_names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", None)
        return numbered_names(self.n_features_in_) if names is None else list(names)

    def _positional(self, X: Any, reset: bool) -> pd.DataFrame:
        try:
            if not isinstance(X, pd.DataFrame):
                X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)
            validate_data(
                self, X.set_axis(range(X.shape[1]), axis=1), reset=reset, skip_check_array=True
            )
        except ValueError as error:
            raise FarmError(str(error)) from error
        return as_table(X.set_axis(self._column_names(), axis=1))


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and not isinstance(X.columns, pd.RangeIndex)


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    return as_table(frame if frame.columns.dtype == "str" else frame.rename(columns=str))
