"""`NumericEncoder`: a raw table as the matrix of numbers that other classifiers need."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from farm.data.column import Column
from farm.data.schema import Schema
from farm.errors import FarmError
from farm.fuzzy.estimators import TableEstimator
from farm.fuzzy.outcome import MOST_REPEATED
from farm.wording import item_name

MOST_CELLS = 500_000_000


@dataclass(frozen=True)
class Quantity:
    name: str
    fill: float
    mean: float
    scale: float

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> "Quantity":
        if not (known := ~np.isnan(values)).any():
            return cls(name, 0.0, 0.0, 1.0)
        fill = float(np.median(values[known]))
        size = float(np.abs(values[known]).max()) or 1.0  # squares of huge values would overflow
        values = np.where(known, values, fill) / size
        return cls(name, fill, float(values.mean()) * size, float(values.std()) * size or 1.0)

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def encode(self, values: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(values), self.fill, values) - self.mean) / self.scale

    def to_json(self) -> dict[str, Any]:
        return {"fill": self.fill, "mean": self.mean, "scale": self.scale}


@dataclass(frozen=True)
class Category:
    name: str
    categories: tuple[str, ...]
    fill: str

    @classmethod
    def fit(cls, column: Column, codes: np.ndarray) -> "Category":
        commonest = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=1).argmax()
        return cls(column.name, column.categories, column.categories[commonest])

    @property
    def outputs(self) -> list[str]:
        return [item_name(self.name, category) for category in self.categories]

    def encode(self, codes: np.ndarray) -> np.ndarray:
        codes = np.where(np.isnan(codes), self.categories.index(self.fill), codes)
        return np.asarray(np.arange(len(self.categories))[:, np.newaxis] == codes)

    def to_json(self) -> dict[str, Any]:
        return {"categories": list(self.categories), "fill": self.fill}


def fitted_coding(column: Column, values: np.ndarray) -> Quantity | Category:
    return (
        Category.fit(column, values) if column.is_categorical else Quantity.fit(column.name, values)
    )


class NumericEncoder(TransformerMixin, TableEstimator):
    """Turn a raw table into a float64 array shaped (row, output).

    A quantity or range becomes a z-score, with its median for a missing value. A category becomes
    a 0/1 column for each value, with the commonest for a missing or unseen one. Identifiers,
    constant columns, the declared target and what is declared ignored are left out.

    Fitted, it has `columns_` (each with a `name` and its `outputs`), `groups_` (for each output,
    its place in `columns_`) and `left_out_` (column -> why).
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "NumericEncoder":
        table = self._training_table(X, y, sample_weight)
        table = table if table.weights is None else table[table.repeated(MOST_REPEATED)]
        self.left_out_ = dict(table.schema.left_out)
        self.columns_ = [fitted_coding(c, table.values[n]) for n, c in table.schema.columns.items()]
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
        parts = [own.encode(table.values[own.name]) for own in self.columns_]
        return np.vstack(parts, dtype=np.float64).T

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        items = ((c.name, own) for c in self.columns_ for own in getattr(c, "categories", [""]))
        return self._names_out(items, input_features)

    def to_json(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {
            "inputs": self._column_names(),
            "schema": self.schema_.to_json(),
            "columns": {column.name: column.to_json() for column in self.columns_},
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "NumericEncoder":
        encoder = cls()
        encoder.columns_ = [_column_from_json(*entry) for entry in content["columns"].items()]
        if not encoder.columns_:
            raise FarmError("The model's encoder has no columns.")
        encoder._set_inputs(list(map(str, content["inputs"])))
        categories = {own.name: getattr(own, "categories", ()) for own in encoder.columns_}
        encoder.schema_, encoder.left_out_ = Schema.saved(content.get("schema", {}), categories), {}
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
