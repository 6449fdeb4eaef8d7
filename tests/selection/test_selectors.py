import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import entropy
from scipy.stats.contingency import association
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.preprocessing import scale

import farm
from farm.cli.main import main
from farm.outcomes.classes import Classes
from farm.registry import SELECTORS, make
from farm.selection.baselines import RFESelector
from farm.selection.filters import entropy_gains
from farm.selection.genetic import left_out_accuracy
from farm.study import Study

every_selector = pytest.mark.parametrize("name", [n for n in SELECTORS if n != "genetic-network"])


@pytest.fixture(scope="module")
def planted():
    """`strong` and `kind` decide the class, and `copy` repeats `strong` in other units."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        random.normal(size=(400, 4)), columns=["noise 1", "strong", "noise 2", "noise 3"]
    )
    X["copy"] = 100 - 3 * X["strong"] + 0.02 * random.normal(size=400)
    X["kind"] = random.choice(list("abc"), 400)
    X["band"] = random.choice(["0-9", "10-19", "20-29", None], 400)
    X["patient id"] = range(400)
    return X, X["strong"] + 1.5 * (X["kind"] == "a") + 0.3 * random.normal(size=400) > 0.5


@every_selector
def test_a_raw_frame_keeps_its_names_and_values(name, planted):
    X, y = planted
    selector = make(name, SELECTORS, "", Study(n_features=3)).fit(X, y)
    reduced = selector.transform(X[X.columns[::-1]])
    assert reduced.equals(X.loc[:, selector.get_support()])
    assert list(reduced) == list(selector.get_feature_names_out())
    assert set(reduced) == set(selector.selected_) and len(selector.selected_) <= 3
    assert "kind" in reduced and {"strong", "copy"} & set(reduced)
    ranking = selector.ranking_.set_index("feature")
    assert sorted(ranking.index) == sorted(X)
    assert ranking.loc["patient id", "reason"] == "an identifier"


@pytest.mark.parametrize("name", ["rules", "redundancy", "correlation"])
def test_a_copy_makes_way_for_something_new(name, planted):
    selected = make(name, SELECTORS, "", Study(n_features=2)).fit(*planted).selected_
    assert set(selected) in ({"strong", "kind"}, {"copy", "kind"})


@every_selector
def test_known_columns_stay_and_the_others_are_ranked_on_top_of_them(name, planted):
    X, y = planted
    selector = make(name, SELECTORS, "", Study(n_features=1)).set_params(adjust=["Strong", "band"])
    assert selector.fit(X, y).selected_ == ["strong", "band", "kind"]
    assert list(selector.transform(X)) == ["strong", "kind", "band"]
    assert sorted(selector.ranking_["feature"]) == sorted(X)


@pytest.mark.parametrize(
    ("adjust", "message"),
    [
        (["patient id"], "which is an identifier"),
        (["strnog"], "strong"),
        (["strong", "kind"], "none is left"),
    ],
)
def test_what_cannot_be_adjusted_for(adjust, message, planted):
    X, y = planted
    with pytest.raises(farm.FarmError, match=message):
        farm.RuleSelector(adjust=adjust).fit(X[["strong", "kind", "patient id"]], y)


@pytest.mark.parametrize(
    "name", [n for n in SELECTORS if make(n, SELECTORS, "", Study()).is_nested]
)
def test_a_nested_ranking_starts_with_the_shorter_one(name, planted):
    few, many = (make(name, SELECTORS, "", Study(n_features=n)) for n in (2, 4))
    assert few.fit(*planted).selected_ == many.fit(*planted).selected_[:2]


def test_elimination_ranks_as_scikit_learn_s_does():
    X = farm.load_dataset("wdbc")
    y, X = X.pop("diagnosis"), X.iloc[:, :13]
    theirs = RFE(LogisticRegression(), n_features_to_select=1).fit(scale(X), y).ranking_
    assert RFESelector(12).fit(X, y).selected_ == list(X.columns[theirs.argsort()][:12])


def test_the_rules_behind_a_pick(planted):
    selector = farm.RuleSelector().fit(*planted)
    assert not [name for name in selector.selected_ if name.startswith("noise")]
    rules = selector.rules_for("kind")
    assert len(rules) and rules["antecedent"].str.contains("kind is").all()
    assert selector.rules_for("noise 1").empty


@pytest.mark.parametrize("count", [1, 7, 70])
def test_the_rule_selector_gives_as_many_as_are_asked_for(count):
    X = np.random.default_rng(0).normal(size=(60, 150))
    assert farm.RuleSelector(count).fit_transform(X, np.arange(60) % 2).shape == (60, count)


def test_a_column_that_tells_many_classes_apart_beats_one_that_marks_a_single_class():
    random, y = np.random.default_rng(0), np.arange(600) % 6
    X = pd.DataFrame(
        {"marker": (y == 0) + random.normal(0, 0.01, 600), "level": y + random.normal(0, 1, 600)}
    )
    assert farm.RuleSelector(1).fit(X, y).selected_ == ["level"]


def test_a_copy_and_many_categories_of_noise_lose_to_a_weak_column():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(800, 2)), columns=["strong", "weak"])
    X["copy"], X["ward"] = 2 * X["strong"], random.choice([f"w{at}" for at in range(40)], 800)
    y = 5 * X["strong"] + 0.6 * X["weak"] > random.logistic(size=800)
    assert farm.RuleSelector(2).fit(X, y).selected_ == ["strong", "weak"]


@pytest.mark.parametrize("kind", ["classes", "number", "time"])
def test_a_pair_with_no_effect_alone_is_found_in_a_wide_table(kind):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(600, 250))).add_prefix("g")
    score = 1.5 * np.sign(X["g70"] * X["g200"]) + X["g9"] + random.logistic(size=600)
    times = pd.DataFrame({"event": score > -2, "time": np.exp(-score.clip(lower=-2) / 2)})
    selector = farm.RuleSelector().fit(
        X, {"classes": score > 0, "number": score, "time": times}[kind]
    )
    assert set(selector.selected_[:3]) == {"g9", "g70", "g200"}
    assert selector.rules_for("g70")["antecedent"].str.contains("g200").any()


def test_a_gain_is_that_of_a_refitted_regression():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((4000, 3)) < 0.5, columns=list("abc"))
    y = random.logistic(size=4000) < X @ [0.9, 0.4, 0] - 0.6
    fits = [
        LogisticRegression(C=1e6).fit(X[names], y).predict_proba(X[names])
        for names in (["a"], ["a", "b"])
    ]
    gained = log_loss(y, fits[0], normalize=False) - log_loss(y, fits[1], normalize=False)
    ranking = farm.RuleSelector(2).fit(X, y).ranking_.set_index("feature")
    assert ranking.loc["b", "score"] == pytest.approx(gained - 0.5, rel=0.03)


def test_of_noise_alone_hardly_anything_is_kept_unasked():
    noise = np.random.default_rng(0).normal(size=(5, 200, 40))
    assert sum(len(farm.RuleSelector().fit(X, np.arange(200) % 2).selected_) for X in noise) <= 7


def test_asking_for_too_many_is_told(planted, caplog):
    assert len(farm.RuleSelector(50).fit(*planted).selected_) == 7
    assert "Only 7 features" in caplog.text


def test_one_column_stands_for_a_long_itemset_but_not_for_a_common_item():
    random = np.random.default_rng(0)
    same, rare = random.random(500) < 0.5, random.random((2, 500)) < 0.03
    X = pd.DataFrame({"a": same, "b": same, "c": ~same, "d": same, "e": rare[0], "f": rare[1]})
    selector = farm.RedundancySelector().fit(X, same ^ rare[0])
    assert sorted(selector.selected_) == ["a", "e", "f"]
    assert selector.ranking_.loc[1, "reason"] == "stands for b, c, d"


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_correlation_is_pearson_s_or_cramer_s(kind):
    random = np.random.default_rng(0)
    a = random.integers(3, size=300)
    X = pd.DataFrame(
        {"a": a, "b": np.where(random.random(300) < 0.7, a, random.integers(3, size=300))}
    )
    expected = (
        X["a"].corr(X["b"]) if kind == "numbers" else association(pd.crosstab(X["a"], X["b"]))
    )
    options = {"categorical": ["a", "b"] if kind == "categories" else ()}
    for margin, kept in (0.001, ["a", "b"]), (-0.001, ["a"]):
        selector = farm.CorrelationSelector(threshold=expected + margin, **options)
        assert selector.fit(X, a == 0).selected_ == kept


def test_fuzzy_entropy_against_its_definition(planted):
    X, codes = planted[0], planted[1].to_numpy(int)
    terms = farm.Vocabulary.fit(X)
    for name, gain in zip(
        terms.columns,
        entropy_gains(terms.read(X), Classes.of_codes("y", np.arange(2), codes), terms),
        strict=True,
    ):
        degrees = terms.degrees(X)[terms.items_of(name)]
        counts = np.array([[term[codes == code].sum() for code in (0, 1)] for term in degrees])
        bits = counts.sum() * entropy(counts.sum(axis=0), base=2)
        bits -= sum(term.sum() * entropy(term, base=2) for term in counts)
        assert gain == pytest.approx((bits - (len(counts) - 1) / 2 / np.log(2)) / len(X))


def test_one_fit_gives_the_accuracy_with_each_row_left_out():
    random = np.random.default_rng(0)
    codes = np.arange(45) % 3
    X = random.normal(size=(45, 6)) + codes[:, np.newaxis] * [1, 0, 0, 0, 0, 0]
    naive = cross_val_score(RidgeClassifier(), X, codes, cv=LeaveOneOut()).mean()
    assert 0 <= naive - left_out_accuracy(X, codes) <= 0.01


def test_the_genetic_search_is_seeded_and_takes_any_classifier(planted):
    selector = farm.GeneticSelector(2, estimator=RidgeClassifier(), population=12, generations=4)
    first = selector.fit(*planted).ranking_
    assert "kind" in selector.selected_
    assert selector.fit(*planted).ranking_.equals(first)


def test_the_command_writes_the_reduced_table(tmp_path):
    arguments = ["select", "wisconsin", "--n-features", "3", "-o", str(tmp_path / "few.csv")]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert "Selected 3 of 9" in result.stdout and "THEN" in result.stdout
    reduced = pd.read_csv(tmp_path / "few.csv")
    assert reduced.shape == (699, 5)
    assert reduced.equals(farm.load_dataset("wisconsin")[reduced.columns].astype(reduced.dtypes))
    assert (
        "does not apply"
        in CliRunner().invoke(main, [*arguments, "--max-correlation", "0.5"]).stderr
    )


def test_the_picks_are_the_same_without_their_rules():
    X = farm.load_dataset("wdbc")
    y = X.pop("diagnosis")
    full, bare = (farm.RuleSelector(4, with_rules=wanted).fit(X, y) for wanted in (True, False))
    assert bare.ranking_.drop(columns="reason").equals(full.ranking_.drop(columns="reason"))
    with pytest.raises(farm.FarmError, match="with_rules"):
        bare.rules_for(bare.selected_[0])
