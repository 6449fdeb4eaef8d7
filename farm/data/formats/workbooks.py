"""Excel workbooks: one sheet, or several joined on their identifier."""

import io
import re
import shlex
import zipfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial, reduce
from itertools import islice, product

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from farm.data.formats import layout
from farm.data.formats.layout import FOOTER_ROWS, Layout, count_footer, names_rows
from farm.data.formats.parsing import Typing
from farm.data.formats.source import LONG_CELL, MAX_CELL, Block, Options, Row, Source, unique_names
from farm.data.formats.unpacking import Input, check_packing
from farm.errors import FarmError, suggestion
from farm.schema.cells import MISSING, label_of, numeral, tidy
from farm.schema.spelling import identifier_places
from farm.wording import as_names

Area = tuple[tuple[int, int], tuple[int, int]]  # the row and column of two corners

MAX_WORKBOOK = 1_000_000_000  # bytes, unpacked
MAX_SHEET = 20_000_000  # cells
BLOCK_CELLS = 500_000
TOP_ROWS = 10  # that may hold the names of a sheet that is not read
_EXTENT = re.compile(rb'dimension ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')


@dataclass
class _Table:
    """What one sheet holds, or several that were joined."""

    sheets: list[str]
    found: Layout
    height: int
    head: Sequence[Row]  # the first of the rows
    rows: Callable[[], Iterator[Row]]

    def columns(self) -> dict[str, Row]:
        """By name, without those that have neither a name nor a value."""
        columns = enumerate(zip(*self.rows(), strict=True))
        names, spare = self.found.names, self.found.spare
        return {names[at]: cells for at, cells in columns if at not in spare or any(cells)}


