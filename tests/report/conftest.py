import shutil

import numpy as np
import pandas as pd
import pytest

from farm.report.page import write_report

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("The page's tests need chromium on PATH.")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield (browser := driver.chromium.launch(executable_path=chromium, args=QUIET))
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page. Any console message, dialog or request from it fails the test."""
    context, faults = browser.new_context(offline=True), []

    def opened(path, width=1240):
        page, address = context.new_page(), path.as_uri()
        page.set_default_timeout(20_000)
        page.set_viewport_size({"width": width, "height": 900})
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda fault: faults.append(fault))
        own = address, "data:", "blob:"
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
