"""Linear, logistic and Cox regression with a ridge, by Newton's method; and the score test."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from farm.schema.status import EVENT

BASE_RIDGE = 1e-4  # only to pin down the base scores, whose sum is free
KEPT_RIDGE = 0.25  # on a feature that was not chosen, and so owes nothing to luck
LEAST_RESIDUAL = 1e-4  # of a standardised variance; less would be lost in float32's rounding
LEAST_TRUST = 0.1  # rules that may be all luck still rank the rows
LEAST_NOISE = 1.0  # a score with less variance rests on the ridge, and on no row to speak of
MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 60, 3.0, 1e-4


class Family(Enum):
    BINOMIAL = "logit"
    POISSON = "log"
    GAUSSIAN = "identity"


def expit(scores: np.ndarray) -> np.ndarray:
    """As SciPy's, which `farm mine` must not wait to import."""
    return np.asarray((1 + np.tanh(scores / 2)) / 2)


class Derivatives(NamedTuple):
    likelihood: float  # its log
    gradient: np.ndarray
    hessian: np.ndarray  # of the negative log-likelihood


class Maximum(NamedTuple):
    """The best point at which the derivatives were taken, and what one more step would do."""

    coefficients: np.ndarray
    likelihood: float  # less the ridge's penalty
    covariance: np.ndarray
    step: np.ndarray
    gain: float
    converged: bool = False


def newton_step(at: Derivatives, coefficients: np.ndarray, penalties: np.ndarray) -> Maximum:
    gradient = at.gradient - penalties * coefficients
    covariance = np.linalg.inv(at.hessian + np.diag(penalties))
    step, likelihood = covariance @ gradient, at.likelihood - penalties @ coefficients**2 / 2
    return Maximum(coefficients, likelihood, covariance, step, gradient @ step / 2)


def newton(
    derivatives: Callable[[np.ndarray], Derivatives],
    start: np.ndarray,
    penalties: np.ndarray,
    tolerance: float = CLOSE_ENOUGH,
    slack: Callable[[float], float] = lambda likelihood: 0.0,
) -> Maximum:
    """Newton's method with a ridge. It steps half way back wherever it went downhill.

    It stops where twice the next step's gain is within `tolerance`, plus the likelihood's `slack`.
    """
    coefficients, best = start, None
    for _ in range(MOST_STEPS):
        here = newton_step(derivatives(coefficients), coefficients, penalties)
        if best and here.likelihood < best.likelihood - tolerance - 1e-6 * abs(here.likelihood):
            coefficients = (coefficients + best.coefficients) / 2
            continue
        if 2 * here.gain < tolerance + slack(here.likelihood):
            return here._replace(converged=True)
        coefficients, best = coefficients + shortened(here.step), here
    assert best is not None
    return best


def shortened(step: np.ndarray) -> np.ndarray:
    return np.asarray(step / max(1.0, np.abs(step).max() / LONGEST_STEP))


class Scores(NamedTuple):
    """Rao's score test of each of some features, as an addition to a fitted model."""

    weights: np.ndarray  # that one step of Newton's method would give them
    information: np.ndarray  # their variance, less what the model's features explain
    explained: np.ndarray  # their regressions on those, shaped (model's feature, feature)


def score_test(
    covariance: np.ndarray,
    shared: np.ndarray,
    slopes: np.ndarray,
    variances: np.ndarray,
    ridge: float,
) -> Scores:
    """From each feature's sums: with the model's features, with the residuals, and with itself."""
    explained = covariance @ shared
    information = np.maximum(variances - (explained * shared).sum(axis=0), 0)
    return Scores(slopes / (information + ridge), information, explained)


Feature = tuple[int, ...]  # the columns whose product it is


def features_of(members: np.ndarray) -> list[Feature]:
    return [tuple(sorted(column for column in row if column >= 0)) for row in members.tolist()]


