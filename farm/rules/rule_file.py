"""The fields of `Rules` as versioned JSON, which loads back whole."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from math import isfinite, isnan
from typing import Any

import numpy as np

from farm.data.schema import Schema
from farm.errors import check_count
from farm.fuzzy.condition import Condition
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.precision import Precision
from farm.rules.arrays import RuleArrays
from farm.rules.measures import BASIC, MEASURES, compute
from farm.rules.settings import Settings
from farm.saving.documents import plain

FORMAT_VERSION = 2
EXTRAS = ("p_adjusted", "stability", "weight")
Fields = Mapping[str, Any]


def to_json(rules: Fields) -> dict[str, Any]:
    arrays, labels, conditions = rules["arrays"], rules["labels"], rules["conditions"]
    if conditions is not None:  # baskets keep every item, by which a matrix's columns are known
        arrays, used = arrays.renumbered()
        labels, conditions = [labels[item] for item in used], [conditions[item] for item in used]
    labels, arrays = list(map(plain, labels)), arrays.compacted()
    sides = [[labels[item] for item in side if item >= 0] for side in arrays.sides.tolist()]
    columns = {
        "antecedent": [sides[side] for side in arrays.antecedents],
        "consequent": [sides[side] for side in arrays.consequents],
        "sums": list(map(_numbers, np.column_stack(arrays.counts[:3]))),
        **{name: _numbers(compute(name, arrays.counts)) for name in BASIC},
        **{name: _numbers(values) for name, values in rules["extras"].items()},
    }
    settings = {name: plain(value) for name, value in asdict(rules["settings"]).items()}
    del settings["n_jobs"]  # the file is the same for any number of threads
    vocabulary, schema = rules["vocabulary"], rules["schema"]
    return {
        "n_rows": arrays.n_rows,
        "settings": settings,
        "search": dict(rules["search"]),
        "measures": list(rules["measures"]),
        "extras": list(rules["extras"]),
        "vocabulary": vocabulary.to_json() if vocabulary else None,
        "schema": schema.to_json() if schema and not vocabulary else None,
        "items": labels,
        "conditions": None if conditions is None else [c.to_json() for c in conditions],
        "rules": [dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True)],
    }


def from_json(content: Mapping[str, Any]) -> Fields:
    settings, n_rows = Settings(**content["settings"]), content["n_rows"]
    check_count("n_rows", n_rows)
    _require(set(content["measures"]) <= set(MEASURES), "it names an unknown measure")
    _require(set(content["extras"]) <= set(EXTRAS), "it names an unknown extra")
    rules, search = content["rules"], dict(content["search"])
    support = search.get("min_support", 0 if "origin" in search else settings.min_support)
    if search.pop("scored", False):  # as version 1 said it
        search["origin"], support = "scored", 0
    supports: list[Any] = list(support.values()) if isinstance(support, dict) else [support]
    numbers = [*supports, search.get("found", 0), search.get("pruned", 0)]
    _require(supports and all(isfinite(n) for n in numbers), "its search is damaged")
    sums = np.array([rule["sums"] for rule in rules], float).reshape(len(rules), 3)
    _require(not ((sums < 0) | (sums > n_rows * 1.001)).any(), "a sum is out of range")
    labels = list(map(_hashable, content["items"]))
    place = {label: item for item, label in enumerate(labels)}

    def items(side: list[Any]) -> list[int]:
        _require(isinstance(side, list) and side, "a rule has an empty side")
        return list(dict.fromkeys(place[_hashable(label)] for label in side))

    sides = [(items(rule["antecedent"]), items(rule["consequent"])) for rule in rules]
    precision = Precision.of(n_rows, settings.t_norm, settings.crisp)
    return {
        "arrays": RuleArrays.of_lists(sides, sums, n_rows, precision),
        "labels": labels,
        "settings": settings,
        **_meaning(content, labels, settings),
        "extras": {name: np.array([r[name] for r in rules], float) for name in content["extras"]},
        "measures": tuple(content["measures"]),
        "search": search,
    }


def schema_for(conditions: list[Condition], saved: Mapping[str, Any], target: Any) -> Schema:
    schema = Schema.saved(
        saved, {condition.column: condition.categories for condition in conditions}
    )
    _require(
        all(c.at or schema[c.column].is_categorical for c in conditions), "a column is of two kinds"
    )
    return replace(schema, target=target).only(schema.columns)


def _meaning(content: Mapping[str, Any], labels: list[Any], settings: Settings) -> Fields:
    vocabulary = Vocabulary.from_json(content["vocabulary"]) if content["vocabulary"] else None
    if content.get("conditions") is not None:
        conditions = list(map(Condition.from_json, content["conditions"]))
        _require(list(map(str, conditions)) == labels, "its items are not its conditions")
    else:  # in version 1, an item is one of the vocabulary's terms
        conditions = vocabulary and vocabulary.conditions_for(labels)  # type: ignore[assignment]
    if conditions is None:
        return {}
    if vocabulary is None:
        schema = schema_for(conditions, content["schema"], settings.target)
    else:
        schema = replace(vocabulary.schema, target=settings.target).only(vocabulary.columns)  # type: ignore[arg-type]
        known = all(c.at or schema.columns[c.column].is_categorical for c in conditions)
        _require(
            known and {c.column for c in conditions} <= set(schema.columns), "an item has no term"
        )
    return {"vocabulary": vocabulary, "conditions": conditions, "schema": schema}


def _hashable(label: Any) -> Any:
    return tuple(label) if isinstance(label, list) else label


def _numbers(values: np.ndarray) -> list[Any]:
    """JSON has no infinity, so it is the text that Python and JavaScript both read as one."""
    infinity = {np.inf: "Infinity", -np.inf: "-Infinity"}
    return [v if isfinite(v) else None if isnan(v) else infinity[v] for v in values.tolist()]


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
