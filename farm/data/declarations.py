"""What a table says of itself in `attrs`. It is read here, once, and is only ever a hint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any
from zlib import crc32

import pandas as pd

MARKED_ROWS, MOST_MARKED = 32, 100


@dataclass(frozen=True)
class Declarations:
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

    @classmethod
    def of(cls, data: Any) -> "Declarations":
        if isinstance(already := vars(data).get("declared") if is_dataclass(data) else None, cls):
            return already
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


def _mark(column: pd.Series) -> int:
    return crc32(repr(column.iloc[:MARKED_ROWS].tolist()).encode(errors="replace"))
