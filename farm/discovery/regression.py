"""A regression of one conclusion on rules' degrees, fitted in passes over rows wherever they are.

It is logistic or, for time to an event, Poisson's on the events that the baseline expects. With
that baseline estimated afresh in turn, as Breslow's is, the fit is Cox's. A Gaussian one is
weighted least squares, whose response comes already multiplied by its weight.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from farm import lanes
from farm.compiling import in_place
from farm.discovery.broken_lines import FIRST_RAMP, Line, line_sums, located
from farm.lanes import CHUNK_BYTES, LANES
from farm.mining.backends.rows import FIRST_DERIVED, NONE_DERIVED, Derived, Formula, Rows, TiledRows
from farm.mining.candidates import Candidates, by_length, fire, lengths, padded
from farm.mining.counting import PRODUCT, SQUARES, count_tiles, empty_chunks
from farm.mining.rule_arrays import distinct_itemsets
from farm.preparing.items import Items
from farm.preparing.plan import NONE
from farm.stats.regression import (
    Derivatives,
    Family,
    Feature,
    Parabola,
    features_of,
    newton,
    newton_step,
    score_test,
    shortened,
)
from farm.threads import even_slices

# The columns after the features and then each feature times the row's variance.
RESIDUAL, LIKELIHOOD, N_OTHERS = range(3)
MOST_SCORE = 30.0
_KINDS = {family: kind for kind, family in enumerate(Family)}  # a kernel takes no enum
_BINOMIAL, _GAUSSIAN = _KINDS[Family.BINOMIAL], _KINDS[Family.GAUSSIAN]
MANY_FEATURES, RULES_AT_ONCE = 24, 512  # from so many features, a matrix product is faster
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


def row_values(
    rows: TiledRows,
    members: np.ndarray,
    coefficients: np.ndarray,
    family: Family,
    offsets: np.ndarray | None = None,
) -> np.ndarray:
    """`members` are rows of columns, whose products are the outcome, its mass and the features.

    `offsets` are tiles whose first column adds to the score.
    """
    n_blocks, _, chunks, _ = rows.tiles.shape
    values = empty_chunks(n_blocks, 2 * len(coefficients) + N_OTHERS, chunks, reused=True)
    addresses = rows.tiles.ctypes.data, values.ctypes.data, _LANE_NUMBERS.ctypes.data
    sizes = rows.n_rows, n_blocks, *rows.tiles.strides[:2], values.strides[0]
    slopes = np.concatenate([(0, 0), coefficients], dtype=np.float32)
    added = (0, 0) if offsets is None else (offsets.ctypes.data, offsets.strides[0])
    _fill(addresses, sizes, added, rows.placed(members), slopes, _KINDS[family])
    return values


@in_place
def _fill(
    addresses: Any, sizes: Any, added: Any, members: np.ndarray, slopes: np.ndarray, kind: int
) -> None:
    tiles, values, numbers = addresses
    n_rows, n_blocks, block_bytes, stride, values_bytes = sizes
    zeros, ones, n_features = lanes.filled(0), lanes.filled(1), len(members) - 2
    for block in range(n_blocks):
        for place in range(0, stride, CHUNK_BYTES):
            source, out = tiles + block * block_bytes + place, values + block * values_bytes + place
            real = lanes.clipped(
                lanes.subtract(lanes.filled(n_rows), lanes.load(numbers)), zeros, ones
            )
            n_rows -= LANES
            score = lanes.load(added[0] + block * added[1] + place) if added[0] else zeros
            for row in range(len(members)):
                fired = real
                for column in members[row]:
                    if column >= 0:
                        fired = lanes.multiply(fired, lanes.load(source + column * stride))
                # The outcome and its mass wait where the last two columns will go.
                lanes.store(out + (row - 2 if row > 1 else 2 * n_features + row) * stride, fired)
                score = lanes.multiply_add(lanes.filled(slopes[row]), fired, score)
            others = out + 2 * n_features * stride
            outcome, mass = lanes.load(others), lanes.load(others + stride)
            if kind == _GAUSSIAN:
                expected, variance = lanes.multiply(mass, score), mass
                cost = lanes.multiply(expected, lanes.multiply(score, lanes.filled(0.5)))
            else:
                score = lanes.clipped(score, lanes.filled(-MOST_SCORE), lanes.filled(MOST_SCORE))
                odds = lanes.exp(score)
                expected = variance = cost = lanes.multiply(mass, odds)
                if kind == _BINOMIAL:
                    outcome, total = lanes.multiply(outcome, mass), lanes.add(ones, odds)
                    expected = lanes.divide(expected, total)
                    variance = lanes.divide(expected, total)
                    cost = lanes.multiply(mass, lanes.log(total))
            for feature in range(out, out + n_features * stride, stride):
                lanes.store(
                    feature + n_features * stride, lanes.multiply(lanes.load(feature), variance)
                )
            lanes.store(others + RESIDUAL * stride, lanes.subtract(outcome, expected))
            likelihood = lanes.subtract(lanes.multiply(outcome, score), cost)
            lanes.store(others + LIKELIHOOD * stride, likelihood)


RIDGE = 0.05  # keeps a rule with no counterexample, or a term that others imply, finite

CLOSE_ENOUGH, LEAST_DISPERSION = 0.05, 0.05
UNEVEN_NOISE = 1.2  # times the mean, since the noise of ranks is greater in some rows than others
LEAST_NEW = 1e-3  # share of a rule's variance that the others must leave; less is rounding
# Estimates of the baseline hazard, and the change in its log that ends them.
MOST_BASELINES, SETTLED = 12, 0.01
NO_RULES = np.empty((0, 1), np.int32)
Groups = list[tuple[np.ndarray, Candidates]]


class Model(NamedTuple):
    """Rows of columns, whose products are: the outcome, its mass or exposure, and the features."""

    members: np.ndarray
    family: Family
    coefficients: np.ndarray
    derived: Derived = NONE_DERIVED
    ridge: float = RIDGE
    lines: tuple[Line, ...] = ()  # of the features, those that are summed a line at a time

    def _places(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """Among the features: of those on no line, and of each line's."""
        alone = np.where(lengths(self.members[2:]) == 1, self.members[2:].max(axis=1), -1)
        place = {column: at for at, column in enumerate(alone.tolist())}
        lined = [np.array([place[f] for f in line.features]) for line in self.lines]
        return np.setdiff1d(np.arange(len(self.coefficients)), np.concatenate(lined)), lined

    def _values(self, rows: TiledRows) -> tuple[np.ndarray, np.ndarray | None]:
        """The `row_values` of the features on no line; and where the rows lie on the lines."""
        if not self.lines:
            return row_values(rows, self.members, self.coefficients, self.family), None
        plain, lined = self._places()
        places = located(rows, self.lines, [self.coefficients[some] for some in lined])
        members = self.members[np.r_[0, 1, plain + 2]]
        return row_values(rows, members, self.coefficients[plain], self.family, places), places

    def total(
        self, rows: Rows, work: Callable[..., np.ndarray], also: np.ndarray, n_jobs: int
    ) -> np.ndarray:
        """Of `work(used, rows)`, which reads the model's columns and `also` some others."""
        sources = [column for line in self.lines for column in line.columns]
        used = np.unique(np.concatenate([also, self.members, sources], axis=None)).astype(int)
        used = used[(used >= 0) & (used < FIRST_RAMP)]
        return self.derived.total(rows, partial(work, used), used, n_jobs)

    def sums(self, groups: Groups, used: np.ndarray, rows: TiledRows) -> np.ndarray:
        """For each feature and then each rule, its sums with each feature's variances and with the
        residuals; then for a feature with the log-likelihood, and for a rule its own variance."""
        values, on_lines = self._values(rows := rows.in_degrees(used))
        n = (values.shape[1] - N_OTHERS) // 2
        sums = np.empty((n + N_OTHERS, n + sum(len(places) for places, _ in groups)))
        against = tuple(range(n, 2 * n + N_OTHERS))
        if n < MANY_FEATURES:
            sums[:, :n] = count_tiles(values, Candidates.of_single(np.arange(n)), PRODUCT, against)
            for places, rules in groups:
                sums[:-1, n + places] = rows.count_against(rules, PRODUCT, values, against[:-1])
        else:
            _fill_products(sums, groups, rows, values)
        for places, rules in groups:
            sums[-1:, n + places] = rows.count_against(rules, SQUARES, values, against[:1])
        if on_lines is None:
            return sums
        assert not groups, "Rules are tested only against a model that has no lines."
        products, crossed = line_sums(self.lines, on_lines[:, 1:], values[:, n:])
        below = np.vstack([crossed.T[:n], products, crossed.T[n:]])
        sums = np.hstack([np.vstack([sums[:n], crossed[:, :n], sums[n:]]), below])
        plain, lined = self._places()
        order = np.argsort(np.concatenate([plain, *lined]))
        return np.asarray(sums[np.r_[order, -2, -1]][:, order])

    def summed(self, rows: Rows, rules: np.ndarray, n_jobs: int) -> np.ndarray:
        return self.total(rows, partial(self.sums, by_length(rules)), rules, n_jobs)

    def residual_sums(self, groups: Groups, used: np.ndarray, rows: TiledRows) -> np.ndarray:
        values, _ = self._values(rows := rows.in_degrees(used))
        sums, residuals = np.empty(sum(len(p) for p, _ in groups)), values.shape[1] - N_OTHERS
        for places, rules in groups:
            sums[places] = rows.count_against(rules, PRODUCT, values, (residuals + RESIDUAL,))[0]
        return sums

    def by_code(self, column: int, size: int, used: np.ndarray, rows: TiledRows) -> np.ndarray:
        """For each code in a column, the events that Poisson's model expects, and those beyond."""
        values, _ = self._values(rows)
        n = (values.shape[1] - N_OTHERS) // 2
        codes = rows.tiles[:, rows.placed(np.array([column]))[0]].astype(np.intp).ravel()
        return np.array(
            [np.bincount(codes, values[:, at].ravel(), size) for at in (n, 2 * n + RESIDUAL)]
        )

    @property
    def penalties(self) -> np.ndarray:
        return np.where(np.arange(len(self.coefficients)), self.ridge, 1e-9)

    @staticmethod
    def derivatives(sums: np.ndarray) -> Derivatives:
        """From the features' `sums`. Float32 could leave the Hessian short of positive."""
        hessian = sums[:-2]
        return Derivatives(sums[-1, 0], sums[-2], hessian + np.diag(1e-6 * np.diag(hessian)))

    def fitted(self, rows: Rows, n_jobs: int) -> tuple["Model", float]:
        """Also gives the log-likelihood, less the ridge's penalty."""

        def in_one_pass(coefficients: np.ndarray) -> Derivatives:
            model = self._replace(coefficients=coefficients)
            return self.derivatives(model.summed(rows, NO_RULES, n_jobs))

        def slack(likelihood: float) -> float:
            """So near the top, one more step lands on it, and needs no pass to check."""
            return float(min(1e-4 * abs(likelihood), 0.1 * abs(likelihood) ** 0.5))

        top = newton(in_one_pass, self.coefficients, self.penalties, CLOSE_ENOUGH, slack)
        step, gain = (shortened(top.step), top.gain) if top.converged else (0, 0)
        return self._replace(coefficients=top.coefficients + step), top.likelihood + gain


