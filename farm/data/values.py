"""A column as numbers or as categories, in the same way for training rows and for new ones."""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

import numpy as np
import pandas as pd

from farm.data.cells import missing_spellings, quantity
from farm.errors import FarmError


def as_numbers(series: pd.Series) -> np.ndarray:
    """Numbers and the midpoints of ranges as float64, with NaN for missing or infinite values.

    The result may be a read-only view of the column.
    """
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        values = np.asarray(series.values, dtype=np.float64)
    elif series.dtype.kind in "fiub":
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        values = _parse(series)
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def as_categories(series: pd.Series) -> pd.Categorical:
    """Text labels in their natural order (2 before 10, T2 before T10), or in a declared order."""
    codes, labels = labelled(series)
    ordered = isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered
    if ordered:
        place = {label_of(value): at for at, value in enumerate(series.cat.categories)}
    categories = sorted(labels, key=place.__getitem__ if ordered else natural_key)
    return pd.Categorical.from_codes(
        recode(codes, labels, categories), pd.Index(categories, dtype="str"), validate=False
    )


def labelled(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each row (-1 for missing), and the distinct labels that the codes stand for."""
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise FarmError(f"Column {series.name!r} holds lists or the like, not values.") from error
    # NumPy's own float32 prints as 0.1, where `tolist` would give 0.10000000149.
    texts = list(
        map(label_of, distinct.to_numpy() if distinct.dtype == "f4" else distinct.tolist())
    )
    missing = missing_spellings(texts)
    labels = [text for text in dict.fromkeys(texts) if text.casefold() not in missing]
    return (codes if len(labels) == len(texts) else recode(codes, texts, labels)), labels


def label_of(value: object) -> str:
    """A value as text, with 1, 1.0 and " 1.0" all as "1"."""
    if isinstance(value, float | np.floating | Decimal) and not np.isfinite(float(value)):
        return ""
    text = str(value).strip()
    if text.endswith("0") and (whole := re.fullmatch(r"(-?\d+)\.0+", text)):
        return "0" if whole[1] == "-0" else whole[1]
    return text


def recode(codes: np.ndarray, old: Iterable[str | None], new: Iterable[str]) -> np.ndarray:
    """Turn codes into `old` into codes into `new`; a label that `new` lacks becomes missing."""
    place: dict[str | None, int] = {label: code for code, label in enumerate(new)}
    return np.array([*(place.get(label, -1) for label in old), -1], dtype=np.int32)[codes]


def listing(entries: Iterable[object], total: int, most: int = 5) -> str:
    """The first few entries, for a message."""
    shown = ", ".join(str(entry) for entry in islice(entries, most))
    return f"{shown} and {total - most:,} more" if total > most else shown


def is_whole(values: np.ndarray) -> bool:
    """Whether no value has a fraction. The first few nearly always settle it."""
    if values.dtype.kind != "f":
        return True
    return not any((np.floor(part) < part).any() for part in (values[:16], values))


def _parse(series: pd.Series) -> np.ndarray:
    codes, labels = labelled(series)
    values = [quantity(label) for label in labels]
    if words := [code for code, value in enumerate(values) if value is None]:
        rows = np.flatnonzero(np.isin(codes, words))
        # A piece of a file, or a fold of a table, keeps the row numbers of the whole.
        numbers = series.index[rows] if series.index.dtype.kind in "iu" else rows
        cells = (
            f"{labels[codes[row]][:40]!r} in row {number + 1}"
            for row, number in zip(rows, numbers, strict=True)
        )
        raise FarmError(
            f"Column {series.name!r} should hold numbers, but has {listing(cells, len(rows))}. "
            "Correct those cells, read them as missing with --missing, or --ignore the column."
        )
    return np.array([*values, np.nan], dtype=np.float64)[codes]


def natural_key(label: str) -> tuple[object, ...]:
    value = quantity(label)
    if value is not None and np.isfinite(value):
        return (0, value, label)
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold())
    return (1, padded, label)
