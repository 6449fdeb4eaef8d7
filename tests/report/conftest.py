import shutil
from collections import defaultdict
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from farm.report import page as report_page
from farm.report.page import write_report

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}


@pytest.fixture(scope="session")
def playwright():
    return pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="session", params=PROGRAMS)
def browser(request, playwright):
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)):
        pytest.skip(f"These tests need {request.param} on PATH.")
    with playwright.sync_playwright() as driver:
        how = {"args": QUIET} if request.param == "chromium" else {"channel": "moz-firefox"}
        browser = getattr(driver, request.param).launch(executable_path=program, **how)
        try:
            browser.new_context().close()
        except playwright.Error as error:
            pytest.skip(f"This Playwright cannot drive this {request.param}: {error}")
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page. Any console message, dialog or request from it fails the test."""
    context, faults = browser.new_context(offline=True), []

    def opened(path, width=1240, height=900):
        page, address = context.new_page(), path.as_uri()
        page.set_default_timeout(20_000)
        page.set_viewport_size({"width": width, "height": height})
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda fault: faults.append(fault))
        own = path.parent.as_uri(), "data:", "blob:"
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert not faults


@pytest.fixture(scope="session")
def clinic():
    """Every kind of column, with awkward names, gaps, identifiers and rare values."""
    random, n = np.random.default_rng(1), 500
    size, band, site = random.gamma(4, 5, n), random.integers(0, 5, n), random.integers(0, 3, n)
    marker = random.normal(size=n)
    odds = 0.15 * (size - 20) + 0.9 * (band - 2) + 2.5 * (site == 0) + 1.2 * marker - 1
    table = pd.DataFrame(
        {
            "patient id": [f"PX{70000 + 7 * row}" for row in range(n)],
            "</script><script>alert(1)</script>": size,
            "=age": [f"{30 + 10 * at}-{39 + 10 * at}" for at in band],
            "site": np.array(['<img src=x onerror="alert(2)">', "$\\left$", "__proto__"])[site],
            "marker": marker,
            "outcome": np.where(random.logistic(size=n) < odds, "relapse", "<b>well</b>"),
        }
    )
    for name in table.columns[1:-1]:
        table[name] = table[name].mask(random.random(n) < 0.06)
    table.loc[3, "site"], table.loc[4, "=age"], table.loc[5, "marker"] = "Zanzibar", "90-99", 77.123
    table.attrs["source"] = "/home/doctor/secret-ward.csv"
    return table


@pytest.fixture(scope="session")
def report(clinic, tmp_path_factory):
    write_report(
        clinic, path := tmp_path_factory.mktemp("report") / "clinic.html", "outcome", folds=3
    )
    return path


@pytest.fixture(scope="session")
def followed():
    """Times to three kinds of end, with an ordered stage, a rare site and two columns alike."""
    random, n = np.random.default_rng(2), 900
    age, stage = random.integers(30, 80, n), random.integers(0, 4, n)
    size, site = random.gamma(4, 7, n).round(), random.integers(0, 4, n)
    hazard = np.exp(0.04 * (age - 55) + 1.2 * (stage == 3) + (size > 30) - 1.1 * (site == 0))
    ends = random.exponential([90, 120, 400], (n, 3)) / np.c_[np.ones(n), hazard, np.ones(n)]
    table = pd.DataFrame(
        {
            "Age": age,
            "Stage": np.array(["local", "near", "far", "spread"])[stage],
            "scan": np.where(stage == 3, "lesions", "clear"),
            "size": size,
            "site": np.array(["north", "east", "south", "west"])[site],
            "months": ends.min(axis=1).round(3),
            "state": np.array(["alive", "died", "other cause"])[ends.argmin(axis=1)],
        }
    )
    table.loc[:1, "site"] = "Zanzibar"
    return table


@pytest.fixture(scope="session")
def about_columns():
    return {"cuts": {"size": [20, 30]}, "ordered": {"Stage": ["local", "near", "far", "spread"]}}


@pytest.fixture(scope="session")
def prognosis(followed, about_columns, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "prognosis.html"
    write_report(followed, path, "state", time="months", folds=3, **about_columns)
    return path


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """Sampling weights, several rows a woman, a horizon, and one woman's own site."""
    random, n = np.random.default_rng(3), 600
    table = pd.DataFrame({"age": random.integers(30, 80, n), "site": random.choice([*"ab"], n)})
    months = random.exponential(200 / np.exp((table["age"] > 62) + (table["site"] == "a")))
    table = table.assign(
        woman=table.index, share=random.uniform(1, 2, n), months=months.clip(1, 99)
    )
    table["state"] = np.where(months < 99, "died", "alive")
    table.loc[0, "site"] = "Zanzibar"
    rows = table.loc[[0] * 6 + [*range(1, n)] * 2]
    options = {"time": "months", "horizon": 60, "group": "woman", "sampling_weight": "share"}
    write_report(
        rows, path := tmp_path_factory.mktemp("report") / "survey.html", "state", **options
    )
    return path


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    random, n = np.random.default_rng(4), 1500
    choices = {"receptor": ["absent", "present"], "arm": ["placebo", "drug"], "site": [*"ab"]}
    table = pd.DataFrame({name: random.choice(labels, n) for name, labels in choices.items()})
    helped = (table["arm"] == "drug") & (table["receptor"] == "present")
    months = random.exponential(np.where(helped, 150, 50))
    table = table.assign(months=months.clip(1, 70), state=np.where(months < 70, "died", "alive"))
    path = tmp_path_factory.mktemp("report") / "trial.html"
    write_report(table, path, "state", time="months", treatment="arm")
    return path


@pytest.fixture(scope="session")
def without_plots():
    """They are the slow part of a page, and have tests of their own."""
    return partial(patch.object, report_page, "pictures", lambda _: defaultdict(lambda: "data:,"))


@pytest.fixture
def undrawn(tmp_path, without_plots):
    def write(table, target=None, **options):
        write_report(table, path := tmp_path / "page.html", target, **{"folds": 3, **options})
        return path

    with without_plots():
        yield write


@pytest.fixture
def written(undrawn):
    return lambda *given, **options: undrawn(*given, **options).read_text(encoding="utf-8")
