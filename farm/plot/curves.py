"""Risk over time: in the rows that a rule covers and in the rest, and by a model's scores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from farm.data.reading import TableFile
from farm.errors import FarmError, check_count
from farm.models.risk_scale import GROUPS, group_of, thirds
from farm.notices import muted
from farm.outcomes.intervals import log_odds
from farm.outcomes.time_to_event import TimeToEvent
from farm.plot.canvas import (
    COLOURS,
    GREY,
    axes_for,
    banner_and_panels,
    figure_of,
    label,
    legend_below,
    styled,
)
from farm.plot.forest_plot import forest, forest_height
from farm.plot.leading import best_rules, class_style, finding_places, rule_lines
from farm.plot.rules import rule_panels
from farm.plot.terms import round_ticks
from farm.preparing.groups import grouped
from farm.privacy import spaced_times
from farm.rules.ruleset import Rules
from farm.schema.status import COMPETING, EVENT
from farm.schema.table import Table
from farm.stats import kaplan_meier
from farm.stats.kaplan_meier import Baseline
from farm.wording import rate_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from farm.evaluation.result import Evaluation

PIECE_ROWS, ROUND_TIMES, MOST_CURVES, FEWEST_AT_RISK, SCORES_TRACED = 200_000, 40, 6, 10, 129
HEIGHT, WIDTH = 4.6, 4.8
FIRST_ROW, ROW = 44, 11  # points under the axes, for the numbers at risk


class Curve(NamedTuple):
    times: np.ndarray  # from 0
    risks: np.ndarray  # shaped (3, time): the risk and its 95% limits
    at_horizon: np.ndarray  # the same three


class Group(NamedTuple):
    name: str
    weights: np.ndarray  # 0 in the rows of others
    shade: str
    balancing: np.ndarray | None = None  # further weights, which shape its curve and count nobody


@dataclass(frozen=True, eq=False)
class FollowUp:
    times: np.ndarray
    status: np.ndarray
    weights: np.ndarray
    marks: dict[
        int, np.ndarray
    ]  # by a rule's place: 1 if covered, 0 if not, NaN if that is unknown
    baseline: Baseline
    design_effect: float = 1.0  # of rows that belong together

    @classmethod
    def of(cls, rules: Rules, data: Any, which: Sequence[int]) -> "FollowUp":
        if not isinstance(mined := rules.outcome, TimeToEvent):
            raise FarmError(
                "These curves need rules about time to an event; mine with time= (--time). "
                "For a treatment, draw by_arm."
            )
        return cls.of_course(rules, mined, data, which)

    @classmethod
    def of_course(
        cls, rules: Rules, mined: TimeToEvent, data: Any, which: Sequence[int]
    ) -> "FollowUp":
        """Of a streamed file, only these few numbers a row are kept."""
        assert rules.schema is not None
        chosen, parts = rules[list(which)], []
        schema = rules.schema.only([*chosen.columns, *rules.schema.outcome])
        with muted():
            for piece in data.pieces(PIECE_ROWS) if isinstance(data, TableFile) else [data]:
                outcome = TimeToEvent(table := Table.read(piece, schema, weighted=True))
                marks = chosen.covers(table).to_numpy(float, copy=True)
                for at, mark in enumerate(marks.T):
                    mark[np.isnan(sum(table.values[name] for name in chosen[at].columns))] = np.nan
                parts.append((outcome.times, outcome.status, outcome.weights, marks))
        times, status, weights, marks = map(np.concatenate, zip(*parts, strict=True))
        if not len(times):
            raise FarmError(f"No row of this table has a known {schema.target!r} and time.")
        baseline = Baseline.of(times, status, weights, mined.limit, str(schema.time), mined.horizon)
        if table.groups is None and not isinstance(data, TableFile):
            with muted(), suppress(FarmError):  # another cohort may lack the column
                table = grouped(table, rules.settings)
        by_place = dict(zip(which, marks.T, strict=True))
        return cls(times, status, weights, by_place, baseline, table.design_effect)

    @property
    def has_competing_events(self) -> bool:
        return bool((self.status == COMPETING).any())

    def sides(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        """The weights of those whom a rule covers, and of the others who have its columns."""
        return self.weights * (self.marks[place] == 1), self.weights * (self.marks[place] == 0)

    def at_risk(self, weights: np.ndarray, times: np.ndarray) -> np.ndarray:
        return np.array([weights[self.times >= time].sum() for time in times])

    def curve(
        self, weights: np.ndarray, fewest: int = 1, balancing: np.ndarray | None = None
    ) -> Curve:
        """At each event or, with `fewest`, only at times that give no event's own away."""
        steps, status = self.baseline.steps(self.times, self.status)
        shaping = weights
        if balancing is not None:  # scaled to the unweighted patients who would tell as much
            shaping = (
                weights * balancing * (weights @ balancing) / max(weights @ balancing**2, 1e-300)
            )
        left = kaplan_meier.leaving(steps, status, shaping, len(self.baseline.hazard))
        risks = kaplan_meier.risks(left)
        if self.design_effect > 1:
            risks = log_odds(weights.sum(keepdims=True)).widened(risks, self.design_effect)
        at_horizon = risks[:, self.baseline.horizon_step].copy()
        # After the first few events the upper limit is wild, but no risk exceeds a later one.
        risks[2] = np.minimum.accumulate(risks[2, ::-1])[::-1]
        if fewest > 1:
            span = self.baseline.horizon, self.baseline.limit
            times = blurred_times(self.times, self.status, weights, *span, fewest)
        else:
            end = min(self.times[weights > 0].max(initial=0), self.baseline.limit)
            times = np.union1d(self.baseline.times[self.baseline.times < end], [0, end])
        places = np.searchsorted(self.baseline.times, times, "right")
        return Curve(times, risks[:, places], at_horizon)


