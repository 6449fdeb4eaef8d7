"""Rules that raise or lower one score: the target's own value, or the log of a hazard ratio."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.models.risk_scale import GROUPS, group_of, thirds
from farm.models.rule_model import RuleModel, bounded
from farm.outcomes.predictable import Predictable
from farm.outcomes.quantity import Quantity
from farm.outcomes.time_to_event import TimeToEvent
from farm.privacy import spaced_times
from farm.rules.ruleset import Rules
from farm.schema.status import COMPETING, EVENT
from farm.schema.table import Table
from farm.stats import kaplan_meier

DIRECTIONS = np.array(["higher", "lower"], object)
ROUND_DIGITS = (*range(10, 20), *range(20, 50, 2), *range(50, 101, 5))  # a tenth apart at most
SCORES_TRACED = 512  # with competing events, curves are drawn for so many and interpolated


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


@dataclass(frozen=True, eq=False)
class Hazards:
    """What turns a risk score into a curve. Straight lines join its points."""

    times: np.ndarray  # one that is given twice is a step. The last is the end of follow-up.
    event: np.ndarray  # cumulative, for a score of 0
    competing: np.ndarray  # cumulative, and the same for every row

    @classmethod
    def of(cls, outcome: TimeToEvent, scores: np.ndarray) -> "Hazards":
        """Breslow's estimate."""
        baseline = outcome.baseline
        steps, size = baseline.steps(outcome.times, outcome.status), len(baseline.hazard)
        left = kaplan_meier.leaving(*steps, outcome.weights, size)
        exposed = kaplan_meier.at_risk(
            kaplan_meier.leaving(*steps, outcome.weights * np.exp(scores), size)
        )
        hazards = (
            left[:, EVENT] / np.maximum(exposed, 1e-300),
            kaplan_meier.hazards(left, COMPETING),
        )
        times = np.r_[baseline.times, max(outcome.limit or outcome.times.max(), baseline.times[-1])]
        return cls.stepping(times, *(np.r_[hazard[1:], 0].cumsum() for hazard in hazards))

    @classmethod
    def stepping(cls, times: np.ndarray, *cumulative: np.ndarray) -> "Hazards":
        return cls(times.repeat(2), *(np.r_[0, hazard.repeat(2)[:-1]] for hazard in cumulative))

    def at(self, times: np.ndarray) -> list[np.ndarray]:
        return [np.interp(times, self.times, hazard) for hazard in (self.event, self.competing)]

    def blurred(self, outcome: TimeToEvent) -> "Hazards":
        """Through the horizon and round times that lie several events apart, and no event's own."""
        horizon, power = outcome.baseline.horizon, int(np.floor(np.log10(self.times[-1])))
        grid = np.array(
            [float(f"{n}e{power - shift}") for shift in range(6, 0, -1) for n in ROUND_DIGITS]
        )
        end = outcome.limit or grid[np.searchsorted(grid, self.times[-1])]
        grid = np.union1d(grid[grid < end], [0, horizon, end])
        spaced = spaced_times(
            grid, outcome.times, outcome.weights * (outcome.status == EVENT), horizon
        )
        times = np.union1d(spaced, [end])
        return Hazards(times, *self.at(times))

    def risks(self, scores: np.ndarray, times: Any) -> np.ndarray:
        """Of the event by each time, shaped (row, time)."""
        times = pd.to_numeric(np.ravel(times), errors="coerce")
        if not ((times >= 0) & (times <= self.times[-1])).all():
            raise FarmError(f"The model knows only times from 0 to {self.times[-1]:g}.")
        if not self.competing[-1]:
            return np.asarray(-np.expm1(-np.exp(scores)[:, np.newaxis] * self.at(times)[0]))
        grid = np.union1d(self.times, times)
        of_event, competing = np.diff(self.at(grid), prepend=0)
        # A fixed lattice, so that a row's answer does not depend on the other rows.
        below, lattice = np.floor(scores * SCORES_TRACED), np.array([[0], [1]])
        traced = np.unique(below + lattice) / SCORES_TRACED
        event = np.exp(traced)[:, np.newaxis] * of_event
        either = np.maximum(event + competing, 1e-300)
        risks = np.cumsum(
            np.exp(either - either.cumsum(axis=1)) * -np.expm1(-either) * event / either, axis=1
        )
        by_time = risks[:, np.searchsorted(grid, times)].T
        return np.array([np.interp(scores, traced, risk) for risk in by_time]).T


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalModel(ScoreModel):
    """The training rows' mean score is 0."""

    hazards: Hazards
    cuts: np.ndarray  # between the thirds of the training rows' scores

    score_name = "the log of the hazard"

    @classmethod
    def of(
        cls,
        rules: Rules,
        table: Table,
        outcome: TimeToEvent,
        fired: np.ndarray,
        scores: np.ndarray,
        rows: np.ndarray,
    ) -> "SurvivalModel":
        """As `AdditiveModel.of`."""
        rules = replace(rules, settings=replace(rules.settings, horizon=outcome.limit))
        rules = with_figures(rules, table, outcome)
        base = -float(np.average(scores[0], weights=outcome.weights))
        centred = scores[0] + base
        hazards = Hazards.of(outcome, centred).blurred(outcome)
        return cls(rules, DIRECTIONS, base, hazards, thirds(centred, outcome.weights))

    @property
    def horizon(self) -> float:
        return float(self.rules.outcome.totals()["horizon"])

    def predict_survival(self, data: Any, times: Any) -> np.ndarray:
        return 1 - self.hazards.risks(self.predict(data), times)

    def prognosis(self, data: Any) -> pd.DataFrame:
        table = Table.read(data, self.schema_)
        scores = self.predict(table)
        columns = {
            "risk group": pd.Categorical.from_codes(group_of(scores, self.cuts), GROUPS, True),
            f"risk by {self.horizon:g}": self.hazards.risks(scores, self.horizon)[:, 0],
            "score": scores,
        }
        return pd.DataFrame(columns, table.index)

    def headline(self, row: Any) -> str:
        return (
            f"Risk by {self.horizon:g}: {1 - self.predict_survival(row, self.horizon).item():.3f}"
        )

    def to_json(self) -> dict[str, Any]:
        hazards = {name: values.tolist() for name, values in vars(self.hazards).items()}
        fitted = {"base": self.base, "cuts": self.cuts.tolist(), "hazards": hazards}
        return {"rules": self.rules.to_json(), **fitted}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "SurvivalModel":
        rules = Rules.from_json(content["rules"])
        curve = np.array(
            [content["hazards"][key] for key in ("times", "event", "competing")], float
        )
        if not (curve.size and np.isfinite(curve).all() and (np.diff(curve, prepend=0) >= 0).all()):
            raise FarmError("The model's times and hazards must rise from 0.")
        if not 0 <= rules.outcome.totals().get("horizon", -1) <= curve[0, -1]:
            raise FarmError("The model needs a time, and a horizon within its follow-up.")
        [base], _ = bounded([content["base"]], 1), bounded(rules.measure("weight"), len(rules))
        hazards = Hazards.stepping(*curve) if content.get("version") == 2 else Hazards(*curve)
        return cls(rules, DIRECTIONS, float(base), hazards, bounded(content["cuts"], 2))
