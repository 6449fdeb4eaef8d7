"""Terms over a column's histogram, by class. The report's page draws the same counts."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from farm.fuzzy.condition import Variable, degrees_of
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import muted, notice, progress
from farm.plot.canvas import (
    COLOURS,
    GREY,
    axes_for,
    colour,
    figure_of,
    key,
    label,
    legend_below,
    name_rows,
    new_figure,
    styled,
)
from farm.schema.table import Table

MOST_BINS, MOST_CATEGORIES, MOST_RUNS = 24, 12, 100_000
Weighted = tuple[np.ndarray, np.ndarray]  # values, and how many rows each stands for


class Colouring(NamedTuple):
    names: list[str]
    codes: np.ndarray


class Histogram(NamedTuple):
    counts: np.ndarray  # (class, bin or category)
    edges: np.ndarray  # none for categories
    categories: list[str]
    centred: bool = False  # each bin holds the one value at its middle
    above: int = 0  # rows in a long tail beyond the last edge
    reach: tuple[float, ...] = ()  # round ends of all values, that tail's too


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
    weights = table.row_weights
    members = (known & (classes.codes == code) for code in range(len(classes.names)))
    by_class = [(values[rows], weights[rows]) for rows in members]
    if not variable.centres:
        return _of_categories(variable, by_class, fewest)
    groups = [_neighbours(*pair, fewest) if fewest > 1 else pair for pair in by_class]
    places = np.concatenate([medians for medians, _ in groups])
    bins = min(MOST_BINS, 4 + int(np.sqrt(weights[known].sum())))
    edges, centred = _edges(places, variable.centres, bins)
    reach = edges[[0, -1]] + centred * np.array([1, -1]) * (edges[1] - edges[0]) / 2
    if not centred and len(places) and (end := _before_the_tail(places, variable)) < edges[-1]:
        edges, centred = _edges(np.minimum(places, end), variable.centres, bins)
    counts = [np.histogram(medians, edges, weights=sizes)[0] for medians, sizes in groups]
    above = round(sum(sizes[medians > edges[-1]].sum() for medians, sizes in groups))
    return Histogram(np.round(counts).astype(int), edges, [], centred, above, tuple(reach.tolist()))


def round_ticks(low: float, high: float) -> list[float]:
    """A few round values from `low` to `high`."""
    ticks, slack = _locator(5).tick_values(low, high), 1e-7 * (high - low)
    return [float(tick) for tick in ticks if low - slack <= tick <= high + slack]


@cache
def _locator(bins: int) -> Any:
    from matplotlib.ticker import MaxNLocator

    return MaxNLocator(bins, steps=[1, 2, 5, 10])


def _before_the_tail(places: np.ndarray, variable: Variable) -> float:
    """Where to stop, if a few high values would squeeze the terms into a corner."""
    low, last = min(places.min(), variable.centres[0]), variable.centres[-1]
    if places.max() - low > 2 * ((end := last + (last - low) / 2) - low):
        end = max(end, float(np.quantile(places, 0.95)))
    return end if places.max() - low > 2 * (end - low) else np.inf


def _neighbours(values: np.ndarray, weights: np.ndarray, fewest: int) -> Weighted:
    """The median and the size of each run of at least `fewest` sorted values."""
    order, total = np.argsort(values), int(weights.sum())
    ends = np.linspace(0, total, min(total // fewest, MOST_RUNS) + 1).round()
    middles = np.searchsorted(np.cumsum(weights[order]), (ends[:-1] + ends[1:]) // 2, "right")
    return values[order[middles]], np.diff(ends)


def _edges(places: np.ndarray, centres: tuple[float, ...], bins: int) -> tuple[np.ndarray, bool]:
    """Round numbers. Evenly spaced values, such as scores and ranges, get a bin each."""
    low, high = places.min(initial=centres[0]), places.max(initial=centres[-1])
    if 2 < len(distinct := np.unique(places)) <= MOST_BINS:
        step = np.diff(distinct).min()
        steps = (distinct - distinct[0]) / step
        if high - low <= MOST_BINS * step and np.allclose(steps, steps.round()):
            first, last = np.round((np.array([low, high]) - distinct[0]) / step)
            return distinct[0] + step * (np.arange(first, last + 2) - 0.5), True
    return np.asarray(_locator(bins).tick_values(low, high)), False


def _of_categories(variable: Variable, by_class: list[Weighted], fewest: int) -> Histogram:
    counts = np.array(
        [np.bincount(codes.astype(int), sizes, len(variable.terms)) for codes, sizes in by_class]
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


if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_COLUMNS, MOST_NAMED_TERMS = 36, 5
PEAK = 0.8  # the height of degree 1; the terms' names stand above it


@styled()
def column_terms(
    vocabulary: Vocabulary,
    table: Any,
    column: Hashable,
    target: Hashable | None = None,
    *,
    ax: Any = None,
) -> "Figure":
    """Draw one column's terms over its histogram, or a bar for each of its categories.

    Parameters
    ----------
    vocabulary : Vocabulary
    table : DataFrame
    column : str
    target : str, optional
        The column by whose classes the bars are stacked.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> terms = farm.Fuzzifier().fit(table).vocabulary_
    >>> figure = farm.plot.column_terms(terms, table, "clump thickness", "diagnosis")
    """
    variable = vocabulary[column]
    table = _read(table, vocabulary, [variable], target)
    ax, classes = axes_for(ax, "", 3.3), classes_of(vocabulary, table, target)
    _draw(ax, variable, histogram(variable, table, classes))
    if len(classes.names) > 1:
        legend_below(ax, zip(_keys(classes), classes.names, strict=True), target)
    return figure_of(ax)


@styled()
def terms_figure(
    vocabulary: Vocabulary,
    table: Any,
    target: Hashable | None = None,
    columns: Sequence[Hashable] = (),
) -> "Figure":
    """Draw `column_terms` for several columns.

    Parameters
    ----------
    vocabulary : Vocabulary
    table : DataFrame
    target : str, optional
        The column by whose classes the bars are stacked.
    columns : sequence of str, optional
        By default the first 36 other than the target.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> terms = farm.Fuzzifier().fit(table).vocabulary_
    >>> figure = farm.plot.terms_figure(terms, table, columns=["clump thickness"])
    """
    outcome = None if target is None else vocabulary[target]
    variables = [vocabulary[name] for name in columns]
    if not variables:
        variables = [v for v in vocabulary.variables if v != outcome] or [*vocabulary.variables]
        if len(variables) > MOST_COLUMNS:
            notice(f"The plot shows the first {MOST_COLUMNS} of {len(variables):,} columns.")
        variables = variables[:MOST_COLUMNS]
    table = _read(table, vocabulary, variables, target)
    classes = classes_of(vocabulary, table, target)
    across = min(len(variables), 3 if len(variables) <= 12 else 5)
    down = -(-len(variables) // across)
    width, height = 4.3 * across, 2.7 * down + 0.6
    figure = new_figure(width, height, layout=None)  # a layout engine would draw it all twice
    for at, variable in enumerate(variables):
        row, place = divmod(at, across)
        left = 0.7 if variable.centres else 1.5
        box = 4.3 * place + left, 2.7 * (down - 1 - row) + 0.55, 3.7 - left, 1.8
        ax = figure.add_axes(tuple(np.divide(box, (width, height) * 2)))
        _draw(ax, variable, histogram(variable, table, classes))
        progress("Drawing", at + 1, len(variables))
    if len(classes.names) > 1:
        names = [label(name, 24) for name in classes.names]
        figure.legend(
            _keys(classes), names, title=label(target), loc="upper center", ncols=2 * across
        )
    return figure


def _read(table: Any, terms: Vocabulary, drawn: list[Variable], target: Hashable | None) -> Table:
    names = [variable.name for variable in drawn] + ([] if target is None else [terms[target].name])
    with muted():
        return Table.read(table, terms.schema.only(dict.fromkeys(names)), weighted=True)


def _keys(classes: Colouring) -> list[Any]:
    return [key(marker="s", color=colour(at), alpha=0.75) for at in range(len(classes.names))]


def _draw(ax: Any, variable: Variable, counted: Histogram) -> None:
    axes_for(ax, label(variable.name, 36 if variable.centres else 26))
    tops = counted.counts.cumsum(axis=0)
    for at, (counts, top) in enumerate(zip(counted.counts, tops, strict=True)):
        style = {"color": colour(at), "alpha": 0.75, "linewidth": 0}
        if variable.centres:
            ax.stairs(top, counted.edges, baseline=top - counts, fill=True, **style)
        else:
            ax.barh(range(len(counts)), counts, left=top - counts, height=0.7, **style)
    if not variable.centres:
        lines = 2 if len(counted.categories) < 7 else 1
        name_rows(ax, [label(name, 22, lines) for name in counted.categories])
        ax.set_xlabel("rows")
        ax.locator_params(axis="x", nbins=4, integer=True)
        return
    ax.set(xlim=counted.edges[[0, -1]], ylim=(0, max(tops.max(), 1) / PEAK * 1.08))
    tail = f" (not drawn: {counted.above:,} above {counted.edges[-1]:g})" if counted.above else ""
    ax.set_xlabel(("value" if variable.role == "numeric" else "middle of the range") + tail)
    ax.set_ylabel("rows")
    ax.locator_params(axis="x", nbins=5)
    ax.locator_params(axis="y", nbins=4, integer=True)
    _draw_terms(ax, variable, counted.edges)


def _draw_terms(ax: Any, variable: Variable, edges: np.ndarray) -> None:
    size, over = len(variable.terms), ax.get_xaxis_transform()
    for at, condition in enumerate(variable.conditions):
        xs, degrees = [edges[0], *condition.at, edges[-1]], np.pad(condition.degrees, 1, "edge")
        ax.plot(xs, PEAK * degrees, color="#222222", lw=1, transform=over)
        name = label(variable.terms[at], 42 // size, 2) if size <= MOST_NAMED_TERMS else str(at + 1)
        # Evenly spaced names cannot collide, as they would over the centres of a skewed column.
        place = edges[0] + (at + 0.5) / size * (edges[-1] - edges[0])
        ax.text(place, 0.9, name, ha="center", va="bottom", size=8, transform=over)
        peak = np.clip(place, *np.compress(degrees == 1, xs)[[0, -1]])
        ax.plot([place, peak], [0.89, PEAK], color=GREY, lw=0.5, ls=":", transform=over)
    for degree in 0, 1:
        ax.text(1.02, PEAK * degree, degree, va="center", size=8, transform=ax.transAxes)
    ax.text(1.02, PEAK / 2, "degree", va="center", rotation=90, size=8, transform=ax.transAxes)
