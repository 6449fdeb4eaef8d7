"""A rule set in plain words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from farm.rules.ruleset import Rules

USUAL_ALPHA = 0.05


def summary(rules: "Rules") -> str:
    return " ".join(filter(None, [_found(rules), _settings(rules), _chance(rules)]))


def _found(rules: "Rules") -> str:
    kind = "crisp" if rules.settings.crisp else "fuzzy"
    counted = f"{len(rules):,} {kind} rule{'s' * (len(rules) != 1)}"
    if rules.search.get("scored"):
        return f"{counted}, scored on {rules.n_rows:,} rows."
    found, pruned = rules.search.get("found", len(rules)), rules.search.get("pruned", 0)
    # The search for a top skips weaker rules, so it cannot say how many there are.
    among = f", the best of {found - pruned:,}" * (found - pruned > len(rules) > 0)
    text = f"{counted} from {rules.n_rows:,} rows{'' if rules.settings.top else among}"
    return text + (f"; {pruned:,} pruned as no better than a simpler rule." if pruned else ".")


def _settings(rules: "Rules") -> str:
    settings = rules.settings
    if rules.search.get("scored"):
        return ""
    used = rules.search.get("min_support", settings.min_support)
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


def _chance(rules: "Rules") -> str:
    if "p_adjusted" not in rules.extras or not len(rules):
        return ""
    alpha = rules.settings.alpha or USUAL_ALPHA
    standing = int((rules.extras["p_adjusted"] <= alpha).sum())
    if not standing:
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
