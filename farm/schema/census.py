"""True counts of every column, from which the schema is decided. Those of two pieces add up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from farm.compiling import in_place, once_worthwhile
from farm.errors import FarmError
from farm.memory import empty_array
from farm.notices import muted
from farm.schema import cells
from farm.schema.cells import as_numbers, cell_text, factorized, is_whole, label_of
from farm.schema.column import Column
from farm.schema.names import looks_issued, without_attrs
from farm.schema.spelling import LabelCensus
from farm.schema.status import with_time
from farm.schema.table import as_count, read_weights, scaled
from farm.threads import in_threads

Tally = tuple[np.ndarray, np.ndarray]  # sorted distinct values, and how many rows have each
HEAD_ROWS = 4_096
MOST_CROWDING = 30  # bins of one width serve unless one has this many times its share of rows
MOST_VALUES, MOST_CELLS = 32_768, 4_000_000  # kept for a column, and for all of them together
SAMPLE_ROWS, SAMPLE_CELLS = (300, 5_000), 500_000  # on which leaks are proved
_USELESS = {"m": "dates", "M": "dates", "c": "complex numbers"}


@dataclass(frozen=True)
class NumberCensus:
    """A numeric column's distinct values and their counts.

    Until it is `bounded`, `counts` may be None and `values` the column itself, so that a table in
    memory is sorted only where that is needed.
    """

    values: np.ndarray
    counts: np.ndarray | None
    whole: bool
    head: np.ndarray  # the first rows of a table's first column, whose order may show a counter
    single: bool = False  # float32, which prints with fewer digits
    repeats: bool = False  # whether a value came twice in one piece; known once it is bounded
    ends: tuple[float, float] = (np.nan, np.nan)  # the span, while the values are in no order

    def without(self, codes: list[float]) -> "NumberCensus":
        values, counts = self.tally()
        kept = ~np.isin(values, codes)
        return replace(self, values=values[kept], counts=counts[kept], repeats=True)

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        weights: np.ndarray | None = None,
        first: bool = False,
        single: bool = False,
    ) -> "NumberCensus":
        head, whole = values[: HEAD_ROWS if first else 0].copy(), is_whole(values)
        if weights is None:
            ends = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
            return cls(values, None, whole, head, single, ends=ends)
        return cls(*tally(values, weights), whole, head, single, repeats=True)

    def tally(self) -> Tally:
        return tally(self.values) if self.counts is None else (self.values, self.counts)

    def bounded(self, size: int) -> "NumberCensus":
        """Numbers that are too many to keep merge into the means of narrow bins."""
        is_long = self.counts is None and not self.whole and len(self.values) > 2 * size
        if is_long and (even := _evenly_binned(self.values, self.span(), size // 2)):
            return replace(self, values=even[0], counts=even[1])
        values, counts = self.tally()
        repeats = self.repeats or (self.counts is None and len(values) < counts.sum())
        values, counts = (
            _binned(values, counts, size // 2) if len(values) > size else (values, counts)
        )
        return replace(self, values=values.copy(), counts=counts.copy(), repeats=repeats)

    def __add__(self, later: "NumberCensus") -> "NumberCensus":
        values, counts = map(np.concatenate, zip(self.tally(), later.tally(), strict=True))
        order = np.argsort(values, kind="stable")
        starts = np.flatnonzero(np.diff(values[order], prepend=-np.inf))
        return NumberCensus(
            values[order[starts]],
            np.add.reduceat(counts[order], starts),
            self.whole and later.whole,
            np.r_[self.head, later.head][:HEAD_ROWS],
            self.single,
            self.repeats or later.repeats,
        )

    def span(self) -> tuple[float, float]:
        if self.counts is None:
            return self.ends
        return float(self.values[0]), float(self.values[-1])

    def labels(self) -> list[str]:
        values = self.tally()[0]
        return [label_of(value) for value in (values.astype(np.float32) if self.single else values)]

    def count_to_three(self) -> int:
        """The number of distinct values, up to three. The first rows nearly always settle it."""
        if len({value for value in self.values[:16].tolist() if value == value}) > 2:
            return 3
        if np.isnan(self.values).all():
            return 0
        low, high = self.span()
        return 1 if low == high else 2 + int(((self.values > low) & (self.values < high)).any())

    def looks_issued(self) -> bool:
        """Whether whole numbers were handed out: a counter in any order, or registry numbers."""
        counted, (low, high) = self.bounded(len(self.values)), self.span()
        rows = counted.tally()[1].sum()
        counter = (
            rows >= 20 and not counted.repeats and low >= 0 and rows - 1 <= high - low < 2 * rows
        )
        return bool(counter) or looks_issued(self.head[~np.isnan(self.head)])


ColumnCensus = NumberCensus | LabelCensus | str  # or why its type is of no use


@dataclass(frozen=True)
class Census:
    """The counts of each column, over the rows whose outcome is known."""

    rows: float = 0  # by weight
    unknown: int = 0  # rows that have no outcome
    columns: Mapping[str, ColumnCensus] = field(default_factory=dict)
    sample: pd.DataFrame = field(default_factory=pd.DataFrame)  # whatever their outcome
    seen: int = 0  # rows, from which that is evenly drawn

    def __add__(self, later: "Census") -> "Census":
        columns, seen = {**self.columns, **later.columns}, self.seen + later.seen
        for name, counted in self.columns.items() if later.rows else ():
            columns[name] = _merged(name, counted, later.columns[name], _size(len(columns)))
        samples = [_thinned(part.sample, part.seen / seen) for part in (self, later) if part.seen]
        sample = pd.concat(samples) if samples else self.sample
        return Census(self.rows + later.rows, self.unknown + later.unknown, columns, sample, seen)

    def has_gaps(self, column: Column) -> bool:
        counted = self.tally(column)[1].sum() + getattr(self.columns[column.name], "beyond", 0)
        return bool(counted < self.rows * (1 - 1e-12))

    def tally(self, column: Column) -> Tally:
        """Its values, as the column reads them."""
        counted = self.columns[column.name]
        with muted():
            if isinstance(counted, NumberCensus):
                values, counts = counted.tally()
                single = counted.single and column.is_categorical
                values = column.read(pd.Series(values.astype("f4") if single else values))
            else:
                assert isinstance(counted, LabelCensus)
                values = read_labels(column, counted)
                counts = np.array(list(counted.counts.values()), float)
        return tally(values, counts)


@dataclass(frozen=True)
class CensusTaker:
    """Takes the census of a piece of a table, wherever that piece is."""

    names: Collection[str]
    as_labels: Collection[str]  # whatever their type
    outcome: Sequence[str]  # the target, and any time
    settled: Mapping[str, Column]  # by an earlier census, and now counted as they are read
    weight: str | None = None
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # as declared
    time: tuple[str, Sequence[str], str | None] | None = None  # as `with_time` takes it
    weight_scale: float | None = None

    def __call__(
        self,
        piece: pd.DataFrame,
        n_jobs: int = 1,
        *,
        bounded: bool = True,
        weights: np.ndarray | None = None,
    ) -> Census:
        """`weights` stand outside the table. Unless `bounded`, the sample is the whole piece."""
        frame, kept = without_attrs(piece), np.ones(len(piece), bool)
        frame = with_time(frame, *self.time) if self.time else frame
        sample = _thinned(frame, 1) if bounded else frame
        for name in (name for name in self.outcome if name in frame.columns):
            kept &= self.known(frame[name])
        unknown = int((~kept).sum())
        if self.weight:
            weights = scaled(read_weights(frame[self.weight]), self.weight_scale)
            weights = weights[kept := kept & (weights > 0)]
        if not kept.any():
            return Census(0, unknown, {}, sample, len(piece))
        frame = frame if kept.all() else frame[kept]
        series, size = [frame[name] for name in self.names], _size(len(self.names))

        def count(column: pd.Series) -> ColumnCensus:
            counted = self._count(column, weights, first=column.name == frame.columns[0])
            return (
                counted.bounded(size) if bounded and isinstance(counted, NumberCensus) else counted
            )

        columns = dict(zip(self.names, in_threads(count, series, n_jobs), strict=True))
        rows = len(frame) if weights is None else as_count(weights.sum())
        return Census(rows, unknown, columns, sample, len(piece))

    def known(self, target: pd.Series) -> np.ndarray:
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


def tally(values: np.ndarray, weights: np.ndarray | None = None) -> Tally:
    """NaN is left out."""
    if weights is not None:
        known = ~np.isnan(values)
        distinct, places = np.unique(values[known], return_inverse=True)
        return distinct, np.bincount(places, weights[known]).astype(float)
    ordered = empty_array(len(values), np.float64)
    ordered[:] = values
    ordered.sort()
    ordered = ordered[: ordered.searchsorted(np.nan)]
    counts = empty_array(len(ordered), np.float64)
    n = _tally_sorted(ordered, counts)
    return ordered[:n], counts[:n]


def quantiles(values: np.ndarray, weights: np.ndarray, shares: Any) -> Any:
    """The first value of a tally at which each share of the rows is reached."""
    ranks = weights.cumsum()
    return values[ranks.searchsorted(np.multiply(shares, ranks[-1] * (1 - 1e-12)))].tolist()


def read_labels(column: Column, census: LabelCensus) -> np.ndarray:
    """Each label's value. What is wrong with one is said once, and with its first row."""
    rows = [row - 1 for row in census.first_row.values()]
    return column.read(pd.Series(list(census.counts), rows, dtype=object))


