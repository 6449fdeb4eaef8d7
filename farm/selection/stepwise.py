"""Forward selection of whole columns, each by what all its conditions add to all the scores.

Gains are in log-likelihood. The constants were chosen on half of the tables of docs/selection.md.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from farm.models.learning import MOST_PAIRED, scores_concluded
from farm.models.shortlist import Shortlist
from farm.stats.regression import BASE_RIDGE, RidgeFit, score_test

RIDGE = 5.0  # on a condition's weight; under a weak one, the picks follow the noise
NARROW_SCALE = 0.3  # of a term such as Medium beside a trend, so that a bend needs more evidence
NOVELTY = 0.1  # a feature with less of its variance unexplained is nearly a copy, and gains less
LEAST_SHARE, PAIRED_SHARE = 1e-3, 0.2  # of its column's variance, for an axis to count; to pair
LENIENCE = 0.25  # leaving out a weak column costs a classifier more than taking one of noise
PAIRS_TESTED, MOST_REFITTED, CLOSE = 5, 3, 0.6
# Many classes soon reach these, and a fit's time grows with the square of its weights.
MOST_WEIGHTS, MOST_WEIGHTS_REFITTED = 400, 120


class Step(NamedTuple):
    columns: list[int]  # one, or two that matter together
    gain: float
    model: RidgeFit  # with them


class Tested(NamedTuple):
    weights: np.ndarray  # (score, feature)
    gains: np.ndarray  # beyond chance, or else a column of many categories would always lead
    by_chance: np.ndarray


def principal_axes(degrees: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Uncorrelated sums of one column's conditions, on which a ridge is what it is on those."""
    shares = (weights / weights.sum()).astype(np.float32)
    centred = degrees - (degrees @ shares)[:, np.newaxis]
    variances, axes = np.linalg.eigh((centred * shares) @ centred.T)
    return np.asarray(axes.T[variances >= LEAST_SHARE * variances.sum()] @ centred)


def moments(model: RidgeFit) -> np.ndarray:
    """The rows' weighted residuals, and their variances: shaped (2, score concluded, row)."""
    scores = scores_concluded(model)
    variances = [model.sensitivities(score)[score] for score in scores]
    both = model.row_weights * np.array([(model.truth - model.expected)[scores], variances])
    return np.asarray(both, np.float32)


