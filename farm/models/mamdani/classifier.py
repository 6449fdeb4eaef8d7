"""`MamdaniClassifier`: mined rules, aggregation and a centroid, for outcomes that have an order."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from farm.discovery.rule_search import Discovery
from farm.errors import check_choice, check_count
from farm.fuzzy.variable import Variable
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.counting import T_NORMS
from farm.models.additive.candidates import class_sample
from farm.models.additive.learning import LEAST_TRUST, lucky_gain, serial_algebra
from farm.models.additive.offers import plain_conditions
from farm.models.estimator import RuleEstimator, fit_vocabulary, target_name
from farm.models.logistic import Logistic
from farm.models.mamdani.inference import MamdaniRules, aggregate, centroid
from farm.models.mamdani.ordering import class_levels
from farm.models.rule_base import Rule, RuleBase
from farm.notices import progress
from farm.preparing.items import Source
from farm.rules.settings import Settings
from farm.saving.atomic import FilePath

MINED_ROWS, CHOOSING_CELLS = 20_000, 12_000  # the latter: rows times classes
MOST_CANDIDATES = 600
STEPS = 500  # scores are calibrated in this many bins, however many the rows
LEAST_GAIN = 1.0  # in log-likelihood, for each condition of a rule


class MamdaniClassifier(RuleEstimator):
    """Rules fire, each class takes its strongest, and the centroid of the classes is a score.

    `predict_score` gives that score, between 0 (the lowest class) and 1 (the highest). The label
    and the probabilities follow from the score alone. `order` lists the classes from the lowest; by
    default it is read from numbers, an ordered Categorical, or words such as Low and Moderate.
    `max_rules` is five for each class by default. The fitted rules are `rules_`.
    """

    _rule_base = MamdaniRules

    def __init__(
        self,
        max_rules: int | None = None,
        *,
        order: Sequence[Any] | None = None,
        max_conditions: int = 2,
        t_norm: str = "product",
        n_terms: int = 3,
        crisp: bool = False,
        ignore: Sequence[Hashable] = (),
        categorical: Sequence[Hashable] = (),
        vocabulary: Vocabulary | FilePath | None = None,
        n_jobs: int = -1,
    ) -> None:
        self.max_rules = max_rules
        self.order = order
        self.max_conditions = max_conditions
        self.t_norm = t_norm
        self.n_terms = n_terms
        self.crisp = crisp
        self.ignore = ignore
        self.categorical = categorical
        self.vocabulary = vocabulary
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> "MamdaniClassifier":
        check_count("max_rules", self.max_rules, optional=True)
        check_count("max_conditions", self.max_conditions)
        check_choice("t_norm", self.t_norm, T_NORMS)
        table, codes = self._training_data(X, y)
        levels = class_levels(self.classes_, y, self.order)
        self.vocabulary_ = fit_vocabulary(self, table)
        rows = class_sample(codes, MINED_ROWS)
        mined = self._mined(table.iloc[rows], codes[rows])
        shared = self.classes_, target_name(y), bool(self.crisp), self.t_norm
        with serial_algebra():
            rows = class_sample(codes, CHOOSING_CELLS // len(levels))
            fired = RuleBase(mined, *shared).fired(table.iloc[rows])[0]
            chosen = RuleBase(
                _choose(mined, fired, levels, codes[rows], self._most_rules()), *shared
            )
            fired = chosen.fired(table)[0]
            weighted = fired * chosen.weights[:, np.newaxis]
            scores = centroid(aggregate(weighted, levels[chosen.concluded], len(levels)))
            luck = lucky_gain([r.conditions for r in chosen.rules], len(self.vocabulary_.variables))
            calibration = _calibrated(scores, levels, codes, luck)
        rules = MamdaniRules(chosen.rules, *shared, levels, *calibration)
        self.rules_ = rules.measured(fired, codes)
        return self

    def predict_score(self, X: Any) -> np.ndarray:
        """The centroid for each row, between 0 and 1. It is 0.5 where no rule fires."""
        table = self._new_table(X)
        return np.asarray(self.rules_.predict_score(table))

    def _mined(self, table: pd.DataFrame, codes: np.ndarray) -> tuple[Rule, ...]:
        """Each class's best rules of each length. A weight is a rule's certainty factor."""
        terms, n_classes = self.vocabulary_, len(self.classes_)
        name = max(map(str, table.columns), key=len) + "*"  # which no column has
        outcome = Variable(name, "categorical", tuple(map(str, range(n_classes))))
        source = Source.of_table(
            table.assign(**{name: codes}),
            replace(terms, variables=(*terms.variables, outcome)),
            crisp=self.crisp,
            target=name,
            n_jobs=self.n_jobs,
        )
        conditions = [c for variable in terms.variables for c in plain_conditions(variable)]
        most, rules = max(5, MOST_CANDIDATES // (n_classes * self.max_conditions)), []
        settings = Settings(target=name, t_norm=self.t_norm, crisp=self.crisp, n_jobs=self.n_jobs)
        for length in range(1, min(self.max_conditions, len(terms.variables)) + 1):
            exactly = replace(settings, min_antecedent=length, max_length=length + 1)
            arrays = Discovery(source, exactly).run(test=False).arrays
            counts, concluded = arrays.counts, arrays.sides[arrays.consequents, 0] - len(conditions)
            base = counts.consequent / counts.rows
            certainty = (counts.both / counts.antecedent - base) / (1 - base)
            for code in range(n_classes):
                for at in np.flatnonzero(concluded == code)[:most]:
                    items = arrays.sides[arrays.antecedents[at]]
                    own = tuple(conditions[item] for item in items if item >= 0)
                    rules.append(Rule(own, code, float(np.clip(certainty[at], 0, 1).round(4))))
        return tuple(rules)


def _choose(
    rules: tuple[Rule, ...], fired: np.ndarray, levels: np.ndarray, codes: np.ndarray, most: int
) -> tuple[Rule, ...]:
    """In turn, the rule with which the centroid best follows the rows' true levels."""
    if not rules:
        return ()
    weighted = (fired * np.array([rule.weight for rule in rules])[:, np.newaxis]).astype(np.float32)
    own = levels[[rule.concluded for rule in rules]]
    costs = LEAST_GAIN * np.array([len(rule.conditions) for rule in rules])
    truth = levels[codes] / (len(levels) - 1)
    strengths = np.zeros((len(levels), len(codes)), np.float32)
    chosen, fit = list[int](), 0.0
    while len(chosen) < most:
        fits = np.empty(len(rules))
        for level in np.unique(own):
            tried = np.repeat(strengths[:, np.newaxis], np.count_nonzero(own == level), axis=1)
            np.maximum(tried[level], weighted[own == level], out=tried[level])
            fits[own == level] = _fit(centroid(tried), truth)
        best = int(np.argmax(fits - costs))
        if fits[best] - costs[best] <= fit:
            break
        np.maximum(strengths[own[best]], weighted[best], out=strengths[own[best]])
        chosen.append(best)
        fit = fits[best]
        progress("Choosing rules", len(chosen), most)
    return tuple(rules[at] for at in sorted(chosen, key=own.__getitem__))


