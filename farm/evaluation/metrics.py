"""The scores of held-out predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from farm.stats.concordance import pair_counts
from farm.stats.estimates import Estimate, ratio
from farm.stats.regression import Derivatives, newton

CALIBRATION = ("calibration_slope", "calibration_intercept")
IN_UNITS = ("rmse", "mae", "bias")  # those of a quantity

FEWEST_EVENTS = 25  # with fewer, the fits of two folds differ too much to have one slope
SUREST = 1e-4  # a probability nearer than this to 0 or 1 would rule the calibration alone


class Predictions(NamedTuple):
    """An entry for each time that a row was tested, in terms of the outcome's `classes`."""

    actual: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray  # (entry, class)
    scores: np.ndarray  # likewise, for ranking only
    splits: np.ndarray  # the number of the entry's split
    units: np.ndarray  # its row, or its group
    weights: np.ndarray  # above 1 where it also stands for rows whose truth is unknown
    records: Any = None  # whatever else the outcome's scores need

    def take(self, entries: np.ndarray) -> "Predictions":
        return Predictions(*(None if column is None else column[entries] for column in self))  # type: ignore[arg-type]

    def entries_by_split(self) -> list[np.ndarray]:
        return np.split(np.arange(len(self.splits)), np.flatnonzero(np.diff(self.splits)) + 1)

    def rate(self, code: int, inside: np.ndarray) -> tuple[float, float, float]:
        """How often that class is true among the entries `inside`, and its 95% interval."""
        rate = ratio((self.actual == code) * inside * self.weights, inside * self.weights)
        return rate.value, *rate.interval(self.units)


def _ranked_right(p: Predictions, scores: np.ndarray, times: Any, events: np.ndarray) -> Estimate:
    """Within splits, then averaged: scores of different models need not be on one scale.

    Influences are DeLong's, taken about the overall value, for a fold may have a single event.
    """
    parts = p.entries_by_split()
    counts = np.hstack([pair_counts(times[split], events[split], scores[split]) for split in parts])
    if not counts[1].any():
        parts, counts = [np.arange(len(scores))], pair_counts(times, events, scores)
    for split in parts:
        counts[:, split] /= counts[1, split].sum() or 1
    pooled = ratio(*counts)
    return Estimate(pooled.value, 2 * pooled.influence, events)


def _auc(p: Predictions, code: int) -> Estimate:
    cases = p.actual == code
    auc = _ranked_right(p, p.scores[:, code], 1.0 * ~cases, cases)
    return auc._replace(counted=cases == (cases.mean() < 0.5))


def _concordance(p: Predictions, code: int) -> Estimate:
    return _ranked_right(p, p.scores[:, code], p.records["time"], p.records["event"])


def _calibration(p: Predictions, code: int, slope: bool) -> Estimate:
    """From a logistic fit on the predicted log-odds. The intercept is with the slope held at 1."""
    odds, truth = logit(p.probabilities[:, code].clip(SUREST, 1 - SUREST)), p.actual == code
    features, offset = np.array([np.ones(len(odds)), odds][: 1 + slope]), 0.0 if slope else odds
    rarer = truth == (truth.mean() < 0.5)
    undefined = Estimate(np.nan, np.zeros(len(odds)), rarer, np.inf)
    too_few = slope and p.splits.any() and len(np.unique(p.units[rarer])) < FEWEST_EVENTS
    if too_few or np.isnan(odds).any():
        return undefined

    def derivatives(coefficients: np.ndarray) -> Derivatives:
        expected = expit(scores := offset + coefficients @ features)
        hessian = features * (p.weights * expected * (1 - expected)) @ features.T
        if not np.linalg.det(hessian) > 1e-9 * np.diag(hessian).prod():
            raise np.linalg.LinAlgError
        likelihood = p.weights @ (truth * scores - np.logaddexp(0, scores))
        return Derivatives(likelihood, features @ (p.weights * (truth - expected)), hessian)

    try:
        fit = newton(derivatives, np.zeros(len(features)), np.zeros(len(features)), 1e-16)
    except np.linalg.LinAlgError:
        return undefined
    if np.abs(fit.step).max() > 1e-6:  # the classes lie apart, and the slope grows without end
        return undefined
    residuals = p.weights * (truth - expit(offset + fit.coefficients @ features))
    influences = fit.covariance[-1] @ features * residuals
    return Estimate(float(fit.coefficients[-1]), influences, rarer, np.inf)


