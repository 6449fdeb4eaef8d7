"""Where the table is among the rows of a file: below any title, above any totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from farm.data import cells, limits
from farm.data.formats.headers import heads_quantities, is_header, is_quantity, is_units, names_rows
from farm.data.formats.source import Options, Row
from farm.errors import FarmError
from farm.wording import listing, numbered_names

HEAD_ROWS, HEAD_CELLS = 200, 100_000  # the most that is looked at to find the layout
VOTERS = 500  # columns that are asked whether the first row is a header
FURTHER_HEADERS = 3
ROW_NAMES = "row names"


@dataclass
class Layout:
    names: list[str]
    start: int  # the first row of data
    spare: set[int] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)


def find_layout(rows: Sequence[Row], options: Options) -> Layout:
    """Find the names, and where the data begin, in the first rows that `skip_rows` leaves."""
    places = [at for at, row in enumerate(rows) if filled(row)]
    if not places:
        raise FarmError("it has no rows.")
    limits.check_columns(max(len(rows[at]) for at in places))
    notices = []
    titles = _count_titles([rows[at] for at in places]) if options.skip_rows is None else 0
    if titles:
        above = rows[places[titles - 1]]
        notices.append(skipped("above", [rows[at] for at in places[:titles]]))
        places = places[titles:]
    first, *body = ([cells.tidy(cell) for cell in rows[at]] for at in places)
    width = _usual_length(body or [first])
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    # R's write.table leaves the row names without a heading.
    if len(first) == width - 1 and any(columns[-1]) and names_rows(columns[0]):
        first = ["", *first]
        notices.append("The header is one name short, so the first column is taken for row names.")

    if not (is_header(first[:VOTERS], columns) if options.header is None else options.header):
        if options.header is None:
            notices.append(f"The file has no header, so its columns are col1 to col{width}.")
        spare = set(range(width - _blank_at_end([first, *body], width), width))
        return Layout(numbered_names(width), places[0], spare, notices)

    start = places[0] + 1
    further = 0
    while further < min(FURTHER_HEADERS, len(body) - 2) and is_units(
        body[further], [column[further + 1 :] for column in columns]
    ):
        further += 1
    if further:
        notices.append(skipped("in", body[:further], "as units or a second header"))
        start = places[further] + 1
    named = max(at for at, name in enumerate(first) if name) + 1 if any(first) else 0
    given = first[:named] + [""] * (min(width, len(first)) - named)
    if (
        titles and len(above) == len(first) and filled(above) > 1
    ):  # a heading that spans two rows is in the upper one
        given = [name or upper for name, upper in zip(given, above, strict=False)]
    if not given[0] and columns and names_rows(columns[0]):
        given[0] = ROW_NAMES
    spare = {at for at, name in enumerate(given) if not name}
    return Layout(unique_names(given, notices), start, spare, notices)


def unique_names(given: Row, notices: list[str]) -> list[str]:
    """Number the names that are blank, and those that come again: x, x (2), x (3)."""
    wanted = [name or f"col{at + 1}" for at, name in enumerate(map(cells.tidy, given))]
    taken, seen = set(wanted), Counter[str]()
    names = []
    for name in wanted:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    if changed := [new for old, new in zip(wanted, names, strict=True) if old != new]:
        notices.append(f"Numbered repeated column names: {listing(changed, len(changed))}.")
    return names


def skipped(where: str, rows: Sequence[Row], why: str = "") -> str:
    texts = [repr(" ".join(" ".join(row).split())[:40]) for row in rows if filled(row)]
    return (
        " ".join(f"Skipped {where} the table {why}".split()) + f": {listing(texts, len(texts), 3)}."
    )


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell and not cell.isspace())


def _usual_length(rows: Sequence[Row]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda entry: entry[::-1])[0]


def _count_titles(rows: Sequence[Row]) -> int:
    """Titles, comments and group headings fill less of the table's width than its header."""
    counts = sorted(map(filled, rows))
    full, width = counts[len(counts) * 3 // 4], _usual_length(rows)

    fullest = next(at for at, row in enumerate(rows) if filled(row) >= full)
    below = (row[:VOTERS] for row in rows[fullest + 1 : fullest + 21] if len(row) == width)
    if fullest and heads_quantities(rows[fullest], list(zip(*below, strict=True))):
        return fullest

    def is_title(row: Row) -> bool:
        # One such line of the table's width is a header, but cBioPortal has four above it.
        if row[0].startswith("#") and (
            len(row) != width or rows[min(1, len(rows) - 1)][0][:1] == "#"
        ):
            return True
        blank_corner = not row[0].strip() and filled(row) == len(row) - 1
        return 2 * filled(row) <= full and not blank_corner

    at = next((at for at, row in enumerate(rows) if not is_title(row)), 0)
    row = rows[at]
    # Above a header anything is a title. Above data, a full-width row may be data with gaps.
    if not any(map(is_quantity, row)) and not _recurs(row, rows[at + 1 :]):
        return at
    return next((above for above in range(at) if len(rows[above]) >= width), at)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    return any(
        cell.strip() and cell == other
        for later in below
        for cell, other in zip(row, later, strict=False)
    )


def _blank_at_end(rows: Sequence[Row], width: int) -> int:
    used = (at for at in reversed(range(width)) if any(any(row[at : at + 1]) for row in rows))
    return width - 1 - next(used, 0)
