"""`Table`: rows that have been read by a schema. Nothing after this point looks at a raw cell."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.data.declarations import Declarations
from farm.data.names import as_frame, find_column, without_attrs
from farm.data.schema import Schema
from farm.errors import FarmError
from farm.notices import notice
from farm.wording import listing


@dataclass(frozen=True, eq=False)
class Table:
    schema: Schema
    values: Mapping[str, np.ndarray]  # float64: numbers or places of categories; NaN is missing
    given: pd.DataFrame  # what the user passed
    rows: np.ndarray | None = None  # the places of these rows in it, unless they are all
    declared: Declarations = field(default_factory=Declarations)

    @classmethod
    def read(cls, data: Any, schema: Schema, *, training: bool = False) -> "Table":
        """The schema's columns, matched by name, in the rows whose target is known."""
        if isinstance(data, Table):
            if all(data.schema.columns.get(n) == c for n, c in schema.columns.items()):
                return replace(data, schema=schema)
            data = data.frame
        declared, given = Declarations.of(data), without_attrs(as_frame(data))
        names = _matched(given, schema)

        def read(name: str, frame: pd.DataFrame) -> np.ndarray:
            column = schema.columns[name]
            values = column.read(frame[names[name]], declared.units.get(names[name], ""))
            if not training:
                column.tell_if_implausible(values, frame.index)
            return values

        outcome, rows, frame = {name: read(name, given) for name in schema.outcome}, None, given
        if outcome and not (known := _known(schema, outcome)).all():
            tell_unknown(int((~known).sum()), schema.target)
            rows, frame = np.flatnonzero(known), given[known]
            outcome = {name: values[known] for name, values in outcome.items()}
        values = {n: outcome[n] if n in outcome else read(n, frame) for n in schema.columns}
        return cls(schema, values, given, rows, declared)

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
        return replace(self, values=values, rows=self.places[rows])

    def sample(self, most: int, seed: int) -> "Table":
        if len(self) <= most:
            return self
        return self[np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False))]

    def only(self, names: Iterable[str]) -> "Table":
        return replace(self, schema=self.schema.only(names))


def tell_unknown(count: int, target: str | None) -> None:
    if count:
        notice(
            f"Left out {count:,} row{'s that have' if count > 1 else ' that has'} no {target!r}."
        )


def _known(schema: Schema, outcome: Mapping[str, np.ndarray]) -> np.ndarray:
    if schema.target in outcome:
        return ~np.isnan(outcome[str(schema.target)])
    return np.asarray(np.nansum(list(outcome.values()), axis=0) > 0)


def _matched(frame: pd.DataFrame, schema: Schema) -> dict[str, str]:
    present = {name.strip().casefold() for name in frame.columns}
    if len(absent := [n for n in schema.columns if n.strip().casefold() not in present]) > 1:
        raise FarmError(
            f"That needs {len(absent)} columns that this table lacks: "
            f"{listing(map(repr, absent), len(absent), most=8)}. Columns are matched by name."
        )
    return {name: find_column(frame.columns, name) for name in schema.columns}
