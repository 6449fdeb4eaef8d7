import gc

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import baskets, items, rule_values, seeded

import farm
from farm.discovery import strategies
from farm.mining.backends.rows import TiledRows
from farm.mining.measures import MEASURES

WDBC = farm.load_dataset("wdbc")
SMALL = WDBC[[*WDBC.columns.drop("diagnosis")[:7], "diagnosis"]]
LOOSE = {"min_support": 0.03, "min_confidence": 0.5, "max_length": 4}


def columns(side):
    return {item.split(" is ")[0] for item in side}


@pytest.fixture
def counted(monkeypatch):
    """How many sums each call asks of the rows."""
    sizes, count = [], TiledRows.count

    def spy(self, candidates, kind, values, n_jobs):
        sizes.append(len(candidates.items) * len(values))
        return count(self, candidates, kind, values, n_jobs)

    monkeypatch.setattr(TiledRows, "count", spy)
    return sizes


@pytest.mark.parametrize("t_norm", naive.T_NORMS)
@pytest.mark.parametrize("crisp", [False, True])
@pytest.mark.parametrize("target", ["diagnosis", "mean radius"])
def test_mine_equals_the_steps(t_norm, crisp, target):
    degrees = farm.Fuzzifier(crisp=crisp).fit_transform(SMALL)
    itemsets = farm.frequent_itemsets(degrees, 0.03, max_length=4, t_norm=t_norm)
    steps = rule_values(farm.association_rules(itemsets, 0.5))
    settings = {**LOOSE, "t_norm": t_norm, "crisp": crisp, "prune": False}
    assert rule_values(farm.mine(SMALL, **settings)) == pytest.approx(steps)
    concluding = {rule: value for rule, value in steps.items() if columns(rule[1]) == {target}}
    assert rule_values(farm.mine(SMALL, target, **settings)) == pytest.approx(concluding)


CONSTRAINTS = [
    ({"antecedent": ["mean radius", "Mean Area is low", "diagnosis"]},
     lambda a, b: columns(a - {"mean area is Low"}) <= {"mean radius", "diagnosis"}),
    ({"consequent": ["diagnosis is malignant", "mean area"]},
     lambda a, b: columns(b - {"diagnosis is malignant"}) <= {"mean area"}),
    ({"require_antecedent": ["mean texture"]}, lambda a, b: "mean texture" in columns(a)),
    ({"require_antecedent": ["mean texture", "mean area is Low"]},
     lambda a, b: "mean texture" in columns(a) and "mean area is Low" in a),
    ({"require_antecedent": ["mean area", "mean area is Low"]},
     lambda a, b: "mean area is Low" in a),
    ({"require_consequent": "diagnosis is benign"}, lambda a, b: "diagnosis is benign" in b),
    ({"min_antecedent": 2, "max_antecedent": 2}, lambda a, b: len(a) == 2),
]  # fmt: skip


@pytest.mark.parametrize(("constraint", "fits"), CONSTRAINTS)
@pytest.mark.parametrize(
    "settings", [{}, {"target": "diagnosis"}, {"max_consequent": 2}, {"prune": False}]
)
def test_constraints_equal_filtering_the_full_result(constraint, fits, settings):
    full = rule_values(farm.mine(SMALL, **LOOSE, **settings))
    expected = {rule: value for rule, value in full.items() if fits(*rule)}
    assert expected
    assert rule_values(farm.mine(SMALL, **LOOSE, **settings, **constraint)) == pytest.approx(
        expected
    )


def test_consequents_of_a_least_length():
    full = rule_values(farm.mine(SMALL, **LOOSE, max_consequent=None))
    found = rule_values(farm.mine(SMALL, **LOOSE, min_consequent=2, max_consequent=None))
    assert set(found) == {rule for rule in full if len(rule[1]) >= 2} != set()


@pytest.mark.parametrize("sort", [*MEASURES, "p_adjusted"])
@pytest.mark.parametrize("target", [None, "diagnosis"])
def test_the_top_equals_the_head_of_the_full_result(sort, target):
    full = farm.mine(SMALL, target, **LOOSE, sort=sort)
    top = farm.mine(SMALL, target, **LOOSE, sort=sort, top=7)
    pd.testing.assert_frame_equal(top.to_frame(), full[:7].to_frame())
    values = full.measure(sort) * (-1 if sort == "p_adjusted" else 1)
    assert values[0] == pytest.approx(np.nanmax(values), rel=1e-5)


