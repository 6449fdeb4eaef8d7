"""All that the page's script is given: terms, counts, rules and the model, and never a row."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from farm.data.cells import quantity
from farm.fuzzy.condition import brief
from farm.fuzzy.variable import Variable
from farm.plot.canvas import colour
from farm.plot.histograms import Histogram, classes_of, histogram
from farm.report.analysis import Analysis
from farm.report.privacy import FEWEST
from farm.rules.summary import USUAL_ALPHA

MEASURES = (
    "support",
    "confidence",
    "lift",
    "p_adjusted",
    "sensitivity",
    "confidence_low",
    "confidence_high",
)


def payload(found: Analysis) -> dict[str, Any]:
    terms, classes = found.vocabulary, classes_of(found.vocabulary, found.table, found.target)
    columns = []
    for variable in terms.variables:
        counted = histogram(variable, found.table, classes, FEWEST)
        columns.append(
            {
                "name": variable.name,
                "terms": variable.terms,
                "spans": variable.spans,
                "centres": [float(brief(centre, variable.centres)) for centre in variable.centres],
                "counts": counted.counts.tolist(),
                "edges": [float(f"{edge:.12g}") for edge in counted.edges],
                **_axis(counted),
                "categories": counted.categories,
                "ranges": _ranges(found, variable),
            }
        )
    ranked = [] if found.selector is None else found.selector.ranking_["feature"].tolist()
    place = {name: at for at, name in enumerate(terms.columns)}
    return {
        "target": place.get(found.target),  # type: ignore[arg-type]
        "classes": [{"name": name, "colour": colour(at)} for at, name in enumerate(classes.names)],
        "alpha": USUAL_ALPHA,
        "columns": columns,
        "order": [place[n] for n in dict.fromkeys([*ranked, *terms.columns]) if n in place],
        "rules": _rules(found),
        "model": _model(found),
    }


def _axis(counted: Histogram) -> dict[str, list[float]]:
    """Round values for ticks, and the round span of the bars."""
    if not len(edges := counted.edges):
        return {}
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(edges[0], edges[-1])
    slack = 1e-6 * (edges[1] - edges[0])
    inside = ticks[(edges[0] - slack <= ticks) & (ticks <= edges[-1] + slack)]
    ends = edges[[0, -1]] + counted.centred * np.array([1, -1]) * (edges[1] - edges[0]) / 2
    return {"ticks": inside.tolist(), "usual": ends.tolist()}


def _rules(found: Analysis) -> dict[str, Any]:
    """By column, to be small. A side lists places in `conditions`."""
    arrays, used = found.rules.arrays.renumbered()
    conditions = map(found.rules.condition, used)
    return {
        "conditions": [
            {"column": c.column, "term": c.term, "span": c.span(), "degrees": c.degrees}
            for c in conditions
        ],
        "sides": [[item for item in side if item >= 0] for side in arrays.sides.tolist()],
        "antecedents": arrays.antecedents.tolist(),
        "consequents": arrays.consequents.tolist(),
        "cells": np.round(arrays.counts.cells, 1).tolist(),
        "measures": {
            name: [float(f"{value:.6g}") for value in np.nan_to_num(found.rules.measure(name))]
            for name in MEASURES
        },
    }


def _model(found: Analysis) -> dict[str, Any] | None:
    if found.model is None or found.evaluation is None:
        return None
    model, rules = found.model.model_, found.model.rules_
    return {
        "classes": [str(name) for name in model.classes_],
        "shares": (np.bincount(codes := found.evaluation.task.codes) / len(codes)).tolist(),
        "positive": found.evaluation.positive_code,
        "base": model.base.tolist(),
        "hidden": sorted(found.stand_ins),
        "rules": [
            {
                "conditions": [condition.to_json() for condition in rules.conditions_of(at)[0]],
                "consequent": str(rules.conditions_of(at)[1][0]),
                "concluded": int(model.concluded[at]),
                "weight": float(model.weights[at]),
            }
            for at in range(len(rules))
        ],
    }


def _ranges(found: Analysis, variable: Variable) -> list[tuple[str, float | None]]:
    """The ranges that enough rows have, with the values that stand for them."""
    bands = found.table.schema[variable.name].categories if variable.role == "range" else ()
    return [(band, quantity(band)) for band in bands]
