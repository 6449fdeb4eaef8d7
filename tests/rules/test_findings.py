"""The default answer: a few rules, each true in every part."""

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from support import random_degrees, run, seeded

import farm
from farm.discovery.regression import Regression
from farm.discovery.rule_search import Discovery
from farm.fuzzy.condition import degrees_of
from farm.fuzzy.vocabulary import typed_table
from farm.mining.backends.rows import lay_out
from farm.outcomes.classes import NO_TARGET
from farm.preparing.items import Items
from farm.rules import multiple_testing
from farm.stats import fisher
from farm.study import Study

GBSG2 = farm.load_dataset("gbsg2")


def planted(seed, n_rows=1500):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.lognormal(size=(n_rows, 6)), columns=list("abcuvw"))
    table["side"] = random.choice(["left", "right"], n_rows)
    high = expit((table[list("abc")].rank(pct=True) - [0.6, 0.5, 0.3]) / 0.05)
    odds = -2 + 2.2 * high["a"] * high["b"] + 1.3 * (1 - high["c"])
    return table.assign(y=random.random(n_rows) < expit(odds))


def columns_of(rules):
    return [{c.column for c in rules.conditions_of(at)[0]} for at in range(len(rules))]


@pytest.mark.parametrize("t_norm", naive.T_NORMS)
def test_planted_rules_are_found_and_noise_is_not(t_norm):
    noisy = 0
    for seed in range(8):
        rules = farm.mine(planted(seed), "y", t_norm=t_norm)
        found = columns_of(rules.findings())
        assert {"a", "b"} in found and any("c" in own for own in found) and len(found) <= 4
        assert rules["finding"][: len(found)].all()
        noisy += any(own - set("abc") for own in columns_of(rules[rules["p_adjusted"] <= 0.05]))
    assert noisy <= 1


def test_a_condition_that_adds_nothing_is_not_significant():
    rules = farm.mine(farm.load_dataset("ljubljana"), "outcome", min_support=0.02).to_frame()
    sided = rules[rules["antecedent"].str.contains("breast is")]
    assert len(sided) and sided["p_adjusted"].min() > 0.05 > rules["p_adjusted"].min()


@seeded
@given(st.tuples(*[st.integers(1, 80)] * 8))
def test_a_crisp_rule_takes_the_weakest_of_fishers_tests(cells):
    rows = np.repeat(np.indices((2, 2, 2)).reshape(3, -1).T, cells, axis=0)
    table, (a, b, y) = pd.DataFrame(rows, columns=list("aby")), rows.T == 1
    rules = farm.mine(table, "y", min_support=1e-9, min_confidence=0, prune=False)
    rule = rules[(rules["antecedent"] == "a is 1 AND b is 1") & (rules["consequent"] == "y is 1")]

    def fisher(x, among):
        counts = pd.crosstab(x[among], y[among]).to_numpy()
        excess = counts[0, 0] * counts[1, 1] > counts[0, 1] * counts[1, 0]
        return stats.fisher_exact(counts, alternative="greater").pvalue if excess else 1

    weakest = max(fisher(a, b), fisher(b, a), fisher(a & b, y == y))
    assert rule.score(table)["p_adjusted"][0] == pytest.approx(weakest, rel=1e-5)


@pytest.mark.parametrize("crisp", [False, True])
@seeded
@given(st.integers(0, 10**6), st.integers(1, 1200))
def test_moments_equal_their_naive_sums(crisp, seed, n_rows):
    degrees = random_degrees(seed, n_rows, 6, crisp).to_numpy(float).T
    rows = lay_out(lambda r: degrees[:, r], n_rows, 6, crisp=crisp, first=None, n_jobs=1)
    random = np.random.default_rng(seed)
    few = random.integers(-1, 5, (3, 3, 2)).astype(np.int32)  # so that tests share their factors
    sides = few[np.arange(3)[:, np.newaxis], random.integers(3, size=(3, 40))]
    w, x, y = np.vstack([degrees, np.ones(n_rows)])[sides].prod(axis=2)
    factors = {"w": w, "x": x, "y": y}
    expected = [np.prod([factors[f] for f in name], axis=0) @ degrees[5] for name in fisher.NAMES]
    needs_wxy = random.random(40) < 0.7
    found = fisher.moments(*sides, 5, needs_wxy, rows).T
    found[-1, ~needs_wxy] = expected[-1][~needs_wxy]
    assert found == pytest.approx(np.array(expected), abs=1e-3, rel=1e-4)


