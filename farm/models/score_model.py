"""Rules that raise or lower one score. In a regression, that is the target's own value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.models.rule_model import RuleModel
from farm.outcomes.predictable import Predictable
from farm.outcomes.quantity import Quantity
from farm.rules.ruleset import Rules
from farm.schema.table import Table

DIRECTIONS = np.array(["higher", "lower"], object)


def with_figures(rules: Rules, table: Table, outcome: Predictable) -> Rules:
    """Those of the training rows that meet each rule's limits."""
    return replace(rules.score(outcome.beside(table), test=False), provenance=rules.provenance)


@dataclass(frozen=True, eq=False, repr=False)
class ScoreModel(RuleModel):
    base: float  # the score where no rule fires

    @cached_property
    def weights(self) -> np.ndarray:
        """Below 0 for a rule that lowers the score."""
        return np.asarray(self.rules.measure("weight") * (1 - 2 * self.concluded))

    @property
    def concluded(self) -> np.ndarray:
        place, rules = self.rules.outcome.fixed_conclusions.index, range(len(self.rules))
        return np.array([place(self.rules.conditions_of(rule)[1][0]) for rule in rules], int)

    def predict(self, data: Any) -> np.ndarray:
        return np.asarray(self.base + self.weights @ self.fired(data))

    def explain(self, data: Any) -> pd.DataFrame:
        lines = self._listing(data, "contribution", np.array([self.base]))
        return lines.assign(**{"class": lines["class"].where(lines["rule"] > 0, "")})

    def about_weights(self) -> str:
        return f"A rule moves {self.score_name} up or down by its degree times its weight."


@dataclass(frozen=True, eq=False, repr=False)
class RegressionModel(ScoreModel):
    score_name = "the prediction"

    @classmethod
    def of(
        cls,
        rules: Rules,
        table: Table,
        outcome: Quantity,
        fired: np.ndarray,
        scores: np.ndarray,
        rows: np.ndarray,
    ) -> "RegressionModel":
        """As `AdditiveModel.of`, from weights in standard deviations."""
        unit, rules = outcome.distribution.deviation, with_figures(rules, table, outcome)
        weighted = replace(rules.annotations, weight=rules.measure("weight") * unit)
        rules = replace(rules, annotations=weighted, outcome=outcome.without_values())
        base = outcome.mean - unit * np.average(scores[0], weights=outcome.weights)
        return cls(rules, DIRECTIONS, float(base))

    def weight_text(self, value: float) -> str:
        return self.rules.outcome.level_text(value)

    def about_weights(self) -> str:
        return f"{super().about_weights()} It starts at {self.weight_text(self.base)}."

    def headline(self, row: Any) -> str:
        return f"{self.rules.outcome.name:.20}: {self.weight_text(self.predict(row).item())}"

    def to_json(self) -> dict[str, Any]:
        return {"rules": self.rules.to_json(), "base": self.base}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "RegressionModel":
        model = cls(Rules.from_json(content["rules"]), DIRECTIONS, float(content["base"]))
        if not isinstance(model.rules.outcome, Quantity):
            raise FarmError("The model's rules must be about a quantity.")
        if not np.abs([model.base, *model.weights]).max() < 1e305:
            raise FarmError("The model's base and weights must be finite numbers.")
        return model
