import gc
import multiprocessing
import sys
import tracemalloc
from collections import Counter

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.frequent_patterns import apriori, fpmax
from scipy import sparse
from support import baskets, itemset_supports, random_degrees, seeded

import farm
from farm.mining import search
from farm.mining.apriori import as_rows
from farm.mining.backends import rows
from farm.mining.backends import sparse as sparse_rows
from farm.mining.backends.rows import count_members, lay_out
from farm.mining.candidates import batches, fire
from farm.mining.counting import EVERY_ROW, SQUARES, T_NORMS

seeds = st.integers(0, 10**6)
row_counts = st.sampled_from([1, 2, 15, 17, 100, 513, 1009, 2500])


@pytest.mark.parametrize("t_norm", naive.T_NORMS)
@seeded
@given(seeds, row_counts, st.integers(1, 7), st.floats(0.01, 0.6), st.sampled_from([None, 2, 3]))
def test_itemsets_equal_the_naive_miner(t_norm, seed, n_rows, n_items, support, length):
    degrees = random_degrees(seed, n_rows, n_items)
    groups = np.random.default_rng(seed).integers(2 * n_items, size=n_items)
    truth = naive.supports(degrees, t_norm, groups, length)
    found = itemset_supports(
        farm.frequent_itemsets(degrees, support, max_length=length, t_norm=t_norm, groups=groups)
    )
    assert {itemset for itemset in truth if truth[itemset] >= support} <= set(found)
    for itemset, value in found.items():
        assert value == pytest.approx(truth[itemset], abs=1e-5)
        assert truth[itemset] >= support - 1e-5


@pytest.mark.parametrize("t_norm", naive.T_NORMS)
@seeded
@given(seeds, row_counts, st.booleans())
def test_a_support_used_as_the_threshold_is_kept(t_norm, seed, n_rows, equal_rows):
    degrees = random_degrees(seed, n_rows, 4)
    degrees = degrees.iloc[[0] * n_rows] if equal_rows else degrees
    for itemset, support in naive.supports(degrees, t_norm).items():
        if support > 1e-4 and len(itemset) > 2:
            assert itemset in itemset_supports(
                farm.frequent_itemsets(degrees, support, t_norm=t_norm)
            )


@seeded
@given(seeds, st.sampled_from([3, 70, 600, 33_000]), st.integers(2, 8), st.floats(0.02, 0.5))
def test_every_crisp_form_equals_mlxtend(seed, n_rows, n_items, support):
    frame = random_degrees(seed, n_rows, n_items, crisp=True)
    frame.iloc[0, 0] = True
    frame.columns = [f"col{item + 1}" for item in range(n_items)]
    truth = apriori(frame, support, use_colnames=True).set_index("itemsets")["support"].to_dict()
    array, names = frame.to_numpy(), frame.columns.to_numpy()
    forms = [frame, frame.astype(float), array.astype(int), sparse.csc_array(array)]
    forms += [frame.astype("Sparse[bool]"), [names[row].tolist() for row in array]]
    for form in forms:
        found = farm.frequent_itemsets(form, support)
        assert found.crisp
        assert itemset_supports(found) == truth


@pytest.mark.parametrize("tight", [False, True])
def test_sparse_baskets_equal_the_dense_table(monkeypatch, tight):
    if tight:
        monkeypatch.setattr(sparse_rows, "BITSET_BYTES", 1)
        monkeypatch.setattr(sparse_rows, "PROJECTED_BYTES", 1)
        monkeypatch.setattr(search, "BATCH_SUMS", 20_000)
        monkeypatch.setattr(sparse_rows, "PIECE_ENTRIES", 1)
    random = np.random.default_rng(0)
    items = (400 * random.random((40_000, 6)) ** 3).astype(int)
    table = np.zeros((len(items), 400), bool)
    table[np.arange(len(items))[:, None], items] = True
    assert isinstance(as_rows(sparse.csr_array(table), 1)[0], sparse_rows.SparseRows)
    found = itemset_supports(farm.frequent_itemsets(sparse.csr_array(table), 0.0005))
    assert max(map(len, found)) >= 4
    assert found == itemset_supports(farm.frequent_itemsets(table, 0.0005))


def test_sparse_baskets_are_never_expanded():
    n = 200_000
    matrix = sparse.csr_array(
        (np.ones(2 * n), np.c_[np.zeros(n), 1 + np.arange(n)].ravel(), np.arange(n + 1) * 2)
    )
    farm.frequent_itemsets(matrix[:100], 0.5)
    tracemalloc.start()
    assert len(farm.frequent_itemsets(matrix, 0.5)) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n / 8 / 50


