from unittest.mock import patch

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend import frequent_patterns as mlxtend
from scipy import stats
from sklearn.metrics import mutual_info_score
from support import baskets, itemset_supports, random_degrees, rule_values, seeded

import farm
from farm.mining import rule_arrays

seeds = st.integers(0, 10**6)
row_counts = st.sampled_from([1, 9, 40, 1200])


@pytest.mark.parametrize("t_norm", naive.T_NORMS)
@seeded
@given(seeds, row_counts, st.sampled_from([0, 0.5, 0.8, 1]), st.sampled_from([1, 2, None]))
def test_rules_equal_the_naive_ones(t_norm, seed, n_rows, confidence, max_consequent):
    degrees = random_degrees(seed, n_rows, 6)
    itemsets = farm.frequent_itemsets(degrees, 0.08, t_norm=t_norm)
    supports = naive.supports(degrees, t_norm)
    truth = naive.confidences(supports, itemset_supports(itemsets), max_consequent)
    found = rule_values(farm.association_rules(itemsets, confidence, max_consequent=max_consequent))
    assert {rule for rule in truth if truth[rule] >= confidence - 1e-12} <= set(found)
    for rule, value in found.items():
        assert value == (1 if truth[rule] > 1 - 1e-12 else pytest.approx(truth[rule], abs=1e-5))
        assert value >= confidence - 1e-5


@seeded
@given(seeds, st.sampled_from([8, 50, 700]))
def test_crisp_rules_and_measures_equal_mlxtend(seed, n_rows):
    frame = random_degrees(seed, n_rows, 6, crisp=True)
    frame.iloc[0], frame.iloc[1:3] = False, True
    itemsets = farm.frequent_itemsets(frame, 0.15)
    ours = farm.association_rules(itemsets, 0.6001, max_consequent=None).to_mlxtend()
    sides = ["antecedents", "consequents"]
    for source in mlxtend.apriori(frame, 0.15, use_colnames=True), itemsets.to_mlxtend():
        theirs = mlxtend.association_rules(source, n_rows, min_threshold=0.6001)
        assert list(ours) == list(theirs)
        paired = ours.merge(theirs, on=sides)
        assert len(paired) == len(ours) == len(theirs)
        for name in list(ours)[2:]:
            assert paired[f"{name}_x"].tolist() == pytest.approx(paired[f"{name}_y"].tolist())


def test_other_measures_equal_their_references():
    rules = farm.association_rules(
        farm.frequent_itemsets(baskets("AB x30, A x10, B x20, C x40")), 0.7
    )
    rule, cells = rules.to_frame("all").iloc[0], np.array([[30, 10], [20, 40]])
    interval = stats.binomtest(30, 40).proportion_ci(method="wilson")
    expected = {
        "coverage": 0.4,
        "cosine": 30 / np.sqrt(40 * 50),
        "imbalance": 10 / 60,
        "odds_ratio": stats.contingency.odds_ratio(cells, kind="sample").statistic,
        "relative_risk": stats.contingency.relative_risk(30, 40, 20, 60).relative_risk,
        "phi": stats.contingency.association(cells),
        "chi_squared": stats.chi2_contingency(cells, correction=False).statistic,
        "mutual_information": mutual_info_score(None, None, contingency=cells) / np.log(2),
        "sensitivity": 0.6,
        "specificity": 0.8,
        "confidence_low": interval.low,
        "confidence_high": interval.high,
    }
    assert rule[list(expected)].to_dict() == pytest.approx(expected)


@seeded
@given(seeds, row_counts, st.booleans(), st.sampled_from(list(naive.T_NORMS)))
def test_pruning_equals_the_naive_one(seed, n_rows, crisp, t_norm):
    degrees = random_degrees(seed, n_rows, 6, crisp)
    itemsets = farm.frequent_itemsets(degrees, 0.1, t_norm=t_norm)
    rules = farm.association_rules(itemsets, 0.5, max_consequent=None)
    kept, supports = rule_values(rules.prune()), naive.supports(degrees, t_norm)
    for rule in rule_values(rules):
        gain = naive.improvement(supports, *rule)
        if not 1e-12 < gain < 1e-5:
            assert (rule in kept) == (gain > 1e-12)


def test_a_rule_as_confident_as_a_simpler_one_is_pruned():
    rules = farm.mine(baskets("ABC x2, AC, D"), min_support=0.25, min_confidence=0.5)
    found = rule_values(rules)
    assert (frozenset("A"), frozenset("C")) in found
    assert (frozenset("AB"), frozenset("C")) not in found
    assert f"{rules.provenance.pruned} more were pruned" in rules.summary()


def test_one_counterexample_in_a_million_is_not_rounded_away():
    degrees = pd.DataFrame({"a": np.ones(1_000_000), "b": 1.0})
    degrees.iloc[:2] = [[1, 0], [0.1, 1]]
    rules = farm.association_rules(farm.frequent_itemsets(degrees), 0.5)
    assert rules.measure("confidence").max() < 1


def test_ljubljana_as_categories():
    table = farm.load_dataset("ljubljana")
    itemsets = farm.frequent_itemsets(
        farm.Fuzzifier(categorical=list(table)).fit_transform(table), 0.25
    )
    assert len(itemsets) == 106
    assert len(farm.association_rules(itemsets, 0.9, max_consequent=None)) == 48
    assert len(farm.association_rules(itemsets, 0.9)) == 47


def test_too_many_rules_stop():
    itemsets = farm.frequent_itemsets([list(range(14))], 1)
    with pytest.raises(farm.FarmError, match="rules outgrew the limit"):
        farm.association_rules(itemsets, max_consequent=None, limit=200_000)


@seeded
@given(st.integers(0, 10**6), st.booleans())
def test_the_measures_of_many_rules_equal_those_of_few(seed, crisp):
    degrees = random_degrees(seed, 40, 5, crisp).assign(always=True).astype(float)
    rules = farm.association_rules(farm.frequent_itemsets(degrees, 0.02), 0.1)
    with patch.object(rule_arrays, "MANY_RULES", 1):
        compiled = rules.to_frame("all")
    assert compiled.equals(rules.to_frame("all"))
    assert np.isinf(compiled["conviction"][compiled["consequent"] == "always"]).all()
