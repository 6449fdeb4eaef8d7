"""The threshold of findings, and their stability and optimism, from resamples of the scores.

Multiplying each row's residual by a normal draw gives scores that are normal with a known
covariance. Drawing those directly takes one pass, and does not depend on the order of the rows.

References
----------
D. Y. Lin, "An efficient Monte Carlo approach to assessing statistical significance in genomic
studies", Bioinformatics 21, 2005.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from farm.discovery.forward_selection import LEAST_REFINEMENT, MOST_FINDINGS, Z_PRODUCT, Step
from farm.discovery.regression import LEAST_NEW, Regression
from farm.fuzzy.condition import Condition
from farm.mining.candidates import padded
from farm.stats.regression import Feature, Parabola

NULL_DRAWS, MOST_CONDITIONS = 4_000, 500
# The share of runs with nothing real in which a single condition may stand out. Longer rules need
# little of the 5%, since each of their conditions must stand out.
SINGLE_ALARMS = 0.045
MIDDLE_SHARE = 0.25  # of its level, for a condition such as Medium, which sets two limits
RESAMPLES = 200  # which tell stability to 5 points, and optimism to a tenth


def level_share(condition: Condition) -> float:
    return MIDDLE_SHARE if condition.at and not condition.trend else 1


def _draws(parabola: Parabola, size: int, seed: int) -> np.ndarray:
    """Of the scores' noise, shaped (draw, feature). Rounding barely moves this root."""
    variances, axes = np.linalg.eigh(parabola.noise)
    root = (axes * np.sqrt(np.maximum(variances, 0)) @ axes.T).astype(np.float32)
    return np.random.default_rng(seed).standard_normal((size, len(root)), np.float32) @ root


def effective_tests(
    baseline: Regression, conditions: np.ndarray, shares: np.ndarray, seed: int
) -> float:
    """The number by which the least p of these conditions, for or against, must be multiplied.

    Each p is first divided by its share. Of very many conditions, some stand for all.
    """
    items = baseline.items
    names = np.array(items.group_names)[items.groups[conditions]]
    taken = np.argsort(names, kind="stable")[:MOST_CONDITIONS]
    features = [(item,) for item in conditions[taken].tolist()]
    known = [(at,) for at in np.unique(items.known[conditions[taken]]).tolist() if at >= 0]
    parabola = baseline.parabola([*known, *features]).given(known, features)
    errors = np.sqrt(np.maximum(np.diag(parabola.noise), 1e-6))
    # Fisher's test gives away half a row. In a very small group that is no normal shift.
    caution = np.minimum(0.5 * math.sqrt(baseline.dispersion) / errors, 0.2)
    z = np.abs(_draws(parabola, NULL_DRAWS, seed)) / errors - caution
    tail = np.vectorize(lambda value: math.erfc(value / math.sqrt(2)) / 2)
    least = [tail(z[:, shares[taken] == share].max(axis=1)) / share for share in set(shares[taken])]
    return float(
        0.05
        / np.quantile(np.min(least, axis=0), SINGLE_ALARMS)
        * shares.sum()
        / shares[taken].sum()
    )


def is_like(
    columns: Collection[Any], others: Collection[Any], stand_ins: Mapping[Any, Sequence[Any]]
) -> bool:
    """Whether two rules are about the same columns, but for stand-ins of the first's."""
    return len(columns) == len(others) and all(
        any(like in others for like in (column, *stand_ins.get(column, ()))) for column in columns
    )


class Contender(NamedTuple):
    sign: float  # 1 if it speaks for the regression's conclusion, and -1 if against
    needed: float  # the z at which it stands out, and adds
    margin: float  # by which its weakest test is above that


