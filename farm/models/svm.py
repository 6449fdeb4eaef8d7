"""scikit-learn's support vector machine, made to give probabilities."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC

from farm.errors import FarmError

MOST_SVM_ROWS = 20_000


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
