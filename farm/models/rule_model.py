"""A model is `Rules` with weights. Nothing here needs scikit-learn, so it loads quickly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from farm.errors import FarmError, check_choice
from farm.frames import TEXT
from farm.fuzzy.condition import Condition, degrees_of
from farm.mining.candidates import fire
from farm.mining.counting import T_NORMS
from farm.mining.measures import BASIC, Precision
from farm.mining.rule_arrays import RuleArrays
from farm.outcomes.classes import Classes
from farm.outcomes.predictable import Predictable
from farm.rules.provenance import Annotations, Provenance
from farm.rules.rule_file import check_columns, schema_for
from farm.rules.ruleset import Rules
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.stats.regression import class_scores, softmax
from farm.study import Study

LARGEST_WEIGHT = 1e6


class WeightedRule(NamedTuple):
    antecedent: Sequence[Condition]
    concluded: int  # a place in the classes
    weight: float  # below 0, it lowers the class's score


def model_rules(
    chosen: Sequence[WeightedRule],
    outcome: Predictable,
    schema: Schema,
    settings: Study,
    sums: Any = None,
) -> Rules:
    """Their sums are 0 unless given; `counted` fills them in."""
    place: dict[Condition, int] = {}
    sides = []
    for antecedent, concluded, weight in chosen:
        conclusion = outcome.conditions[concluded]
        named = [*antecedent, conclusion.negated() if weight < 0 else conclusion]
        *left, right = (place.setdefault(condition, len(place)) for condition in named)
        sides.append((left, [right]))
    columns = {c.column: schema.columns[c.column] for rule in chosen for c in rule.antecedent}
    sums = np.zeros((len(chosen), 3)) if sums is None else sums
    roles, total = outcome.schema, outcome.table.total
    return Rules(
        RuleArrays.of_lists(sides, sums, total, Precision.of(total, "product", False)),
        list(map(str, place)),
        replace(settings, target=outcome.name, time=roles.time, prune=False),
        conditions=list(place),
        schema=replace(roles, columns={**columns, **roles.columns}, left_out={}, weight=None),
        outcome=outcome.without_rows(),
        annotations=Annotations(weight=np.array([rule.weight for rule in chosen], float)),
        measures=outcome.measures,
        provenance=Provenance("model"),
        input_path=outcome.table.declared.source,
    )


def counted(rules: Rules, fired: np.ndarray, outcome: Classes) -> Rules:
    """With their sums in the training rows. `fired` is their degrees there, as (rule, row)."""
    arrays, side_sums = rules.arrays, np.zeros(len(rules.arrays.sides))
    holds = np.array([rules.conditions_of(rule)[1][0].degrees for rule in range(len(rules))])
    holds = holds.reshape(len(rules), len(outcome.classes))
    fired = fired if outcome.table.weights is None else fired * outcome.weights
    by_class = np.array([np.bincount(outcome.codes, degrees, holds.shape[1]) for degrees in fired])
    side_sums[arrays.antecedents] = fired.sum(axis=1)
    side_sums[arrays.consequents] = holds @ outcome.sizes
    both = (by_class.reshape(holds.shape) * holds).sum(axis=1)
    return replace(rules, arrays=replace(arrays, side_sums=side_sums, both=both))


@dataclass(frozen=True, eq=False, repr=False)
class RuleModel:
    """Its methods take a raw frame or a `Table`, and need only the columns of its rules."""

    rules: Rules
    classes_: np.ndarray

    score_name = "its class's score"  # to which a rule contributes

    @cached_property
    def schema_(self) -> Schema:
        assert self.rules.schema is not None
        return self.rules.schema.only(self.rules.columns)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.rules.measure("weight")

    @cached_property
    def concluded(self) -> np.ndarray:
        """Each rule's class, as its place in `classes_`."""
        shapes = (self.rules.conditions_of(rule)[1][0].degrees for rule in range(len(self.rules)))
        return np.array(
            [s.index(float(w >= 0)) for s, w in zip(shapes, self.weights, strict=True)], int
        )

    def fired(self, data: Any) -> np.ndarray:
        """Each rule's degree, shaped (rule, row)."""
        return self._fire(data, self._antecedents[1])

    def gaps(self, data: Any) -> np.ndarray:
        """Whether each rule meets a missing value, shaped (rule, row)."""
        return self._fire(data, [condition.known() for condition in self._antecedents[1]]) == 0

    @cached_property
    def _antecedents(self) -> tuple[np.ndarray, list[Condition]]:
        """Each rule's places among the conditions in use, and those conditions."""
        members, items = self.rules.arrays.antecedents_renumbered()
        return members, list(map(self.rules.condition, items))

    def _fire(self, data: Any, conditions: list[Condition]) -> np.ndarray:
        degrees = degrees_of(conditions, Table.read(data, self.schema_), self.rules.settings.crisp)
        return fire(degrees, self._antecedents[0], self.rules.settings.t_norm)

    def explain(self, data: Any) -> pd.DataFrame:
        """A line for each rule that each row fires."""
        raise NotImplementedError

    def about_weights(self) -> str:
        """A sentence that says how its rules make its answer."""
        raise NotImplementedError

    def weight_text(self, value: float) -> str:
        """A weight, or a part of one."""
        return f"{value:.2f}"

    def headline(self: Any, row: Any) -> str:
        """Its answer for one row, in a few words."""
        [shares] = self.predict_proba(row)
        return f"{self.classes_[shares.argmax()]!s:.20}: probability {shares.max():.3f}"

    def _listing(self, data: Any, what: str, constants: np.ndarray) -> pd.DataFrame:
        """For each row: a line for each of `constants`, as rule 0, and one for each rule fired."""
        table = Table.read(data, self.schema_)
        first = np.ones((len(constants), len(table)))
        degrees = np.vstack([first, self.fired(table)])
        gaps = np.vstack([first == 0, self.gaps(table)])
        rows, lines = np.nonzero(degrees.T)
        texts = ["(base)"] * len(constants) + self.rules.to_frame([])["antecedent"].tolist()
        weights = np.r_[constants, self.weights][lines]
        columns = {
            "row": table.index[rows],
            "rule": np.maximum(lines - len(constants) + 1, 0),
            "antecedent": pd.array(texts, dtype=TEXT).take(lines),
            "class": self.classes_[np.r_[np.arange(len(constants)), self.concluded][lines]],
            "degree": degrees[lines, rows],
            "weight": weights,
            what: degrees[lines, rows] * weights,
            "missing": gaps[lines, rows],
        }
        return pd.DataFrame(columns)

    def _json(self, **particular: Any) -> dict[str, Any]:
        rules, classes, counts = self.rules, self.classes_.tolist(), self.rules.counts
        has_counts = rules.provenance.origin == "model"
        listed = [
            {
                "if": [condition.to_json() for condition in rules.conditions_of(at)[0]],
                "then": classes[self.concluded[at]],
                "weight": float(self.weights[at]),
                "support": float(counts.both[at] / counts.rows),
                "confidence": float(counts.both[at] / max(counts.antecedent[at], 1e-300)),
                **({"sums": [float(sums[at]) for sums in counts[:3]]} if has_counts else {}),
            }
            for at in range(len(rules))
        ]
        return {
            "target": rules.settings.target,
            "classes": classes,
            "crisp": rules.settings.crisp,
            "t_norm": rules.settings.t_norm,
            **particular,
            **({"n_rows": rules.n_rows} if has_counts else {}),
            "rules": listed,
            "schema": self.schema_.to_json(),
        }

    @staticmethod
    def _fields(content: Mapping[str, Any]) -> tuple[Rules, np.ndarray]:
        """The fields of this class, from its JSON. Version 1 has shares, and no sums or schema."""
        classes = content["classes"]
        kinds = {type(label) for label in classes}
        plain = kinds in ({str}, {bool}) or kinds <= {int, float}
        if not (isinstance(classes, list) and plain and len(set(classes)) == len(classes) > 1):
            raise FarmError("The model needs two or more classes, all text or all numbers.")
        if not isinstance(content["crisp"], bool):
            raise FarmError('In the model, "crisp" must be true or false.')
        check_choice("The model's t_norm", content["t_norm"], T_NORMS)
        if not 0 < (n_rows := content.get("n_rows", 1)) < 1e18:
            raise FarmError("The model's n_rows must be a number above 0.")
        chosen, sums = [], []
        for entry in content["rules"]:
            antecedent = list(map(Condition.from_json, entry["if"]))
            if not antecedent or entry["then"] not in classes:
                raise FarmError("In the model, a rule needs conditions and one of the classes.")
            numbers = [entry[key] for key in ("weight", "support", "confidence")]
            weight, support, confidence = bounded(numbers, 3).tolist()
            chosen.append(WeightedRule(antecedent, classes.index(entry["then"]), weight))
            sums.append(
                entry["sums"] if "n_rows" in content else [support, support / (confidence or 1), 1]
            )
        labels = np.array(classes, object if str in kinds else None)
        conditions = [condition for rule in chosen for condition in rule.antecedent]
        schema = schema_for(conditions, content.get("schema", {}))
        check_columns(conditions, schema)
        name = str(content["target"]) + " (target)" * (content["target"] in schema.columns)
        settings = Study(crisp=content["crisp"], t_norm=content["t_norm"])
        rules = model_rules(
            chosen, Classes.of_codes(name, labels, np.empty(0)), schema, settings, sums
        )
        rules = replace(rules, arrays=replace(rules.arrays, n_rows=n_rows))
        if "n_rows" not in content:
            rules = replace(rules, measures=BASIC[:2], provenance=Provenance("shares"))
        return rules, labels