def replayed(
    path: Sequence[Step],
    contenders: Mapping[Feature, Contender],
    findings: Sequence[Feature],
    stand_ins: Mapping[int, Sequence[int]],
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For each finding, its stability and its optimism, from choosing again in each resample.

    The first is the share of resamples that choose its like. The second is how far that one's
    score is then above what these rows give, in standard errors.
    """
    items = path[-1].fit.items

    def wording(feature: Feature) -> list[str]:
        """By which all is ordered, so that the table's order of columns changes no draw."""
        return sorted(str(items.labels[item]) for item in feature)

    rules = sorted(contenders, key=wording)
    rests = [sorted(combinations(rule, len(rule) - 1), key=wording) for rule in rules]
    features = rules + sorted({rest for some in rests for rest in some} - {(), *rules}, key=wording)
    parabola = path[-1].fit.parabola(features).given([], features)
    signs, needed, margins = np.array([contenders[rule] for rule in rules]).T
    place = {feature: at for at, feature in enumerate(features)}
    shorter = padded([[place[rest] for rest in some if rest] or [-1] for some in rests])
    scores = parabola.scores + np.vstack(
        [np.zeros(len(features)), _draws(parabola, RESAMPLES, seed)]
    )
    z, weakest = signs * _tests(parabola, scores, shorter, signs)
    columns = [items.groups[list(rule)].tolist() for rule in rules]
    names = np.array([np.isin(np.unique(np.concatenate(columns)), some) for some in columns])
    stands_out = weakest - weakest[0] + margins > 0
    taken = [(place[s.chosen], np.array([s.z.get(rule, np.nan) for rule in rules])) for s in path]
    is_adjusted = bool(items.plan and items.plan.adjusting)
    chosen = _chosen(parabola, scores, stands_out, signs, needed, names, is_adjusted, taken)[1:]
    _shorten(chosen, parabola, scores[1:], stands_out[1:], signs, shorter, names)
    alike = np.array(
        [
            [is_like(items.groups[list(finding)].tolist(), others, stand_ins) for others in columns]
            + [False]
            for finding in findings
        ]
    )[:, chosen]  # (finding, resample, step)
    returns = alike.any(axis=2)
    first = np.take_along_axis(chosen, alike.argmax(axis=2).T, axis=1)
    luck = np.take_along_axis(z[1:] - z[0], first, axis=1).T
    optimism = np.maximum((luck * returns).sum(axis=1) / np.maximum(returns.sum(axis=1), 1), 0)
    return np.round(returns.mean(axis=1) * 2, 1) / 2, optimism.round(1)


def _tests(
    parabola: Parabola, scores: np.ndarray, shorter: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Shaped (2, resample, rule): the z of each whole rule, and that of its weakest test."""
    rules, information, noise = np.arange(len(shorter)), parabola.information, parabola.noise
    whole = scores[:, rules] / np.sqrt(noise[rules, rules])
    weakest = signs * whole
    for rest in shorter.T:
        share = (rest >= 0) * information[rules, rest] / information[rest, rest]
        variance = noise[rules, rules] + share * (
            share * noise[rest, rest] - 2 * noise[rules, rest]
        )
        weakest = np.minimum(
            weakest, signs * (scores[:, rules] - share * scores[:, rest]) / np.sqrt(variance)
        )
    return np.array([whole, signs * weakest])


def _chosen(
    parabola: Parabola,
    scores: np.ndarray,
    is_open: np.ndarray,
    signs: np.ndarray,
    needed: np.ndarray,
    names: np.ndarray,
    shortest_first: bool,
    taken: Sequence[tuple[int, np.ndarray]],
) -> np.ndarray:
    """Forward selection in every resample at once. Shaped (resample, step), and padded with -1.

    `names` says of each rule and column whether the one names the other. The first resample is the
    table itself, whose steps were `taken` at known z. Those correct the parabola's, which are rough
    far from its fit.
    """
    n, each = len(signs), np.arange(len(scores))
    information, scores = parabola.information[:n, :n], scores[:, :n].copy()
    sizes, inflation = np.diag(information), np.diag(parabola.noise)[:n] / np.diag(information)
    left, factors = np.tile(sizes, (len(each), 1)), np.zeros((len(each), MOST_FINDINGS, n))
    chosen, gained = np.full((len(each), MOST_FINDINGS), -1), np.zeros((len(each), 1))
    named = np.zeros((len(each), names.shape[1]), bool)
    for step in range(MOST_FINDINGS):
        z = signs * scores / np.sqrt(np.maximum(left, 1e-9) * inflation)
        if step < len(taken):
            z += np.nan_to_num(taken[step][1] - z[0])
        refines = ~(~named @ names.T)
        least = np.maximum(needed, np.sqrt(LEAST_REFINEMENT * gained) * refines) if step else 0
        adds = is_open & (z > least) & (left > LEAST_NEW * sizes)
        if not (going := adds.any(axis=1)).any():
            break
        best = np.where(adds, z - 1e4 * shortest_first * names.sum(axis=1), -np.inf).argmax(axis=1)
        if step < len(taken):
            best[0], going[0] = taken[step][0], True
        scale = going / np.sqrt(np.maximum(left[each, best], 1e-9))
        factor = information[best] - np.einsum(
            "rs,rsf->rf", factors[each, :step, best], factors[:, :step]
        )
        factors[:, step] = factor = factor * scale[:, np.newaxis]
        scores -= factor * (scores[each, best] * scale)[:, np.newaxis]
        left -= factor**2
        chosen[going, step], gained[:, 0] = best[going], gained[:, 0] + going * z[each, best] ** 2
        named[going] |= names[best[going]]
    return chosen[:, : max(1, (chosen >= 0).sum(axis=1).max())]


def _shorten(
    chosen: np.ndarray,
    parabola: Parabola,
    scores: np.ndarray,
    is_open: np.ndarray,
    signs: np.ndarray,
    shorter: np.ndarray,
    names: np.ndarray,
) -> None:
    """Take borrowed conditions from the rules chosen, as `SmoothEffects.shortened` does."""
    each = np.arange(len(chosen))[:, np.newaxis]
    inflation = np.diag(parabola.noise) / np.diag(parabola.information)
    for step, place in product(reversed(range(chosen.shape[1])), range(shorter.shape[1])):
        rule = chosen[:, step]
        rest = np.where((rule >= 0) & (shorter[rule, place] < len(signs)), shorter[rule, place], -1)
        unlike = (chosen >= 0) & (names[chosen] != names[rule, np.newaxis]).any(axis=2)
        lent = (names[chosen] & unlike[:, :, np.newaxis]).any(axis=1)
        held = np.c_[chosen, rest]
        both = (held[:, :, np.newaxis] >= 0) & (held[:, np.newaxis] >= 0)
        information = parabola.information[held[:, :, np.newaxis], held[:, np.newaxis]] * both
        row = np.linalg.inv(information + 1e-3 * np.eye(held.shape[1]))[:, step]
        z = (row * scores[each, held]).sum(axis=1) / np.sqrt(row[:, step] * inflation[rule])
        borrows = (names[rule] & ~names[rest] & lent).any(axis=1) & (signs[rule] * z < Z_PRODUCT)
        chosen[:, step] = np.where((rest >= 0) & is_open[each[:, 0], rest] & borrows, rest, rule)
