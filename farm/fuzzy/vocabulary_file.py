"""A variable as JSON that a person can edit, and the checks on what they wrote."""

from itertools import pairwise
from math import isfinite
from typing import Any

from farm.data.values import label_of
from farm.errors import FarmError
from farm.fuzzy.variable import MAX_TERMS, Variable


def variable_to_json(variable: Variable) -> dict[str, Any]:
    if not variable.centres:
        return {"role": variable.role, "terms": list(variable.terms)}
    return {
        "role": variable.role,
        "terms": dict(zip(variable.terms, variable.centres, strict=True)),
    }


def variable_from_json(name: str, entry: dict[str, Any]) -> Variable:
    def require(condition: bool, what: str) -> None:
        if not condition:
            raise FarmError(f"In the vocabulary, column {name!r} needs {what}.")

    require(isinstance(entry, dict) and "terms" in entry, '"terms"')
    terms = entry["terms"]
    role = entry.get("role", "categorical" if isinstance(terms, list) else "numeric")
    require(role in ("numeric", "range", "categorical"), "the role numeric, range or categorical")
    if role == "categorical":
        listed = isinstance(terms, list) and all(isinstance(t, str | int | float) for t in terms)
        require(listed and len(terms) > 0, "a list of its categories")
        categories = tuple(map(label_of, terms))
        require(len(set(categories)) == len(categories), "each category once")
        return Variable(name, role, categories)
    require(isinstance(terms, dict), 'a centre for each term, such as {"Low": 1, "High": 9}')
    require(2 <= len(terms) <= MAX_TERMS, f"from 2 to {MAX_TERMS} terms")
    require(all(map(str.strip, terms)), "a name for each term")
    numbers = all(type(centre) in (int, float) and isfinite(centre) for centre in terms.values())
    require(numbers, "a number as each term's centre")
    require(all(a < b for a, b in pairwise(terms.values())), "centres that rise from term to term")
    return Variable(name, role, tuple(terms), tuple(map(float, terms.values())))
