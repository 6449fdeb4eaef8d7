"""An estimate with its 95% interval, widened or moved on a scale where that is symmetric.

Each array of `estimates` is shaped (3, rule): the estimate, and then its low and its high end.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from farm.stats.regression import expit
from farm.wording import Z_95

ENDS = "", "_low", "_high"  # of the names of an estimate and its interval


def with_ends(figures: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    return np.array([figures[name + end] for end in ENDS])


class Scale(NamedTuple):
    onto: Callable[[np.ndarray], np.ndarray]
    back: Callable[[np.ndarray], np.ndarray]

    @np.errstate(all="ignore")
    def widened(self, estimates: np.ndarray, design_effect: float) -> np.ndarray:
        """For that many times the variance."""
        scaled = self.onto(estimates)
        low, high = self.back(scaled[0] + (scaled[1:] - scaled[0]) * design_effect**0.5)
        return np.array([estimates[0], np.fmin(low, estimates[1]), np.fmax(high, estimates[2])])

    @np.errstate(all="ignore")
    def less_optimism(self, estimates: np.ndarray, optimism: np.ndarray) -> np.ndarray:
        """Moved back by so many standard errors.

        The optimism is itself uncertain, from none to twice as much, and the interval spans both.
        """
        estimate, low, high = self.onto(estimates)
        shift = optimism * np.where(optimism > 0, estimate - low, high - estimate) / Z_95
        ends = low - 2 * shift.clip(min=0), high - 2 * shift.clip(max=0)
        return self.back(np.array([estimate - shift, *ends]))


PLAIN, LOG = Scale(np.asarray, np.asarray), Scale(np.log, np.exp)


def log_odds(sizes: np.ndarray) -> Scale:
    """For rates among so many rows. None or all is taken for nearly so."""
    least = np.multiply.outer([0.5, 0.01, 0.01], 1 / (sizes + 1))

    def onto(rates: np.ndarray) -> np.ndarray:
        rates = rates.clip(least, 1 - least)
        return np.asarray(np.log(rates / (1 - rates)))

    return Scale(onto, expit)