@dataclass(frozen=True)
class Parabola:
    """A log-likelihood as it is near one fit, on which features can come and go with no refit."""

    features: Sequence[Feature]
    information: np.ndarray  # with a ridge
    scores: np.ndarray  # its gradient where every coefficient is 0
    noise: np.ndarray  # their covariance, with the ridge too
    always: Sequence[Feature] = ()  # those that every model holds

    def given(self, held: Sequence[Feature], tested: Sequence[Feature]) -> "Parabola":
        """Of some features, once others have been fitted."""
        held = list(dict.fromkeys([*self.always, *held]))
        places, n = [self._places[feature] for feature in (*held, *tested)], len(held)
        information, noise = (
            matrix[places][:, places] for matrix in (self.information, self.noise)
        )
        explained = np.linalg.solve(information[:n, :n], information[:n, n:])
        left = np.hstack([-explained.T, np.eye(len(tested))])
        scores = left @ self.scores[places]
        return Parabola(tested, left @ information[:, n:], scores, left @ noise @ left.T)

    @cached_property
    def _places(self) -> dict[Feature, int]:
        return {feature: at for at, feature in enumerate(self.features)}

    @property
    def z(self) -> np.ndarray:
        """Of each feature alone."""
        return np.asarray(self.scores / np.sqrt(np.maximum(np.diag(self.noise), 1e-6)))

    @property
    def joint_z(self) -> float:
        """Of all together: their chi-squared, made normal by Wilson and Hilferty's cube root."""
        variances, axes = np.linalg.eigh(self.noise)
        counted = variances > LEAST_NOISE
        squares = (self.scores @ axes)[counted] ** 2 / variances[counted]
        freedom = max(counted.sum(), 1)
        root, variance = np.cbrt(squares.sum() / freedom), 2 / (9 * freedom)
        return float((root - 1 + variance) / np.sqrt(variance))


