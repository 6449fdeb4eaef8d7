"""`MamdaniClassifier`: mined rules, aggregation and a centroid, for outcomes that have an order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.discovery.rule_search import Discovery
from farm.errors import FarmError, check_choice
from farm.mining.counting import T_NORMS
from farm.models.estimator import RuleClassifier
from farm.models.rule_model import (
    MamdaniModel,
    RuleModel,
    WeightedRule,
    centroid,
    counted,
    mamdani_scores,
    model_rules,
)
from farm.notices import notice, progress
from farm.outcomes.classes import Classes, repeated
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan
from farm.schema.cells import label_of, natural_key
from farm.schema.roles import plain_order
from farm.schema.table import Table
from farm.stats.regression import LEAST_TRUST, Logistic, lucky_gain
from farm.study import Study, documented
from farm.threads import serial_algebra

MINED_ROWS = 20_000
CHOOSING_CELLS = 12_000  # rows times classes, in the sample on which rules are chosen
MOST_CANDIDATES = 600
SCORE_BINS = 500  # scores are calibrated in this many bins, however many the rows
LEAST_GAIN = 1.0  # in log-likelihood, for each condition of a rule


def class_levels(classes: np.ndarray, y: Any, order: Sequence[Any] | None) -> np.ndarray | None:
    """Each class's place in `order`, in an ordered Categorical, or in what its label says."""
    labels = [label_of(label).casefold() for label in classes]
    dtype = getattr(y, "dtype", None)
    if order is None and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        order = list(dtype.categories)
    keys: list[Any]
    if order is not None:
        wanted = [label_of(label).casefold() for label in order]
        if lacking := [str(classes[at]) for at, label in enumerate(labels) if label not in wanted]:
            raise FarmError(f"order must list every class, and it lacks {', '.join(lacking)}.")
        keys = [wanted.index(label) for label in labels]
    elif rising := plain_order("", labels):
        keys = list(map(rising.index, labels))
    elif len(labels) == 2 or all(any(map(str.isdigit, label)) for label in labels):
        keys = [natural_key(label) for label in labels]
    else:
        return None
    return np.argsort(_argsort(keys))


def levels_by_likeness(classes: np.ndarray, mean_degrees: np.ndarray) -> np.ndarray:
    """Places along the first principal axis of degrees shaped (item, class)."""
    centred = mean_degrees - mean_degrees.mean(axis=1, keepdims=True)
    along = np.linalg.eigh(centred.T @ centred)[1][:, -1].round(9)
    by_name = np.argsort(_argsort([natural_key(label_of(label)) for label in classes]))
    # The axis has no direction of its own, so the end with the earlier name is the low one.
    along *= 1 if by_name[along.argmin()] < by_name[along.argmax()] else -1
    rising = np.lexsort([by_name, along])
    listed = ", ".join(map(str, classes[rising]))
    notice(f"By how alike their rows are, the classes rise as {listed}; if not, give --order.")
    return np.argsort(rising)


