"""True counts of every column, from which the schema is decided. Those of two pieces add up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from farm.data import cells
from farm.data.column import Column
from farm.data.label_census import LabelCensus
from farm.data.names import without_attrs
from farm.data.number_census import NumberCensus, Tally, tally
from farm.data.outcome_columns import cross_counts
from farm.data.table import as_count, read_weights
from farm.data.values import as_numbers, cell_text, factorized, label_of
from farm.errors import FarmError
from farm.notices import muted
from farm.threads import in_threads

MOST_VALUES, MOST_CELLS = 32_768, 4_000_000  # kept for a column, and for all of them together
ColumnCensus = NumberCensus | LabelCensus | str  # or why its type is of no use
_USELESS = {"m": "dates", "M": "dates", "c": "complex numbers"}


@dataclass(frozen=True)
class Census:
    """Of the rows whose outcome is known."""

    rows: float = 0  # by weight
    unknown: int = 0  # the others
    columns: Mapping[str, ColumnCensus] = field(default_factory=dict)
    crossed: Mapping[str, pd.Series] = field(default_factory=dict)  # with the target

    def __add__(self, later: "Census") -> "Census":
        unknown = self.unknown + later.unknown
        if not (self.rows and later.rows):
            some = self if self.rows else later
            return Census(some.rows, unknown, some.columns, some.crossed)
        size = _size(len(self.columns))
        columns = {n: _merged(n, own, later.columns[n], size) for n, own in self.columns.items()}
        crossed = {
            name: pd.concat([own, later.crossed[name]]).groupby(level=[0, 1], dropna=False).sum()
            for name, own in self.crossed.items()
        }
        return Census(self.rows + later.rows, unknown, columns, crossed)

    def has_gaps(self, column: Column) -> bool:
        counted = self.tally(column)[1].sum() + getattr(self.columns[column.name], "beyond", 0)
        return bool(counted < self.rows * (1 - 1e-12))

    def tally(self, column: Column) -> Tally:
        """Its values, as the column reads them."""
        own = self.columns[column.name]
        with muted():
            if isinstance(own, NumberCensus):
                values, counts = own.tally()
                values = column.read(
                    pd.Series(
                        values.astype("f4") if own.single and column.is_categorical else values
                    )
                )
            else:
                assert isinstance(own, LabelCensus)
                values, counts = (
                    read_labels(column, own),
                    np.array(list(own.counts.values()), float),
                )
        return tally(values, counts)


@dataclass(frozen=True)
class CensusTaker:
    """Takes the census of a piece of a table, wherever that piece is."""

    names: Collection[str]
    as_labels: Collection[str]  # whatever their type
    suspects: Collection[str]  # to be crossed with the target
    outcome: Sequence[str]  # the target, and any time
    settled: Mapping[str, Column]  # by an earlier census, and now counted as they are read
    weight: str | None = None
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as declared

    def __call__(
        self,
        piece: pd.DataFrame,
        n_jobs: int = 1,
        *,
        bounded: bool = True,
        y: pd.Series | None = None,
        weights: np.ndarray | None = None,
    ) -> Census:
        """`y` and `weights` stand outside the table."""
        frame, kept = without_attrs(piece), np.ones(len(piece), bool)
        for name in (name for name in self.outcome if name in frame.columns):
            kept &= self._known(frame[name])
        unknown = int((~kept).sum())
        if self.weight:
            weights = read_weights(frame[self.weight])
            weights = weights[kept := kept & (weights > 0)]
        if not kept.any():
            return Census(unknown=unknown)
        frame = frame if kept.all() else frame[kept]
        y = frame.get(self.outcome[0]) if self.outcome else y
        series, size = [frame[name] for name in self.names], _size(len(self.names))

        def count(column: pd.Series) -> ColumnCensus:
            own = self._count(column, weights, first=column.name == frame.columns[0])
            return own.bounded(size) if bounded and isinstance(own, NumberCensus) else own

        columns = dict(zip(self.names, in_threads(count, series, n_jobs), strict=True))
        crossed = {
            name: cross_counts(frame[name], y, weights) for name in self.suspects if y is not None
        }
        return Census(
            len(frame) if weights is None else as_count(weights.sum()), unknown, columns, crossed
        )

    def _known(self, target: pd.Series) -> np.ndarray:
        if settled := self.settled.get(target.name):
            with muted():
                return ~np.isnan(settled.read(target))
        if target.dtype.kind in "fiu":
            return ~np.isnan(as_numbers(target))
        codes, distinct = factorized(target)
        missing = self._missing(target.name)
        return np.array([*(label_of(v).casefold() not in missing for v in distinct), False])[codes]

    def _missing(self, name: str) -> frozenset[str]:
        return cells.except_labels(cells.MISSING, self.labels.get(name, ()))

    def _count(self, column: pd.Series, weights: Any, first: bool) -> ColumnCensus:
        name, dtype = column.name, column.dtype
        if name in self.settled and not self.settled[name].is_categorical:
            return NumberCensus.of(self.settled[name].read(column), weights)
        if name not in self.as_labels and dtype.kind in "fiu":
            return NumberCensus.of(as_numbers(column), weights, first, single=dtype == "f4")
        if name not in self.as_labels and dtype.kind in _USELESS:
            return _USELESS[dtype.kind]
        try:
            codes, distinct = factorized(column)
        except FarmError:
            return "made of lists"
        census = LabelCensus(name, self._missing(name))
        census.add(codes, map(cell_text, distinct), weights)
        if isinstance(dtype, pd.CategoricalDtype):
            census.order = list(map(label_of, dtype.categories)) if dtype.ordered else []
        return census


def read_labels(column: Column, census: LabelCensus) -> np.ndarray:
    """Each label's value. What is wrong with one is said once, and with its first row."""
    rows = [row - 1 for row in census.first_row.values()]
    return column.read(pd.Series(list(census.counts), rows, dtype=object))


def _size(n_columns: int) -> int:
    return max(256, min(MOST_VALUES, MOST_CELLS // max(1, n_columns)))


def _merged(name: str, first: ColumnCensus, later: ColumnCensus, size: int) -> ColumnCensus:
    if isinstance(first, NumberCensus) and isinstance(later, NumberCensus):
        return (first + later).bounded(size)
    if isinstance(first, LabelCensus) and isinstance(later, LabelCensus):
        return first + later
    for one, other in (first, later), (later, first):
        if isinstance(one, str) or (not isinstance(other, str) and not len(other.counts)):  # type: ignore[arg-type]
            return one
    raise FarmError(f"Column {name!r} is numbers in one piece, text in another.")