@once_worthwhile
def _tally_sorted(values: np.ndarray, counts: np.ndarray) -> int:
    """Move the distinct values to the front, and give their number. Branch-free, for speed."""
    n, run, last = 0, 0, np.nan
    for i in range(len(values)):
        fresh = values[i] != last
        n, run, last = n + fresh, run * (1 - fresh) + 1, values[i]
        values[np.uint64(n - 1)], counts[np.uint64(n - 1)] = last, run
    return n


def _evenly_binned(values: np.ndarray, span: tuple[float, float], bins: int) -> Tally | None:
    """Bins of one width need no sorting. None if that crowds one, as a long tail or a code does."""
    if not 1e-290 < span[1] - span[0] < np.inf:
        return None
    table = np.zeros((bins + 3, 3))
    _fill_even_bins(np.ascontiguousarray(values), *span, table)
    first, excess, counts = table[table[:, 2] > 0].T
    if counts.max() > MOST_CROWDING * counts.sum() / bins:
        return None
    return first + excess / counts, counts.copy()


@in_place
def _fill_even_bins(values: np.ndarray, low: float, high: float, table: np.ndarray) -> None:
    """Each bin's first value, the others' excess over it, and their number. The ends stay apart."""
    scale = (len(table) - 3) / (high - low)
    for value in values:
        if value == value:
            at = np.uint64(np.int64((value - low) * scale) + (value > low) + (value == high))
            first = table[at, 0] if table[at, 2] else value
            table[at, 0], table[at, 1] = first, table[at, 1] + (value - first)
            table[at, 2] += 1


