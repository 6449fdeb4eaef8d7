"""The regression behind the findings, against plain float64 algebra."""

from unittest.mock import patch

import lifelines
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from support import random_degrees, seeded

import farm
from farm.discovery.broken_lines import Line
from farm.discovery.regression import Model, Regression
from farm.fuzzy.vocabulary import typed_table
from farm.mining.apriori import as_rows
from farm.mining.candidates import padded
from farm.preparing.items import Items
from farm.stats.regression import Family
from farm.study import Study

FAMILIES = st.sampled_from(Family)


@seeded
@given(st.integers(0, 10**6), st.sampled_from([1, 17, 1009, 2500]), st.booleans(), FAMILIES)
def test_the_sums_of_a_pass_are_as_defined(seed, n_rows, crisp, family):
    degrees = random_degrees(seed, n_rows, 6, crisp)
    members, rules = [[0, 1], [1], [], [2], [3, 4]], [[5], [2, 5], [3, 4, 5]]
    coefficients = np.random.default_rng(seed).normal(size=3) * 4 ** (seed % 3)
    model = Model(padded(members), family, coefficients)
    sums = model.summed(as_rows(degrees, 1)[0], padded(rules), 1)

    fired = np.array([degrees.to_numpy(float)[:, own].prod(axis=1) for own in members + rules])
    outcome, mass, features = fired[0], fired[1], fired[2:5]
    score = np.clip(coefficients @ features, -30, 30)
    expected = variance = cost = mass * np.exp(score)
    if family is Family.GAUSSIAN:
        score = coefficients @ features
        expected, variance, cost = mass * score, mass, mass * score**2 / 2
    if family is Family.BINOMIAL:
        outcome, expected = outcome * mass, mass / (1 + np.exp(-score))
        variance, cost = expected / (1 + np.exp(score)), mass * np.logaddexp(0, score)
    near = {"rel": 2e-5, "abs": 2e-5 * (np.abs(expected).sum() + cost.sum() + n_rows)}
    assert sums[:3] == pytest.approx((features * variance) @ fired[2:].T, rel=2e-5)
    assert sums[3] == pytest.approx(fired[2:] @ (outcome - expected), **near)
    assert sums[4, 0] == pytest.approx((outcome * score - cost).sum(), **near)
    assert sums[4, 3:] == pytest.approx(fired[5:] ** 2 @ variance, rel=2e-5)


@seeded
@given(st.integers(0, 10**6), st.sampled_from([1, 17, 2500]), st.sampled_from([0, 20]), FAMILIES)
def test_lines_sum_as_their_features_would_one_by_one(seed, n_rows, n_plain, family):
    random = np.random.default_rng(seed)
    stored = random.random((3 + n_plain, n_rows)).round(2)
    knots, place = np.array([0, 0.1, 0.5, 0.55, 1]), random.uniform(1, 4, n_rows)
    terms = np.maximum(1 - np.abs(place - np.c_[1:5]), 0) * (random.random(n_rows) < 0.9)
    ramps = ((stored[2] - knots[:-1, None]) / np.diff(knots)[:, None]).clip(0, 1)
    rows = as_rows(pd.DataFrame(np.vstack([stored, terms, ramps]).T), 1)[0]
    at = len(stored)
    lines = Line.of_terms(range(at, at + 4)), Line.of_ramps(2, knots)
    order = random.permutation(n_plain + 8)

    def sums(numbers, lines):
        features = np.r_[3 : at + 4, numbers][order, None].tolist()
        coefficients = np.random.default_rng(seed).normal(size=len(order) + 1) / 2
        model = Model(padded([[0], [1], [], *features]), family, coefficients, lines=lines)
        return model.summed(rows, np.empty((0, 1), np.int32), 1)

    expected = sums(range(at + 4, at + 8), ())
    assert sums(lines[1].features, lines) == pytest.approx(expected, rel=1e-4, abs=1e-5 * n_rows)


