"""`FuzzyRuleClassifier`: a few weighted rules whose contributions add up to the prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from farm.data.table import Table
from farm.errors import FarmError, check_count
from farm.fuzzy.outcome import Classes
from farm.mining.members import fire, padded
from farm.models.additive.candidates import Shortlist, usual_degrees
from farm.models.additive.inference import AdditiveModel
from farm.models.additive.learning import Learner
from farm.models.estimator import RuleEstimator
from farm.models.logistic import Logistic, class_scores
from farm.models.rule_model import Weighted, counted, model_rules
from farm.notices import progress
from farm.rules.settings import Settings
from farm.threads import serial_algebra

MOST_FITTED_CELLS = 6_000_000  # rows times weights


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyRuleClassifier(RuleEstimator):
    """Each rule adds its degree times its weight to one class's score; softmax gives probabilities.

    `max_rules` is five for each class by default, so ten for two. `crisp` gives each value wholly
    to its strongest term. `wide_terms=False` keeps to the vocabulary's own terms, without those
    such as "not Low" or "in the upper half". `class_weight` is "balanced" or a weight by class.
    The fitted rules are `rules_`.
    """

    max_conditions: int = 3
    wide_terms: bool = True
    class_weight: str | Mapping[Any, float] | None = None

    def fit(self, X: Any, y: Any) -> "FuzzyRuleClassifier":
        check_count("max_rules", self.max_rules, optional=True)
        check_count("max_conditions", self.max_conditions)
        table, outcome = self._training_data(X, y)
        class_weights, most = self._class_weights(outcome.codes), self._most_rules()
        with serial_algebra():
            shortlist = Shortlist.of(
                table, outcome, self._fit_terms(table), self.crisp, self.wide_terms
            )
            learner = Learner(shortlist, class_weights, self.max_conditions, self.n_jobs)
            for done, _ in enumerate(islice(learner.choices(), most), 1):
                progress("Choosing rules", done, most)
            self.model_ = additive_model(learner, table, outcome, class_weights, self.crisp)
        return self

    def _class_weights(self, codes: np.ndarray) -> np.ndarray:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        try:
            weights = compute_class_weight(
                self.class_weight, classes=self.classes_, y=self.classes_[codes]
            )
        except (ValueError, TypeError) as error:
            raise FarmError(
                f'class_weight must be "balanced" or weights by class: {error}'
            ) from error
        if not ((weights > 0) & np.isfinite(weights)).all():
            raise FarmError("Each class_weight must be a number above 0.")
        return np.asarray(weights)


def additive_model(
    learner: Learner, table: Table, outcome: Classes, class_weights: np.ndarray, crisp: bool
) -> AdditiveModel:
    """The learner's rules, with weights for the whole table: it may have seen only a sample."""
    chosen, codes, n_classes = learner.chosen, outcome.codes, len(outcome.classes)
    used = sorted({place for choice in chosen for place in choice.conditions})
    members = padded([list(map(used.index, choice.conditions)) for choice in chosen])
    conditions = [learner.shortlist.conditions[place] for place in used]
    degrees, usual = usual_degrees(conditions, table, crisp)
    conditions = [c._replace(if_missing=u) for c, u in zip(conditions, usual.tolist(), strict=True)]
    fired = fire(degrees, members, "product")
    concluded = np.array([choice.concluded for choice in chosen], int)

    rows = outcome.sample(MOST_FITTED_CELLS // (len(chosen) + n_classes))
    thinning = np.bincount(codes) / np.bincount(codes[rows])
    row_weights = (class_weights * thinning)[codes[rows]]
    row_weights /= row_weights.mean()
    model = Logistic.start(codes[rows], n_classes, row_weights, learner.model.ridge)
    model.add(fired[:, rows], concluded)
    if len(learner.shortlist.outcome) == len(codes):
        model.weights = learner.model.weights
    model.fit()
    weights = model.weights[n_classes:] * learner.trusted_share()
    model = Logistic.start(codes[rows], n_classes, row_weights)
    model.offset = class_scores(fired[:, rows], concluded, weights, n_classes)
    model.fit()

    if n_classes == 2:  # a rule against one class is a rule for the other
        concluded, weights = np.where(weights < 0, 0, 1), np.abs(weights)
    antecedents = ([conditions[place] for place in row if place >= 0] for row in members)
    weighted = list(map(Weighted, antecedents, concluded.tolist(), weights.tolist()))
    rules = model_rules(weighted, outcome, table.schema, Settings(crisp=bool(crisp)))
    base = model.weights - model.weights.min()
    return AdditiveModel(counted(rules, fired, outcome), outcome.classes, base)
