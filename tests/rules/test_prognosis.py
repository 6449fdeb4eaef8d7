"""Time to an event: what is found, refused and saved."""

import numpy as np
import pandas as pd
import pytest
from support import run

import farm

GBSG2 = farm.load_dataset("gbsg2")


def follow_up(seed, n_rows=1200, effect=1.2):
    """Risk is higher where a and b are high. `distance` changes only the follow-up."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, 4)), columns=["a", "b", "distance", "noise"])
    comes = random.exponential(60 / np.exp(effect * ((table["a"] > 0) & (table["b"] > 0))))
    leaves = random.exponential(60 * np.exp(table["distance"]))
    return table.assign(months=np.minimum(comes, leaves).round(), died=1 * (comes < leaves))


def test_a_planted_rule_is_found_and_length_of_follow_up_is_not():
    found = [
        farm.mine(follow_up(seed), "died", time="months").findings().columns for seed in range(8)
    ]
    assert all({"a", "b"} <= set(own) for own in found)
    assert sum(len(own) > 2 for own in found) <= 1
    tables = [follow_up(seed, effect=0) for seed in range(30)]
    assert sum(len(farm.mine(t, "died", time="months").findings()) > 0 for t in tables) <= 3
    assert "distance" in farm.mine(tables[0], "died").findings().columns  # as a class, it misleads


def test_a_horizon_asks_about_early_events_and_a_changing_hazard_is_named(tmp_path):
    random = np.random.default_rng(0)
    negative = random.random(3000) < 0.3
    early, late = (
        random.exponential(np.where(negative, 40, 120)),
        24 + random.exponential(np.where(negative, 200, 120)),
    )
    comes = np.where(early < 24, early, late)
    table = pd.DataFrame(
        {
            "er": np.where(negative, "negative", "positive"),
            "months": comes.clip(max=150),
            "died": comes < 150,
        }
    )
    row = farm.mine(table, "died", time="months", horizon=24).findings().to_frame().iloc[0]
    assert row["hazard_ratio_low"] < 3 < row["hazard_ratio_high"]
    assert row["cases"] == (negative & (comes <= 24)).sum()
    table.to_csv(tmp_path / "t.csv", index=False)
    command = "mine", tmp_path / "t.csv", "--target", "died", "--time", "months"
    assert "the effect fades" in run(*command).stdout
    assert "the effect" not in run(*command, "--horizon", 24).stdout


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"months": lambda t: t["months"] - 5}, {}, "cannot be negative"),
        ({"died": 0}, {}, "no events|one value"),
        ({"died": lambda t: t["died"] + 1}, {}, "unclear which"),
        ({}, {"positive": 7}, "no events"),
        ({}, {"horizon": 1e6}, "longest follow-up"),
        ({}, {"min_confidence": 0.5}, "no confidence"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(farm.FarmError, match=message):
        farm.mine(follow_up(0).assign(**change), "died", time="months", **options)


def test_rows_with_no_time_are_left_out(caplog):
    table = follow_up(0)
    assert (
        farm.mine(table.assign(months=table["months"][100:]), "died", time="months").n_rows == 1100
    )
    assert "Left out 100 rows" in caplog.text


def test_saved_rules_keep_their_figures_and_score_anew(tmp_path):
    rules = farm.mine(GBSG2, "status", time="days", horizon=730)
    rules.save(tmp_path / "r.json")
    loaded = farm.Rules.load(tmp_path / "r.json")
    pd.testing.assert_frame_equal(loaded.to_frame(), rules.to_frame())
    assert loaded.score(GBSG2)["hazard_ratio"].tolist() == pytest.approx(
        rules["hazard_ratio"].tolist(), rel=1e-4
    )
