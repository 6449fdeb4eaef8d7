"""Softmax regression with a ridge, in which each feature adds to the score of one class."""

import numpy as np

from farm.models.ridge_fit import RidgeFit


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from scores, both shaped (class, row)."""
    raised = np.exp(scores - scores.max(axis=0))
    return np.asarray(raised / raised.sum(axis=0))


class Logistic(RidgeFit):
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

    def expectation(self) -> np.ndarray:
        return softmax(self.scores())

    def hessian(self) -> np.ndarray:
        same = self.concluded[:, np.newaxis] == self.concluded
        if self.n_scores == 2:  # what raises one class lowers the other as much
            spread = self.features * (self.row_weights * self.expected[0] * self.expected[1])
            return np.asarray(spread @ self.features.T * (2 * same - 1))
        features = self.features * np.sqrt(self.row_weights)
        expected = features * self.expected[self.concluded]
        return np.asarray((expected @ features.T) * same - expected @ expected.T)

    def log_likelihood(self) -> float:
        own = (self.expected * self.truth).sum(axis=0)
        return float(np.log(np.maximum(own, 1e-300)) @ self.row_weights)

    def sensitivities(self, concluded: int) -> np.ndarray:
        own = (np.arange(self.n_scores) == concluded)[:, np.newaxis]
        return np.asarray(self.expected[concluded] * (own - self.expected))
