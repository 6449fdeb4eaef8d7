"""`FuzzyRuleClassifier`: a few weighted rules whose contributions add up to the prediction."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight

from farm.errors import FarmError, check_count
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.members import fire
from farm.models.additive.candidates import Pool, class_sample
from farm.models.additive.inference import AdditiveRules
from farm.models.additive.learning import Learner, serial_algebra
from farm.models.conditions import with_usual_degrees
from farm.models.estimator import RuleEstimator, fit_vocabulary, target_name
from farm.models.logistic import Logistic, class_scores
from farm.models.rule_base import Rule, listed
from farm.notices import progress
from farm.saving.atomic import FilePath

MOST_FITTED_CELLS = 6_000_000  # rows times weights


class FuzzyRuleClassifier(RuleEstimator):
    """Each rule adds its degree times its weight to one class's score; softmax gives probabilities.

    `max_rules` is five for each class by default, so ten for two. `crisp` gives each value wholly
    to its strongest term. `wide_terms=False` keeps to the vocabulary's own terms, without those
    such as "not Low" or "in the upper half". `class_weight` is "balanced" or a weight by class.
    The fitted rules are `rules_`.
    """

    _rule_base = AdditiveRules

    def __init__(
        self,
        max_rules: int | None = None,
        *,
        max_conditions: int = 3,
        n_terms: int = 3,
        crisp: bool = False,
        wide_terms: bool = True,
        class_weight: str | Mapping[Any, float] | None = None,
        ignore: Sequence[Hashable] = (),
        categorical: Sequence[Hashable] = (),
        vocabulary: Vocabulary | FilePath | None = None,
        n_jobs: int = -1,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.n_terms = n_terms
        self.crisp = crisp
        self.wide_terms = wide_terms
        self.class_weight = class_weight
        self.ignore = ignore
        self.categorical = categorical
        self.vocabulary = vocabulary
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> "FuzzyRuleClassifier":
        check_count("max_rules", self.max_rules, optional=True)
        check_count("max_conditions", self.max_conditions)
        table, codes = self._training_data(X, y)
        class_weights, most = self._class_weights(codes), self._most_rules()
        self.vocabulary_ = fit_vocabulary(self, table)
        with serial_algebra():
            pool = Pool.of(table, codes, self.vocabulary_, self.crisp, self.wide_terms)
            learner = Learner(pool, class_weights, self.max_conditions, self.n_jobs)
            for done, _ in enumerate(islice(learner.choices(), most), 1):
                progress("Choosing rules", done, most)
            self.rules_ = weighted_rules(
                learner, table, codes, class_weights, self.classes_, target_name(y), self.crisp
            )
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


def weighted_rules(
    learner: Learner,
    table: pd.DataFrame,
    codes: np.ndarray,
    class_weights: np.ndarray,
    classes: np.ndarray,
    target: str,
    crisp: bool,
) -> AdditiveRules:
    """The learner's rules, with weights for the whole table: it may have seen only a sample."""
    chosen, n_classes = learner.chosen, len(classes)
    conditions, members = listed(
        [[learner.pool.conditions[c] for c in r.conditions] for r in chosen]
    )
    conditions, degrees = with_usual_degrees(conditions, table, crisp)
    fired = fire(degrees, members, "product")
    concluded = np.array([choice.concluded for choice in chosen], int)

    rows = class_sample(codes, MOST_FITTED_CELLS // (len(chosen) + n_classes))
    thinning = np.bincount(codes) / np.bincount(codes[rows])
    row_weights = (class_weights * thinning)[codes[rows]]
    row_weights /= row_weights.mean()
    model = Logistic.start(codes[rows], n_classes, row_weights, learner.model.ridge)
    model.add(fired[:, rows], concluded)
    if len(learner.pool.codes) == len(codes):
        model.weights = learner.model.weights
    model.fit()
    weights = model.weights[n_classes:] * learner.trusted_share()
    model = Logistic.start(codes[rows], n_classes, row_weights)
    model.offset = class_scores(fired[:, rows], concluded, weights, n_classes)
    model.fit()

    if n_classes == 2:  # a rule against one class is a rule for the other
        concluded, weights = np.where(weights < 0, 0, 1), np.abs(weights)
    rules = tuple(
        Rule(tuple(conditions[c] for c in row if c >= 0), code, weight)
        for row, code, weight in zip(members, concluded.tolist(), weights.tolist(), strict=True)
    )
    base = model.weights - model.weights.min()
    return AdditiveRules(rules, classes, target, bool(crisp), "product", base).measured(
        fired, codes
    )
