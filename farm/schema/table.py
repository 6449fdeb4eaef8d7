"""`Table`: rows that have been read by a schema. Nothing after this point looks at a raw cell."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.notices import notice
from farm.schema.arms import comparable
from farm.schema.column import Column, read_each, row_number
from farm.schema.names import as_frame, find_column, without_attrs
from farm.schema.schema import Schema
from farm.threads import even_slices
from farm.wording import listing


def sample_rows(
    n_rows: int, most: int, seed: int | np.random.Generator = 0, strata: np.ndarray | None = None
) -> np.ndarray:
    """At most `most` rows, in order. Of `strata`, only the large ones are thinned."""
    if n_rows <= most:
        return np.arange(n_rows)
    random = np.random.default_rng(seed)
    if strata is None:
        return np.sort(random.choice(n_rows, most, replace=False))
    sizes = np.sort(np.bincount(strata))
    caps = (most - np.r_[0, np.cumsum(sizes)[:-1]]) // np.arange(len(sizes), 0, -1)
    cap, members = caps[np.argmax(caps < sizes)], np.arange(len(sizes))[:, np.newaxis] == strata
    return np.sort(np.concatenate([random.permutation(np.flatnonzero(m))[:cap] for m in members]))


MARKED_ROWS, MOST_MARKED = 32, 100  # the rows in a column's mark, and the columns that get one
MOST_REPEATED, MOST_REPEATED_CELLS = 200_000, 50_000_000
MOST_COUNTED = 1e10  # more patients than there are
MOST_CELLS = 1 << 17  # in a block, so that it stays in cache
MOST_ROWS = 5_000  # that a profile is taken from


@dataclass(frozen=True)
class Declarations:
    """What a file says of its table, and what the reader found. A frame carries it in `attrs`."""

    source: str | None = None  # the file, which no output may replace
    target: str | None = None
    positive: Any = None
    time: str | None = None
    ignore: Mapping[str, str] = field(default_factory=dict)  # column -> why
    categorical: Sequence[str] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # that only look missing
    units: Mapping[str, str] = field(default_factory=dict)  # which the reader took off the numbers
    decimal: str | None = None
    missing: Sequence[str] = ()
    sheets: Sequence[str] = ()  # that were read, of a workbook that has others
    # For each text column that the reader has typed: its `checksum`, and its decimal mark now.
    typed: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Any) -> "Declarations":
        if isinstance(data, Table):
            return data.declared
        attrs = {} if hasattr(data, "__dask_graph__") else getattr(data, "attrs", {})
        declared = cls(**{key.name: attrs[key.name] for key in fields(cls) if key.name in attrs})
        marks = attrs.get("marks", {}) if isinstance(data, pd.DataFrame) else {}
        if gone := {
            marks[n]: why for n, why in declared.ignore.items() if n in marks and n not in data
        }:
            renamed = {str(n): gone[mark] for n, c in data.items() if (mark := _mark(c)) in gone}
            return replace(declared, ignore={**declared.ignore, **renamed})
        return declared


def declaring(table: pd.DataFrame, attrs: dict[str, Any]) -> pd.DataFrame:
    """Set `attrs`, with a mark by which an ignored column is still known after a rename."""
    ignored = [name for name in attrs.get("ignore", ()) if name in table][:MOST_MARKED]
    marks = {name: _mark(table[name]) for name in ignored}
    table.attrs = {**attrs, "marks": marks} if marks else attrs
    return table


@dataclass(frozen=True, eq=False)
class Table:
    schema: Schema
    values: Mapping[str, np.ndarray]  # float64: numbers or places of categories; NaN is missing
    given: pd.DataFrame  # what the user passed
    rows: np.ndarray | None = None  # the places of these rows in it, unless they are all
    declared: Declarations = field(default_factory=Declarations)
    weights: np.ndarray | None = None  # how many each row stands for
    fitted: dict[Any, Any] | None = None  # where several models share the terms of these very rows
    groups: np.ndarray | None = None  # equal for rows that belong together

    @classmethod
    def read(
        cls,
        data: Any,
        schema: Schema,
        *,
        training: bool = False,
        weighted: bool = False,
        declared: Declarations | None = None,
    ) -> "Table":
        """The schema's columns, matched by name, in the rows whose outcome is known.

        Patients in whom the arms of a treatment could not be compared are left out too.
        Weights are read in `training`, or if `weighted` and the table has that column. With
        `declared`, the data is a frame `without_attrs` already.
        """
        is_bare, declared = declared is not None, declared or Declarations.of(data)
        if isinstance(data, Table):
            if schema.columns.items() <= data.schema.columns.items():
                return replace(data, schema=schema)
            data, declared = data.frame, Declarations(declared.source)
        given = schema.timed(data if is_bare else without_attrs(as_frame(data)))
        names = _matched(given, schema)

        def read(name: str, frame: pd.DataFrame) -> np.ndarray:
            column = schema.columns[name]
            values = column.read(frame[names[name]], declared.units.get(names[name], ""))
            if not training:
                column.tell_if_implausible(values, frame.index)
            return values

        outcome, rows, frame = {name: read(name, given) for name in schema.outcome}, None, given
        kept = _known(schema, outcome, given.index)
        weights = None
        if schema.weight and (training or (weighted and schema.weight in given.columns)):
            weights, scale = read_weights(given[schema.weight]), schema.weight_scale
            weights = (
                scaled(weights, scale) if training else as_evidence(weights, scale is not None)
            )
            kept &= weights > 0
        if not kept.all():
            rows, frame = np.flatnonzero(kept), given[kept]
            outcome = {name: values[kept] for name, values in outcome.items()}
            weights = None if weights is None else weights[kept]
        values = read_each(schema.columns, lambda n: outcome[n] if n in outcome else read(n, frame))
        table = cls(schema, values, given, rows, declared, weights)
        kinds = [k for k in schema.arms.incomparable if k.column in values] if schema.arms else []
        lacking = [kind.holds(schema[kind.column], values[kind.column]) for kind in kinds]
        return table[~np.any(lacking, axis=0)] if kinds else table

    def comparable(self) -> "Table":
        """Without the kinds of patient who never get one of its treatments, if it has any."""
        if not (arms := (schema := self.schema).arms):
            return self
        columns = {name: schema[name] for name in (arms.column, *schema.predictors)}
        arms = arms._replace(
            incomparable=tuple(k for k in arms.incomparable if k.column in columns)
        )
        arms, kept = comparable(arms, columns, self.values, self.row_weights)
        return replace(self if kept.all() else self[kept], schema=replace(schema, arms=arms))

    def __len__(self) -> int:
        return len(self.given if self.rows is None else self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.schema.columns)

    @property
    def places(self) -> np.ndarray:
        return np.arange(len(self)) if self.rows is None else self.rows

    @property
    def index(self) -> pd.Index:
        return self.given.index if self.rows is None else self.given.index[self.rows]

    @property
    def frame(self) -> pd.DataFrame:
        """These rows as they were given, with every column."""
        return self.given if self.rows is None else self.given.iloc[self.rows]

    def __getitem__(self, rows: Any) -> "Table":
        """Some rows. scikit-learn's own splitters ask for them as `table[rows, ...]`."""
        rows = rows[0] if isinstance(rows, tuple) else rows
        values = {name: self.values[name][rows] for name in self.schema.columns}
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self,
            values=values,
            rows=np.arange(*rows.indices(len(self)))
            if self.rows is None and isinstance(rows, slice)
            else self.places[rows],
            weights=weights,
            fitted=None,
            groups=None if self.groups is None else self.groups[rows],
        )

    @property
    def row_weights(self) -> np.ndarray:
        """`weights`, with 1 for each row where there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def total(self) -> float:
        """How many the rows stand for."""
        return len(self) if self.weights is None else as_count(self.weights.sum())

    @property
    def group_weights(self) -> np.ndarray:
        """For each row, the weight of its whole group."""
        assert self.groups is not None
        return np.asarray(np.bincount(self.groups, self.row_weights)[self.groups])

    @property
    def design_effect(self) -> float:
        """How many times a variance is that of independent rows: the mean size of a row's group."""
        if self.groups is None:
            return 1.0
        return float(np.average(self.group_weights, weights=self.weights))

    def repeated(self, most: int = MOST_REPEATED) -> np.ndarray:
        """Rows that need no weights: each as often as it weighs, or `most` in those proportions."""
        if self.weights is None:
            return np.arange(len(self))
        size = round(min(max(self.total, len(self)), max(most, len(self))))
        return np.searchsorted(np.cumsum(self.weights), (np.arange(size) + 0.5) * self.total / size)

    def one_by_one(self) -> "Table":
        """A row for each of those that a weighted row stands for, to be held out or clustered."""
        if self.weights is None:
            return self
        if self.schema.weight_scale:
            raise FarmError(
                f"{self.schema.weight!r} holds sampling weights, and patients can be taken one by "
                "one only from whole numbers that count them. To go unweighted, --ignore it."
            )
        if self.total > (most := MOST_REPEATED_CELLS // self.shape[1]) or (self.weights % 1).any():
            raise FarmError(
                f"To take patients one by one, {self.schema.weight!r} must be whole numbers that "
                f"add up to at most {most:,}."
            )
        return replace(self[self.repeated(most)], weights=None)

    def sample(self, most: int, seed: int = 0) -> "Table":
        """At most so many rows or, where whole weights count patients, so many patients."""
        if self.weights is None or (self.weights % 1).any() or self.total <= most:
            return self if len(self) <= most else self[sample_rows(len(self), most, seed)]
        patients = sample_rows(int(self.total), most, seed)
        return replace(self[self.weights.cumsum().searchsorted(patients, "right")], weights=None)

    def resampled(self, random: np.random.Generator) -> "Table":
        """As many again, drawn with replacement. Counted rows get new counts instead."""
        if self.groups is not None or self.schema.weight_scale:
            codes = np.arange(len(self)) if self.groups is None else self.groups
            members = list(pd.Series(codes).groupby(codes).indices.values())
            rows = [members[at] for at in random.integers(len(members), size=len(members))]
            groups = np.repeat(np.arange(len(rows)), list(map(len, rows)))
            return replace(self[np.concatenate(rows)], groups=groups)
        if self.weights is None:
            return self[random.integers(len(self), size=len(self))]
        drawn = random.multinomial(max(1, round(self.total)), self.weights / self.weights.sum())
        return replace(self, weights=drawn.astype(float))[np.flatnonzero(drawn)]

    def only(self, names: Iterable[str]) -> "Table":
        return replace(self, schema=self.schema.only(names))


def tell_unknown(count: int, *columns: str | None) -> None:
    lacking = " or no ".join(map(repr, filter(None, columns)))
    if count:
        notice(f"Left out {count:,} row{'s that have' if count > 1 else ' that has'} no {lacking}.")


def as_count(total: float) -> float:
    """A sum of weights, as an integer if it is one."""
    return round(total) if abs(total - round(total)) < 1e-9 * total else float(total)


def weight_scale(values: np.ndarray, counts: np.ndarray, sampling: bool) -> float | None:
    """From how often each weight occurs. None for counts: whole numbers, unless `sampling`.

    Sampling weights, times this, add up to Kish's effective number of rows.
    """
    if not (largest := values.max(initial=0)):
        return None
    if sampling or (values % 1).any():
        return float((counts @ (values / largest)) / (counts @ (values / largest) ** 2) / largest)
    if largest > MOST_COUNTED or values @ counts > MOST_COUNTED:
        raise FarmError(
            f"Whole weights are counts, and these add up to over {MOST_COUNTED:,.0f}. If they are "
            "sampling weights, give them as sampling_weight (--sampling-weight), or as shares of 1."
        )
    return None


def as_evidence(weights: np.ndarray, sampling: bool = False) -> np.ndarray:
    """Counts as they are, and sampling weights on the scale of the evidence that they carry."""
    scale = weight_scale(weights, np.ones(len(weights)), sampling)
    return scaled(weights, scale)


def scaled(weights: np.ndarray, scale: float | None) -> np.ndarray:
    """A weight that is too small to show in a sum becomes 0."""
    return weights if scale is None else (weights * scale).round(6)


def read_weights(column: pd.Series) -> np.ndarray:
    weights = Column(str(column.name), "numeric").read(column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        raise FarmError(
            f"{column.name!r} is the weight, so each row needs a number from 0 up, but row "
            f"{row_number(column.index, row)} has {f'{weights[row]:g}'.replace('nan', 'none')}."
        )
    return weights


def blocks(
    values: Mapping[str, np.ndarray], names: Sequence[str], rows: Any = slice(None)
) -> Iterator[tuple[Sequence[str], np.ndarray]]:
    """A few names at a time, with a copy of their values shaped (column, row)."""
    n_rows = len(values[names[0]][rows]) if names else 0
    for some in even_slices(len(names), max(1, MOST_CELLS // max(1, n_rows))):
        yield names[some], np.array([values[name][rows] for name in names[some]])


def at_shares(block: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Quantiles of each column's known values, shaped (share, column, 1). NaN if it has none."""
    ordered, last = np.sort(block), (block == block).sum(axis=1, keepdims=True) - 1
    places = last * np.array(shares)
    below, above = (
        np.take_along_axis(ordered, end(places).astype(int), 1) for end in (np.floor, np.ceil)
    )
    return np.where(below == above, below, below / 2 + above / 2).T[:, :, np.newaxis]


def mean_and_spread(block: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Of each column's known values, shaped (column, 2). Both are 0 if it has none."""
    known = block == block
    shares = known * (1.0 if weights is None else weights)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    block = np.where(known, block, 0)
    # Scale each column first, or huge squares would overflow.
    size = np.maximum(np.abs(block).max(axis=1, initial=0, keepdims=True), 1e-300)
    mean = ((block := block / size) * shares).sum(axis=1, keepdims=True)
    return (
        np.hstack([mean, ((block - mean) ** 2 * shares).sum(axis=1, keepdims=True) ** 0.5]) * size
    )


def profile(column: Column, values: np.ndarray, counts: np.ndarray | None) -> tuple[float, ...]:
    """Of known values: each category's share, or a quantity's mean and standard deviation."""
    if not (known := values == values).any():
        return ()
    if not column.is_categorical:
        return tuple(mean_and_spread(values[np.newaxis], counts)[0].tolist())
    sizes = np.bincount(
        values[known].astype(int), None if counts is None else counts[known], len(column.categories)
    )
    return tuple((sizes / sizes.sum()).tolist())


def profiled(
    schema: Schema, values: Mapping[str, np.ndarray], weights: np.ndarray | None
) -> Schema:
    """The schema with each column's `profile`, from evenly spaced rows if there are many."""
    some = slice(None, None, len(next(iter(values.values()), ())) // MOST_ROWS | 1)
    weights, columns = None if weights is None else weights[some], schema.columns
    found = {
        n: profile(c, values[n][some], weights) for n, c in columns.items() if c.is_categorical
    }
    for names, block in blocks(values, [name for name in columns if name not in found], some):
        found |= zip(names, map(tuple, mean_and_spread(block, weights).tolist()), strict=True)
    return replace(schema, columns={n: replace(c, profile=found[n]) for n, c in columns.items()})


def _mark(column: pd.Series) -> int:
    return crc32(repr(column.iloc[:MARKED_ROWS].tolist()).encode(errors="replace"))


def _known(schema: Schema, outcome: Mapping[str, np.ndarray], index: pd.Index) -> np.ndarray:
    known = np.ones(len(index), bool)
    if outcome and schema.target not in outcome:  # ready-made degrees
        known = np.nansum(list(outcome.values()), axis=0) > 0
    for values in outcome.values():
        known &= ~np.isnan(values)
    for row in np.flatnonzero(known & (outcome[schema.time] < 0))[:1] if schema.time else ():
        raise FarmError(
            f"A time cannot be negative, but {schema.time!r} is {outcome[str(schema.time)][row]:g} "
            f"in row {row_number(index, row)}. If that means unknown, name it with --missing."
        )
    tell_unknown(
        int((~known).sum()), schema.target, schema.time, schema.arms and schema.arms.column
    )
    return known


def _matched(frame: pd.DataFrame, schema: Schema) -> dict[str, str]:
    if len(absent := schema.absent_from(frame.columns)) > 1:
        raise FarmError(
            f"That needs {len(absent)} columns that this table lacks: "
            f"{listing(map(repr, absent), len(absent), most=8)}. Columns are matched by name."
        )
    return {name: find_column(frame.columns, name) for name in schema.columns}