def test_rules_that_share_sums_get_the_p_values_that_each_gets_alone(monkeypatch):
    monkeypatch.setattr(multiple_testing, "MANY_RULES", 10)
    monkeypatch.setattr(multiple_testing, "FEW_TESTS", 100)
    frame = farm.load_dataset("wdbc").drop(columns="diagnosis").iloc[:, :7]
    frame.iloc[::7, 2] = np.nan
    study = Study(min_support=0.1, min_confidence=0.6, max_length=4, prune=False)
    table = typed_table(frame, study)
    items = Items.of_table(table, farm.Vocabulary.of_table(table, study), study)
    rules = Discovery(items, study).run(test=False).arrays
    together = multiple_testing.log_p_values(rules, items)[::9]
    alone = [
        multiple_testing.log_p_values(rules.take(slice(at, at + 1)), items)[0]
        for at in range(0, len(rules), 9)
    ]
    assert (together < -3).sum() > 10
    assert together == pytest.approx(alone, rel=1e-3, abs=1e-3)


def test_the_regression_equals_a_logistic_fit_and_foretells_a_gain():
    study = Study(target="y", wide_terms=False)
    table = typed_table(planted(0), study)
    terms = farm.Vocabulary.of_table(table, study)
    items, members = Items.of_table(table, terms, study), np.array([[2, 5], [6, -1]], np.int32)
    before = Regression.start(items, [items.labels.index("y is True")])
    before = before.adding(members[0], before.tests(members)[1][0])
    z, steps = before.tests(members)
    after, degrees = before.adding(members[1], steps[1]), terms.degrees(table)
    twin = LogisticRegression(C=20, tol=1e-9).fit(
        np.c_[degrees[2] * degrees[5], degrees[6]], table.values["y"]
    )
    assert after.model.coefficients == pytest.approx([*twin.intercept_, *twin.coef_[0]], abs=0.01)
    assert abs(z[0]) < 0.5 and z[1] ** 2 / 2 == pytest.approx(
        after.likelihood - before.likelihood, rel=0.1
    )


def test_being_missing_together_is_no_finding():
    alarms = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(800, 6)), columns=list("abcdef"))
        table.loc[random.random(800) < 0.4, list("abc")] = np.nan
        alarms += (farm.mine(table)["p_adjusted"] <= 0.05).any()
    assert alarms <= 1


def test_a_finding_must_add_to_what_is_adjusted_for():
    named = []
    for table in (planted(seed, 3000) for seed in range(5)):
        table["shadow"] = table["c"] * np.random.default_rng(9).lognormal(0, 0.3, len(table))
        asked = {"antecedent": ["a", "b", "shadow"]}
        assert "shadow" in farm.mine(table, "y", **asked).findings().columns
        named.append(set(farm.mine(table, "y", adjust=["c"], **asked).findings().columns))
    assert named.count({"a", "b"}) >= 4
    with pytest.raises(farm.FarmError, match="Cannot adjust for 'y'"):
        farm.mine(table, "y", adjust=["y"])


@pytest.mark.parametrize("time", [None, "months"])
def test_an_effect_that_adjusting_reverses_is_found(time):
    random, table = np.random.default_rng(0), planted(0, 3000).drop(columns="y")
    severity = np.log(table["a"])
    table["treated"] = random.logistic(size=3000) < 1.5 * severity - 1
    comes = random.exponential(1 / np.exp(severity - 0.6 * table["treated"]))
    table["died"] = comes < 1
    table = table.assign(months=comes.clip(max=1)) if time else table
    assert table.groupby("treated")["died"].mean().is_monotonic_increasing
    found = farm.mine(table, "died", time=time, adjust="a").findings()
    assert found[["antecedent", "consequent"]].to_numpy().tolist() == [
        ["treated is True", "risk is lower" if time else "died is False"]
    ]


def additive(seed, n_rows):
    """Only `a` and `b` act. `shadow` goes with `a`, and `copy` is nearly `b`."""
    random = np.random.default_rng(seed)
    a, b, *noise = random.normal(size=(5, n_rows))
    table = pd.DataFrame({"a": a, "b": b, "shadow": a + 0.5 * noise[0], "other": noise[1]})
    comes = random.exponential(np.exp(-0.8 * (a + b)))
    return table.assign(copy=b + 0.01 * noise[2], months=comes.clip(max=1), died=comes < 1)


