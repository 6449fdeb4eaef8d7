"""`EvolvedNetworkClassifier`: a neural network whose structure and weights evolve together."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, check_random_state

from farm.data.roles import tell_left_out
from farm.errors import FarmError
from farm.fuzzy.encoding import NumericEncoder
from farm.fuzzy.estimators import TableEstimator
from farm.models.evolved.formulas import formula, tree_from_json, tree_to_json
from farm.models.evolved.search import Evolution
from farm.models.evolved.trees import as_blocks, outputs
from farm.models.model_file import save_model
from farm.notices import progress
from farm.saving.atomic import FilePath

_LEAST_PROBABILITY = 1e-12


class EvolvedNetworkClassifier(ClassifierMixin, TableEstimator):
    """Genetic programming after Koza and Rice (1991), on a raw table.

    With `operators="non-destructive"`, a child takes its parent's place only if it is no less
    fit; with `"plain"`, it always does. Two classes need one network, and more need one each.

    Fitted: `classes_`, `encoder_`, `networks_`, and `cost_curves_`, shaped (network, generation).
    `str(model)` gives each network as a formula.
    """

    def __init__(
        self,
        *,
        operators: str = "non-destructive",
        population_size: int = 200,
        n_generations: int = 300,
        max_nodes: int = 40,
        ignore: Sequence[Hashable] = (),
        categorical: Sequence[Hashable] = (),
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.operators = operators
        self.population_size = population_size
        self.n_generations = n_generations
        self.max_nodes = max_nodes
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> "EvolvedNetworkClassifier":
        evolution = Evolution(
            self.operators, self.population_size, self.n_generations, self.max_nodes, self.n_jobs
        )
        table, codes = self._training_data(X, y)
        self.encoder_ = NumericEncoder(ignore=self.ignore, categorical=self.categorical).fit(table)
        tell_left_out(self.encoder_.left_out_)
        rows = np.asarray(self.encoder_.transform(table))
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        modelled = self._modelled()
        runs: list[tuple[np.ndarray, np.ndarray]] = []

        def report(generation: int) -> None:
            each = self.n_generations
            progress("Evolving", len(runs) * each + generation, len(modelled) * each)

        for code in modelled:
            runs.append(evolution.run(rows, codes == code, random, report))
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

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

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

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `farm.load_model` and `farm predict`."""
        save_model(self, path)

    def to_json(self) -> dict[str, Any]:
        check_is_fitted(self)
        settings = {k: v for k, v in self.get_params().items() if isinstance(v, int | str)}
        settings.pop("n_jobs", None)  # the file is the same for any number of threads
        return {
            "settings": settings,
            "classes": self.classes_.tolist(),
            "encoder": self.encoder_.to_json(),
            "networks": [tree_to_json(tree, self._inputs()) for tree in self.networks_],
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "EvolvedNetworkClassifier":
        model = cls(**content["settings"])
        model.classes_ = np.array(content["classes"])
        if model.classes_.ndim != 1 or len(set(content["classes"])) != len(model.classes_):
            raise FarmError("The model's classes must be a list of distinct labels.")
        try:
            model.encoder_ = NumericEncoder.from_json(content["encoder"])
        except (AttributeError, OverflowError) as error:
            raise FarmError(f"The model's encoder is damaged: {error}.") from error
        model.feature_names_in_ = model.encoder_.feature_names_in_
        model.n_features_in_ = model.encoder_.n_features_in_
        model.networks_ = [tree_from_json(root, model._inputs()) for root in content["networks"]]
        if len(model.classes_) < 2 or len(model.networks_) != len(model._modelled()):
            raise FarmError("The model needs one network for two classes, or else one for each.")
        return model
