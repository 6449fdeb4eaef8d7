"""Who benefits: a treatment's effect by subgroup, and the risk over time in each arm."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from farm.errors import FarmError, check_count
from farm.mining.rule_arrays import RuleArrays
from farm.notices import muted
from farm.outcomes.base import Row
from farm.outcomes.treatment_effect import ARMS, HIGHER, EffectOnHazard, TreatmentEffect
from farm.plot.canvas import (
    COLOURS,
    FAINT,
    GREY,
    axes_for,
    banner_and_panels,
    figure_of,
    key,
    label,
    legend_below,
    name_rows,
    styled,
)
from farm.plot.curves import HEIGHT, WIDTH, FollowUp, Group, check_place, draw_groups, rule_title
from farm.plot.forest_plot import Axis, hazard_ratio_axis
from farm.plot.leading import class_style, finding_places, rule_lines
from farm.plot.rules import rule_panels, support_confidence
from farm.preparing.groups import grouped
from farm.rules.applying import covariates_in
from farm.rules.provenance import Annotations
from farm.rules.ruleset import Rules
from farm.schema.table import Table
from farm.wording import with_limits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TERMS, MOST_SUBGROUPS, MOST_CURVES = 6, 30, 2  # of a column; in all; findings
WIDEST = 20.0  # of ratios on an axis; a longer interval runs off its end
FOREST_WIDTH, LINE = 9.6, 0.19  # inches
Line = tuple[str, Row | None, str, dict[str, Any]]  # its label, figures, their side, and its style


def effect_axis(ax: Any, values: np.ndarray, rests: Any, ys: Any) -> Axis:
    """With a mark for the rest of each rule, at its height in `ys`."""
    limits, _ = hazard_ratio_axis(ax, np.append(values, rests).clip(1 / WIDEST, WIDEST), [], [])
    ax.set_xlabel("ratio of treated to control, with its 95% interval")
    ax.scatter(np.clip(rests, *limits), ys, 70, GREY, marker="|", linewidths=1.5)
    return limits, [(key(marker="|", color=GREY, mew=1.5), "the rest")] if len(rests) else []


def _read(rules: Rules, data: Any, which: Sequence[int]) -> tuple[TreatmentEffect, Table]:
    """The columns of some rules, and any of those that were allowed for."""
    if not isinstance(outcome := rules.outcome, TreatmentEffect) or rules.schema is None:
        raise FarmError("This plot is of a treatment; mine with treatment= (--treatment).")
    needed = rules[list(which)].columns if len(which) else []
    names = dict.fromkeys(
        [*needed, *covariates_in(data, outcome, rules.schema), *rules.schema.outcome]
    )
    with muted():
        table = Table.read(data, rules.schema.only(names), weighted=True)
        return outcome, table if table.groups is not None else grouped(table, rules.settings)


@styled()
def subgroups(rules: Rules, table: Any, *, fewest: int = 1, ax: Any = None) -> "Figure":
    """Draw a treatment's effect in all patients, in each finding and its rest, and by column.

    Each ratio allows for the other columns, and its 95% interval is not corrected for the search.
    Only the findings differ from the rest by more than chance.

    Parameters
    ----------
    rules : Rules
        Mined with a `treatment`.
    table : DataFrame
        The rows that were mined, or another cohort.
    fewest : int
        A column is not drawn if one of its terms has fewer patients than this in an arm.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    J. Cuzick, "Forest plots and the interpretation of subgroups", The Lancet 365, 2005.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("gbsg2")
    >>> rules = farm.mine(table, "status", time="days", treatment="hormone therapy")
    >>> figure = farm.plot.subgroups(rules, table)
    """
    check_count("fewest", fewest)
    return _draw_lines(
        rules, _lines(rules, _read(rules, table, finding_places(rules))[1], fewest), ax
    )


def _lines(rules: Rules, table: Table, fewest: int) -> list[Line]:
    assert rules.vocabulary is not None and rules.conditions is not None
    ranked = dict.fromkeys([*rules.columns, *table.schema.predictors])  # the most telling first
    variables = [rules.vocabulary[name] for name in ranked if name in table.schema.columns]
    variables = [variable for variable in variables if len(variable.terms) <= MOST_TERMS]
    sizes = np.cumsum([len(variable.terms) for variable in variables])
    terms = [c for v in variables[: (sizes <= MOST_SUBGROUPS).sum()] for c in v.conditions]
    places, conditions = finding_places(rules), [*rules.conditions, *terms, HIGHER]
    last = len(conditions) - 1
    antecedents = [rules.sides_of(place)[0] for place in places]
    antecedents += ([item] for item in range(last - len(terms), last))
    sides, sums = [(side, [last]) for side in antecedents], np.zeros((len(antecedents), 3))
    arrays = RuleArrays.of_lists(sides, sums, 1, rules.precision)
    shown = replace(rules, arrays=arrays, conditions=conditions, annotations=Annotations())
    with muted():
        shown = replace(shown, labels=list(map(str, conditions))).score(table, test=False)
    assert isinstance(shown.outcome, TreatmentEffect)
    rows, plain = shown.reported(), {"color": GREY, "marker": "s", "markersize": 4}
    lines: list[Line] = [("All patients", shown.outcome.overall, "", {"color": "k", "marker": "D"})]
    for place, row in zip(places, rows, strict=False):
        text = f"{place + 1}. " + "\n".join(rule_lines(rules, place, 52))
        style = class_style(rules, rules.sides_of(place)[1][0])
        lines += [("", None, "", {}), (text, row, "", style), ("the rest", row, "_rest", plain)]
    by_column: dict[str, list[Line]] = {}
    for item, row in zip(range(last - len(terms), last), rows[len(places) :], strict=True):
        term, span = conditions[item], shown.span(item)
        text = f"{label(term.column, 26)}: {label(term.term + (span and f' ({span})'), 34)}"
        if row["covered"] > 0:
            by_column.setdefault(term.column, []).append((text, row, "", plain))
    for some in by_column.values():
        if fewest == 1 or all(
            row and min(row[arm] for arm in ARMS) >= fewest for _, row, *_ in some
        ):
            lines += [("", None, "", {}), *some]
    return lines


def _heights(lines: Sequence[Line]) -> np.ndarray:
    return np.array([1 + 0.8 * text.count("\n") if row else 0.45 for text, row, *_ in lines])


def _forest_height(lines: Sequence[Line]) -> float:
    return 1.3 + LINE * float(_heights(lines).sum())


def _draw_lines(rules: Rules, lines: Sequence[Line], ax: Any) -> "Figure":
    title = "The effect by subgroup" + ("" if rules.is_finding.any() else ": none stands out")
    ax, outcome = axes_for(ax, title, _forest_height(lines), FOREST_WIDTH), rules.outcome
    heights = _heights(lines)
    drawn = [(y, *line) for y, line in zip(heights.cumsum() - heights / 2, lines, strict=True)]
    ys, texts, rows, sides, styles = zip(*(line for line in drawn if line[2]), strict=True)
    pairs = list(zip(rows, sides, strict=True))
    values = np.array([with_limits(row, f"effect{side}") for row, side in pairs])
    limits, _ = effect_axis(ax, values, [], [])
    ax.axvline(values[0, 0], color="k", lw=0.8, ls=":")
    for y, (value, low, high), style in zip(ys, values.clip(*limits), styles, strict=True):
        ax.hlines(y, low, high, style["color"], lw=1.2)
        ax.plot(value, y, **style, clip_on=False)
    name_rows(ax, [])
    ax.set(xlim=limits, ylim=(heights.sum(), -1.2), axisbelow=True)
    ax.set_yticks(ys, texts, fontsize=8)
    ax.set_xlabel(f"{outcome.ratio_name} of treated to control, with its 95% interval")
    ax.grid(axis="x", color=FAINT)
    columns = {
        outcome.ratio_name: [outcome.interval_text(row, f"effect{side}") for row, side in pairs],
        **{
            f"events / {arm}": [
                f"{row[f'cases_{arm}{side}']:,.0f} / {row[arm + side]:,.0f}" for row, side in pairs
            ]
            for arm in ARMS[::-1]
        },
    }
    place = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points", "va": "center"}
    for at, (heading, cells) in enumerate(columns.items()):
        for y, text in zip((-0.7, *ys), (heading, *cells), strict=True):
            weight = "bold" if y < 0 else "normal"
            ax.annotate(text, (1, y), (8 + 92 * at, 0), size=8, weight=weight, **place)
    legend_below(ax, [(ax.lines[1], "the effect in all patients")])
    return figure_of(ax)


@styled()
def by_arm(
    rules: Rules, table: Any, rule: int | None = None, *, fewest: int = 1, ax: Any = None
) -> "Figure":
    """Draw the risk over time in the treated and in the controls, with 95% bands.

    Where the arms differ by more than chance, the curves are weighted as the printed risks are.

    Parameters
    ----------
    rules : Rules
        Mined with a `treatment` and a `time`.
    table : DataFrame
        The rows that were mined, or another cohort.
    rule : int, optional
        A place in `rules`, from 0, for those who meet its limits. By default, all patients.
    fewest : int
        As for `survival`.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    S. R. Cole and M. A. Hernán, "Adjusted survival curves with inverse probability weights",
    Computer Methods and Programs in Biomedicine 75, 2004.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("gbsg2")
    >>> rules = farm.mine(table, "status", time="days", treatment="hormone therapy")
    >>> figure = farm.plot.by_arm(rules, table)
    """
    check_count("fewest", fewest)
    if rule is not None:
        check_place(rules, rule)
    which = [] if rule is None else [rule]
    curves = _curves(rules, *_read(rules, table, which), which, fewest)
    if not curves:
        raise FarmError("Curves need a time to an event; mine with time= (--time).")
    return curves["all" if rule is None else f"rule {rule}"](ax=ax)


def _curves(
    rules: Rules, mined: TreatmentEffect, table: Table, which: Sequence[int], fewest: int
) -> dict[str, Any]:
    """With a time, functions that draw them: for all patients, each rule and its rest."""
    if not isinstance(mined, EffectOnHazard):
        return {}
    outcome, followed = mined.on(table), FollowUp.of_course(rules, mined.course, table, which)
    treated, balancing = outcome.is_treated(), outcome.balancing()

    @styled()
    def draw(title: str, weights: np.ndarray, ax: Any = None) -> "Figure":
        groups = [
            Group("treated", weights * treated, COLOURS[2], balancing),
            Group("control", weights * ~treated, GREY, balancing),
        ]
        ax = draw_groups(title, groups, followed, outcome.schema.time, fewest, ax)
        ax.set_ylabel(ax.get_ylabel() + (", weighted" if outcome.unequal else ""))
        return figure_of(ax)

    curves = {"all": partial(draw, "All patients", followed.weights)}
    for place in which:
        inside, outside = followed.sides(place)
        curves[f"rule {place}"] = partial(draw, rule_title(rules, place), inside)
        curves[f"rest {place}"] = partial(draw, f"The rest, beside rule {place + 1}", outside)
    return curves


def subgroup_panels(rules: Rules, data: Any) -> "Figure":
    """`subgroups` over the curves by arm: of the first findings and their rest, or else of all."""
    if data is None:
        return rule_panels(rules, data)
    outcome, table = _read(rules, data, finding_places(rules))
    lines, which = _lines(rules, table, 1), finding_places(rules)[:MOST_CURVES]
    if not (curves := list(_curves(rules, outcome, table, which, 1).values())[bool(which) :]):
        return _draw_lines(rules, lines, None)
    if not which:  # every rule's effect against its size shows what chance does
        curves.append(partial(support_confidence, rules))
    top, *others = banner_and_panels(_forest_height(lines), len(curves), HEIGHT, WIDTH)
    for draw, ax in zip(curves, others, strict=True):
        draw(ax=ax)
    return _draw_lines(rules, lines, top)


def page_plots(rules: Rules, data: Table, fewest: int) -> dict[str, Any]:
    """For the page: `subgroups`, and the curves by arm."""
    outcome, table = _read(rules, data, finding_places(rules))
    curves = _curves(rules, outcome, table, finding_places(rules), fewest)
    return {"subgroups": partial(subgroups, rules, table, fewest=fewest), **curves}
