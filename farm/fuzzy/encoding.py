"""`NumericEncoder`: a raw table as the matrix of numbers that other classifiers need."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from farm.data.roles import assign_roles
from farm.data.values import as_categories, as_numbers
from farm.errors import FarmError
from farm.fuzzy.estimators import TableEstimator
from farm.fuzzy.fitting import find_columns
from farm.fuzzy.variable import Variable

MOST_CELLS = 500_000_000


@dataclass(frozen=True)
class Quantity:
    name: str
    fill: float
    mean: float
    scale: float

    @classmethod
    def fit(cls, name: str, column: pd.Series) -> "Quantity":
        values = as_numbers(column)
        known = ~np.isnan(values)
        fill = float(np.median(values[known]))
        size = float(np.abs(values[known]).max()) or 1.0  # squares of huge values would overflow
        values = np.where(known, values, fill) / size
        return cls(name, fill, float(values.mean()) * size, float(values.std()) * size or 1.0)

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def encode(self, column: pd.Series) -> np.ndarray:
        values = as_numbers(column)
        return (np.where(np.isnan(values), self.fill, values) - self.mean) / self.scale

    def to_json(self) -> dict[str, Any]:
        return {"fill": self.fill, "mean": self.mean, "scale": self.scale}


@dataclass(frozen=True)
class Category:
    name: str
    categories: tuple[str, ...]
    fill: str

    @classmethod
    def fit(cls, name: str, column: pd.Series) -> "Category":
        values = as_categories(column)
        commonest = np.bincount(values.codes[values.codes >= 0]).argmax()
        return cls(name, tuple(values.categories), values.categories[commonest])

    @property
    def outputs(self) -> list[str]:
        return [f"{self.name} is {category}" for category in self.categories]

    def encode(self, column: pd.Series) -> np.ndarray:
        codes = Variable(self.name, "categorical", self.categories).encode(column)
        codes[codes < 0] = self.categories.index(self.fill)
        return np.asarray(np.arange(len(self.categories))[:, np.newaxis] == codes)

    def to_json(self) -> dict[str, Any]:
        return {"categories": list(self.categories), "fill": self.fill}


class NumericEncoder(TransformerMixin, TableEstimator):
    """Turn a raw table into a float64 array shaped (row, output).

    A quantity or range becomes a z-score, with its median for a missing value. A category becomes
    a 0/1 column for each value, with the commonest for a missing or unseen one. Identifiers,
    constant columns, the declared target and what is declared ignored are left out.

    Fitted, it has `columns_` (each with a `name` and its `outputs`), `groups_` (for each output,
    its place in `columns_`) and `left_out_` (column -> why).
    """

    def __init__(
        self, *, ignore: Sequence[Hashable] = (), categorical: Sequence[Hashable] = ()
    ) -> None:
        self.ignore = ignore
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> "NumericEncoder":
        table = self._predictors(X, y)
        roles = assign_roles(table, ignore=self.ignore, categorical=self.categorical)
        used = [role for role in roles if role.role != "left out"]
        self.left_out_ = {str(role.name): role.reason for role in roles if role.role == "left out"}
        if not used:
            reasons = " or ".join(dict.fromkeys(self.left_out_.values()))
            raise FarmError(
                f"No column can be used: in these {len(table)} rows, each is {reasons}."
            )
        columns = find_columns(table, [role.name for role in used])
        self.columns_: list[Quantity | Category] = [
            (Category if role.role == "categorical" else Quantity).fit(str(role.name), column)
            for role, column in zip(used, columns, strict=True)
        ]
        return self

    @property
    def groups_(self) -> np.ndarray:
        sizes = [len(column.outputs) for column in self.columns_]
        return np.repeat(np.arange(len(sizes)), sizes)

    def transform(self, X: Any) -> np.ndarray:
        table = self._new_table(X)
        if len(table) * len(self.groups_) > MOST_CELLS:
            raise FarmError(
                f"As numbers, the table has {len(table):,} rows and {len(self.groups_):,} columns, "
                f"and the limit is {MOST_CELLS:,} cells; --ignore columns with many categories."
            )
        columns = find_columns(table, [column.name for column in self.columns_])
        parts = [own.encode(column) for own, column in zip(self.columns_, columns, strict=True)]
        return np.vstack(parts, dtype=np.float64).T

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([name for column in self.columns_ for name in column.outputs], dtype=object)

    def to_json(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {
            "inputs": self._column_names(),
            "columns": {column.name: column.to_json() for column in self.columns_},
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "NumericEncoder":
        encoder = cls()
        encoder.columns_ = [_column_from_json(*entry) for entry in content["columns"].items()]
        if not encoder.columns_:
            raise FarmError("The model's encoder has no columns.")
        encoder.feature_names_in_ = np.array([str(name) for name in content["inputs"]], object)
        encoder.n_features_in_, encoder.left_out_ = len(encoder.feature_names_in_), {}
        return encoder


def _column_from_json(name: str, entry: Mapping[str, Any]) -> Quantity | Category:
    if "categories" in entry:
        categories = tuple(map(str, entry["categories"]))
        if entry["fill"] not in categories:
            raise FarmError(f"In the model, column {name!r} needs a category as its fill.")
        return Category(name, categories, entry["fill"])
    fill, mean, scale = numbers = [float(entry[key]) for key in ("fill", "mean", "scale")]
    if not all(map(isfinite, numbers)) or scale <= 0:
        raise FarmError(f"In the model, column {name!r} needs finite numbers and a scale above 0.")
    return Quantity(name, fill, mean, scale)
