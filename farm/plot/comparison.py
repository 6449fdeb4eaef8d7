"""Crisp against fuzzy."""

from typing import TYPE_CHECKING, Any

from farm.errors import check_choice
from farm.plot.canvas import (
    FAINT,
    axes_for,
    figure_of,
    label,
    legend_below,
    name_rows,
    nothing,
    panels,
    series_style,
    styled,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from farm.comparison.result import Comparison

MINERS = ("fuzzy", "crisp", "mlxtend")
_SWEPT = {"itemsets": "Frequent itemsets", "rules": "Rules before pruning", "seconds": "Time"}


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