def _argsort(keys: list[Any]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class MamdaniClassifier(RuleClassifier):
    """Mamdani inference on mined rules, for classes that have an order.

    Each class takes the strength of its strongest rule, and the centroid of the classes is a score
    between 0 (the lowest class) and 1 (the highest). `predict_score` gives it. The label and the
    probabilities follow from that score alone.

    Parameters
    ----------
    max_rules : int, optional
        The most rules to keep. By default five for each class, up to 100.
    order : sequence, optional
        The classes from the lowest to the highest. By default the order is read from an ordered
        Categorical, from numbers, or from words such as Low and Moderate. Failing those, classes
        whose rows are alike become neighbours.
    {options}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    rules_ : Rules
        The fitted rules. A rule's weight is its certainty factor.
    vocabulary_ : Vocabulary
        The terms of each column.
    schema_ : Schema
        How each column is read, in training and in new rows.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had any.

    References
    ----------
    Mamdani, E. H. and Assilian, S. (1975). An experiment in linguistic synthesis with a fuzzy
    logic controller. International Journal of Man-Machine Studies 7(1), 1-13.

    Examples
    --------
    >>> import farm
    >>> patients = farm.simulate_patients(250)
    >>> X = patients[["tumour size", "mitotic rate"]]
    >>> model = farm.MamdaniClassifier().fit(X, patients["risk"])
    >>> extremes = X.quantile([0.05, 0.95])
    >>> model.predict(extremes).tolist()
    ['Low', 'High']
    >>> (model.predict_score(extremes) > 0.5).tolist()
    [False, True]
    """

    order: Sequence[Any] | None = None
    max_conditions: int = 2
    t_norm: str = "product"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MamdaniClassifier":
        check_choice("t_norm", self.t_norm, T_NORMS)
        table, outcome = repeated(*self._training_data(X, y, sample_weight))
        n_columns = len((terms := self._fit_terms(table)).variables)
        if (levels := class_levels(self.classes_, y, self.order)) is None:
            sums = terms.sums_by_group(table, outcome.codes, len(self.classes_), "Ordering classes")
            levels = levels_by_likeness(self.classes_, sums / outcome.sizes)
        settings = Study(
            target=outcome.name, t_norm=self.t_norm, crisp=bool(self.crisp), n_jobs=self.n_jobs
        )

        def model_of(rules: list[WeightedRule]) -> RuleModel:
            return RuleModel(model_rules(rules, outcome, table.schema, settings), self.classes_)

        rows = outcome.sample(MINED_ROWS)
        mined = self._mined(table[rows], outcome[rows], settings)
        with serial_algebra():
            rows = outcome.sample(CHOOSING_CELLS // len(levels))
            fired = model_of(mined).fired(table[rows])
            chosen = _forward_selection(
                mined, fired, levels, outcome.codes[rows], self._most_rules()
            )
            model = model_of(chosen)
            fired = model.fired(table)
            scores = mamdani_scores(model, fired, levels)
            luck = lucky_gain([rule.antecedent for rule in chosen], n_columns)
            calibration = _calibrated(scores, levels, outcome.codes, luck)
        self.model_ = MamdaniModel(
            counted(model.rules, fired, outcome), self.classes_, levels, *calibration
        )
        return self

    def predict_score(self, X: Any) -> np.ndarray:
        """The centroid for each row, between 0 and 1. It is 0.5 where no rule fires."""
        frame = self._new_frame(X)
        return np.asarray(self.model_.predict_score(frame))

    def _mined(self, table: Table, outcome: Classes, settings: Study) -> list[WeightedRule]:
        """Each class's best rules of each length. A weight is a rule's certainty factor."""
        terms, table = self.vocabulary_, outcome.beside(table)
        plan = ItemPlan(table.schema, terms.conditions, outcome.conditions, outcome, settings.crisp)
        items = Items.laid_out(table, plan, self.n_jobs)
        most, chosen = max(5, MOST_CANDIDATES // (len(self.classes_) * self.max_conditions)), []
        for length in range(1, min(self.max_conditions, len(terms.variables)) + 1):
            exactly = replace(settings, min_antecedent=length, max_length=length + 1)
            rules = Discovery(items, exactly).run(test=False)
            concluded = rules.concluded - len(terms.conditions)
            weights = np.clip(rules.measure("certainty"), 0, 1).round(4).tolist()
            for code in range(len(self.classes_)):
                best = np.flatnonzero(concluded == code)[:most]
                chosen += [
                    WeightedRule(rules.conditions_of(at)[0], code, weights[at]) for at in best
                ]
        return chosen


def _forward_selection(
    rules: list[WeightedRule], fired: np.ndarray, levels: np.ndarray, codes: np.ndarray, most: int
) -> list[WeightedRule]:
    """In turn, the rule with which the centroid best follows the rows' true levels."""
    if not rules:
        return []
    weighted = (fired * np.array([rule.weight for rule in rules])[:, np.newaxis]).astype(np.float32)
    concluded = levels[[rule.concluded for rule in rules]]
    costs = LEAST_GAIN * np.array([len(rule.antecedent) for rule in rules])
    truth = levels[codes] / (len(levels) - 1)
    strengths = np.zeros((len(levels), len(codes)), np.float32)
    chosen, fit = list[int](), 0.0
    while len(chosen) < most:
        fits = np.empty(len(rules))
        for level in np.unique(concluded):
            rivals = np.flatnonzero(concluded == level)
            tried = np.repeat(strengths[:, np.newaxis], len(rivals), axis=1)
            np.maximum(tried[level], weighted[rivals], out=tried[level])
            fits[rivals] = _linear_gain(centroid(tried), truth)
        best = int(np.argmax(fits - costs))
        if fits[best] - costs[best] <= fit:
            break
        np.maximum(strengths[concluded[best]], weighted[best], out=strengths[concluded[best]])
        chosen.append(best)
        fit = fits[best]
        progress("Choosing rules", len(chosen), most)
    return [rules[at] for at in sorted(chosen, key=concluded.__getitem__)]


def _linear_gain(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each row of scores, the log-likelihood that a rising line through them gains."""
    covariance = np.maximum(scores @ (truth - truth.mean()) / len(truth), 0)
    explained = covariance**2 / (scores.var(axis=1) * truth.var() + 1e-12)
    return np.asarray(-len(truth) / 2 * np.log(np.maximum(1 - explained, 1e-3)))


def _calibrated(
    scores: np.ndarray, levels: np.ndarray, codes: np.ndarray, luck: float
) -> tuple[np.ndarray, float]:
    """Base log-odds and one slope, so that a higher score never means a lower class.

    The slope is shrunk by the share of its gain in log-likelihood that `luck` would give.
    """
    size = len(levels)
    cells, counts = np.unique(
        np.rint(scores * SCORE_BINS).astype(int) * size + codes, return_counts=True
    )
    scores, codes = cells // size / SCORE_BINS, cells % size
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