def lucky_gain(antecedents: Sequence[Sized], n_columns: int) -> float:
    """The log-likelihood that as many rules would gain if chosen among columns of noise."""
    rivals = n_columns / (1 + np.arange(len(antecedents)))
    return float(np.log(1 + rivals) @ np.array([len(side) for side in antecedents]))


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
    n_kept: int = 0  # the features after those ones that `keep` has added
    # Scales what a rule pays for a column that alone does no better than chance.
    weak_column_share: ClassVar[float] = 1.0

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
        return self.weights[self.n_scores + self.n_kept :]

    @property
    def penalties(self) -> np.ndarray:
        sizes = self.n_scores, self.n_kept, len(self.rule_weights)
        return np.repeat([BASE_RIDGE, KEPT_RIDGE, self.ridge], sizes)

    def keep(self, features: np.ndarray, concluded: np.ndarray) -> None:
        """Before any rule: add features that are fitted freely, and belong to the base."""
        self.add(features, concluded)
        self.n_kept += len(features)

    def add(self, features: np.ndarray, concluded: np.ndarray | int) -> None:
        self.features = np.vstack([self.features, features])
        self.concluded = np.append(self.concluded, concluded)
        self.weights = np.append(self.weights, np.zeros(len(self.features) - len(self.weights)))

    def scores(self) -> np.ndarray:
        added = class_scores(self.features, self.concluded, self.weights, self.n_scores)
        return np.asarray(added + self.offset)

    def fit(self) -> None:
        """From the present weights. Sets `expected` and `covariance`."""
        found = newton(self._derivatives, self.weights, self.penalties)
        if not found.converged:
            self._derivatives(found.coefficients)
        self.covariance = found.covariance

    def _derivatives(self, weights: np.ndarray) -> Derivatives:
        self.weights = weights
        self.expected = self.expectation()
        slopes = self.features @ ((self.truth - self.expected) * self.row_weights).T
        gradient = slopes[np.arange(len(weights)), self.concluded]
        return Derivatives(self.log_likelihood(), gradient, self.hessian())

    def determined(self) -> float:
        """How many weights the rows, and not the ridge, have settled."""
        settled = 1 - self.penalties * np.diag(self.covariance)
        return float(settled[self.n_scores + self.n_kept :].sum())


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
        scores = score_test(self.model.covariance, shared, slope, squares, self.model.ridge)
        return np.asarray(scores.weights * np.abs(slope) / 2)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from scores, both shaped (class, row)."""
    if len(scores) == 2:  # in half the time
        odds = np.exp(np.minimum(scores[0] - scores[1], 700))
        return np.array([odds * (second := 1 / (1 + odds)), second])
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
        likelihoods = (self.expected * self.truth).sum(axis=0)
        return float(np.log(np.maximum(likelihoods, 1e-300)) @ self.row_weights)

    def sensitivities(self, concluded: int) -> np.ndarray:
        is_concluded = (np.arange(self.n_scores) == concluded)[:, np.newaxis]
        return np.asarray(self.expected[concluded] * (is_concluded - self.expected))


@dataclass
class Cox(RidgeFit):
    """It is Poisson's regression on a baseline that is estimated afresh at every step.

    That has Cox's gradient, and a Hessian that is never too small. Both need one pass only.
    """

    steps: np.ndarray = field(kw_only=True)  # the last in which each row is at risk
    weak_column_share = 0.25  # prognosis rests on many weak columns

    @classmethod
    def start(
        cls, steps: np.ndarray, status: np.ndarray, row_weights: np.ndarray, ridge: float = 0.0
    ) -> "Cox":
        truth = 1.0 * (status == EVENT)[np.newaxis]
        base = np.ones_like(truth), np.zeros(1, int), np.zeros(1)
        model = cls(truth, row_weights, *base, ridge, steps=steps)
        model.fit()
        return model

    def hazards(self, risks: np.ndarray) -> np.ndarray:
        """In each step, for a row whose score is 0."""
        leaving = np.bincount(self.steps, self.row_weights * risks)
        events = np.bincount(self.steps, self.row_weights * self.truth[0])
        return np.asarray(events / np.maximum(leaving[::-1].cumsum()[::-1], 1e-300))

    def expectation(self) -> np.ndarray:
        self.weights[0] = 0  # the baseline takes up any constant
        self._scores = self.scores()[0]
        self._hazards = self.hazards(risks := np.exp(self._scores))
        return np.asarray(risks * self._hazards.cumsum()[self.steps])[np.newaxis]

    def hessian(self) -> np.ndarray:
        return np.asarray(self.features * (self.expected * self.row_weights) @ self.features.T)

    def log_likelihood(self) -> float:
        log_hazards = self._scores + np.log(np.maximum(self._hazards, 1e-300))[self.steps]
        return float(log_hazards @ (self.row_weights * self.truth[0]))

    def sensitivities(self, concluded: int) -> np.ndarray:
        return self.expected


@dataclass
class LeastSquares(RidgeFit):
    """Of a standardised quantity. `row_weights` are `counts` over the residuals' variance.

    `truth` is the `values`, but none is more than `reach` standard deviations from its fit.
    """

    values: np.ndarray = field(kw_only=True)
    counts: np.ndarray = field(kw_only=True)
    reach: float | None = field(kw_only=True)

    @classmethod
    def start(
        cls, values: np.ndarray, counts: np.ndarray, ridge: float, reach: float | None
    ) -> "LeastSquares":
        base = np.ones((1, len(values))), np.zeros(1, int), np.zeros(1), ridge
        model = cls(values[np.newaxis], counts, *base, values=values, counts=counts, reach=reach)
        model.fit()
        return model

    def fit(self) -> None:
        """The weights and that variance in turn, which settle at once."""
        weighted, size = self.features * self.counts, self.counts.sum()
        gram, variance = weighted @ self.features.T, size / self.row_weights.sum()
        for step in range(3):
            if step and self.reach:
                residuals = self.values - self.expected
                most = self.reach * self._mean_square(residuals) ** 0.5
                self.truth = self.expected + residuals.clip(-most, most)
            self.covariance = np.linalg.inv(gram / variance + np.diag(self.penalties))
            self.weights = self.covariance @ (weighted @ (self.truth - self.offset)[0]) / variance
            self.expected = self.scores()
            left = size - (self.covariance * gram).sum() / variance
            variance = self._mean_square(self.truth - self.expected) * size / max(left, 1)
        self.covariance = np.linalg.inv(gram / variance + np.diag(self.penalties))
        self.row_weights = self.counts / variance

    def _mean_square(self, residuals: np.ndarray) -> float:
        return max(float(np.average(residuals[0] ** 2, weights=self.counts)), LEAST_RESIDUAL)

    def log_likelihood(self) -> float:
        return float(-self.counts.sum() / 2 * np.log(self._mean_square(self.truth - self.expected)))

    def sensitivities(self, concluded: int) -> np.ndarray:
        return np.ones_like(self.truth)
