"""Baskets: one a line."""

from collections.abc import Iterable

from farm.data.formats.parsing import Dialect
from farm.data.formats.unpacking import Input, reading
from farm.errors import FarmError
from farm.notices import progress
from farm.saving.atomic import FilePath

LINES_PER_REPORT = 50_000


def read_baskets(path: FilePath, *, encoding: str | None = None) -> list[list[str]]:
    """Items are separated by commas, semicolons or tabs or, in a file with none, by spaces.

    A blank line is no basket. An item that is repeated in a basket counts once.
    """
    with reading(path):
        file = Input(path, encoding)
        with file.text() as text:
            start = text.lines(1 << 18).decode()
        if "\0" in start:
            raise FarmError("it is not text. Baskets are read from a file with one on each line.")
        delimiter = max(",;\t", key=start.count)
        items: dict[str, str] = {}  # one object for each item keeps memory small
        baskets: list[list[str]] = []
        with file.text() as text:
            rows: Iterable[Iterable[str]]
            if delimiter in start:
                rows = (map(str.strip, row) for _, row in Dialect(delimiter).records(text))
            else:
                rows = (line.split() for line in text)
            for row in rows:
                distinct = dict.fromkeys(filter(None, row))
                if distinct:
                    baskets.append(list(map(items.setdefault, distinct, distinct)))
                    if len(baskets) % LINES_PER_REPORT == 0:
                        progress("Reading", int(1000 * text.done), 1000)
        if not baskets:
            raise FarmError("it has no baskets.")
    progress("Reading", 1000, 1000)
    return baskets
