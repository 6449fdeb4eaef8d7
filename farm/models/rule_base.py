"""A classifier's rules, as plain data. Nothing here needs scikit-learn, so it loads quickly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from farm.errors import FarmError, check_choice
from farm.mining.counting import T_NORMS
from farm.mining.members import fire
from farm.models.conditions import Condition, fill_missing, raw_degrees

LARGEST_WEIGHT = 1e6


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]
    concluded: int  # a place in the classes
    weight: float  # below 0, it speaks against the class
    support: float = 0.0  # both in the training rows
    confidence: float = 0.0

    @property
    def antecedent(self) -> str:
        return " AND ".join(map(str, self.conditions))


def listed(antecedents: Sequence[Sequence[Condition]]) -> tuple[list[Condition], np.ndarray]:
    """Each condition once, and the antecedents as rows of places among them, padded with -1."""
    place: dict[Condition, int] = {}
    members = np.full((len(antecedents), max(map(len, antecedents), default=1)), -1)
    for row, conditions in zip(members, antecedents, strict=True):
        row[: len(conditions)] = [place.setdefault(c, len(place)) for c in conditions]
    return list(place), members


@dataclass(frozen=True, eq=False, repr=False)
class RuleBase:
    rules: tuple[Rule, ...]
    classes_: np.ndarray
    target: str
    crisp: bool
    t_norm: str

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def columns(self) -> list[str]:
        """Those that a prediction needs."""
        return list(dict.fromkeys(c.variable.name for r in self.rules for c in r.conditions))

    @property
    def weights(self) -> np.ndarray:
        return np.array([rule.weight for rule in self.rules], float)

    @property
    def concluded(self) -> np.ndarray:
        return np.array([rule.concluded for rule in self.rules], int)

    def consequent(self, rule: Rule) -> str:
        return f"{self.target} is {'not ' * (rule.weight < 0)}{self.classes_[rule.concluded]}"

    def fired(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each rule's degree, and whether it met a missing value, both shaped (rule, row)."""
        conditions, members = listed([rule.conditions for rule in self.rules])
        degrees = raw_degrees(conditions, table, self.crisp)
        gaps = ~fire(~np.isnan(degrees), members, "min")
        fill_missing(degrees, np.array([condition.if_missing for condition in conditions]))
        return fire(degrees, members, self.t_norm), gaps

    def firing(self, table: pd.DataFrame) -> np.ndarray:
        """The degree to which each row fires each rule, shaped (row, rule)."""
        return self.fired(table)[0].T

    def measured(self, fired: np.ndarray, codes: np.ndarray) -> Self:
        """With each rule's support and confidence in these rows."""
        rules = []
        for rule, degrees in zip(self.rules, fired, strict=True):
            both = float(degrees[(codes == rule.concluded) == (rule.weight >= 0)].sum())
            confidence = min(1.0, both / max(float(degrees.sum()), 1e-300))
            rules.append(replace(rule, support=both / len(codes), confidence=confidence))
        return replace(self, rules=tuple(rules))

    def to_frame(self) -> pd.DataFrame:
        """One row a rule, numbered from 1. Support and confidence are the training rows'."""
        names = ["antecedent", "consequent", "weight", "support", "confidence", "length"]
        rows = [
            (r.antecedent, self.consequent(r), r.weight, r.support, r.confidence, len(r.conditions))
            for r in self.rules
        ]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="rule"), names)

    def explain(self, table: pd.DataFrame) -> pd.DataFrame:
        """A line for each rule that each row fires."""
        raise NotImplementedError

    def _listing(self, table: pd.DataFrame, what: str, constants: np.ndarray) -> pd.DataFrame:
        """For each row: a line for each of `constants`, as rule 0, and one for each rule fired."""
        fired, gaps = self.fired(table)
        first = np.ones((len(constants), len(table)))
        degrees, gaps = np.vstack([first, fired]), np.vstack([first == 0, gaps])
        rows, lines = np.nonzero(degrees.T)
        texts = ["(base)"] * len(constants) + [rule.antecedent for rule in self.rules]
        weights = np.r_[constants, self.weights][lines]
        columns = {
            "row": table.index[rows],
            "rule": np.maximum(lines - len(constants) + 1, 0),
            "antecedent": pd.array(texts, dtype="str").take(lines),
            "class": self.classes_[np.r_[np.arange(len(constants)), self.concluded][lines]],
            "degree": degrees[lines, rows],
            "weight": weights,
            what: degrees[lines, rows] * weights,
            "missing": gaps[lines, rows],
        }
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        lines = (
            f"IF {r.antecedent} THEN {self.consequent(r)} ({r.weight:.2f})" for r in self.rules
        )
        return "\n".join(lines) or "No rules: every row gets the classes' shares."

    def _repr_html_(self) -> str:
        return str(self.to_frame().to_html(float_format="{:.3g}".format))

    def to_json(self) -> dict[str, Any]:
        classes = self.classes_.tolist()
        return {
            "target": self.target,
            "classes": classes,
            "crisp": self.crisp,
            "t_norm": self.t_norm,
            "rules": [
                {
                    "if": [condition.to_json() for condition in rule.conditions],
                    "then": classes[rule.concluded],
                    "weight": rule.weight,
                    "support": rule.support,
                    "confidence": rule.confidence,
                }
                for rule in self.rules
            ],
        }

    @staticmethod
    def _fields(content: Mapping[str, Any]) -> tuple[tuple[Rule, ...], np.ndarray, str, bool, str]:
        """The fields of this class, from what `to_json` gave."""
        classes = content["classes"]
        kinds = {type(label) for label in classes}
        plain = kinds in ({str}, {bool}) or kinds <= {int, float}
        if not (isinstance(classes, list) and plain and len(set(classes)) == len(classes) > 1):
            raise FarmError("The model needs two or more classes, all text or all numbers.")
        if not isinstance(content["crisp"], bool):
            raise FarmError('In the model, "crisp" must be true or false.')
        check_choice("The model's t_norm", content["t_norm"], T_NORMS)
        rules = []
        for entry in content["rules"]:
            conditions = tuple(map(Condition.from_json, entry["if"]))
            if not conditions or entry["then"] not in classes:
                raise FarmError("In the model, a rule needs conditions and one of the classes.")
            numbers = bounded([entry[key] for key in ("weight", "support", "confidence")], 3)
            rules.append(Rule(conditions, classes.index(entry["then"]), *numbers.tolist()))
        labels = np.array(classes, object if str in kinds else None)
        return tuple(rules), labels, str(content["target"]), content["crisp"], content["t_norm"]


def bounded(numbers: Any, count: int) -> np.ndarray:
    """A list from a model file, as `count` numbers that no sum can overflow."""
    values = np.array([float(number) for number in numbers])
    if len(values) != count or not (np.abs(values) <= LARGEST_WEIGHT).all():
        raise FarmError(
            f"The model needs {count} numbers within {LARGEST_WEIGHT:,.0f} of 0 where it has "
            f"{str(numbers)[:60]}."
        )
    return values
