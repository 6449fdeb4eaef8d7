import numpy as np
import pandas as pd
import pytest

import farm
from farm import FarmError, MamdaniClassifier
from farm.models.mamdani import class_levels
from farm.models.rule_model import FLOOR, centroid


@pytest.fixture(scope="module")
def model():
    table = farm.simulate_patients()
    return MamdaniClassifier().fit(table, table["risk"])


def naive_centroid(strengths):
    last = len(strengths) - 1
    grid = np.linspace(-1, last + 1, 40_001)
    clipped = [
        np.clip(1 - np.abs(grid - level), 0, FLOOR + (1 - FLOOR) * strength)
        for level, strength in enumerate(strengths)
    ]
    return np.average(grid, weights=np.max(clipped, axis=0)) / last


@pytest.mark.parametrize("n_levels", [2, 3, 5])
def test_the_centroid_is_that_of_the_joined_triangles(n_levels):
    strengths = np.random.default_rng(n_levels).uniform(-0.3, 1.2, (n_levels, 30)).clip(0, 1)
    naive = [naive_centroid(row) for row in strengths.T]
    np.testing.assert_allclose(centroid(strengths), naive, atol=1e-6)


def test_labels_rise_with_the_score_on_new_patients(model):
    new = farm.simulate_patients(1000, seed=1)
    assert model.score(new, new["risk"]) > 0.72
    ranks = pd.Index(["Low", "Moderate", "High"]).get_indexer(model.predict(new))
    assert (np.diff(ranks[np.argsort(model.predict_score(new))]) >= 0).all()
    assert set(ranks) == {0, 1, 2}
    assert not {"diagnosis", "risk", "patient id"} & set(model.rules_.columns)


def test_the_listed_strengths_reproduce_the_score(model):
    new = farm.simulate_patients(20, seed=2)
    strengths = model.explain(new).pivot_table("strength", "row", "class", "max")
    strengths = strengths.reindex(index=new.index, columns=["Low", "Moderate", "High"]).fillna(0)
    naive = [naive_centroid(row) for row in strengths.to_numpy()]
    np.testing.assert_allclose(model.predict_score(new), naive, atol=1e-6)


def test_where_no_rule_fires_the_score_is_the_middle(model):
    blank = pd.DataFrame(np.nan, [0], model.rules_.columns)
    assert model.predict_score(blank) == pytest.approx(0.5)
    assert model.predict_proba(blank).sum() == pytest.approx(1)
    assert model.predict(blank) == ["Moderate"]


@pytest.mark.parametrize(
    ("classes", "order", "levels"),
    [
        (["High risk", "Low risk", "Moderate risk"], None, [2, 0, 1]),
        (["10", "2", "3"], None, [2, 0, 1]),
        (["T1", "T10", "T2"], None, [0, 2, 1]),
        (["a", "b", "c"], ["C", "a", "unseen", "b"], [1, 2, 0]),
        ([1, 2, 3], ["3", "2", "1"], [2, 1, 0]),
    ],
)
def test_the_order_of_classes(classes, order, levels):
    assert class_levels(np.array(classes), None, order).tolist() == levels


def test_an_order_must_be_whole():
    with pytest.raises(FarmError, match="lacks c"):
        class_levels(np.array(list("abc")), None, ["a", "b"])


@pytest.mark.parametrize("names", ["bca", "cab", "abc", "acb"])
def test_classes_whose_names_have_no_order_take_that_of_their_rows(names, caplog):
    patients = farm.simulate_patients()
    X, risk = patients[["tumour size", "mitotic rate"]], patients["risk"]
    y = risk.astype(str).map(dict(zip(["Low", "Moderate", "High"], names, strict=True)))
    scores = farm.MamdaniClassifier().fit(X, y).predict_score(X)
    rising = min(names, names[::-1])
    assert f"rise as {', '.join(rising)};" in caplog.text
    told = farm.MamdaniClassifier(order=list(rising)).fit(X, y)
    assert scores == pytest.approx(told.predict_score(X))


def test_simulated_patients_are_seeded_and_called_so():
    table = farm.simulate_patients()
    assert len(table) == 250
    assert table["patient id"].str.startswith("simulated").all()
    assert table.equals(farm.simulate_patients())
    assert not table.equals(farm.simulate_patients(seed=1))
