"""How the model did on held-out rows, and against its baselines."""

from typing import Any

from farm.report.analysis import FUZZY, LOGISTIC, MAJORITY, Analysis


def verdict(found: Analysis) -> dict[str, Any] | None:
    if (evaluation := found.evaluation) is None:
        return None
    scores = evaluation.to_frame().set_index("model")
    accuracy, auc = (
        pairs[pairs["model"] == FUZZY].set_index("against")
        for pairs in map(evaluation.comparisons, ("accuracy", "auc"))
    )
    rival = auc.loc[LOGISTIC]
    return {
        "own": scores.loc[FUZZY].to_dict(),
        "logistic": scores.loc[LOGISTIC].to_dict(),
        "guess": scores.loc[MAJORITY, "accuracy"],
        "beats_chance": bool(scores.loc[FUZZY, "auc_low"] > 0.5),
        "beats_guess": bool(accuracy.loc[MAJORITY, "low"] > 0),
        "against_logistic": 1 if rival["low"] > 0 else -1 if rival["high"] < 0 else 0,
    }
