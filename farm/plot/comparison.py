"""Methods side by side: crisp against fuzzy, and ranks and scores across tables."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from farm.errors import FarmError, check_choice
from farm.plot.canvas import (
    FAINT,
    GREY,
    axes_for,
    colour,
    figure_of,
    label,
    legend_below,
    name_rows,
    nothing,
    panels,
    series_style,
    styled,
)
from farm.registry import NO_SELECTOR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from farm.comparison.result import Comparison
    from farm.evaluation.across_tables import AcrossTables
    from farm.stats.ranks import RankTest

MINERS = ("fuzzy", "crisp", "mlxtend")
_SWEPT = {"itemsets": "Frequent itemsets", "rules": "Rules before pruning", "seconds": "Time"}
WIDTH, ROW = 5.2, 0.24  # inches
_DASHES = ("-", "--", "-.", ":")


@styled()
def crisp_against_fuzzy(comparison: "Comparison", *, ax: Any = None) -> "Figure":
    """Draw the figures of a comparison that run from 0 to 1, where more is better.

    Parameters
    ----------
    comparison : Comparison
        From `farm.compare`.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("haberman")
    >>> result = farm.compare(table, folds=2, rounds=2, classifiers=False)
    >>> figure = farm.plot.crisp_against_fuzzy(result)
    """
    frame = comparison.figures.query(
        "sign > 0 and (stage != '' or figure == 'classifier_accuracy')"
    )
    frame = frame.dropna(subset=["crisp", "fuzzy"], how="all")
    ax = axes_for(ax, "Crisp against fuzzy", 1.4 + 0.48 * max(len(frame), 2))
    if frame.empty:
        return nothing(ax, "Neither finds a rule at these thresholds.")
    entries = []
    for at, mode in enumerate(MINERS[:2]):
        places = [row + 0.36 * at - 0.18 for row in range(len(frame))]
        bars = ax.barh(places, frame[mode].fillna(0).clip(0), 0.33, color=series_style(at)["color"])
        ax.bar_label(
            bars,
            [f"{v:.3f}".replace("nan", "no rules") for v in frame[mode]],
            padding=2,
            fontsize=7.5,
        )
        entries.append((bars, mode))
    notes = [f"\n({mode} is ahead)" if mode else "" for mode in frame["better"]]
    name_rows(ax, [label(t, 19, 2) + n for t, n in zip(frame["description"], notes, strict=True)])
    ax.set(xlim=(0, 1.17), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel="more is better")
    ax.spines["bottom"].set_bounds(0, 1)
    legend_below(ax, entries)
    return figure_of(ax)


@styled()
def support_sweep(
    comparison: "Comparison", measure: str = "seconds", *, ax: Any = None
) -> "Figure":
    """Draw what each miner finds or takes at each support that was swept.

    Parameters
    ----------
    comparison : Comparison
        From `farm.compare`.
    measure : {"seconds", "itemsets", "rules"}
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("haberman")
    >>> result = farm.compare(table, folds=2, rounds=2, classifiers=False)
    >>> figure = farm.plot.support_sweep(result, "rules")
    """
    check_choice("The measure", measure, _SWEPT)
    ax, sweep = axes_for(ax, _SWEPT[measure]), comparison.sweep
    if sweep.empty:
        return nothing(ax, "Nothing was timed.")
    entries = []
    for at, miner in enumerate(MINERS if measure == "seconds" else MINERS[:2]):  # equal counts
        if len(rows := sweep[sweep["miner"] == miner]):
            supports, style = rows["min_support"], series_style(at)
            entries.append((*ax.plot(supports, rows[measure], **style), miner))
            if measure == "seconds":
                ax.vlines(supports, rows["seconds_low"], rows["seconds_high"], style["color"], lw=1)
    if sweep[measure].min() > 0 and sweep[measure].max() > 20 * sweep[measure].min():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:,g}")
        ax.tick_params(axis="y", which="minor", labelleft=False)
    ax.set(xlabel="minimum support", ylabel=measure)
    ax.locator_params(axis="x", nbins=6)
    ax.grid(axis="y", color=FAINT)
    legend_below(ax, entries)
    return figure_of(ax)


@styled()
def comparison_figure(comparison: "Comparison") -> "Figure":
    """Draw a comparison's figures and, where several supports were swept, counts and times.

    Parameters
    ----------
    comparison : Comparison
        From `farm.compare`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("haberman")
    >>> result = farm.compare(table, folds=2, rounds=2, classifiers=False)
    >>> figure = farm.plot.comparison_figure(result)
    """
    if comparison.sweep["min_support"].nunique() < 2:
        return crisp_against_fuzzy(comparison)
    first, *others = panels(4, 2)
    for ax, measure in zip(others, _SWEPT, strict=True):
        support_sweep(comparison, measure, ax=ax)
    return crisp_against_fuzzy(comparison, ax=first)


@styled()
def critical_difference(
    result: "AcrossTables", measure: str | None = None, *, ax: Any = None
) -> "Figure":
    """Draw the methods' mean ranks across tables. A bar joins those that cannot be told apart.

    With planned contrasts, a bar joins each of those pairs that does not differ.

    Parameters
    ----------
    result : Evaluations or Comparisons
        From `farm.evaluate` or `farm.compare` of several tables.
    measure : str, optional
        A metric, or a figure of the comparison. By default the models' AUC or concordance.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    J. Demšar, "Statistical comparisons of classifiers over multiple data sets", Journal of Machine
    Learning Research 7, 2006.

    Examples
    --------
    >>> import farm
    >>> result = farm.evaluate(["wisconsin", "haberman"], classifiers=["logistic", "tree"], folds=2)
    >>> figure = farm.plot.critical_difference(result)
    """
    test = _across(result).test(measure)
    ranks, count = test.mean_ranks.sort_values(kind="stable"), test.scores.shape[1]
    ax = axes_for(ax, label(result.description(measure), 44), _height(count), WIDTH)
    if test.scores.empty:
        return nothing(ax, "No table has a score for every method.")
    rows = np.arange(count)
    ax.hlines(rows, 1, ranks, FAINT, lw=1)
    ax.plot(ranks, rows, "o", color=colour(0), zorder=3)
    for row, rank in enumerate(ranks):
        ax.annotate(f"{rank:.2f}", (rank, row), (6, -2.5), textcoords="offset points", fontsize=7.5)
    name_rows(ax, [label(name, 32) for name in ranks.index])
    # The bars stand to the right of the scale, each across the rows that it joins.
    bars, step = _alike(test, list(ranks.index)), 0.035 * max(count - 1, 1)
    for at, members in enumerate(bars):
        place = count + step * (at + 3.5)
        ax.plot([place] * len(members), members, "-o", color="black", lw=2, markersize=3)
    ax.set_xticks(np.arange(1, count + 1, 1 + count // 13))
    ax.set_xlim(1 - step, count + step * (len(bars) + 4))
    ax.spines["bottom"].set_bounds(1, count)
    notes = [f"mean rank in {len(test.scores)} tables; 1 is best"]
    if test.n_telling < test.fewest_tables:
        notes.append("too few tables to tell")
    else:
        notes.append(f"{test.name}: {test.p_text}")
    if bars:
        notes.append("a black bar joins those not told apart")
    ax.set_xlabel("\n".join(notes), fontsize=8)
    if (reach := test.critical_difference) <= count - 1:
        ax.plot([1, 1 + reach], [-0.9, -0.9], "|-", color=colour(1), lw=1.5)
        text = {"xytext": (0, 4), "textcoords": "offset points", "fontsize": 7.5}
        ax.annotate(f"critical difference {reach:.2f}", (1, -0.9), color=colour(1), **text)
        ax.set_ylim(top=-1.9)
    return figure_of(ax)


def _alike(test: "RankTest", order: list[str]) -> list[list[int]]:
    """As places in `order`: the planned pairs, or the longest runs, in which none differ."""
    same = {
        frozenset((order.index(pair.model), order.index(pair.against)))
        for pair in test.pairs.itertuples()
        if not pair.better
    }
    if test.planned:
        return sorted(map(sorted, same))
    runs = [
        set(range(first, last + 1))
        for first, last in combinations(range(len(order)), 2)
        if all(frozenset(pair) in same for pair in combinations(range(first, last + 1), 2))
    ]
    return [sorted(run) for run in runs if not any(run < other for other in runs)]


@styled()
def scores_by_table(
    result: "AcrossTables", measure: str | None = None, *, ax: Any = None
) -> "Figure":
    """Draw each method's score in each table.

    Parameters
    ----------
    result : Evaluations or Comparisons
        From `farm.evaluate` or `farm.compare` of several tables.
    measure : str, optional
        A metric, or a figure of the comparison. By default the models' AUC or concordance.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> result = farm.evaluate(["wisconsin", "haberman"], classifiers=["logistic", "tree"], folds=2)
    >>> figure = farm.plot.scores_by_table(result)
    """
    scores = _across(result).scores(measure)
    height = _height(len(scores) + scores.shape[1] / 2)
    ax, entries = axes_for(ax, label(result.description(measure), 44), height, WIDTH), []
    shifts = np.linspace(-0.3, 0.3, scores.shape[1] + 2)[1:-1]
    for at, (method, values) in enumerate(scores.items()):
        rows, style = np.arange(len(scores)) + shifts[at], series_style(at)
        entries.append((*ax.plot(values, rows, linestyle="", markersize=4.5, **style), method))
    name_rows(ax, [label(name, 24) for name in scores.index])
    ax.grid(axis="y", color=FAINT)
    legend_below(ax, entries, drop=0.25)
    return figure_of(ax)


@styled()
def scores_by_count(result: Any, metric: str | None = None, *, ax: Any = None) -> "Figure":
    """Draw the scores by the number of features kept. A level line is a model with no such number.

    Parameters
    ----------
    result : Evaluation or Evaluations
        From `farm.evaluate` with a list for `n_features`. One table's points have their 95%
        intervals, and those of several are means.
    metric : str, optional
        By default AUC or concordance.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> options = {"selectors": "entropy", "classifiers": "logistic", "folds": 2}
    >>> figure = farm.plot.scores_by_count(farm.evaluate("wisconsin", n_features=[1, 3], **options))
    """
    if "n_features" not in (frame := result.to_frame()):
        raise FarmError("Evaluate several numbers of features first, as in n_features=[3, 5, 10].")
    if "table" in frame:
        ranks = result.ranks(metric).rename(columns={"mean": "score"})
        frame = frame.drop_duplicates("model").merge(ranks).assign(low=np.nan, high=np.nan)
        name = f"mean {result.description(metric)} in {ranks['tables'][0]} tables"
    else:
        metric = metric or result.leading_metric
        check_choice("The metric", metric, result.measures)
        ends = {metric: "score", f"{metric}_low": "low", f"{metric}_high": "high"}
        frame, name = frame.rename(columns=ends), result.measures[metric].description
    lines = frame.groupby(["selector", "classifier"], sort=False)
    ax = axes_for(ax, "By the number of features", _height(8 + lines.ngroups / 2), WIDTH)
    counts, entries = frame["n_features"].dropna().astype(int).unique(), []
    selectors, models = (list(pd.unique(frame[part])) for part in ("selector", "classifier"))
    shifts = np.linspace(-0.2, 0.2, lines.ngroups + 2)[1:-1]
    for shift, ((selector, model), rows) in zip(shifts, lines, strict=True):
        style = series_style(selectors.index(selector))
        style |= {"linestyle": _DASHES[models.index(model) % len(_DASHES)], "markersize": 4.5}
        if rows["n_features"].isna().all():
            style |= {"marker": "", "lw": 1} | ({"color": GREY} if selector == NO_SELECTOR else {})
            line = ax.axhline(rows["score"].iloc[0], **style)
            entries.append((line, f"{'all' if selector == NO_SELECTOR else selector} + {model}"))
            continue
        places = np.searchsorted(counts, rows["n_features"].astype(int)) + shift
        ax.vlines(places, rows["low"], rows["high"], style["color"], lw=0.7, alpha=0.6)
        [line] = ax.plot(places, rows["score"], **style)
        entries.append((line, f"{selector} + {model}"))
    ax.set_xticks(range(len(counts)), list(map(str, counts)))
    ax.set(xlabel="features kept", ylabel=label(name, 44))
    legend_below(ax, entries)
    return figure_of(ax)


@styled()
def tables_figure(result: "AcrossTables") -> "Figure":
    """Draw `critical_difference` beside the scores, for each measure that the screen shows.

    Parameters
    ----------
    result : Evaluations or Comparisons
        From `farm.evaluate` or `farm.compare` of several tables.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> result = farm.evaluate(["wisconsin", "haberman"], classifiers=["logistic", "tree"], folds=2)
    >>> figure = farm.plot.tables_figure(result)
    """
    measures, (n_tables, n_methods) = _across(result).headlines, result.scores().shape
    scores = scores_by_count if "n_features" in result.to_frame() else scores_by_table
    height = _height(max(n_methods + 2, n_tables + n_methods / 2))
    axes = panels(2 * len(measures), 2, height, WIDTH)
    for measure, left, right in zip(measures, axes[::2], axes[1::2], strict=True):
        scores(result, measure, ax=left)
        critical_difference(result, measure, ax=right)
    return figure_of(axes[0])


def _across(result: Any) -> "AcrossTables":
    if not hasattr(result, "results"):
        raise FarmError("This plot is across tables; give evaluate or compare a list of them.")
    return result


def _height(rows: float) -> float:
    return 1.5 + ROW * rows