@pytest.mark.parametrize(
    "narrowing",
    [{"top": 10}, {"require_antecedent": ["mean area"]}, {"antecedent": list(SMALL)[:4]}],
)
def test_a_narrower_question_counts_less(counted, narrowing):
    farm.mine(WDBC, "diagnosis", **LOOSE, crisp=True)
    full = sum(counted)
    counted.clear()
    farm.mine(WDBC, "diagnosis", **LOOSE, crisp=True, **narrowing)
    assert sum(counted) < full / 2


def test_without_thresholds_a_rare_class_gets_rules():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("wxyz"))
    table["kind"] = np.where(table["x"] > 2.6, "rare", np.where(table["y"] > 0, "up", "down"))
    rules = farm.mine(table, "kind")
    best = rules.to_frame().groupby("consequent")["antecedent"].first()
    assert len(best) == 3
    assert "x is High" in best["kind is rare"]
    assert "chosen" in rules.summary()


def test_a_perfect_rule_on_three_rows_does_not_lead():
    rules = farm.mine(baskets("AT x3, BT x45, B x5, C x47"), "T", min_support=0.01)
    assert rules.to_frame()["antecedent"].tolist() == ["B", "A"]


def test_a_search_without_thresholds_keeps_to_its_budget(monkeypatch):
    monkeypatch.setattr(strategies, "MOST_SUMS", 2_000)
    assert farm.mine(WDBC, "diagnosis", antecedent=WDBC.columns[:30]).settings.max_length == 2
    assert farm.mine(WDBC, "diagnosis").settings.max_length == 3  # its pairs are screened
    longer = farm.mine(WDBC, max_length=3)
    assert longer.settings.max_length == 3
    assert longer.measure("support").min() >= longer.provenance.min_support * (1 - 1e-5) > 0.1
    assert farm.mine(WDBC, "diagnosis", min_support=0.02).settings.max_length == 3


def test_the_order_of_rows_and_threads_changes_nothing():
    expected = farm.mine(WDBC, n_jobs=1).to_frame()
    assert farm.mine(WDBC, n_jobs=3).to_frame().equals(expected)
    in_order = pytest.approx(rule_values(farm.mine(WDBC)), abs=1e-5)
    for seed in range(3):
        assert rule_values(farm.mine(WDBC.sample(frac=1, random_state=seed))) == in_order


@pytest.mark.parametrize(
    "strict",
    [{"min_support": 0.9}, {"min_support": 0.9, "min_confidence": 0.99}, {"min_confidence": 1}],
)
def test_when_nothing_is_found_the_advice_works(caplog, strict):
    data = baskets("AB x6, A, B, C x8")
    assert not len(farm.mine(data, **strict))
    words = caplog.messages[-1].split()
    better = {
        w: float(words[i + 1].strip(",")) for i, w in enumerate(words) if w.startswith("min_")
    }
    assert len(farm.mine(data, **{**strict, **better}))


@pytest.mark.parametrize("t_norm", naive.T_NORMS)
@pytest.mark.parametrize("crisp", [False, True])
def test_firing_and_scoring_on_new_rows(t_norm, crisp):
    rules = farm.mine(SMALL[:300], "diagnosis", t_norm=t_norm, crisp=crisp, wide_terms=False)[:20]
    new = SMALL[300:]
    degrees = farm.Fuzzifier(crisp=crisp).fit(SMALL[:300]).transform(new)
    frame = rules.to_frame()
    fired = np.array([naive.degree(degrees, items(a), t_norm) for a in frame["antecedent"]]).T
    assert rules.firing(new.drop(columns="diagnosis")) == pytest.approx(fired)
    assert rules.firing(degrees) == pytest.approx(fired)
    scored = rules.score(new).to_frame()
    assert scored["antecedent"].equals(frame["antecedent"])
    hits = (fired * degrees[frame["consequent"]].to_numpy()).mean(axis=0)
    assert scored["support"].to_numpy() == pytest.approx(hits, abs=1e-5)
    assert scored["coverage"].to_numpy() == pytest.approx(fired.mean(axis=0), abs=1e-5)


