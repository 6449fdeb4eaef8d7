"""The figures of rules, with a filter and lifelines as the oracle."""

from pathlib import Path

import lifelines
import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import logrank_test
from naive import meeting
from scipy import stats
from sklearn.linear_model import LogisticRegression
from support import items, run

import farm
from farm.outcomes.classes import NO_TARGET
from farm.rules.presentation import estimates, evidence, remarks

GBSG2 = farm.load_dataset("gbsg2")
EVENTS = GBSG2["status"] == "event"


def awkward(seed=0, n=900):
    """Gaps, skew, ties and values on the limits; each column bears on the outcome."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": random.normal(20, 4, n).round(1),
            "marker": np.where(random.random(n) < 0.2, np.nan, random.lognormal(0, 1.5, n)),
            "nodes": random.poisson(3, n),
            "band": random.choice(["20-29", "30-39", "40-49", "50-59", "60-69"], n),
            "grade": random.choice(["I", "II", "III", "IV"], n),
            "site": random.choice(["it's north", "south", "east", None], n),
            "arm": random.integers(2, size=n),
        }
    )
    score = (table["size"] - 20) / 8 + table["nodes"] / 4 + table["marker"].gt(1) + table["arm"] / 2
    score += table["band"].gt("4") / 2 + table["grade"].gt("II") / 2 + table["site"].eq("east") / 2
    comes, other = random.exponential(400 / np.exp(score)), random.exponential(100, n)
    ends = np.where(random.random(n) < 0.5, "Living", "Died of Other Causes")
    status = np.where(comes < other, "Died of Disease", ends)
    return table.assign(months=np.ceil(np.minimum(comes, other)), status=status)


def cox(frame, times, events):
    """The last column's hazard ratio and its limits."""
    data = frame.astype(float).assign(t=times, e=events)
    fit = lifelines.CoxPHFitter().fit(data, "t", "e", fit_options={"precision": 1e-12})
    return np.exp([fit.params_.iloc[-1], *fit.confidence_intervals_.iloc[-1]])


def estimate(row, name):
    return pytest.approx([row[name], row[f"{name}_low"], row[f"{name}_high"]], rel=2e-4, abs=1e-6)


def screen(table, tmp_path, *options):
    table.to_csv(tmp_path / "t.csv", index=False)
    return " ".join(run("mine", tmp_path / "t.csv", *options).stdout.split())