def bounded(numbers: Any, count: int) -> np.ndarray:
    """A list from a model file, as `count` numbers that no sum can overflow."""
    values = np.array([float(number) for number in numbers])
    if len(values) != count or not (np.abs(values) <= LARGEST_WEIGHT).all():
        raise FarmError(
            f"The model needs {count} numbers within {LARGEST_WEIGHT:,.0f} of 0 where it has "
            f"{str(numbers)[:60]}."
        )
    return values


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveModel(RuleModel):
    base: np.ndarray  # each class's score where no rule fires

    @classmethod
    def of(
        cls,
        rules: Rules,
        table: Table,
        outcome: Classes,
        fired: np.ndarray,
        scores: np.ndarray,
        rows: np.ndarray,
    ) -> "AdditiveModel":
        """From the rules' degrees and summed scores in `table`. The base is fitted to `rows`."""
        fit = replace(outcome.null_model(rows, as_whole=True), offset=scores[:, rows])
        fit.fit()
        return cls(counted(rules, fired, outcome), outcome.classes, fit.weights - fit.weights.min())

    def predict_proba(self, data: Any) -> np.ndarray:
        added = class_scores(self.fired(data), self.concluded, self.weights, len(self.base))
        return softmax(self.base[:, np.newaxis] + added).T

    def explain(self, data: Any) -> pd.DataFrame:
        return self._listing(data, "contribution", self.base)

    def about_weights(self) -> str:
        base = ", ".join(f"{c} {s:.2f}" for c, s in zip(self.classes_, self.base, strict=True))
        return (
            f"A rule adds its degree times its weight to a class's score. Scores start at {base}."
        )

    def to_json(self) -> dict[str, Any]:
        return self._json(base=self.base.tolist())

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "AdditiveModel":
        check_choice("The model's t_norm", content["t_norm"], ["product"])
        return cls(*cls._fields(content), bounded(content["base"], len(content["classes"])))