class Stepwise:
    """A column enters the `model` as one smooth effect on each score: a weighted sum of its rules.

    Two enter at once if their product is worth twice the best single column. Products are tried
    among the `paired` columns and the strongest others, unless that is None.
    """

    def __init__(
        self,
        shortlist: Shortlist,
        base: RidgeFit,
        known: Collection[int],
        paired: Collection[int] | None,
    ) -> None:
        self.model, self.chance_gain = replace(base, ridge=RIDGE), shortlist.chance_gain
        self.scores, self.has_signal = scores_concluded(base), False
        self.is_open = ~np.isin(range(len(shortlist.evidence)), list(known))
        scales = np.where(shortlist.narrow, NARROW_SCALE, 1).astype(np.float32)[:, np.newaxis]
        columns, weights = np.unique(shortlist.groups), shortlist.table.row_weights
        members = (shortlist.groups == column for column in columns)
        blocks = [principal_axes(shortlist.degrees[m] * scales[m], weights) for m in members]
        self.axes, self.columns = np.vstack(blocks), columns.repeat(list(map(len, blocks)))

        sizes = self.axes**2 @ weights
        leading = np.flatnonzero(sizes > PAIRED_SHARE * self._by_column(sizes)[self.columns])
        columns = self.columns[leading]
        order = np.lexsort((-shortlist.evidence[columns], ~np.isin(columns, list(paired or ()))))
        most = 0 if paired is None else int(MOST_PAIRED / len(self.scores) ** 0.5)
        self.paired = leading[order[:most]]
        self.model.fit()
        self.residuals, self.variances = moments(self.model)

    def gains(self) -> np.ndarray:
        """What each column would add next, by the score test."""
        return self._by_column(self._tested(self.axes).gains)

    def best_step(self, room: int) -> Step | None:
        """For at most `room` more columns. None if there is no other, or the model is full."""
        candidates = np.unique(self.columns[self.is_open[self.columns]])
        if not len(candidates) or len(self.model.rule_weights) >= MOST_WEIGHTS:
            return None
        pairs, n_axes = self._promising_pairs(), len(self.axes)
        features = np.vstack([self.axes, self.axes[pairs].prod(axis=1)])
        tested = self._tested(features)
        gains = self._by_column(tested.gains[:n_axes]).round(4)  # the first of equal columns wins
        best, *rivals = candidates[
            np.argsort(-gains[candidates], kind="stable")[:MOST_REFITTED]
        ].tolist()
        for at in np.argsort(-tested.gains[n_axes:]):
            new = [c for c in self.columns[pairs[at]].tolist() if self.is_open[c]]
            is_worth_two = tested.gains[n_axes + at] > 2 * max(gains[best], self.chance_gain + 1)
            if is_worth_two and len(new) <= room:
                return self._step(new, [n_axes + at], features, tested)
        # Far from the fit the score test is rough, so the close rivals are fitted too.
        rivals = rivals if len(self.model.rule_weights) < MOST_WEIGHTS_REFITTED else []
        close = [best, *(c for c in rivals if gains[c] > CLOSE * abs(gains[best]))]
        steps = (self._step([column], [], features, tested) for column in close)
        return max(steps, key=lambda step: round(step.gain, 4))

    def is_worthwhile(self, step: Step) -> bool:
        """Once some column has beaten the best of noise, the next need only be likely to help."""
        return step.gain > self.chance_gain * (LENIENCE if self.has_signal else 1)

    def take(self, step: Step) -> None:
        self.model, self.is_open[step.columns] = step.model, False
        self.has_signal |= step.gain > self.chance_gain
        self.residuals, self.variances = moments(self.model)

    def _step(
        self, columns: list[int], product: list[int], features: np.ndarray, tested: Tested
    ) -> Step:
        model, by_chance = replace(self.model), 0.0
        blocks = [np.flatnonzero(self.columns == column).tolist() for column in columns]
        for places in filter(None, [*blocks, product]):
            weights = tested.weights[:, places]
            lengths = np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-30)
            model.add(weights / lengths @ features[places], np.array(self.scores))
            by_chance += tested.by_chance[places].sum()
        model.fit()
        return Step(columns, _penalised(model) - _penalised(self.model) - by_chance, model)

    def _by_column(self, of_axes: np.ndarray) -> np.ndarray:
        return np.bincount(self.columns, of_axes, len(self.is_open))

    def _tested(self, features: np.ndarray) -> Tested:
        """Rao's test in each score, given the effects that this score has so far."""
        model, weights, (gains, by_chance) = self.model, [], np.zeros((2, len(features)))
        sums = self.residuals @ features.T, self.variances @ (features * features).T
        for score, variances, slopes, sizes in zip(self.scores, self.variances, *sums, strict=True):
            held = model.features[is_held := model.concluded == score]
            weighted = held * variances
            information, shared = weighted @ held.T, weighted.astype(np.float32) @ features.T
            # Under a ridge a copy seems to gain, as it halves the penalty. Without one it cannot.
            test, unshrunk = (
                score_test(np.linalg.inv(information + ridge), shared, slopes, sizes, RIDGE)
                for ridge in (np.diag(model.penalties[is_held]), BASE_RIDGE * np.eye(len(held)))
            )
            novelty = np.minimum(unshrunk.information / (NOVELTY * sizes + 1e-9), 1)
            by_chance += (expected := test.information / (test.information + RIDGE) / 2)
            gains += novelty * (test.weights * slopes / 2 - expected)
            weights.append(test.weights)
        return Tested(np.array(weights), gains, by_chance)

    def _promising_pairs(self) -> np.ndarray:
        """Of axes of two columns, not both in yet, by a test that allows for no effect so far."""
        axes, columns = self.axes[self.paired], self.columns[self.paired]
        squares, gains = axes * axes, np.zeros((len(axes), len(axes)))
        for residuals, variances in zip(self.residuals, self.variances, strict=True):
            gains += (axes * residuals @ axes.T) ** 2 / (squares * variances @ squares.T + RIDGE)
        is_open = self.is_open[columns]
        allowed = (columns[:, np.newaxis] < columns) & (is_open[:, np.newaxis] | is_open)
        best = np.argsort(-gains[allowed], kind="stable")[:PAIRS_TESTED]
        return np.asarray(self.paired[np.argwhere(allowed)[best]])


def _penalised(model: RidgeFit) -> float:
    return float(model.log_likelihood() - model.penalties @ model.weights**2 / 2)
