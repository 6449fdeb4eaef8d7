"""A network as a tree, and what it gives for some rows.

A tree is an array shaped (node, field), each neuron followed by the subtrees that feed it.
"""

from functools import partial
from typing import Any

import numpy as np

from farm.compiling import inlined, kernel

SOURCE, SPAN, WEIGHT, BIAS = range(4)  # an input's number; nodes in the subtree; on its link; own
NEURON = -1  # as a source
BLOCK = 256  # rows
FARTHEST = 1e6  # a z-score is cut here, so that no sum overflows

vectorised = partial(kernel, fastmath={"reassoc", "contract", "nsz"})


def as_blocks(rows: np.ndarray) -> np.ndarray:
    """(row, input) as (block, input, row), padded with zeros."""
    padded = np.zeros((-(-len(rows) // BLOCK) * BLOCK, rows.shape[1]), rows.dtype)
    np.clip(rows, -FARTHEST, FARTHEST, out=padded[: len(rows)])
    return np.ascontiguousarray(padded.reshape(-1, BLOCK, rows.shape[1]).swapaxes(1, 2))


@inlined
def _tanh(x: float, number: Any) -> float:
    """Within 1e-6 of the library's, which takes a row at a time. `number` is the type of x."""
    x = min(max(x, number(-12)), number(12))
    square, series = x * x, number(1)
    for divisor in (14 * 15, 12 * 13, 10 * 11, 8 * 9, 6 * 7, 4 * 5, 2 * 3):
        series = number(1) + series * square * number(1 / divisor)
    sinh = x * series
    return sinh / np.sqrt(number(1) + sinh * sinh)


@vectorised
def _forward(values: np.ndarray, tree: np.ndarray, block: np.ndarray) -> None:
    """Write each neuron's output, from -1 to 1."""
    for node in range(int(tree[0, SPAN]) - 1, -1, -1):
        if tree[node, SOURCE] != NEURON:
            continue
        total = values[node]
        total[:] = tree[node, BIAS]
        child = node + 1
        while child < node + tree[node, SPAN]:
            source, weight = int(tree[child, SOURCE]), values.dtype.type(tree[child, WEIGHT])
            signal = values[child] if source == NEURON else block[source]
            for row in range(BLOCK):
                total[row] += weight * signal[row]
            child += int(tree[child, SPAN])
        for row in range(BLOCK):
            total[row] = _tanh(total[row], values.dtype.type)


@kernel
def outputs(tree: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The root's output for every row, the padding included."""
    values, result = np.empty((len(tree), BLOCK)), np.empty(len(blocks) * BLOCK)
    for at in range(len(blocks)):
        _forward(values, tree, blocks[at])
        for row in range(BLOCK):
            result[at * BLOCK + row] = values[0, row]
    return result


@vectorised
def squared_errors(trees: np.ndarray, blocks: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each tree's Brier score. `wanted` is 1 or -1 for each row."""
    values, errors = np.empty((trees.shape[1], BLOCK), blocks.dtype), np.zeros(len(trees))
    for member in range(len(trees)):
        for at in range(len(blocks)):
            _forward(values, trees[member], blocks[at])
            part, total = wanted[at * BLOCK : (at + 1) * BLOCK], 0.0
            for row in range(len(part)):
                total += (values[0, row] - part[row]) ** 2
            errors[member] += total / (4 * len(wanted))
    return errors


@kernel
def squared_weights(trees: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(trees))
    for member in range(len(trees)):
        for node in range(1, int(trees[member, 0, SPAN])):
            sums[member] += trees[member, node, WEIGHT] ** 2
    return sums
