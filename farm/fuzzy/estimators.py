"""scikit-learn's input contract for estimators that take a raw table.

They are dataclasses, so that an option is declared once and every subclass's constructor has it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from farm.data import cells
from farm.data.deciding import typed
from farm.data.declarations import Declarations
from farm.data.names import as_frame, find_columns
from farm.data.schema import Schema
from farm.data.table import Table, tell_unknown
from farm.data.values import label_of
from farm.errors import FarmError
from farm.fuzzy.outcome import Classes
from farm.fuzzy.preparation import COLUMN_OPTIONS, Preparation
from farm.fuzzy.vocabulary import Vocabulary
from farm.saving.atomic import FilePath
from farm.wording import numbered_names

MAX_CLASSES = 100
FEWEST_ROWS_OF_A_COPY = 20  # in fewer, a real predictor may equal the target by chance


@dataclass(eq=False, repr=False, kw_only=True)
class TableEstimator(BaseEstimator):
    """A frame's columns are matched by label, and an array's by position.

    Fitted, it has `schema_`, by which it reads every new table.
    """

    ignore: Sequence[Hashable] = ()
    categorical: Sequence[Hashable] = ()
    use: Sequence[Hashable] = ()
    ordered: Mapping[Hashable, Sequence[Any]] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _preparation(self) -> Preparation:
        options = {name: getattr(self, name) for name in COLUMN_OPTIONS if hasattr(self, name)}
        return Preparation.of(getattr(self, "target", None), getattr(self, "n_jobs", -1), **options)

    def _training_table(self, X: Any, y: Any = None, rows: np.ndarray | None = None) -> Table:
        """Those `rows` of the predictors. A target that is still among them is left out."""
        preparation = self._preparation()
        if isinstance(X, Table):
            table = _with_own_options(X if rows is None else X[rows], preparation)
            self._set_inputs(list(X.schema.columns))
        else:
            frame = self._training_frame(X)
            if len(frame) == 1 and not preparation.given:
                raise FarmError("Nothing can be fitted to 1 sample.")
            table = self._decided(frame if rows is None else frame.iloc[rows], y, preparation)
        self.schema_ = table.schema.without_outcome()
        return table

    def _training_data(self, X: Any, y: Any) -> tuple[Table, Classes]:
        """Predictors and outcome, in the rows that have one. It sets `classes_`."""
        name = "class" if getattr(y, "name", None) is None else str(y.name)
        self.classes_, codes = class_codes(y)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X, object))
        if len(codes) != n_rows:
            raise FarmError(f"X has {n_rows:,} rows and y has {len(codes):,}; they must match.")
        tell_unknown(int((codes < 0).sum()), name)
        known = np.flatnonzero(codes >= 0)
        labels = pd.Series(self.classes_[codes[known]], name=getattr(y, "name", None))
        table = self._training_table(X, labels, known if len(known) < n_rows else None)
        name += " (target)" * (name in table.schema.columns)
        return table, Classes.of_codes(name, self.classes_, codes[known])

    def _training_frame(self, X: Any) -> pd.DataFrame:
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if isinstance(X, pd.DataFrame) and not X.columns.equals(pd.RangeIndex(X.shape[1])):
            self._set_inputs(list(map(str, X.columns)))
            return as_frame(X)
        return self._positional(X, reset=True)

    def _decided(self, frame: pd.DataFrame, y: Any, preparation: Preparation) -> Table:
        if y is None or np.asarray(y).shape != (len(frame),):
            labels = None
        else:
            labels = pd.Series(np.asarray(y), name=getattr(y, "name", None)).infer_objects()
        copies = set()
        if hasattr(self, "feature_names_in_") and (y is not None or not hasattr(self, "target")):
            named = {Declarations.of(frame).target, getattr(y, "name", None)} - {None}
            copies = {*map(str, named), *_copies(frame, labels)}
        given = preparation.given_schema  # which may have terms for the target too
        given = given and given.only(name for name in given.columns if name not in copies)
        return typed(frame, preparation.roles, given, y=labels, copies=copies)

    def _new_frame(self, X: Any) -> pd.DataFrame | Table:
        check_is_fitted(self)
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if isinstance(X, Table):
            return X
        if isinstance(X, pd.DataFrame):
            numbered = X.columns.dtype.kind in "iu" and set(X.columns) == set(range(X.shape[1]))
            names = getattr(self, "feature_names_in_", None)
            if names is not None and (not numbered or all(map(str.isdigit, names))):
                return as_frame(X)
            X = X.sort_index(axis=1) if numbered else X
        return self._positional(X, reset=False)

    def _new_table(self, X: Any) -> Table:
        frame = self._new_frame(X)
        return Table.read(frame, self.schema_)

    def _set_inputs(self, names: list[str]) -> None:
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)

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
        return as_frame(X.set_axis(self._column_names(), axis=1).infer_objects())


@dataclass(eq=False, repr=False, kw_only=True)
class TermEstimator(TableEstimator):
    """One that fits terms to its table, which are then its `vocabulary_`."""

    n_terms: int = 3
    vocabulary: Vocabulary | FilePath | None = None
    cuts: Mapping[Hashable, Sequence[float]] | None = None
    scale: str = "auto"
    n_jobs: int = -1

    def _fit_terms(self, table: Table) -> Vocabulary:
        self.vocabulary_ = Vocabulary.of_table(table, self._preparation())
        return self.vocabulary_


def class_codes(y: Any, fewest: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them, or -1 where it is unknown."""
    if y is None:
        raise FarmError("This estimator requires y to be passed, but the target y is None.")
    try:
        if isinstance(getattr(getattr(y, "dtype", None), "categories", None), pd.IntervalIndex):
            y = pd.Series(y).map(str, na_action="ignore")  # as pd.cut gives them
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise FarmError("Input y contains infinity, which is no class.")
        codes, classes = pd.factorize(labels, sort=True)
        known = np.array(
            [label_of(label).casefold() not in cells.MISSING for label in classes], bool
        )
        classes = np.asarray(classes, labels.dtype)[known]
        codes = np.r_[np.where(known, np.cumsum(known) - 1, -1), -1][codes]
        if not len(classes):
            raise FarmError("Input y contains NaN in every row, so no row has a class.")
        kind = type_of_target(classes[:20], "y")
        if kind not in ("binary", "multiclass") or (
            labels.dtype.kind == "f" and (classes % 1).any()
        ):
            raise FarmError(
                "Unknown label type: the target is continuous, or mixes kinds of value. "
                "Give classes as text or whole numbers."
            )
    except (ValueError, TypeError) as error:
        raise FarmError(str(error)) from error
    if len(classes) < fewest:
        raise FarmError("The target has only one class, and at least two are needed.")
    if len(classes) > MAX_CLASSES:
        raise FarmError(f"The target has {len(classes):,} classes; the limit is {MAX_CLASSES}.")
    return classes, codes