@dataclass(frozen=True)
class Regression:
    items: Items
    model: Model
    dispersion: float  # below 1 for an outcome whose degrees vary less than 0s and 1s do
    likelihood: float = np.nan
    lean: float = 1.0  # how the log of a row's variance rises with its score, at the base rate
    hazard_factors: np.ndarray | None = None  # by which `refitted` has changed the baseline's
    sample_error: np.ndarray | None = None  # of the coefficients that a long table's sample gives

    @classmethod
    def start(cls, items: Items, conclusion: Sequence[int]) -> "Regression":
        """With a constant and the adjusting columns, in the rows where all of these are known."""
        plan, known, adjusting = items.plan, items.known[list(conclusion)].tolist(), range(0)
        if plan:
            known += plan.known_columns(plan.adjusting).tolist()
            adjusting = range(*plan.starts[2:])
        known = sorted(set(known) - {-1})
        family = items.outcome.family
        outcome, mass = items.outcome.regressed(items, conclusion, known)
        members = padded([outcome, mass, [], *([column] for column in adjusting)])
        coefficients, dispersion, lean = np.zeros(len(members) - 2), 1.0, 1.0
        if family is Family.BINOMIAL:
            # At even odds each variance is a quarter, so this Hessian has the outcome's moments.
            probe = Model(members[[0, 1, 2, 0]], family, np.zeros(2))
            (total, first), (_, second) = 4 * probe.summed(items.rows, NO_RULES, items.n_jobs)[:2]
            mean = float(np.clip(first / max(total, 1e-300), 1e-9, 1 - 1e-9))
            coefficients[0], lean = np.log(mean / (1 - mean)), 1 - 2 * mean
            variance = second / max(total, 1e-300) - mean**2
            dispersion = float(np.clip(variance / (mean * (1 - mean)), LEAST_DISPERSION, 1))
            if not adjusting:  # the constant is fitted already
                likelihood = first * np.log(mean) + (total - first) * np.log1p(-mean)
                return cls(
                    items, Model(members, family, coefficients), dispersion, likelihood, lean
                )
        # With little noise, what the usual ridge holds back would pass for a finding.
        ridge = RIDGE * (1 if items.outcome.additive_column(items) is None else LEAST_DISPERSION)
        model = Model(members, family, coefficients, ridge=ridge)
        start = cls(items, model, dispersion, lean=lean * (family is not Family.GAUSSIAN))
        return start.refitted() if adjusting else start.fitted()

    def tests(
        self, members: np.ndarray, given: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each rule, the z of its score test, and the step that adding it would begin with.

        With `given`, each is tested beyond some of its own columns, which may be none.
        """
        model, n, size = self.model, len(self.model.coefficients), len(members)
        longer = np.flatnonzero(given.max(axis=1) >= 0) if given is not None else np.empty(0, int)
        if given is not None:
            shorter = np.pad(given[longer], [(0, 0), (0, members.shape[1])], constant_values=-1)
            whole = np.pad(members, [(0, 0), (0, given.shape[1])], constant_values=-1)
            members = np.vstack([whole, shorter, np.hstack([given, members])[longer]])
        distinct, numbers = distinct_itemsets(members)
        rows, n_jobs = self.items.rows, self.items.n_jobs
        both = np.array([m.summed(rows, distinct, n_jobs) for m in self._with_units(model)])
        both = both.take(np.r_[:n, n + numbers], axis=2)
        of_model, both, of_given, of_both = np.split(
            both, np.cumsum([n, size, len(longer)]), axis=2
        )
        top = newton_step(model.derivatives(of_model[0]), model.coefficients, model.penalties)
        for some in both[0], of_given[0]:  # as if the fit had gone on to the very top
            some[-2] -= top.step @ some[:-2]
        sums, noisy = both[0], both[-1]
        floor, dispersion = LEAST_NEW * sums[-1], np.full(size, self.dispersion)
        if len(longer):
            first = score_test(
                top.covariance, of_given[0, :-2], of_given[0, -2], of_given[0, -1], RIDGE
            )
            overlap = of_both[0, 0] - (first.explained * sums[:-2, longer]).sum(axis=0)
            share = overlap / (first.information + RIDGE)
            both[:, :-1, longer] -= share * of_given[:, :-1]
            both[:, -1, longer] += share * (share * of_given[:, -1] - 2 * of_both[:, 0])
            # Where the given columns raise the rate, its variance is above the model's.
            dispersion[longer] *= np.maximum(1 + self.lean * first.weights, 1)
        sizes, information, explained = score_test(
            top.covariance, sums[:-2], sums[-2], sums[-1], RIDGE
        )
        if len(both) > 1:  # the sandwich
            noise = noisy[-1] - (explained * (2 * noisy[:-2] - of_model[-1, :-2] @ explained)).sum(
                axis=0
            )
            dispersion *= (np.maximum(noise, 0) + RIDGE) / (information + RIDGE)
        sizes = np.where(information > floor, sizes, 0)
        z = np.sign(sizes) * np.sqrt(sizes * sums[-2] / dispersion)
        return z, np.vstack([-explained * sizes, sizes]).T

    def adding(self, rule: np.ndarray, step: np.ndarray) -> "Regression":
        if (key := rule.tobytes()) not in self._added:
            members = padded([*self.model.members.tolist(), rule.tolist()])
            coefficients = np.r_[self.model.coefficients, 0] + shortened(step)
            model = self.model._replace(members=members, coefficients=coefficients)
            self._added[key] = replace(self, model=model).fitted()
        return self._added[key]

    def tested(self, members: np.ndarray) -> list[tuple[float, np.ndarray]]:
        """As `tests`, by rule. Findings that are chosen again mostly take the same steps."""
        keys = [rule.tobytes() for rule in members]
        if new := [at for at, key in enumerate(keys) if key not in self._tested]:
            for at, z, step in zip(new, *self.tests(members[new]), strict=True):
                self._tested[keys[at]] = z, step
        return [self._tested[key] for key in keys]

    @cached_property
    def _added(self) -> dict[bytes, "Regression"]:
        return {}

    @cached_property
    def _tested(self) -> dict[bytes, tuple[float, np.ndarray]]:
        return {}

    def including(
        self, features: Sequence[Feature], lines: Sequence[Line] = (), ridge: float = RIDGE
    ) -> "Regression":
        """With more features, and those of more lines, not yet fitted."""
        model, held = self.model, set(self.features)
        features = [*features, *((number,) for line in lines for number in line.features)]
        new = [feature for feature in dict.fromkeys(features) if feature not in held]
        model = model._replace(
            members=padded([*model.members.tolist(), *new]),
            coefficients=np.r_[model.coefficients, np.zeros(len(new))],
            ridge=ridge,
            lines=(*model.lines, *lines),
        )
        return replace(self, model=model, sample_error=None)

    @property
    def features(self) -> list[Feature]:
        return features_of(self.model.members[2:])

    def parabola(self, also: Sequence[Feature], lines: Sequence[Line] = ()) -> Parabola:
        """At this fit, in its own features and `also` others. It takes one pass."""
        wider = self.including(also, lines)
        model, plan = wider.model, self.items.plan
        rows, n_jobs, ridge = self.items.rows, self.items.n_jobs, np.diag(model.penalties)
        both = [m.derivatives(m.summed(rows, NO_RULES, n_jobs)) for m in self._with_units(model)]
        (_, gradient, hessian), noise = both[0], both[-1].hessian + self.items.design_effect * ridge
        scores = hessian @ model.coefficients + gradient
        always = wider.features[: 1 + len(plan.adjusting if plan else ())]
        return Parabola(wider.features, hessian + ridge, scores, self.dispersion * noise, always)

    def _with_units(self, model: Model) -> list[Model]:
        """It and, where rows are not units, one whose Hessian is the variance of its scores."""
        if self.items.unit == NONE:
            return [model]
        outcome, mass, *features = model.members.tolist()
        return [
            model,
            model._replace(members=padded([outcome, [*mass, self.items.unit], *features])),
        ]

    def correlations(self, few: np.ndarray, many: np.ndarray) -> np.ndarray:
        """Of some items with others, shaped (few, many)."""
        members = padded([*self.model.members[:3].tolist(), *few[:, np.newaxis].tolist()])
        model = self.model._replace(members=members, coefficients=np.zeros(1 + len(few)))
        sums = model.summed(self.items.rows, many[:, np.newaxis], self.items.n_jobs)
        n, sums = 1 + len(few), sums / sums[0, 0]
        spreads = np.sqrt(np.maximum(np.r_[np.diag(sums)[:n], sums[-1, n:]] - sums[0] ** 2, 1e-6))
        covariances = sums[1:n, n:] - np.outer(sums[0, 1:n], sums[0, n:])
        return np.asarray(covariances / np.outer(spreads[1:n], spreads[n:]))

    def residual_sums(self, members: np.ndarray) -> np.ndarray:
        """For each rule, by how much the conclusion in its rows is above what the model expects."""
        work = partial(self.model.residual_sums, by_length(members))
        return self.model.total(self.items.rows, work, members, self.items.n_jobs)

    def by_row(self, rows: TiledRows) -> np.ndarray:
        """Each row's residual and its variance, in the order of these tiles."""

        def in_order(used: np.ndarray, some: TiledRows) -> np.ndarray:
            values, _ = self.model._values(some.in_degrees(used))
            parts.append(
                values[:, [n * 2 + RESIDUAL, n]].swapaxes(0, 1).reshape(2, -1)[:, : some.n_rows]
            )
            return np.zeros(1)

        n, parts = len(self.model.coefficients), list[np.ndarray]()
        self.model.total(rows, in_order, NO_RULES, n_jobs=1)
        return np.hstack(parts) * [[1], [self.dispersion * self.items.design_effect]]

    def refitted(self) -> "Regression":
        """With a time, the baseline hazard too: that of no column misfits beside strong ones."""
        fit, items = self.fitted(), self.items
        if not (risk_sets := items.outcome.risk_sets(items)):
            return fit
        column, hazard = risk_sets
        levels, steps = np.unique(hazard, return_inverse=True)
        outcome, exposure, *features = self.model.members.tolist()
        derived, exposure = self.model.derived, [c for c in exposure if c < FIRST_DERIVED]
        factors = np.ones(len(levels)) if self.hazard_factors is None else self.hazard_factors
        for _ in range(MOST_BASELINES):
            work = partial(fit.model.by_code, column, len(hazard))
            by_code = fit.model.total(items.rows, work, np.array([column]), items.n_jobs)
            expected, beyond = (np.bincount(steps, sums) for sums in by_code)
            at_risk = (expected / np.maximum(levels * factors, 1e-30))[::-1].cumsum()[::-1]
            breslow = np.cumsum(
                np.maximum(expected + beyond, 0) / np.maximum(at_risk, 1e-30) * (levels > 0)
            )
            before, factors = factors, np.maximum(breslow, 1e-30) / np.maximum(levels, 1e-30)
            if np.average(np.log(factors / before) ** 2, weights=expected + 1e-30) < SETTLED**2:
                break
            lookup = Formula(partial(_looked_up, factors[steps].astype(np.float32)), (column,))
            extended, factor = derived.adding([lookup])
            members = padded([outcome, exposure + factor, *features])
            model = fit.model._replace(members=members, derived=extended)
            fit = replace(fit, model=model, hazard_factors=factors).fitted()
        return fit

    def fitted(self) -> "Regression":
        """A sample only says where to start, after which one pass over all rows mostly does."""
        model, sample, n_jobs = self.model, self.items.sample, self.items.n_jobs
        if sample:
            guess, _ = model.fitted(sample, n_jobs)
            known = np.zeros(0) if self.sample_error is None else self.sample_error
            known = np.pad(known, (0, len(model.coefficients) - len(known)))
            model = model._replace(coefficients=guess.coefficients - known)
        model, likelihood = model.fitted(self.items.rows, n_jobs)
        error = guess.coefficients - model.coefficients if sample else None
        fit = replace(self, model=model, likelihood=likelihood, sample_error=error)
        if model.lines or self.items.outcome.additive_column(self.items) is None:
            return fit
        return replace(fit, dispersion=fit._residual_dispersion())

    def _residual_dispersion(self) -> float:
        """Pearson's. Beside a strong column, that of the outcome itself would hide weaker ones."""
        items, n = self.items, len(self.model.coefficients)
        sums = self.model.summed(items.sample or items.rows, self.model.members[:1], items.n_jobs)
        left = max(1 - n * items.design_effect / items.rows.n_rows, 0.1)
        pearson = sums[-2, n] / sums[0, 0] / left
        return float(np.clip(UNEVEN_NOISE * pearson, LEAST_DISPERSION, self.dispersion))


def _fill_products(sums: np.ndarray, groups: Groups, rows: TiledRows, values: np.ndarray) -> None:
    """What counting would give, by a matrix product in each block."""
    n, blocks = len(sums) - N_OTHERS, [t.reshape(*t.shape[:2], -1) for t in (rows.tiles, values)]
    roots = (block[:n] * np.sqrt(block[n]) for block in blocks[1])  # the first feature is 1
    sums[:n, :n] = sum((root @ root.T).astype(float) for root in roots)  # BLAS works out half
    sums[n:, :n] = sum((block[2 * n :] @ block[:n].T).astype(float) for block in blocks[1])
    for places, rules in groups:
        for some in even_slices(len(places), RULES_AT_ONCE):
            members = rows.placed(rules.members(np.arange(some.start, some.stop)))
            sums[:, n + places[some]] = sum(
                (block[n:] @ fire(degrees, members, "product").T).astype(float)
                for degrees, block in zip(*blocks, strict=True)
            )


def _looked_up(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.asarray(values[codes.astype(np.intp)])