def _fit(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each row of scores, the log-likelihood that a rising line through them gains."""
    covariance = np.maximum(scores @ (truth - truth.mean()) / len(truth), 0)
    explained = covariance**2 / (scores.var(axis=1) * truth.var() + 1e-12)
    return np.asarray(-len(truth) / 2 * np.log(np.maximum(1 - explained, 1e-3)))


def _calibrated(
    scores: np.ndarray, levels: np.ndarray, codes: np.ndarray, luck: float
) -> tuple[np.ndarray, float]:
    """Base log-odds and one slope, so that a higher score never means a lower class."""
    size = len(levels)
    cells, counts = np.unique(
        np.rint(scores * STEPS).astype(int) * size + codes, return_counts=True
    )
    scores, codes = cells // size / STEPS, cells % size
    free = Logistic.start(codes, size, counts, ridge=0.01)
    before = free.log_likelihood()
    free.add(np.tile(scores, (size, 1)), np.arange(size))
    free.fit()
    slope = max(0.0, float(np.polyfit(levels, free.weights[size:], 1)[0]))
    slope *= max(LEAST_TRUST, 1 - luck / max(free.log_likelihood() - before, 1e-9))
    tied = Logistic.start(codes, size, counts)
    tied.offset = slope * np.outer(levels, scores)
    tied.weights = tied.weights - tied.offset.mean(axis=1)
    tied.fit()
    return tied.weights - tied.weights.mean(), slope