def _with_own_options(table: Table, preparation: Preparation) -> Table:
    """A fold keeps the whole table's schema, except where the estimator's options differ."""
    known, roles = table.schema.columns, replace(preparation.roles, cut=())
    theirs = preparation.given_schema.columns if preparation.given_schema else {}
    other = {n: c for n, c in theirs.items() if n in known and c.role != known[n].role}
    if not (roles or other):
        return table
    frame = table.frame
    named = find_columns(frame.columns, [*roles.categorical, *roles.use, *roles.ordered])
    unused = [name for name in frame.columns if name not in known and name not in named]
    kept = {name: column for name, column in known.items() if name not in named}
    return typed(frame, replace(roles, ignore=[*roles.ignore, *unused]), Schema(kept | other))


def _copies(frame: pd.DataFrame, y: pd.Series | None) -> list[str]:
    """The columns that hold the very values of `y`."""
    if y is None or len(frame) < FEWEST_ROWS_OF_A_COPY or y.isna().any():
        return []
    labels, first = y.to_numpy(object), frame.iloc[:8].to_numpy(object, na_value=None)
    alike = frame.columns[(first == labels[:8, np.newaxis]).all(axis=0)]
    return [str(n) for n in alike if (frame[n].to_numpy(object, na_value=None) == labels).all()]
