import json

import ckmeans
import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import itemset_supports, seeded

import farm
from farm.fuzzy import kmeans as exact
from farm.schema.census import tally


def centres(values, n_terms=3):
    return farm.Vocabulary.fit(pd.DataFrame({"x": values}), n_terms=n_terms)["x"].centres


def kmeans(values, weights, k):
    """Strays and all."""
    found = np.empty(k)
    return found[: exact.kmeans(values, weights, exact.workspace(len(values), k), found)]


def squares(values, centres):
    return (np.subtract.outer(values, centres) ** 2).min(axis=1).sum()


@seeded
@given(st.lists(st.integers(-20, 20), min_size=5, max_size=11), st.integers(2, 4))
def test_kmeans_is_the_best_of_all_partitions(values, k):
    values = np.array(values, float)
    assert squares(values, kmeans(*tally(values), k)) == pytest.approx(
        naive.least_squares(values, k)
    )


@pytest.mark.parametrize("k", [2, 3, 5, 9])
def test_kmeans_equals_ckmeans_on_wdbc(k):
    for _, column in farm.load_dataset("wdbc").select_dtypes("number").items():
        values = column.to_numpy(float, copy=True)
        theirs = [cluster.mean() for cluster in ckmeans.ckmeans(values, k)]
        assert squares(values, kmeans(*tally(values), k)) == pytest.approx(squares(values, theirs))


@seeded
@given(
    st.integers(0, 999),
    st.integers(2, 7),
    st.sampled_from(["normal", "lognormal", "standard_cauchy"]),
)
def test_kmeans_equals_ckmeans_on_lumpy_columns(seed, k, shape):
    random = np.random.default_rng(seed)
    values = getattr(random, shape)(size=2_000) + random.choice(random.normal(0, 4, 5), 2_000)
    theirs = [cluster.mean() for cluster in ckmeans.ckmeans(values, k)]
    found = squares(values, kmeans(*tally(values), k))
    assert found == pytest.approx(squares(values, theirs), rel=1e-9)


@seeded
@given(st.integers(0, 999), st.sampled_from([1e-9, 0.1, 2.54, 1e7]), st.booleans(), st.booleans())
def test_degrees_are_triangles_whatever_the_units(seed, scale, whole, crisp):
    random = np.random.default_rng(seed)
    values = random.integers(1, 6, 40).astype(float) if whole else random.lognormal(size=40)
    values[0] = np.nan
    fuzzifier = farm.Fuzzifier(crisp=crisp)
    degrees = fuzzifier.fit_transform(pd.DataFrame({"x": values})).to_numpy()
    truth = naive.triangles(values, fuzzifier.vocabulary_["x"].centres).T
    if crisp:
        assert (degrees[1:].argmax(axis=1) == truth[1:].round(9).argmax(axis=1)).all()
        assert set(degrees.ravel()) == {0, 1}
    else:
        assert degrees == pytest.approx(truth)
    assert degrees.sum(axis=1) == pytest.approx([0] + [1] * 39)
    rescaled = fuzzifier.fit_transform(pd.DataFrame({"x": (values + 32) * scale}))
    assert rescaled.to_numpy() == pytest.approx(degrees, abs=1e-9)


def test_a_missing_value_has_no_term():
    table = pd.DataFrame({"x": [0, 1, None, 10, 11]})
    assert centres(table["x"], 2) == (0.5, 10.5)
    assert farm.Fuzzifier(2).fit_transform(table).iloc[2].to_dict() == {
        "x is Low": 0,
        "x is High": 0,
    }


def test_tied_values_stay_together():
    assert centres([0, 0, 0, 0, 0, 1, 1, 1, 2, 3]) == (0, 1, 2.5)


@pytest.mark.parametrize("typos", [[55], [55, 80], [-40, 55], [1e300]])
def test_a_typo_takes_no_term(typos):
    scores = np.random.default_rng(0).integers(1, 7, 960).tolist()
    assert centres(scores + typos) == pytest.approx(centres(scores))


