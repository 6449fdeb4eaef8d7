"""scikit-learn's input contract for estimators that take a raw table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from farm.data.names import as_table, numbered_names
from farm.errors import FarmError

MAX_CLASSES = 100
FEWEST_ROWS_OF_A_COPY = 20  # in fewer, a real predictor may equal the target by chance


class TableEstimator(BaseEstimator):
    """A frame's columns are matched by name, and an array's by position."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _training_table(self, X: Any) -> pd.DataFrame:
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        table = _named(X) if has_names(X) else self._positional(X, reset=True)
        if len(table) == 1 and getattr(self, "vocabulary", None) is None:
            raise FarmError("Nothing can be fitted to 1 sample.")
        self.n_features_in_ = table.shape[1]
        if has_names(X):
            self.feature_names_in_ = np.array(table.columns, dtype=object)
        return table

    def _predictors(self, X: Any, y: Any = None) -> pd.DataFrame:
        """The training table, with its target, if that is still there, marked to be left out."""
        table = self._training_table(X)
        if not hasattr(self, "feature_names_in_"):
            return table
        names = {table.attrs.get("target"), getattr(y, "name", None), *_copies(table, y)}
        if leaks := [str(name) for name in names if name is not None and str(name) in table]:
            table = table.copy(deep=False)
            ignored = {**table.attrs.get("ignore", {}), **dict.fromkeys(leaks, "the target")}
            table.attrs = {**table.attrs, "ignore": ignored}
        return table

    def _training_data(self, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """The predictors, and each row's place in `classes_`, which this sets."""
        table = self._predictors(X, y)
        self.classes_, codes = class_codes(y)
        if len(codes) != len(table):
            raise FarmError(f"X has {len(table):,} rows and y has {len(codes):,}; they must match.")
        return table, codes

    def _new_table(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if has_names(X) and hasattr(self, "feature_names_in_"):
            return _named(X)
        return self._positional(X, reset=False)

    def _column_names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", None)
        return numbered_names(self.n_features_in_) if names is None else list(names)

    def _positional(self, X: Any, reset: bool) -> pd.DataFrame:
        try:
            if isinstance(X, list):  # NumPy would turn numbers beside text into text
                X = np.array(X, dtype=object)
            if not isinstance(X, pd.DataFrame):
                X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)
            if reset:
                validate_data(self, X.set_axis(range(X.shape[1]), axis=1), skip_check_array=True)
            elif X.shape[1] != self.n_features_in_:
                raise FarmError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
        except ValueError as error:
            raise FarmError(str(error)) from error
        return as_table(X.set_axis(self._column_names(), axis=1).infer_objects())


def class_codes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them."""
    if y is None:
        raise FarmError("This estimator requires y to be passed, but the target y is None.")
    try:
        labels = column_or_1d(y, warn=True)
        if missing := int(pd.isna(labels).sum()):
            raise FarmError(f"Input y contains NaN: {missing:,} rows have no class; drop them.")
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise FarmError("Input y contains infinity, which is no class.")
        codes, classes = pd.factorize(labels, sort=True)
        classes = np.asarray(classes, labels.dtype)
        if type_of_target(classes[:20], "y") not in ("binary", "multiclass") or (
            labels.dtype.kind == "f" and (classes % 1).any()
        ):
            raise FarmError(
                "Unknown label type: the target is continuous, or mixes kinds of value. "
                "Give classes as text or whole numbers."
            )
    except (ValueError, TypeError) as error:
        raise FarmError(str(error)) from error
    if len(classes) < 2:
        raise FarmError("The target has only one class, and at least two are needed.")
    if len(classes) > MAX_CLASSES:
        raise FarmError(f"The target has {len(classes):,} classes; the limit is {MAX_CLASSES}.")
    return classes, codes


def has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and not isinstance(X.columns, pd.RangeIndex)


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    return as_table(frame if frame.columns.dtype == "str" else frame.rename(columns=str))


def _copies(table: pd.DataFrame, y: Any) -> list[str]:
    """The columns that hold the very values of `y`."""
    if y is None or len(table) < FEWEST_ROWS_OF_A_COPY:
        return []
    labels = np.asarray(y).ravel()
    if len(labels) != len(table) or pd.isna(labels).any():
        return []
    first = table.iloc[:8].to_numpy(object, na_value=None)
    alike = table.columns[(first == labels[:8, np.newaxis]).all(axis=0)]
    return [name for name in alike if (table[name].to_numpy(object, na_value=None) == labels).all()]
