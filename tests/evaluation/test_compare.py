import numpy as np
import pandas as pd
import pytest
from support import items, rule_values, run

import farm
from farm.comparison.costs import _peak_bytes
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
    frame = farm.compare(farm.load_dataset("ljubljana"), min_support=0.25, rounds=3).to_frame()
    assert frame.set_index("figure").loc["overlap_under_noise", "better"] == "crisp"


def test_the_command_prints_and_saves_even_with_no_rules(tmp_path):
    files = "-o", tmp_path / "figures.csv", "--differences", tmp_path / "only.csv"
    for support in 0.1, 0.99:
        screen = run("compare", "haberman", "--min-support", support, "--rounds", 1, *files).stdout
        assert "mlxtend" in screen
        assert {"crisp", "fuzzy", "mlxtend"} <= set(pd.read_csv(tmp_path / "figures.csv"))
        assert pd.read_csv(tmp_path / "only.csv").empty == (support == 0.99)


def test_the_memory_of_a_run_includes_that_from_arrows_pool():
    assert 8e6 <= _peak_bytes(lambda: empty_array(1_000_000, float)) < 8.1e6
