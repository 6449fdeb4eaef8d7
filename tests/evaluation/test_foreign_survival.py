"""Estimators that follow scikit-survival's conventions."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import farm

TABLE = farm.load_dataset("gbsg2")[["positive nodes", "status", "days"]]


class Risk(BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X, float)[:, 0]


class Time(Risk):
    _predict_risk_score = False

    def predict(self, X):
        return -super().predict(X)


class WithoutBaseline(Risk):
    def predict_survival_function(self, X):
        raise ValueError("`fit` must be called with the fit_baseline_model option set to True.")


def test_a_predicted_time_or_a_lack_of_curves_leaves_the_concordance_as_it_is():
    models = {
        "risk": Risk(),
        "time": Time(),
        "piped": make_pipeline(StandardScaler(), Time()),
        "bare": WithoutBaseline(),
    }
    scores = farm.evaluate(TABLE, "status", time="days", classifiers=models, folds=2).to_frame()
    assert scores["concordance"][0] > 0.6
    assert scores["concordance"].tolist() == pytest.approx([scores["concordance"][0]] * 4)
    assert scores["brier"].isna().all()
