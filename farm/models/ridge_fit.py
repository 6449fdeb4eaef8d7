"""What a logistic and a Cox fit share: Newton's method with a ridge, and the score test."""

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


def class_scores(
    features: np.ndarray, concluded: np.ndarray, weights: np.ndarray, n_classes: int
) -> np.ndarray:
    return np.asarray(((concluded == np.arange(n_classes)[:, np.newaxis]) * weights) @ features)


@dataclass
class RidgeFit:
    """Each feature adds to one score. The first are ones, whose weights are the base scores."""

    truth: np.ndarray  # (score, row): 1 for the row's class, or for its event
    row_weights: np.ndarray
    features: np.ndarray  # (feature, row)
    concluded: np.ndarray  # (feature,)
    weights: np.ndarray  # (feature,)
    ridge: float
    offset: np.ndarray | float = 0.0  # scores that are not to be fitted

    def expectation(self) -> np.ndarray:
        """What `truth` should be at the present weights."""
        raise NotImplementedError

    def hessian(self) -> np.ndarray:
        raise NotImplementedError

    def log_likelihood(self) -> float:
        raise NotImplementedError

    def sensitivities(self, concluded: int) -> np.ndarray:
        """How each expectation moves with one score, shaped as `truth` is."""
        raise NotImplementedError

    @property
    def n_scores(self) -> int:
        return len(self.truth)

    @property
    def rule_weights(self) -> np.ndarray:
        return self.weights[self.n_scores :]

    @property
    def penalties(self) -> np.ndarray:
        return np.where(np.arange(len(self.weights)) < self.n_scores, BASE_RIDGE, self.ridge)

    def add(self, features: np.ndarray, concluded: np.ndarray | int) -> None:
        self.features = np.vstack([self.features, features])
        self.concluded = np.append(self.concluded, concluded)
        self.weights = np.append(self.weights, np.zeros(len(self.features) - len(self.weights)))

    def keep(self, rules: np.ndarray) -> None:
        kept = np.r_[np.ones(self.n_scores, bool), rules]
        self.features, self.concluded = self.features[kept], self.concluded[kept]
        self.weights = self.weights[kept]

    def scores(self) -> np.ndarray:
        own = class_scores(self.features, self.concluded, self.weights, self.n_scores)
        return np.asarray(own + self.offset)

    def fit(self) -> None:
        """Newton's method from the present weights. Sets `expected` and `covariance`."""
        penalties, places = self.penalties, (np.arange(len(self.weights)), self.concluded)
        reach, last = LONGEST_STEP, np.zeros_like(self.weights)
        for _ in range(MOST_STEPS):
            self.expected = self.expectation()
            slopes = self.features @ ((self.truth - self.expected) * self.row_weights).T
            gradient = slopes[places] - penalties * self.weights
            self.covariance = np.linalg.inv(self.hessian() + np.diag(penalties))
            step = self.covariance @ gradient
            if gradient @ step < CLOSE_ENOUGH:
                return
            if gradient @ last < 0 and np.abs(step).max() > reach:  # it is swinging to and fro
                reach /= 2
            last = step / max(1.0, np.abs(step).max() / reach)
            self.weights = self.weights + last

    def determined(self) -> float:
        """How many weights the rows, and not the ridge, have settled."""
        return float((1 - self.penalties * np.diag(self.covariance))[self.n_scores :].sum())


class ScoreTest:
    """What adding a feature to one score would gain in log-likelihood, without fitting it."""

    def __init__(self, model: RidgeFit, concluded: int) -> None:
        self.model, slopes = model, model.row_weights * model.sensitivities(concluded)
        self.residuals = model.row_weights * (model.truth - model.expected)[concluded]
        self.variances = slopes[concluded]
        self.values = np.empty((len(model.features) + 2, len(self.residuals)), np.float32)
        np.multiply(model.features, slopes[model.concluded], out=self.values[:-2])
        self.values[-2], self.values[-1] = self.residuals, self.variances

    def gains(self, features: np.ndarray) -> np.ndarray:
        """For float32 features shaped (feature, row), net of what the model already explains.

        A gain has the sign that the feature's weight would have.
        """
        return self.of_sums(self.values[:-1] @ features.T, (features * features) @ self.values[-1])

    def of_sums(self, products: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """From each feature's sums with `values` but the last, and its square's with that."""
        shared, slope = products[:-1].astype(float), products[-1].astype(float)
        explained = (self.model.covariance @ shared * shared).sum(axis=0)
        new = np.maximum(squares - explained, 0)
        return np.asarray(slope * np.abs(slope) / (new + self.model.ridge) / 2)
