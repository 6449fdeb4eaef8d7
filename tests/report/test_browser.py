"""The page, driven as a reader would drive it."""

import numpy as np
import pandas as pd
import pytest

import farm
from farm.report.page import write_report

ROWS = "#rule-table tbody tr"


@pytest.fixture(scope="module")
def mined(clinic):
    rules = farm.mine(clinic, "outcome")
    return rules[rules.arrays.counts.both >= 5]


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
    page.fill("#search", "<SCRIPT> alert")
    expect_listed(page, frame["antecedent"].str.contains("<script>"))
    page.fill("#search", "")
    page.select_option("#feature", label="marker")
    expect_listed(page, wanted := frame["antecedent"].str.contains("marker is"))
    page.select_option("#conclusion", label="relapse")
    expect_listed(page, wanted := wanted & (frame["consequent"] == "outcome is relapse"))
    page.fill("#bound", "70")
    strong = wanted & (frame["confidence"] >= 0.7)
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


def test_a_chosen_rule_shows_its_terms_and_four_counts(visit, report, mined):
    page = visit(report)
    page.locator(ROWS).nth(4).click()
    cells = list(map(float, page.locator("#cells td").all_inner_texts()))
    assert cells == pytest.approx(np.array(mined.arrays.counts.cells)[:, 4], abs=0.051)
    columns = page.locator("#rule-detail figcaption").all_inner_texts()
    terms = page.locator("#rule-detail .name.chosen").all_text_contents()
    drawn = " AND ".join(f"{c} is {t}" for c, t in zip(columns, terms, strict=True))
    assert drawn == mined.to_frame()["antecedent"][4]
    link = page.locator("[data-rule]").last
    link.click()
    assert page.inner_text("#rule-detail h3").lower() in link.inner_text()


def test_the_download_holds_the_filtered_rules_as_text(visit, report, mined):
    page, frame = visit(report), mined.to_frame()
    page.select_option("#feature", label="=age")
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path())
    frame = frame[frame["antecedent"].str.contains("=age")]
    guarded = frame["antecedent"].str.replace("^=", "'=", regex=True)
    assert guarded.str.startswith("'").any()
    assert guarded.str.contains('"').any()
    assert (
        saved["antecedent"].tolist() == guarded.replace("Zanzibar", "(rare 1)", regex=True).tolist()
    )
    assert saved["lift"].tolist() == pytest.approx(frame["lift"].tolist(), rel=1e-5)


def typed(page, row):
    for control in page.locator("[data-column]").all():
        value = row[control.get_attribute("data-column")]
        if control.evaluate("node => node.tagName") == "SELECT":
            name = "A rare category" if value == "Zanzibar" else value
            control.select_option(label="Not known" if pd.isna(value) else name)
        else:
            control.fill("" if pd.isna(value) else str(value))
    shares = page.locator("[data-probability]")
    return shares.evaluate_all("all => all.map(node => Number(node.dataset.probability))")


def test_a_typed_patient_gets_the_librarys_risk(visit, report, clinic):
    page, X = visit(report), clinic.drop(columns="outcome")
    model = farm.FuzzyRuleClassifier().fit(X, clinic["outcome"])
    assert set(model.rules_.columns) == set(X.columns[1:])
    gaps = [X[X[name].isna()][:1] for name in X.columns[1:]]
    unseen = X[10:15].assign(**{"=age": ["<45", "60+", "41 to 52", "47", ">50.5"]})
    patients = pd.concat([X[2:6], *gaps, unseen], ignore_index=True)
    for at, expected in enumerate(model.predict_proba(patients)):
        assert typed(page, patients.iloc[at]) == pytest.approx(expected, abs=1e-12)
    assert page.inner_text("#risk .big") == f"{expected[1]:.1%}"
    fired = model.explain(patients[-1:]).query("rule > 0")["antecedent"]
    listed = page.locator("#fired td:first-child").all_inner_texts()
    assert sorted(text[3:].split(" THEN ")[0] for text in listed) == sorted(fired)

    page.fill("[data-column=marker]", "1,5")
    assert page.locator("[data-probability]").count() == 0
    assert "Correct" in page.inner_text("#fired")


def test_a_typed_patient_with_three_classes(visit, tmp_path, clinic):
    table = clinic.drop(columns="site").assign(outcome=pd.qcut(clinic.iloc[:, 1], 3, [*"abc"]))
    table = table.dropna(subset="outcome")
    table.iloc[:, 1] += np.random.default_rng(0).normal(0, 4, len(table))
    write_report(table, tmp_path / "three.html", "outcome", folds=2)
    page, X = visit(tmp_path / "three.html"), table.drop(columns="outcome")
    expected = farm.FuzzyRuleClassifier().fit(X, table["outcome"]).predict_proba(X[:3])
    for at in range(3):
        assert typed(page, X.iloc[at]) == pytest.approx(expected[at], abs=1e-12)


def test_names_stay_text_and_nothing_leaves_a_phones_screen(visit, report):
    page = visit(report, width=360)
    page.locator("details").evaluate_all("all => all.forEach(node => node.open = true)")
    assert page.locator("script").count() == 2
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert "</script><script>alert(1)</script>" in page.inner_text("#terms")
    assert "<b>well</b>" in page.inner_text("#findings")
    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True] * 9
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_long_table_keeps_one_page_in_the_document(visit, tmp_path):
    table = farm.load_dataset("wdbc").iloc[:, :12]
    write_report(table, tmp_path / "long.html", min_support=0.02, min_confidence=0.3, prune=False)
    page = visit(tmp_path / "long.html")
    assert int(page.inner_text("#shown").split(" of ")[1].replace(",", "")) > 5_000
    assert page.locator(ROWS).count() == 12
    page.click("#all-terms")
    assert page.locator("#term-charts figure").count() == 12
