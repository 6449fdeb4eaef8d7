import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from farm import FarmError, FuzzyCMeans, FuzzyKMeans

BOTH = pytest.mark.parametrize("Model", [FuzzyCMeans, FuzzyKMeans])
FOUR = np.array([[0.0], [1], [10], [11]])


def naive_degrees(rows, centres, m):
    distances = cdist(rows, centres)
    return 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (m - 1))).sum(axis=2)


def naive_cmeans(rows, centres, m, steps):
    for _ in range(steps):
        weights = naive_degrees(rows, centres, m) ** m
        centres = weights.T @ rows / weights.sum(axis=0)[:, None]
    return centres


@pytest.mark.parametrize("m", [1.1, 1.25, 1.5, 1.7, 2, 3, 4.5])
@pytest.mark.parametrize("shape", [(5, 1), (256, 4), (257, 3), (700, 11)])
def test_agrees_with_the_definition(m, shape):
    random = np.random.default_rng(shape)
    rows, start, new = (random.normal(size=(n, shape[1])) for n in (shape[0], 3, 9))
    model = FuzzyCMeans(m=m, init=start, max_iter=4, tol=0).fit(rows)
    centres = naive_cmeans(rows, start, m, 4)
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-10)
    np.testing.assert_allclose(model.predict_proba(new), naive_degrees(new, centres, m), atol=1e-9)
    np.testing.assert_allclose(model.transform(new), cdist(new, centres), atol=1e-9)
    degrees, squares = model.degrees_, cdist(rows, centres) ** 2
    assert model.inertia_ == pytest.approx((degrees**m * squares).sum())
    assert model.partition_coefficient_ == pytest.approx((degrees**2).sum(axis=1).mean())
    spread = (degrees**2 * squares).sum(axis=1).mean()
    assert model.xie_beni_ == pytest.approx(spread / pdist(centres).min() ** 2)


@pytest.mark.parametrize(("m", "steps"), [(2, 1), (2, 7), (1.5, 200), (2.6, 20)])
def test_agrees_with_scikit_fuzzy(m, steps):
    peer = pytest.importorskip("skfuzzy.cluster")
    rows = scale(load_breast_cancer().data)
    start = rows[:3] + 0.1
    first = naive_degrees(rows, start, m).T
    centres, degrees, *_, coefficient = peer.cmeans(rows.T, 3, m, 0, steps, init=first)
    model = FuzzyCMeans(m=m, init=start, max_iter=steps, tol=0).fit(rows)
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-9, rtol=0)
    np.testing.assert_allclose(model.degrees_, degrees.T, atol=1e-9, rtol=0)
    assert model.partition_coefficient_ == pytest.approx(coefficient)


def test_fuzziness_near_one():
    model = FuzzyCMeans(2, m=1.0001).fit(FOUR)
    np.testing.assert_allclose(model.cluster_centers_.ravel(), [0.5, 10.5])
    np.testing.assert_allclose(model.degrees_, [[1, 0], [1, 0], [0, 1], [0, 1]])


@BOTH
@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
def test_a_point_on_a_centre_has_degree_one(Model, unit):
    model = Model(2).fit(unit * np.array([[0], [0], [5]]))
    np.testing.assert_allclose(model.degrees_, [[1, 0], [1, 0], [0, 1]], atol=1e-100)
    model.fit(unit * FOUR)
    np.testing.assert_allclose(model.predict_proba(model.cluster_centers_), np.eye(2), atol=1e-100)


