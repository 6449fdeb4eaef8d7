"""A `y` of events and times, as scikit-survival and lifelines users have it."""

from typing import Any

import pandas as pd

from farm.data.deciding import Roles, typed
from farm.data.table import Table
from farm.errors import FarmError


def is_follow_up(y: Any) -> bool:
    if isinstance(y, Table):
        return y.schema.time is not None
    fields = getattr(getattr(y, "dtype", None), "names", None)
    return len(y.columns if isinstance(y, pd.DataFrame) else fields or ()) == 2


def follow_up_table(y: Any, positive: Any = None) -> Table:
    """The event is the column of truth values or words, or else the one with fewer values."""
    if not is_follow_up(y):
        raise FarmError("y must be a frame or a structured array of two columns: event and time.")
    if isinstance(y, Table):
        return y
    frame = pd.DataFrame(y).rename(columns=str).reset_index(drop=True)
    event, time = sorted(frame, key=lambda c: (frame[c].dtype.kind in "fiu", frame[c].nunique()))
    return typed(frame, Roles(event, time=time, positive=positive))
