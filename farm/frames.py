"""Other libraries' tables and lists as pandas frames and Python lists, in every layer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

TEXT = (
    "string[pyarrow_numpy]"
    if pd.__version__.startswith("2.2")
    else pd.StringDtype("pyarrow", np.nan)
)


def as_pandas(data: Any) -> Any:
    """A Polars or Arrow table or column as that of pandas, and anything else as it is."""
    if isinstance(data, pd.DataFrame | pd.Series):  # whose attributes may be columns
        return data
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a lazy Polars frame
        data = data.collect()
    if hasattr(data, "read_all"):  # a stream of Arrow batches
        data = data.read_all()
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def listed_baskets(data: Any) -> Any:
    """Any iterable of lists as a list. Anything else stays a table, or whatever it was."""
    data = as_pandas(data)
    flat = getattr(data, "ndim", 1) == 1 and not hasattr(data, "__dask_graph__")
    if isinstance(data, list | str | bytes | Mapping) or not (flat and isinstance(data, Iterable)):
        return data
    entries = list(data) if iter(data) is data else data
    first = next((entry for entry in entries if entry is not None), None)
    if isinstance(first, list | tuple | set | frozenset | np.ndarray):
        return [() if entry is None else entry for entry in entries]
    return data if entries is data else pd.DataFrame(entries)


def outcome_frame(y: Any) -> pd.DataFrame | None:
    """A `y` of two columns, or None. That of truth values, words or fewer values comes first."""
    y = as_pandas(y)
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if len(y.columns if isinstance(y, pd.DataFrame) else fields or ()) != 2:
        return None
    frame = pd.DataFrame(y).rename(columns=str).reset_index(drop=True)
    return frame[sorted(frame, key=lambda c: (frame[c].dtype.kind in "fium", frame[c].nunique()))]
