"""Rules as points, as a matrix and as a graph. A rule's number is its rank."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from farm.plot.canvas import (
    FAINT,
    GREY,
    axes_for,
    colour,
    figure_of,
    key,
    legend_below,
    name_rows,
    nothing,
    panels,
)
from farm.plot.style import COLOURS, label, series_style, styled
from farm.rules.overlap import leading_rules
from farm.rules.ruleset import Rules

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN, MOST_POINTS, MOST_VECTOR_POINTS = 10, 50_000, 1_500
NONE = "No rule was found."
_LEVELS = {"v": "low values", "o": "middle values", "^": "high values", "s": "present"}


def best_rules(rules: Rules, most: int = SHOWN, table: Any = None) -> list[int]:
    """Places of the best rules, each class in turn. Given the rows, near copies are passed over."""
    sections = sorted(_by_class(rules, len(rules)).values(), key=lambda own: own[:1].tolist())
    if table is not None:
        each = -(-most // max(1, len(sections)))
        sections = [own[list(leading_rules(rules[own], table, each))] for own in sections]
    turns = chain.from_iterable(zip_longest(*(own[:most].tolist() for own in sections)))
    return sorted([place for place in turns if place is not None][:most])


@styled()
def support_confidence(rules: Rules, *, ax: Any = None) -> "Figure":
    """A point a rule, coloured by the class that it concludes or else by its lift."""
    count, rules = len(rules), rules[:MOST_POINTS]
    ax = axes_for(ax, f"The best {len(rules):,} rules" if count > len(rules) else "Every rule")
    if not count:
        return nothing(ax, NONE)
    support, confidence = rules.measure("support"), rules.measure("confidence")
    dots = {"s": 14, "alpha": 0.7, "linewidths": 0, "rasterized": count > MOST_VECTOR_POINTS}
    if None in (classes := _by_class(rules)):
        points = ax.scatter(support, confidence, c=rules.measure("lift"), cmap="viridis", **dots)
        ax.figure.colorbar(points, ax=ax, label="lift")
    else:
        entries = [
            (ax.scatter(support[own], confidence[own], **dots, **_style(rules, i)), _term(rules, i))
            for i, own in classes.items()
        ]
        legend_below(ax, entries, rules.settings.target)
    ax.set(xlabel="support (share of all rows)", ylabel="confidence")
    return figure_of(ax)


@styled()
def rule_matrix(rules: Rules, which: Sequence[int] | None = None, *, ax: Any = None) -> "Figure":
    """A column for each rule at the places `which`, and a row for each feature or category."""
    which = best_rules(rules) if which is None else which
    by_class = None not in (classes := _by_class(rules[list(which)] if len(which) else rules))
    marks = []  # rule, row, marker, colour
    for at, (antecedent, consequent) in enumerate(_sides(rules, which)):
        shade = _style(rules, consequent[0])["color"] if by_class else colour(0)
        marks += [(at, *_row_and_marker(rules, item), shade) for item in antecedent]
        marks += [(at, *_row_and_marker(rules, i), colour(1)) for i in consequent if not by_class]
    rows = list(dict.fromkeys(row for _, row, _, _ in marks))
    ax = axes_for(ax, "Rules by features", 2.3 + 0.29 * len(rows))
    if not marks:
        return nothing(ax, NONE)
    for at, row, marker, shade in marks:
        ax.plot(at, rows.index(row), marker=marker, color=shade, markersize=7)
    name_rows(ax, [text for _, text in rows])
    ax.set_xticks(range(len(which)), [str(place + 1) for place in which], fontsize=7)
    upright = len(which) * len(str(max(which) + 1)) > 30
    ax.tick_params(axis="x", rotation=90 * upright)
    ax.set(xlabel="rule", xlim=(-0.6, len(which) - 0.4), axisbelow=True)
    ax.grid(color=FAINT)
    shades = (
        [(_style(rules, item)["color"], f"THEN {_term(rules, item)}") for item in classes]
        if by_class
        else [(colour(0), "IF"), (colour(1), "THEN")]
    )
    used = {marker for _, _, marker, _ in marks}
    entries = [(key(marker=m, color=GREY), name) for m, name in _LEVELS.items() if m in used]
    entries += [(key(marker="_", mew=5, ms=10, color=c), label(name, 22)) for c, name in shades]
    legend_below(ax, entries, drop=0.7 if upright else 0.43)
    return figure_of(ax)


@styled()
def rule_graph(rules: Rules, which: Sequence[int] | None = None, *, ax: Any = None) -> "Figure":
    """Conditions lead to the rules at the places `which`, and those to their conclusions."""
    which = best_rules(rules) if which is None else which
    listed = sorted(zip(_sides(rules, which), which, strict=True), key=lambda rule: rule[0][::-1])
    left, right = (_in_order([sides[side] for sides, _ in listed]) for side in (0, 1))
    ax = axes_for(ax, "IF, rule, THEN", 0.9 + 0.33 * max(len(left), len(listed), 5))
    if not listed:
        return nothing(ax, NONE)
    along = np.linspace(0, 1, 30)
    bend = along * along * (3 - 2 * along)
    for at, ((antecedent, consequent), place) in enumerate(listed):
        shade, y = _style(rules, consequent[0])["color"], (at + 0.5) / len(listed)
        ends = [(-1, left[item]) for item in antecedent] + [(1, right[i]) for i in consequent]
        for x, end in ends:
            ax.plot(x * along, y + (end - y) * bend, color=shade, lw=1.2, alpha=0.8)
        ring = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": shade}
        ax.text(0, y, place + 1, ha="center", va="center", size=8, bbox=ring)
    ax.set(xlim=(-1, 1), ylim=(1, 0), xticks=[])
    for axes, nodes in (ax, left), (ax.secondary_yaxis("right"), right):
        width = 17 if nodes is right and rules.settings.target is not None else 24
        names = [_item_text(rules, item, width) for item in nodes]
        axes.set_yticks(list(nodes.values()), names, fontsize=8)
        axes.spines[:].set_visible(False)
    return figure_of(ax)


@styled()
def rules_figure(rules: Rules, table: Any = None) -> "Figure":
    """All three. Given the rows, the matrix and the graph pass over near copies of a rule."""
    which = best_rules(rules, table=table)
    items = {item for sides in _sides(rules, which) for item in sides[0]}
    first, second, third = panels(3, 3, max(4.5, 2 + 0.3 * len(items)), 4.8)
    support_confidence(rules, ax=first)
    rule_matrix(rules, which, ax=second)
    return rule_graph(rules, which, ax=third)


def _sides(rules: Rules, which: Sequence[int]) -> list[tuple[list[int], list[int]]]:
    return [rules.arrays.sides_of(place) for place in which]


def _by_class(rules: Rules, most: int = len(COLOURS)) -> dict[Any, np.ndarray]:
    """The places of the rules that conclude each item of the target, or of all under None."""
    concluded = rules.arrays.sides[rules.arrays.consequents, 0]
    if rules.settings.target is None or len(items := np.unique(concluded).tolist()) > most:
        return {None: np.arange(len(rules))}
    return {item: np.flatnonzero(concluded == item) for item in items}


def _term(rules: Rules, item: int) -> str:
    condition = rules.condition(item)
    return condition.term or condition.column


def _item_text(rules: Rules, item: int, width: int) -> str:
    """On up to two lines, cut so that a long name does not push out the term."""
    condition = rules.condition(item)
    if not condition.term or len(str(condition)) <= width:
        return label(condition, width, 2)
    return f"{label(condition.column, width)}\n{label(f'is {condition.term}', width)}"


def _style(rules: Rules, item: int) -> dict[str, Any]:
    """A class has the colour that it has in the histograms."""
    place = int(np.argmax(rules.condition(item).degrees))
    return series_style(0 if rules.settings.target is None else place)


def _row_and_marker(rules: Rules, item: int) -> tuple[tuple[str, str], str]:
    """A row is its full name and its label, so that two names that are cut alike stay apart."""
    condition = rules.condition(item)
    if not (condition.at and condition.term):
        return (str(condition), _item_text(rules, item, 28)), "s"
    row = condition.column, label(condition.column, 28, 2)
    return row, "v" if condition.degrees[0] else "^" if condition.degrees[-1] else "o"


def _in_order(sides: list[list[int]]) -> dict[int, float]:
    """A height for each item, near the rules that hold it, so that few lines cross."""
    items = dict.fromkeys(chain.from_iterable(sides))
    middle = {i: np.mean([at for at, side in enumerate(sides) if i in side]) for i in items}
    ordered = sorted(items, key=lambda item: float(middle[item]))
    return {item: (at + 0.5) / len(ordered) for at, item in enumerate(ordered)}