def _binned(values: np.ndarray, weights: np.ndarray, bins: int) -> Tally:
    """No bin holds more than its share of the rows or of the span, and the two ends stay exact."""
    means, sizes = np.empty((2, 2 * bins))
    n = _fill_bins(values, weights, weights.sum() / bins, bins - 1, means, sizes)
    return means[:n], sizes[:n]


@in_place
def _fill_bins(
    values: np.ndarray,
    weights: np.ndarray,
    most_rows: float,
    spans: int,
    means: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """A bin ends where the rows or the values pass the next of their even steps."""
    last, width = len(values) - 1, values[-1] / spans - values[0] / spans
    n, start, rows = 0, 0, 0.0
    while start <= last:
        first, size, excess, end = values[start], weights[start], 0.0, start + 1
        room = (np.floor((rows + size) / most_rows) + 1) * most_rows - rows
        edge = values[0] + (np.floor(first / width - values[0] / width) + 1) * width
        crowded = n + 2 >= len(means)  # only if rounding has made steps of nothing
        while (
            start
            and end < last
            and (crowded or (size + weights[end] <= room and values[end] < edge))
        ):
            size, excess = size + weights[end], excess + weights[end] * (values[end] - first)
            end += 1
        means[n], sizes[n] = min(first + excess / size, values[end - 1]), size
        n, start, rows = n + 1, end, rows + size
    return n


def _thinned(rows: pd.DataFrame, share: float) -> pd.DataFrame:
    """Evenly spaced rows, to make up this share of a sample."""
    most = ceil(share * np.clip(SAMPLE_CELLS // max(1, rows.shape[1]), *SAMPLE_ROWS))
    return rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]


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
