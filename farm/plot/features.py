"""Bars: the ranking of features, and what each rule adds to one prediction."""

from typing import TYPE_CHECKING, Any

import numpy as np

from farm.errors import FarmError, check_count
from farm.notices import muted
from farm.plot.canvas import (
    axes_for,
    colour,
    figure_of,
    key,
    label,
    legend_below,
    name_rows,
    nothing,
    styled,
)
from farm.schema.names import as_frame
from farm.wording import merit_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CONTRIBUTIONS = 15


@styled()
def feature_ranking(selector: Any, most: int = 15, *, ax: Any = None) -> "Figure":
    """Draw the scores of the features that a selector ranks first.

    Parameters
    ----------
    selector : fitted selector, or its `ranking_`
    most : int
        The number of features to draw.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> X, y = table.iloc[:, 1:4], table["diagnosis"]
    >>> selector = farm.EntropySelector().fit(X, y)
    >>> figure = farm.plot.feature_ranking(selector)
    """
    check_count("most", most)
    ranking = getattr(selector, "ranking_", selector).dropna(subset="score")
    shown = ranking[:most]
    title = f"First {most} of {len(ranking):,} features" if len(ranking) > most else "Features"
    ax = axes_for(ax, title, 1.5 + 0.27 * len(shown))
    shades = {True: colour(0), False: "#BBBBBB"}
    bars = ax.barh(range(len(shown)), shown["score"], 0.7, color=shown["selected"].map(shades))
    ax.bar_label(bars, fmt=merit_text, padding=2, fontsize=7.5)
    name_rows(ax, [label(name, 26, 2) for name in shown["feature"]])
    ax.set_xlabel("the selector's score")
    ax.margins(x=0.16)
    ax.locator_params(axis="x", nbins=4)
    names = {True: "selected", False: "not selected"}
    kinds = dict.fromkeys(shown["selected"])
    legend_below(ax, [(key(marker="s", color=shades[kind]), names[kind]) for kind in kinds])
    return figure_of(ax)


@styled()
def contributions(model: Any, table: Any, row: int = 0, *, ax: Any = None) -> "Figure":
    """Draw what each rule adds to the prediction for one row.

    Parameters
    ----------
    model : fitted rule model
    table : DataFrame
    row : int
        A place in `table`, from 0.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> X, y = table.iloc[:, 1:4], table["diagnosis"]
    >>> model = farm.FuzzyRuleClassifier().fit(X, y)
    >>> figure = farm.plot.contributions(model, X, row=5)
    """
    rules, table = getattr(model, "model_", model), as_frame(table)
    if not hasattr(rules, "explain"):
        raise FarmError("This model has no fitted rules, so there are no contributions to draw.")
    check_count("row", row, least=0)
    if row >= len(table):
        raise FarmError(f"The table has {len(table):,} rows, so row runs to {len(table) - 1:,}.")
    with muted():
        one = table.iloc[[row]]
        lines, title = rules.explain(one), label(rules.headline(one))
    what = "contribution" if "contribution" in lines else "strength"
    lines = lines[lines[what] != 0].sort_values(what, key=np.abs, ascending=False, kind="stable")
    shown, classes = lines[:MOST_CONTRIBUTIONS], [*rules.classes_.tolist(), ""]
    ax = axes_for(ax, title, 1.6 + 0.45 * max(len(shown), 2), 7)
    if shown.empty:
        return nothing(ax, "No rule fires.")
    shades = {name: colour(classes.index(name)) for name in shown["class"]}
    bars = ax.barh(range(len(shown)), shown[what], 0.6, color=shown["class"].map(shades))
    amounts = [("+" if amount > 0 else "") + rules.weight_text(amount) for amount in shown[what]]
    ax.bar_label(bars, amounts, padding=2, fontsize=7.5)
    texts = [
        f"{line['antecedent']}{' (a value is missing)' if line['missing'] else ''}"
        if line["rule"]
        else f"base score of {line['class']}".removesuffix(" of ")
        for line in shown.to_dict("records")
    ]
    name_rows(ax, [label(text, 52, 3) for text in texts])
    rest = f" ({len(lines) - len(shown)} more not shown)" if len(lines) > len(shown) else ""
    ax.set_xlabel(f"{what} to {rules.score_name}" + rest if what == "contribution" else what + rest)
    ax.axvline(0, color="black", lw=0.8)
    ax.margins(x=0.18)
    legend_below(
        ax,
        [(key(marker="s", color=c), name) for name, c in shades.items() if name != ""],
        rules.rules.outcome.legend_title,
    )
    return figure_of(ax)