@pytest.mark.parametrize(("crisp", "unit"), [(False, 1), (True, 1), (False, 90)])
def test_figures_are_those_of_a_filter_and_lifelines(crisp, unit):
    table = GBSG2.assign(days=GBSG2["days"] // unit)  # in quarters most are tied, and some are 0
    rules, days = farm.mine(table, "status", time="days", crisp=crisp), table["days"]
    horizon = rules.outcome.totals()["horizon"]
    for row in rules[[0, 1, 5, 150]].to_frame().to_dict("records"):
        inside, _ = meeting(row["limits"], table)
        assert (row["covered"], row["cases"]) == (inside.sum(), EVENTS[inside].sum())
        assert cox(pd.DataFrame({"x": inside}), days, EVENTS) == estimate(row, "hazard_ratio")
        curve, rest = (
            lifelines.KaplanMeierFitter().fit(days[s], EVENTS[s]) for s in (inside, ~inside)
        )
        high, low = 1 - curve.confidence_interval_.loc[:horizon].iloc[-1]
        assert [1 - curve.predict(horizon), low, high] == estimate(row, "risk")
        assert row["risk_rest"] == pytest.approx(1 - rest.predict(horizon))
        test = logrank_test(days[inside], days[~inside], EVENTS[inside], EVENTS[~inside])
        assert row["p_log_rank"] == pytest.approx(test.p_value, rel=1e-4)


def test_the_screen_leads_with_the_printed_groups_figures():
    text = " ".join(run("mine", "gbsg2").stdout.split())
    assert (
        "positive nodes is High (6 or more) AND progesterone receptor is Low (25 or less)" in text
    )
    figures = "83 events in 117 patients; risk 70% (61 to 79), against 29% in the rest"
    assert f"{figures} hazard ratio 3.5 (2.7 to 4.5)" in text
    assert text.index(figures) < text.index("How they were searched for") < text.index("t-norm")


@pytest.mark.parametrize(
    "options",
    [
        {}, {"crisp": True}, {"n_terms": 5, "t_norm": "min"}, {"memory": "1MB"},
        {"cuts": {"size": [18.5, 22.1], "nodes": [2], "marker": [1.2345]}},
        {"cuts": {"size": [18.5, 22.1], "nodes": [2, 3]}, "memory": "1MB", "crisp": True},
    ],
)  # fmt: skip
@pytest.mark.parametrize("timed", [False, True])
def test_every_rule_counts_exactly_its_printed_limits(options, timed):
    table = awkward(n=3000)
    table = table if timed else table.drop(columns="months")
    rules = farm.mine(
        table, "status", time="months" if timed else None,
        ordered={"grade": ["I", "II", "III", "IV"]},
        min_support=0.05, max_length=3, wide_terms=True, prune=False, **options,
    )  # fmt: skip
    rules = rules[:: len(rules) // 60]
    assert len(rules.columns) == 7
    other = awkward(1).assign(nodes=lambda t: t["nodes"] / 2)  # no longer whole numbers
    for rows, measured in (table, rules), (other, rules.score(other)):
        covers = measured.covers(rows)
        for at, row in enumerate(measured.to_frame().to_dict("records")):
            inside, known = meeting(row["limits"], rows)
            label = "Died of Disease" if timed else row["consequent"].removeprefix("status is ")
            counts = inside.sum(), (rows["status"][inside] == label).sum(), (known & ~inside).sum()
            assert (row["covered"], row["cases"], row["rest"]) == counts, row["limits"]
            assert (covers[at] == inside).all()


def test_a_limit_that_is_a_patients_own_value_has_that_patient_on_its_printed_side():
    table = awkward(n=3000).drop(columns="months")
    rules = farm.mine(
        table, "status", antecedent=["size"], min_confidence=0, prune=False, wide_terms=True
    )
    for row in rules.to_frame().to_dict("records"):
        assert (table["size"] == float(row["limits"].split()[-1])).any()
        assert row["covered"] == meeting(row["limits"], table)[0].sum()


def test_rates_are_of_whole_patients_with_wilsons_interval():
    table = farm.load_dataset("wdbc")
    for row in farm.mine(table, "diagnosis").findings().to_frame().to_dict("records"):
        holds = table["diagnosis"] == row["consequent"].split()[-1]
        inside, _ = meeting(row["limits"], table)
        interval = stats.binomtest(holds[inside].sum(), inside.sum()).proportion_ci(method="wilson")
        assert [holds[inside].mean(), *interval] == estimate(row, "rate")
        assert row["rate_rest"] == pytest.approx(holds[~inside].mean())
        shorter, _ = meeting(row["limits"].rsplit(" AND ", 1)[0], table)
        among = holds[shorter] if " AND " in row["limits"] else holds
        assert row["without_last"] == pytest.approx(among.mean())


def test_ticks_and_ready_made_degrees_have_limits_too():
    table = awkward().assign(smoker=lambda t: np.where(t["arm"] == 1, "x", None))
    rules = farm.mine(table[["smoker", "status"]], "status", min_confidence=0)
    counts = dict(zip(rules["limits"], rules["covered"], strict=True))
    assert counts == {
        "smoker = 'yes'": table["arm"].sum(),
        "smoker = 'no'": 900 - table["arm"].sum(),
    }
    degrees = (
        farm.Fuzzifier().set_output(transform="pandas").fit_transform(table[["size", "nodes"]])
    )
    degrees = degrees.round(1).assign(status=table["status"])
    for row in farm.mine(degrees, "status").to_frame().to_dict("records"):
        assert row["limits"].endswith("> 0.5")
        assert row["covered"] == meeting(row["limits"], degrees)[0].sum()


def test_with_gaps_and_a_competing_event_the_rest_are_those_who_are_known():
    table = awkward().assign(months=lambda t: t["months"] + np.linspace(0, 0.9, len(t)))
    rules = farm.mine(table, "status", time="months", require_antecedent=["marker"])
    status = table["status"].map({"Living": 0, "Died of Disease": 1, "Died of Other Causes": 2})
    for row in rules[[0, 1, 20]].to_frame().to_dict("records"):
        inside, known = meeting(row["limits"], table)
        curve = lifelines.AalenJohansenFitter(calculate_variance=False).fit(
            table["months"][inside], status[inside], 1
        )
        assert row["risk"] == pytest.approx(curve.predict(rules.outcome.totals()["horizon"]))
        fitted = cox(pd.DataFrame({"x": inside})[known], table["months"], status == 1)
        assert fitted == estimate(row, "hazard_ratio")


@pytest.mark.parametrize("time", [None, "months"])
def test_weights_count_as_so_many_patients(time):
    table = awkward(n=400).drop(columns=[] if time else ["months"])
    counts = 1 + np.arange(400) % 3
    rules = farm.mine(
        table.assign(count=counts), "status", time=time, weight="count", adjust="arm"
    )[:8]
    repeated = rules.score(table.loc[table.index.repeat(counts)])
    names = list(repeated.annotations.figures)
    pd.testing.assert_frame_equal(rules[names], repeated[names], rtol=1e-3)


def test_an_adjusted_ratio_is_that_of_a_regression_on_the_covered_and_those_columns():
    table = awkward().assign(status=lambda t: 1 * (t["status"] == "Died of Disease"))
    others = pd.get_dummies(table[["site", "grade"]], drop_first=True)
    options = {"adjust": ["site", "grade"], "require_antecedent": ["marker"]}
    row = farm.mine(table, "status", time="months", **options).to_frame().iloc[0]
    inside, known = meeting(row["limits"], table)
    known &= table["site"].notna()
    fitted = cox(others.assign(x=inside)[known], table["months"], table["status"])
    assert fitted == estimate(row, "adjusted_ratio")

    row = farm.mine(table.drop(columns="months"), "status", **options).to_frame().iloc[0]
    inside, known = meeting(row["limits"], table)
    known &= table["site"].notna()
    holds = table["status"] == int(row["consequent"][-1])
    fit = LogisticRegression(C=1e9, tol=1e-9).fit(others.assign(x=inside)[known], holds[known])
    assert row["adjusted_ratio"] == pytest.approx(np.exp(fit.coef_[0, -1]), rel=1e-3)


def confounded(seed, effect):
    """The sicker are treated more often."""
    random = np.random.default_rng(seed)
    severity = random.normal(size=1500)
    treated = 1 * (severity + 2 * random.normal(size=1500) > 0)
    comes = random.exponential(60 / np.exp(severity + effect * treated))
    table = {
        "severity": severity,
        "treated": treated,
        "months": comes.clip(max=90),
        "died": comes < 90,
    }
    return pd.DataFrame(table)


def test_validation_is_adjusted_as_discovery_was_or_says_that_it_could_not_be(tmp_path):
    table, cohort = confounded(0, 0.7), confounded(1, 0)
    text = screen(table, tmp_path, "--target", "died", "--time", "months", "--adjust", "severity")
    found = farm.mine(table, "died", time="months", adjust="severity").findings()
    row = found.to_frame().iloc[0]
    assert (
        row["adjusted_ratio_low"] < np.exp(0.7) < row["adjusted_ratio_high"] < row["hazard_ratio"]
    )
    assert f" adjusted hazard ratio {row['adjusted_ratio']:.2f}" in text
    assert "unadjusted hazard ratio" in text
    checked = farm.validate(found, cohort)
    assert not checked.to_frame()["replicates"][0] and "adjusted for severity" in checked.summary()
    assert farm.validate(found, confounded(1, 0.7)).to_frame()["replicates"][0]
    checked = repr(farm.validate(found, cohort.drop(columns="severity")))
    assert "could not be adjusted" in checked and "replicates without adjustment" in checked


def test_an_absence_that_goes_with_the_outcome_is_named_and_spoils_no_ratio(tmp_path):
    random = np.random.default_rng(0)
    absent, low = random.random((2, 2000)) < [[0.3], [0.5]]
    comes = random.exponential(60 / np.where(absent, 3, np.where(low, 0.4, 1)))
    table = pd.DataFrame({"months": comes.clip(max=90), "died": comes < 90})
    table["marker"] = pd.Series(np.where(low, "low", "high")).mask(absent)
    rules = farm.mine(table, "died", time="months")
    row = rules.to_frame().set_index("antecedent").loc["marker is low"]
    assert row["hazard_ratio_low"] < 0.4 < row["hazard_ratio_high"]
    options = "--target", "died", "--time", "months"
    text = screen(table, tmp_path, *options)
    assert f"marker is missing in {absent.sum()}, who are not compared" in text
    assert "its absence goes with the outcome" in text
    table["marker"] = table["marker"].fillna("high").mask(random.random(2000) < 0.3)
    assert "absence" not in screen(table, tmp_path, *options)


def test_a_higher_hazard_with_a_lower_risk_says_which_it_means(tmp_path):
    random = np.random.default_rng(0)
    old = random.random(4000) < 0.4
    comes, other = (random.exponential(np.where(old, *means)) for means in ((100, 200), (15, 400)))
    months = np.minimum(comes, other)
    status = np.where(comes < other, "Died of Disease", "Died of Other Causes")
    table = pd.DataFrame({"age": np.where(old, "old", "young"), "months": months.clip(max=130)})
    table["status"] = np.where(months < 130, status, "Living")
    text = screen(table, tmp_path, "--target", "status", "--time", "months")
    assert "it is the hazard that is higher: the risk by 120 is lower, as more" in text


def test_a_protective_effect_whose_ratio_falls_is_said_to_grow():
    rules = farm.mine(GBSG2, "status", time="days")
    row = rules.reported()[0] | {"hazard_ratio": 0.3, "drift": -4.0, "risk": 0.1}
    assert rules.outcome.remarks(row) == [
        "the effect grows with time, so the hazard ratio is an average"
    ]


def test_a_side_with_no_finding_says_how_to_see_its_profiles(tmp_path):
    table, options = (
        confounded(0, 0.7).drop(columns="severity"),
        ("--target", "died", "--time", "months"),
    )
    assert "add --consequent 'risk is lower'" in screen(table, tmp_path, *options)
    text = screen(table, tmp_path, *options, "--consequent", "risk is lower")
    assert "THEN risk is lower 1 IF treated is 0" in text and "--consequent" not in text


@pytest.mark.parametrize("name", ["0.1.0/rules", "0.2.0/rules-time", "0.2.0/rules-classes"])
def test_older_files_do_not_pass_off_sums_of_degrees_as_patients(name):
    rules = farm.Rules.load(Path(__file__).parents[1] / "released" / f"{name}.json")
    table = GBSG2 if "time" in name else farm.load_dataset("ljubljana")
    assert not {"limits", "covered", "rate"} & set(rules.to_frame())
    assert ("risk by degree" in repr(rules)) == ("time" in name)
    assert "count rows by degree" in repr(farm.validate(rules, table))
    assert "counted by degree" in farm.plot.forest(rules).axes[0].get_xlabel()
    assert rules.score(table)["covered"].tolist() == rules.covers(table).sum().tolist()


def test_what_is_known_of_a_finding_is_said_in_plain_words():
    rules = farm.mine(GBSG2, "status", time="days")
    known = {"corrected_rate": 0.66, "corrected_ratio": 3.14, "stability": 0.85, "synergy": False}
    row = rules.reported()[0] | known | {"stand_ins": "size for positive nodes"}
    assert estimates(rules.outcome, row)[1] == "expect about 3.1 in new patients"
    assert estimates(NO_TARGET, row) == ["expect about 66% in new patients"]
    assert evidence(row, 2) == ["the two conditions add up", "found again in 85% of resamples"]
    assert "more together than their sum" in evidence(row | {"synergy": True}, 3)[0]
    assert evidence(row | {"synergy": None, "stability": np.nan}, 1) == []
    assert "reverses" in remarks(rules, 0, row | {"adjusted_ratio": 0.7})[0]
    assert "stand-ins: size for positive nodes" in remarks(rules, 0, row)[-1]


def test_an_adjusted_ratio_that_the_rows_cannot_bound_is_infinite_or_absent():
    table = awkward()[["grade", "site", "arm"]].assign(ill=lambda t: t["grade"] == "IV")
    table.loc[::4, "ill"] = True
    options = {"adjust": "site", "min_confidence": 0, "prune": False, "max_length": 2}
    rules = farm.mine(table, "ill", **options, consequent=["ill is True"])
    frame = rules.to_frame().set_index("antecedent")
    for name, ratio in ("grade is IV", np.inf), ("site is east", np.nan):
        row = rules[frame.index == name].score(table).to_frame().iloc[0]
        assert row["adjusted_ratio"] == pytest.approx(ratio, nan_ok=True)
    assert 5 < frame.loc["grade is IV", "adjusted_ratio_low"] < np.inf


def test_columns_in_another_order_give_the_same_figures():
    first, second = (
        farm.mine(table, "status", time="days", min_support=0.1).to_frame()
        for table in (GBSG2, GBSG2[GBSG2.columns[::-1]])
    )
    for name in "covered", "rest", "risk", "hazard_ratio":
        one, other = (
            dict(zip(map(items, f["limits"]), f[name], strict=True)) for f in (first, second)
        )
        assert one == pytest.approx(other)


def test_a_finding_that_could_rest_on_the_follow_up_says_so_beside_it(tmp_path):
    random = np.random.default_rng(0)
    death, last_visit = random.exponential(40, 400), random.uniform(1, 80, 400)
    table = pd.DataFrame({"x7": np.minimum(death, last_visit), "died": 1 * (death < last_visit)})
    table.assign(age=random.normal(60, 9, 400)).to_csv(path := tmp_path / "t.csv", index=False)
    assert "length of follow-up: --time x7" in run("mine", path, "--target", "died").stdout
    assert "void" not in run("mine", path, "--target", "died", "--time", "x7").stdout
