"""Judge a row by the columns below it: is it names, units or data?"""

import re
from collections.abc import Sequence
from itertools import pairwise

from farm.data import cells
from farm.data.formats.source import Row
from farm.data.numerals import numeral
from farm.errors import FarmError
from farm.wording import listing

_UNIT = re.compile(r"|-+|[(\[].*[)\]]")


def is_header(first: Row, columns: Sequence[Row]) -> bool:
    """Compare each cell of the first row with the column below it."""
    if not columns:
        return not any(map(is_quantity, first))
    words = numbers = familiar = novel = 0
    for cell, column in zip(first, columns, strict=False):
        if _is_missing(cell):
            continue
        if holds_quantities(column):
            numbers += is_quantity(cell)
            words += not is_quantity(cell)
        elif cell in column:
            familiar += 1
        elif not (is_quantity(cell) and all(map(_is_missing, column))):
            novel += 1
    if words and words + novel >= numbers + familiar:
        return True
    if familiar:
        return not (words or numbers) and novel > familiar
    if not numbers or _counts_up(first, columns):
        return True
    if words:
        raise FarmError(
            f"its first row ({listing(first, len(first))}) could be names or data. "
            "Say which with --header or --no-header."
        )
    return False


def _counts_up(first: Row, columns: Sequence[Row]) -> bool:
    """Whether numbers head the columns, as 1, 2, 3 or years do, and not as values would."""
    headings = [(cells.number(cell), column) for cell, column in zip(first, columns, strict=False)]
    values = [value for value, _ in headings if value is not None]
    if len(values) > 4 and set(values) == {min(values) + step for step in range(len(values))}:
        # Samples' numbers, in any order, unless the next row has them too, as scores would.
        following = {cells.number(column[0]) for value, column in headings if value is not None}
        if len(following | set(values)) > 1.5 * len(values):
            return True
    if len(values) < 3 or any(left >= right for left, right in pairwise(values)):
        return False
    strange = 0
    for value, column in headings:
        below = [each for each in map(cells.number, column) if each is not None]
        if value is not None:
            spread = max(below) - min(below) if below else 0
            strange += not below or not min(below) - spread <= value <= max(below) + spread
    if values == list(range(len(values))) or values == list(range(1, len(values) + 1)):
        fractions = any("." in cell for column in columns for cell in column)
        return len(values) > 4 or fractions or (strange > 0 and len(columns[0]) > 4)
    return len(columns[0]) > 4 and 2 * strange > len(values)


def heads_quantities(row: Row, columns: Sequence[Row]) -> bool:
    """Whether the row has a word above each column of quantities, of which there are several."""
    above = [cell for cell, column in zip(row, columns, strict=False) if holds_quantities(column)]
    return len(above) > 1 and not any(_is_missing(cell) or is_quantity(cell) for cell in above)


def is_units(row: Row, columns: Sequence[Row]) -> bool:
    """Whether the row below the header holds units, or a second name for each column."""
    if len(row) != len(columns) or len(row) < 2 or any(map(is_quantity, row)):
        return False
    if heads_quantities(row, columns):
        return True
    pairs = [(cell, holds_quantities(column)) for cell, column in zip(row, columns, strict=True)]
    units = any(numeric and cell.casefold() not in cells.MISSING for cell, numeric in pairs)
    if not units or all(numeric or _UNIT.fullmatch(cell) for cell, numeric in pairs):
        return units
    # A patient with a word among numbers would still share some category with another.
    new = [
        bool(cell) and cell not in column
        for (cell, numeric), column in zip(pairs, columns, strict=True)
        if not numeric and 3 * len(set(column)) < len(column)
    ]
    return len(new) > 1 and all(new)


def names_rows(column: Row) -> bool:
    measured = any(cells.number(cell) is not None and not cell.isdigit() for cell in column)
    return all(column) and len(set(column)) == len(column) and not measured


def holds_quantities(column: Row) -> bool:
    known = [cell for cell in column[:20] if not _is_missing(cell)]
    return 3 * sum(map(is_quantity, known)) > 2 * len(known)


def _is_missing(text: str) -> bool:
    return text.casefold() in cells.MISSING or text.casefold() in cells.NO_NUMBER


def is_quantity(text: str) -> bool:
    text = text.strip()
    spelt = cells.number(text) is not None or cells.midpoint(text) is not None
    return spelt or cells.is_date(text) or numeral(text) is not None
