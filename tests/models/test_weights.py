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


@pytest.mark.parametrize("model", [farm.FuzzyRuleClassifier(), farm.MamdaniClassifier()], ids=repr)
def test_weights_that_sum_to_one_are_equal_weights(model):
    X, y = TABLE.drop(columns=["status", "days"]), TABLE["status"]
    weighted = clone(model).fit(X, y, np.full(686, 1 / 686))
    np.testing.assert_allclose(
        weighted.predict_proba(X), model.fit(X, y).predict_proba(X), atol=1e-4
    )


def test_great_counts_beside_numbers_with_units_are_never_repeated():
    table = TABLE.assign(age=TABLE["age"].map("{:.0f}%".format, na_action="ignore"), women=1e7)
    assert farm.mine(table, "status", weight="women").n_rows == 686e7


def test_sampling_weights_too_small_to_show_in_a_sum_leave_their_rows_out():
    table = TABLE.assign(w=np.where(np.arange(686) < 400, 1e200, 1))
    assert farm.mine(table, "status", sampling_weight="w").n_rows == 400


@pytest.mark.parametrize("size", [1e10, 1e40])
def test_counts_beyond_any_population_are_refused(size):
    with pytest.raises(farm.FarmError, match="sampling_weight"):
        farm.mine(TABLE.assign(women=size), "status", weight="women")
    with pytest.raises(farm.FarmError, match="Whole weights are counts"):
        farm.FuzzyRuleClassifier().fit(TABLE, TABLE["status"], np.full(686, size))


@pytest.mark.parametrize("options", [{}, {"time": "days", "adjust": "grade"}], ids=str)
def test_neither_equal_sampling_weights_nor_copies_of_patients_add_evidence(options):
    patients = TABLE.assign(id=np.arange(686))
    expected = farm.mine(patients, "status", **options).findings()[:1]
    for table, more in (
        (patients.assign(w=1e40), {"sampling_weight": "w"}),
        (patients.assign(w=7.5), {"weight": "w"}),
        (patients.loc[patients.index.repeat(5)], {}),
        (patients.loc[patients.index.repeat(5)].rename(columns={"id": "k"}), {"group": "k"}),
    ):
        found = farm.mine(table, "status", **options, **more).findings()[:1]
        assert found["antecedent"].tolist() == expected["antecedent"].tolist()
        assert np.log(found["p_rule"][0]) == pytest.approx(np.log(expected["p_rule"][0]), rel=0.03)
        limits = [name for name in found.annotations.figures if name.endswith(("_low", "_high"))]
        pd.testing.assert_frame_equal(found[limits], expected[limits], rtol=0.06)


def test_uneven_sampling_weights_raise_few_alarms_and_are_the_same_streamed(tmp_path):
    random, alarms = np.random.default_rng(0), 0
    table = TABLE.assign(w=random.lognormal(5, 1, 686))
    for _ in range(20):
        shuffled = table.assign(status=random.permutation(table["status"]))
        alarms += len(farm.mine(shuffled, "status", weight="w").findings()) > 0
    assert alarms <= 3
    pd.concat([table] * 10).to_csv(tmp_path / "t.csv", index=False)
    whole, streamed = (
        farm.mine(tmp_path / "t.csv", "status", time="days", weight="w", memory=size).findings()
        for size in ("1GB", "1MB")
    )
    pd.testing.assert_frame_equal(streamed.to_frame(), whole.to_frame(), rtol=2e-3, atol=1e-6)


@pytest.mark.parametrize("group", [None, "id"])
def test_groups_are_refused_where_the_table_is_not_in_memory(tmp_path, group):
    patients = TABLE.assign(id=np.arange(686))
    patients.loc[patients.index.repeat(10)].to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(farm.FarmError, match=r"same 'id'.*in memory"):
        farm.mine(tmp_path / "t.csv", "status", memory="1MB", group=group)
