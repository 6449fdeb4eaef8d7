"""A regression of one conclusion on rules' degrees, fitted in passes over rows wherever they are.

It is logistic or, for time to an event, Poisson's on the events that the baseline expects.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from farm.mining.candidates import Candidates
from farm.mining.counting import PRODUCT, SQUARES
from farm.mining.members import by_length, fire_in, padded
from farm.mining.rows import TiledRows
from farm.preparing.items import Items
from farm.preparing.plan import EXPECTED

RIDGE = 0.05  # keeps a rule with no counterexample, or a term that others imply, finite
MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 30, 3.0, 0.05
LEAST_NEW = 1e-3  # share of a rule's variance that the others must leave; less is rounding


class Model(NamedTuple):
    """Rows of columns, whose products are: the outcome, its mass or exposure, and the features."""

    members: np.ndarray
    of_events: bool
    coefficients: np.ndarray

    def on(self, rows: TiledRows) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The features, the residuals, their variances, and the log-likelihood."""
        fired = fire_in(rows, self.members)
        outcome, mass, features = fired[0], fired[1], fired[2:]
        scores = np.clip(self.coefficients.astype(np.float32) @ features, -30, 30)
        odds = np.exp(scores)
        if self.of_events:
            expected = variances = cost = mass * odds
        else:
            outcome, expected = outcome * mass, mass * odds / (1 + odds)
            variances, cost = expected / (1 + odds), mass * np.log1p(odds)
        return (
            features,
            outcome - expected,
            variances,
            float((outcome * scores - cost).sum(dtype=float)),
        )

    def slopes(self, rows: TiledRows) -> np.ndarray:
        """The Hessian, with the gradient as one more row and the log-likelihood in another."""
        features, residuals, variances, likelihood = self.on(rows)
        sums = np.vstack([features * variances, residuals]) @ features.T
        return np.vstack([sums, np.full(len(features), likelihood)], dtype=float)

    def against(
        self, groups: list[tuple[np.ndarray, Candidates]], used: np.ndarray, rows: TiledRows
    ) -> np.ndarray:
        """Rules' sums with each feature's variances and the residuals, then their own variance."""
        features, residuals, variances, _ = self.on(rows)
        rows = rows.in_degrees(used)
        values, alone = (
            rows.beside(np.vstack([features * variances, residuals])),
            rows.beside(variances[None]),
        )
        sums = np.empty((len(features) + 2, sum(len(places) for places, _ in groups)))
        for places, candidates in groups:
            sums[:-1, places] = rows.count_against(candidates, PRODUCT, values)
            sums[-1:, places] = rows.count_against(candidates, SQUARES, alone)
        return sums


@dataclass(frozen=True)
class Regression:
    items: Items
    model: Model
    covariance: np.ndarray
    likelihood: float  # less the ridge's penalty
    dispersion: float  # below 1 for an outcome whose degrees vary less than 0s and 1s do

    @classmethod
    def start(cls, items: Items, conclusion: Sequence[int]) -> "Regression":
        """With a constant and the adjusting columns, in the rows where all of these are known."""
        plan, known, adjusting = items.plan, items.known[list(conclusion)].tolist(), range(0)
        if plan:
            known += plan.known_columns(plan.adjusting).tolist()
            adjusting = range(*plan.starts[2:])
        known = sorted(set(known) - {-1})
        if items.baseline:
            outcome, mass = [items.outcome, *known], [items.outcome + EXPECTED, *known]
        else:
            outcome, mass = list(conclusion), [items.weight, *known]
        members = padded([outcome, mass, [], *([column] for column in adjusting)])
        coefficients, dispersion = np.zeros(len(members) - 2), 1.0
        if not items.baseline:
            total, first, second = items.rows.total(
                partial(_outcome_sums, members[:2]), _used(members), items.n_jobs
            )
            mean = float(np.clip(first / max(total, 1e-300), 1e-9, 1 - 1e-9))
            coefficients[0] = np.log(mean / (1 - mean))
            dispersion = float(
                np.clip((second / max(total, 1e-300) - mean**2) / (mean * (1 - mean)), 0.05, 1)
            )
        return cls(
            items, Model(members, bool(items.baseline), coefficients), np.empty(0), 0, dispersion
        )._fitted()

    def tests(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each rule, the z of its score test, and the step that adding it would begin with."""
        used = _used(members)
        work = partial(self.model.against, by_length(members), used)
        sums = self.items.rows.total(
            work, np.union1d(used, _used(self.model.members)), self.items.n_jobs
        )
        shared, slopes, own = sums[:-2], sums[-2], sums[-1]
        explained = self.covariance @ shared
        new = own - (explained * shared).sum(axis=0)
        sizes = np.where(new > LEAST_NEW * own, slopes / (np.abs(new) + RIDGE), 0)
        z = np.sign(sizes) * np.sqrt(sizes * slopes / self.dispersion)
        return z, np.vstack([-explained * sizes, sizes]).T

    def adding(self, rule: np.ndarray, step: np.ndarray) -> "Regression":
        members = padded([*self.model.members.tolist(), rule.tolist()])
        coefficients = np.r_[self.model.coefficients, 0] + _shortened(step)
        return replace(self, model=Model(members, self.model.of_events, coefficients))._fitted()

    def _fitted(self) -> "Regression":
        """Newton's method, which steps half way back wherever it went downhill."""
        model, best = self.model, None
        penalties = np.r_[1e-9, np.full(len(model.coefficients) - 1, RIDGE)]
        for _ in range(MOST_STEPS):
            sums = self.items.rows.total(model.slopes, _used(model.members), self.items.n_jobs)
            likelihood = sums[-1, 0] - penalties @ model.coefficients**2 / 2
            if best and likelihood < best.likelihood - CLOSE_ENOUGH - 1e-6 * abs(likelihood):
                model = model._replace(
                    coefficients=(model.coefficients + best.model.coefficients) / 2
                )
                continue
            gradient = sums[-2] - penalties * model.coefficients
            covariance = np.linalg.inv(sums[:-2] + np.diag(penalties + 1e-6 * np.diag(sums[:-2])))
            best, step = (
                replace(self, model=model, covariance=covariance, likelihood=likelihood),
                covariance @ gradient,
            )
            model = model._replace(coefficients=model.coefficients + _shortened(step))
            # So near the top that one more step lands on it, and needs no pass to check.
            if (left := gradient @ step) < CLOSE_ENOUGH + 1e-5 * abs(likelihood):
                return replace(best, model=model, likelihood=likelihood + left / 2)
        assert best is not None
        return best


def _outcome_sums(members: np.ndarray, rows: TiledRows) -> np.ndarray:
    outcome, mass = fire_in(rows, members).astype(float)
    return np.array([mass.sum(), mass @ outcome, mass @ outcome**2])


def _used(members: np.ndarray) -> np.ndarray:
    return np.unique(members[members >= 0])


def _shortened(step: np.ndarray) -> np.ndarray:
    return np.asarray(step / max(1.0, np.abs(step).max() / LONGEST_STEP))
