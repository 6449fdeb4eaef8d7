"""A tree as nested JSON and as a formula, with its inputs by name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from farm.errors import FarmError
from farm.models.evolved.search import MAX_NODES
from farm.models.evolved.trees import BIAS, NEURON, SOURCE, SPAN, WEIGHT

LARGEST_WEIGHT = 1e100


def _links(tree: np.ndarray, neuron: int) -> Iterator[int]:
    child = neuron + 1
    while child < neuron + tree[neuron, SPAN]:
        yield child
        child += int(tree[child, SPAN])


def tree_to_json(tree: np.ndarray, inputs: Sequence[str], node: int = 0) -> dict[str, Any]:
    entry: dict[str, Any] = {"weight": float(tree[node, WEIGHT])} if node else {}
    if tree[node, SOURCE] != NEURON:
        return {**entry, "input": inputs[int(tree[node, SOURCE])]}
    links = [tree_to_json(tree, inputs, child) for child in _links(tree, node)]
    return {**entry, "bias": float(tree[node, BIAS]), "links": links}


def tree_from_json(root: Mapping[str, Any], inputs: Sequence[str]) -> np.ndarray:
    """The kernels check no index, so every one is worked out here and none is read."""
    sources = {name: source for source, name in enumerate(inputs)}
    nodes: list[list[float]] = []

    def add(entry: Mapping[str, Any]) -> None:
        at = len(nodes)
        if at == MAX_NODES:
            raise FarmError(f"A network of the model has over {MAX_NODES} nodes, the limit.")
        weight = entry["weight"] if at else 1.0
        if at and "input" in entry:
            if entry["input"] not in sources:
                raise FarmError(f"The model's encoder gives no input {entry['input']!r}.")
            nodes.append([sources[entry["input"]], 1, weight, 0.0])
            return
        nodes.append([NEURON, 1, weight, entry["bias"]])
        for link in entry["links"]:
            add(link)
        nodes[at][SPAN] = len(nodes) - at

    add(root)
    if not all(type(v) in (int, float) and abs(v) < LARGEST_WEIGHT for n in nodes for v in n):
        raise FarmError("Each weight and bias of the model must be a finite number.")
    return np.array(nodes, dtype=np.float64)


def formula(tree: np.ndarray, inputs: Sequence[str], neuron: int = 0) -> list[str]:
    """A line for each link, indented by its depth. Links from one input are added up."""
    weights: dict[str, float] = {}
    hidden = []
    for child in _links(tree, neuron):
        if tree[child, SOURCE] == NEURON:
            first, *rest = formula(tree, inputs, child)
            hidden += [f"{tree[child, WEIGHT]:+.3f} * {first}", *rest]
        else:
            name = inputs[int(tree[child, SOURCE])]
            weights[name] = weights.get(name, 0.0) + tree[child, WEIGHT]
    ranked = sorted(weights.items(), key=lambda link: -abs(link[1]))
    lines = [f"{tree[neuron, BIAS]:+.3f}", *(f"{w:+.3f} * {name}" for name, w in ranked), *hidden]
    return ["tanh(", *(f"    {line}" for line in lines), ")"]
