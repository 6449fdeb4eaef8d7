"""How the model did on held-out rows, and against its baselines."""

from typing import Any

from farm.report.analysis import FUZZY, MAJORITY, Analysis


def verdict(found: Analysis) -> dict[str, Any] | None:
    if (evaluation := found.evaluation) is None:
        return None

    def lead(metric: str, rival: str) -> int:
        """1 if the rules are clearly ahead, and -1 if they are clearly behind."""
        pair = evaluation.comparisons(metric).set_index(["model", "against"]).loc[FUZZY, :]
        return int(pair.loc[rival, "low"] > 0) - int(pair.loc[rival, "high"] < 0)

    scores = evaluation.to_frame().set_index("model")
    ranking = "concordance" if found.time else "auc"
    told = {
        "ranking": ranking,
        "own": scores.loc[FUZZY].to_dict(),
        "regression": scores.loc[found.regression].to_dict(),
        "beats_chance": bool(scores.loc[FUZZY, f"{ranking}_low"] > 0.5),
        "against_regression": lead(ranking, found.regression),
    }
    if found.time:
        return told
    guess = scores.loc[MAJORITY, "accuracy"]
    return {**told, "guess": guess, "beats_guess": lead("accuracy", MAJORITY) > 0}
