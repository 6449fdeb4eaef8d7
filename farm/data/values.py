"""A pandas column as plain numbers or labels, before anything is known of what they mean."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from farm.data.cells import quantity, tidy
from farm.errors import FarmError


def as_numbers(series: pd.Series) -> np.ndarray:
    """A numeric column as float64, perhaps a read-only view, with NaN for missing or infinite."""
    if isinstance(series.dtype, np.dtype):
        values = np.asarray(series.values, dtype=np.float64)
    else:
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def factorized(series: pd.Series) -> tuple[np.ndarray, Any]:
    """A code for each row (-1 for missing), and the distinct values that the codes stand for."""
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise FarmError(f"Column {series.name!r} holds lists or the like, not values.") from error
    # NumPy's own float32 prints as 0.1, where `tolist` would give 0.10000000149.
    return codes, distinct.to_numpy() if distinct.dtype == "f4" else distinct.tolist()


def label_of(value: object) -> str:
    """A value as tidy text, with 1, 1.0 and " 1.0" all as "1"."""
    if isinstance(value, float | np.floating | Decimal) and not np.isfinite(float(value)):
        return ""
    text = tidy(str(value))
    if text.endswith("0") and (whole := re.fullmatch(r"(-?\d+)\.0+", text)):
        return "0" if whole[1] == "-0" else whole[1]
    return text


def cell_text(value: object) -> str:
    """Text stays as it is written, since 7.000 may be seven thousand."""
    return tidy(value) if isinstance(value, str) else label_of(value)


def is_whole(values: np.ndarray) -> bool:
    """Whether no value has a fraction. The first few nearly always settle it."""
    if values.dtype.kind != "f":
        return True
    return not any((np.floor(part) < part).any() for part in (values[:16], values))


def natural_key(label: str) -> tuple[object, ...]:
    """Sorts 2 before 10, and T2 before T10."""
    value = quantity(label)
    if value is not None and np.isfinite(value):
        return (0, value, label)
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold())
    return (1, padded, label)
