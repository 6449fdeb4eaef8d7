"""`EvolvedNetworkClassifier`: a neural network whose structure and weights evolve together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, check_random_state

from farm.errors import FarmError
from farm.fuzzy.encoding import NumericEncoder
from farm.fuzzy.estimators import TableEstimator
from farm.fuzzy.outcome import repeated
from farm.models.estimator import Classifier, Saved
from farm.models.evolved.formulas import formula, tree_from_json, tree_to_json
from farm.models.evolved.search import Evolution
from farm.models.evolved.trees import as_blocks, outputs
from farm.notices import progress, showing_progress

_LEAST_PROBABILITY = 1e-12


@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedNetworkClassifier(Classifier, Saved, TableEstimator):
    """Genetic programming after Koza and Rice (1991), on a raw table.

    With `operators="non-destructive"`, a child takes its parent's place only if it is no less
    fit; with `"plain"`, it always does. Two classes need one network, and more need one each.

    Fitted: `classes_`, `encoder_`, `networks_`, and `cost_curves_`, shaped (network, generation).
    `str(model)` gives each network as a formula.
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
        shares = np.maximum(1 + np.column_stack(signals), _LEAST_PROBABILITY)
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