def test_wide_terms_fire_on_ready_made_degrees():
    rules, degrees = farm.mine(SMALL, "diagnosis"), farm.Fuzzifier().fit_transform(SMALL)
    assert rules["antecedent"].str.contains("at least").any()
    assert rules.firing(degrees) == pytest.approx(rules.firing(SMALL))
    assert rules.score(degrees).measure("lift") == pytest.approx(rules.measure("lift"), rel=1e-4)


def test_basket_rules_fire_on_new_baskets():
    rules = farm.mine(baskets("AB x4, C x4"), "B")
    assert rules.firing(baskets("AZ, C, AB")).ravel().tolist() == [1, 0, 1]
    assert rules.score(baskets("AZ, C, AB")).measure("confidence").tolist() == [0.5]


def test_stability_tells_a_finding_from_a_fluke():
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(200, 5)), columns=list("vwxyz"))
    table["sick"] = table["x"] > 0.5
    settings = {"bootstrap": 20, "seed": 3, "max_length": 2}
    frame = farm.mine(table, "sick", **settings).to_frame()
    assert frame["stability"][0] == 1
    assert frame["stability"][~frame["antecedent"].str.contains("x")].mean() < 0.9
    assert farm.mine(table, "sick", **settings).to_frame().equals(frame)
    assert farm.mine(baskets("AB x20, C x20"), bootstrap=3).measure("stability").tolist() == [1, 1]


def test_rules_on_the_same_rows_fold():
    data = baskets("ABT x10, CT x8, D x20")
    merged = farm.mine(data, "T").to_frame()
    assert merged[["antecedent", "twins"]].to_numpy().tolist() == [["A", "B"], ["C", ""]]
    rules = farm.mine(data, "T", min_support=0.1)
    assert rules.to_frame()["antecedent"].tolist() == ["A", "B", "C"]
    assert rules.leaders(data, 5) == {0: [1], 2: []}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "diagnosys"}, "Did you mean 'diagnosis'"),
        ({"antecedent": ["mean area is Lo"]}, "Did you mean 'mean area is Low'"),
        ({"min_suport": 0.1}, "Did you mean 'min_support'"),
        ({"min_confidence": 80}, "from 0 to 1"),
        ({"max_length": 1}, "length counts both sides"),
        ({"t_norm": "max"}, "t_norm"),
        ({"n_terms": 1}, "at least 2"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"target": "diagnosis", "consequent": ["mean area"]}, "must name its terms"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(farm.FarmError, match=message):
        farm.mine(SMALL, **settings)


names = st.lists(st.sampled_from([*SMALL, "mean area is Low"]) | st.text(max_size=8), max_size=2)


@seeded
@given(names, names, names, st.sampled_from([None, "diagnosis"]))
def test_any_constraint_gives_rules_or_a_farm_error(left, right, required, target):
    try:
        rules = farm.mine(
            SMALL, target, antecedent=left, consequent=right, require_antecedent=required
        )
    except farm.FarmError:
        return
    assert all(not columns(a) & columns(b) for a, b in rule_values(rules))


def test_an_explosion_without_thresholds_is_an_error_and_not_an_empty_result(monkeypatch):
    monkeypatch.setattr(strategies, "MOST_SUMS", 2_000)
    with pytest.raises(farm.FarmError, match="limit"):
        farm.mine([list(range(40))], max_length=None, limit=50_000)


def test_rules_index_as_people_type():
    rules = farm.mine(SMALL, "diagnosis")
    assert rules.head().to_frame().equals(rules.to_frame().head())
    assert rules["lift"].equals(rules.to_frame()["lift"])
    assert list(rules[["antecedent", "phi"]]) == ["antecedent", "phi"]
    assert 0 < len(rules[rules["lift"] > 2]) == (rules.measure("lift") > 2).sum()
    with pytest.raises(farm.FarmError, match="Did you mean 'lift'"):
        rules["lfit"]


@pytest.mark.parametrize("more", [{}, {"target": "diagnosis"}])
def test_the_tiles_go_when_mining_ends_without_waiting_for_the_collector(more):
    table = farm.load_dataset("wdbc").iloc[:, -6:].assign(diagnosis=lambda t: t.index % 2)
    farm.mine(table, **more)
    gc.collect()
    gc.disable()
    try:
        farm.mine(table, **more)
        assert not [found for found in gc.get_objects() if type(found) is TiledRows]
    finally:
        gc.enable()
