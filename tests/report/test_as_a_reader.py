"""What a reader could misread or fail to find, and that each figure agrees with its neighbours."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from browsing import ROWS, downloaded
from page_text import words

import farm


@pytest.fixture(scope="session")
def ward(tmp_path_factory, without_plots):
    """Names within names, a count from 1, a category with a few ill, and an unrelated cohort."""
    random, n = np.random.default_rng(0), 400
    table = pd.DataFrame(
        {
            "DA": random.normal(size=n),
            "A/DA": random.normal(size=n),
            "worst area, left and right": random.normal(size=n),
            "nodes": random.geometric(0.1, n),
            "habit": random.choice(["smoker", "non-smoker", "ex-smoker"], n),
            "grade": np.where(np.arange(n) < 21, "III", random.choice(["I", "II"], n)),
        }
    )
    odds = table.iloc[:, :3].sum(axis=1) + 0.1 * table["nodes"] + 2 * (table["habit"] == "smoker")
    table["y"] = np.where(random.logistic(size=n) < odds - 2, "ill", "well")
    table.loc[:20, "y"] = ["ill"] * 4 + ["well"] * 17
    cohort = table.assign(y=random.permutation(table["y"].to_numpy()), habit="smoker")
    with without_plots():
        path = tmp_path_factory.mktemp("report") / "ward.html"
        farm.write_report(table, path, "y", positive="ill", folds=2, validate=cohort)
    return path


def numbers(pattern, text):
    return [float(number.replace(",", "")) for number in re.search(pattern, text, re.S).groups()]


def test_a_model_that_fails_in_the_other_cohort_gives_no_risk_without_an_alert(visit, ward, report):
    page = visit(ward)
    assert "In the other cohort this model did not clearly" in page.inner_text("#patient .card")
    assert "not clearly better than chance" in page.inner_text("#findings")
    assert 'id="doubt"' not in report.read_text(encoding="utf-8")


def test_the_form_says_how_it_read_a_value_and_when_it_guesses(visit, ward):
    page, nodes = visit(ward), "[data-column=nodes]"
    for typed, said in [
        ("20+", "20+ was read as 20."),
        (">3", ">3 was read as 3.5."),
        ("0", "0 is outside the usual 1 to"),
        ("1,200", "A comma could mark thousands or decimals"),
    ]:
        page.fill(nodes, typed)
        assert said in page.inner_text("#patient")
    page.fill(nodes, "3,5")
    assert page.locator("#risk .alert").count() == 0
    assert re.fullmatch(r"A guess: about \d+%", page.inner_text("#risk .big"))
    assert not re.search(r"\.\d%", page.inner_text("#risk"))
    for field in page.locator("input[data-column]").all():
        field.fill("1")
    assert re.fullmatch(r"\d+\.\d%", page.inner_text("#risk .big"))


def test_the_risk_card_says_of_what_and_by_when(visit, prognosis):
    page = visit(prognosis)
    page.fill("[data-column=Age]", "60")
    when = re.search(r"by the time “months” reaches \d+", page.inner_text("#finding-1"))[0]
    assert page.inner_text("#risk h3") == f"Predicted risk that state is died, {when}"


def test_validation_gives_whole_patients_and_labels_its_shares(visit, ward):
    page = visit(ward)
    counts = re.findall(r"(\d+) of (\d+), (\d+)%", page.inner_text("#replication"))
    assert len(counts) > 2
    for cases, covered, share in np.array(counts, float):
        assert share == pytest.approx(100 * cases / covered, abs=0.5)
    assert "100% are 'smoker'" in page.inner_text("#shifts")


def test_events_by_a_horizon_are_told_from_those_of_all_follow_up(visit, survey):
    page = visit(survey)
    [early] = numbers(r"(\d+) events .* by the time “months” reaches 60", page.inner_text("header"))
    [every] = numbers(r"died\s+(\d+)", text := page.inner_text("#data"))
    assert early < every
    assert f"These are of all follow-up. Elsewhere, only the {early:.0f} events by" in text


def test_a_search_finds_the_rules_meant(visit, ward):
    page = visit(ward)
    every = downloaded(page)["antecedent"]
    for query, pattern in [
        ("DA", "(?:^|AND )DA is"),
        ("a/da low", "A/DA is Low"),
        ("smoker", "habit is smoker"),
        ("right high", "right is High"),
        ("worst area, left and right", "worst area"),
    ]:
        page.fill("#search", query)
        wanted = every[every.str.contains(pattern)].tolist()
        assert downloaded(page)["antecedent"].tolist() == wanted != []
    page.fill("#search", "")
    copies = [
        *enumerate(page.locator(ROWS).all_inner_texts()),
        (0, page.inner_text("#finding-1 p")),
    ]
    assert any("worst area" in text and "AND" in text for _, text in copies)
    for place, text in copies:
        page.fill("#search", text.replace("\n", " "))
        assert page.locator(f'{ROWS}[data-place="{place}"]').count() == 1


def test_a_bound_keeps_a_rule_that_is_shown_as_it(visit, report):
    page = visit(report)
    rates = page.locator(f"{ROWS} td:nth-child(3)").all_inner_texts()
    for place, rate in enumerate(rates):
        page.fill("#bound", rate)
        assert page.locator(f'{ROWS}[data-place="{place}"]').count() == 1


def test_the_table_says_how_many_rules_it_leaves_out(visit, report, clinic):
    page, search = visit(report), farm.mine(clinic, "outcome").provenance
    [size] = numbers(r"of ([\d,]+)", page.inner_text("#shown"))
    said = numbers(r"lists ([\d,]+) of the ([\d,]+) rules", page.inner_text("#rules"))
    assert said == [size, search.found - search.pruned]
    assert (
        numbers(r"the ([\d,]+) rules that qualified, (\d+)", page.inner_text("#methods"))
        == said[::-1]
    )


def top(page, selector):
    return page.locator(selector).first.bounding_box()["y"]


def test_next_and_back_and_a_phones_card_keep_the_readers_place(visit, report):
    page = visit(report, 390, 700)
    (link := page.locator("[data-rule]").last).scroll_into_view_if_needed()
    before = pytest.approx(page.evaluate("scrollY"), abs=1)
    link.click()
    page.evaluate("history.back()")
    for _ in range(50):  # the browser scrolls back in its own time
        if page.evaluate("scrollY") != before:
            page.wait_for_timeout(100)
    assert page.evaluate("scrollY") == before
    page.click("#next")
    assert 0 < top(page, ROWS) < 350
    (row := page.locator(ROWS).nth(1)).click()
    assert page.inner_text("#rule-detail h3") == "Rule 14"
    assert (
        0 < top(page, "#rule-detail") - row.bounding_box()["y"] - row.bounding_box()["height"] < 20
    )
    page.click("#previous")
    assert page.inner_text("#rule-detail h3") == "Rule 1"


def test_findings_are_in_order_and_a_category_has_its_size(visit, ward):
    page = visit(ward)
    firsts = page.locator(".patterns .card > p:first-child").all_inner_texts()
    assert [int(text.split(".")[0]) for text in firsts] == list(range(1, len(firsts) + 1))
    labels = page.locator("#term-charts figure", has_text="grade").locator("g text")
    assert labels.all_text_contents()[-2:] == ["III", "≈ 20 cases"]


def test_a_histogram_has_the_limits_of_the_rule_beside_it(visit, prognosis):
    page = visit(prognosis)
    page.fill("#search", "age is high")
    [least] = numbers(r"Age is High \((\d+) or more", page.inner_text("#rule-detail"))
    assert f"≥ {least:.0f}" in page.locator("#rule-detail figure", has_text="Age").text_content()


def picture(image):
    return base64.b64decode(image.get_attribute("src").split(",")[1]).decode()


@pytest.mark.parametrize("name", ["prognosis", "trial"])
def test_a_forest_plot_can_be_read_on_a_phone(visit, request, name):
    page = visit(request.getfixturevalue(name), width=390)
    drawing = picture(image := page.get_by_alt_text("Forest plot"))
    [points] = numbers(r'width="([\d.]+)pt"', drawing)
    smallest = min(map(float, re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", drawing)))
    assert smallest * image.bounding_box()["width"] / points > 8
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def drawn_risks(drawing):
    """Of the two curves, where they cross the dotted line, which runs from 0% to 102%."""
    paths = re.findall(r'<path d="([^"]*)" clip-path[^>]*stroke-width: ([\d.]+)', drawing)
    lines = {width: [] for _, width in paths}
    for path, width in paths:
        lines[width].append(np.array(re.findall(r"([\d.]+) ([\d.]+)", path), float).T)
    [((horizon, _), (bottom, highest))] = lines["0.8"]
    heights = np.array([np.interp(horizon, *curve) for curve in lines["1.5"]])
    return 1 - 1.02 * (bottom - heights) / (bottom - highest)


def test_each_findings_risks_and_ratio_are_those_of_its_drawn_curves(visit, survey):
    page = visit(survey)
    cards, images = (
        page.locator(".patterns .card").all_inner_texts(),
        page.get_by_alt_text("Curves for"),
    )
    assert cards
    for at, card in enumerate(cards):
        risks = drawn_risks(drawing := picture(images.nth(at)))
        printed = numbers(r"Risk (\d+)%.*the rest\s+(\d+)%", card)
        assert 100 * risks == pytest.approx(printed, abs=0.501)
        assert re.search(r"Risk (.*?\))", card)[1] in drawing  # with its interval
        [ratio], hazards = numbers(r"Hazard ratio ([\d.]+)", card), -np.log1p(-risks)
        assert hazards[0] / hazards[1] == pytest.approx(ratio, rel=0.1)
        assert re.search(r"Hazard ratio (.*?\))", card)[1] in picture(
            page.get_by_alt_text("Forest plot")
        )


def test_a_treatments_ratios_are_those_of_its_drawn_curves(visit, trial):
    page = visit(trial)
    card = page.inner_text("#finding-1")
    ratios = numbers(r"Hazard ratio ([\d.]+) .*?against ([\d.]+)", card)
    inside, outside = (
        drawn_risks(picture(page.get_by_alt_text(f"Curves by arm {where} finding 1")))
        for where in ("in", "outside")
    )
    printed = numbers(r"Treated: .*?risk (\d+)%.*?\nControl: .*?risk (\d+)%", card)
    assert 100 * inside == pytest.approx(printed, abs=0.501)
    hazards = -np.log1p(-np.array([inside, outside]))
    assert hazards[:, 0] / hazards[:, 1] == pytest.approx(ratios, rel=0.1)
    assert f"Effect {ratios[0]:.2f}" in page.inner_text("#rule-detail")


def test_what_to_expect_has_the_librarys_interval(report, clinic):
    first = farm.mine(clinic, "outcome").reported()[0]
    figures = (100 * first[f"corrected_rate{end}"] for end in ("", "_low", "_high"))
    expected = "Expect about {:.0f}% ({:.0f} to {:.0f}) in new patients".format(*figures)
    assert expected in words(report.read_text(encoding="utf-8"))


def test_weights_and_groups_are_told_and_one_patients_category_is_hidden(survey):
    text = words(raw := survey.read_text(encoding="utf-8"))
    for phrase in "weighted cases", "Kish's", "belong to 600 groups by “woman”", "were widened":
        assert phrase in text
    assert "frequency weight" not in text
    assert "Zanzibar" not in raw


def test_a_wide_tables_page_has_its_pair_and_says_that_pairs_were_screened(written, monkeypatch):
    monkeypatch.setattr("farm.discovery.screening.beyond_budget", lambda *_: True)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.choice([*"ab"], (300, 6))).add_prefix("g")
    table["g5"] = random.normal(size=300)
    is_ill = (table["g1"] == table["g2"]) ^ (random.random(300) < 0.1)
    text = words(written(table.assign(y=np.where(is_ill, "ill", "well")), "y", folds=2))
    assert re.search(r"1\. If g[12] is . and g[12] is", text)
    assert "Every pair of the 6 columns was first screened" in text
    assert "the rules that are compared have one condition" in text
