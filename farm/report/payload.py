"""All that the page's script is given: terms, counts, rules and the model, and never a row."""

from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from farm.fuzzy.condition import Variable, brief
from farm.outcomes.base import Shown
from farm.plot.canvas import colour
from farm.plot.leading import finding_places
from farm.plot.terms import Colouring, classes_of, histogram, round_ticks
from farm.privacy import FEWEST
from farm.report.analysis import Analysis, whole_counts
from farm.report.privacy import is_common
from farm.rules.provenance import USUAL_ALPHA
from farm.schema.cells import quantity
from farm.schema.column import ANY_UNIT
from farm.schema.table import Table


def model_payload(found: Analysis) -> dict[str, Any] | None:
    if found.model is None or found.evaluation is None:
        return None
    model, rules = found.model.model_, found.model.rules_
    listed = [
        {
            "conditions": [condition.to_json() for condition in rules.conditions_of(at)[0]],
            **texts,
            "concluded": int(model.concluded[at]),
            "weight": float(model.weights[at]),
        }
        for at, texts in enumerate(rules.to_frame([]).to_dict("records"))
    ]
    more = found.evaluation.task.outcome.page_model(model, found.table, found.evaluation, FEWEST)
    return {
        "base": np.ravel(model.base).tolist(),
        "hidden": found.stand_ins,
        "rules": listed,
        **more,
    }


_P = Shown("p_adjusted", "Adjusted p", "p")


_NOT_IN_JSON = {"nan": "NaN", "inf": "Infinity"}


def payload(found: Analysis) -> dict[str, Any]:
    terms, classes = found.vocabulary, classes_of(found.vocabulary, found.table, found.target)
    everyone = classes_of(terms, found.table, None)
    ranked = [] if found.selector is None else found.selector.ranking_["feature"].tolist()
    leading = [*found.rules[finding_places(found.rules)].columns, *ranked, *terms.columns]
    place = {name: at for at, name in enumerate(terms.columns)}
    return {
        "target": place.get(found.target),  # type: ignore[arg-type]
        "totals": found.mined.outcome.totals(),
        "classes": [{"name": name, "colour": colour(at)} for at, name in enumerate(classes.names)],
        "alpha": USUAL_ALPHA,
        "columns": [_column(found, variable, classes, everyone) for variable in terms.variables],
        "order": [place[name] for name in dict.fromkeys(leading) if name in place],
        "rules": _rules(found, place),
        "model": model_payload(found),
    }


def _column(
    found: Analysis, variable: Variable, classes: Colouring, everyone: Colouring
) -> dict[str, Any]:
    counted = histogram(variable, found.table, classes, FEWEST)
    column, knots = found.table.schema[variable.name], variable.conditions[0].at
    # A category's size is not the sum of its classes' counts, of which the small ones are hidden.
    sizes = None if knots else histogram(variable, found.table, everyone, FEWEST).counts[0].tolist()
    return {
        "name": variable.name,
        "terms": variable.terms,
        "spans": [c.span(column.bands, c.is_counted(column)) for c in variable.conditions],
        "sizes": sizes,
        "knots": [float(brief(knot, knots)) for knot in knots],
        "shapes": [condition.degrees for condition in variable.conditions] if knots else [],
        "counts": counted.counts.tolist(),
        "edges": [float(f"{edge:.12g}") for edge in counted.edges],
        "above": counted.above,
        "ticks": round_ticks(*counted.edges[[0, -1]]) if knots else [],
        "usual": _usual(counted.reach, found.table, variable.name) if knots else (),
        "categories": counted.categories,
        "ranges": [(band, quantity(band)) for band in column.bands],
        "unit": "" if column.unit == ANY_UNIT else column.unit,
        "missing": column.missing,
    }


def _usual(reach: tuple[float, ...], table: Table, name: str) -> list[float]:
    """Round ends, but the true lowest or highest value where enough patients share it."""
    values = table.values[name]
    ends = zip(reach, (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))), strict=True)
    return [end if is_common(table, values == end) else rounded for rounded, end in ends]


def _rules(found: Analysis, places: dict[str, int]) -> dict[str, Any]:
    """By column, to be small. A side lists places in `conditions`."""
    rules, outcome, numbered = found.rules, found.rules.outcome, found.rules.numbered()._asdict()
    shown, used = [*outcome.page_measures, _P], numbered.pop("items")
    conditions = [
        {
            "place": places[condition.column] if outcome.has_degree(condition) else None,
            "text": str(condition),
            "name": condition.column,
            "term": condition.term,
            "span": rules.span(item),
            "limits": _limits(found, item),
            "degrees": condition.degrees,
        }
        for item, condition in zip(used, map(rules.condition, used), strict=True)
    ]
    names = [*(measure.name for measure in shown), *outcome.further_measures]
    names += [name for name in outcome.adjusted_names[:3] if name in rules.annotations.figures]
    counts = whole_counts(rules, found.table)
    return {
        "conditions": conditions,
        **numbered,
        "findings": finding_places(rules),
        "cells": None if counts is None else np.round(counts.cells).tolist(),
        "shown": [measure._asdict() for measure in shown],
        "measures": {name: list(map(_short, rules.measure(name).tolist())) for name in names},
    }


def _limits(found: Analysis, item: int) -> str:
    """Where a rare band goes unlisted, a list of bands would be short; so they are on midpoints."""
    condition = found.rules.condition(item)
    if condition.at and (column := found.table.schema[condition.column]).bands:
        values = found.table.values[column.name]
        if np.setdiff1d(
            values[~np.isnan(values)], np.array(list(map(quantity, column.bands)))
        ).size:
            return condition.as_filter(replace(column, categories=()))
    return found.rules.limits(item)


def _short(value: float) -> float | str:
    return float(f"{value:.6g}") if isfinite(value) else _NOT_IN_JSON[str(value)]
