"""Softmax regression with a ridge, in which each feature adds to the score of one class."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np

BASE_RIDGE = 1e-4  # only to pin down the base scores, whose sum is free
LEAST_TRUST = 0.1  # rules that may be all luck still rank the rows
MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 60, 2.0, 1e-4


def lucky_gain(antecedents: Sequence[Sized], n_columns: int) -> float:
    """The log-likelihood that as many rules would gain if chosen among columns of noise."""
    rivals = n_columns / (1 + np.arange(len(antecedents)))
    return float(np.log(1 + rivals) @ np.array([len(own) for own in antecedents]))


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from scores, both shaped (class, row)."""
    raised = np.exp(scores - scores.max(axis=0))
    return np.asarray(raised / raised.sum(axis=0))


def class_scores(
    features: np.ndarray, concluded: np.ndarray, weights: np.ndarray, n_classes: int
) -> np.ndarray:
    return np.asarray(((concluded == np.arange(n_classes)[:, np.newaxis]) * weights) @ features)


@dataclass
class Logistic:
    """The first features are ones, a row for each class, whose weights are the base scores."""

    truth: np.ndarray  # (class, row): 1 for the row's class
    row_weights: np.ndarray
    features: np.ndarray  # (feature, row)
    concluded: np.ndarray  # (feature,)
    weights: np.ndarray  # (feature,)
    ridge: float
    offset: np.ndarray | float = 0.0  # scores that are not to be fitted

    @classmethod
    def start(
        cls, codes: np.ndarray, n_classes: int, row_weights: np.ndarray, ridge: float = 0.0
    ) -> "Logistic":
        """Base scores alone, fitted."""
        classes = np.arange(n_classes)
        truth = (codes == classes[:, np.newaxis]).astype(float)
        base = np.log(np.maximum(truth @ row_weights, 1e-12))
        model = cls(truth, row_weights, np.ones_like(truth), classes, base - base.mean(), ridge)
        model.fit()
        return model

    @property
    def n_classes(self) -> int:
        return len(self.truth)

    @property
    def penalties(self) -> np.ndarray:
        return np.where(np.arange(len(self.weights)) < self.n_classes, BASE_RIDGE, self.ridge)

    def add(self, features: np.ndarray, concluded: np.ndarray | int) -> None:
        self.features = np.vstack([self.features, features])
        self.concluded = np.append(self.concluded, concluded)
        self.weights = np.append(self.weights, np.zeros(len(self.features) - len(self.weights)))

    def scores(self) -> np.ndarray:
        own = class_scores(self.features, self.concluded, self.weights, self.n_classes)
        return np.asarray(own + self.offset)

    def fit(self) -> None:
        """Newton's method from the present weights. Sets `probabilities` and `covariance`."""
        penalties, same = self.penalties, self.concluded[:, np.newaxis] == self.concluded
        roots = np.sqrt(self.row_weights)
        features = self.features * roots
        observed = (features * self.truth[self.concluded]) @ roots
        reach, last = LONGEST_STEP, np.zeros_like(self.weights)
        for _ in range(MOST_STEPS):
            self.probabilities = softmax(self.scores())
            expected = features * self.probabilities[self.concluded]
            hessian = (expected @ features.T) * same - expected @ expected.T + np.diag(penalties)
            gradient = observed - expected @ roots - penalties * self.weights
            self.covariance = np.linalg.inv(hessian)
            step = self.covariance @ gradient
            if gradient @ step < CLOSE_ENOUGH:
                return
            if gradient @ last < 0 and np.abs(step).max() > reach:  # it is swinging to and fro
                reach /= 2
            last = step / max(1.0, np.abs(step).max() / reach)
            self.weights = self.weights + last

    def log_likelihood(self) -> float:
        own = (self.probabilities * self.truth).sum(axis=0)
        return float(np.log(np.maximum(own, 1e-300)) @ self.row_weights)

    def determined(self) -> float:
        """How many weights the rows, and not the ridge, have settled."""
        return float((1 - self.penalties * np.diag(self.covariance))[self.n_classes :].sum())


class ScoreTest:
    """What adding a feature for one class would gain in log-likelihood, without fitting it."""

    def __init__(self, model: Logistic, concluded: int) -> None:
        self.model, own = model, model.probabilities[concluded]
        self.residuals = model.row_weights * (model.truth[concluded] - own)
        self.variances = model.row_weights * own * (1 - own)
        same = (model.concluded == concluded)[:, np.newaxis]
        slopes = model.row_weights * own * (same - model.probabilities[model.concluded])
        truth = model.truth[concluded]
        alone = model.row_weights * (truth - np.average(truth, weights=model.row_weights))
        against = [model.features * slopes, self.residuals, alone]
        self._against = np.vstack(against, dtype=np.float32)

    def gains(self, features: np.ndarray, squares: np.ndarray | None = None) -> np.ndarray:
        """For float32 features shaped (feature, row), net of what the model already explains."""
        products = (self._against @ features.T).astype(float)
        shared, slope = products[:-2], products[-2]
        squares = features * features if squares is None else squares
        explained = (self.model.covariance @ shared * shared).sum(axis=0)
        new = np.maximum(squares @ self.variances.astype(np.float32) - explained, 0)
        # Of two classes, a rule may speak only for the one that it points to by itself.
        contrary = (slope * products[-1] < 0) & (self.model.n_classes == 2)
        return np.where(contrary, 0, slope**2 / (new + self.model.ridge) / 2)
