"""Crisp rules as a PMML association model."""

import re
from collections.abc import Hashable, Iterable, Sequence
from xml.etree import ElementTree

from farm import __version__
from farm.saving.atomic import FilePath, atomic_path

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_pmml(
    path: FilePath,
    items: Sequence[Hashable],
    itemsets: Sequence[Sequence[int]],
    rules: Sequence[dict[str, float]],
    model_attributes: dict[str, float],
    inputs: Iterable[FilePath | None],
) -> None:
    """An itemset lists places in `items`. A rule has PMML's attributes, with sides from 1."""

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
        **model_attributes,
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
    for rule in rules:
        add(model, "AssociationRule", **rule)
    ElementTree.indent(root)
    with atomic_path(path, inputs) as scratch:
        ElementTree.ElementTree(root).write(scratch, encoding="utf-8", xml_declaration=True)
