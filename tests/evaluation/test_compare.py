from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import items, rule_values, run

import farm
from farm.comparison import costs
from farm.comparison.costs import _peak_bytes
from farm.comparison.result import Figure
from farm.memory import empty_array

TABLE = farm.load_dataset("wisconsin")
SETTINGS = {"min_support": 0.1, "min_confidence": 0.9}


@pytest.fixture(scope="module")
def result():
    return farm.compare(TABLE, "diagnosis", **SETTINGS, sweep=[0.3], rounds=3, folds=2)


def test_the_two_sets_are_those_of_mine(result):
    crisp, fuzzy = (
        rule_values(farm.mine(TABLE, "diagnosis", **SETTINGS, crisp=c)) for c in (True, False)
    )
    assert (rule_values(result.crisp), rule_values(result.fuzzy)) == (crisp, fuzzy)
    only = {
        (r.found_by, items(r.antecedent), items(r.consequent))
        for r in result.differences.itertuples()
    }
    assert only == {("crisp", *r) for r in crisp.keys() - fuzzy} | {
        ("fuzzy", *r) for r in fuzzy.keys() - crisp
    }
    figures = result.to_frame().set_index("figure")
    assert figures.loc["rules_shared", "fuzzy"] == len(crisp.keys() & fuzzy) > 0
    assert figures.loc["classifier_accuracy", ["crisp", "fuzzy"]].min() > 0.9


def test_boundary_rows_are_those_that_the_modes_put_apart(result):
    crisp, fuzzy = (farm.Fuzzifier(crisp=c).fit_transform(TABLE) for c in (True, False))
    for rule in result.differences.itertuples():
        side = list(items(rule.antecedent))
        gap = (crisp[side].prod(axis=1) - fuzzy[side].prod(axis=1)).abs()
        assert rule.boundary_rows == (gap > 0.1).sum() > 0
        assert gap[int(rule.nearest_rows.split(",")[0]) - 1] == pytest.approx(gap.max())


def test_mlxtend_finds_the_crisp_itemsets_at_each_support(result):
    itemsets = result.sweep.pivot(index="min_support", columns="miner", values="itemsets")
    assert itemsets.index.tolist() == [0.1, 0.3]
    assert itemsets["mlxtend"].equals(itemsets["crisp"])


def test_rules_from_noise_lose_their_confidence_on_held_out_rows():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(120, 12))).assign(y=random.integers(2, size=120))
    figures = farm.compare(table, "y", min_support=0.03, min_confidence=0.7, rounds=1).figures
    figures = figures[["crisp", "fuzzy"]]
    assert figures.loc["training_confidence"].min() > 0.7
    assert figures.loc["held_out_confidence"].max() < 0.6


def test_it_says_so_when_crisp_wins():
    frame = farm.compare("ljubljana", "outcome", rounds=5, timing=False).to_frame()
    assert frame.set_index("figure").loc["overlap_under_noise", "better"] == "crisp"


def test_a_verdict_does_not_depend_on_the_rounds():
    table, options = farm.load_dataset("haberman"), {"timing": False, "classifiers": False}
    few, many = (farm.compare(table, "survival", rounds=n, **options).figures for n in (20, 30))
    assert few["better"].equals(many["better"])
    assert not few["fuzzy"].equals(many["fuzzy"])
    # A lead that is lost in a third of the rounds is no lead, however many there are.
    pairs = np.random.default_rng(0).normal([0, 0.6], 1, (2_000, 2))
    assert {Figure.of_rounds("", 1, pairs[:n]).better for n in (5, 20, 100, 2_000)} == {""}
    assert {Figure.of_rounds("", 1, pairs[:n] + np.array([0, 9])).better for n in (5, 100)} == {
        "fuzzy"
    }


def test_a_time_is_the_median_of_runs_with_their_range(result, monkeypatch):
    assert (result.sweep["runs"] >= 2).all()
    assert result.sweep.eval("seconds_low <= seconds <= seconds_high").all()
    clock = iter([0, 0.125, 1, 1.25, 2, 11])
    monkeypatch.setattr(costs, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    _, cost = costs._measured(list, with_memory=False)
    assert [cost[name] for name in ("seconds_low", "seconds", "seconds_high")] == [0.125, 0.25, 9]


@pytest.mark.parametrize("options", [{"group": "who", "name": "who"}, {"name": "patient id"}])
def test_a_patient_s_rows_are_held_out_and_resampled_together(options):
    random = np.random.default_rng(0)
    once = pd.DataFrame(random.normal(size=(60, 8))).assign(y=random.integers(2, size=60))
    table = pd.concat([once.assign(**{options.pop("name"): range(60)})] * 8, ignore_index=True)
    settings = {"min_support": 0.04, "min_confidence": 0.8, "rounds": 3, "timing": False}
    found, apart = (
        farm.compare(rows, "y", **settings, **more).figures["crisp"]
        for rows, more in [(table, options), (table.iloc[:, :-1], {"classifiers": False})]
    )
    assert found["held_out_confidence"] < 0.65 < 0.75 < apart["held_out_confidence"]
    assert found["overlap_under_resampling"] < 0.6 * apart["overlap_under_resampling"]
    assert found["classifier_auc"] < 0.7


def test_the_selection_s_figure_is_that_of_evaluate(result):
    options = {"classifiers": "logistic", "n_features": 4, "folds": 2}
    scores = farm.evaluate(TABLE, selectors=["crisp-rules", "rules"], **options).to_frame()
    assert result.figures.loc["selection_auc", ["crisp", "fuzzy"]].tolist() == list(scores["auc"])


def test_the_command_prints_and_saves_even_with_no_rules(tmp_path):
    files = "-o", tmp_path / "figures.csv", "--differences", tmp_path / "only.csv"
    for support in 0.1, 0.99:
        screen = run("compare", "haberman", "--min-support", support, "--rounds", 1, *files).stdout
        assert "mlxtend" in screen
        assert {"crisp", "fuzzy", "mlxtend"} <= set(pd.read_csv(tmp_path / "figures.csv"))
        assert pd.read_csv(tmp_path / "only.csv").empty == (support == 0.99)


def test_the_memory_of_a_run_includes_that_from_arrows_pool():
    assert 8e6 <= _peak_bytes(lambda: empty_array(1_000_000, float)) < 8.1e6