@pytest.mark.parametrize("time", [None, "months"])
def test_a_correlate_is_not_named_a_copy_stands_in_and_effects_add_up(time):
    table = additive(0, 20_000)
    found = farm.mine(table, "died", time=time, ignore=[] if time else ["months"]).findings()
    assert set(found.columns) in ({"a", "b"}, {"a", "copy"})
    assert set(found["stand_ins"]) - {""} in ({"copy for b"}, {"b for copy"})
    if time:  # the hazards multiply, and the odds of dying do not quite
        assert set(found["synergy"]) - {None} == {False}


def test_a_product_has_synergy_and_lends_no_column_to_a_weak_rule():
    borrowing = 0
    for seed in range(10):
        found = farm.mine(planted(seed), "y").findings()
        columns = columns_of(found)
        assert found["synergy"][columns.index({"a", "b"})] is True
        borrowing += any(named > {"c"} for named in columns)
    assert borrowing <= 1


@pytest.mark.parametrize("name", ["wdbc", "gbsg2", "ljubljana"])
def test_the_order_of_the_columns_changes_no_finding(name):
    table = farm.load_dataset(name)
    target = table.attrs["target"]
    table["twin"] = table[farm.mine(table, target).findings().columns[0]]
    expected, found = (
        farm.mine(columns, target).findings().to_frame().drop(columns="twins")
        for columns in (table, table.iloc[:, ::-1])
    )
    pd.testing.assert_frame_equal(found, expected, rtol=2e-3)


def test_with_no_target_one_family_of_columns_does_not_take_every_finding():
    table, random = planted(0), np.random.default_rng(1)
    table[[f"gene {k}" for k in range(7)]] = random.normal(size=(1500, 1)) + random.normal(
        0, 0.5, (1500, 7)
    )
    found = farm.mine(table).findings().to_frame()
    assert (found["antecedent"] + found["consequent"]).str.contains("y is").sum() >= 2


def test_rules_on_the_same_rows_are_one_that_names_its_twin():
    random = np.random.default_rng(0)
    nodes = random.choice(["N1", "N2", "N3"], 900)
    stage = np.where(nodes == "N3", "IIIC", random.choice(["IIA", "IIB"], 900))
    table = pd.DataFrame(
        {"nodes": nodes, "stage": stage, "y": random.random(900) < 0.2 + 0.4 * (nodes == "N3")}
    )
    frame = farm.mine(table, "y").to_frame()
    assert (frame.loc[0, "antecedent"], frame.loc[0, "twins"]) == ("nodes is N3", "stage is IIIC")
    assert "stage is IIIC" not in frame["antecedent"].tolist()


def test_terms_tell_patients_apart_and_the_findings_are_the_known_ones():
    shares = farm.Fuzzifier(crisp=True).fit_transform(GBSG2.select_dtypes("number")).mean()
    plain = farm.Fuzzifier(crisp=True, scale="plain").fit_transform(GBSG2).mean()
    assert shares.max() < 0.6 and plain["progesterone receptor is Low"] > 0.8
    found = farm.mine(GBSG2, "status").findings()
    assert set(found.columns) == {"positive nodes", "progesterone receptor"}


def test_thresholds_give_the_classic_list_on_plain_terms():
    assert farm.mine(GBSG2, "status")["antecedent"].str.contains("at least").any()
    classic = farm.mine(GBSG2, "status", min_support=0.05)
    assert not classic["antecedent"].str.contains("at least|at most| not ").any()


@pytest.mark.parametrize(
    ("labels", "ordered", "item"),
    [
        (["T1", "T2", "T3", "T4"], None, "x is at least T3"),
        (["I", "IIA", "IIB", "IIIC"], None, "x is at least IIB"),
        (["none", "low", "moderate", "high"], None, "x is at least moderate"),
        (["pea", "nut", "egg", "fist"], {"x": ["pea", "nut", "egg", "fist"]}, "x is at least egg"),
    ],
)
def test_ordered_categories_give_at_least(labels, ordered, item):
    random = np.random.default_rng(0)
    level = random.integers(4, size=600)
    table = pd.DataFrame(
        {"x": np.array(labels)[level], "died": random.random(600) < 0.1 + 0.4 * (level > 1)}
    )
    assert farm.mine(table, "died", ordered=ordered).findings()["antecedent"].tolist() == [item]