def blurred_times(
    times: np.ndarray,
    status: np.ndarray,
    weights: np.ndarray,
    horizon: float,
    limit: float,
    fewest: int,
) -> np.ndarray:
    """0, the horizon, and a last round time at which `fewest` rows are still followed; and between
    those, round times that have `fewest` events on each side.
    """
    from matplotlib.ticker import MaxNLocator

    latest = np.argsort(-times)
    followed = times[latest][np.cumsum(weights[latest]) >= fewest]
    if not (end := min(followed.max(initial=0), limit)) > 0:
        return np.zeros(1)
    grid = np.union1d(MaxNLocator(ROUND_TIMES, steps=[1, 2, 5, 10]).tick_values(0, end), [horizon])
    grid = grid[(grid >= 0) & (grid <= end)]
    return spaced_times(grid, times, weights * (status == EVENT), horizon, fewest)


@styled()
def survival(
    rules: Rules, table: Any, rule: int = 0, *, fewest: int = 1, ax: Any = None
) -> "Figure":
    """Draw the risk over time in those who meet a rule's limits and in the rest, with 95% bands.

    The rest are those in whom the rule's columns are known.
    The curves are Kaplan and Meier's or, with competing events, the cumulative incidence of Aalen
    and Johansen.

    Parameters
    ----------
    rules : Rules
        About a time to an event.
    table : DataFrame
        The rows that were mined, or another cohort.
    rule : int
        A place in `rules`, from 0.
    fewest : int
        Above 1, points lie at round times with that many events between them, and the numbers at
        risk are rounded to it.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    E. L. Kaplan and P. Meier, "Nonparametric estimation from incomplete observations", Journal of
    the American Statistical Association 53, 1958.

    O. O. Aalen and S. Johansen, "An empirical transition matrix for non-homogeneous Markov chains
    based on censored observations", Scandinavian Journal of Statistics 5, 1978.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("gbsg2")
    >>> rules = farm.mine(table, "status", time="days")
    >>> figure = farm.plot.survival(rules, table)
    """
    check_place(rules, rule)
    check_count("fewest", fewest)
    return draw_curves(rules, FollowUp.of(rules, table, [rule]), rule, fewest=fewest, ax=ax)


