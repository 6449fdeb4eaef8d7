"""Rules in a file: as versioned JSON, which loads back whole, or as a PMML association model."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import isfinite, isnan
from typing import Any
from xml.etree import ElementTree

import numpy as np

from farm import __version__
from farm.errors import FarmError
from farm.fuzzy.condition import Condition
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.measures import BASIC, MEASURES, Precision, compute
from farm.mining.rule_arrays import RuleArrays
from farm.outcomes.classes import NO_TARGET
from farm.outcomes.kinds import kind_of_saved
from farm.rules.provenance import Annotations, Provenance
from farm.saving.atomic import FilePath, atomic_path
from farm.saving.documents import plain
from farm.schema.arms import Arms
from farm.schema.column import Column
from farm.schema.schema import Schema
from farm.schema.status import Status
from farm.study import Study

FORMAT_VERSION = 4
SETTINGS = (
    "target", "time", "positive", "horizon", "weight", "adjust", "wide_terms", "min_support",
    "sampling_weight", "group", "treatment", "control",
    "min_confidence", "max_length", "t_norm", "crisp", "antecedent", "consequent",
    "require_antecedent", "require_consequent", "min_antecedent", "max_antecedent",
    "min_consequent", "max_consequent", "prune", "alpha", "sort", "top", "limit",
)  # fmt: skip
KEPT_SETTINGS = (*SETTINGS, "n_jobs")  # the file is the same for any number of threads

Fields = Mapping[str, Any]
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_json(rules: Fields) -> dict[str, Any]:
    arrays, labels, conditions = rules["arrays"], rules["labels"], rules["conditions"]
    if conditions is not None:  # baskets keep every item, by which a matrix's columns are known
        arrays, used = arrays.renumbered()
        labels, conditions = [labels[item] for item in used], [conditions[item] for item in used]
    labels, arrays = list(map(plain, labels)), arrays.compacted()
    sides = [[labels[item] for item in side if item >= 0] for side in arrays.sides.tolist()]
    outcome, extras = rules["outcome"], rules["annotations"].columns
    columns = {
        "antecedent": [sides[side] for side in arrays.antecedents],
        "consequent": [sides[side] for side in arrays.consequents],
        "sums": list(map(_numbers, np.column_stack(arrays.counts[:3]))),
        **{n: _numbers(compute(n, arrays.counts)) for n in BASIC if n in outcome.measures},
        **{name: _numbers(values) for name, values in extras.items()},
    }
    settings = {name: plain(getattr(rules["settings"], name)) for name in SETTINGS}
    vocabulary, schema = rules["vocabulary"], rules["schema"]
    return {
        "n_rows": arrays.n_rows,
        "settings": settings,
        "search": rules["provenance"].to_json() | outcome.totals(),
        "measures": list(rules["measures"]),
        "extras": list(extras),
        "vocabulary": vocabulary.to_json() if vocabulary else None,
        "schema": schema
        and schema.only(schema.outcome if vocabulary else schema.columns).to_json(),
        "status": schema.status._asdict() if schema and schema.status else None,
        "arms": schema.arms.to_json() if schema and schema.arms else None,
        "items": labels,
        "conditions": None if conditions is None else [c.to_json() for c in conditions],
        "rules": [dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True)],
    }


def from_json(content: Mapping[str, Any]) -> Fields:
    settings, n_rows = Study(**content["settings"]), content["n_rows"]
    _require(set(content["settings"]) <= set(KEPT_SETTINGS), "it names an unknown setting")
    _require(settings.sort in [*MEASURES, "p_adjusted"], "it is sorted by an unknown measure")
    _require(0 < n_rows < 1e18, "its number of rows is damaged")
    _require(set(content["measures"]) <= set(MEASURES), "it names an unknown measure")
    rules = content["rules"]
    annotations = Annotations.of_columns({n: [r[n] for r in rules] for n in content["extras"]})
    meaning = _meaning(content, labels := list(map(_hashable, content["items"])), settings)
    known = meaning.get("outcome", NO_TARGET).figure_names
    _require(set(annotations.figures) <= set(known), "it names an unknown extra")
    sums = np.array([rule["sums"] for rule in rules], float).reshape(len(rules), 3)
    _require(not ((sums < 0) | (sums > n_rows * 1.001)).any(), "a sum is out of range")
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
        **meaning,
        "annotations": annotations,
        "measures": tuple(content["measures"]),
        "provenance": Provenance.from_json(dict(content["search"]), settings.min_support),
    }


def schema_for(
    conditions: list[Condition], saved: Mapping[str, Any], also: Iterable[str] = ()
) -> Schema:
    """For the columns of some conditions, and any others that were saved under those names."""
    others = {name: Column.from_json(name, saved[name]) for name in also}
    schema = Schema.saved(
        saved, {c.column: c.categories for c in conditions if c.column not in others}
    )
    return Schema({**schema.columns, **others})


def check_columns(conditions: list[Condition], schema: Schema) -> None:
    fits = (bool(c.at) != schema.columns[c.column].is_categorical for c in conditions)
    _require(all(fits), "a condition does not fit its column")


def _meaning(content: Mapping[str, Any], labels: list[Any], settings: Study) -> Fields:
    vocabulary = Vocabulary.from_json(content["vocabulary"]) if content["vocabulary"] else None
    if content.get("conditions") is not None:
        conditions = list(map(Condition.from_json, content["conditions"]))
        _require(list(map(str, conditions)) == labels, "its items are not its conditions")
    elif not (conditions := vocabulary and vocabulary.conditions_for(labels)):  # type: ignore[assignment]
        return {}  # baskets; in version 1 any other item is one of the vocabulary's terms
    target, time, weight = (
        str(name) if name else None for name in (settings.target, settings.time, settings.weight)
    )
    status = Status.from_json(content["status"]) if content.get("status") else None
    roles = Schema(
        {}, {}, target, time, status, weight, weight_scale=1.0 if settings.sampling_weight else None
    )
    if content.get("arms"):
        roles = replace(roles, arms=Arms.from_json(content["arms"]))
    kind = kind_of_saved(roles, dict(content["search"]))
    asked = [
        condition for condition in conditions if condition not in kind.conclusions_about(roles)
    ]
    schema = schema_for(asked, content.get("schema") or {}, kind.unasked_columns(roles))
    columns = {**schema.columns, **(vocabulary.schema.columns if vocabulary else {})}
    schema = replace(roles, columns=columns).only(columns)
    check_columns(asked, schema)
    outcome = kind.from_json(schema, settings, dict(content["search"]))
    return {
        "vocabulary": vocabulary,
        "conditions": conditions,
        "schema": schema,
        "outcome": outcome,
    }


def _hashable(label: Any) -> Any:
    return tuple(label) if isinstance(label, list) else label


def _numbers(values: np.ndarray) -> list[Any]:
    """JSON has no infinity, so it is the text that Python and JavaScript both read as one."""
    if values.dtype.kind != "f":
        return list(values.tolist())
    infinity = {np.inf: "Infinity", -np.inf: "-Infinity"}
    return [v if isfinite(v) else None if isnan(v) else infinity[v] for v in values.tolist()]


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def write_pmml(rules: Any, path: FilePath) -> None:
    """Only crisp rules about items fit it."""
    (arrays, used), settings = rules.arrays.renumbered(), rules.settings
    if rules.outcome.fixed_conclusions:
        raise FarmError(
            f"PMML has no rules about {rules.outcome.subject}; save them as a table or .json."
        )
    if not settings.crisp and any(rules.condition(item).at for item in used):
        raise FarmError("PMML has no fuzzy rules; mine with crisp=True (--crisp), or save .json.")
    frame = rules.to_frame(["support", "confidence", "lift"])
    frame = frame.assign(antecedent=arrays.antecedents + 1, consequent=arrays.consequents + 1)
    least = frame[["support", "confidence"]].to_numpy().min(axis=0, initial=1)
    items, itemsets = [rules.labels[item] for item in used], [s[s >= 0] for s in arrays.sides]

    def add(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
        texts = {name: _NOT_XML.sub("\ufffd", str(value)) for name, value in values.items()}
        return ElementTree.SubElement(parent, tag, texts)

    root = ElementTree.Element("PMML", version="4.4", xmlns="http://www.dmg.org/PMML-4_4")
    add(add(root, "Header"), "Application", name="FARM", version=__version__)
    fields = add(root, "DataDictionary", numberOfFields=2)
    model = add(
        root,
        "AssociationModel",
        functionName="associationRules",
        numberOfTransactions=rules.n_rows,
        minimumSupport=settings.min_support or least[0],
        minimumConfidence=settings.min_confidence or least[1],
        numberOfItems=len(items),
        numberOfItemsets=len(itemsets),
        numberOfRules=len(rules),
    )
    schema = add(model, "MiningSchema")
    for name, usage in ("transaction", "group"), ("item", "active"):
        add(fields, "DataField", name=name, optype="categorical", dataType="string")
        add(schema, "MiningField", name=name, usageType=usage)
    for number, item in enumerate(items, 1):
        add(model, "Item", id=number, value=item)
    for number, members in enumerate(itemsets, 1):
        itemset = add(model, "Itemset", id=number, numberOfItems=len(members))
        for member in members:
            add(itemset, "ItemRef", itemRef=member + 1)
    for rule in frame.to_dict("records"):
        add(model, "AssociationRule", **rule)
    ElementTree.indent(root)
    with atomic_path(path, [rules.input_path]) as scratch:
        ElementTree.ElementTree(root).write(scratch, encoding="utf-8", xml_declaration=True)
