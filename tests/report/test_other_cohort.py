"""Discovery beside validation, on the page."""

import numpy as np
import pandas as pd
import pytest
from page_text import hazard_ratio_text, risk_in_patients, sections, words
from support import run

import farm


def in_the_cohort(row):
    return {name.removeprefix("validation_"): value for name, value in row.items()}


def test_the_command_maps_the_cohort_and_gives_the_librarys_figures(tmp_path, followed):
    first, second = followed[:600], followed[600:].assign(Age=followed["Age"] + 12)
    first.to_csv(tmp_path / "first.csv", index=False)
    theirs = second.rename(columns={"size": "mm"}).replace("died", "DOD")
    theirs.to_csv(tmp_path / "second.csv", index=False)
    options = "--target state --time months --folds 2 --rename mm=size --recode state=DOD:died"
    cohort, path = ["--validate", tmp_path / "second.csv"], tmp_path / "page.html"
    run("report", tmp_path / "first.csv", *options.split(), *cohort, "-o", path)
    text = words(raw := path.read_text(encoding="utf-8"))
    assert sections(raw)[:3] == ["findings", "curves", "validation"]
    found = farm.mine(first, "state", time="months").findings()
    for row in map(in_the_cohort, farm.validate(found, second).to_frame().to_dict("records")):
        verdict = "replicates" if row["replicates"] else "not confirmed"
        rest = f"against {row['risk_rest']:.0%} in the rest"
        assert (
            f"{risk_in_patients(row)}{rest}hazard ratio {hazard_ratio_text(row)} {verdict}" in text
        )
    assert "discovery, cross-validated" in text
    assert "Age mean" in text.split("Where the cohorts differ")[1]
    assert "external cohort of 300 cases" in text
    assert "second.csv" not in raw


@pytest.fixture
def ward():
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(["no", "yes"], 400) for name in ("a", "b", "c")})
    ill = random.random(400) < 0.04 + 0.3 * (table == "yes").sum(axis=1)
    return table.assign(y=np.where(ill, "ill", "well"))


def test_the_model_has_the_librarys_scores_in_the_cohort(written, ward):
    first, second = ward[:250], ward[250:]
    model = farm.FuzzyRuleClassifier().fit(first.drop(columns="y"), first["y"])
    scores = farm.validate(model, second).to_frame().iloc[0]
    text = words(written(first, "y", validate=second))
    assert f"validation {scores['accuracy']:.1%}" in text
    assert f"In the other cohort it is {scores['auc']:.3f}" in text


def test_shuffled_outcomes_do_not_replicate(written, ward):
    shuffled = ward.assign(y=np.random.default_rng(0).permutation(ward["y"].to_numpy()))
    text = words(written(ward, "y", validate=shuffled))
    assert "It is not confirmed in the other cohort" in text
    assert "It replicates" not in text


def test_a_lacking_column_is_named_and_too_few_cases_get_no_figures(written, ward):
    text = words(written(ward, "y", max_length=2, validate=ward[:6].drop(columns="a")))
    assert "a column is lacking not tested" in text
    assert "fewer than 5 cases on one side not tested" in text
    assert "The cohort lacks a, which the model took as unknown" in text


def test_a_category_that_is_rare_in_discovery_counts_in_the_cohort_but_stays_unnamed(written, ward):
    first, second = (ward.assign(a=ward["a"].mask(ward.index < n, "Zanzibar")) for n in (2, 150))
    text = written(first, "y", validate=second)
    assert "Zanzibar" not in text
    assert "38% are '(rare 1)'" in words(text)


def test_a_cohort_in_other_labels_is_refused_and_nothing_is_written(tmp_path, ward):
    with pytest.raises(farm.FarmError, match="Map them with --recode"):
        farm.write_report(ward, tmp_path / "page.html", "y", validate=ward.replace("ill", "sick"))
    assert not list(tmp_path.iterdir())
