"""Columns that would mislead as predictors or as quantities."""

import numpy as np
import pandas as pd
import pytest
from support import roles, run

import farm
from benchmarks.column_names import is_right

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


@pytest.mark.parametrize(
    ("role", "kind", "names"),
    [
        ("outcome", "quantity", "Survival in months after surgery|FOLLOWUPDAYS|PFS (m)|survtime"),
        ("outcome", "quantity", "tiempo de seguimiento|Überlebenszeit|durée de suivi|生存期(月)"),
        ("outcome", "quantity", "Выживаемость, мес|観察期間|time to last visit|days"),
        ("flag", "yes/no", "90-day mortality|Óbito|décédé|Rezidiv|是否死亡|censdead|Vitalstatus"),
        ("flag", "categories", "tumour status|cause of death|status|best response"),
        ("outcome", "quantity", "time to stroke|TIMEMI|ICU stay (days)|czas przeżycia całkowitego"),
        ("outcome", "quantity", "Длительность наблюдения|Takip süresi (ay)|ttr|TTR months"),
        ("flag", "yes/no", "postoperative pneumonia|stroke_30d|Todesursachen|イベント|Zmarł"),
        ("flag", "categories", "reason for discharge|Estado al alta|mRS at discharge|中止理由"),
        ("predictor", "quantity", "time since MI|age at stroke|DM duration|bleeding time"),
        ("predictor", "quantity", "days from stroke to surgery|days since last chemotherapy"),
        ("predictor", "quantity", "OS9|TTR|DFFA|MET|DAP|REL|FUT2|fut2|TRMT10A|STAT3|survivin"),
        ("predictor", "yes/no", "stroke|prior stroke|MI within 90 days|metastasis at diagnosis"),
        ("predictor", "yes/no", "liver failure|disease status at transplant|discharge|MET status"),
        ("predictor", "quantity", "CD8 T cell count|femur length|weeks of gestation|5-FU cycles"),
        ("predictor", "quantity", "km to hospital|left upper arm|days in hospital|T|stage|progrec"),
        ("predictor", "quantity", "days from diagnosis to surgery|recurrence score|rectum|T4"),
        ("predictor", "yes/no", "mother died of cancer|M status|metastasis|statin|SLE|ER status"),
    ],
)
def test_only_a_whole_name_counts(role, kind, names):
    assert [name for name in names.split("|") if not is_right(name, role, kind)] == []


def test_a_bare_time_stays_beside_a_target_that_is_no_event(study):
    table, died, random = study
    table = table.assign(time=random.exponential(9, N) + died, size=np.where(died, "S", "L"))
    assert "time" in farm.mine(table.drop(columns="status"), "size").schema.predictors


def with_leaks(n_rows=N, seed=1):
    """No name says anything. `y` is the status, and `x` its time in days."""
    random = np.random.default_rng(seed)
    comes, leaves = random.exponential(2000, n_rows), random.uniform(300, 3000, n_rows)
    days, died, age = (
        np.minimum(comes, leaves).round(),
        comes < leaves,
        random.uniform(30, 80, n_rows),
    )
    return pd.DataFrame(
        {
            "y": 1 * died,
            "x": days,
            "age": np.floor(age),
            "marker": np.exp(-np.log1p(comes) + random.normal(0, 0.2, n_rows)),
            "test": np.where(random.random(n_rows) < 0.97, died, ~died),
            "wait": random.integers(60, size=n_rows),
            "other unit": (days / 30.44).round(1),
            "logarithm": np.log1p(days),
            "later age": (age * 365.25 + days).round(),
            "cut short": np.minimum(days, random.exponential(1500, n_rows)).round() / 7,
            "goes on": days + died * random.exponential(500, n_rows).round(),
            "restated": np.where(died, random.choice(["k", "l", "m"], n_rows), "j"),
            "filled": np.where(
                died & (random.random(n_rows) < 0.8), random.normal(size=n_rows), np.nan
            ),
        }
    )


INNOCENT = ["age", "marker", "test", "wait"]


