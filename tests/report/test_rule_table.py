"""The rule table, driven as a reader would drive it."""

import numpy as np
import pandas as pd
import pytest
from browsing import ROWS, downloaded

import farm


@pytest.fixture(scope="module")
def mined(clinic):
    rules = farm.mine(clinic, "outcome")
    named = ~rules.to_frame()["antecedent"].str.contains("Zanzibar").to_numpy()
    enough = np.min([rules.counts.both, rules["cases"], rules["rest"]], axis=0) >= 5
    return rules[named & enough]


def places(page):
    return page.locator(ROWS).evaluate_all("rows => rows.map(row => Number(row.dataset.place))")


def expect_listed(page, wanted):
    wanted = np.flatnonzero(wanted).tolist()
    assert wanted
    assert places(page) == wanted[:12]
    assert page.inner_text("#shown").endswith(f"of {len(wanted):,}")


def test_search_and_filters_narrow_the_table_together(visit, report, mined):
    page, frame = visit(report), mined.to_frame()
    expect_listed(page, np.ones(len(frame)))
    page.fill("#search", "<SCRIPT>alert")
    expect_listed(page, frame["antecedent"].str.contains("<script>"))
    page.fill("#search", "")
    page.select_option("#feature", label="marker")
    expect_listed(page, wanted := frame["antecedent"].str.contains("marker is"))
    page.select_option("#conclusion", label="relapse")
    expect_listed(page, wanted := wanted & (frame["consequent"] == "outcome is relapse"))
    page.fill("#bound", "70")
    strong = wanted & (frame["rate"] >= 0.7)
    assert 0 < strong.sum() < wanted.sum()
    expect_listed(page, strong)
    page.select_option("#measure", "p_adjusted")
    page.fill("#bound", "0.001")
    expect_listed(page, wanted & (frame["p_adjusted"] <= 0.001))
    page.fill("#search", "no such words")
    assert (places(page), page.inner_text("#shown")) == ([], "No rule matches.")


def test_sorting_and_paging(visit, report, mined):
    page, order = visit(report), np.argsort(-mined.measure("lift"), kind="stable").tolist()
    page.click("[data-sort=lift]")
    assert places(page) == order[:12]
    page.click("#next")
    assert places(page) == order[12:24]
    page.click("[data-sort=lift]")
    assert places(page) == order[::-1][:12]


def test_a_chosen_rule_shows_its_terms_and_four_counts(visit, report, mined, clinic):
    page = visit(report)
    page.locator(ROWS).nth(4).click()
    cells = list(map(float, page.locator("#cells td").all_inner_texts()))
    holds = "outcome is " + clinic["outcome"] == mined["consequent"][4]
    assert cells == pd.crosstab(~mined.covers(clinic)[4], ~holds).to_numpy().ravel().tolist()
    conditions, _ = mined.conditions_of(4)
    assert page.locator("#rule-detail figcaption").all_inner_texts() == [
        c.column for c in conditions
    ]


def test_a_wide_condition_on_cuts_marks_each_term_that_it_holds(visit, prognosis):
    page = visit(prognosis)
    page.fill("#search", "size is at most medium")
    chart = page.locator("#rule-detail figure", has_text="size")
    assert chart.locator(".name.chosen").all_text_contents() == ["Low", "Medium"]
    corners = chart.locator(".term.chosen").get_attribute("points").split()
    xs, ys = np.array([corner.split(",") for corner in corners], float).T
    ticks = {t.text_content(): t.get_attribute("x") for t in chart.locator("text").all()}
    at_the_cut = np.interp(30, [20, 40], [float(ticks["20"]), float(ticks["40"])])
    assert np.interp(at_the_cut, xs, ys) == pytest.approx((ys.min() + ys.max()) / 2)


@pytest.mark.parametrize(
    ("query", "pattern"),
    [
        ("Age", r"\bAge is"),  # and not Stage
        ("sta", "Stage is"),  # still being typed
        ("size is high", "size is High"),  # and not another column's High beside size
        ("age, SITE", r"\bAge is.*site is"),
        ("size and age", r"\bAge is.*size is"),
    ],
)
def test_a_name_or_phrase_matches_whole(visit, prognosis, query, pattern):
    page = visit(prognosis)
    every = downloaded(page)
    page.fill("#search", query)
    expect_listed(page, every["antecedent"].str.contains(pattern))