def open_workbook(file: Input, options: Options) -> Source:
    notices: list[str] = []
    with _opened(file) as book:
        sheets = _named_sheets(book, as_names(options.sheet)) or [_largest_sheet(book, notices)]
    table = reduce(partial(_joined, notices), (_table(sheet, options, notices) for sheet in sheets))
    found, width = table.found, len(table.found.names)
    typing = Typing(width, ".", options.missing)
    typing.text.update(found.spare)
    typing.learn(table.head)

    def blocks() -> Iterator[Block]:
        rows, size, done = table.rows(), max(1, BLOCK_CELLS // width), 0
        while some := list(islice(rows, size)):
            done = done + size if len(some) == size else table.height
            yield Block(typing.columns(some), done / table.height)

    source = Source(found.names, blocks, typing.text, spare=found.spare, notices=notices)
    found.declare(source)
    if len(book.sheet_names) > len(sheets):
        source.attrs["sheets"] = table.sheets
    return source


def refuse_if_elsewhere(file: Input, read: Sequence[str], absent: Sequence[str]) -> None:
    """Name the sheet that has one of these columns, which the sheets that were `read` lack."""
    with _opened(file) as book:
        others = [_load(book, name) for name in _titles(book) if name not in read]
    for sheet, name in product(others, absent):
        top = (cell for row in sheet.to_python(nrows=TOP_ROWS) for cell in row)
        if tidy(name).casefold() in {label_of(cell).casefold() for cell in top}:
            both = [*read, sheet.name]
            raise FarmError(
                f"There is no column {name!r} in sheet {' or '.join(map(repr, read))}, but sheet "
                f"{sheet.name!r} has it. To join them on their identifier, pass "
                f"{' '.join(f'--sheet {shlex.quote(title)}' for title in both)} (sheet={both})."
            )


@contextmanager
def _opened(file: Input) -> Iterator[CalamineWorkbook]:
    content = io.BytesIO(file.content())
    if file.head.startswith(b"PK"):
        _check_unpacked(content, file.size)
    try:
        content.seek(0)
        yield CalamineWorkbook.from_filelike(content)
    except MergedCellsNotSupported as error:  # read without them, they would pass for gaps
        raise FarmError("it is an OpenDocument workbook. Save it as .xlsx or CSV.") from error
    except CalamineError as error:
        raise FarmError(
            f"it is not a workbook that can be opened ({error}). Remove any password."
        ) from error


def _head_rows(width: int) -> int:
    return max(8, min(layout.HEAD_ROWS, layout.HEAD_CELLS // max(1, width)))


def _table(sheet: CalamineSheet, options: Options, notices: list[str]) -> _Table:
    _check_extent(sheet.height, sheet.width)
    if not sheet.height:
        raise FarmError(f"sheet {sheet.name!r} has no rows.")
    skip = options.skip_rows or 0
    head = [row for _, row in islice(_rows(sheet, skip), _head_rows(sheet.width))]
    found = layout.find_layout(head, options)
    notices += found.notices
    width, written = len(found.names), options.places_as_written(found.names) - found.spare

    def rows() -> Iterator[list[str]]:
        body = islice(_rows(sheet, skip, written), found.start, None)
        # The last rows wait, so that a total has rows to be checked against.
        held = deque[tuple[list[str], list[str]]]()
        for row in _unmerged(body, sheet.merged_cell_ranges, (sheet.start or (0, 0))[1]):
            held.append(row)
            if len(held) > 2 * BLOCK_CELLS // width + FOOTER_ROWS:
                yield held.popleft()[1]
        stored = [row for row, _ in held]
        if footer := count_footer(stored[-FOOTER_ROWS:], width, lambda: stored):
            notices.append(layout.skipped("below the table", stored[-footer:]))
        yield from (row for _, row in islice(held, len(held) - footer))

    return _Table([sheet.name], found, sheet.height, head[found.start :], rows)


def _joined(notices: list[str], first: _Table, other: _Table) -> _Table:
    """Each row of the first table, beside the row of the other that has its identifier."""
    ours, theirs = first.columns(), other.columns()
    title, both = other.sheets[0], f"sheets {first.sheets[0]!r} and {other.sheets[0]!r}"
    ours_by_name = {name.casefold(): name for name in ours}
    shared = {name: same for name in theirs if (same := ours_by_name.get(name.casefold()))}
    named = [name for name in shared if identifier_places([name])]
    unique = [n for n in shared if names_rows(theirs[n]) and names_rows(ours[shared[n]])]
    if not (keys := [name for name in named if name in unique] or named or unique):
        raise FarmError(
            f"{both} share no identifier. Give its column one name in both, such as ID."
        )
    on, row_of = " and ".join(map(repr, keys)), dict[tuple[str, ...], int]()
    for row, key in enumerate(_keys(theirs[name] for name in keys)):
        if key and row_of.setdefault(key, row) != row:
            raise FarmError(
                f"sheet {title!r} has {on} {' '.join(key)} in rows {row_of[key] + 1:,} and "
                f"{row + 1:,}, so a join would multiply rows. Keep one row for each, or name that "
                "sheet first: only the first may repeat an identifier."
            )
    matches = [row_of.get(key, -1) for key in _keys(ours[shared[name]] for name in keys)]
    if not (used := set(matches) - {-1}):
        raise FarmError(f"{both} have no {on} in common. Spell it the same way in both.")
    notices.append(
        f"Joined {both} on {on}: {len(matches) - matches.count(-1):,} of {len(matches):,} rows "
        "have a match."
    )
    if unused := len(theirs[keys[0]]) - len(used):
        notices.append(f"Left out {unused:,} of the rows of {title!r}, which match none.")
    names, columns = list(ours), list(ours.values())
    for name, column in theirs.items():
        cells = [column[row] if row >= 0 else "" for row in matches]
        if name in shared:
            pairs = zip(cells, ours[shared[name]], strict=True)
            if all(not cell or tidy(cell) == tidy(same) for cell, same in pairs):
                continue
            notices.append(f"{name!r} differs between {both}; the second is '{name} ({title})'.")
        names.append(f"{name} ({title})" if name in shared else name)
        columns.append(cells)
    rows = list(zip(*columns, strict=True))
    found = Layout(unique_names(names, notices), 0)
    return _Table(
        [*first.sheets, title], found, len(rows), rows[: _head_rows(len(names))], rows.__iter__
    )


def _keys(columns: Iterable[Row]) -> Iterator[tuple[str, ...]]:
    """Each row's identifier, which is empty if any part of it is missing."""
    for parts in zip(*(map(tidy, column) for column in columns), strict=True):
        yield parts if MISSING.isdisjoint(map(str.casefold, parts)) else ()


def _unmerged(
    rows: Iterable[tuple[int, list[str]]], areas: Sequence[Area], left: int
) -> Iterator[tuple[list[str], list[str]]]:
    """Each numbered row as it is stored, and with the value in every cell that it covers.

    `left` is the sheet's column at which rows start. An area that starts above them is a heading.
    """
    waiting = sorted(areas, reverse=True)
    covering: list[tuple[int, range, str]] = []
    for number, row in rows:
        while waiting and waiting[-1][0][0] <= number:
            (top, first), (bottom, last) = waiting.pop()
            places = range(first - left, min(last - left + 1, len(row)))
            whole_width = len(places) == len(row) > 1  # a subheading
            if top == number and places and first >= left and not whole_width:
                covering.append((bottom, places, row[places[0]]))
        covering = [area for area in covering if area[0] >= number]
        spread = row.copy() if covering else row
        for _, places, value in covering:
            spread[places.start : places.stop] = [value] * len(places)
        yield row, spread


def _rows(
    sheet: CalamineSheet, skip: int, written: Collection[int] = ()
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its number."""
    for number, cells in islice(enumerate(sheet.iter_rows()), skip, None):
        row = [_text(cell) for cell in cells]
        for at in written:
            row[at] = label_of(cells[at]) if isinstance(cells[at], float) else row[at]
        if layout.filled(row):
            yield number, row


def _text(cell: object) -> str:
    if isinstance(cell, str):
        if len(cell) > MAX_CELL:
            raise FarmError(f"it has {LONG_CELL}.")
        return cell
    if isinstance(cell, timedelta):
        return f"{_text(cell / timedelta(days=1))} days"
    text = repr(cell).removesuffix(".0") if type(cell) is float else label_of(cell)
    # The number 1.234 must not pass for a thousand and more, as the text 1.234 could.
    doubtful = text[-4:-3] == "." and (spelt := numeral(text)) and spelt.ambiguous
    return text + "0" if doubtful else text


def _titles(book: CalamineWorkbook) -> dict[str, bool]:
    """Each worksheet's name, and whether it is visible."""
    sheets = (sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
    return {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in sheets}


def _load(book: CalamineWorkbook, title: str) -> CalamineSheet:
    return book.get_sheet_by_name(title, load_merged_cells=True)


def _named_sheets(book: CalamineWorkbook, wanted: Sequence[str]) -> list[CalamineSheet]:
    """Commas separate names, except in a text that is itself a sheet's name."""
    titles = _titles(book)
    known = {str(number): title for number, title in enumerate(titles, 1)}
    known |= {title.strip().casefold(): title for title in titles}
    parts = ([text] if text.casefold() in known else text.split(",") for text in wanted)
    names = [name.strip() for part in parts for name in part]
    for name in names:
        if name.casefold() not in known:
            raise FarmError(f"it has no sheet {name!r}. {suggestion(name, titles)}")
    return [_load(book, title) for title in dict.fromkeys(known[n.casefold()] for n in names)]


def _largest_sheet(book: CalamineWorkbook, notices: list[str]) -> CalamineSheet:
    best, most, used = None, 0.0, 0
    for sheet in (_load(book, title) for title, visible in _titles(book).items() if visible):
        used += (cells := _table_cells(sheet)) > 0
        if cells > most:
            best, most = sheet, cells
    if best is None:
        raise FarmError("it has no rows.")
    if used > 1:
        notices.append(f"Read the largest table, in sheet {best.name!r}; --sheet picks another.")
    return best


def _table_cells(sheet: CalamineSheet) -> float:
    """About how many cells are filled, with a lone cell in a row, as in notes, hardly counting."""
    rows = sheet.to_python(nrows=50)
    counts = [sum(cell != "" for cell in row) for row in rows]
    filled = sum(count if count > 1 else count / 10 for count in counts)
    return filled * sheet.height / max(1, len(rows))


def _check_unpacked(content: io.BytesIO, packed: int) -> None:
    """Refuse from the zip file's own records, before anything large is unpacked."""
    try:
        with zipfile.ZipFile(content) as archive:
            check_packing(unpacked := sum(part.file_size for part in archive.infolist()), packed)
            if unpacked > MAX_WORKBOOK:
                raise FarmError(
                    f"it unpacks to over {MAX_WORKBOOK / 1e9:g} GB, which is the limit "
                    "for a workbook. Save it as CSV."
                )
            for name in archive.namelist():
                if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                    with archive.open(name) as part:
                        extent = _EXTENT.search(part.read(4096))
                    if extent:
                        width = _column_number(extent[3]) - _column_number(extent[1]) + 1
                        _check_extent(int(extent[4]) - int(extent[2]) + 1, width)
    except RuntimeError as error:  # a password, or a method of packing that Python lacks
        raise FarmError(f"it cannot be unpacked ({error}).") from error


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _check_extent(height: int, width: int) -> None:
    if height * width > MAX_SHEET:
        raise FarmError(
            f"a sheet spans {height:,} rows and {width:,} columns, and the limit is "
            f"{MAX_SHEET:,} cells. Delete stray cells far from the table, or use CSV."
        )
