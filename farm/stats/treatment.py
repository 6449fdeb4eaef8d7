"""A treatment's odds or hazard ratio in many groups at once, allowing for the other columns.

Each row's prognosis, and its chance of being treated, are regressions on broken lines of the
columns. The effect is judged by (treated - chance) x (outcome - expectation), which has no bias if
either of the two is right. A group's ratio is a weighted regression on the arm, with the prognosis
as an offset, and its variance is the sandwich.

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
from typing import Any, NamedTuple

import numpy as np

from farm.compiling import in_place
from farm.schema.census import quantiles, tally
from farm.schema.status import EVENT
from farm.schema.table import Table, blocks, sample_rows
from farm.stats.kaplan_meier import at_risk
from farm.stats.regression import Logistic, Parabola, RidgeFit, expit
from farm.wording import Z_95

MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 40, 2.0, 1e-7
QUANTILES = (0.01, 0.1, 0.25, 0.42, 0.58, 0.75, 0.9, 0.99)  # at which a line bends
FITTED_ROWS = 20_000  # errors in the two fits only meet as a product, so a sample is enough
MOST_COLUMNS, MOST_CATEGORIES = 60, 30
FIRST_RIDGE, TREATMENT_RIDGE = 2.0, 0.01
PRIOR_TERMS, PRIOR_SQUARES = 0.5, 0.01  # which keep each ridge finite
ALPHA, MOST_MODIFIERS = 0.05, 4


class Cells(NamedTuple):
    """Sums shaped (group, arm, level, status), with the control first.

    A level is a band of prognosis or, for a time, the last step in which a row is at risk.
    """

    patients: np.ndarray
    balanced: np.ndarray  # by the overlap weights, for risks
    balanced_squares: np.ndarray
    weighted: np.ndarray  # by the weights of the regression
    tilted: np.ndarray  # those, times any relative hazard
    tilted_squares: np.ndarray  # their squares, times the same

    @property
    def effective(self) -> np.ndarray:
        """`balanced`, scaled in each arm to the unweighted patients who would tell as much."""
        total, squares = (sums.sum(axis=(2, 3), keepdims=True) for sums in self[1:3])
        return np.asarray(self.balanced * total / np.maximum(squares, 1e-300))


@in_place
def add_rows(sums: Any, marks: Any, cells: Any, values: Any, rows: Any) -> None:
    """For each group, the values of its marked rows. `sums` are shaped (group, cell, value).

    `rows` is room for as many places as there are rows.
    """
    for group in range(len(marks)):
        n = 0
        for row in range(len(cells)):  # with no branch, which would be mispredicted
            rows[n] = row
            n += marks[group, row]
        for at in range(n):
            row = rows[at]
            for value in range(values.shape[1]):
                sums[group, cells[row], value] += values[row, value]


@np.errstate(all="ignore")
def odds_ratios(sums: np.ndarray, squares: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """With their 95% limits, shaped (3, group). Unweighted and with no offsets, it is Woolf's."""
    sizes, cases, squares = sums.sum(axis=3), sums[..., EVENT].sum(axis=2), squares.sum(axis=3)
    total = sizes.sum(axis=2)
    shifts, shares = _shifts(sizes, offsets, cases, squares.sum(axis=2) / total)
    spread = shares * (1 - shares)
    variances = (squares * spread).sum(axis=2) / (sizes * spread).sum(axis=2) ** 2
    varies = (cases.sum(axis=1) > 0) & (cases < total * (1 - 1e-9)).any(axis=1)
    return _with_limits(
        shifts[:, 1] - shifts[:, 0], np.where(varies, variances.sum(axis=1), np.nan)
    )


