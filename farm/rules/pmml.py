"""Crisp rules as a PMML association model."""

import re
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np

from farm import __version__
from farm.errors import FarmError
from farm.saving.atomic import FilePath, atomic_path

if TYPE_CHECKING:
    from farm.rules.ruleset import Rules

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_pmml(rules: "Rules", path: FilePath) -> None:
    has_degrees = rules.vocabulary is None or any(v.centres for v in rules.vocabulary.variables)
    if has_degrees and not rules.settings.crisp:
        raise FarmError("PMML has no fuzzy rules; mine with crisp=True (--crisp), or save .json.")

    def add(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
        texts = {name: _NOT_XML.sub("\ufffd", str(value)) for name, value in values.items()}
        return ElementTree.SubElement(parent, tag, texts)

    arrays = rules.arrays.compacted()
    items = np.unique(arrays.sides[arrays.sides >= 0])
    support, confidence, lift = map(rules.measure, ("support", "confidence", "lift"))
    root = ElementTree.Element("PMML", version="4.4", xmlns="http://www.dmg.org/PMML-4_4")
    add(add(root, "Header"), "Application", name="FARM", version=__version__)
    fields = add(root, "DataDictionary", numberOfFields=2)
    model = add(
        root,
        "AssociationModel",
        functionName="associationRules",
        numberOfTransactions=rules.n_rows,
        minimumSupport=rules.settings.min_support or support.min(initial=1),
        minimumConfidence=rules.settings.min_confidence or confidence.min(initial=1),
        numberOfItems=len(items),
        numberOfItemsets=len(arrays.sides),
        numberOfRules=len(rules),
    )
    schema = add(model, "MiningSchema")
    for name, usage in ("transaction", "group"), ("item", "active"):
        add(fields, "DataField", name=name, optype="categorical", dataType="string")
        add(schema, "MiningField", name=name, usageType=usage)
    for number, item in enumerate(items, 1):
        add(model, "Item", id=number, value=rules.labels[item])
    for number, side in enumerate(arrays.sides):
        itemset = add(model, "Itemset", id=number + 1, numberOfItems=arrays.side_lengths[number])
        for reference in np.searchsorted(items, side[side >= 0]):
            add(itemset, "ItemRef", itemRef=reference + 1)
    for rule in range(len(rules)):
        add(
            model,
            "AssociationRule",
            support=support[rule],
            confidence=confidence[rule],
            lift=lift[rule],
            antecedent=arrays.antecedents[rule] + 1,
            consequent=arrays.consequents[rule] + 1,
        )
    ElementTree.indent(root)
    with atomic_path(path, [rules.input_path]) as scratch:
        ElementTree.ElementTree(root).write(scratch, encoding="utf-8", xml_declaration=True)
