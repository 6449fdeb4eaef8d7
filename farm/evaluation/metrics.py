"""Scores of held-out predictions, each with every prediction's influence on it.

Influences add up by patient, so one formula gives the standard error for folds, repeats,
hold-outs, groups and paired differences.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from farm.rules.measures import wilson_bound
from farm.wording import Z_95


class Predictions(NamedTuple):
    """An entry for each time that a row was tested."""

    actual: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray  # (entry, class)
    splits: np.ndarray  # the number of the entry's split
    units: np.ndarray  # its row, or its group

    def take(self, entries: np.ndarray) -> "Predictions":
        return Predictions(*(field[entries] for field in self))


class Estimate(NamedTuple):
    value: float
    influence: np.ndarray
    counted: np.ndarray  # the entries that have a say

    def variance(self, units: np.ndarray) -> float:
        return float((np.bincount(units, self.influence) ** 2).sum())

    def interval(self, units: np.ndarray, top: float = 1.0) -> tuple[float, float]:
        """Wilson's, for the number of independent rows that would give this variance."""
        share, variance = self.value / top, self.variance(units) / top**2
        if np.isnan(share) or (0 < share < 1 and variance < 1e-24):
            return self.value, self.value
        at_an_end = not 1e-12 < share < 1 - 1e-12
        size = len(np.unique(units[self.counted])) if at_an_end else share * (1 - share) / variance
        low, high = wilson(min(share, 1), size)
        return low * top, high * top


def wilson(share: float, size: float) -> tuple[float, float]:
    low, high = wilson_bound(share, size, -Z_95), wilson_bound(share, size, Z_95)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def ratio(part: np.ndarray, whole: np.ndarray) -> Estimate:
    if not (total := whole.sum()):
        return Estimate(np.nan, np.zeros(len(whole)), whole > 0)
    value = float(part.sum() / total)
    return Estimate(value, (part - value * whole) / total, whole > 0)


def _auc(p: Predictions, code: int) -> Estimate:
    """Within splits, then averaged: scores of different models need not be on one scale."""
    event, scores = p.actual == code, p.probabilities[:, code]
    both = np.intersect1d(p.splits[event], p.splits[~event])
    parts = [np.flatnonzero(p.splits == split) for split in both]
    if not parts and event.any() and not event.all():
        parts = [np.arange(len(event))]
    values, influence = [], np.zeros(len(event))
    for entries in parts:
        ranks = rankdata(scores[entries])
        yes, no = entries[event[entries]], entries[~event[entries]]
        below = (ranks[event[entries]] - rankdata(scores[yes])) / len(no)  # DeLong's placements
        above = 1 - (ranks[~event[entries]] - rankdata(scores[no])) / len(yes)
        values.append(below.mean())
        influence[yes], influence[no] = (
            (below - values[-1]) / len(yes),
            (above - values[-1]) / len(no),
        )
    value = float(np.mean(values)) if values else np.nan
    return Estimate(value, influence / max(1, len(parts)), event == (event.mean() < 0.5))


def _hits(p: Predictions, code: int) -> np.ndarray:
    return np.asarray((p.actual == code) & (p.predicted == code))


_BY_CLASS: dict[str, Callable[[Predictions, int], Estimate]] = {
    "sensitivity": lambda p, c: ratio(_hits(p, c), p.actual == c),
    "specificity": lambda p, c: ratio((p.actual != c) & (p.predicted != c), p.actual != c),
    "precision": lambda p, c: ratio(_hits(p, c), p.predicted == c),
    "f1": lambda p, c: ratio(2.0 * _hits(p, c), 1.0 * (p.actual == c) + (p.predicted == c)),
    "auc": _auc,
}
METRICS = ("accuracy", *_BY_CLASS, "brier")


def estimate(metric: str, p: Predictions, positive: int | None) -> Estimate:
    """For the `positive` class or, with None, averaged over the classes."""
    classes = np.arange(p.probabilities.shape[1])
    if metric == "accuracy":
        return ratio(p.actual == p.predicted, np.ones(len(p.actual)))
    if metric == "brier":
        errors = (p.probabilities - (p.actual[:, np.newaxis] == classes)) ** 2
        own = errors.sum(axis=1) if positive is None else errors[:, positive]
        return ratio(own, np.ones(len(own)))
    if positive is not None:
        return _BY_CLASS[metric](p, positive)
    values, influences, _ = zip(
        *(_BY_CLASS[metric](p, c) for c in np.unique(p.actual)), strict=True
    )
    value = np.mean(np.nan_to_num(values) if metric == "precision" else values)
    return Estimate(float(value), np.mean(influences, axis=0), np.ones(len(p.actual), bool))
