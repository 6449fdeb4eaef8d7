"""A quantity: the axis of its findings, and its actual values against those predicted."""

from typing import TYPE_CHECKING, Any

import numpy as np

from farm.plot.canvas import GREY, axes_for, figure_of, label, legend_below, series_style, styled
from farm.plot.evaluation import GUIDE, HEIGHT, line_style, models_drawn
from farm.plot.forest_plot import Axis
from farm.schema.table import sample_rows
from farm.stats.estimates import ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from farm.evaluation.result import Evaluation

MOST_STEPS, FEWEST_IN_A_STEP, MOST_POINTS = 10, 20, 1_500


def difference_axis(ax: Any, values: np.ndarray, rests: Any, ys: Any) -> Axis:
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    margin = 0.08 * (high - low) or 1
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("mean less that of the rest, with its 95% interval")
    ax.axvline(0, color=GREY, lw=0.8)
    return (low - margin, high + margin), []


@styled()
def mean_calibration(evaluation: "Evaluation", *, fewest: int = 5, ax: Any = None) -> "Figure":
    """Draw the actual mean against the predicted, in equal groups of rows by their prediction."""
    name, entries = label(evaluation.task.name, 22), []
    ax = axes_for(ax, f"Calibration: {name}", HEIGHT)
    for at, model in enumerate(models_drawn(evaluation)):
        tested = evaluation.held_out[model]
        steps = len(np.unique(tested.units)) // max(fewest, FEWEST_IN_A_STEP)
        order, points = np.argsort(tested.scores[:, 0], kind="stable"), []
        for some in map(tested.take, np.array_split(order, np.clip(steps, 1, MOST_STEPS))):
            mean = ratio(some.records * some.weights, some.weights)._replace(top=np.inf)
            points.append((some.scores.mean(), mean.value, *mean.interval(some.units)))
        predicted, actual, low, high = np.transpose(points)
        style = {**series_style(at), **line_style(at), "markersize": 4}
        entries.append((*ax.plot(predicted, actual, **style), label(model, 30)))
        if at == 0:
            ax.vlines(predicted, low, high, style["color"], lw=0.8)
    ax.set(xlabel="mean predicted", ylabel="actual mean")
    return _with_diagonal(ax, entries)


@styled()
def actual_by_predicted(evaluation: "Evaluation", *, ax: Any = None) -> "Figure":
    """Draw a point for each held-out row of the first model, or for a sample of them."""
    tested = evaluation.held_out[model := evaluation.models[0]]
    ax = axes_for(ax, f"Each row: {label(model, 22)}", HEIGHT)
    some = tested.take(sample_rows(len(tested.records), MOST_POINTS))
    dots = ax.scatter(some.scores, some.records, 9, alpha=0.5, linewidths=0, **series_style(0))
    ax.set(xlabel="predicted", ylabel="actual")
    is_sample = len(some.records) < len(tested.records)
    return _with_diagonal(ax, [(dots, f"{MOST_POINTS:,} rows at random" if is_sample else "a row")])


def _with_diagonal(ax: Any, entries: list[Any]) -> "Figure":
    ends = ax.get_xlim()
    ax.locator_params(axis="x", nbins=5)
    legend_below(ax, [*entries, (*ax.plot(ends, ends, **GUIDE), "ideal")])
    return figure_of(ax)