@pytest.mark.parametrize("how", ["memory", "streamed", "dask", "estimator"])
def test_values_prove_leaks_and_a_strong_marker_stays(how, tmp_path):
    table, options = with_leaks(8000 if how == "streamed" else N), {"time": "x", "max_length": 2}
    if how == "streamed":
        table.to_csv(tmp_path / "t.csv", index=False)
        table, options = tmp_path / "t.csv", {**options, "memory": "1MB"}
    elif how == "dask":
        table = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3)
    if how == "estimator":
        schema = farm.FuzzyRuleSurvival(max_rules=1).fit(table, table[["y", "x"]]).schema_
    else:
        schema = farm.mine(table, "y", **options).schema
    assert schema.predictors == INNOCENT
    assert schema.left_out["later age"] == "the time plus 'age'"


def test_a_leak_can_be_kept_and_a_few_rows_prove_nothing():
    assert roles(with_leaks(), target="y", time="x", use=["filled"])[-1] == "numeric"
    assert roles(with_leaks(20)[["y", "restated"]], target="y") == ["categorical"] * 2


@pytest.mark.parametrize("n_rows", [40, 400])
def test_noise_proves_nothing(n_rows):
    random, table = np.random.default_rng(0), with_leaks(n_rows)[["y", "x"]]
    kinds = (
        random.lognormal,
        lambda size: random.poisson(3, size),
        lambda size: random.random(size) < 0.5,
    )
    noise = pd.DataFrame(np.hstack([kind(size=(n_rows, 150)) for kind in kinds])).add_prefix("v")
    for times in table["x"], table["x"] // 365, table["x"].clip(upper=400):
        found = roles(table.assign(x=times).join(noise), target="y", time="x")
        assert set(found) == {"numeric", "categorical"}


def test_a_finding_on_what_could_be_the_time_says_so(caplog):
    table = with_leaks()[["y", "x", "age", "wait"]].rename(columns={"y": "died"})
    assert farm.mine(table, "died").schema.could_be_time(["age", "x"]) == ["x"]
    assert "--time x" in caplog.text
    caplog.clear()
    farm.mine(table.rename(columns={"died": "diabetic"}), "diabetic")
    farm.mine(table, "died", time="x")
    assert "--time" not in caplog.text


def test_a_finding_on_a_bare_time_says_so_beside_any_two_classes(caplog):
    table = with_leaks()[["y", "x", "age"]].rename(columns={"x": "time"})
    assert "time" in farm.mine(table, "y").findings().columns
    assert "--time time" in caplog.text


def test_classes_that_are_cut_from_a_numeric_target_go_and_a_strong_cause_stays():
    random = np.random.default_rng(0)
    adult = random.random(N) < 0.6
    bmi = (15 + 20 * adult + random.normal(0, 1 + adult)).round(1)
    table = pd.DataFrame({"bmi": bmi, "adult": adult, "height": bmi + random.normal(0, 0.1, N)})
    table["obese"] = np.where(random.random(N) < 0.1, np.nan, bmi >= 35)
    table["band"] = np.take(["m", "z", "a"], np.digitize(bmi, [15, 36]))
    table["guess"] = table["height"] >= 35
    left_out = farm.mine(table, "bmi").schema.left_out
    assert left_out == dict.fromkeys(["obese", "band"], "the target, cut into classes")
    assert roles(table, target="bmi", use=["band"])[4] == "categorical"


def test_the_row_number_of_a_sas_listing_is_an_identifier(study):
    table, _, random = study
    assert roles(table.assign(Obs=np.arange(N) + 1))[-1] == "an identifier"
    assert roles(table.assign(Obs=random.poisson(40, N)))[-1] == "numeric"