def _errors(p: Predictions) -> np.ndarray:
    return np.asarray(p.records - p.scores[:, 0])


def _root_mean_square(p: Predictions) -> Estimate:
    square = ratio(_errors(p) ** 2 * p.weights, p.weights)
    root = square.value**0.5
    return Estimate(root, square.influence / (2 * root or 1), square.counted, np.inf, 0.0)


def _explained(p: Predictions) -> Estimate:
    """R², about the mean of the rows tested."""
    spread = (p.records - np.average(p.records, weights=p.weights)) ** 2
    left = ratio(_errors(p) ** 2 * p.weights, spread * p.weights)
    return Estimate(1 - left.value, -left.influence, p.weights > 0, np.inf, 1.0)


def _linear_slope(p: Predictions) -> Estimate:
    actual, predicted = (v - np.average(v, weights=p.weights) for v in (p.records, p.scores[:, 0]))
    predicted = predicted if np.ptp(predicted) else 0 * predicted
    return ratio(actual * predicted * p.weights, predicted**2 * p.weights)._replace(top=np.inf)


_OF_VALUES: dict[str, Callable[[Predictions], Estimate]] = {
    "r2": _explained,
    "rmse": _root_mean_square,
    "mae": lambda p: ratio(abs(_errors(p)) * p.weights, p.weights)._replace(top=np.inf, bound=0.0),
    "slope": _linear_slope,
    "bias": lambda p: ratio(-_errors(p) * p.weights, p.weights)._replace(top=np.inf),
}


def _hits(p: Predictions, code: int) -> np.ndarray:
    return np.asarray((p.actual == code) & (p.predicted == code))


_BY_CLASS: dict[str, Callable[[Predictions, int], Estimate]] = {
    "sensitivity": lambda p, c: ratio(_hits(p, c), p.actual == c),
    "specificity": lambda p, c: ratio((p.actual != c) & (p.predicted != c), p.actual != c),
    "precision": lambda p, c: ratio(_hits(p, c), p.predicted == c),
    "f1": lambda p, c: ratio(2.0 * _hits(p, c), 1.0 * (p.actual == c) + (p.predicted == c)),
    "auc": _auc,
    "concordance": _concordance,
    "calibration_slope": partial(_calibration, slope=True),
    "calibration_intercept": partial(_calibration, slope=False),
}
COUNTED = ("accuracy", "sensitivity", "specificity", "precision", "f1")


def estimate(metric: str, p: Predictions, positive: int | None) -> Estimate:
    """For the `positive` class or, with None, averaged over the classes."""
    if metric in _OF_VALUES:
        return _OF_VALUES[metric](p)
    classes = np.arange(p.probabilities.shape[1])
    if metric == "accuracy":
        return ratio(p.actual == p.predicted, np.ones(len(p.actual)))
    if metric == "brier":
        errors = (p.probabilities - (p.actual[:, np.newaxis] == classes)) ** 2
        squares = errors.sum(axis=1) if positive is None else errors[:, positive]
        return ratio(squares * p.weights, p.weights)._replace(top=1 + (positive is None))
    if positive is not None:
        return _BY_CLASS[metric](p, positive)
    each = [_BY_CLASS[metric](p, c) for c in np.unique(p.actual)]
    values, influences = [one.value for one in each], [one.influence for one in each]
    value = np.mean(np.nan_to_num(values) if metric == "precision" else values)
    return Estimate(
        float(value), np.mean(influences, axis=0), np.ones(len(p.actual), bool), each[0].top
    )
