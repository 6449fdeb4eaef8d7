"""Numbers of features, planned contrasts, and the gain over known factors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from support import run

import farm

PLAIN = {"classifiers": "logistic", "folds": 3}


def table(weights, rows=300, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, len(weights)))
    y = values @ weights + random.logistic(size=rows) > 0
    return pd.DataFrame(values, columns=list("abcdef"[: len(weights)])).assign(y=y)


TABLE = table([2, 1.5, 1, 0, 0, 0])


@pytest.mark.parametrize("selector", ["entropy", "rules"])
def test_each_number_of_features_scores_as_it_does_alone(selector):
    both = farm.evaluate(TABLE, "y", selectors=selector, n_features=[3, 1], adjust="f", **PLAIN)
    frame = both.to_frame().query("selector == @selector")
    assert frame["n_features"].tolist() == [1, 3]
    for count, auc in zip((1, 3), frame["auc"], strict=True):
        one = farm.evaluate(TABLE, "y", selectors=selector, n_features=count, adjust="f", **PLAIN)
        assert one.to_frame()["auc"][0] == auc
        assert both.selections[f"{selector} ({count})"] == one.selections[selector]


def test_a_nested_ranking_is_made_once_a_fold(monkeypatch):
    asked, fit = [], farm.EntropySelector.fit
    monkeypatch.setattr(
        farm.EntropySelector, "fit", lambda s, *data: asked.append(s.n_features) or fit(s, *data)
    )
    farm.evaluate(TABLE, "y", selectors="entropy", n_features=[1, 2, 4], **PLAIN)
    assert asked == [4, 4, 4]


def test_only_evaluate_takes_several_numbers(tmp_path):
    with pytest.raises(farm.FarmError, match="only evaluate takes several"):
        farm.compare(TABLE, "y", n_features=[1, 2])
    with pytest.raises(farm.FarmError, match="needs a target"):
        farm.compare(TABLE, n_features=2)
    (study := tmp_path / "s.toml").write_text('data = "haberman"\nn_features = [1, 2]')
    assert "rules (2) + tree" in run("evaluate", study, "--folds", 2, "--classifier", "tree").stdout
    assert "Selected" in run("select", study).stdout


@pytest.mark.parametrize(
    ("against", "pairs"),
    [
        ("none", ["entropy (1) + tree / tree", "entropy (2) + tree / tree"]),
        ("rfe", ["entropy (1) + tree / rfe (1) + tree", "entropy (2) + tree / rfe (2) + tree"]),
        ("majority", [f"entropy ({n}) + tree / entropy ({n}) + majority" for n in (1, 2)]),
        ("entropy (2) + tree", ["entropy (1) + tree / entropy (2) + tree"]),
    ],
)
def test_against_tests_like_with_like(against, pairs):
    options = {"selectors": "entropy", "classifiers": "tree", "n_features": [1, 2], "folds": 2}
    found = farm.evaluate(TABLE, "y", against=against, **options).comparisons("auc")
    assert (found["model"] + " / " + found["against"]).tolist() == pairs
    assert found["p_adjusted"].min() == pytest.approx(min(1, len(pairs) * found["p"].min()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "logistc"}, "Did you mean 'logistic'"),
        ({"against": "logistic"}, "nothing to set against"),
        ({"metric": "concordance"}, "Choose from: accuracy"),
        ({"n_features": [2, 0]}, "at least 1"),
        ({"n_features": []}, "whole number"),
        ({"adjust": "y"}, "is the outcome"),
        ({"adjust": "a", "ignore": "a"}, "Cannot adjust for 'a'"),
        ({"adjust": list("abcdef")}, "none is left"),
    ],
)
def test_bad_contrasts_are_refused(options, message):
    with pytest.raises(farm.FarmError, match=message):
        farm.evaluate(TABLE, "y", **PLAIN, **options)


@pytest.mark.parametrize("command", ["select", "train"])
def test_a_known_factor_that_was_left_out_is_refused_with_the_reason(command):
    assert "is an identifier" in run(command, "wisconsin", "--adjust", "sample id", status=1).stderr


def test_the_gain_is_over_the_known_factors_alone_on_the_same_folds():
    plain = {"target": "y", "classifiers": "logistic"}
    [gain] = farm.evaluate(TABLE, adjust="A", **plain).gains().itertuples()
    whole, alone = (farm.evaluate(t, **plain).to_frame() for t in (TABLE, TABLE[["a", "y"]]))
    assert gain.difference == pytest.approx(whole["auc"][0] - alone["auc"][0])
    assert gain.against == "known + logistic" and 0 < gain.low < gain.difference < gain.high


def test_noise_gains_nothing_over_a_factor_that_the_model_fits_badly_alone():
    forest = {"classifiers": "forest", "folds": 2}
    result = farm.evaluate(table([1, 0, 0, 0, 0, 0], 1_500), "y", adjust="a", **forest)
    assert result.differences("auc", [("forest", "known + forest")])["difference"][0] > 0.01
    assert result.gains()["difference"][0] < 0


@pytest.mark.parametrize("selector", ["rules", farm.RuleSelector(1), SelectKBest(k=1)], ids=str)
def test_any_selector_keeps_the_known_factors_and_adds_its_own(selector):
    count = {"n_features": 1} if selector == "rules" else {}
    result = farm.evaluate(TABLE, "y", selectors=selector, adjust=["f", "a"], **PLAIN, **count)
    assert list(result.selections.values()) == [[["a", "b", "f"]] * 3]


def test_the_command_gives_the_gain_in_concordance(tmp_path):
    screen = run("evaluate", "gbsg2", "--adjust", "age", "--folds", 3, "-o", tmp_path / "s.xlsx")
    assert "Gain in concordance over age" in screen.stdout
    gains = farm.read_table(tmp_path / "s.xlsx", sheet="gains")
    assert gains["model"].tolist() == ["fuzzy", "cox"] and (gains["difference"] > 0.08).all()