def test_a_matrix_product_sums_what_counting_does():
    rows = as_rows(random_degrees(0, 2500, 9), 1)[0]
    model = Model(padded([[0], [1], [], [2], [3, 4]]), Family.BINOMIAL, np.array([0.2, 1, -1]))
    rules = padded([[5], [2, 5], [6, 7], [3, 4, 8], [8], [7]])
    with patch.multiple("farm.discovery.regression", MANY_FEATURES=2, RULES_AT_ONCE=2):
        sums = model.summed(rows, rules, 1)
    assert sums == pytest.approx(model.summed(rows, rules, 1), rel=1e-4)


def test_adjusting_for_many_columns_exaggerates_no_ratio():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(1500, 30))).add_prefix("x")
    names, severity = list(table), (table.x0 - table.x1) / 2
    table["arm"] = 1 * (random.logistic(size=1500) < severity)
    died = random.logistic(size=1500) < severity + table.arm - 1
    rules = farm.mine(table.assign(died=died), "died", adjust=names, antecedent="arm")
    plain = LogisticRegression(C=1e9).fit(table, died).coef_[0, -1]
    assert np.log(rules["adjusted_ratio"].iloc[0]) == pytest.approx(plain, abs=0.02)


def test_the_adjusted_baseline_of_a_time_is_coxs():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(2, size=(2000, 2)), columns=["a", "b"])
    comes = random.exponential(1 / np.exp(2 * table["a"] - table["b"]))
    table = table.assign(months=comes.clip(max=2), died=comes < 2)
    study = Study(target="died", time="months", adjust=["a", "b"])
    typed = typed_table(table, study)
    items = Items.of_table(typed, farm.Vocabulary.of_table(typed, study), study)
    fit = Regression.start(items, [items.first_conclusion]).model.coefficients
    cox = lifelines.CoxPHFitter().fit(table, "months", "died")
    assert np.diff(fit[1:].reshape(2, 2)).ravel() == pytest.approx(cox.params_.tolist(), abs=0.03)


@pytest.mark.parametrize("memory", [None, "30MB"])
@pytest.mark.parametrize("more", [{}, {"time": "months"}, {"adjust": ["x3"]}, {"weight": "count"}])
def test_starting_from_a_sample_changes_no_finding(memory, more):
    random, n = np.random.default_rng(1), 40_000
    table = pd.DataFrame(random.normal(size=(n, 6)), columns=[f"x{i}" for i in range(6)])
    table["rare"] = np.where(random.random(n) < 0.02, "yes", "no")
    risk = (
        2.0 * ((table.x0 > 0) & (table.x1 > 0)) - 0.7 * table.x2 + 2.0 * (table.rare == "yes") - 3
    )
    table["dead"] = (random.logistic(size=n) < risk).astype(int)
    extra = {"months": random.exponential(30, n), "count": random.integers(1, 4, n)}
    table = table.assign(**{name: extra[name] for name in extra if name in more.values()})

    def findings():
        found = farm.mine(table, "dead", memory=memory, **more).findings()
        return found["antecedent"].tolist()

    expected = findings()
    assert "rare" in " ".join(expected)
    with (
        patch("farm.mining.backends.rows.SAMPLED_FROM_ROWS", 20_000),
        patch.object(Model, "fitted", autospec=True, side_effect=Model.fitted) as fitted,
    ):
        assert findings() == expected
    sizes = {getattr(call.args[1], "rows", call.args[1]).n_rows for call in fitted.call_args_list}
    sample_size, table_size = sorted(sizes)
    assert n / 20 < sample_size < n / 5
    assert table_size == n


@pytest.mark.parametrize("name", ["ljubljana", "haberman", "wpbc", "mammographic"])
def test_the_order_of_the_rows_decides_no_tie(name):
    table = farm.load_dataset(name)
    target = table.attrs["target"]

    def worded(rows):
        found = farm.mine(rows).findings()[["antecedent", "consequent"]].to_numpy().tolist()
        model = farm.FuzzyRuleClassifier().fit(rows.drop(columns=target), rows[target])
        return found, model.rules_["antecedent"].tolist()

    expected = worded(table)
    for seed in range(4):
        assert worded(table.sample(frac=1, random_state=seed)) == expected
