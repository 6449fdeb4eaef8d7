"""Rules as points, as a matrix and as a graph, and the picture that `farm mine --plot` draws.

A rule's number is its rank, in bold if it is a finding.
"""

from collections.abc import Sequence
from itertools import chain
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from farm.plot.canvas import (
    FAINT,
    GREY,
    axes_for,
    banner_and_panels,
    colour,
    figure_of,
    key,
    label,
    legend_below,
    name_rows,
    nothing,
    styled,
)
from farm.plot.forest_plot import forest, forest_height
from farm.plot.leading import (
    NONE,
    best_rules,
    by_class,
    class_name,
    class_style,
    finding_places,
    item_text,
)
from farm.rules.ruleset import Rules

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS, MOST_VECTOR_POINTS, MOST_NUMBERED = 50_000, 1_500, 6
WIDTH = 4.8
_LEVELS = {"v": "low values", "o": "middle values", "^": "high values", "s": "present"}


@styled()
def support_confidence(rules: Rules, *, ax: Any = None) -> "Figure":
    """Draw a point for each rule, coloured by its class or else by its lift.

    Findings have a ring. With a time, the axes are coverage and the risk by the horizon.

    Parameters
    ----------
    rules : Rules
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    R. J. Bayardo and R. Agrawal, "Mining the most interesting rules", KDD, 1999.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> rules = farm.mine(table, "diagnosis")
    >>> figure = farm.plot.support_confidence(rules)
    """
    count, rules = len(rules), rules[:MOST_POINTS]
    ax = axes_for(ax, f"The best {len(rules):,} rules" if count > len(rules) else "Every rule")
    if not count:
        return nothing(ax, NONE)
    axes = rules.outcome.scatter_axes()
    xs, ys = map(rules.measure, axes)
    dots = {"s": 14, "alpha": 0.7, "linewidths": 0, "rasterized": count > MOST_VECTOR_POINTS}
    entries = []
    for item, places in by_class(rules).items():
        if item is None:
            points = ax.scatter(xs, ys, c=rules.measure("lift"), cmap="viridis", **dots)
            ax.figure.colorbar(points, ax=ax, label="lift")
        else:
            points = ax.scatter(xs[places], ys[places], **dots, **class_style(rules, item))
            entries.append((points, class_name(rules, item)))
    if found := finding_places(rules):
        ring = {"ls": "", "marker": "o", "mfc": "none", "mec": "black", "markersize": 8}
        entries.append((ax.plot(xs[found], ys[found], **ring)[0], "finding"))
    for place in found if len(found) <= MOST_NUMBERED else ():
        beside = {"xytext": (5, 4), "textcoords": "offset points"}
        ax.annotate(place + 1, (xs[place], ys[place]), **beside, size=8, weight="bold")
    legend_below(ax, entries, rules.outcome.legend_title)
    ax.set(**dict(zip(("xlabel", "ylabel"), axes.values(), strict=True)))
    return figure_of(ax)


@styled()
def rule_matrix(rules: Rules, which: Sequence[int] | None = None, *, ax: Any = None) -> "Figure":
    """Draw a column for each rule, and a row for each feature or category.

    Parameters
    ----------
    rules : Rules
    which : sequence of int, optional
        Places in `rules`, from 0. By default the findings, and then the best of each class in turn,
        up to ten.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> rules = farm.mine(table, "diagnosis")
    >>> figure = farm.plot.rule_matrix(rules, [0, 1, 2])
    """
    which = best_rules(rules) if which is None else which
    coloured = None not in (classes := by_class(rules[list(which)] if len(which) else rules))
    marks = []  # rule, row, marker, whether it joins several terms, colour
    for at, (antecedent, consequent) in enumerate(_sides(rules, which)):
        shade = class_style(rules, consequent[0])["color"] if coloured else colour(0)
        marks += [(at, *_row_and_marker(rules, item), shade) for item in antecedent]
        marks += [(at, *_row_and_marker(rules, i), colour(1)) for i in consequent if not coloured]
    rows = list(dict.fromkeys(row for _, row, *_ in marks))
    ax = axes_for(ax, "Rules by features", 2.3 + 0.29 * len(rows))
    if not marks:
        return nothing(ax, NONE)
    for at, row, marker, wide, shade in marks:
        fill = "white" if wide else shade
        ax.plot(at, rows.index(row), marker=marker, color=shade, mfc=fill, markersize=7)
    name_rows(ax, [text for _, text in rows])
    ax.set_xticks(range(len(which)), [str(place + 1) for place in which], fontsize=7)
    for place, number in zip(which, ax.get_xticklabels(), strict=True):
        number.set_fontweight(_weight(rules, place))
    upright = len(which) * len(str(max(which) + 1)) > 30
    ax.tick_params(axis="x", rotation=90 * upright)
    ax.set(xlabel="rule", xlim=(-0.6, len(which) - 0.4), axisbelow=True)
    ax.grid(color=FAINT)
    shades = (
        [(class_style(rules, item)["color"], f"THEN {class_name(rules, item)}") for item in classes]
        if coloured
        else [(colour(0), "IF"), (colour(1), "THEN")]
    )
    used = {marker for _, _, marker, *_ in marks}
    entries = [(key(marker=m, color=GREY), name) for m, name in _LEVELS.items() if m in used]
    if any(wide for *_, wide, _ in marks):
        entries.append((key(marker="^", color=GREY, mfc="white"), "middle values too"))
    entries += [(key(marker="_", mew=5, ms=10, color=c), label(name, 22)) for c, name in shades]
    legend_below(ax, entries, drop=0.7 if upright else 0.43)
    return figure_of(ax)


