"""Which columns are distributed differently in the new cohort."""

import numpy as np
import pandas as pd

from farm.data.column import Column
from farm.data.profiles import profile
from farm.data.table import Table
from farm.rules.summary import percent

LARGE, CLEAR = 0.25, 3.0  # in standard deviations, and in standard errors
FIELDS = ["column", "discovery", "validation", "difference", "missing", "differs"]


def shifts(table: Table, discovery_rows: float) -> pd.DataFrame:
    """A row for each predictor whose profile was saved, with its standardised `difference`."""
    rows = []
    for name in table.schema.predictors:
        column, values = table.schema[name], table.values[name]
        known = np.average(~np.isnan(values), weights=table.weights)
        now = profile(column, values, table.weights)
        if column.profile and len(now) == len(column.profile):
            difference, *texts = _compared(column, np.array([column.profile, now]))
            error = np.sqrt(1 / discovery_rows + 1 / (known * table.total))
            differs = abs(difference) >= max(LARGE, CLEAR * error)
            rows.append((name, *texts, difference, 1 - known, differs))
    frame = pd.DataFrame(rows, columns=FIELDS).astype({"difference": float, "differs": bool})
    return frame.sort_values("difference", key=np.abs, ascending=False, ignore_index=True)


def _compared(column: Column, both: np.ndarray) -> tuple[float, str, str]:
    """Of categories, the one whose share differs most."""
    if column.is_categorical:
        differences = np.diff(both, axis=0)[0] / np.sqrt((both * (1 - both)).mean(axis=0) + 1e-9)
        at = int(np.abs(differences).round(9).argmax())
        before, now = (f"{percent(share)} {column.categories[at]}" for share in both[:, at])
        return float(differences[at]), before, now
    before, now = (f"mean {mean:.3g}, SD {spread:.3g}" for mean, spread in both)
    pooled = np.hypot(*both[:, 1]) / np.sqrt(2)
    return float((both[1, 0] - both[0, 0]) / pooled) if pooled else 0.0, before, now


def shift_sentence(frame: pd.DataFrame) -> str:
    if frame.empty:
        return "The saved file does not say how its columns were distributed."
    if (frame["difference"].abs() < 1e-9).all():
        return "Every column is distributed exactly as in discovery: are these the same patients?"
    names = frame["column"][frame["differs"]]
    if names.empty:
        return "No column in use is distributed very differently."
    return f"Distributed differently: {', '.join(names)}."