def test_sparse_degrees_and_missing_degrees():
    degrees = random_degrees(1, 50, 4)
    expected = farm.frequent_itemsets(degrees, 0.1).to_frame()["support"]
    for form in sparse.csr_array(degrees), degrees.mask(degrees == 0), degrees.astype("Float64"):
        assert farm.frequent_itemsets(form, 0.1).to_frame()["support"].equals(expected)


def test_degrees_count_alike_however_they_lie_in_memory():
    values = random_degrees(1, 3_000, 5).to_numpy().round(2)
    expected = farm.frequent_itemsets(values, 0.1).to_frame()
    by_column, padded = np.asfortranarray(values), np.asfortranarray(values.repeat(2, axis=0))
    backwards = np.asfortranarray(values[:, ::-1])[:, ::-1]
    for form in (
        by_column,
        by_column.astype(np.float32),
        padded[::2],
        backwards,
        values.astype(">f8"),
    ):
        assert farm.frequent_itemsets(form, 0.1).to_frame().equals(expected)
    by_column[2_500, 3] = 1.5
    with pytest.raises(farm.FarmError, match=r"'col4' is 1\.5 in row 2501"):
        farm.frequent_itemsets(by_column, 0.1)


@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_threads_and_batches_change_nothing(monkeypatch, n_rows):
    degrees = random_degrees(2, n_rows, 14)
    expected = farm.frequent_itemsets(degrees, 0.05, n_jobs=1).to_frame()
    assert farm.frequent_itemsets(degrees, 0.05, n_jobs=3).to_frame().equals(expected)
    monkeypatch.setattr(search, "BATCH_SUMS", 200)
    monkeypatch.setattr(search, "SMALL_BATCH", 200)
    pd.testing.assert_frame_equal(farm.frequent_itemsets(degrees, 0.05).to_frame(), expected)
    monkeypatch.setattr(rows, "PIECE_ROWS", 2_000)
    found = farm.frequent_itemsets(degrees, 0.05).to_frame()
    pd.testing.assert_frame_equal(found, expected, atol=1e-6)


@seeded
@given(st.lists(st.integers(1, 12), min_size=1, max_size=8), st.integers(1, 80))
def test_batches_hold_every_pair_once(siblings, most):
    offsets = np.cumsum([0, *siblings])
    later = np.concatenate([np.arange(n)[::-1] for n in siblings])
    taken = np.zeros(len(later), int)
    for start, end, pairs in batches(offsets, most):
        assert pairs == later[start:end].sum() < most + max(siblings)
        taken[start:end] += 1
    assert (taken[later > 0] == 1).all()


@pytest.mark.parametrize("kind", [*naive.T_NORMS, "bits"])
@seeded
@given(seeds, row_counts)
def test_families_with_any_number_of_extensions(kind, seed, n_rows):
    degrees, random = random_degrees(seed, n_rows, 18, kind == "bits"), np.random.default_rng(seed)
    t_norm = "min" if kind == "bits" else kind
    every = [(17, a, b, c) for a in (16, 15) for b in range(10, a) for c in range(b)]
    members = np.array(every)[random.random(len(every)) < random.uniform(0.1, 1)]
    [sums] = count_members(as_rows(degrees, 1)[0], members, T_NORMS[t_norm], 1)
    truth = fire(degrees.to_numpy(float).T, members, t_norm).mean(axis=1)
    assert sums / n_rows == pytest.approx(truth, abs=1e-5)


@seeded
@given(seeds, st.floats(0.001, 0.05))
def test_sparse_baskets_keep_groups_apart(seed, support):
    random = np.random.default_rng(seed)
    table = np.zeros((1_500, 300), bool)
    table[np.arange(1_500)[:, None], (300 * random.random((1_500, 5)) ** 4).astype(int)] = True
    options = {"min_support": support, "groups": random.integers(8, size=300)}
    found = farm.frequent_itemsets(sparse.csr_array(table), **options)
    assert found.to_frame().equals(farm.frequent_itemsets(table, **options).to_frame())


def _count_in_child(degrees):
    return len(farm.frequent_itemsets(degrees, 0.1, n_jobs=2))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_mining_survives_a_fork():
    degrees = random_degrees(3, 30_000, 10)
    expected = _count_in_child(degrees)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_count_in_child, [degrees]).get(60) == expected


