"""Plain models to set beside the rules: Cox regression on the columns, an SVM, and a tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_class_weight

from farm.compiling import kernel
from farm.errors import FarmError
from farm.fuzzy.encoding import NumericEncoder
from farm.models.estimator import Supervised
from farm.models.score_model import Hazards
from farm.outcomes.time_to_event import TimeToEvent

MOST_SVM_ROWS = 20_000
FEWEST_ROWS_TO_PRESORT = 10_000
LEAF = -1


@dataclass(eq=False, repr=False, kw_only=True)
class PlainCox(Supervised):
    """Its ridge is the number of coefficients, which matters only where events are as few."""

    horizon: float | None = None

    outcome_kinds = (TimeToEvent,)

    def fit(self, X: Any, y: Any) -> "PlainCox":
        table, outcome = self._training_data(X, y)
        self.encoder_ = NumericEncoder().fit(table)
        numbers = np.asarray(self.encoder_.transform(table))
        self.means_ = numbers.mean(axis=0)
        # The ridge is the same in any rotation, and a wide table has no more axes than rows.
        axes = np.linalg.svd(numbers - self.means_, full_matrices=False)[2]
        model = outcome.null_model(np.arange(len(table)), numbers.shape[1])
        model.add(axes @ (numbers - self.means_).T, np.zeros(len(axes), int))
        model.fit()
        self.coef_ = model.rule_weights @ axes
        self.hazards_ = Hazards.of(outcome, self.predict(table))
        return self

    def predict(self, X: Any) -> np.ndarray:
        scores = (self.encoder_.transform(self._new_table(X)) - self.means_) @ self.coef_
        return np.asarray(scores.clip(-30, 30))

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        return 1 - self.hazards_.risks(self.predict(X), times)


class CalibratedSVM(ClassifierMixin, BaseEstimator):
    """An RBF support vector machine, with Platt's probabilities from inner folds."""

    def fit(self, X: np.ndarray, y: Any) -> "CalibratedSVM":
        if len(X) > MOST_SVM_ROWS:
            raise FarmError(
                f"The SVM's time grows with the square of the rows, so its limit is "
                f"{MOST_SVM_ROWS:,} training rows; choose another classifier, or fewer rows."
            )
        self.classes_, sizes = np.unique(y, return_counts=True)
        if sizes.min() < 2:
            raise FarmError("The SVM needs two training rows of each class; merge the rare ones.")
        folds = int(min(5, sizes.min()))
        self.model_ = CalibratedClassifierCV(SVC(), cv=folds, ensemble=False).fit(X, y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.model_.predict_proba(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.model_.predict(X))


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(ClassifierMixin, BaseEstimator):
    """`DecisionTreeClassifier`'s tree, except where columns tie. A long table is sorted once.

    scikit-learn sorts at every node, which a long table cannot afford.

    References
    ----------
    L. Breiman, J. Friedman, R. Olshen and C. Stone, Classification and Regression Trees, 1984.
    """

    min_samples_leaf: int = 5
    class_weight: Any = None
    random_state: int | None = None

    def fit(self, X: np.ndarray, y: Any) -> "DecisionTree":
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(X) < FEWEST_ROWS_TO_PRESORT:
            self.tree_ = DecisionTreeClassifier(**self.get_params()).fit(X, y)
        else:
            weights = np.ones(len(self.classes_))
            if self.class_weight is not None:
                weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            self.tree_ = Nodes.grown(X, codes, weights, self.min_samples_leaf)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.tree_.predict_proba(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


@dataclass(frozen=True)
class Nodes:
    """Level by level, so the children of the k-th node that splits are 2k + 1 and 2k + 2."""

    columns: np.ndarray
    thresholds: np.ndarray
    totals: np.ndarray  # (node, class)

    @classmethod
    def grown(cls, X: np.ndarray, codes: np.ndarray, weights: np.ndarray, leaf: int) -> "Nodes":
        values, codes = np.ascontiguousarray(X.T, np.float32), codes.astype(np.uint32)
        order = values.argsort().astype(np.uint32)
        spans, levels = np.array([[0, len(X)]]), []
        while count := len(spans):
            level = np.full(count, LEAF), np.zeros(count), np.zeros((count, len(weights)))
            cuts = _split_level(values, order, codes, weights, leaf, spans, *level)
            levels.append(level)
            spans = np.c_[spans[:, 0], cuts, cuts, spans[:, 1]][level[0] != LEAF].reshape(-1, 2)
        return cls(*map(np.concatenate, zip(*levels, strict=True)))

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        values, nodes = np.asarray(X, np.float32), np.zeros(len(X), int)
        rows, left_children = np.arange(len(X)), 2 * np.cumsum(self.columns != LEAF) - 1
        while len(rows := rows[self.columns[nodes[rows]] != LEAF]):
            at = nodes[rows]
            nodes[rows] = left_children[at] + (values[rows, self.columns[at]] > self.thresholds[at])
        return np.asarray(self.totals[nodes] / self.totals[nodes].sum(axis=1, keepdims=True))


@kernel
def _split_level(
    values: np.ndarray,
    order: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    leaf: int,
    spans: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    """Fill in each node, and give where its rows part. A node's rows are a span of each `order`.

    The least Gini impurity is the most of each side's squared class weights over its whole weight.
    """
    cuts, left = np.zeros(len(spans), np.int64), np.empty(len(weights))
    goes_left, moved = np.empty(len(codes), np.bool_), np.empty(len(codes), np.uint32)
    for node in range(len(spans)):
        start, end, total, best = spans[node, 0], spans[node, 1], totals[node], 0.0
        for row in order[0, start:end]:
            total[codes[row]] += weights[codes[row]]
        whole, squares = total.sum(), (total * total).sum()
        for column in range(len(values) if total.max() < whole else 0):
            rows, cells = order[column, start:end], values[column]
            left[:], weight, left_squares, right_squares = 0, 0.0, 0.0, squares
            for at in range(len(rows) - leaf if cells[rows[0]] < cells[rows[-1]] else 0):
                code = codes[rows[at]]
                step = weights[code]
                left_squares += step * (2 * left[code] + step)
                right_squares -= step * (2 * (total[code] - left[code]) - step)
                left[code] += step
                weight += step
                merit = left_squares / weight + right_squares / (whole - weight)
                if merit > best and at + 1 >= leaf and cells[rows[at]] < cells[rows[at + 1]]:
                    best, columns[node], cuts[node] = merit, column, start + at + 1
                    thresholds[node] = cells[rows[at]] / 2.0 + cells[rows[at + 1]] / 2.0
        if columns[node] == LEAF:
            continue
        for at in range(start, end):
            goes_left[order[columns[node], at]] = at < cuts[node]
        for column in range(len(values)):
            rows, n_left, n_right = order[column, start:end], 0, 0
            for row in rows:  # without a branch, which could not be foreseen
                rows[n_left] = moved[n_right] = row
                n_left, n_right = n_left + int(goes_left[row]), n_right + 1 - int(goes_left[row])
            for at in range(n_right):
                rows[n_left + at] = moved[at]
    return cuts
