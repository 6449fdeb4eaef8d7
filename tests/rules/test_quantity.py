"""Findings about a quantity, against pandas, scipy and a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import run

import farm

FIGURES = ["covered", "mean", "median", "rest", "mean_rest", "difference"]


def cohort(size=600, seed=0):
    """Size is 6 more from age 60 with a marker over 1, and 3 less in arm b."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(30, 90, size),
            "marker": random.lognormal(size=size),
            "arm": random.choice(["a", "b", "c"], size),
            "other": random.normal(size=size),
        }
    )
    effect = 6 * ((table["age"] >= 60) & (table["marker"] > 1)) - 3 * (table["arm"] == "b")
    table["size"] = 20 + effect + 3 * random.lognormal(size=size)
    table.loc[::9, "marker"] = np.nan
    return table


def sides(table, limits):
    named = [name for name in table if name in limits.split()]
    inside = table.eval(limits.replace(" AND ", " and ").replace(" = ", " == "))
    return table["size"][inside], table["size"][~inside & table[named].notna().all(axis=1)]


@pytest.fixture(scope="module")
def rules():
    return farm.mine(cohort(), "size")


def test_the_planted_effects_are_the_findings(rules):
    found = rules.findings()
    assert set(found.columns) == {"age", "marker", "arm"}
    assert set(rules["consequent"]) == {"size is higher", "size is lower"}
    assert ((found["difference"] > 0) == (found["consequent"] == "size is higher")).all()
    assert found["stability"].between(0.2, 1).all()
    assert (found["corrected_difference"].abs() <= found["difference"].abs()).all()


@pytest.mark.parametrize(
    ("size", "change"),
    [
        (200, lambda values: values),
        (3_000, lambda values: values),  # more values than knots
        (3_000, lambda values: (values - 23).clip(0).round(2)),  # half of them tie
        (1_000, lambda values: values * -1e40),
        (1_000, lambda values: values + 1e9),
    ],
)
def test_a_filter_on_the_limits_gives_the_figures(size, change):
    table = cohort(size).assign(size=lambda table: change(table["size"]))
    for row in farm.mine(table, "size").to_frame()[:25].to_dict("records"):
        inside, rest = sides(table, row["limits"])
        counted = [len(inside), inside.mean(), inside.median(), len(rest), rest.mean()]
        assert [row[name] for name in FIGURES[:5]] == pytest.approx(counted, 1e-12)
        assert row["difference"] == pytest.approx(inside.mean() - rest.mean(), 1e-6, 1e-5)
        pairs = stats.mannwhitneyu(inside, rest).statistic / (len(inside) * len(rest))
        assert row["superiority"] == pytest.approx(pairs, abs=1e-3)


def test_intervals_hold_students_and_reach_farther_towards_a_long_tail(rules):
    for row in rules.to_frame().query("covered >= 30")[:10].to_dict("records"):
        inside, rest = sides(cohort(), row["limits"])
        low, high = stats.ttest_1samp(inside, 0).confidence_interval()
        assert row["mean_low"] == pytest.approx(low, 1e-4) and row["mean_high"] > high
        low, high = stats.ttest_ind(inside, rest, equal_var=False).confidence_interval()
        assert row["difference_low"] <= low + 1e-3 and high - 1e-3 <= row["difference_high"]
        outside = (inside < row["median_low"] - 1e-9).sum()
        assert (inside > row["median_high"] + 1e-9).sum() == outside
        assert 0.005 < stats.binom.cdf(outside, len(inside), 0.5) < 0.03


def test_findings_do_not_depend_on_the_scale_of_the_target(rules):
    logged = farm.mine(cohort().assign(size=lambda table: np.log(table["size"])), "size")
    assert logged.findings()["limits"].tolist() == rules.findings()["limits"].tolist()


def test_counts_as_weights_equal_repeated_rows():
    table = cohort(700).assign(count=np.arange(700) % 3 + 1)
    weighted = farm.mine(table, "size", weight="count").findings().to_frame()
    repeated = table.loc[table.index.repeat(table.pop("count"))]
    for row in weighted.to_dict("records"):
        inside, _ = sides(repeated, row["limits"])
        assert [row[name] for name in FIGURES[:3]] == pytest.approx(
            [len(inside), inside.mean(), inside.median()]
        )
    assert len(weighted) > 1


def test_copies_of_a_patient_add_no_precision(rules):
    table = cohort().assign(patient=np.arange(600))
    copies = farm.mine(pd.concat([table] * 4), "size", group="patient").findings().to_frame()
    once = rules.findings().to_frame()
    assert copies["limits"][0] == once["limits"][0]
    widths = [frame["difference"][0] - frame["difference_low"][0] for frame in (copies, once)]
    assert widths[0] == pytest.approx(widths[1], 0.1)


def test_adjusting_reverses_a_confounded_difference():
    random = np.random.default_rng(0)
    stage = random.normal(size=800)
    treated = stage + random.normal(size=800) > 0
    table = pd.DataFrame({"stage": stage, "treated": treated, "other": random.random(800)})
    table["size"] = 10 * stage - 4 * treated + 3 * random.standard_t(4, 800)
    found = farm.mine(table, "size", adjust="stage")
    [row] = found.findings().reported()
    sign = 1 if row["limits"] == "treated = True" else -1
    assert row["adjusted_difference_low"] < -4 * sign < row["adjusted_difference_high"]
    assert sign * row["difference"] > 5 and row["adjusted_difference_p"] < 1e-6
    assert "reverses" in found.outcome.remarks(row)[0]


