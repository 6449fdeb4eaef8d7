"""How likely a rule as strong is by chance: as a whole, and in each condition given the others."""

import math
from functools import partial

import numpy as np

from farm.compiling import in_place, inlined
from farm.mining.moments import moments
from farm.preparing.items import Items
from farm.preparing.plan import EXPECTED, NONE, RATIO
from farm.rules.arrays import RuleArrays, item_codes
from farm.threads import even_slices

MOST_TESTS = 1 << 16  # in one pass over the rows
MANY_RULES = 4_000  # beyond these, a rule that one test has ruled out takes no further ones
FINE = 1000.0  # events are taken for hits among this many trials for each expected event


def log_p_values(
    rules: RuleArrays, items: Items, log_rivals: np.ndarray | float = 0.0, whole: bool = False
) -> np.ndarray:
    """The log of each rule's one-sided p-value, times its number of rivals, and at most 0.

    It is that of the weakest test, or only that of the `whole` antecedent. Each uses the rows where
    the rule's columns are known. Degrees meet by product whatever the t-norm: only then are
    independent columns uncorrelated.
    """
    left, right = rules.sides[rules.antecedents], rules.sides[rules.consequents]
    left, right = (side[:, : (side >= 0).sum(axis=1).max(initial=1)] for side in (left, right))
    log_p = np.full(len(rules), -np.inf)
    parts = [[place] for place in reversed(range(left.shape[1]))]
    parts += [list(range(left.shape[1]))] * (left.shape[1] > 1)
    parts = parts[-1:] if whole else parts
    for stage in [parts] if len(rules) <= MANY_RULES else [parts[:1], parts[1:2], parts[2:]]:
        owners, tested, weights = [], [], []
        for part in stage:
            # A single condition is tested once: it is the whole rule.
            own = np.flatnonzero(
                (log_p + log_rivals < 0) & (left[:, 0 if whole else part[:2][-1]] >= 0)
            )
            inside = np.isin(np.arange(left.shape[1]), part)
            owners.append(own)
            tested.append(np.where(inside, left[own], NONE))
            weights.append(
                np.hstack(
                    [np.where(inside, items.known[left[own]], left[own]), items.known[right[own]]]
                )
            )
        if sum(map(len, owners)):
            own = np.concatenate(owners)
            np.maximum.at(
                log_p, own, _tests(np.vstack(weights), np.vstack(tested), right[own], items)
            )
    return np.asarray(np.minimum(log_p + log_rivals, 0))


def _tests(
    weights: np.ndarray, tested: np.ndarray, outcomes: np.ndarray, items: Items
) -> np.ndarray:
    signs, mass = np.ones(len(tested)), items.weight
    if items.baseline:  # events against those expected, for either conclusion
        signs = np.where(outcomes[:, 0] == items.outcome, 1.0, -1.0)
        outcomes, mass = (
            np.full((len(tested), 1), items.outcome + RATIO, np.int32),
            items.outcome + EXPECTED,
        )
    weights = np.sort(weights, axis=1)
    weights[:, 1:][np.diff(weights, axis=1) == 0] = NONE
    order = np.argsort(
        item_codes(weights, 1).sum(axis=1) + item_codes(outcomes, 2).sum(axis=1), kind="stable"
    )
    log_p = np.empty(len(tested))
    for run in (order[some] for some in even_slices(len(order), MOST_TESTS)):
        w, x, y = (np.ascontiguousarray(s[run], np.int32) for s in (weights, tested, outcomes))
        used = np.flatnonzero(np.bincount(np.hstack([w, x, y]).ravel() + 1)[1:])
        sums = items.rows.total(partial(moments, w, x, y, mass), used, items.n_jobs)
        tails = np.zeros(len(run))
        _fill_log_tails(tails, sums, signs[run], bool(items.baseline), items.rows.crisp)
        log_p[run] = tails
    return log_p


def possible_itemsets(groups: np.ndarray, longest: int) -> np.ndarray:
    """How many itemsets of 0, 1, ... `longest` items hold at most one item of each group."""
    ways = np.zeros(longest + 1)
    ways[0] = 1
    for size in np.unique(groups, return_counts=True)[1]:
        ways[1:] += size * ways[:-1]
    return ways


@inlined
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@inlined
def _log_fisher(k: float, a: float, b: float, n: float) -> float:
    """Fisher's exact test, extended to fractional counts through the gamma function."""
    k = min(k, a, b)
    if not k * n > a * b:
        return 0.0
    first = _log_choose(a, k) + _log_choose(n - a, min(b - k, n - a)) - _log_choose(n, b)
    term = tail = 1.0
    while k < min(a, b) and term > 1e-9 * tail:
        term *= (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
        tail += term
        k += 1
    return min(first + math.log(tail), 0.0)


@inlined
def _shape(
    mean: float, first: float, second: float, third: float, floor: float
) -> tuple[float, float]:
    """From raw moments: the variance about `mean`, and the share of 1s that is as skewed."""
    variance = max(second - 2 * mean * first + mean**2, 0.0) + floor * mean + 1e-100
    skew = (third - 3 * mean * second + 3 * mean**2 * first - mean**3) / variance**1.5
    return variance, (1 - skew / math.sqrt(4 + skew**2)) / 2


@in_place
def _fill_log_tails(log_p: np.ndarray, sums: np.ndarray, signs: np.ndarray, of_events: bool, exact: bool) -> None:
    """Fisher's test of the 0/1 table that has the same correlation, skews and effective size.

    For 0/1 degrees that is the table itself. A normal tail would be far too thin for few events.
    """
    floor = 0.0 if exact else 2e-6
    for t in range(len(sums)):
        w, wy, ww, www, wwy, wwyy, wwyyy, wx, wxy, wwx, wwxx, wwxxx = sums[t]
        excess = signs[t] * (wxy - wx * wy / w)
        if not (excess > floor * wxy and www > 0):
            continue
        size = ww**3 / www**2
        x_variance, x_share = _shape(wx / w, wwx / ww, wwxx / ww, wwxxx / ww, floor)
        x_share = x_share if signs[t] > 0 else 1 - x_share
        if of_events:
            y_variance, y_share, size = max(wy / w, wwy / ww), wy / w / FINE, size * FINE
        else:
            y_variance, y_share = _shape(wy / w, wwy / ww, wwyy / ww, wwyyy / ww, floor)
        spread = size * x_share * (1 - x_share) * y_share * (1 - y_share)
        both = size * x_share * y_share + excess * math.sqrt(
            spread / (ww * x_variance * y_variance)
        )
        log_p[t] = _log_fisher(both, size * x_share, size * y_share, size)
