"""A column's rows, counted by class. The plots and the report's page both draw these counts."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from farm.data.table import Table
from farm.fuzzy.condition import degrees_of
from farm.fuzzy.variable import Variable
from farm.fuzzy.vocabulary import Vocabulary
from farm.plot.style import COLOURS

MOST_BINS, MOST_CATEGORIES = 24, 12


class Colouring(NamedTuple):
    names: list[str]
    codes: np.ndarray


class Histogram(NamedTuple):
    counts: np.ndarray  # (class, bin or category)
    edges: np.ndarray  # none for categories
    categories: list[str]
    centred: bool = False  # each bin holds the one value at its middle


def classes_of(vocabulary: Vocabulary, table: Table, target: Hashable | None) -> Colouring:
    """A quantity's classes are its strongest terms. Too many to colour are counted as one."""
    if target is None or len((variable := vocabulary[target]).terms) > len(COLOURS):
        return Colouring(["all rows"], np.zeros(len(table), int))
    degrees = degrees_of(variable.conditions, table, crisp=True)
    return Colouring(
        list(variable.terms), np.where(degrees.any(axis=0), degrees.argmax(axis=0), -1)
    )


def histogram(variable: Variable, table: Table, classes: Colouring, fewest: int = 1) -> Histogram:
    """No count lies between 0 and `fewest`, and no edge follows fewer rows than that."""
    values = table.values[variable.name]
    known = ~np.isnan(values)
    by_class = [values[known & (classes.codes == code)] for code in range(len(classes.names))]
    if not variable.centres:
        return _of_categories(variable, by_class, fewest)
    groups = [_neighbours(own, fewest) for own in by_class]
    places = np.concatenate([medians for medians, _ in groups])
    bins = min(MOST_BINS, 4 + int(np.sqrt(known.sum())))
    edges, centred = _edges(places, variable.centres, bins)
    counts = [np.histogram(medians, edges, weights=sizes)[0] for medians, sizes in groups]
    return Histogram(np.array(counts, int), edges, [], centred)


def _neighbours(values: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """The median and the size of each run of at least `fewest` sorted values."""
    ends = np.linspace(0, len(values), len(values) // fewest + 1).round().astype(int)
    return np.sort(values)[(ends[:-1] + ends[1:]) // 2], np.diff(ends)


def _edges(places: np.ndarray, centres: tuple[float, ...], bins: int) -> tuple[np.ndarray, bool]:
    """Round numbers. Evenly spaced values, such as scores and ranges, get a bin each."""
    from matplotlib.ticker import MaxNLocator

    low, high = places.min(initial=centres[0]), places.max(initial=centres[-1])
    if 2 < len(distinct := np.unique(places)) <= MOST_BINS:
        step = np.diff(distinct).min()
        steps = (distinct - distinct[0]) / step
        if high - low <= MOST_BINS * step and np.allclose(steps, steps.round()):
            first, last = np.round((np.array([low, high]) - distinct[0]) / step)
            return distinct[0] + step * (np.arange(first, last + 2) - 0.5), True
    return np.asarray(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)), False


def _of_categories(variable: Variable, by_class: list[np.ndarray], fewest: int) -> Histogram:
    counts = np.array(
        [np.bincount(own.astype(int), minlength=len(variable.terms)) for own in by_class]
    )
    totals = counts.sum(axis=0)
    commonest = np.argsort(-totals, kind="stable")[:MOST_CATEGORIES]
    shown = np.sort(commonest[totals[commonest] >= fewest])
    names, others = [variable.terms[at] for at in shown], np.delete(counts, shown, axis=1)
    counts = counts[:, shown]
    if others.any():
        names, counts = [*names, "(others)"], np.column_stack([counts, others.sum(axis=1)])
    rounded = np.where(counts < fewest, 0, (counts / fewest).round().astype(int) * fewest)
    return Histogram(rounded, np.empty(0), names)
