"""Allowing for the other columns: each row's prognosis, and its chance of being treated.

Both are regressions on broken lines of the columns. A treatment's effect is then judged by
(treated - chance) x (outcome - expectation), which has no bias if either of the two is right.

References
----------
P. M. Robinson, "Root-N-consistent semiparametric regression", Econometrica 56, 1988.

F. Li, K. L. Morgan and A. M. Zaslavsky, "Balancing covariates via propensity score weighting",
Journal of the American Statistical Association 113, 2018.

D. J. C. MacKay, "Bayesian interpolation", Neural Computation 4, 1992.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from farm.schema.table import Table, blocks, sample_rows
from farm.stats.regression import Logistic, Parabola, RidgeFit

QUANTILES = (0.01, 0.1, 0.25, 0.42, 0.58, 0.75, 0.9, 0.99)  # at which a line bends
FITTED_ROWS = 20_000  # errors in the two fits only meet as a product, so a sample is enough
MOST_COLUMNS, MOST_CATEGORIES = 60, 30
FIRST_RIDGE, TREATMENT_RIDGE = 2.0, 0.01
PRIOR_TERMS, PRIOR_SQUARES = 0.5, 0.01  # which keep each ridge finite
BALANCE_ALPHA = 0.05

# A fit with no feature, of some rows with some weights. Its last score is that of the event.
NullModel = Callable[[np.ndarray, np.ndarray], RidgeFit]


@dataclass(frozen=True)
class Line:
    """A column's effect: a step from each knot to the next, or one for each category."""

    name: str
    knots: np.ndarray  # or the common categories
    is_categorical: bool
    has_gaps: bool

    @classmethod
    def of(cls, name: str, table: Table) -> "Line":
        values, is_categorical = table.values[name], table.schema[name].is_categorical
        known, weights = values[values == values], table.row_weights[values == values]
        if is_categorical or not len(known):
            sizes = np.bincount(known.astype(int), weights)
            knots = np.argsort(-sizes, kind="stable")[:MOST_CATEGORIES]
        else:
            order = np.argsort(known)
            below = weights[order].cumsum()
            knots = np.unique(known[order[below.searchsorted(np.multiply(QUANTILES, below[-1]))]])
        return cls(name, knots, is_categorical or not len(known), len(known) < len(values))

    def terms(self, values: np.ndarray) -> list[np.ndarray]:
        """Blocks of features that share a ridge: a quantity's trend, its bends, and any gaps."""
        gaps = [np.isnan(values)[np.newaxis] * 1.0] if self.has_gaps else []
        if self.is_categorical:
            return [1.0 * (values == self.knots[:, np.newaxis]), *gaps]
        ramps = (values - self.knots[:-1, np.newaxis]) / np.diff(self.knots)[:, np.newaxis]
        ramps = np.nan_to_num(ramps.clip(0, 1), nan=0.5)
        return [ramps.sum(axis=0, keepdims=True) / max(len(ramps), 1) ** 0.5, ramps, *gaps]

    def effect(self, values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The terms times their coefficients, without laying them out for every row."""
        last = np.nanmax(values, initial=0) if self.is_categorical else 0
        at = np.arange(last + 1) if self.is_categorical else self.knots
        *heights, if_missing = coefficients @ np.vstack(self.terms(np.append(at, np.nan)))
        return np.nan_to_num(np.interp(values, at, heights), copy=False, nan=if_missing)


class Scores(NamedTuple):
    """For each row."""

    prognosis: np.ndarray  # the log odds or log hazard if it were not treated
    propensity: np.ndarray  # its chance of being treated
    centre: np.ndarray  # that chance, tilted to the arm in which its outcome varies more
    residual: np.ndarray  # under one effect for all
    variance: np.ndarray
    third_moment: np.ndarray


class Allowance(NamedTuple):
    scores: Scores
    used: list[str]  # the columns that were allowed for
    unequal: list[str]  # those in which the arms differ by more than chance, the plainest first


def allow_for_columns(
    table: Table, treated: np.ndarray, events: np.ndarray, null_model: NullModel, effect: float
) -> Allowance:
    """`effect` is the design effect of rows that belong together."""
    strata = 2 * treated + events
    rows = sample_rows(len(table), FITTED_ROWS, strata=strata)
    thinning = np.bincount(strata, minlength=4) / np.bincount(strata[rows], minlength=4).clip(1)
    sample, arms = table[rows], treated[rows]
    weights = sample.row_weights * (factors := thinning[strata[rows]]) / effect
    weights *= factors.sum() / (factors @ factors)  # so that they add up to the evidence
    outcome, everyone = null_model(rows, weights), table.row_weights
    contrasts = np.array([arms - np.average(arms, weights=weights), _residuals(outcome)])
    lines = [Line.of(name, sample) for name in _screened(sample, contrasts, weights)]
    terms = [line.terms(sample.values[line.name]) for line in lines]
    unequal = _unequal(lines, terms, contrasts[0], weights, len(table.schema.predictors))

    def scored(fit: RidgeFit, coefficients: np.ndarray) -> np.ndarray:
        ends = np.cumsum([sum(map(len, some)) for some in terms], dtype=int)
        total = np.full(len(table), _base(fit))
        for line, some in zip(lines, np.split(coefficients, ends), strict=False):
            total += line.effect(table.values[line.name], some)
        return total

    blocks_of_terms = [block for some in terms for block in some]
    *slopes, shift = _fit_by_evidence(outcome, blocks_of_terms, arms)
    prognosis = scored(outcome, np.array(slopes))
    share = np.average(treated, weights=everyone)
    odds = np.full(len(table), np.log(share / (1 - share)))
    if unequal:
        choice = Logistic.start(arms.astype(int), 2, weights)
        odds = scored(choice, _fit_by_evidence(choice, blocks_of_terms))
    whole = null_model(np.arange(len(table)), everyone)
    whole.offset = _in_last_score(whole, prognosis + shift * treated - _base(whole))
    whole.fit()
    variance = whole.sensitivities(whole.n_scores - 1)[-1]
    third_moment = variance * (1 - 2 * whole.expected[-1] * (whole.n_scores - 1))
    # Centred so, the scores do not move with a small error in the prognosis.
    tilt = Logistic.start(arms.astype(int), 2, weights * variance[rows])
    tilt.offset, tilt.ridge = _in_last_score(tilt, odds[rows]), FIRST_RIDGE
    tilt.weights[:] = 0
    tilt.add((centred := prognosis - prognosis[rows].mean())[rows], 1)
    tilt.fit()
    centre = expit(odds + _base(tilt) + tilt.weights[-1] * centred)
    scores = Scores(prognosis, expit(odds), centre, _residuals(whole), variance, third_moment)
    return Allowance(scores, [line.name for line in lines], unequal)


def expit(scores: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)


def _residuals(fit: RidgeFit) -> np.ndarray:
    return np.asarray(fit.truth[-1] - fit.expected[-1])


def _base(fit: RidgeFit) -> float:
    """The event's log odds where every feature is 0. A hazard has none."""
    return float(np.diff(fit.weights[: fit.n_scores]).sum())


def _in_last_score(fit: RidgeFit, offset: np.ndarray) -> np.ndarray:
    return np.vstack([np.zeros((fit.n_scores - 1, len(offset))), offset])


def _fit_by_evidence(
    fit: RidgeFit, terms: Sequence[np.ndarray], treated: np.ndarray | None = None
) -> np.ndarray:
    """Coefficients, with the ridge on each block at which the rows are likeliest.

    A strong column is then hardly shrunk, and one that tells nothing nearly goes.
    """
    owners, first = np.repeat(np.arange(len(terms)), list(map(len, terms))), fit.n_scores
    features = np.vstack([fit.features[:0], *terms, *([] if treated is None else [treated])])
    fit.ridge = FIRST_RIDGE
    fit.add(features, np.full(len(features), first - 1))
    fit.fit()
    hessian, ridges, lines = fit.hessian(), fit.penalties, slice(first, first + len(owners))
    scores = (hessian + np.diag(ridges)) @ fit.weights
    ridges[lines.stop :] = TREATMENT_RIDGE
    for _ in range(10):
        covariance = np.linalg.inv(hessian + np.diag(ridges))
        weights = covariance @ scores
        determined = np.bincount(owners, (1 - ridges * np.diag(covariance))[lines])
        squares = np.bincount(owners, weights[lines] ** 2)
        ridges[lines] = ((determined + PRIOR_TERMS) / (squares + PRIOR_SQUARES))[owners]
    scales = np.sqrt(fit.penalties / ridges)  # so that the fit's one ridge acts as all of these
    fit.features, fit.weights = fit.features * scales[:, np.newaxis], weights / scales
    fit.fit()
    return np.asarray(fit.weights * scales)[first:]


def _screened(table: Table, contrasts: np.ndarray, weights: np.ndarray) -> list[str]:
    """Every predictor or, of very many, those that plainly go with the arm or the outcome."""
    if len(names := table.schema.predictors) <= MOST_COLUMNS:
        return names
    strengths, spreads = [], np.sqrt(contrasts**2 @ weights / weights.sum())
    for _, block in blocks(table.values, names):
        known = block == block
        block = np.where(known, block, 0)
        block -= known * (block @ weights / np.maximum(known @ weights, 1e-300))[:, np.newaxis]
        sums = np.abs(block @ (contrasts * weights).T / spreads).max(axis=1)
        strengths += (sums / np.sqrt(block**2 @ weights + 1e-300)).tolist()
    # A correlation with their codes says little of categories, and they are seldom many.
    least = np.sqrt(2 * np.log(len(names)))
    merits = np.maximum(strengths, [least * table.schema[n].is_categorical for n in names])
    best = np.argsort(-merits, kind="stable")[:MOST_COLUMNS]
    return [names[at] for at in np.sort(best[merits[best] >= least])]


def _unequal(
    lines: Sequence[Line],
    terms: Sequence[Sequence[np.ndarray]],
    contrast: np.ndarray,
    weights: np.ndarray,
    n_columns: int,
) -> list[str]:
    """By a score test of each block of terms against the arm, with Bonferroni's correction."""
    found, variance = dict[str, float](), np.average(contrast**2, weights=weights)
    for line, some in zip(lines, terms, strict=True):
        needed = -NormalDist().inv_cdf(BALANCE_ALPHA / n_columns / len(some))
        for block in filter(len, some):
            block = block - np.average(block, 1, weights, keepdims=True)
            noise = variance * (block * weights) @ block.T
            z = Parabola((), noise, block @ (weights * contrast), noise).joint_z
            found[line.name] = max(z - needed, found.get(line.name, 0))
    return sorted(filter(found.__getitem__, found), key=lambda name: -found[name])
