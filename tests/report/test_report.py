"""What the page says, and what it must never hold."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from support import run

import farm
from farm.report import page as report_page
from farm.report.page import percent, write_report


def payload(text):
    return json.loads(re.search(r'id="payload">(.*?)</script>', text)[1])


def sections(text):
    return re.findall(r'<section id="(\w+)"', text)


def words(text):
    body = re.search("<body>(.*)</footer>", text, re.S)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


@pytest.fixture
def written(tmp_path, monkeypatch):
    """The page's text. Drawing is the slow part, and has tests of its own."""
    names = "scatter matrix graph comparison ranking roc calibration decision confusion"
    monkeypatch.setattr(report_page, "pictures", lambda _: dict.fromkeys(names.split(), ""))

    def write(table, target=None, **options):
        write_report(table, tmp_path / "page.html", target, **{"folds": 3, **options})
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return write


def test_the_page_has_every_part_and_the_librarys_scores(report, clinic):
    text = report.read_text(encoding="utf-8")
    parts = "findings data terms rules comparison features classifier patient methods"
    assert sections(text) == parts.split()
    scores = farm.evaluate(clinic, "outcome", classifiers="fuzzy", folds=3).to_frame()
    assert f"fuzzy rules {scores['accuracy'][0]:.1%}" in words(text)
    for phrase in "not a medical device", f"FARM {farm.__version__}", "3-fold", "an identifier":
        assert phrase in words(text)
    assert "Nothing stands out" not in text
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
    assert farm.Vocabulary.fit(table)["dose"].centres[-1] == pytest.approx(23.4567)
    text = written(table, "y")
    assert payload(text)["columns"][0]["centres"][-1] == 23
    assert "23.45" not in text
    assert "was rounded" in text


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
    table = clinic.assign(file=np.where(clinic["outcome"] == "relapse", "closed", "open"))
    assert "Findings These results may be too good to be true. file all but gives away" in words(
        written(table, "outcome")
    )


def test_a_follow_up_time_is_left_out(written, clinic):
    text = words(written(clinic.rename(columns={"marker": "survival months"}), "=age"))
    assert "“survival months” (a follow-up time)" in text


@pytest.mark.parametrize("target", [None, "marker"])
def test_without_classes_the_parts_that_apply_remain(written, clinic, target):
    text = written(clinic, target)
    assert sections(text) == ["findings", "data", "terms", "rules", "comparison", "methods"]
    assert payload(text)["rules"]["antecedents"]
    assert "Why is there no classifier?" in text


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


def test_only_all_or_none_reads_as_such():
    shares = [0, 0.001, 0.5, 0.996, 1]
    assert list(map(percent, shares)) == ["0%", "under 1%", "50%", "over 99%", "100%"]
