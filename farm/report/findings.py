"""The figures behind the findings that open the page. The template puts them into words."""

from typing import Any

import numpy as np

from farm.plot.leading import best_rules
from farm.report.analysis import FUZZY, LOGISTIC, MAJORITY, Analysis
from farm.rules.summary import USUAL_ALPHA

MOST_PATTERNS, MOST_CLASSES = 6, 12


def standing_out(found: Analysis) -> np.ndarray:
    """The places of the listed rules that chance does not explain."""
    return np.flatnonzero(found.rules.measure("p_adjusted") <= USUAL_ALPHA)


def patterns(found: Analysis) -> list[dict[str, Any]]:
    """The best of those rules, each class in turn, without near copies."""
    if not len(places := standing_out(found)):
        return []
    rules, classes = found.rules[places], len(np.unique(found.rules.arrays.consequents[places]))
    most = MOST_PATTERNS if found.target is None else min(max(4, classes), MOST_CLASSES)
    arrays, counts = rules.arrays, rules.arrays.counts

    def described(side: int) -> list[dict[str, str]]:
        conditions = [rules.condition(item) for item in arrays.sides[side] if item >= 0]
        return [{"text": str(condition), "span": condition.span()} for condition in conditions]

    if found.target is None:  # a rule and its converse are one finding
        firsts: dict[frozenset[int], int] = {}
        for at in best_rules(rules, 4 * most, found.table):
            firsts.setdefault(frozenset(arrays.take(slice(at, at + 1)).items[0]) - {-1}, at)
        chosen = list(firsts.values())[:most]
    else:
        chosen = best_rules(rules, most, found.table)
        chosen.sort(key=lambda at: arrays.sides[arrays.consequents[at], 0])
    return [
        {
            "place": int(places[at]),
            "conditions": described(arrays.antecedents[at]),
            "conclusion": described(arrays.consequents[at])[0],
            "cases": counts.antecedent[at],
            "confidence": counts.both[at] / counts.antecedent[at],
            "base": counts.consequent[at] / counts.rows,
        }
        for at in chosen
    ]


def verdict(found: Analysis) -> dict[str, Any] | None:
    """How the rule classifier did on held-out rows, and against its baselines."""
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
