"""How likely a rule as strong is by chance: as a whole, and in each condition given the others."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from farm.mining.backends.rows import NONE_DERIVED, Formula
from farm.mining.rule_arrays import RuleArrays, itemset_codes
from farm.preparing.items import Items
from farm.preparing.plan import NONE
from farm.stats.fisher import NAMES, first_appearances, moments, welch_shrunk
from farm.threads import even_slices, in_threads

MOST_TESTS, FEW_TESTS = 1 << 16, 1 << 12  # in one pass over the rows; and over a small table
MANY_RULES = 4_000  # beyond these, a rule that one test has ruled out takes no further ones

# Each test's z against an adjusted baseline, from its weights, conditions and consequent.
Adjusted = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def log_p_values(
    rules: RuleArrays,
    items: Items,
    log_rivals: np.ndarray | float = 0.0,
    whole: bool = False,
    adjusted: Adjusted | None = None,
    log_relief: np.ndarray | None = None,
) -> np.ndarray:
    """The log of each rule's one-sided p-value, times its number of rivals, and at most 0.

    It is that of the weakest test, or only that of the `whole` antecedent. Each uses the rows where
    the rule's columns are known. Degrees meet by product whatever the t-norm: only then are
    independent columns uncorrelated. A single condition's test has `log_relief` fewer rivals.
    """
    left, right = rules.sides[rules.antecedents], rules.sides[rules.consequents]
    left, right = (side[:, : (side >= 0).sum(axis=1).max(initial=1)] for side in (left, right))
    log_p = np.full(len(rules), -np.inf)
    parts = [[place] for place in reversed(range(left.shape[1]))]
    parts += [list(range(left.shape[1]))] * (left.shape[1] > 1)
    parts = parts[-1:] if whole else parts
    known_left, known_right = items.known.take(left), items.known.take(right)
    for at in range(3):
        # Tests that are made together share more sums, so a part goes alone only if it rules out.
        is_open = log_p + log_rivals < 0
        is_alone = len(rules) > MANY_RULES and (at == 0 or (at == 1 and is_open.mean() < 0.5))
        stage, parts = (parts[:1], parts[1:]) if is_alone else (parts, [])
        owners, tested, weights, reliefs = [], [], [], []
        for part in stage:
            # A single condition is tested once: it is the whole rule.
            due = np.flatnonzero(is_open & (left[:, 0 if whole else part[:2][-1]] >= 0))
            inside = np.isin(np.arange(left.shape[1]), part)
            owners.append(due)
            reliefs.append(
                np.zeros(len(due)) if log_relief is None or part[1:] else log_relief[due]
            )
            conditions, known = left.take(due, 0), known_left.take(due, 0)
            tested.append(np.where(inside, conditions, NONE))
            weights.append(
                np.hstack([np.where(inside, known, conditions), known_right.take(due, 0)])
            )
        if sum(map(len, owners)):
            due = np.concatenate(owners)
            np.maximum.at(
                log_p,
                due,
                _tests(np.vstack(weights), np.vstack(tested), right[due], items, adjusted)
                - np.concatenate(reliefs),
            )
    return np.asarray(np.minimum(log_p + log_rivals, 0))


def _tests(
    weights: np.ndarray,
    tested: np.ndarray,
    concluded: np.ndarray,
    items: Items,
    adjusted: Adjusted | None,
) -> np.ndarray:
    signs, outcomes, mass = items.outcome.tested_against(items, concluded)
    if items.known.max() != NONE:  # two sides may be known by one column
        weights = np.sort(weights, axis=1)
        weights[:, 1:][np.diff(weights, axis=1) == 0] = NONE
    codes = [itemset_codes(factor, 1) for factor in (weights, tested, outcomes)]
    # Tests with the same weights come together, and among them those of the same condition.
    order = np.argsort(codes[0] << 32 | codes[1] >> 32)
    # The last of the moments is the same however its columns are divided: the first test sums it.
    products, distinct = pd.factorize((codes[0] + codes[1] + codes[2]).take(order))
    is_first, joint = first_appearances(products), np.empty(len(distinct))
    log_p, derived = np.empty(len(tested)), NONE_DERIVED
    # A unit of several rows, or of a sampling weight, is one row that fires so many times over.
    units = np.full((len(tested), int(items.unit != NONE)), items.unit, np.int32)
    if units.size:
        sources = (items.unit,) if mass == NONE else (items.unit, mass)
        derived, [mass] = derived.adding([Formula(_share_of_unit, sources)])
    factors = [np.ascontiguousarray(f) for f in (np.hstack([weights, units]), tested, outcomes)]

    def moments_of(tests: np.ndarray, needs_wxy: np.ndarray, power: int = 1) -> np.ndarray:
        w, x, y = (factor.take(tests, 0) for factor in factors)
        used = np.flatnonzero(np.bincount(np.concatenate([w, x, y], axis=None) + 1)[1:])
        used = used if mass == NONE else np.union1d(used, [mass])
        work = partial(moments, w, x, np.tile(y, power), mass, needs_wxy)
        return derived.total(items.rows, work, used, items.n_jobs)

    # On a small table, threads share the tests. On a large one they share the rows.
    most, n_jobs = (FEW_TESTS, items.n_jobs) if items.rows.cached_chunks else (MOST_TESTS, 1)
    runs = even_slices(len(order), most)
    each = in_threads(lambda run: moments_of(order[run], is_first[run]), runs, n_jobs)
    for run, sums in zip(runs, each, strict=True):
        joint[products[run][is_first[run]]] = sums[is_first[run], -1]
        sums[:, -1], some = joint[products[run]], order[run]
        if items.outcome.has_free_spread and not adjusted:
            squared = moments_of(some, np.ones(len(some), bool), power=2)
            sums[:, -1] = welch_shrunk(sums, squared[:, NAMES.index("wy")], squared[:, -1])
        z = adjusted(weights[some], tested[some], concluded[some]) if adjusted else None
        log_p[some] = items.outcome.log_p_values(sums, signs[some], items.rows.crisp, z)
    return log_p


def _share_of_unit(unit: np.ndarray, mass: np.ndarray | float = 1.0) -> np.ndarray:
    return np.asarray(mass / np.where(unit > 0, unit, 1))


def possible_itemsets(sizes: np.ndarray, longest: int) -> np.ndarray:
    """How many itemsets of 0, 1, ... `longest` items hold at most one of each of some `sizes`."""
    ways = np.zeros(longest + 1)
    ways[0] = 1
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        alike = [math.comb(count, k) * float(size) ** k for k in range(min(count, longest) + 1)]
        ways = np.convolve(ways, alike)[: longest + 1]
    return ways