@np.errstate(all="ignore")
def hazard_ratios(cells: Cells) -> np.ndarray:
    """With their 95% limits, shaped (3, group). Tied events are at risk for half of their step."""
    gone = np.maximum(0.5 - 0.5 / cells.patients[..., EVENT].sum(axis=1, keepdims=True), 0)
    sizes, squares = (at_risk(sums) - gone * sums[..., EVENT] for sums in cells[4:])
    events = cells.weighted[..., EVENT] * (sizes > 0).all(axis=1, keepdims=True)
    both, sizes = events.sum(axis=1), np.maximum(sizes, 1e-300)
    mean_weight = (squares[:, :, 0] / sizes[:, :, 0]).mean(axis=1)
    offsets = np.log(sizes[:, 1]) - np.log(sizes[:, 0])
    shifts, shares = _shifts(both, offsets, events[:, 1].sum(axis=1), mean_weight)
    information, weights = both * shares * (1 - shares), squares / sizes
    noise = information * ((1 - shares) * weights[:, 1] + shares * weights[:, 0])
    return _with_limits(shifts, noise.sum(axis=1) / information.sum(axis=1) ** 2)


def _shifts(
    sizes: np.ndarray, offsets: np.ndarray, seen: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What must be added to log odds along the last axis to expect those `seen`; and the shares.

    Where none or all were seen, half a row of that mean `weight` stands in, as in Haldane's ratio.
    """
    total, shifts = sizes.sum(axis=-1), np.zeros(seen.shape)
    half = np.minimum(weight, total) / 2
    seen = np.select([seen < 1e-9 * total, seen > (1 - 1e-9) * total], [half, total - half], seen)
    for _ in range(MOST_STEPS):
        shares = expit(offsets + shifts[..., np.newaxis])
        expected, slope = (sizes * shares).sum(axis=-1), (sizes * shares * (1 - shares)).sum(-1)
        # Newton's method on the log odds of the sum, which is nearly a straight line.
        gap = np.log(seen / (total - seen) * (total - expected) / expected)
        step = (gap * expected * (1 - expected / total) / slope).clip(-LONGEST_STEP, LONGEST_STEP)
        shifts += step
        if not (np.abs(step) > CLOSE_ENOUGH).any():
            break
    return shifts, shares


def _with_limits(logs: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(logs + np.multiply.outer([0, -Z_95, Z_95], np.sqrt(variances))))


# A fit with no feature, of some rows with some weights. Its last score is that of the event.
NullModel = Callable[[np.ndarray, np.ndarray], RidgeFit]


@dataclass(frozen=True, eq=False)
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
            knots = np.unique(quantiles(*tally(values, table.weights), QUANTILES))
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


Terms = dict[Line, list[np.ndarray]]  # in the rows that are fitted


class Allowance(NamedTuple):
    """Each array has a value for each row."""

    prognosis: np.ndarray  # its log odds or log hazard, less the treatment's part
    propensity: np.ndarray  # its chance of being treated
    contrast: np.ndarray  # treated, less that chance as tilted to the arm that varies more
    score: np.ndarray  # over its information, its log ratio up to a constant, with much noise
    information: np.ndarray
    third_moment: np.ndarray  # of the score
    used: list[str]  # the columns that were allowed for
    unequal: list[str]  # those in which the arms differ by more than chance, the plainest first


def allow_for_columns(
    table: Table,
    treated: np.ndarray,
    events: np.ndarray,
    null_model: NullModel,
    design_effect: float,
) -> Allowance:
    rows, weights = _sample(table, 2 * treated + events)
    sample, weights, n_columns = table[rows], weights / design_effect, len(table.schema.predictors)
    share = float(np.average(treated, weights=table.row_weights))
    arms, outcome = treated - share, null_model(rows, weights)
    names = _screened(sample, np.array([arms[rows], _residuals(outcome)]), weights)
    lines = (Line.of(name, sample) for name in names)
    terms = {line: line.terms(sample.values[line.name]) for line in lines}

    spread = share * (1 - share) * weights
    unequal = _standing_out(terms, arms[rows] * weights, spread, n_columns)
    odds = np.full(len(table), np.log(share / (1 - share)))
    if unequal:
        choice = Logistic.start(treated[rows].astype(int), 2, weights)
        slopes = _fit_by_evidence(choice, _blocks(terms))
        odds = _base(choice) + _effects(terms, slopes, table)
    propensity = expit(odds)

    # One step from a constant ratio is far off where the ratio differs much, and by how far
    # depends on the prognosis. So the columns that plainly change it get an effect on it.
    slopes = _fit_by_evidence(outcome, _blocks(terms), arms[rows])
    contrast = (treated - propensity)[rows]
    scores, spread = contrast * _residuals(outcome), contrast**2 * _variances(outcome)
    changing = _standing_out(terms, scores * weights, spread * weights, n_columns)
    modifiers = {line: terms[line] for line in changing[:MOST_MODIFIERS]}
    if modifiers:
        products = [arms[rows] * block for block in _blocks(modifiers)]
        outcome = null_model(rows, weights)
        slopes = _fit_by_evidence(outcome, [*_blocks(terms), *products], arms[rows])
    prognosis = _base(outcome) + _effects(terms, slopes, table)
    log_ratios = slopes[-1] + _effects(modifiers, slopes[sum(map(len, _blocks(terms))) :], table)

    whole = null_model(np.arange(len(table)), table.row_weights)
    whole.offset = _in_last_score(whole, prognosis + arms * log_ratios - _base(whole))
    whole.fit()
    variances = _variances(whole)
    levels, changes = prognosis - prognosis.mean(), log_ratios - log_ratios.mean()
    tilts = np.array([levels, changes])
    # Centred so, the scores do not move with a small error in the prognosis.
    tilt = Logistic.start(treated[rows].astype(int), 2, weights * variances[rows], FIRST_RIDGE)
    tilt.offset, tilt.weights = _in_last_score(tilt, odds[rows]), np.zeros(2)
    tilt.add(tilts[:, rows], np.ones(len(tilts), int))
    tilt.fit()
    contrast = treated - expit(odds + _base(tilt) + tilt.rule_weights @ tilts)
    information = contrast**2 * variances
    lean = 1 - 2 * whole.expected[-1] * (whole.n_scores - 1)  # which is 1 for Poisson's counts
    return Allowance(
        prognosis,
        propensity,
        contrast,
        contrast * _residuals(whole) + information * changes,
        information,
        contrast * information * lean,
        names,
        [line.name for line in unequal],
    )


def _sample(table: Table, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit, with weights that make up for the others and add up to their evidence."""
    rows = sample_rows(len(table), FITTED_ROWS, strata=strata)
    factors = np.bincount(strata)[strata[rows]] / np.bincount(strata[rows])[strata[rows]]
    return rows, table.row_weights[rows] * factors * (factors.sum() / (factors @ factors))


def _blocks(terms: Terms) -> list[np.ndarray]:
    return [block for some in terms.values() for block in some]


def _effects(terms: Terms, coefficients: np.ndarray, table: Table) -> np.ndarray:
    """In every row, by as many of the first coefficients as there are terms."""
    total = np.zeros(len(table))
    for line, some in terms.items():
        first, coefficients = np.split(coefficients, [sum(map(len, some))])
        total += line.effect(table.values[line.name], first)
    return total


def _residuals(fit: RidgeFit) -> np.ndarray:
    return np.asarray(fit.truth[-1] - fit.expected[-1])


def _variances(fit: RidgeFit) -> np.ndarray:
    return np.asarray(fit.sensitivities(fit.n_scores - 1)[-1])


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


def _standing_out(
    terms: Terms, scores: np.ndarray, variances: np.ndarray, n_columns: int
) -> list[Line]:
    """By a score test of each block of terms, with Bonferroni's correction. The plainest first."""
    found = dict.fromkeys(terms, 0.0)
    for line, some in terms.items():
        needed = -NormalDist().inv_cdf(ALPHA / n_columns / len(some))
        for block in filter(len, some):
            block = block - np.average(block, 1, variances, keepdims=True)
            noise = block * variances @ block.T
            z = Parabola((), noise, block @ scores, noise).joint_z
            found[line] = max(z - needed, found[line])
    return sorted(filter(found.__getitem__, found), key=lambda line: -found[line])
