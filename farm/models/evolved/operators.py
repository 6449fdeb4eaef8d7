"""Random trees, crossover and mutation. Each gives a valid tree that fits its array."""

import numpy as np
from numpy.random import Generator

from farm.compiling import kernel
from farm.models.evolved.trees import BIAS, NEURON, SOURCE, SPAN, WEIGHT

CROSSOVER, STRUCTURAL_MUTATION = 0.3, 0.25  # shares of the children; the rest mutate weights
MOST_FIRST_LINKS = 4


@kernel
def _below(random: Generator, count: float) -> int:
    return int(random.random() * count)


@kernel
def _copy(into: np.ndarray, nodes: np.ndarray) -> None:
    """Assigning a slice would take seconds longer to compile."""
    for node in range(len(nodes)):
        for field in range(4):
            into[node, field] = nodes[node, field]


@kernel
def _grow(tree: np.ndarray, depth: int, n_inputs: int, random: Generator) -> None:
    """Write a random input (depth 0), a neuron on inputs (1), or one on inputs and neurons (2)."""
    root_links = 2 + _below(random, MOST_FIRST_LINKS - 1) if depth else 0
    _new_node(tree[0], root_links, n_inputs, random)
    size = 1
    for _ in range(root_links):
        hidden = depth > 1 and random.random() < 0.5
        links = 2 + _below(random, MOST_FIRST_LINKS - 1) if hidden else 0
        if size + 1 + links <= len(tree):
            for node in range(1 + links):
                _new_node(tree[size + node], links * (node == 0), n_inputs, random)
            size += 1 + links
    if size == 1 and depth:  # there was no room for a hidden neuron
        _new_node(tree[1], 0, n_inputs, random)
        size = 2
    tree[0, SPAN] = size


@kernel
def _new_node(node: np.ndarray, links: int, n_inputs: int, random: Generator) -> None:
    node[SOURCE], node[SPAN] = NEURON if links else _below(random, n_inputs), 1 + links
    node[WEIGHT], node[BIAS] = _about_zero(random), _about_zero(random) if links else 0.0


@kernel
def _about_zero(random: Generator) -> float:
    return 2.0 * (random.random() - random.random())


@kernel
def _splice(
    child: np.ndarray, parent: np.ndarray, start: int, stop: int, owner: int, graft: np.ndarray
) -> bool:
    """Put `graft` for the nodes from `start` to `stop`, which feed `owner`, if the tree fits."""
    size, growth = int(parent[0, SPAN]), len(graft) - (stop - start)
    if size + growth > len(child) or parent[owner, SPAN] + growth < 2:
        return False
    _copy(child[start:], graft)
    _copy(child[start + len(graft) :], parent[stop:size])
    for node in range(owner + 1):
        if node + parent[node, SPAN] > owner:
            child[node, SPAN] += growth
    return True


@kernel
def _restructure(
    child: np.ndarray, parent: np.ndarray, graft: np.ndarray, random: Generator
) -> bool:
    """Put `graft` in place of a random subtree, or beside it. An empty graft prunes."""
    start = 1 + _below(random, parent[0, SPAN] - 1)
    owner = start - 1
    while owner + parent[owner, SPAN] <= start:
        owner -= 1
    beside = len(graft) > 0 and random.random() < 0.5
    stop = start if beside else start + int(parent[start, SPAN])
    if not _splice(child, parent, start, stop, owner, graft):
        return False
    if beside:  # a new link starts weak, or it would nearly always do harm
        child[start, WEIGHT] *= random.random() ** 2
    return True


@kernel
def _mutate_weights(child: np.ndarray, random: Generator) -> None:
    """Move one to three weights or biases, by a step of any size from 0.03 to 1."""
    step = 0.03 ** random.random()
    for _ in range(1 + _below(random, 3)):
        node = _below(random, child[0, SPAN])
        bias = node == 0 or (child[node, SOURCE] == NEURON and random.random() < 0.5)
        child[node, BIAS if bias else WEIGHT] += step * _about_zero(random)


@kernel
def plant(trees: np.ndarray, n_inputs: int, random: Generator) -> None:
    """Fill `trees`, shaped (member, node, field), half of them with a hidden layer."""
    for member in range(len(trees)):
        _grow(trees[member], 1 + member % 2, n_inputs, random)


@kernel
def breed(parents: np.ndarray, n_inputs: int, random: Generator) -> np.ndarray:
    """One child of each parent, by crossover with another of them or by mutation."""
    children, sprout = parents.copy(), np.zeros((1 + MOST_FIRST_LINKS, 4))
    for member in range(len(parents)):
        child, parent, draw = children[member], parents[member], random.random()
        changed = False
        if draw < CROSSOVER:
            mate = parents[_below(random, len(parents))]
            cut = _below(random, mate[0, SPAN])
            changed = _restructure(child, parent, mate[cut : cut + int(mate[cut, SPAN])], random)
        elif draw < CROSSOVER + STRUCTURAL_MUTATION:
            _grow(sprout, int(random.random() < 0.3), n_inputs, random)
            size = 0 if random.random() < 0.25 else int(sprout[0, SPAN])
            changed = _restructure(child, parent, sprout[:size], random)
        if not changed:
            _mutate_weights(child, random)
    return children
