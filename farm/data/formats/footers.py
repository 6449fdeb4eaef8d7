"""Totals and notes below a table."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from farm.data import cells
from farm.data.formats.headers import holds_quantities, is_quantity
from farm.data.formats.layout import VOTERS, filled
from farm.data.formats.source import Row
from farm.data.numerals import numeral

FOOTER_ROWS = 12
_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    **dict.fromkeys(["total", "totals", "sum", "summe", "gesamt"], np.sum),
    **dict.fromkeys(["mean", "average"], np.mean),
    "median": np.median,
    "sd": lambda values: values.std(ddof=1),
}
_LABEL = re.compile(rf"(?:grand )?({'|'.join(_STATISTICS)}):?", re.I | re.A)


def count_footer(rows: Sequence[Row], width: int, longer: Callable[[], Sequence[Row]]) -> int:
    """How many of these last rows are totals or notes, or blank.

    `longer` gives them with as many rows above as are at hand, to check a total against.
    """
    count, longer = 0, cache(longer)
    for at in reversed(range(len(rows))):
        texts = [text for cell in rows[at] if (text := cell.strip())]
        if not texts:
            continue
        labelled = width > 1 and _LABEL.fullmatch(texts[0]) and all(map(is_quantity, texts[1:]))
        above = {cell.strip() for row in rows[:at] for cell in row[:VOTERS]}
        lone = width > 1 and len(texts) == 1 and not is_quantity(texts[0])
        fence = texts[0].startswith(("#", "```")) and len(rows[at]) < width
        note = lone and (len(rows[at]) == 1 or texts[0].count(" ") > 1) and texts[0] not in above
        if not (fence or note or (labelled and _is_summary(rows[at][:width], longer(), width))):
            break
        count = len(rows) - at
    return count


def _is_summary(row: Row, rows: Sequence[Row], width: int) -> bool:
    """`SD` is also stable disease, and `total` a mastectomy."""
    place, label = next((at, cell.strip()) for at, cell in enumerate(row) if cell.strip())
    rows = [other for other in rows if len(other) >= width and filled(other)]
    data = [other for other in rows if not _LABEL.fullmatch(other[place].strip())]
    column = [other[place].strip() for other in data]
    names_rows = len(set(column)) == len(column) > cells.FEW_VALUES
    if len(row) < width or not any(column) or names_rows or holds_quantities(column):
        return True  # no category could stand there
    statistic = _STATISTICS[_LABEL.sub(r"\1", label).lower()]
    fits = [
        any(_fits(cell, [other[at] for other in data], statistic, mark) for mark in ".,")
        for at, cell in enumerate(row[:VOTERS])
        if at > place and cell.strip()
    ]
    return 2 * sum(fits) >= len(fits) > 0


def _fits(cell: str, column: Row, statistic: Callable[[np.ndarray], float], mark: str) -> bool:
    spelt = (numeral(text.strip()) for text in [cell, *column])
    numbers = np.array([float(each.plain(mark)) if each else np.nan for each in spelt])
    value, values = numbers[0], numbers[1:][np.isfinite(numbers[1:])]
    if len(values) < 2:
        return False
    with np.errstate(all="ignore"):
        expected = statistic(values)
        # The rows at hand may be only the last of many.
        beyond = statistic is np.sum and values.min() >= 0 and value >= expected > values.max()
        return bool(beyond or abs(value - expected) <= values.std() / 10)