def test_a_small_real_group_keeps_its_term():
    assert centres([1, 2, 3] * 100 + [50] * 12)[-1] == 50


def test_few_values_get_few_terms_and_two_are_categories():
    table = pd.DataFrame({"x": [1, 2, 3, 1], "y": [0, 5, 5, 0]})
    assert list(farm.Fuzzifier(5).fit_transform(table)) == [
        "x is Low", "x is Medium", "x is High", "y is 0", "y is 5",
    ]  # fmt: skip


def test_ranges_use_their_midpoints():
    assert centres(["0-2", "3-5", "30-39"] * 5) == (1, 4, 34.5)


def test_a_constant_column_is_left_out_with_a_notice(caplog):
    degrees = farm.Fuzzifier().fit_transform(pd.DataFrame({"x": [10, 10, 10], "y": [1, 2, 4]}))
    assert not any(item.startswith("x") for item in degrees)
    assert "x (constant)" in caplog.text


def test_equal_values_of_two_columns_are_different_items():
    degrees = farm.Fuzzifier().fit_transform(pd.DataFrame({"P": ["a", "b"], "Q": ["b", "a"]}))
    found = farm.frequent_itemsets(degrees, 0.5, max_length=1).to_frame()
    assert found["support"].tolist() == [0.5] * 4


def test_terms_of_one_column_never_combine(tmp_path):
    degrees = farm.Fuzzifier().fit_transform(farm.load_dataset("haberman"))
    degrees.to_parquet(tmp_path / "degrees.parquet")
    for frame in degrees, degrees.iloc[:200, 1:], pd.read_parquet(tmp_path / "degrees.parquet"):
        found = itemset_supports(farm.frequent_itemsets(frame, 0.01))
        assert all(len({item.split(" is ")[0] for item in s}) == len(s) for s in found)
        assert max(map(len, found)) == 4


def test_an_unseen_category_is_missing_with_a_notice(caplog):
    vocabulary = farm.Vocabulary.fit(pd.DataFrame({"side": ["left", "right", "left"]}))
    degrees = vocabulary.degrees(pd.DataFrame({"Side": ["LEFT", "both"]}))
    assert degrees.T.tolist() == [[1, 0], [0, 0]]
    assert "'both'" in caplog.text


def test_a_vocabulary_is_saved_edited_and_used(tmp_path):
    table, path = farm.load_dataset("haberman"), tmp_path / "terms.json"
    fitted = farm.Vocabulary.fit(table)
    fitted.save(path)
    assert farm.Vocabulary.load(path) == fitted
    document = json.loads(path.read_text())
    document["columns"] = {"AGE": {"terms": {"young": 40, "old": 70}}}
    path.write_text(json.dumps(document))
    used = farm.mine(table, vocabulary=path).vocabulary
    assert (used["age"].terms, used["age"].centres) == (("young", "old"), (40, 70))
    assert used.variables[1:] == fitted.variables[1:]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ('{"age": {"terms": {"a": 5, "b": 1}}}', "centres that rise"),
        ('{"age": {"terms": {"a": 1, "b": "2"}}}', "a number"),
        ('{"age": {"terms": {"a": 1, "b": NaN}}}', "a number"),
        ('{"age": {"terms": {"a": 1, "a": 2}}}', "'a' is repeated"),
        ('{"age": {"terms": {"a": 1}}}', "from 2 to"),
        ('{"agee": {"terms": {"a": 1, "b": 2}}}', "Did you mean 'age'"),
        ('{"age": }', "line 1"),
    ],
)
def test_a_wrong_edit_is_named(tmp_path, columns, message):
    path = tmp_path / "terms.json"
    path.write_text(f'{{"format": "farm-vocabulary", "version": 1, "columns": {columns}}}')
    with pytest.raises(farm.FarmError, match=message):
        farm.mine(farm.load_dataset("haberman"), vocabulary=path)


def test_a_vocabulary_cannot_be_saved_over_a_table(tmp_path):
    with pytest.raises(farm.FarmError, match="json"):
        farm.Vocabulary.fit(farm.load_dataset("haberman")).save(tmp_path / "data.csv")