@pytest.mark.parametrize("t_norm", naive.T_NORMS)
@seeded
@given(seeds, row_counts)
def test_listed_itemsets_are_counted_and_fired_as_defined(t_norm, seed, n_rows):
    degrees, random = random_degrees(seed, n_rows, 6), np.random.default_rng(seed)
    members = np.array([random.permutation(6)[:4] for _ in range(12)])
    members[np.arange(4) >= random.integers(1, 5, size=(12, 1))] = -1
    truth = np.array([naive.degree(degrees, degrees.columns[m[m >= 0]], t_norm) for m in members])
    [sums] = count_members(as_rows(degrees, 1)[0], members, T_NORMS[t_norm], 1)
    assert sums / n_rows == pytest.approx(truth.mean(axis=1), abs=1e-5)
    assert fire(degrees.to_numpy().T, members, t_norm) == pytest.approx(truth)


@seeded
@given(seeds, st.booleans(), st.sampled_from(["min", "product"]))
def test_closed_and_maximal(seed, crisp, t_norm):
    degrees = random_degrees(seed, 12, 6, crisp).astype(float).round(1)
    itemsets = farm.frequent_itemsets(degrees, 0.1501, t_norm=t_norm)
    truth = {
        k: v for k, v in naive.supports(degrees, t_norm).items() if k in itemset_supports(itemsets)
    }
    maximal = {a for a in truth if not any(a < b for b in truth)}
    closed = {a for a in truth if not any(a < b and truth[a] - truth[b] < 1e-9 for b in truth)}
    assert set(itemset_supports(itemsets.maximal())) == maximal
    assert set(itemset_supports(itemsets.closed())) == closed
    if crisp:
        assert set(fpmax(degrees > 0, 0.1501, use_colnames=True)["itemsets"]) == maximal


def test_a_tie_with_the_threshold_is_kept():
    assert frozenset("AB") in itemset_supports(
        farm.frequent_itemsets(baskets("AB x7, C x18"), 0.28)
    )


def test_nothing_found_has_the_usual_columns():
    frame = farm.frequent_itemsets(baskets("A, B, C"), 0.9).to_frame()
    assert frame.empty
    assert list(frame) == ["itemset", "length", "support"]


def test_a_repeated_item_counts_once_and_an_empty_basket_counts():
    found = farm.frequent_itemsets([["A", "A"], [], ["A", None], {"B"}], 0.5)
    assert itemset_supports(found) == {frozenset("A"): 0.5}


def test_items_of_lists_are_equal_as_they_are_in_a_set():
    random = np.random.default_rng(0)
    colliding = [-1, -2, 0, 2**61 - 1, 2**70, (-1, "a"), (-2, "a")]  # some have equal hashes
    pool = [*colliding, 1, 1.0, True, np.int64(1), "1", "0", np.str_("0"), "é", b"1", 1.5]
    blanks = [None, float("nan"), pd.NA, "", " "]
    drawn = [[pool[at] for at in random.integers(len(pool), size=5)] for _ in range(60)]
    kinds = list, tuple, lambda basket: np.fromiter(basket, object)
    given = [kinds[row % 3]([*basket, blanks[row % 5]]) for row, basket in enumerate(drawn)]
    found = farm.frequent_itemsets(given, 0.01, max_length=1).to_mlxtend()
    counts = Counter(frozenset([item]) for basket in drawn for item in set(basket))
    assert dict(zip(found["itemsets"], (found["support"] * 60).round(), strict=True)) == counts


def test_reading_lists_keeps_no_reference():
    item = object()
    given = [(item, "a"), [item], {item}]
    before = [sys.getrefcount(held) for held in (item, *given)]
    assert len(farm.frequent_itemsets(given, 0.5)) == 1
    with pytest.raises(farm.FarmError, match="list of baskets"):
        farm.frequent_itemsets([*given, (item, [])], 0.5)
    gc.collect()
    assert [sys.getrefcount(held) for held in (item, *given)] == before


@seeded
@given(seeds, st.floats(0.05, 0.4))
def test_counts_that_are_inferred_equal_the_naive_ones(seed, support):
    held = random_degrees(seed, 40, 4, crisp=True).to_numpy()
    implied = [held[:, 0] | held[:, 1], held[:, 1] & held[:, 2], held[:, 3], np.ones(40, bool)]
    frame = pd.DataFrame(np.column_stack([held, *implied]), columns=[*"abcdefgh"])
    truth = naive.supports(frame, "min")
    frequent = {itemset: share for itemset, share in truth.items() if share >= support - 1e-12}
    assert itemset_supports(farm.frequent_itemsets(frame, support)) == pytest.approx(frequent)


def test_testing_every_subset_changes_nothing(monkeypatch):
    degrees = random_degrees(2, 3_000, 14)
    expected = farm.frequent_itemsets(degrees, 0.02).to_frame()
    assert expected["length"].max() >= 4
    monkeypatch.setattr(rows, "CACHED_BYTES", 0)
    monkeypatch.setattr(search, "LONG_TABLE", 0)
    pd.testing.assert_frame_equal(farm.frequent_itemsets(degrees, 0.02).to_frame(), expected)


