"""`EvolvedNetworkClassifier`: a neural network whose structure and weights evolve together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, check_random_state

from farm.errors import FarmError
from farm.fuzzy.encoding import NumericEncoder
from farm.fuzzy.estimators import TableEstimator
from farm.models.estimator import Classifier, Savable
from farm.models.genetic_programming import (
    BIAS,
    MAX_NODES,
    NEURON,
    SOURCE,
    SPAN,
    WEIGHT,
    Evolution,
    as_blocks,
    outputs,
)
from farm.notices import progress, showing_progress
from farm.outcomes.classes import repeated
from farm.study import documented

LARGEST_WEIGHT = 1e100
LEAST_PROBABILITY = 1e-12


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


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedNetworkClassifier(Classifier, Savable, TableEstimator):
    """A small neural network whose structure and weights are found by genetic programming.

    It takes a raw table: a quantity enters as its z-score, and a category as 0 or 1. Two classes
    need one network, and more need one each. `str(model)` gives each network as a formula.

    Parameters
    ----------
    operators : {"non-destructive", "plain"}, default="non-destructive"
        Whether a child takes its parent's place only if it is no less fit, or always.
    population_size : int, default=200
        The number of networks, each of which has one child in a generation.
    n_generations : int, default=300
        The length of the search.
    max_nodes : int, default=40
        The most neurons and input links in one network, up to 500.
    random_state : int, RandomState or None, default=0
        The seed of the search.
    {options}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    networks_ : list of ndarray
        Each network's tree, shaped (node, field).
    cost_curves_ : ndarray of shape (n_networks, n_generations)
        The least cost in each generation: the Brier score, and a penalty on size and weights.
    encoder_ : NumericEncoder
        What turns a table into the networks' inputs.
    schema_ : Schema
        How each column is read, in training and in new rows.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had any.

    References
    ----------
    Koza, J. R. and Rice, J. P. (1991). Genetic generation of both the weights and architecture
    for a neural network. International Joint Conference on Neural Networks, vol. 2, 397-404.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wisconsin")
    >>> y = X.pop("diagnosis")
    >>> model = farm.EvolvedNetworkClassifier(population_size=40, n_generations=30)
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    >>> str(model).splitlines()[0]
    'P(malignant) = 0.5 + 0.5 * tanh('
    """

    operators: str = "non-destructive"
    population_size: int = 200
    n_generations: int = 300
    max_nodes: int = 40
    random_state: Any = 0
    n_jobs: int | None = -1

    @showing_progress()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "EvolvedNetworkClassifier":
        evolution = Evolution(
            self.operators, self.population_size, self.n_generations, self.max_nodes, self.n_jobs
        )
        table, outcome = repeated(*self._training_data(X, y, sample_weight))
        self.encoder_ = NumericEncoder().fit(table)
        rows = np.asarray(self.encoder_.transform(table))
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        modelled = self._modelled()
        runs: list[tuple[np.ndarray, np.ndarray]] = []

        def report(generation: int) -> None:
            each = self.n_generations
            progress("Evolving", len(runs) * each + generation, len(modelled) * each)

        for code in modelled:
            runs.append(evolution.run(rows, outcome.codes == code, random, report))
        self.networks_ = [tree for tree, _ in runs]
        self.cost_curves_ = np.array([history for _, history in runs])
        return self

    def _modelled(self) -> range:
        """The classes that have a network."""
        return range(len(self.classes_) == 2, len(self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._new_table(X)
        blocks = as_blocks(np.asarray(self.encoder_.transform(table)))
        signals = [outputs(tree, blocks)[: len(table)] for tree in self.networks_]
        if len(signals) == 1:
            signals.insert(0, -signals[0])
        shares = np.maximum(1 + np.column_stack(signals), LEAST_PROBABILITY)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _inputs(self) -> list[str]:
        return list(self.encoder_.get_feature_names_out())

    def __str__(self) -> str:
        if not hasattr(self, "networks_"):
            return repr(self)
        parts = [
            f"P({self.classes_[code]}) = 0.5 + 0.5 * " + "\n".join(formula(tree, self._inputs()))
            for code, tree in zip(self._modelled(), self.networks_, strict=True)
        ]
        parts.append("A quantity enters as its z-score, and a category as 0 or 1.")
        if len(self.networks_) > 1:
            parts.append("The classes' values are then scaled to sum to 1.")
        return "\n".join(parts)

    def to_json(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {
            "settings": self._settings(),
            "classes": self.classes_.tolist(),
            "encoder": {**self.encoder_.to_json(), "inputs": self._column_names()},
            "networks": [tree_to_json(tree, self._inputs()) for tree in self.networks_],
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "EvolvedNetworkClassifier":
        model = cls._with_settings(content["settings"])
        model.classes_ = np.array(content["classes"])
        if model.classes_.ndim != 1 or len(set(content["classes"])) != len(model.classes_):
            raise FarmError("The model's classes must be a list of distinct labels.")
        try:
            model.encoder_ = NumericEncoder.from_json(content["encoder"])
        except (AttributeError, OverflowError) as error:
            raise FarmError(f"The model's encoder is damaged: {error}.") from error
        model._set_inputs(model.encoder_._column_names())
        model.schema_ = model.encoder_.schema_
        model.networks_ = [tree_from_json(root, model._inputs()) for root in content["networks"]]
        if len(model.classes_) < 2 or len(model.networks_) != len(model._modelled()):
            raise FarmError("The model needs one network for two classes, or else one for each.")
        return model
