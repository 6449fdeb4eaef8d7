"""Whole-number weights give what repeating the rows gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import farm

COUNTS = np.random.default_rng(0).integers(0, 4, 686)
WEIGHTED = farm.load_dataset("gbsg2").assign(women=COUNTS)
WEIGHTED.loc[::9, "age"] = np.nan
TABLE = WEIGHTED.drop(columns="women")
REPEATED = TABLE.iloc[np.repeat(np.arange(686), COUNTS)].reset_index(drop=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"target": "status"},
        {"target": "status", "time": "days"},
        {"target": "grade", "crisp": True, "min_support": 0.05},
    ],
    ids=str,
)
def test_terms_rules_and_tests(options):
    weighted, repeated = (
        farm.mine(WEIGHTED, weight="women", **options),
        farm.mine(REPEATED, **options),
    )
    pd.testing.assert_frame_equal(weighted.vocabulary.to_frame(), repeated.vocabulary.to_frame())
    pd.testing.assert_frame_equal(
        weighted[:60].to_frame(), repeated[:60].to_frame(), rtol=2e-3, atol=1e-6
    )


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (farm.FuzzyRuleClassifier(class_weight="balanced"), "predict_proba"),
        (farm.MamdaniClassifier(), "predict_proba"),
        (farm.FuzzyRuleSurvival(), "predict"),
        (farm.RuleFeatures(), "transform"),
        (farm.NumericEncoder(), "transform"),
    ],
    ids=repr,
)
def test_models(model, method):
    y = ["status", "days"] if method == "predict" else "status"
    weighted, repeated = clone(model).fit(TABLE, TABLE[y], COUNTS), model.fit(REPEATED, REPEATED[y])
    np.testing.assert_allclose(
        getattr(weighted, method)(TABLE), getattr(repeated, method)(TABLE), atol=1e-4
    )


def test_evaluation_holds_out_patients_and_not_rows():
    weighted = farm.evaluate(WEIGHTED, "status", weight="women", folds=3).to_frame()
    pd.testing.assert_frame_equal(weighted, farm.evaluate(REPEATED, "status", folds=3).to_frame())
    with pytest.raises(farm.FarmError, match="whole numbers"):
        farm.evaluate(WEIGHTED.assign(women=COUNTS / 2), "status", weight="women")


@pytest.mark.parametrize("weights", [-COUNTS, COUNTS * np.nan, COUNTS * 0])
def test_bad_weights_are_refused(weights):
    with pytest.raises(farm.FarmError, match="weight"):
        farm.mine(WEIGHTED.assign(women=weights), weight="women")
    with pytest.raises(farm.FarmError, match="weight"):
        farm.FuzzyRuleClassifier().fit(TABLE, TABLE["status"], weights)


def test_clusters():
    weighted = farm.cluster_table(WEIGHTED, n_clusters=2, weight="women").model
    assert weighted.cluster_centers_ == pytest.approx(
        farm.cluster_table(REPEATED, n_clusters=2).model.cluster_centers_
    )
