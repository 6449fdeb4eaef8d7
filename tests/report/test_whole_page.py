"""The page by keyboard, on a phone, on paper, and to an accessibility checker."""

import numpy as np
import pandas as pd
import pytest

import farm

STOPS = "a[href], button:enabled, input, select, summary, [tabindex='0']"


def test_tab_reaches_every_control_in_order_and_comes_back(visit, report):
    page = visit(report)
    count = page.evaluate(
        """selector => (window.stops = [...document.querySelectorAll(selector)]
            .filter(node => node.checkVisibility())).length""",
        STOPS,
    )
    assert count > 40
    for key, places in ("Tab", range(count)), ("Shift+Tab", range(count - 2, -1, -1)):
        for place in places:
            page.keyboard.press(key)
            assert page.evaluate("stops.indexOf(document.activeElement)") == place


def test_enter_and_space_choose_a_rule_and_other_keys_work_as_on_any_page(visit, report):
    page = visit(report)
    page.locator("#rule-table tbody tr").first.click()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("#rule-detail h3") == "Rule 2"
    page.evaluate(
        "addEventListener('keydown', (event) => window.cancelled = event.defaultPrevented)"
    )
    for key in "PageDown", "ArrowDown", "Home":
        page.keyboard.press(key)
        assert page.evaluate("cancelled") is False
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert (page.inner_text("#rule-detail h3"), page.evaluate("cancelled")) == ("Rule 3", True)


@pytest.mark.parametrize("name", ["report", "prognosis", "trial"])
def test_axe_finds_nothing_serious(visit, request, name):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = visit(request.getfixturevalue(name), width=1240 if name == "report" else 360)
    page.locator("details").evaluate_all("all => all.forEach(node => node.open = true)")
    for field in page.locator("input[data-column]").all()[:1]:
        field.fill("600")
    page.locator("#rule-table tbody tr").first.click()
    found = axe.run(page, options={"resultTypes": ["violations"], "preload": False}).response
    assert len(found["passes"]) > 20
    assert [(v["id"], v["nodes"][0]["html"]) for v in found["violations"]] == []


def test_a_phones_first_screen_names_every_class_and_says_which_have_no_finding(visit, undrawn):
    random = np.random.default_rng(0)
    kind = np.repeat(["adipose", "carcinoma", "connective", "fibrous", "gland", "mastopathy"], 20)
    marks = {name: random.normal(6.0 * (kind == name)) for name in ("adipose", "gland")}
    page = visit(undrawn(pd.DataFrame({**marks, "kind": kind}), "kind"), 375, 667)
    lines = page.locator("#classes li")
    assert [text.split()[0] for text in lines.all_inner_texts()] == sorted(set(kind))
    for text in lines.all_inner_texts():
        assert "20 of 120" in text
        assert "finding" in text
        assert ("No finding" in text) == (text.split()[0] not in marks)
    assert "The Brier score is summed over the classes" in page.inner_text("#classifier")
    assert sum(lines.last.bounding_box()[key] for key in ("y", "height")) < 667


def test_names_stay_text_and_nothing_leaves_a_phones_screen(visit, report):
    page = visit(report, width=360)
    page.locator("details").evaluate_all("all => all.forEach(node => node.open = true)")
    assert page.locator("script").count() == 2
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert "</script><script>alert(1)</script>" in page.inner_text("#terms")
    assert "<b>well</b>" in page.inner_text("#findings")
    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True] * 9
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def start_printing(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    # Only Chromium can be told to pretend, so the sheet's own media rules are switched.
    page.evaluate(
        """() => [...document.styleSheets[0].cssRules].filter(rule => rule.media).forEach(
            ({ media }) => media.mediaText = media.mediaText === "print" ? "all" : "not all")"""
    )


def test_a_print_is_complete_or_says_what_it_leaves_out(visit, undrawn):
    page = visit(undrawn(farm.load_dataset("wdbc"), "diagnosis", folds=2))
    page.fill("#search", "worst radius")
    page.locator("input[data-column]").first.fill("15")
    matching = page.inner_text("#shown").split(" of ")[1]
    assert not page.is_visible("#rules-left-out")
    start_printing(page)
    note = page.inner_text("#rules-left-out")
    assert "Filtered by search “worst radius”" in note
    assert f"This print has 12 of the {matching};" in note
    assert page.locator("#term-charts figure:visible").count() == 30
    for part in "#rules-left-out", "#classifier details table", "#risk .big", "#patient-form":
        assert page.is_visible(part)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("#term-charts figure").count() == 6
    assert page.locator("details[open]").count() == 0
