"""What several tests do on a page."""

from io import StringIO

import pandas as pd

ROWS = "#rule-table [data-place]"
OFFERED = """() => new Promise((resolve) => {
    const create = URL.createObjectURL;
    URL.createObjectURL = (blob) => (resolve(blob.text()), (URL.createObjectURL = create)(blob));
    document.getElementById("download").click();
})"""


def downloaded(page):
    """Playwright sees no download in a stock Firefox, so there the offered file is read."""
    if page.context.browser.browser_type.name == "firefox":
        return pd.read_csv(StringIO(page.evaluate(OFFERED)))
    with page.expect_download() as download:
        page.click("#download")
    return pd.read_csv(download.value.path())