@styled()
def draw_curves(
    rules: Rules, followed: FollowUp, place: int, *, fewest: int = 1, ax: Any = None
) -> "Figure":
    """`survival`, for rows that have been read once for several rules."""
    shade = class_style(rules, rules.sides_of(place)[1][0])["color"]
    inside, outside = followed.sides(place)
    groups = Group(f"rule {place + 1}", inside, shade), Group("the rest", outside, GREY)
    time = rules.outcome.schema.time
    return figure_of(draw_groups(rule_title(rules, place), groups, followed, time, fewest, ax))


def check_place(rules: Rules, rule: int) -> None:
    check_count("rule", rule, least=0)
    if rule >= len(rules):
        raise FarmError(f"There are {len(rules):,} rules, counted from 0, so none is {rule:,}.")


def rule_title(rules: Rules, place: int) -> str:
    return f"{place + 1}. " + "\n    ".join(rule_lines(rules, place, 52))


def draw_groups(
    title: str, groups: Sequence[Group], followed: FollowUp, time: object, fewest: int, ax: Any
) -> Any:
    """The curves of two groups over their numbers at risk. It gives the axes."""
    ax = axes_for(ax, "", HEIGHT, WIDTH)
    ax.set_title(title, loc="left", fontsize=8, fontweight="bold", y=1)
    rising, horizon = followed.has_competing_events, followed.baseline.horizon
    entries, end = [], 0.0
    for (name, weights, shade, balancing), dashes in zip(groups, ("-", "--"), strict=True):
        curve = followed.curve(weights, fewest, balancing)
        heights, exact = curve.risks if rising else 1 - curve.risks, fewest == 1
        style = {"color": shade, "ls": dashes, "drawstyle": "steps-post" if exact else "default"}
        [line] = ax.plot(curve.times, heights[0], **style, lw=1.5)
        band = {"color": shade, "alpha": 0.15, "lw": 0, "step": "post" if exact else None}
        ax.fill_between(curve.times, *heights[1:], **band)
        figures = rate_text(*(curve.at_horizon if weights.any() else [np.nan] * 3))
        entries.append((line, f"{name}: risk {figures} by {horizon:g}"))
        end = max(end, curve.times[-1])
    ax.axvline(horizon, color=GREY, lw=0.8, ls=":")
    ax.set(xlim=(0, end or 1), ylim=(0, 1.02), xlabel=label(time))
    ax.set_ylabel("cumulative incidence" if rising else "free of the event")
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    ticks = np.array([tick for tick in ax.get_xticks() if 0 <= tick <= end])
    _write_under(ax, 0, "at risk", GREY, {})
    for row, (name, weights, shade, _) in enumerate(groups, 1):
        sizes = (_size_text(size, fewest) for size in followed.at_risk(weights, ticks))
        _write_under(ax, row, name, shade, dict(zip(ticks, sizes, strict=True)))
    legend_below(ax, entries, drop=(FIRST_ROW + 2 * ROW) / 72)
    return ax


def _size_text(size: float, fewest: int) -> str:
    return f"<{fewest}" if size < fewest != 1 else f"{round(size / fewest) * fewest:,}"


def _write_under(ax: Any, row: int, name: str, shade: str, texts: dict[float, str]) -> None:
    drop = ROW - FIRST_ROW - ROW * row
    style = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points", "size": 8}
    ax.annotate(name, (0, 0), (-22, drop), ha="right", color=shade, **style)
    for time, text in texts.items():
        ax.annotate(text, (time, 0), (0, drop), ha="center", color=shade, **style)


