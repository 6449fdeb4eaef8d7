"""Put an outcome's classes in order, from the lowest to the highest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from farm.data.cells import quantity
from farm.data.orders import plain_order
from farm.data.values import label_of, natural_key
from farm.errors import FarmError
from farm.notices import notice


def class_levels(classes: np.ndarray, y: Any, order: Sequence[Any] | None) -> np.ndarray:
    """Each class's place in `order`, in an ordered Categorical, or in what its label says."""
    labels = [label_of(label).casefold() for label in classes]
    dtype = getattr(y, "dtype", None)
    if order is None and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        order = list(dtype.categories)
    keys: list[Any]
    if order is not None:
        wanted = [label_of(label).casefold() for label in order]
        if lacking := [
            str(c) for c, label in zip(classes, labels, strict=True) if label not in wanted
        ]:
            raise FarmError(f"order must list every class, and it lacks {', '.join(lacking)}.")
        keys = [wanted.index(label) for label in labels]
    elif rising := plain_order("", labels):
        keys = list(map(rising.index, labels))
    else:
        keys = [natural_key(label) for label in labels]
        if len(labels) > 2 and any(quantity(label) is None for label in labels):
            listed = ", ".join(str(classes[at]) for at in _sorting(keys))
            notice(f"The classes are taken to rise as {listed}; if not, give their --order.")
    return np.argsort(_sorting(keys))


def _sorting(keys: list[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)