def test_a_decimal_comma_is_read_and_a_new_measure_clears_the_bound(visit, report, mined):
    page = visit(report)
    page.locator("#bound").press_sequentially("79,5")
    expect_listed(page, mined.measure("rate").round(3) >= 0.795)
    page.select_option("#measure", "lift")
    assert page.input_value("#bound") == ""
    expect_listed(page, np.ones(len(mined)))
    page.fill("#bound", "1,5x")
    assert page.inner_text("#bound-name") == "Not a number"


def test_hazard_ratios_are_filtered_from_either_side(visit, prognosis):
    page = visit(prognosis)
    ratios = downloaded(page)["hazard_ratio"]
    for label, wanted in ("Hazard ratio ≥", ratios >= 0.4), ("Hazard ratio ≤", ratios <= 0.4):
        page.select_option("#measure", label=label)
        page.fill("#bound", "0.4")
        expect_listed(page, wanted)


def test_controls_and_table_agree_after_going_back(visit, report, mined):
    page = visit(report)
    (elsewhere := report.with_name("elsewhere.html")).write_text(
        "<!DOCTYPE html><meta charset=utf-8>"
    )
    page.select_option("#measure", "lift")
    page.fill("#bound", "1.5")
    page.fill("#search", "marker")
    page.evaluate("addEventListener('unload', () => {})")  # or Firefox keeps the page running
    page.goto(elsewhere.as_uri())
    page.go_back()
    measure, bound, search = (
        page.input_value(f"#{name}") for name in ("measure", "bound", "search")
    )
    matching = mined.to_frame()["antecedent"].str.contains(search)
    expect_listed(page, matching & (mined.measure(measure) >= float(bound or 0)))


def test_the_card_follows_the_filter_and_clear_undoes_it(visit, report, mined):
    page = visit(report)
    page.fill("#search", "no such words")
    assert page.inner_text("#rule-detail") == "No rule matches."
    page.fill("#search", "")
    page.select_option("#feature", label="=age")
    page.select_option("#conclusion", index=1)
    page.select_option("#measure", "covered")
    page.fill("#bound", "150")
    assert page.inner_text("#rule-detail h3") == f"Rule {places(page)[0] + 1}" != "Rule 1"
    page.click("#clear-filter")
    expect_listed(page, np.ones(len(mined)))


def test_see_rule_shows_its_row_whatever_the_filter_and_the_order(visit, report):
    page = visit(report)
    page.click("[data-sort=place]")
    page.fill("#search", "no such words")
    (link := page.locator("[data-rule]").last).click()
    row = page.locator(f'{ROWS}[data-place="{link.get_attribute("data-rule")}"]')
    assert row.get_attribute("aria-current") == "true"
    assert 0 < row.bounding_box()["y"] < 800
    assert page.inner_text("#rule-detail h3").lower() in link.inner_text()


def test_the_download_holds_the_filtered_rules_as_text(visit, report, mined):
    page, frame = visit(report), mined.to_frame()
    page.select_option("#feature", label="=age")
    saved = downloaded(page)
    frame = frame[frame["antecedent"].str.contains("=age")]
    guarded = frame["antecedent"].str.replace("^=", "'=", regex=True)
    assert guarded.str.startswith("'").any()
    assert guarded.str.contains('"').any()
    assert saved["antecedent"].tolist() == guarded.tolist()
    assert (
        saved["limits"].str.contains(r"=age (?:>|<=) \d").all()
    )  # as one band is too rare to list
    others = [
        f["limits"].str.extract("(marker [<>].*)")[0].dropna().tolist() for f in (saved, frame)
    ]
    assert others[0] == others[1] != []
    assert saved["covered"].tolist() == frame["covered"].tolist()
    assert saved["lift"].tolist() == pytest.approx(frame["lift"].tolist(), rel=1e-5)


def test_a_long_table_keeps_one_page_in_the_document(visit, undrawn):
    table = farm.load_dataset("wdbc").iloc[:, :12]
    page = visit(undrawn(table, min_support=0.02, min_confidence=0.3, prune=False))
    assert int(page.inner_text("#shown").split(" of ")[1].replace(",", "")) > 5_000
    assert page.locator(ROWS).count() == 12
    page.click("#all-terms")
    assert page.locator("#term-charts figure").count() == 12
