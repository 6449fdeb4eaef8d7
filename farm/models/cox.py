"""Cox regression with a ridge, and Breslow's handling of ties."""

from dataclasses import dataclass, field

import numpy as np

from farm.data.status import EVENT
from farm.models.ridge_fit import RidgeFit


@dataclass
class Cox(RidgeFit):
    """It is Poisson's regression on a baseline that is estimated afresh at every step.

    That has Cox's gradient, and a Hessian that is never too small. Both need one pass only.
    """

    steps: np.ndarray = field(kw_only=True)  # the last in which each row is at risk

    @classmethod
    def start(
        cls, steps: np.ndarray, status: np.ndarray, row_weights: np.ndarray, ridge: float = 0.0
    ) -> "Cox":
        truth = 1.0 * (status == EVENT)[np.newaxis]
        base = np.ones_like(truth), np.zeros(1, int), np.zeros(1)
        model = cls(truth, row_weights, *base, ridge, steps=steps)
        model.fit()
        return model

    def hazards(self) -> np.ndarray:
        """In each step, for a row whose score is 0."""
        leaving = np.bincount(self.steps, self.row_weights * np.exp(self.scores()[0]))
        events = np.bincount(self.steps, self.row_weights * self.truth[0])
        return np.asarray(events / np.maximum(leaving[::-1].cumsum()[::-1], 1e-300))

    def expectation(self) -> np.ndarray:
        self.weights[0] = 0  # the baseline takes up any constant
        return np.asarray(np.exp(self.scores()) * self.hazards().cumsum()[self.steps])

    def hessian(self) -> np.ndarray:
        return np.asarray(self.features * (self.expected * self.row_weights) @ self.features.T)

    def log_likelihood(self) -> float:
        own = self.scores()[0] + np.log(np.maximum(self.hazards(), 1e-300))[self.steps]
        return float(own @ (self.row_weights * self.truth[0]))

    def sensitivities(self, concluded: int) -> np.ndarray:
        return self.expected