@pytest.mark.parametrize(
    ("values", "missing"),
    [
        ([0, 1] * 40 + [-9] * 9, ("-9",)),
        ([0, 1] * 40 + [8, 9, 9], ("8", "9")),
        ([*range(7)] * 9 + [95, 97, 98, 98, 99], ("95", "97", "98", "99")),
        ([*np.linspace(1, 40, 50), 999.99], ("999.99",)),
        ([1, 2, 3] * 30 + [9, 9], ("9",)),
        ([0, 1, 2, 3] * 30 + [9, 9], ()),
        ([0, 1, 3, 9] * 30, ()),
        ([-1, 0, 1] * 30, ()),
        ([*range(40, 100)] * 2, ()),
    ],
)
def test_codes_for_unknown(values, missing):
    assert farm.Vocabulary.fit({"x": values}).schema["x"].missing == missing


@pytest.mark.parametrize(
    "labels", ["low normal high", "normal mild severe", "bajo normal alto", "I II III"]
)
def test_labels_take_their_order_and_unknown_has_none(labels):
    column = farm.Vocabulary.fit({"x": [*sorted(labels.split()), "Unknown"] * 5}).schema["x"]
    assert (column.categories, column.ordered) == (tuple(labels.split()), True)
    assert np.isnan(column.read(pd.Series(["Unknown"]))).all()


def test_a_declared_order():
    grades = pd.Categorical(["b", "a", "unknown"] * 5, ["b", "a", "unknown"], ordered=True)
    assert farm.Vocabulary.fit({"g": grades}).schema["g"].categories == ("b", "a")
    listed = farm.Vocabulary.fit({"g": grades}, ordered={"g": ["unknown", "a", "b"]})
    assert listed.schema["g"].categories == ("unknown", "a", "b")
    with pytest.raises(farm.FarmError, match="only once"):
        farm.Vocabulary.fit({"g": grades}, ordered={"g": ["a", "b", "a"]})


def test_tnm_and_coded_names():
    random = np.random.default_rng(0)
    names = ["T", "N", "race_id", "Tipo histológico", "died"]
    table = pd.DataFrame(random.integers(0, [4, 4, 6, 5, 2], (N, 5)), columns=names)
    assert roles(table, target="died") == ["numeric"] * 2 + ["categorical"] * 3


def test_redcaps_repeats_are_no_patients(saved):
    rows = "".join(f"{n},,,{40 + n},{n % 2},2\n{n},labs,1,,,\n" for n in range(30))
    names = (
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,age,chemo_complete,a_complete"
    )
    table = farm.read_table(saved(f"{names}\n{rows}"))
    assert len(table) == 30
    assert roles(table)[3:] == ["numeric", "categorical", "REDCap's bookkeeping"]


def test_the_flag_of_a_later_event_goes_with_its_time_or_its_date():
    random, table = np.random.default_rng(2), with_leaks()[["y", "x", "test"]]
    comes, began = random.exponential(2500, N).round(), pd.Timestamp("2001-01-01")
    had, treated = comes < table["x"], random.random(N) < 0.5
    table = table.assign(had=had, treated=treated)
    when = np.where(had, comes, table["x"] + 99 * (np.arange(N) % 4 == 0))  # some go on longer
    assert farm.mine(table.assign(when=when), "y", time="x").schema.predictors == [
        "test",
        "treated",
    ]
    days = {"x": table["x"], "a": np.zeros(N), "b": table["x"].where(had) * 0.8, "c": 30 * treated}
    dates = {name: began + pd.to_timedelta(each, "D") for name, each in days.items()}
    table = table.assign(**dates).assign(c=lambda rows: rows["c"].where(treated))
    assert farm.mine(table, "y", time="x", start="a").schema.predictors == ["test", "treated"]


def test_every_column_that_records_the_treatment_is_named_at_once(study):
    table, _, random = study
    treated = random.random(N) < 0.5
    table = table.assign(arm=treated, dose=treated * random.integers(1, 9, N))
    table["course"] = np.where(treated, random.choice(["whole", "half", "begun"], N), "whole")
    table.loc[treated & (random.random(N) < 0.9) & (table["course"] == "whole"), "course"] = "half"
    with pytest.raises(farm.FarmError, match="--ignore dose --ignore course if"):
        farm.mine(table, "status", treatment="arm")
