"""The model, as the page's script needs it to predict for a typed patient."""

from typing import Any

import numpy as np

from farm.fuzzy.outcome import Survival
from farm.plot.follow_up import blurred_times
from farm.plot.histograms import round_ticks
from farm.report.analysis import Analysis
from farm.report.privacy import FEWEST

SCORES_TRACED = 129


def model_payload(found: Analysis) -> dict[str, Any] | None:
    if found.model is None or found.evaluation is None:
        return None
    model, rules = found.model.model_, found.model.rules_
    concluded = np.zeros(len(rules), int) if found.time else model.concluded
    listed = [
        {
            "conditions": [condition.to_json() for condition in rules.conditions_of(at)[0]],
            **texts,
            "concluded": int(concluded[at]),
            "weight": float(model.weights[at]),
        }
        for at, texts in enumerate(rules.to_frame([]).to_dict("records"))
    ]
    shared = {"base": np.ravel(model.base).tolist(), "hidden": found.stand_ins, "rules": listed}
    if found.time:
        curves, observed = _curves(model, Survival.of(found.table)), [found.mined.search["risk"]]
        lead = curves["times"].index(model.horizon)
        return {**shared, "curves": curves, "observed": observed, "lead": lead}
    classes, sizes = list(map(str, model.classes_)), np.bincount(found.evaluation.task.codes)
    observed, lead = (sizes / sizes.sum()).tolist(), found.evaluation.positive_code
    return {**shared, "classes": classes, "observed": observed, "lead": lead}


def _curves(model: Any, outcome: Survival) -> dict[str, Any]:
    """Not the baseline hazard itself, whose steps are the times of single events."""
    end = model.hazards.times[-1]
    times = blurred_times(
        outcome.times, outcome.status, outcome.weights, model.horizon, end, FEWEST
    )
    times = np.union1d(times, [model.horizon])
    least, most = (model.base + side(model.weights, 0).sum() for side in (np.minimum, np.maximum))
    scores = np.linspace(least, most, SCORES_TRACED)
    hazards = -np.log1p(-np.minimum(model.hazards.risks(scores, times), 1 - 1e-15))
    return {
        "times": times.tolist(),
        "ticks": round_ticks(0, times[-1]),
        "scores": scores.tolist(),
        "hazards": [[float(f"{value:.7g}") for value in own] for own in hazards.T],
        "rising": bool(model.hazards.competing[-1]),
    }
