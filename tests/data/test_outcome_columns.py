"""Columns that would mislead as predictors or as quantities."""

import numpy as np
import pandas as pd
import pytest
from support import roles, run

import farm

N = 600


@pytest.fixture
def study():
    random = np.random.default_rng(0)
    died = random.random(N) < 0.3
    return (
        pd.DataFrame(
            {
                "age": random.normal(60, 10, N).round(),
                "marker": random.normal(size=N) + 2.5 * died,
                "symptom duration (months)": random.exponential(6, N).round(),
                "status": np.where(died, "Dead", "Alive"),
            }
        ),
        died,
        random,
    )


@pytest.mark.parametrize(
    "name", ["Survival Months", "t.tdm", "rtime", "dtime", "OS_MONTHS", "follow-up days"]
)
def test_a_follow_up_time_is_left_out_with_the_command_that_uses_it(study, name, caplog):
    table, died, random = study
    table[name] = np.where(died, 40, 80) + random.integers(-39, 40, N)
    assert set(farm.mine(table, "status").schema.predictors) == set(table) - {name, "status"}
    assert f"{name} (a follow-up time)" in caplog.text and "--time" in caplog.text
    assert name in farm.mine(table, "status", use=[name]).columns
    assert name not in farm.FuzzyRuleClassifier().fit(table, table["status"]).schema_.columns
    assert name not in farm.evaluate(table, "status", classifiers="majority").task.X.schema.columns


def test_other_outcomes_are_left_out(study):
    table, died, random = study
    table["year_of_death"] = np.where(died, random.integers(1995, 2012, N), np.nan)
    table["Relapse Free Status"] = np.where(
        random.random(N) < 0.2 + 0.5 * died, "Recurred", "Not Recurred"
    )
    table["Vital Status"] = np.where(
        died, random.choice(["Died of Disease", "Died of Other Causes"], N), "Living"
    )
    table["family history of cancer death"] = random.choice(["yes", "no"], N)
    left_out = farm.mine(table, "status").schema.left_out
    assert set(left_out) == {"year_of_death", "Relapse Free Status", "Vital Status"}


@pytest.mark.parametrize(
    ("code", "share", "top"), [(9, 0.25, 4), (-999, 0.02, 90), (9999, 0.1, 300)]
)
def test_a_code_for_unknown_is_never_a_term(code, share, top, caplog):
    random = np.random.default_rng(0)
    values = np.where(random.random(N) < share, code, random.integers(1, top + 1, N))
    centres = farm.Vocabulary.fit(pd.DataFrame({"x": values}))["x"].centres
    assert min(centres) >= 1 and max(centres) <= top
    assert f"Took {code} in 'x' for unknown" in caplog.text


def test_codes_are_categories_and_phone_numbers_are_left_out():
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.integers(1, 6, N) for name in ("race", "Cohort", "pain")})
    table["phone"] = random.integers(2_000_000_000, 9_999_999_999, N)
    assert roles(table) == ["categorical", "categorical", "numeric", "an identifier"]


def test_spans_are_in_the_recorded_bands():
    table = pd.DataFrame({"size": ["<=20", "20-50", ">50"] * 20})
    assert farm.Vocabulary.fit(table)["size"].spans == ["<=20", "20-50", ">50"]


def test_a_count_column_is_a_weight_or_is_left_out(tmp_path):
    cells = [(e, b, c) for e in ("yes", "no") for b in "abcde" for c in ("yes", "no")]
    table = pd.DataFrame(cells, columns=["exposed", "band", "cancer"])
    table["count"] = np.where(
        (table["exposed"] == "no") & (table["cancer"] == "yes"), 10, 50
    ) + np.arange(20)
    table.to_csv(tmp_path / "t.csv", index=False)
    plain = run("mine", tmp_path / "t.csv", "--target", "cancer")
    assert "--weight" in plain.stderr and "count is" not in plain.stdout
    weighted = run("mine", tmp_path / "t.csv", "--target", "cancer", "--weight", "count").stdout
    assert f"from {table['count'].sum():,} rows" in weighted and "IF exposed is" in weighted


def test_a_calendar_year_or_month_is_no_follow_up_time(study):
    table, died, random = study
    table["year"], table["month"] = (
        2000 + random.integers(9, size=N) - 3 * died,
        random.integers(1, np.where(died, 8, 13)),
    )
    assert not farm.mine(table, "status").schema.left_out
