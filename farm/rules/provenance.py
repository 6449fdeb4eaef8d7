"""What rules carry beside their sums: how the set was made, and what is known of each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from math import isfinite
from typing import Any, Literal, get_args

import numpy as np

from farm.mining.candidates import lengths
from farm.mining.rule_arrays import RuleArrays
from farm.outcomes.base import ADJUSTED, Figures, Outcome
from farm.outcomes.covers import Cover, Groups
from farm.preparing.items import Items
from farm.study import Study
from farm.threads import serial_algebra
from farm.wording import with_noun

USUAL_ALPHA = 0.05
FIRST_ADJUSTED = 10  # rules beside the findings, since each needs a regression

# "shares" is a model of format 1, which recorded its rules' support and confidence but no sums.
Origin = Literal["mined", "scored", "model", "shares"]


@dataclass(frozen=True)
class Provenance:
    origin: Origin = "mined"
    found: int | None = None  # rules that met the thresholds, where a search counted them
    pruned: int = 0
    min_support: float | Mapping[str, float] | None = None  # as used, for each conclusion or all
    screened: int | None = None  # the columns of a wide table, whose pairs were screened first

    def to_json(self) -> dict[str, Any]:
        content = {
            "found": self.found,
            "pruned": None if self.found is None else self.pruned,
            "min_support": self.min_support,
            "screened": self.screened,
            "origin": None if self.origin == "mined" else self.origin,
        }
        return {name: value for name, value in content.items() if value is not None}

    @classmethod
    def from_json(cls, content: Mapping[str, Any], given_support: float | None) -> "Provenance":
        # Format 1 had a flag for scored rules, and no origin.
        origin: Any = "scored" if content.get("scored") else content.get("origin", "mined")
        found, pruned = content.get("found"), content.get("pruned", 0)
        support = content.get("min_support")
        used = (given_support if support is None else support) if origin == "mined" else 0
        supports: list[Any] = list(used.values()) if isinstance(used, dict) else [used]
        screened = content.get("screened")
        numbers = [*supports, screened or 0, 0 if found is None else found, pruned]
        if not (origin in get_args(Origin) and supports and all(map(isfinite, numbers))):
            raise ValueError("its search is damaged")
        return cls(origin, found, pruned, support, screened)


@dataclass(frozen=True, eq=False)
class Annotations:
    """A value for each rule that does not follow from its sums; None where none was worked out."""

    figures: Figures = field(default_factory=dict)  # the outcome's, such as a hazard ratio
    weight: np.ndarray | None = None  # in a model
    p_adjusted: np.ndarray | None = None
    p_rule: np.ndarray | None = None
    finding: np.ndarray | None = field(default=None, metadata={"dtype": bool})
    twins: np.ndarray | None = field(default=None, metadata={"dtype": object})
    # A finding's column whose absence goes with the outcome; the rows that lack it; and their rate.
    missing_column: np.ndarray | None = field(default=None, metadata={"dtype": object})
    missing: np.ndarray | None = None
    missing_rate: np.ndarray | None = None
    without_last: np.ndarray | None = None  # a finding's rate without its last condition
    synergy: np.ndarray | None = field(default=None, metadata={"dtype": object})  # or None
    stand_ins: np.ndarray | None = field(default=None, metadata={"dtype": object})
    stability: np.ndarray | None = None
    optimism: np.ndarray | None = None  # what the search adds to an estimate, in standard errors

    @classmethod
    def of_columns(cls, columns: Mapping[str, Any]) -> "Annotations":
        dtypes = {key.name: key.metadata.get("dtype", float) for key in fields(cls)[1:]}
        arrays = {name: np.asarray(v, dtypes.get(name, float)) for name, v in columns.items()}
        named = {name: arrays.pop(name) for name in dtypes if name in arrays}
        return cls(arrays, **named)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """Those that there are, by name."""
        named = {key.name: getattr(self, key.name) for key in fields(self)[1:]}
        return {**self.figures, **{name: v for name, v in named.items() if v is not None}}

    def __getitem__(self, rules: np.ndarray) -> "Annotations":
        return self.of_columns({name: values[rules] for name, values in self.columns.items()})


def described(
    arrays: RuleArrays, annotations: Annotations, items: Items, t_norm: str, also: Any = False
) -> tuple[RuleArrays, Annotations]:
    """With the figures of the whole patients who meet each rule's limits.

    With adjusting columns, the findings, the first few rules and any others that are `also` marked
    get a ratio given those.
    """
    outcome, plan, found = items.outcome, items.plan, annotations.finding
    arrays, figures = outcome.measured(arrays, items, t_norm)
    groups = items.groups_of(arrays.sides[arrays.antecedents], arrays.sides[arrays.consequents])
    if plan:  # baskets have no limits
        figures = outcome.of_covered(groups, items) | figures
    if plan and plan.adjusting:
        chosen = (np.arange(len(arrays)) < FIRST_ADJUSTED) | also | (found is not None and found)
        some, ratios = groups.take(chosen), np.full((len(ADJUSTED), len(arrays)), np.nan)
        needed = np.tile(np.unique(plan.known_columns(plan.adjusting)), (len(some.known), 1))
        some = some._replace(known=np.hstack([some.known, items.known[some.concluded], needed]))
        with serial_algebra():
            ratios[:, chosen] = outcome.adjusted(some, np.arange(*plan.starts[2:4]), items)
        figures |= zip(outcome.adjusted_names, ratios, strict=True)
    if items.design_effect > 1:
        figures = outcome.widened(figures, items.design_effect)
    if annotations.optimism is not None:
        signs = outcome.tested_against(items, arrays.sides[arrays.consequents])[0]
        figures |= outcome.corrected(figures, signs * annotations.optimism, items.design_effect)
    annotations = replace(annotations, figures=figures)
    if found is None:
        return arrays, annotations
    rates, groups = np.full(len(arrays), np.nan), groups.take(found)
    if found.any():
        shorter = groups.covered.copy()
        shorter[np.arange(len(shorter)), lengths(shorter) - 1] = -1
        rates[found] = outcome.of_covered(groups._replace(covered=shorter), items)[outcome.rate]
    gaps = _telling_gaps(groups, np.flatnonzero(found), len(arrays), items)
    return arrays, replace(annotations, without_last=rates, **gaps)


def _telling_gaps(groups: Groups, places: np.ndarray, size: int, items: Items) -> dict[str, Any]:
    """For a rule with a column whose absence goes with the outcome: those who lack a value.

    It does so if their rate's interval lies clear of that of the others.
    """
    rules, at = np.nonzero(groups.known >= 0)
    if not len(rules):
        return {}
    columns, rate = groups.known[rules, at, np.newaxis], items.outcome.rate
    having = groups.take(rules)._replace(covered=columns, known=np.full_like(columns, -1))
    absent = {column: Cover((column,), -1, 0.5) for column in columns.ravel().tolist()}
    lacking = having._replace(covers={**groups.covers, **absent})
    known, missing = (items.outcome.of_covered(side, items) for side in (having, lacking))
    low, high = f"{rate}_low", f"{rate}_high"
    apart = np.maximum(missing[low] - known[high], known[low] - missing[high])
    names, (counts, rates) = np.full(size, "", object), np.full((2, size), np.nan)
    for k in (k for k in np.argsort(apart) if apart[k] > 0):  # so the plainest is written last
        place, item = places[rules[k]], groups.covered[rules[k], at[k]]
        names[place] = items.group_names[items.groups[item]]
        counts[place], rates[place] = missing["covered"][k], missing[rate][k]
    return {"missing_column": names, "missing": counts, "missing_rate": rates} if any(names) else {}


_ORIGINS = {
    "scored": "{}, scored on {:,.0f} rows.",
    "model": "{} of a model that was fitted to {:,.0f} rows.",
    "shares": "{} of a model.",
}


def about_origin(
    count: int, n_rows: float, study: Study, search: Provenance, outcome: Outcome
) -> str:
    """How many rules there are, and how they were found."""
    counted = with_noun(count, "crisp rule" if study.crisp else "fuzzy rule")
    if origin := _ORIGINS.get(search.origin):
        return origin.format(counted, n_rows)
    kept = (search.found or count) - search.pruned
    # The search for a top skips weaker rules, so it cannot say how many there are.
    among = f", out of {kept:,}" if kept > count > 0 and not study.top else ""
    more = f"{search.pruned:,} more {'was' if search.pruned == 1 else 'were'}"
    pruned = f"; {more} pruned as no better than a simpler rule" if search.pruned else ""
    used = [
        *outcome.about_thresholds(study, search.min_support or study.min_support or 0),
        f"up to {study.max_length} items" if study.max_length else "any length",
        *([] if study.crisp else [f"{study.t_norm} t-norm"]),
    ]
    screened = (
        f" Every pair of the {search.screened:,} columns was screened, and the best were searched."
        if search.screened
        else ""
    )
    return f"{counted} from {n_rows:,.0f} rows{among}{pruned}. Used {', '.join(used)}.{screened}"


def about_chance(annotations: Annotations, study: Study, search: Provenance) -> Iterator[str]:
    """How many rules stand out from chance, and how many are findings."""
    p_adjusted, alpha = annotations.p_adjusted, study.alpha or USUAL_ALPHA
    if p_adjusted is None or not len(p_adjusted):
        return
    if standing := int((p_adjusted <= alpha).sum()):
        verb = "stands" if standing == 1 else "stand"
        yield f"Of these, {standing:,} {verb} out from chance (adjusted p at most {alpha:g})."
    else:
        yield f"Nothing stands out from chance: none here has an adjusted p of {alpha:g} or less."
    if annotations.finding is None or search.origin != "mined":
        return
    found, adjusted = int(annotations.finding.sum()), ", ".join(map(str, study.adjust))
    if (p_adjusted <= USUAL_ALPHA).any():
        to = f"to {adjusted} and to those before it" if adjusted else "to those before it"
        verb = "is a finding, which adds" if found == 1 else "are findings: each adds"
        yield f"{found} {verb} {to}." if found else f"None adds to {adjusted}."
