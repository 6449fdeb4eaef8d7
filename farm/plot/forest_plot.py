"""Forest plots: each rule's effect with its 95% interval, where found and where validated."""

from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from farm.plot.canvas import (
    FAINT,
    GREY,
    axes_for,
    figure_of,
    key,
    label,
    legend_below,
    name_rows,
    nothing,
    series_style,
    styled,
)
from farm.plot.evaluation import evaluation_figure
from farm.plot.leading import (
    NONE,
    best_rules,
    by_class,
    class_name,
    class_style,
    finding_places,
    rule_lines,
)
from farm.rules.ruleset import Rules
from farm.validation.of_rules import STAGES, RuleValidation
from farm.wording import with_limits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Axis = tuple[tuple[float, float], list[Any]]  # its limits, and entries for the legend
WIDTH, NARROW_WIDTH, LINE = 9, 4.6, 0.15  # inches
MOST_ROWS, LETTERS = 30, 56
MOST_RULES = 10  # in a plot of replication


@styled()
def forest(
    rules: Rules, which: Sequence[int] | None = None, *, narrow: bool = False, ax: Any = None
) -> "Figure":
    """Draw each rule's effect, such as its rate or hazard ratio, with its 95% interval.

    Parameters
    ----------
    rules : Rules
    which : sequence of int, optional
        Places in `rules`, from 0. By default the findings or, without any, the best ten.
    narrow : bool, default=False
        Write each rule above its line, to fit a journal's column or a phone.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    S. Lewis and M. Clarke, "Forest plots: trying to see the wood and the trees", BMJ 322, 2001.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> rules = farm.mine(table, "diagnosis")
    >>> figure = farm.plot.forest(rules)
    """
    title = _title(rules) if which is None else "Rules"
    which = _usual_places(rules) if which is None else list(which)
    if not which:
        return nothing(axes_for(ax, title, forest_height(rules, which), WIDTH), NONE)
    shown, outcome = rules[which], rules.outcome
    rows = shown.reported()
    effect = outcome.effect_drawn(rows)
    values = np.array([with_limits(row, effect) for row in rows])
    rests = [row.get(f"{outcome.rate}_rest", np.nan) for row in rows]
    labels, numbers = _labels(rules, which), list(map(outcome.effect_text, rows))
    if narrow:
        for lines, text in zip(labels, numbers, strict=True):
            for part in text.split("\n"):
                lines += part.split("; ") if len(part) > LETTERS else [part]
    heights = np.array([_height(lines) + 2 * narrow for lines in labels])
    ys = heights.cumsum() - (1.5 if narrow else heights / 2)
    ax = axes_for(ax, title, _inches(heights), NARROW_WIDTH if narrow else WIDTH)
    limits, keys = resolve_name(outcome.effect_axis)(ax, values, rests, ys)
    _qualify(ax, effect, shown)
    for at, (value, low, high) in enumerate(values.clip(*limits)):
        style = class_style(shown, shown.sides_of(at)[1][0])
        ax.hlines(ys[at], low, high, style["color"], lw=1.6)
        ax.plot(value, ys[at], **style, markersize=6, clip_on=False)
    ax.grid(axis="x", color=FAINT)
    if narrow:
        name_rows(ax, [])
        backed = {"bbox": {"color": "white", "pad": 0}, "transform": ax.get_yaxis_transform()}
        for y, lines in zip(ys, labels, strict=True):
            ax.text(0, y - 0.7, "\n".join(lines), va="bottom", **backed)
    else:
        for axes, texts in (ax, map("\n".join, labels)), (ax.secondary_yaxis("right"), numbers):
            axes.set_yticks(ys, list(texts), fontsize=8)
            axes.tick_params(axis="y", length=0, pad=8)
            axes.spines[["left", "right"]].set_visible(False)
    ax.set(xlim=limits, ylim=(heights.sum(), 0), axisbelow=True)
    classes = [item for item in by_class(shown) if item is not None]
    entries = [(key(**class_style(shown, item)), class_name(shown, item)) for item in classes]
    legend_below(ax, entries + keys, outcome.legend_title)
    return figure_of(ax)


def _qualify(ax: Any, effect: str, rules: Rules) -> None:
    """The axis says if its figures are adjusted, or are not those of whole patients."""
    adjusted = "adjusted " if effect.startswith("adjusted_") else "unadjusted "
    soft = " (rows counted by degree)" if rules.about_counts() else ""
    ax.set_xlabel(f"{adjusted if rules.settings.adjust else ''}{ax.get_xlabel()}{soft}")


def forest_height(rules: Rules, which: Sequence[int] | None = None) -> float:
    """In inches."""
    labels = _labels(rules, _usual_places(rules) if which is None else which)
    return _inches(map(_height, labels))


def _inches(heights: Iterable[int]) -> float:
    return 1.7 + LINE * max(sum(heights), 4)


