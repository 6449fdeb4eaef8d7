"""Which rules name some columns or items, and have their measures within some bounds."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from farm.errors import FarmError, suggestion
from farm.fuzzy.condition import Condition
from farm.schema.cells import label_of
from farm.wording import as_names

ROUNDING = 1e-9  # so that a lift of 2, however it was summed, is at least 2
# What a keyword may call an item, and on which sides of a rule it looks for it.
_NAMING: Mapping[str, tuple[Callable[[Condition], Iterable[str]], tuple[str, ...]]] = {
    "column": (lambda c: [c.column], ("antecedents", "consequents")),
    "item": (lambda c: [str(c)], ("antecedents", "consequents")),
    "antecedent": (lambda c: [str(c), c.column], ("antecedents",)),
    "consequent": (lambda c: [str(c), c.column, c.term], ("consequents",)),
}


def matching(rules: Any, keywords: Mapping[str, Any]) -> np.ndarray:
    """Whether each rule meets all the keywords of `Rules.filter`."""
    kept = np.ones(len(rules), bool)
    for keyword, value in keywords.items():
        if value is not None:
            kept &= (_naming if keyword in _NAMING else _within)(rules, keyword, value)
    return kept


def _naming(rules: Any, keyword: str, wanted: Any) -> np.ndarray:
    names_of, sides = _NAMING[keyword]
    conditions = list(map(rules.condition, range(len(rules.labels))))
    unused = rules.vocabulary.conditions if rules.vocabulary else []
    known = {_folded(name): name for c in (*conditions, *unused) for name in names_of(c) if name}
    for name in as_names(wanted):
        if _folded(name) not in known:
            hint = suggestion(name, known.values())
            raise FarmError(f"These rules have no {keyword} {name!r}. {hint}")
    folded = set(map(_folded, as_names(wanted)))
    is_named = np.array([not folded.isdisjoint(map(_folded, names_of(c))) for c in conditions])
    holds = np.append(is_named, False)[rules.arrays.sides].any(axis=1)  # a side is padded with -1
    return np.any([holds[getattr(rules.arrays, side)] for side in sides], axis=0)


def _folded(name: object) -> str:
    return label_of(name).strip().casefold()


def _within(rules: Any, keyword: str, bound: Any) -> np.ndarray:
    end, _, measure = keyword.partition("_")
    if end not in ("min", "max"):
        raise FarmError(
            f"filter takes {', '.join(_NAMING)}, and min_ or max_ before a measure, as in "
            f"min_lift=2; it does not take {keyword!r}."
        )
    values = rules.measure(measure)
    if not isinstance(bound, Real) or bound != bound or values.dtype.kind not in "fiub":
        raise FarmError(f"{keyword} needs a number, and a measure that holds numbers.")
    is_beyond = values > bound if end == "min" else values < bound
    return np.asarray(is_beyond | np.isclose(values, float(bound), ROUNDING, 0))
