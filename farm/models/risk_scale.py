"""Cut a probability into risk groups."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.models.rule_model import bounded

GROUPS = ("Low", "Moderate", "High")


def thirds(probabilities: np.ndarray) -> np.ndarray:
    """Two cuts that come as near as ties allow to three equal groups."""
    values, counts = np.unique(probabilities.round(12), return_counts=True)
    if len(values) == 1:  # nothing tells the rows apart, so all are Moderate
        return np.array([0.0, 1.0])
    below = np.cumsum(counts)[:-1] / len(probabilities)
    gaps = np.abs(below - np.array([[1 / 3], [2 / 3]])).argmin(axis=1)
    return np.asarray((values[gaps] + values[gaps + 1]) / 2)


def group_of(probabilities: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.searchsorted(cuts, probabilities)


@dataclass(frozen=True, eq=False)
class RiskScale:
    event: Any  # the class whose probability is cut
    cuts: np.ndarray
    rates: np.ndarray  # of the event in each group's held-out rows; NaN if it had none

    def assign(self, probabilities: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
        groups = group_of(probabilities[:, classes.tolist().index(self.event)], self.cuts)
        named = pd.Categorical.from_codes(groups, GROUPS, ordered=True)
        return pd.DataFrame({"risk group": named, "held-out rate": self.rates[groups]})

    def to_json(self) -> dict[str, Any]:
        rates = [None if np.isnan(rate) else rate for rate in self.rates.tolist()]
        return {"event": self.event, "cuts": self.cuts.tolist(), "rates": rates}

    @classmethod
    def from_json(cls, content: Mapping[str, Any], classes: np.ndarray) -> "RiskScale":
        cuts, rates = bounded(content["cuts"], len(GROUPS) - 1), np.array(content["rates"], float)
        sound = cuts[0] <= cuts[1] and rates.shape == (len(GROUPS),)
        if (
            not sound
            or (np.abs(rates - 0.5) > 0.5).any()
            or content["event"] not in classes.tolist()
        ):
            raise FarmError(
                "The model's risk groups need a class, two rising cuts and three rates."
            )
        return cls(content["event"], cuts, rates)