def _usual_places(rules: Rules) -> list[int]:
    return finding_places(rules)[:MOST_ROWS] or best_rules(rules)


def _title(rules: Rules) -> str:
    if (count := len(finding_places(rules))) > MOST_ROWS:
        return f"The first {MOST_ROWS} of {count} findings"
    if count:
        return "Findings"
    return "No finding; the best rules" if rules.is_tested else "The first rules"


def _labels(rules: Rules, which: Sequence[int]) -> list[list[str]]:
    """A conclusion is spelt out where no colour tells it."""
    then = None in by_class(rules[list(which)]) if len(which) else False
    lines = {place: rule_lines(rules, place, LETTERS, then) for place in which}
    return [[f"{place + 1}. {lines[place][0]}", *lines[place][1:]] for place in which]


def _height(lines: list[str]) -> int:
    return max(len(lines), 2) + 1


def hazard_ratio_axis(ax: Any, values: np.ndarray, rests: Any, ys: Any) -> Axis:
    """Where a side has no event, the ratio is 0 or infinite, and is drawn at the axis's end."""
    finite = values[np.isfinite(values) & (values > 0)]
    limits = finite.min(initial=0.6) / 1.3, finite.max(initial=1.7) * 1.3
    steps = [1, 2, 5] if limits[1] / limits[0] < 400 else [1]
    ticks = np.outer(10.0 ** np.arange(-4, 5), steps).ravel()
    ticks = ticks[(limits[0] <= ticks) & (ticks <= limits[1])]
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
    ax.set_xlabel("hazard ratio, with its 95% interval")
    ax.axvline(1, color=GREY, lw=0.8)
    return limits, []


def difference_axis(ax: Any, values: np.ndarray, rests: Any, ys: Any) -> Axis:
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    margin = 0.08 * (high - low) or 1
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("mean less that of the rest, with its 95% interval")
    ax.axvline(0, color=GREY, lw=0.8)
    return (low - margin, high + margin), []


def rate_axis(ax: Any, values: np.ndarray, rests: Any, ys: Any) -> Axis:
    """For `values` from 0 to 1, with a mark for the rest of each rule at its height in `ys`."""
    ax.scatter(rests, ys, 70, GREY, marker="|", linewidths=1.5)
    ax.set_xticks(ticks := np.linspace(0, 1, 5), [f"{tick:.0%}" for tick in ticks])
    ax.set_xlabel("rate of the conclusion, with its 95% interval")
    keys = [(key(marker="|", color=GREY, mew=1.5), "the rest")]
    return (0.0, 1.0), keys if np.isfinite(rests).any() else []


@styled()
def replication(validation: RuleValidation, *, ax: Any = None) -> "Figure":
    """Draw each finding's effect with its 95% interval, in discovery and in validation.

    Parameters
    ----------
    validation : RuleValidation
        From `farm.validate` of rules.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> checked = farm.validate(farm.mine(table[::2], "diagnosis").findings(), table[1::2])
    >>> figure = farm.plot.replication(checked)
    """
    frame = validation.to_frame()[validation.leading][:MOST_RULES]
    outcome = validation.discovery.outcome
    ax, entries = axes_for(ax, "Discovery and validation", 1.5 + 0.62 * len(frame), 6.5), []
    shown = np.flatnonzero(validation.leading)[:MOST_RULES]
    stages = [getattr(validation, stage)[shown].reported() for stage in STAGES]
    effect = outcome.effect_drawn([row for rows in stages for row in rows])
    values = np.array([with_limits(pd.DataFrame(rows), effect) for rows in stages])
    rests = [row.get(f"{outcome.rate}_rest", np.nan) for rows in stages for row in rows]
    ys = np.add.outer([-0.15, 0.15], np.arange(len(frame)))
    limits, keys = resolve_name(outcome.effect_axis)(ax, values, rests, ys.ravel())
    _qualify(ax, effect, validation.discovery)
    for at, (value, low, high) in enumerate(values.clip(*limits)):
        places, style = ys[at], series_style(at)
        ax.hlines(places, low, high, style["color"], lw=1.2)
        entries.append((*ax.plot(value, places, ls="", clip_on=False, **style), STAGES[at]))
    texts = frame["antecedent"] + " → " + frame["consequent"]
    name_rows(ax, [label(text, 44, 3) for text in texts])
    ax.set_xlim(limits)
    legend_below(ax, entries + keys)
    return figure_of(ax)


def validation_figure(validation: Any) -> "Figure":
    """Draw `replication` for rules, and `evaluation_figure` for a model.

    Parameters
    ----------
    validation : RuleValidation or ModelValidation
        From `farm.validate`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> checked = farm.validate(farm.mine(table[::2], "diagnosis").findings(), table[1::2])
    >>> figure = farm.plot.validation_figure(checked)
    """
    return (evaluation_figure if hasattr(validation, "held_out") else replication)(validation)