def test_a_mean_that_extreme_values_turn_is_remarked(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"arm": np.arange(400) % 2, "other": random.random(400)})
    table["cost"] = 10 + 2 * table["arm"] + random.normal(size=400)
    table.loc[[0, 2, 4], "cost"] = 900.5
    table.to_csv(tmp_path / "t.csv", index=False)
    screen = " ".join(run("mine", tmp_path / "t.csv", "--target", "cost").stdout.split())
    assert "the means differ the other way" in screen


@pytest.mark.parametrize(
    "options",
    [
        {"min_support": 0.1},
        {"min_confidence": 0.5},
        {"sort": "lift"},
        {"cuts": {"size": [22, 28]}},
        {"consequent": "size is High"},
    ],
)
def test_what_only_terms_have_gives_terms(options):
    concluded = set(farm.mine(cohort(), "size", **options)["consequent"])
    assert concluded and concluded <= {f"size is {term}" for term in ("Low", "Medium", "High")}


def test_one_direction_can_be_asked_for():
    assert set(farm.mine(cohort(), "size", consequent="size is lower")["consequent"]) == {
        "size is lower"
    }


def test_saved_rules_load_whole_and_replicate(rules, tmp_path):
    rules.save(path := tmp_path / "rules.json")
    loaded = farm.Rules.load(path)
    pd.testing.assert_frame_equal(loaded.to_frame(), rules.to_frame())
    assert str(loaded) == str(rules)
    checked = farm.validate(path, other := cohort(seed=1)).to_frame().query("finding")
    assert checked["replicates"].all()
    assert checked["validation_mean"][0] == pytest.approx(
        sides(other, checked["limits"][0])[0].mean()
    )


def test_no_figure_is_that_of_a_few_patients(rules):
    frame = rules.score(cohort(40, seed=2)).to_frame()
    few = frame["covered"] < 5
    assert few.any() and frame.loc[few, ["mean", "median", "difference"]].isna().all(axis=None)
    assert frame.loc[~few, ["mean", "median"]].notna().all(axis=None)
    assert frame.loc[frame["covered"] < 17, "median_high"].isna().all()


@pytest.mark.parametrize("place", ["streamed", "dask"])
def test_a_table_in_pieces_gives_the_same_findings(place, tmp_path):
    (table := cohort(40_000)).to_parquet(path := tmp_path / "t.parquet")
    if place == "streamed":
        found = farm.mine(path, "size", adjust="other", memory="1MB")
    else:
        import dask.dataframe

        found = farm.mine(dask.dataframe.from_pandas(table, 3), "size", adjust="other")
    whole, names = farm.mine(table, "size", adjust="other"), ["limits", "adjusted_difference"]
    frames = (rules.findings()[[*names, *FIGURES]] for rules in (found, whole))
    pd.testing.assert_frame_equal(*frames, rtol=1e-4)


@pytest.mark.parametrize("together", [False, True])
def test_synergy_is_claimed_only_if_it_is_there_in_the_targets_units(together):
    table = farm.load_dataset("gbsg2")[["positive nodes", "tumour size", "age"]]
    nodes, size = table["positive nodes"], table["tumour size"] / 3
    y = (nodes * size / 8 if together else nodes + size) + np.random.default_rng(0).lognormal(
        size=686
    )
    synergy = farm.mine(table.assign(y=y), "y").findings()["synergy"].dropna()
    assert len(synergy) and synergy.any() == together


def test_a_small_effect_is_found_beside_a_strong_known_factor():
    table, random = farm.load_dataset("gbsg2").iloc[:, :6], np.random.default_rng(0)
    y = 6 * np.log(table["tumour size"]) + 0.5 * (table["hormone therapy"] == "yes")
    found = farm.mine(table.assign(y=random.normal(y)), "y", adjust="tumour size").findings()
    assert found.columns == ["hormone therapy"]


@pytest.mark.parametrize("spread", [0.2, 1, 5])
def test_a_noisier_group_is_tested_as_by_welch(spread):
    random, inside = np.random.default_rng(1), np.arange(2_000) < 200
    table = pd.DataFrame({"arm": np.where(inside, "a", "b")})
    rule = farm.mine(table.assign(y=random.normal(inside)), "y").filter(
        antecedent="arm is a", consequent="y is higher"
    )
    y = random.normal(0.25 * spread * inside, np.where(inside, spread, 1))
    ranks = stats.rankdata(y)
    tests = (stats.ttest_ind(ranks[inside], ranks[~inside], equal_var=e) for e in (True, False))
    [p] = rule.score(table.assign(y=y))["p_adjusted"]
    assert stats.norm.isf(p) == pytest.approx(min(test.statistic for test in tests), abs=0.12)


def test_the_screen_says_who_is_in_neither_group(tmp_path):
    (table := cohort()).to_csv(path := tmp_path / "cohort.csv", index=False)
    screen = " ".join(run("mine", path, "--target", "size").stdout.split())
    assert f"the rest leaves out {table['marker'].isna().sum()} in whom" in screen
