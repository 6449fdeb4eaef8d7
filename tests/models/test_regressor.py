"""`FuzzyRuleRegressor`, and a quantity's way through the commands."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from support import run

import farm
from farm import FarmError, FuzzyRuleRegressor


def costs(size=500, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((size, 4)), columns=["dose", "weight lost", "risk", "other"])
    X["smoker"] = random.choice(["no", "yes"], size)
    y = 3 * X["dose"] + 4 * (X["smoker"] == "yes") * (X["weight lost"] > 0.5)
    return X, (1e7 * (y + 0.3 * random.normal(size=size))).rename("cost")


@pytest.fixture(scope="module")
def model():
    X, y = costs()
    return FuzzyRuleRegressor().fit(X.mask(np.eye(*X.shape, dtype=bool)), y)


def test_it_finds_what_a_line_cannot(model):
    (X, y), (new, truth) = costs(), costs(seed=1)
    line = LinearRegression().fit(pd.get_dummies(X), y).score(pd.get_dummies(new), truth)
    assert model.score(new, truth) > 0.92 > 0.85 > line
    assert len(model.rules_) <= 10 and set(model.rules_.columns) == {
        "dose",
        "weight lost",
        "smoker",
    }


def test_contributions_add_up_to_the_prediction(model):
    X = costs(30, seed=1)[0].mask(np.eye(30, 5, dtype=bool))
    parts = model.explain(X).groupby("row")["contribution"].sum()
    np.testing.assert_allclose(parts, model.predict(X), atol=1e-6)


def test_the_unit_of_the_target_changes_nothing():
    X, y = costs()
    small, large = (
        FuzzyRuleRegressor().fit(X, y * f + 5 * f).predict(X) / f for f in (1e-20, 1e20)
    )
    np.testing.assert_allclose(small, large, 1e-6)


def test_a_few_extreme_values_get_no_rule_of_their_own():
    (X, _), random = costs(), np.random.default_rng(0)
    y = 3 * X["dose"].to_numpy() + random.normal(size=len(X))
    y[X["other"].nlargest(2).index] += 40
    assert FuzzyRuleRegressor(max_rules=1).fit(X, y).rules_.columns == ["dose"]


def test_it_is_saved_whole_and_a_damaged_file_is_refused(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    loaded, X = farm.load_model(path), costs(seed=1)[0]
    assert isinstance(loaded, FuzzyRuleRegressor)
    pd.testing.assert_frame_equal(loaded.explain(X), model.explain(X))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"base": "NaN"}))
    with pytest.raises(FarmError, match="finite"):
        farm.load_model(path)


def test_rows_without_a_value_are_left_out_and_words_are_refused(model):
    X, y = costs()
    assert FuzzyRuleRegressor().fit(X, y.mask(X.index < 50)).rules_.n_rows == 450
    assert model.score(X, y.mask(X.index < 50)) == model.score(X[50:], y[50:])
    with pytest.raises(FarmError, match="one number for each row"):
        FuzzyRuleRegressor().fit(X, X["smoker"])


def test_scores_are_those_of_the_held_out_predictions():
    result = farm.evaluate(pd.concat(costs(), axis=1), "cost", folds=3)
    assert result.models == ["fuzzy", "ridge", "tree", "mean"]
    for row in result.to_frame().to_dict("records"):
        both = result.predictions(row["model"])[["actual", "predicted"]].to_numpy().T
        assert row["r2"] == pytest.approx(metrics.r2_score(*both))
        assert row["rmse"] == pytest.approx(metrics.root_mean_squared_error(*both))
        assert row["mae"] == pytest.approx(metrics.mean_absolute_error(*both))
        assert row["r2_low"] < row["r2"] < row["r2_high"] < 1


def test_validation_shows_a_cohort_on_another_scale(model):
    X, y = costs(seed=1)
    [row] = farm.validate(model, X.assign(cost=2 * y)).to_frame().to_dict("records")
    assert row["slope"] == pytest.approx(2, 0.05) and row["bias"] == pytest.approx(-y.mean(), 0.05)


def test_the_commands_take_a_quantity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(costs(200), axis=1).to_csv("t.csv", index=False)
    run("select", "t.csv", "--target", "cost", "--n-features", "3", "-o", "s.csv")
    assert list(pd.read_csv("s.csv")) == ["dose", "weight lost", "smoker", "cost"]
    trained = run("train", "t.csv", "--target", "cost", "-o", "model.json").stdout
    assert "THEN cost is higher" in trained
    run("predict", "model.json", "t.csv", "--explain", "-o", "p.csv", "--plot", "p.svg")
    lines = pd.read_csv("p.csv").groupby("row")
    np.testing.assert_allclose(lines["contribution"].sum(), lines["predicted"].first(), atol=1e-3)
    run("validate", "model.json", "t.csv", "--plot", "v.svg")


@pytest.mark.parametrize("selector", [farm.RuleSelector, farm.EntropySelector])
def test_a_selector_takes_a_quantity(selector):
    assert set(selector(3).fit(*costs()).selected_) == {"dose", "weight lost", "smoker"}


def test_many_numbered_classes_stay_classes(tmp_path):
    X = costs()[0]
    X.assign(ward=(40 * X["dose"]).astype(int)).to_csv(path := tmp_path / "t.csv", index=False)
    shown = run("select", path, "--target", "ward", "--categorical", "ward", "--n-features", "1")
    assert "THEN ward is" in shown.stdout and "ward is higher" not in shown.stdout