def curve_panels(rules: Rules, table: Any) -> "Figure":
    """The forest plot over the findings' curves, given their rows."""
    if table is None:
        return rule_panels(rules, table)
    which = finding_places(rules)[:MOST_CURVES] or best_rules(rules, 2)
    top, *others = banner_and_panels(forest_height(rules), len(which), HEIGHT, WIDTH)
    followed = FollowUp.of(rules, table, which)
    for place, ax in zip(which, others, strict=True):
        draw_curves(rules, followed, place, ax=ax)
    return forest(rules, ax=top)


def finding_plots(rules: Rules, table: Table, fewest: int) -> dict[str, Any]:
    """For the page: the forest plot, and each finding's curves."""
    if not (places := finding_places(rules)):
        return {}
    draw = partial(draw_curves, rules, FollowUp.of(rules, table, places), fewest=fewest)
    curves = {f"curves {place}": partial(draw, place) for place in places}
    return {"forest": partial(forest, rules, narrow=True), **curves}


def traced_curves(model: Any, outcome: TimeToEvent, fewest: int) -> dict[str, Any]:
    """For the page, at the times of its other curves."""
    end = model.hazards.times[-1]
    times = blurred_times(
        outcome.times, outcome.status, outcome.weights, model.horizon, end, fewest
    )
    times = np.union1d(times, [model.horizon])
    least, most = (model.base + side(model.weights, 0).sum() for side in (np.minimum, np.maximum))
    scores = np.linspace(least, most, SCORES_TRACED)
    hazards = -np.log1p(-np.minimum(model.hazards.risks(scores, times), 1 - 1e-15))
    return {
        "times": times.tolist(),
        "ticks": round_ticks(0, times[-1]),
        "scores": scores.tolist(),
        "hazards": [[float(f"{value:.7g}") for value in row] for row in hazards.T],
        "rising": bool(model.hazards.competing[-1]),
    }


@styled()
def risk_thirds(evaluation: "Evaluation", model: str | None = None, *, ax: Any = None) -> "Figure":
    """Draw the risk that was seen in each third of a model's held-out scores.

    Parameters
    ----------
    evaluation : Evaluation
        Of a time to an event.
    model : str, optional
        One of `evaluation.models`; by default the first.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    E. L. Kaplan and P. Meier, "Nonparametric estimation from incomplete observations", Journal of
    the American Statistical Association 53, 1958.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("gbsg2")
    >>> result = farm.evaluate(table, classifiers="cox", folds=2)
    >>> figure = farm.plot.risk_thirds(result)
    """
    if not isinstance(outcome := evaluation.task.outcome, TimeToEvent):
        raise FarmError("Curves of risk need a time to an event.")
    ax = axes_for(ax, f"Thirds of risk: {label(model or evaluation.models[0], 22)}", 4.3)
    scores, baseline, entries = evaluation.predictions(model)["score"], outcome.baseline, []
    tested = outcome[np.concatenate([split.test for split in evaluation.splits])]
    groups, times = group_of(scores, thirds(scores.to_numpy())), np.r_[0, baseline.times]
    for at in np.unique(groups).tolist():
        steps, status = baseline.steps(tested.times[groups == at], tested.status[groups == at])
        left = (
            kaplan_meier.leaving(steps, status, None, len(times))
            * len(outcome)
            / max(len(tested), len(outcome))
        )
        shown = kaplan_meier.at_risk(left) >= min(FEWEST_AT_RISK, left.sum() / 2)
        risk, low, high = kaplan_meier.risks(left)[:, shown]
        style = {"color": COLOURS[(0, 3, 1)[at]]}  # from cool to warm
        entries.append((*ax.step(times[shown], risk, where="post", **style), GROUPS[at]))
        ax.fill_between(times[shown], low, high, step="post", alpha=0.15, lw=0, **style)
    ax.set(
        xlabel=label(outcome.schema.time), ylabel=label(outcome.legend_title), ylim=(-0.02, 1.02)
    )
    legend_below(ax, entries)
    return figure_of(ax)
