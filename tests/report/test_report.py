"""What the page says, and what it must never hold."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from page_text import hazard_ratio_text, payload, risk_in_patients, sections, words
from support import run

import farm
from farm.data.opening import begin
from farm.outcomes.classes import NO_TARGET
from farm.report.analysis import analyse
from farm.report.page import write_report


def test_the_page_has_every_part_and_the_librarys_scores(report, clinic):
    text = report.read_text(encoding="utf-8")
    parts = "findings data terms rules comparison features classifier patient methods"
    assert sections(text) == parts.split()
    scores = farm.evaluate(clinic, "outcome", classifiers="fuzzy", folds=3).to_frame()
    assert f"fuzzy rules {scores['accuracy'][0]:.1%}" in words(text)
    for phrase in "not a medical device", f"FARM {farm.__version__}", "3-fold", "an identifier":
        assert phrase in words(text)
    assert "stands out from chance" not in text
    assert "too good to be true" not in text


def test_no_identifier_rare_value_or_path_is_on_the_page(report, clinic):
    text = re.sub(r"base64,[^\"]*", "", raw := report.read_text(encoding="utf-8"))
    for secret in "PX7", "Zanzibar", "90-99", "77.123", "secret-ward", "/home/":
        assert secret not in text
    for column in payload(raw)["columns"]:
        counts = np.array(column["counts"])
        assert counts.any()
        assert not ((counts > 0) & (counts < 5)).any()
    marker = next(column for column in payload(raw)["columns"] if column["name"] == "marker")
    assert marker["edges"][-1] < 10
    assert min(payload(raw)["rules"]["cells"][0]) >= 5


def test_an_outlier_with_its_own_term_is_not_given_away(written):
    random = np.random.default_rng(0)
    dose = np.r_[random.uniform(0, 1, 40), random.uniform(9, 10, 40), 23.4567]
    table = pd.DataFrame({"dose": dose, "y": [*["low"] * 40, *["high"] * 41]})
    text = written(table, "y")
    assert payload(text)["columns"][0]["knots"][-1] == 20
    assert "23.45" not in text
    assert "was rounded" in text


def test_no_condition_of_the_model_bends_at_an_extreme_value(written):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"dose": random.lognormal(size=120)})
    y = np.where(X["dose"].rank(pct=True) > random.random(120), "ill", "well")
    extremes = set(np.sort(X["dose"])[[0, 1, 2, 3, -4, -3, -2, -1]])
    text = written(X.assign(y=y), "y")
    bends = {
        at for rule in payload(text)["model"]["rules"] for c in rule["conditions"] for at in c["at"]
    }
    assert bends
    assert not bends & extremes


def test_a_given_vocabulary_is_used_and_its_rare_names_are_hidden(written, clinic):
    terms = farm.Vocabulary.fit(clinic[["site", "marker"]], n_terms=2)
    text = written(clinic, "outcome", vocabulary=terms)
    assert "Zanzibar" not in text
    assert payload(text)["columns"][3]["terms"] == ["Low", "High"]


def test_shuffled_labels_are_called_chance(written, clinic):
    shuffled = clinic.assign(
        outcome=np.random.default_rng(0).permutation(clinic["outcome"].to_numpy())
    )
    text = words(written(shuffled, "outcome"))
    assert "Nothing stands out from chance" in text
    assert "did not clearly beat chance" in text
    assert "Which features matter" not in text


def test_a_giveaway_is_named_first(written, clinic):
    closed = (clinic["outcome"] == "relapse") ^ (np.arange(len(clinic)) == 0)
    table = clinic.assign(file=np.where(closed, "closed", "open"))
    assert "Findings These results may be too good to be true. file all but gives away" in words(
        written(table, "outcome")
    )


def test_a_follow_up_time_is_left_out(written, clinic):
    text = words(written(clinic.rename(columns={"marker": "survival months"}), "=age"))
    assert "“survival months” (a follow-up time)" in text


@pytest.mark.parametrize("target", [None, "marker"])
def test_without_a_model_the_parts_that_apply_remain(written, clinic, target):
    text = written(clinic, target, min_support=0.05)
    assert sections(text) == ["findings", "data", "terms", "rules", "comparison", "methods"]
    assert payload(text)["rules"]["antecedents"]
    assert "Why is there no " in text


def test_a_table_too_small_for_a_classifier_still_gets_a_page(written):
    table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [*"aaaaab"]})
    text = words(written(table, "y"))
    assert "No rule was found" in text
    assert "No classifier could be tested" in text


@pytest.mark.filterwarnings("error")
def test_the_same_table_gives_the_same_bytes_in_any_script(tmp_path, clinic):
    for name in "ab":
        write_report(clinic.rename(columns={"marker": "年齢"}), tmp_path / f"{name}.html")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fold": 3}, "Did you mean 'folds'"),
        ({"folds": 1}, "folds must be"),
        ({"positive": "relaps"}, "no class 'relaps'"),
        ({"rename": {"a": "b"}}, "needs validate"),
        ({"min_support": 5}, "min_support must be"),
    ],
)
def test_a_bad_option_is_an_error_and_writes_nothing(tmp_path, clinic, options, message):
    with pytest.raises(farm.FarmError, match=message):
        write_report(clinic, tmp_path / "page.html", "outcome", **options)
    assert not list(tmp_path.iterdir())


def test_the_command_replaces_no_file_unasked(tmp_path, monkeypatch, written):
    monkeypatch.chdir(tmp_path)
    assert (
        "Wrote report.html" in run("report", "haberman", "--folds", 2, "--title", "Ward 7").stdout
    )
    assert "<h1>Ward 7</h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "report.html exists" in run("report", "haberman", status=1).stderr
    assert "end data.csv with .html" in run("report", "haberman", "-o", "data.csv", status=1).stderr


def test_the_page_opens_with_the_librarys_findings_in_patients(report, clinic):
    found = farm.mine(clinic, "outcome").findings().to_frame().to_dict("records")
    opening = words(report.read_text(encoding="utf-8")).split("Can outcome be predicted")[0]
    assert f"{len(found)} findings, too strong" in opening
    assert [rule for rule in found if NO_TARGET.in_patients(rule) not in opening] == []


def test_with_a_time_the_findings_have_risks_ratios_and_curves(prognosis, followed, about_columns):
    text = prognosis.read_text(encoding="utf-8")
    found = farm.mine(followed, "state", time="months", **about_columns).findings().to_frame()
    for rule in found.to_dict("records"):
        counts, risk = risk_in_patients(rule).split("; risk ")
        figures = f"{counts}, over all follow-up. Hazard ratio {hazard_ratio_text(rule)}"
        assert re.search(
            rf"{re.escape(risk)} by the time \S+ reaches \d+ {re.escape(figures)}", words(text)
        )
    assert text.count('alt="Curves for finding') == len(found) > 1
    for phrase in (
        "The same cases as: ",
        "“other cause” competed",
        "Aalen-Johansen",
        "“size” handed over at 20, 30",
        "“Stage” were ordered",
    ):
        assert phrase in words(text)


def test_with_a_time_the_model_is_cross_validated_beside_cox(prognosis, followed, about_columns):
    text = words(prognosis.read_text(encoding="utf-8"))
    scores = farm.evaluate(followed, "state", time="months", folds=3, **about_columns).to_frame()
    for name, value in zip(["fuzzy rules", "Cox regression"], scores["concordance"], strict=True):
        assert f"{name} {value:.3f}" in text
    assert "There was no external validation" in text


def test_no_rare_name_or_time_of_an_event_is_on_a_page_with_curves(prognosis, followed):
    text = prognosis.read_text(encoding="utf-8")
    drawn = [base64.b64decode(code).decode() for code in re.findall(r'base64,([^"]*)', text)]
    assert not any("Zanzibar" in part for part in [text, *drawn])
    curves = [picture for picture in drawn if ">at risk<" in picture]
    assert curves
    assert all(path.count("L ") < 100 for c in curves for path in re.findall(r' d="([^"]*)', c))


def test_no_listed_rule_sets_a_rare_category_apart(written):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"site": random.choice([*"abc"], 300), "dose": random.random(300)})
    table["y"] = np.where(table["dose"] + random.normal(0, 0.2, 300) > 0.5, "well", "ill")
    table.loc[table["dose"].nlargest(3).index, ["site", "y"]] = "Zanzibar", "ill"
    assert farm.mine(table, "y").to_frame()["antecedent"].str.contains("not Zanzibar").any()
    listed = [c["text"] for c in payload(written(table, "y"))["rules"]["conditions"]]
    assert "dose is High" in listed
    assert [text for text in listed if "rare" in text or "Zanzibar" in text] == []


def test_weights_give_the_page_of_the_repeated_rows(written, followed):
    table = followed[["Age", "Stage", "site"]][:300].assign(women=np.arange(300) % 4 + 1)
    repeated = table.loc[table.index.repeat(table["women"])].drop(columns="women")
    text = written(table, "Age", weight="women", min_support=0.03, min_confidence=0.3)
    expected = payload(written(repeated, "Age", min_support=0.03, min_confidence=0.3))
    assert payload(text)["columns"] == expected["columns"]
    assert payload(text)["rules"]["cells"] == expected["rules"]["cells"]
    assert "750 cases" in words(text)
    assert "300 rows, with “women” as a frequency weight" in words(text)


def test_the_methods_give_exclusions_gaps_the_correction_and_the_validation(written, clinic):
    table = clinic.assign(outcome=clinic["outcome"].mask(clinic.index < 7))
    methods = words(written(table, "outcome", adjust="site")).split("Methods")[-1]
    for phrase in (
        "We excluded 7 more rows with an unknown outcome",
        "“patient id” (an identifier)",
        "Values were missing in 4 columns",
        "Bonferroni",
        "a regression on “site” and on the findings before it",
        "3-fold cross-validation",
    ):
        assert phrase in methods


def test_the_command_takes_a_declared_time_and_the_options_of_mine(tmp_path, undrawn):
    options = "--horizon 730 --adjust grade --cuts age=50 --ordered menopause=pre,post --folds 2"
    run("report", "gbsg2", *options.split(), "-o", path := tmp_path / "gbsg2.html")
    text = words(path.read_text(encoding="utf-8"))
    for phrase in "“days” reaches 730", "adding to grade", "“age” handed over at 50", "“menopause”":
        assert phrase in text


def test_use_brings_back_a_column(written, clinic):
    table = clinic.rename(columns={"marker": "survival months"})
    columns = payload(written(table, "=age", use="survival months"))["columns"]
    assert "survival months" in [column["name"] for column in columns]


def test_a_registry_of_millions_is_cross_validated_on_a_sample(written):
    cells = pd.MultiIndex.from_product([[*"abc"], ["no", "yes"], ["ill", "well"]]).to_frame(False)
    table = cells.set_axis(["age", "dense", "y"], axis=1).assign(
        women=[20_000 * (1 + at // 2) if at % 2 == 0 else 500_000 for at in range(12)]
    )
    text = words(written(table, "y", weight="women", folds=None))
    for phrase in "3,420,000 cases", "used 20,000 cases drawn at random", "5-fold":
        assert phrase in text
    assert "(rare" not in text


def test_a_horizon_that_few_reach_gives_no_model_and_no_ones_time(written, followed):
    second_longest = followed["months"].nlargest(2).iloc[1]
    text = words(written(followed, "state", time="months", horizon=np.ceil(second_longest)))
    assert "No model could be tested. Fewer than 5 cases were followed to the horizon" in text
    assert f"{second_longest:g}" not in text


def test_adjust_reaches_the_comparison_too():
    options = {"target": "status", "time": "days", "folds": 2}
    options["adjust"] = ["positive nodes", "progesterone receptor"]
    found = analyse(*begin("report", farm.load_dataset("gbsg2"), options))
    plain = farm.mine(farm.load_dataset("gbsg2"), "status", time="days")
    assert found.comparison.figures.loc["rules_that_are_findings", "fuzzy"] == len(
        found.rules.findings()
    )
    assert len(found.rules.findings()) < len(plain.findings())


def test_no_two_listed_rules_differ_by_only_a_few_patients(undrawn):
    def gaps(sides, sizes):
        sizes = dict(zip(map(frozenset, sides), sizes, strict=True))
        return {m - n for a, n in sizes.items() for b, m in sizes.items() if b < a}

    table = farm.load_dataset("wdbc")[["mean radius", "mean area", "mean perimeter", "diagnosis"]]
    mined = farm.mine(table, "diagnosis")
    assert gaps(mined["antecedent"].str.split(" AND "), mined["covered"]) & {1, 2, 3, 4}
    listed = payload(undrawn(table, "diagnosis").read_text(encoding="utf-8"))["rules"]
    sides = (listed["sides"][side] for side in listed["antecedents"])
    assert min(gaps(sides, listed["measures"]["covered"]) - {0}) >= 5