@BOTH
def test_an_offset_changes_nothing(Model):
    rows = make_blobs(300, 3, centers=4, random_state=0)[0]
    np.testing.assert_allclose(
        Model(4).fit(rows + 1e9).degrees_, Model(4).fit(rows).degrees_, atol=1e-4
    )


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        *((FuzzyCMeans(2, m=m), FOUR, "above 1") for m in (1, 0.5, np.nan, np.inf, "2")),
        (FuzzyCMeans(5), FOUR, "more than the rows"),
        (FuzzyKMeans(3), [[1], [1], [2], [2]], "distinct rows"),
        (FuzzyCMeans(), np.ones((50, 2)), "distinct rows"),
        (FuzzyCMeans(2.5), FOUR, "whole number"),
        (FuzzyCMeans(3, init=[[0], [1]]), FOUR, "shaped"),
        (FuzzyCMeans(2, init="random"), FOUR, r"k-means\+\+"),
        (FuzzyKMeans(2, border=-1), FOUR, "border"),
        (FuzzyCMeans(2), [[1], [np.nan], [3]], "cluster_table"),
        (FuzzyCMeans(2), [["a"], ["b"]], "cluster_table"),
        (FuzzyCMeans(2), FOUR * 1e200, "beyond"),
    ],
)
def test_refuses(model, rows, message):
    with pytest.raises(FarmError, match=message):
        model.fit(rows)


def test_m_is_lowered_where_two_would_draw_the_centres_together():
    rows = scale(load_breast_cancer().data)
    bare = FuzzyCMeans(5, m=2, tol=0).fit(rows)
    assert pdist(bare.cluster_centers_).min() < 0.01
    model = FuzzyCMeans(5).fit(rows)
    assert model.m_ < 2 and model.n_clusters_ == 5 and pdist(model.cluster_centers_).min() > 1


@pytest.mark.parametrize("n_rows", [400, 12_000])
def test_collapsed_centres_are_merged(n_rows, caplog):
    model = FuzzyCMeans(4, m=2).fit(np.random.default_rng(0).normal(size=(n_rows, 20)))
    assert model.cluster_centers_.shape == (1, 20) and model.degrees_.shape == (n_rows, 1)
    assert "3 collapsed" in caplog.text


def test_a_centre_without_rows_is_dropped(caplog):
    model = FuzzyKMeans(init=[[0], [10], [1000]]).fit(FOUR)
    assert model.cluster_centers_.tolist() == [[0.5], [10.5]] and "held no row" in caplog.text


def test_says_when_centres_are_still_moving(caplog):
    FuzzyCMeans(init=[[0], [1]], max_iter=1).fit(FOUR)
    assert "still moving" in caplog.text


@BOTH
@pytest.mark.parametrize(("count", "width"), [(3, 5), (5, 10), (6, 100)])
def test_chooses_the_number_of_clusters(Model, count, width):
    rows, truth = make_blobs(400, width, centers=12 * np.eye(count, width), random_state=0)
    model = Model().fit(rows)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert model.scores_["n_clusters"].tolist() == list(range(2, 9))


@BOTH
def test_threads_change_no_bit(Model):
    rows = make_blobs(60_000, 20, centers=5, cluster_std=6, random_state=0)[0]
    one, three = (Model(5, n_init=2, n_jobs=n_jobs).fit(rows) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.degrees_, three.degrees_)
    np.testing.assert_array_equal(one.predict_proba(rows), one.degrees_)


def test_rare_rows_that_a_sample_would_miss_still_get_a_centre():
    rows = np.zeros((200_000, 1))
    rows[[7, 150_000], 0] = 1, 2
    assert FuzzyCMeans(3, n_init=1).fit(rows).cluster_centers_.round().tolist() == [[0], [1], [2]]


def test_fuzzy_kmeans_is_kmeans_with_shared_borders():
    rows = np.random.default_rng(0).normal(size=(500, 3))
    model = FuzzyKMeans(init=rows[:4], border=0.2).fit(rows)
    crisp = KMeans(4, init=rows[:4], tol=0).fit(rows)
    np.testing.assert_allclose(model.cluster_centers_, crisp.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, crisp.labels_)
    assert model.inertia_ == pytest.approx(crisp.inertia_)
    distances = crisp.transform(rows)
    weights = (distances <= 1.2 * distances.min(axis=1, keepdims=True)) / distances**2
    np.testing.assert_allclose(model.degrees_, weights / weights.sum(axis=1, keepdims=True))
    assert 0.1 < (model.degrees_.max(axis=1) < 1).mean() < 0.5


@BOTH
def test_is_a_scikit_learn_estimator(Model):
    check_estimator(Model(n_init=2, max_clusters=3), on_skip=None)
