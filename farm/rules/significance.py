"""How likely a rule as strong is by chance, given every rule that the search could have found."""

import math

import numpy as np

from farm.compiling import inlined, kernel
from farm.mining.counting import PRODUCT, SQUARES
from farm.mining.members import count_members
from farm.mining.rows import Rows
from farm.rules.arrays import RuleArrays
from farm.threads import even_slices, run_all


def log_p_values(rules: RuleArrays, rows: Rows, t_norm: str, n_jobs: int) -> np.ndarray:
    """The log of each rule's one-sided p-value for independence of its two sides.

    Fuzzy sums are always taken under product: only there do independent sides have lift 1.
    """
    rules = rules.compacted()
    n, both, sums = float(rules.n_rows), rules.both, rules.side_sums
    if t_norm != "product" and not rows.crisp:
        both = count_members(rows, rules.items, PRODUCT, n_jobs)[0]
        sums = count_members(rows, rules.sides, PRODUCT, n_jobs)[0]
    a, b = rules.antecedents, rules.consequents
    as_if_crisp = _log_fisher(both, sums[a], sums[b], n, n_jobs)
    if rows.crisp:
        return as_if_crisp
    # Degrees vary less than 0s and 1s of the same mean, so that test is safe but weak. The
    # second keeps the sides' correlation, and gives each the most lopsided 0/1 form that its
    # variance allows.
    mean = sums / n
    variance = count_members(rows, rules.sides, SQUARES, n_jobs)[0] / n - mean**2
    variance = np.maximum(variance, 0) + rules.precision.relative * mean + 1e-300
    rare = variance / (variance + np.maximum(mean, 1 - mean) ** 2)
    share = np.where(mean <= 0.5, rare, 1 - rare)
    stretch = np.sqrt(rare * (1 - rare) / variance)
    matched = share[a] * share[b] + (both / n - mean[a] * mean[b]) * stretch[a] * stretch[b]
    by_variance = _log_fisher(n * matched, n * share[a], n * share[b], n, n_jobs)
    is_crisp = variance >= mean * (1 - mean)
    better_of_two = np.minimum(np.minimum(as_if_crisp, by_variance) + math.log(2), 0)
    return np.where(is_crisp[a] & is_crisp[b], as_if_crisp, better_of_two)


def possible_itemsets(groups: np.ndarray, longest: int) -> np.ndarray:
    """How many itemsets of 0, 1, ... `longest` items hold at most one item of each group."""
    ways = np.zeros(longest + 1)
    ways[0] = 1
    for size in np.unique(groups, return_counts=True)[1]:
        ways[1:] += size * ways[:-1]
    return ways


def _log_fisher(
    both: np.ndarray, a: np.ndarray, b: np.ndarray, n: float, n_jobs: int
) -> np.ndarray:
    log_p = np.empty(len(both))
    run_all(
        lambda some: _fill_log_fisher(log_p[some], both[some], a[some], b[some], n),
        even_slices(len(both), 1 << 14),
        n_jobs,
    )
    return log_p


@inlined
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@kernel
def _fill_log_fisher(
    log_p: np.ndarray, both: np.ndarray, sums_a: np.ndarray, sums_b: np.ndarray, n: float
) -> None:
    """Fisher's exact test, extended to fractional counts through the gamma function."""
    for rule in range(len(log_p)):
        a, b = min(sums_a[rule], n), min(sums_b[rule], n)
        k = min(both[rule], a, b)
        if not k * n > a * b:
            log_p[rule] = 0
            continue
        first = _log_choose(a, k) + _log_choose(n - a, min(b - k, n - a)) - _log_choose(n, b)
        term = tail = 1.0
        while k < min(a, b) and term > 1e-12 * tail:
            term *= (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
            tail += term
            k += 1
        log_p[rule] = min(first + math.log(tail), 0.0)
