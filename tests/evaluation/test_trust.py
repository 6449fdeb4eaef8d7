"""Intervals that cover, comparisons that name no winner from noise, and models that make sense."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import run

import farm

HABERMAN = farm.load_dataset("haberman")


class FirstColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[1 * (X[:, 0] > 0)]

    def decision_function(self, X):
        return X[:, 0]


@pytest.mark.parametrize("sites", [None, 3])
def test_the_auc_interval_covers_with_ten_events_or_three_sites(sites):
    covered, y = 0, np.arange(200) < (60 if sites else 10)
    for seed in range(50):
        random = np.random.default_rng(seed)
        table = pd.DataFrame({"x": random.normal(size=200) + y, "y": y, "site": np.arange(200) % 3})
        options = {"group": "site"} if sites else {"ignore": ["site"]}
        row = farm.evaluate(table, "y", classifiers=FirstColumn(), **options).to_frame().iloc[0]
        covered += row["auc_low"] <= norm.cdf(2**-0.5) <= row["auc_high"]
    assert covered >= 44


def test_a_decision_function_gives_the_auc():
    X, y = HABERMAN.drop(columns="survival"), HABERMAN["survival"]
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    expected = cross_val_score(
        make_pipeline(StandardScaler(), SVC()), X, y, cv=folds, scoring="roc_auc"
    )
    assert farm.evaluate(HABERMAN, classifiers=SVC()).to_frame()["auc"][0] == pytest.approx(
        expected.mean(), abs=1e-3
    )


def test_the_screen_has_paired_tests_of_auc_and_brier_score():
    screen = run(
        "evaluate", "haberman", "--classifier", "fuzzy,forest,boosting", "--folds", 2
    ).stdout
    assert "\nAUC " in screen and "\nBrier " in screen


def test_an_operating_point():
    rows = farm.evaluate(HABERMAN, classifiers="logistic", threshold=0.2).predictions()
    assert (rows["predicted"] == "died").equals(rows["p(died)"] >= 0.2)
    scores = farm.evaluate(
        HABERMAN, classifiers=["logistic", SVC()], sensitivity=0.8, folds=5
    ).to_frame()
    assert scores["sensitivity"].between(0.72, 0.9).all()
    with pytest.raises(farm.FarmError, match="threshold or a sensitivity"):
        farm.evaluate(HABERMAN, threshold=0.2, sensitivity=0.8)


def test_ctrl_c_in_the_network_stops_and_writes_nothing(monkeypatch, tmp_path):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupted)
    run("evaluate", "haberman", "--classifier", "network", "-o", tmp_path / "s.csv", status=1)
    assert not list(tmp_path.iterdir())


def test_compare_covers_a_rare_class_and_is_ahead_only_by_an_interval():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(900, 3)), columns=list("abc"))
    table["y"] = np.where(random.random(900) < expit(table["a"] - 2.5), "dead", "alive")
    result = farm.compare(table, "y", rounds=4, timing=False)
    assert set(result.fuzzy["consequent"]) == {"y is alive", "y is dead"}
    figures = result.figures.dropna()
    assert figures.loc["held_out_confidence: y is dead", "fuzzy"] > (table["y"] == "dead").mean()
    clear = (figures["low"] > 0.0005) | (figures["high"] < -0.0005)
    assert (figures["better"] != "").equals(clear) and not clear.all()


def test_compare_with_a_time():
    figures = farm.compare(
        farm.load_dataset("gbsg2"), "status", time="days", rounds=2, folds=2
    ).figures
    assert (
        figures.loc["held_out_events_higher", "fuzzy"]
        > 1.1
        > 0.9
        > figures.loc["held_out_events_lower", "fuzzy"]
    )
    assert figures.loc["model_concordance", "fuzzy"] > 0.6


def test_an_interval_target_and_a_class_of_one_row(caplog):
    table = HABERMAN.assign(survival=pd.cut(HABERMAN["age"], [0, 50, 100])).drop(columns="age")
    assert len(farm.evaluate(table, classifiers="fuzzy", folds=2).task.classes) == 2
    assert len(farm.FuzzyRuleClassifier().fit(table, table["survival"]).classes_) == 2
    lone = HABERMAN.assign(survival=["died"] + ["survived"] * 305)
    farm.compare(lone, "survival", rounds=1, timing=False)
    assert "'died' has one row" in caplog.text


@pytest.mark.parametrize(
    "last", [farm.Fuzzifier(), farm.NumericEncoder(), farm.RuleFeatures()], ids=repr
)
def test_names_pass_through_a_pipeline(last):
    X = HABERMAN.drop(columns="survival")
    names = (
        make_pipeline(StandardScaler(), last).fit(X, HABERMAN["survival"]).get_feature_names_out()
    )
    assert all(name.startswith(tuple(X)) for name in names)


def test_rule_features_let_a_linear_model_see_an_interaction():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(800, 3)), columns=list("abc"))
    y, features = X["a"] * X["b"] > 0, farm.RuleFeatures(12)
    assert cross_val_score(make_pipeline(features, LogisticRegression()), X, y, cv=2).min() > 0.85
    degrees = features.fit_transform(X, y)
    assert degrees.shape == (800, 12) and list(degrees) == features.rules_["antecedent"].tolist()
    timed = farm.load_dataset("gbsg2")
    assert "positive nodes" in features.fit_transform(timed, timed[["status", "days"]]).columns[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_condition_pushes_the_way_that_its_column_points(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"nodes": random.geometric(0.25, 3000), "age": random.normal(55, 9, 3000)})
    X[["negative", "black", "single"]] = random.random((3000, 3)) < [0.1, 0.1, 0.2]
    odds = -3.5 + np.log(X["nodes"]) + X["age"] / 40 + X["negative"] + 0.7 * X["black"]
    model = farm.FuzzyRuleClassifier(30).fit(X, random.random(3000) < expit(odds))
    for name, (low, high) in {"negative": (False, True), "nodes": (4, 15)}.items():
        risks = [model.predict_proba(X.assign(**{name: value}))[:, 1] for value in (low, high)]
        assert (risks[1] >= risks[0]).all()


def test_a_significant_reversal_is_kept():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((3000, 2)) < [0.5, 0.25], columns=["treated", "frail"])
    model = farm.FuzzyRuleClassifier().fit(
        X, random.random(3000) < expit(X["treated"].to_numpy() * np.where(X["frail"], 1.5, -2))
    )
    untreated, treated = model.predict_proba(
        pd.DataFrame({"treated": [False, True], "frail": True})
    )[:, 1]
    assert treated > untreated + 0.2


def test_a_hand_over_moves_to_where_the_risk_changes():
    random = np.random.default_rng(0)
    x = random.random(4000)
    model = farm.FuzzyRuleClassifier(1).fit(
        x[:, None], random.random(4000) < np.where(x > 0.95, 0.9, 0.1)
    )
    assert model.rules_.conditions_of(0)[0][0].at == pytest.approx((0.93, 0.97), abs=0.02)