def test_cuts_hand_over_at_their_values_in_rules_and_models():
    cuts = {"tumour size": [20, 50]}
    terms = farm.Vocabulary.fit(GBSG2[["tumour size"]], cuts=cuts)
    degrees = terms.degrees(pd.DataFrame({"tumour size": [15, 20, 35, 50, 60]}))
    assert (
        pytest.approx(np.array([[2, 0, 0], [1, 1, 0], [0, 2, 0], [0, 1, 1], [0, 0, 2]]) / 2)
        == degrees.T
    )
    model = farm.FuzzyRuleClassifier(cuts=cuts).fit(GBSG2[["tumour size"]], GBSG2["status"])
    assert {model.rules_.conditions_of(at)[0][0].at for at in range(len(model.rules_))} == {
        terms.conditions[0].at
    }
    assert (
        "tumour size is at least Medium (>= 21)"
        in run("mine", "gbsg2", "--cuts", "tumour size=20,50", "--top", 200).stdout
    )


def test_the_screen_is_in_patients():
    table = planted(0)
    rules = farm.mine(table, "y", crisp=True).findings()
    fired, row = rules.firing(table)[:, 0] > 0, rules.to_frame().iloc[0]
    hits = (table["y"] == (row["consequent"] == "y is True"))[fired].sum()
    low, high = stats.binomtest(hits, fired.sum()).proportion_ci(method="wilson")
    rate = f"{hits / fired.sum():.0%} ({100 * low:.0f} to {100 * high:.0f})"
    assert NO_TARGET.in_patients(row) == f"{hits} of {fired.sum()}, {rate}"
    first, _ = rules.conditions_of(0)[0]
    alone = degrees_of([first], rules.vocabulary.read(table), crisp=True)[0] > 0
    assert row["without_last"] == pytest.approx(
        (table["y"] == (row["consequent"] == "y is True"))[alone].mean()
    )


def test_a_class_with_no_finding_says_so(tmp_path):
    table = planted(0)
    table["y"] = np.where(
        table["a"] > 3, "big", np.random.default_rng(0).choice(["p", "q", "r"], 1500)
    )
    table.loc[::30, "y"] = "stray"
    table.to_csv(tmp_path / "t.csv", index=False)
    screen = run("mine", tmp_path / "t.csv", "--target", "y").stdout
    assert "THEN y is stray: 50 of 1,500, 3%\n    No finding." in screen


@pytest.mark.parametrize("options", [{}, {"min_support": 0.02}])
def test_strong_classes_do_not_crowd_out_a_weak_one(options):
    random = np.random.default_rng(0)
    kind = random.integers(4, size=2000)
    marks = 3.0 * (kind[:, np.newaxis] == np.arange(48) % 4) + random.normal(size=(2000, 48))
    table = pd.DataFrame(marks).add_prefix("mark ").assign(dose=random.normal(size=2000))
    weak = random.random(2000) < np.where(table["dose"] > 0.5, 0.2, 0.04)
    table["y"] = np.where(weak, "weak", np.array(list("abcd"))[kind])
    found = farm.mine(table, "y", **options).findings().to_frame()
    assert set(found["consequent"]) == {f"y is {name}" for name in table["y"]}
    assert found.loc[found["consequent"] == "y is weak", "antecedent"].str.contains("dose").all()


@pytest.mark.parametrize(
    "options", [{"target": "y", "adjust": ["u"]}, {"target": "y", "time": "t", "weight": "n"}, {}]
)
def test_findings_are_the_same_streamed_and_on_dask(tmp_path, options):
    dask = pytest.importorskip("dask.dataframe")
    random, table = np.random.default_rng(0), planted(2, 12_000).round(2)
    table = table.assign(t=random.integers(1, 90, 12_000), n=random.integers(1, 4, 12_000))
    table.loc[::7, "b"] = np.nan
    table.to_csv(tmp_path / "t.csv", index=False)
    expected = farm.mine(table, **options).findings().to_frame()
    assert len(expected) > 1
    for data, memory in (tmp_path / "t.csv", "1MB"), (dask.from_pandas(table, 3), None):
        found = farm.mine(data, memory=memory, **options).findings().to_frame()
        pd.testing.assert_frame_equal(found, expected, rtol=2e-3, atol=1e-6)
