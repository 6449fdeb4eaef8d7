"""Held-out predictions: ROC, calibration, decision curve, confusion matrix, and actual values.

With a positive class there is a curve for each model. Otherwise the first model has a curve for
each class, against the rest. `fewest` is the least number of rows behind a point.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from farm.plot.canvas import (
    COLOURS,
    GREY,
    axes_for,
    figure_of,
    label,
    legend_below,
    panels,
    series_style,
    styled,
)
from farm.schema.table import sample_rows
from farm.stats.estimates import ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from farm.evaluation.result import Evaluation

HEIGHT, MOST_NUMBERED_CLASSES = 4.3, 12
_DASHES = ("-", "--", "-.", (0, (1, 1)))
GUIDE: dict[str, Any] = {"color": GREY, "lw": 0.8, "ls": ":"}
_UNIT = (-0.02, 1.02)
MOST_STEPS, FEWEST_IN_A_STEP, MOST_POINTS = 10, 20, 1_500


class Curve(NamedTuple):
    name: str
    model: str
    event: Any
    happened: np.ndarray
    risks: np.ndarray
    weights: np.ndarray


@styled()
def roc(evaluation: "Evaluation", *, fewest: int = 1, ax: Any = None) -> "Figure":
    """Draw the ROC curves of held-out rows.

    The AUC in the legend is the evaluation's: the mean over its splits.

    Parameters
    ----------
    evaluation : Evaluation
        From `farm.evaluate`, or from `farm.validate` of a model.
    fewest : int
        The least number of rows behind a point.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    J. A. Hanley and B. J. McNeil, "The meaning and use of the area under a receiver operating
    characteristic (ROC) curve", Radiology 143, 1982.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> result = farm.evaluate(table, classifiers="logistic", folds=2)
    >>> figure = farm.plot.roc(result)
    """
    ax, entries = axes_for(ax, f"ROC: {_subject(evaluation)}", HEIGHT), []
    metric = evaluation.task.outcome.ranking_metric
    name = {"auc": "AUC", "concordance": "C"}.get(metric, metric)
    aucs = evaluation.to_frame().set_index("model")[metric]
    for at, curve in enumerate(_curves(evaluation)):
        xs, ys, _ = evaluation.roc(curve.model, curve.event).to_numpy().T
        passed = (xs * (~curve.happened).sum() + ys * curve.happened.sum()).round()
        if fewest > 1:
            steps = np.linspace(0, passed[-1], max(2, min(int(passed[-1]) // fewest, 1000))).round()
            xs, ys = np.interp(steps, passed, xs), np.interp(steps, passed, ys)
        auc = "" if evaluation.positive is None else f" ({name} {aucs[curve.model]:.3f})"
        entries.append((*ax.plot(xs, ys, **line_style(at)), curve.name + auc))
    entries.append((*ax.plot([0, 1], [0, 1], **GUIDE), "chance"))
    ax.set(xlabel="1 - specificity", ylabel="sensitivity", xlim=_UNIT, ylim=_UNIT)
    legend_below(ax, entries)
    return figure_of(ax)


@styled()
def calibration(evaluation: "Evaluation", *, fewest: int = 5, ax: Any = None) -> "Figure":
    """Draw observed rates against predicted ones; the first model's have 95% intervals.

    Parameters
    ----------
    evaluation : Evaluation
        From `farm.evaluate`, or from `farm.validate` of a model.
    fewest : int
        The least number of rows behind a point.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> result = farm.evaluate(table, classifiers="logistic", folds=2)
    >>> figure = farm.plot.calibration(result)
    """
    ax, entries = axes_for(ax, f"Calibration: {_subject(evaluation)}", HEIGHT), []
    bins = 10 if len(evaluation.task.codes) >= 1000 else 5
    for at, curve in enumerate(_curves(evaluation)):
        steps = evaluation.calibration(curve.model, curve.event, bins=bins)
        steps = steps[steps["rows"] >= fewest]
        style = {**series_style(at), **line_style(at), "markersize": 4}
        entries.append((*ax.plot(steps["predicted"], steps["observed"], **style), curve.name))
        if at == 0 and evaluation.positive is not None:
            ax.vlines(steps["predicted"], steps["low"], steps["high"], style["color"], lw=0.8)
    entries.append((*ax.plot([0, 1], [0, 1], **GUIDE), "ideal"))
    ax.set(xlabel="predicted probability", ylabel="share observed", xlim=_UNIT, ylim=_UNIT)
    legend_below(ax, entries)
    return figure_of(ax)


@styled()
def decision_curve(evaluation: "Evaluation", *, ax: Any = None) -> "Figure":
    """Draw the net benefit of acting on each row whose probability reaches a threshold.

    Parameters
    ----------
    evaluation : Evaluation
        From `farm.evaluate`, or from `farm.validate` of a model.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    A. J. Vickers and E. B. Elkin, "Decision curve analysis: a novel method for evaluating
    prediction models", Medical Decision Making 26, 2006.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> result = farm.evaluate(table, classifiers="logistic", folds=2)
    >>> figure = farm.plot.decision_curve(result)
    """
    ax, entries = axes_for(ax, f"Decision curve: {_subject(evaluation)}", HEIGHT), []
    thresholds, curves = np.arange(1, 96) / 100, _curves(evaluation)
    for at, curve in enumerate(curves):
        benefit = net_benefit(curve.happened, curve.risks, thresholds, curve.weights)
        entries.append((*ax.plot(thresholds, benefit, **line_style(at)), curve.name))
    if evaluation.positive is not None:
        *_, happened, _, weights = curves[0]
        everyone = net_benefit(happened, np.ones(len(happened)), thresholds, weights)
        entries.append((*ax.plot(thresholds, everyone, color=GREY, lw=1), "act on all"))
    entries.append((ax.axhline(0, **GUIDE), "act on none"))
    top = max(np.average(curve.happened, weights=curve.weights) for curve in curves)
    ax.set(xlabel="threshold probability", ylabel="net benefit", xlim=(0, 1))
    ax.set_ylim(-0.2 * top, 1.08 * top)
    legend_below(ax, entries)
    return figure_of(ax)


def net_benefit(
    happened: np.ndarray, chances: np.ndarray, thresholds: np.ndarray, weights: Any = 1.0
) -> np.ndarray:
    """True positives less false ones at the threshold's odds, as shares of all rows."""
    reached, weights = np.searchsorted(thresholds, chances, "right"), weights + 0 * happened
    true, false = (
        np.bincount(reached, rows * weights, len(thresholds) + 1)[:0:-1].cumsum()[::-1]
        for rows in (happened, ~happened)
    )
    return np.asarray((true - false * thresholds / (1 - thresholds)) / weights.sum())


