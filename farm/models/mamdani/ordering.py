"""Put an outcome's classes in order, from the lowest to the highest."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from farm.data.cells import quantity
from farm.data.values import label_of, natural_key
from farm.errors import FarmError
from farm.notices import notice

_SCALE = (
    "none|very low|very good|excellent|normal",
    "low|mild|good|early|benign",
    "moderate|medium|intermediate|mid|fair|borderline",
    "high|severe|poor|late|advanced|malignant",
    "very high|very poor|critical",
)
_RANKS = {word: rank for rank, words in enumerate(_SCALE) for word in words.split("|")}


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
    elif None not in (ranks := [_rank(label) for label in labels]) and len(set(ranks)) == len(
        ranks
    ):
        keys = ranks
    else:
        keys = [natural_key(label) for label in labels]
        if len(labels) > 2 and any(quantity(label) is None for label in labels):
            listed = ", ".join(str(classes[at]) for at in _sorting(keys))
            notice(f"The classes are taken to rise as {listed}; if not, give their --order.")
    return np.argsort(_sorting(keys))


def _sorting(keys: list[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def _rank(label: str) -> int | None:
    words = [word for word in re.findall(r"[a-z]+", label) if word not in ("risk", "grade")]
    return _RANKS.get(" ".join(words))
