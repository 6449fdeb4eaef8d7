import lifelines
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines.utils import concordance_index
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import run, seeded

import farm
from farm.stats.concordance import concordance
from farm.stats.regression import Cox

GBSG2 = farm.load_dataset("gbsg2")
X, Y = GBSG2.drop(columns=["status", "days"]), GBSG2[["status", "days"]]
RECORDS = np.rec.fromarrays([Y["status"] == "event", Y["days"] * 1.0], names=["cens", "time"])


@pytest.fixture(scope="module")
def model():
    return farm.FuzzyRuleSurvival().fit(X, Y)


@seeded
@given(st.integers(0, 10**6), st.integers(20, 200))
def test_concordance_is_harrells(seed, n_rows):
    times, events, scores, weights = np.random.default_rng(seed).integers(1, 9, (4, n_rows))
    assert concordance(times, events > 3, scores) == pytest.approx(
        concordance_index(times, -scores, events > 3)
    )
    rows = np.repeat(np.arange(n_rows), weights)
    assert concordance(times, events > 3, scores, 1.0 * weights) == pytest.approx(
        concordance(times[rows], events[rows] > 3, scores[rows])
    )


def test_the_cox_fit_is_that_of_lifelines():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.random((400, 3)))
    data = data.assign(
        t=random.exponential(np.exp(data[1] - 2 * data[0])), e=random.integers(2, size=400)
    )
    fit = Cox.start(data["t"].rank().to_numpy(int), data["e"].to_numpy(), np.ones(400), 1e-9)
    fit.add(data[[0, 1, 2]].to_numpy().T, np.zeros(3, int))
    fit.fit()
    assert fit.rule_weights == pytest.approx(
        lifelines.CoxPHFitter().fit(data, "t", "e").params_, abs=5e-3
    )


def test_every_form_of_y_gives_the_same_model(model):
    for table, y in (X, RECORDS), (X, Y[["days", "status"]]), (GBSG2, Y):
        assert farm.FuzzyRuleSurvival().fit(table, y).predict(X) == pytest.approx(model.predict(X))
    with pytest.raises(farm.FarmError, match="two columns"):
        farm.FuzzyRuleSurvival().fit(X, Y["days"])
    with pytest.raises(farm.FarmError, match="takes no quantity or time"):
        farm.FuzzyRuleClassifier().fit(X, Y)


def test_score_takes_a_polars_y_and_refuses_another_length(model):
    theirs = pl.DataFrame({name: Y[name].tolist() for name in Y})
    assert model.score(X, theirs) == model.score(X, Y)
    assert farm.FuzzyRuleSurvival().fit(X, theirs).score(X, Y) == model.score(X, Y)
    for rows, y in (X[:600], Y), (X, Y[:600]):
        with pytest.raises(farm.FarmError, match="must match"):
            model.score(rows, y)


def test_rules_are_few_and_explain_the_score_exactly(model):
    assert 2 < len(model.rules_) <= 10 and model.rules_["length"].max() <= 2
    assert model.explain(X).groupby("row")["contribution"].sum().to_numpy() == pytest.approx(
        model.predict(X)
    )
    assert model.score(X, Y) == pytest.approx(
        concordance_index(Y["days"], -model.predict(X), RECORDS.cens)
    )
    assert model.score(X, Y) > 0.69


def test_curves_average_to_the_kaplan_meier_curve(model):
    times = [0, 365, 1095, 1825]
    curves, seen = (
        model.predict_survival(X, times),
        lifelines.KaplanMeierFitter().fit(Y["days"], RECORDS.cens),
    )
    assert curves.mean(axis=0) == pytest.approx(seen.predict(times).to_numpy(), abs=0.02)
    assert model.prognosis(X)["risk group"].value_counts().min() > 220
    with pytest.raises(farm.FarmError, match="only times from 0 to 2800"):
        model.predict_survival(X, [5000])


def test_with_competing_events_the_curves_average_to_aalen_and_johansens():
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    ends = np.array(
        [
            random.exponential(20, 3000),
            random.exponential(10 * np.exp(-x)),
            random.exponential(10, 3000),
        ]
    )
    y = pd.DataFrame({"status": ends.argmin(axis=0), "time": ends.min(axis=0)})
    model = farm.FuzzyRuleSurvival(positive=1, censored=[0]).fit(x[:, None], y)
    curves, seen = (
        model.predict_survival(x[:, None], [3, 8]),
        lifelines.AalenJohansenFitter().fit(y["time"], y["status"], 1),
    )
    assert 1 - curves.mean(axis=0) == pytest.approx(
        seen.predict([3, 8]).to_numpy().ravel(), abs=0.02
    )
    assert model.predict_survival(x[:1, None], [3, 8])[0] == pytest.approx(curves[0])


def test_a_pipeline_in_a_grid_search():
    steps = make_pipeline(farm.RuleSelector(4), farm.FuzzyRuleSurvival())
    search = GridSearchCV(
        steps, {"fuzzyrulesurvival__max_rules": [2, 5]}, cv=2, error_score="raise"
    )
    assert 0.6 < search.fit(X, RECORDS).best_score_ < 0.75


def test_the_commands(tmp_path, model):
    saved, out = tmp_path / "m.json", tmp_path / "p.csv"
    assert "THEN risk is higher" in run("train", "gbsg2", "-o", saved).stdout
    run("predict", saved, "gbsg2", "-o", out)
    assert pd.read_csv(out)["score"].to_numpy() == pytest.approx(model.predict(X))
    assert farm.load_model(saved).predict_survival(X, [400]) == pytest.approx(
        model.predict_survival(X, [400])
    )
    assert (
        "where every row starts"
        in run("predict", saved, "gbsg2", "--explain", "--plot", tmp_path / "c.svg").stdout
    )
    assert (
        "held-out rows" in run("train", "gbsg2", "--risk-groups", "--folds", 2, "-o", saved).stdout
    )
    assert "held-out rate" in run("predict", saved, "gbsg2").stdout
    run("select", "gbsg2", "--n-features", 2, "-o", out)
    assert list(pd.read_csv(out)) == ["positive nodes", "progesterone receptor", "days", "status"]
    assert "cox" in run("evaluate", "gbsg2", "--folds", 2, "--plot", tmp_path / "e.svg").stdout
    assert "With a time" in run("train", "gbsg2", "--classifier", "mamdani", status=1).stderr


def test_evaluation_scores_are_the_usual_ones():
    result = farm.evaluate(GBSG2, folds=3)
    rows, scores = result.predictions("cox"), result.to_frame().iloc[1]
    by_fold = [
        concordance_index(f["time"], -f["score"], f["event"]) for _, f in rows.groupby("fold")
    ]
    assert scores["concordance"] == pytest.approx(np.mean(by_fold))
    followed = lifelines.KaplanMeierFitter().fit(rows["time"], ~rows["event"])
    came = rows["event"] & (rows["time"] <= result.task.outcome.horizon)
    weights = (came | (rows["time"] >= result.task.outcome.horizon)) / followed.predict(
        rows["time"].clip(upper=result.task.outcome.horizon) - 0.5
    ).to_numpy()
    assert scores["brier"] == pytest.approx((weights * (rows["risk"] - came) ** 2).mean(), abs=1e-3)
    assert scores["calibration_intercept_low"] < 0 < scores["calibration_intercept_high"]