@styled()
def confusion(evaluation: "Evaluation", model: str | None = None, *, ax: Any = None) -> "Figure":
    """Draw held-out counts, shaded by their share of the actual class.

    Parameters
    ----------
    evaluation : Evaluation
        From `farm.evaluate`, or from `farm.validate` of a model.
    model : str, optional
        One of `evaluation.models`; by default the first.
    ax : matplotlib Axes, optional
        To draw on. By default there is a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> result = farm.evaluate(table, classifiers="logistic", folds=2)
    >>> figure = farm.plot.confusion(result)
    """
    frame = evaluation.confusion(model)
    ax = axes_for(ax, f"Confusion: {label(model or evaluation.models[0], 22)}", HEIGHT)
    counts, size = frame.to_numpy(), len(frame)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(size + 1) - 0.5
    mesh = ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    if size > MOST_NUMBERED_CLASSES:
        ax.figure.colorbar(mesh, ax=ax, label="share of the actual class")
    else:
        for (row, column), count in np.ndenumerate(counts):
            shade = "white" if shares[row, column] > 0.55 else "black"
            text = {"color": shade, "size": min(13, 60 / size), "ha": "center", "va": "center"}
            ax.text(column, row, f"{count:,}", **text)
    names, font = [label(name, 16) for name in frame.index], min(9, 170 / size)
    upright = size * max(map(len, names)) > 36
    ax.set_xticks(range(size), names, rotation=90 * upright, fontsize=font)
    ax.set_yticks(range(size), names, fontsize=font)
    ax.set(xlabel="predicted", ylabel="actual", ylim=(size - 0.5, -0.5))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return figure_of(ax)


@styled()
def evaluation_figure(evaluation: "Evaluation") -> "Figure":
    """Draw `roc`, `calibration`, `decision_curve`, and `confusion` or `risk_thirds`.

    For a quantity, it draws actual values against those predicted: their means, and each row.

    Parameters
    ----------
    evaluation : Evaluation
        From `farm.evaluate`, or from `farm.validate` of a model.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("wisconsin")
    >>> result = farm.evaluate(table, classifiers="logistic", folds=2)
    >>> figure = farm.plot.evaluation_figure(result)
    """
    outcome = evaluation.task.outcome
    *others, last = panels(len(outcome.evaluation_curves) + 1, 2, HEIGHT + 0.3, 4.8)
    for name, ax in zip(outcome.evaluation_curves.values(), others, strict=True):
        resolve_name(name)(evaluation, ax=ax)
    return resolve_name(outcome.evaluation_plot)(evaluation, ax=last)


def line_style(number: int) -> dict[str, Any]:
    style = {"color": series_style(number)["color"], "ls": _DASHES[number % len(_DASHES)]}
    return {**style, "lw": 1.2, "zorder": 2} if number else {**style, "lw": 2, "zorder": 3}


def _subject(evaluation: "Evaluation") -> str:
    positive, outcome = evaluation.positive_code, evaluation.task.outcome
    return label(evaluation.models[0] if positive is None else outcome.short_event(positive), 22)


def _curves(evaluation: "Evaluation") -> list[Curve]:
    """As many as there are colours."""
    classes, held_out = evaluation.task.classes.tolist(), evaluation.held_out
    if evaluation.positive_code is None:
        commonest = np.argsort(-np.bincount(evaluation.task.codes), kind="stable")[: len(COLOURS)]
        wanted = [(str(classes[c]), evaluation.models[0], c) for c in sorted(commonest.tolist())]
    else:
        wanted = [(name, name, evaluation.positive_code) for name in models_drawn(evaluation)]
    return [
        Curve(
            label(name, 30),
            model,
            classes[code],
            held_out[model].actual == code,
            held_out[model].probabilities[:, code],
            held_out[model].weights,
        )
        for name, model, code in wanted[: len(COLOURS)]
    ]


def models_drawn(evaluation: "Evaluation") -> list[str]:
    """Not one that gives every row the same answer, unless all do."""
    models = [name for name, held in evaluation.held_out.items() if _tells_rows_apart(held)]
    return (models or evaluation.models)[: len(COLOURS)]


def _tells_rows_apart(predictions: Any) -> bool:
    differs = np.diff(predictions.scores, axis=0).any(axis=1)
    return bool(differs[np.diff(predictions.splits) == 0].any())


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
