"""What every estimator promises: scikit-learn's contract, and no leak of the target."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

import farm
from farm.fuzzy.encoding import NumericEncoder

SELECTORS = [
    farm.RuleSelector(),
    farm.RedundancySelector(),
    farm.CorrelationSelector(),
    farm.EntropySelector(),
    farm.GeneticSelector(population=8, generations=3),
]
CLASSIFIERS = [farm.FuzzyRuleClassifier(), farm.MamdaniClassifier()]
ENCODERS = [farm.Fuzzifier(), NumericEncoder()]
every_estimator = pytest.mark.parametrize("estimator", SELECTORS + CLASSIFIERS + ENCODERS, ids=repr)


@every_estimator
def test_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("estimator", [farm.RuleFeatures(), farm.FuzzyRuleRegressor()], ids=repr)
def test_rule_features_and_the_regressor_keep_the_contract(estimator):
    check_estimator(estimator, on_skip=None)


def test_grid_search_in_two_processes_on_a_raw_table():
    table = farm.load_dataset("ljubljana")
    steps = [("select", "passthrough"), ("encode", "passthrough"), ("classify", "passthrough")]
    grid = [
        {"select": SELECTORS, "select__n_features": [4], "classify": CLASSIFIERS},
        {"encode": ENCODERS, "classify": [LogisticRegression()]},
    ]
    search = GridSearchCV(
        Pipeline([*steps[:2], ("classify", CLASSIFIERS[0])]),
        grid,
        cv=2,
        n_jobs=2,
        error_score="raise",
    )
    scores = search.fit(table, table["outcome"]).cv_results_["mean_test_score"]
    assert ((scores > 0.55) & (scores < 0.85)).all()  # a leak of the outcome would score 1


def columns_used(fitted):
    if hasattr(fitted, "vocabulary_"):
        return fitted.vocabulary_.columns
    return list(fitted.get_feature_names_out())


@every_estimator
@pytest.mark.parametrize("known_by", ["declaration", "name", "values"])
def test_a_target_left_in_the_table_is_no_predictor(estimator, known_by):
    table = farm.load_dataset("wpbc")
    y = {
        "declaration": (table["outcome"] == "recurrence").to_numpy(),
        "name": table["outcome"] == "recurrence",
        "values": table["outcome"].tolist(),
    }[known_by]
    if known_by != "declaration":
        del table.attrs["target"]
    used = columns_used(clone(estimator).fit(table, y))
    assert used
    assert not [name for name in used if name.startswith(("outcome", "time"))]
    assert table.attrs["ignore"] == {"time": "a follow-up time"}


def test_the_encoder_imputes_and_scales_from_its_training_rows():
    table = pd.DataFrame(
        {"x": [1, 2, 6, None], "band": ["0-2", "3-5", "6-8", "3-5"], "kind": list("abbb")}
    )
    encoder = NumericEncoder().fit(table)
    assert encoder.get_feature_names_out().tolist() == ["x", "band", "kind is a", "kind is b"]
    filled = np.array([1, 2, 6, 2])
    np.testing.assert_allclose(encoder.transform(table)[:, 0], (filled - 2.75) / filled.std())
    new = pd.DataFrame({"kind": ["new"], "band": ["3-5"], "x": [2.75]})
    for own in encoder, NumericEncoder.from_json(encoder.to_json()):
        np.testing.assert_allclose(own.transform(new), [[0, 0, 0, 1]], atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (farm.FuzzyRuleClassifier, "max_conditions"),
        (farm.RuleSelector, "max_conditions"),
        (farm.RuleFeatures, "max_rules"),
        (farm.RedundancySelector, "min_support"),
    ],
)
def test_none_is_refused_where_an_estimator_needs_a_number(kind, name):
    with pytest.raises(farm.FarmError, match=f"{name} must be"):
        kind(**{name: None}).fit([[0.5], [1.5], [2.5], [3.5]], [0, 0, 1, 1])