# A class's least strength. At 0, a lone rule that barely fires would move the score all the way.
FLOOR = 0.2


def centroid(strengths: np.ndarray) -> np.ndarray:
    """From strengths shaped (level, ...), a score between 0 and 1.

    The levels' triangles are evenly spaced, and each ends at its neighbours' peaks. The area of
    their union is that of the clipped triangles less their overlaps, so no grid is needed.
    """
    peaks = np.linspace(0, 1, len(strengths))
    strengths = FLOOR + (1 - FLOOR) * strengths
    areas = strengths * (2 - strengths)
    heights = np.minimum(np.minimum(strengths[:-1], strengths[1:]), 0.5)
    overlaps = heights * (1 - heights)
    moment = np.tensordot(peaks, areas, 1) - np.tensordot((peaks[:-1] + peaks[1:]) / 2, overlaps, 1)
    return np.asarray(moment / (areas.sum(axis=0) - overlaps.sum(axis=0)))


def mamdani_scores(model: RuleModel, fired: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each row's centroid, where a level is as strong as its strongest rule."""
    weighted, concluded = fired * model.weights[:, np.newaxis], levels[model.concluded]
    strengths = [weighted[concluded == at].max(axis=0, initial=0) for at in range(len(levels))]
    return centroid(np.array(strengths))


@dataclass(frozen=True, eq=False, repr=False)
class MamdaniModel(RuleModel):
    """Mamdani inference: clip each class's triangle, join them, and take the centroid."""

    levels: np.ndarray  # for each class, its place from the lowest to the highest
    base: np.ndarray
    slope: float  # a class's log-odds are its base, plus the slope times its level times the score

    def predict_score(self, data: Any) -> np.ndarray:
        return mamdani_scores(self, self.fired(data), self.levels)

    def predict_proba(self, data: Any) -> np.ndarray:
        scores = self.predict_score(data)
        return softmax(self.base[:, np.newaxis] + self.slope * np.outer(self.levels, scores)).T

    def explain(self, data: Any) -> pd.DataFrame:
        return self._listing(data, "strength", np.empty(0))

    def about_weights(self) -> str:
        return "A class is as strong as its strongest rule, and the classes' centroid is the score."

    def to_json(self) -> dict[str, Any]:
        return self._json(levels=self.levels.tolist(), base=self.base.tolist(), slope=self.slope)

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "MamdaniModel":
        fields, size = cls._fields(content), len(content["classes"])
        levels, base = (bounded(content[key], size) for key in ("levels", "base"))
        if sorted(levels) != list(range(size)):
            raise FarmError("The model's levels must number its classes from 0.")
        if not all(0 <= weight <= 1 for weight in fields[0].measure("weight")):
            raise FarmError("In a Mamdani model, each rule needs a weight from 0 to 1.")
        slope = float(bounded([content["slope"]], 1)[0])
        return cls(*fields, levels.astype(int), base, slope)
