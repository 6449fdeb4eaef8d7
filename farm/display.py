"""How results look in a notebook."""

from html import escape

import pandas as pd

_STYLE = "<style>.farm-table :is(td, th) {text-align: left}</style>"


def notebook_html(summary: str, frame: pd.DataFrame, *, index: bool = True) -> str:
    """A sentence above a table. Both escape the user's text."""
    table = frame.to_html(index=index, na_rep="", max_rows=200, border=0, classes="farm-table")
    return f"{_STYLE}<p>{escape(summary)}</p>{table}"