@styled()
def rule_graph(rules: Rules, which: Sequence[int] | None = None, *, ax: Any = None) -> "Figure":
    """Draw lines from conditions to their rules, and from those to their conclusions.

    Parameters
    ----------
    rules : Rules
    which : sequence of int, optional
        Places in `rules`, from 0. By default the findings, and then the best of each class in turn,
        up to ten.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> rules = farm.mine(table, "diagnosis")
    >>> figure = farm.plot.rule_graph(rules, [0, 1, 2])
    """
    which = best_rules(rules) if which is None else which
    listed = sorted(zip(_sides(rules, which), which, strict=True), key=lambda rule: rule[0][::-1])
    left, right = (_in_order([sides[side] for sides, _ in listed]) for side in (0, 1))
    ax = axes_for(ax, "IF, rule, THEN", 0.9 + 0.33 * max(len(left), len(listed), 5))
    if not listed:
        return nothing(ax, NONE)
    along = np.linspace(0, 1, 30)
    bend = along * along * (3 - 2 * along)
    for at, ((antecedent, consequent), place) in enumerate(listed):
        shade, y = class_style(rules, consequent[0])["color"], (at + 0.5) / len(listed)
        ends = [(-1, left[item]) for item in antecedent] + [(1, right[i]) for i in consequent]
        weight = _weight(rules, place)
        line = {"lw": 2.2, "alpha": 1} if weight == "bold" else {"lw": 1, "alpha": 0.6}
        for x, end in ends:
            ax.plot(x * along, y + (end - y) * bend, color=shade, **line)
        ring = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": shade}
        ax.text(0, y, place + 1, ha="center", va="center", size=8, weight=weight, bbox=ring)
    ax.set(xlim=(-1, 1), ylim=(1, 0), xticks=[])
    for axes, nodes in (ax, left), (ax.secondary_yaxis("right"), right):
        width = 17 if nodes is right and rules.settings.target is not None else 24
        names = [item_text(rules, item, width) for item in nodes]
        axes.set_yticks(list(nodes.values()), names, fontsize=8)
        axes.spines[:].set_visible(False)
    return figure_of(ax)


def _sides(rules: Rules, which: Sequence[int]) -> list[tuple[list[int], list[int]]]:
    return [rules.sides_of(place) for place in which]


def _weight(rules: Rules, place: int) -> str:
    return "bold" if place in finding_places(rules) else "normal"


def _row_and_marker(rules: Rules, item: int) -> tuple[tuple[str, str], str, bool]:
    """A row is its full name and its label, so that two names that are cut alike stay apart."""
    condition = rules.condition(item)
    if not (condition.at and condition.term):
        return (str(condition), item_text(rules, item, 28)), "s", False
    row = condition.column, label(condition.column, 28, 2)
    marker = "v" if condition.degrees[0] else "^" if condition.degrees[-1] else "o"
    return row, marker, bool(rules.vocabulary and condition not in rules.vocabulary.conditions)


def _in_order(sides: list[list[int]]) -> dict[int, float]:
    """A height for each item, near the rules that hold it, so that few lines cross."""
    items = dict.fromkeys(chain.from_iterable(sides))
    middle = {i: np.mean([at for at, side in enumerate(sides) if i in side]) for i in items}
    ordered = sorted(items, key=lambda item: float(middle[item]))
    return {item: (at + 0.5) / len(ordered) for at, item in enumerate(ordered)}


@styled()
def rules_figure(rules: Rules, table: Any = None) -> "Figure":
    """Draw `forest` over `support_confidence`, `rule_matrix` and `rule_graph`.

    Parameters
    ----------
    rules : Rules
    table : DataFrame, optional
        Given the rows, near copies of a rule are passed over; and with a time, the findings' curves
        take the place of those three. With a treatment, it is `subgroups` over `by_arm`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> rules = farm.mine(table, "diagnosis")
    >>> figure = farm.plot.rules_figure(rules, table)
    """
    if not len(rules):
        return forest(rules)
    figure: Figure = resolve_name(rules.outcome.rule_panels)(rules, table)
    return figure


def rule_panels(rules: Rules, table: Any) -> "Figure":
    """The forest plot over the scatter, the matrix and the graph."""
    which = best_rules(rules, table=table)
    items = {item for place in which for item in rules.sides_of(place)[0]}
    height = max(4.5, 2 + 0.3 * len(items))
    top, first, second, third = banner_and_panels(forest_height(rules), 3, height, WIDTH)
    support_confidence(rules, ax=first)
    rule_matrix(rules, which, ax=second)
    rule_graph(rules, which, ax=third)
    return forest(rules, ax=top)
