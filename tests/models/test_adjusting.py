"""Known factors stay in an additive model, and rules are chosen on top of them."""

import numpy as np
import pandas as pd
import pytest

import farm
from farm import FarmError, FuzzyRuleClassifier, FuzzyRuleRegressor, FuzzyRuleSurvival

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(900, 3)), columns=["index", "marker", "noise"])
X["copy"] = X["index"] + 0.2 * RANDOM.normal(size=len(X))
X["site"] = RANDOM.choice(["a", "b", "c"], len(X))
SCORE = X["index"] + X["marker"]
NOISY = SCORE + RANDOM.logistic(size=len(X))
FOLLOWED = pd.DataFrame({"event": X.index % 5 > 0, "time": RANDOM.exponential(np.exp(-SCORE))})
every_model = pytest.mark.parametrize(
    ("kind", "y"),
    [
        (FuzzyRuleClassifier, NOISY > 0),
        (FuzzyRuleClassifier, np.digitize(NOISY, [-1, 1])),
        (FuzzyRuleSurvival, FOLLOWED),
        (FuzzyRuleRegressor, NOISY),
    ],
    ids=["two classes", "three classes", "time", "quantity"],
)


@every_model
def test_they_come_first_whatever_they_add_and_are_saved(kind, y, tmp_path):
    model = kind(max_rules=1, adjust=["index", "site"]).fit(X, y)
    assert model.rules_.columns == ["index", "site", "marker"]
    assert model.rules_[:-1].columns == ["index", "site"]
    model.save(path := tmp_path / "model.json")
    loaded = farm.load_model(path)
    assert list(loaded.adjust) == ["index", "site"]
    pd.testing.assert_frame_equal(loaded.explain(X), model.explain(X))


@every_model
@pytest.mark.parametrize("crisp", [False, True])
def test_they_may_be_all_that_there_is(kind, y, crisp):
    alone, plain = (kind(adjust=a, crisp=crisp).fit(X[["index"]], y) for a in ("index", ()))
    assert alone.score(X, y) == pytest.approx(plain.score(X, y), abs=0.03)


def test_a_known_factor_is_not_shrunken_with_the_rules():
    y = 2 * X["index"].to_numpy() + 5 * RANDOM.normal(size=len(X))
    model = FuzzyRuleRegressor(adjust="index").fit(X, y)
    slopes = [np.polyfit(X["index"], values, 1)[0] for values in (model.predict(X), y)]
    assert slopes[0] == pytest.approx(slopes[1], 0.03)


@pytest.mark.parametrize(("name", "message"), [("size", "no column"), ("same", "constant")])
def test_a_column_that_cannot_be_kept_is_refused(name, message):
    with pytest.raises(FarmError, match=message):
        FuzzyRuleRegressor(adjust=name).fit(X.assign(same=1), NOISY)
