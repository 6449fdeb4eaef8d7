"""The order of rules, best first."""

import numpy as np

from farm.rules.arrays import RuleArrays

DIGITS = 6  # beyond these, a difference may be rounding, which would follow the order of the rows


def rounded(values: np.ndarray) -> np.ndarray:
    """To `DIGITS` significant digits or so, with NaN as the worst."""
    fraction, exponent = np.frexp(np.where(np.isnan(values), -np.inf, values))
    return np.asarray(np.ldexp(fraction.round(DIGITS), exponent))


def best_first(rules: RuleArrays, merit: np.ndarray, top: int | None = None) -> np.ndarray:
    """Rule numbers by merit, then support, then brevity, then the order of the table's columns."""
    merit, chosen = rounded(merit), np.arange(len(rules))
    if top is not None and top < len(rules):
        chosen = np.flatnonzero(merit >= np.partition(merit, -top)[-top])
    rules = rules.take(chosen).compacted()
    place = np.empty(len(rules.sides), np.int64)
    place[np.lexsort([*rules.sides.T[::-1], rules.side_lengths])] = np.arange(len(place))
    by_sides = place[rules.antecedents] * len(place) + place[rules.consequents]
    return chosen[np.lexsort([by_sides, -rounded(rules.both), -merit[chosen]])[:top]]


def best_of_each_consequent(rules: RuleArrays, merit: np.ndarray, most: int) -> np.ndarray:
    """As `best_first`, but with only the `most` best for each conclusion."""
    merit, near = np.where(np.isnan(merit), -np.inf, merit), np.ones(len(rules), bool)
    for consequent in np.flatnonzero(np.bincount(rules.consequents) > most):
        own = np.flatnonzero(rules.consequents == consequent)
        last = np.partition(merit[own], -most)[-most]
        near[own] = np.isclose(merit[own], last, 10.0 ** (1 - DIGITS), 0) | (merit[own] > last)
    chosen = np.flatnonzero(near)
    order = chosen[best_first(rules.take(chosen), merit[chosen])]
    return np.asarray(order[first_of_each(rules.consequents[order], most)])


def first_of_each(groups: np.ndarray, most: int) -> np.ndarray:
    """Whether each entry is among the first `most` of its group."""
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups), int)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places < most