@pytest.mark.parametrize(
    ("t_norm", "support"), [("min", 0.7), ("product", 0.504), ("lukasiewicz", 0.4)]
)
def test_three_items(t_norm, support):
    frame = farm.frequent_itemsets(np.array([[0.9, 0.8, 0.7]]), support, t_norm=t_norm).to_frame()
    assert frame.iloc[-1].tolist() == ["col1 AND col2 AND col3", 3, pytest.approx(support)]


def test_an_explosion_stops_and_names_the_settings():
    with pytest.raises(farm.FarmError, match=r"limit of 100,000.*min_support.*max_length.*limit"):
        farm.frequent_itemsets([list(range(40))], 1, limit=100_000)


@pytest.mark.parametrize("support", [10, 0, -1, float("nan"), "0.1", None])
def test_support_out_of_range(support):
    with pytest.raises(farm.FarmError, match="above 0 and at most 1"):
        farm.frequent_itemsets(baskets("AB"), support)


def test_one_and_one_point_zero_agree():
    as_int, as_float = (farm.frequent_itemsets(baskets("AB, A"), s).to_frame() for s in (1, 1.0))
    assert as_int.equals(as_float)
    assert as_int["itemset"].tolist() == ["A"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": [0.5, 1.5]}), "'a' is 1.5 in row 2"),
        (pd.DataFrame({"a": [1, 2]}), "'a' is 2 in row 2"),
        (pd.DataFrame({"a": [0.5, -np.inf]}), "'a' is -inf in row 2"),
        (sparse.csr_array([[0, 1], [3, 0]]), "'col1' is 3 in row 2"),
        (pd.DataFrame({"a": ["x", "y"]}), "'a' holds no degrees"),
        (pd.DataFrame({"a": []}), "no rows"),
        (pd.DataFrame([[1, 0]], columns=["a", "a"]), "Two columns"),
        ([], "no rows"),
        (["AB", "C"], "list of items"),
        (3, "Give a frame"),
        ([["a"], 3], "Give a frame"),
        ([["a"], [["b"]]], "Give a frame"),
        ([[None], []], "no items"),
    ],
)
def test_bad_input(data, message):
    with pytest.raises(farm.FarmError, match=message):
        farm.frequent_itemsets(data, 0.1)


def test_long_and_accented_labels_are_written_whole():
    labels = ["é" * 100, "b" * 64, ""]
    frame = farm.frequent_itemsets(pd.DataFrame([[1, 1, 1]], columns=labels), 1).to_frame()
    assert frame["itemset"].iloc[-1] == " AND ".join(labels)


@pytest.mark.parametrize("t_norm", [*naive.T_NORMS, "squares"])
@seeded
@given(seeds, row_counts)
def test_each_value_weighs_each_row(t_norm, seed, n_rows):
    degrees, random = random_degrees(seed, n_rows, 5), np.random.default_rng(seed)
    values = random.normal(size=(3, n_rows)) * (random.random((3, n_rows)) < 0.7)
    columns = np.vstack([degrees.to_numpy().T, values])
    rows = lay_out(lambda r: columns[:, r], n_rows, 8, crisp=False, first=None, n_jobs=1)
    members = np.array([random.permutation(5)[:3] for _ in range(12)])
    fired = fire(degrees.to_numpy().T, members, t_norm) ** (2 if t_norm == "squares" else 1)
    sums = count_members(rows, members, T_NORMS.get(t_norm, SQUARES), 1, (5, EVERY_ROW, 7))
    expected = np.array([values[0], np.ones(n_rows), values[2]]) @ fired.T
    assert sums / n_rows == pytest.approx(expected / n_rows, abs=1e-5)


def test_itemsets_index_as_people_type():
    itemsets = farm.frequent_itemsets(baskets("ABC x3, AB x2, CD"), 0.1)
    frame = itemsets.to_frame()
    assert itemsets[:5].to_frame().equals(frame[:5]) and len(itemsets.head(2)) == 2
    assert (
        itemsets[itemsets["length"] == 2][1:]["itemset"].tolist() == frame["itemset"][5:8].tolist()
    )


def test_a_keyword_of_mlxtend_gets_our_own():
    data = baskets("AB x2")
    with pytest.raises(farm.FarmError, match="always uses the names"):
        farm.frequent_itemsets(data, 0.1, use_colnames=True)
    with pytest.raises(farm.FarmError, match="max_length"):
        farm.mine(data, max_len=2)
    with pytest.raises(farm.FarmError, match="min_confidence"):
        farm.association_rules(farm.frequent_itemsets(data), min_threshold=0.5)
