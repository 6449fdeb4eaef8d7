"""A rule set in plain words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from farm.rules.settings import Settings

USUAL_ALPHA = 0.05
_ORIGINS = {
    "scored": "{}, scored on {:,} rows.",
    "model": "{} of a model that was fitted to {:,} rows.",
    "shares": "{} of a model.",
}


def summary(
    count: int,
    n_rows: int,
    settings: Settings,
    search: Mapping[str, Any],
    extras: Mapping[str, Any],
) -> str:
    counted = f"{count:,} {'crisp' if settings.crisp else 'fuzzy'} rule{'s' * (count != 1)}"
    if origin := _ORIGINS.get(str(search.get("origin"))):
        sentences = [origin.format(counted, n_rows)]
    else:
        found, pruned = search.get("found", count), search.get("pruned", 0)
        # The search for a top skips weaker rules, so it cannot say how many there are.
        among = f", the best of {found - pruned:,}" * (
            found - pruned > count > 0 and not settings.top
        )
        dropped = f"; {pruned:,} pruned as no better than a simpler rule" * bool(pruned)
        sentences = [
            f"{counted} from {n_rows:,} rows{among}{dropped}.",
            _settings(settings, search),
        ]
    if "p_adjusted" in extras and count:
        sentences.append(_chance(extras["p_adjusted"], settings.alpha or USUAL_ALPHA))
    return " ".join(sentences)


def _settings(settings: Settings, search: Mapping[str, Any]) -> str:
    used = search.get("min_support", settings.min_support)
    if isinstance(used, dict):
        low, high = f"{min(used.values()):.2g}", f"{max(used.values()):.2g}"
        support = f"support {low}{f' to {high}' * (low != high)} (chosen by class)"
    else:
        support = f"support {used:.3g}{' (chosen)' * (settings.min_support is None)}"
    confidence = settings.min_confidence
    parts = [
        support,
        "confidence above the base rate" if confidence is None else f"confidence {confidence:g}",
        f"up to {settings.max_length} items" if settings.max_length else "any length",
        "" if settings.crisp else f"{settings.t_norm} t-norm",
    ]
    return f"Used {', '.join(filter(None, parts))}."


def _chance(p_adjusted: np.ndarray, alpha: float) -> str:
    if not (standing := int((p_adjusted <= alpha).sum())):
        return f"Nothing stands out from chance: no rule has an adjusted p of {alpha:g} or less."
    verb = "stands" if standing == 1 else "stand"
    return f"{standing:,} {verb} out from chance (adjusted p at most {alpha:g})."


def measure_text(name: str, value: float) -> str:
    if name == "p_adjusted":
        return "<.001" if value < 0.001 else f"{value:.3f}"
    if name == "stability":
        return f"{value:.0%}"
    if 0 < abs(value) < 0.00095:
        return f"{value:.0e}"
    if name == "confidence" and 0.999 < value < 1:
        return "0.999"  # only a rule without a counterexample shows 1
    return f"{value:.{3 if abs(value) <= 1 and name != 'lift' else 2 if value < 100 else 0}f}"
