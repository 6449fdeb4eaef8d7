"""Save a frame in the format that its file name asks for, with text staying text."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from farm.errors import FarmError
from farm.frames import TEXT
from farm.notices import progress
from farm.render import Bold, Document, Grid, latex, markdown, plain_cell
from farm.saving.atomic import FilePath, atomic_path
from farm.threads import even_slices, in_threads
from farm.wording import value_text

PRINTED = {".md": markdown, ".tex": latex}
PAPER_SHEET = "for a paper"
Sheets = Mapping[str, Callable[[], pd.DataFrame]]  # by name, what gives each frame
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_575, 16_384, 32_767
EXCEL_WHOLE = 10**15  # from here on, a spreadsheet's numbers lose digits
# Text that a spreadsheet would run. It matches after apostrophes too, since the reader strips one.
FORMULA = r"'*[-=+@\t\r]"
_PLAIN_KINDS = {"string", "empty", "boolean", "integer", "floating", "mixed-integer-float", "date"}
_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"


def table_format(path: FilePath, others: Iterable[str] = ()) -> str:
    """The file's extension, if it is a table's or one of `others`."""
    known = [*_WRITERS, *others]
    if (suffix := Path(path).suffix.lower()) not in known:
        raise FarmError(f"Cannot tell a format from {path}; end it with one of {', '.join(known)}.")
    return suffix


def save_table(table: pd.DataFrame, path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    write = _WRITERS[table_format(path)]
    with atomic_path(path, inputs) as scratch:
        write(_storable(table), scratch)


def save_result(
    path: FilePath,
    sheets: Sheets,
    document: Callable[[], Document],
    inputs: Iterable[FilePath | None] = (),
) -> None:
    """A `PRINTED` format gets the document, a workbook all, and any other the first frame.

    Only what is written is worked out.
    """
    suffix = table_format(path)
    with atomic_path(path, inputs) as scratch:
        if suffix in PRINTED:
            _write_printed(suffix, document(), scratch)
        elif suffix == ".xlsx":
            frames = {name: _storable(frame()) for name, frame in sheets.items()}
            _write_excel(frames, scratch, document())
        else:
            _WRITERS[suffix](_storable(next(iter(sheets.values()))()), scratch)


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """What no format has a type for, such as the intervals of `pd.cut`, becomes its text."""
    frame = frame.rename(columns=str)
    frame.attrs = {}  # Parquet would store them, with the path of the input
    for at, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "fiubM":
            column = frame.iloc[:, at]
            values = dtype.categories if isinstance(dtype, pd.CategoricalDtype) else column
            if pd.api.types.infer_dtype(values) not in _PLAIN_KINDS:
                frame.isetitem(at, column.astype(object).map(str, na_action="ignore"))
    return frame


def _formulas_escaped(texts: pd.Series) -> pd.Series:
    """A spreadsheet runs a CSV cell that starts like a formula, unless an apostrophe leads."""
    texts = texts.astype(TEXT)
    risky = texts.str.match(FORMULA)
    if not risky.any():
        return texts
    return texts.mask(risky & ~texts.str.fullmatch(_NUMBER), "'" + texts)


def _without_exponent(column: pd.Series) -> pa.Array:
    """Arrow would write the float 123456789012 as 1.23456789012e+11."""
    values = pa.array(column, from_pandas=True)
    if column.dtype.kind == "f" and (column.abs() >= 1e10).any():
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.int64())
    return values


def _write_delimited(frame: pd.DataFrame, path: Path, delimiter: str) -> None:
    from pyarrow import csv

    columns = [c if c.dtype.kind in "fiubM" else _formulas_escaped(c) for _, c in frame.items()]
    names = _formulas_escaped(frame.columns.to_series()).tolist()
    table = pa.table(list(map(_without_exponent, columns)), names=names)

    def as_text(rows: slice) -> pa.Buffer:
        text = pa.BufferOutputStream()
        options = csv.WriteOptions(include_header=rows.start == 0, delimiter=delimiter)
        csv.write_csv(table[rows], text, options)
        return text.getvalue()

    pieces = even_slices(max(1, len(frame)), max(1, 500_000 // max(1, frame.shape[1])))
    texts = [pa.array(names, pa.string()), *(c for c in table.columns if "string" in str(c.type))]
    with path.open("wb") as file:
        # Excel needs the mark to read UTF-8. Other programs are better off without it.
        if any(pc.all(pc.string_is_ascii(text)).as_py() is False for text in texts):
            file.write(codecs.BOM_UTF8)
        for done, text in enumerate(in_threads(as_text, pieces, -1)):
            file.write(text)
            progress("Writing", done + 1, len(pieces))


def _write_excel(
    sheets: Mapping[str, pd.DataFrame], path: Path, document: Document | None = None
) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent, "default_date_format": "yyyy-mm-dd"}
    try:
        with xlsxwriter.Workbook(path, {**options, "remove_timezone": True}) as book:
            for name, frame in sheets.items():
                _write_frame(frame, book, _new_sheet(book, name))
            if document:
                _write_document(document, book, _new_sheet(book, PAPER_SHEET))
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


def _new_sheet(book: Any, name: str) -> Any:
    sheet = book.add_worksheet(name)
    sheet.add_write_handler(str, _write_text_cell)
    sheet.add_write_handler(int, _write_whole_cell)
    return sheet


def _write_frame(frame: pd.DataFrame, book: Any, sheet: Any) -> None:
    if len(frame) > EXCEL_ROWS or frame.shape[1] > EXCEL_COLUMNS:
        raise FarmError(
            f"A sheet holds {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns, and this table has "
            f"{len(frame):,} and {frame.shape[1]:,}; save it as .csv or .parquet."
        )
    cells = frame.astype(object).to_numpy(copy=True)
    cells[frame.isna().to_numpy()] = None
    cells[cells == np.inf], cells[cells == -np.inf] = "inf", "-inf"
    for at, (name, column) in enumerate(frame.head(100).items()):
        widest = 0 if column.dtype.kind in "fiub" else max(map(len, map(str, [0, *column])))
        sheet.set_column(at, at, min(80, max(len(name), widest, 8) + 2))
    sheet.freeze_panes(1, 0)
    sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
    for row, values in enumerate(cells, 1):
        sheet.write_row(row, 0, values)
        if row % 2000 == 0:
            progress("Writing", row, len(frame))


def _write_document(document: Document, book: Any, sheet: Any) -> None:
    """Its tables one under another, as text that is ready to be pasted into a manuscript."""
    style, row, widths = cache(lambda **how: book.add_format(how)), 0, Counter[int]()
    for section in filter(None, document):
        for part in section:
            if not isinstance(part, Grid):
                sheet.write(row, 0, plain_cell(part), style(bold=isinstance(part, Bold)))
                row += 1
                continue
            for number, cells in enumerate([part.headers, *part.rows]):
                for at, cell in enumerate(cells):
                    how: dict[str, Any] = {
                        "bold": not number or isinstance(cell, Bold),
                        "bottom": int(not number),
                    }
                    how |= {"align": "right" if part.is_number(at) else "left", "valign": "top"}
                    sheet.write(row, at, text := plain_cell(cell), style(text_wrap=True, **how))
                    widths[at] = max(widths[at], *map(len, text.split("\n")))
                row += 1
        row += 1
    for at, width in widths.items():
        sheet.set_column(at, at, min(80, width + 2))


def _write_text_cell(sheet: Any, row: int, column: int, text: str, *style: object) -> int:
    if len(text) > EXCEL_CELL:
        raise FarmError(f"A cell holds {EXCEL_CELL:,} characters; save this table as .csv.")
    return int(sheet.write_string(row, column, text, *style))


def _write_whole_cell(sheet: Any, row: int, column: int, number: int, *style: object) -> int:
    if abs(number) >= EXCEL_WHOLE:
        return _write_text_cell(sheet, row, column, str(number), *style)
    return int(sheet.write_number(row, column, number, *style))


def _write_printed(suffix: str, document: Document, path: Path) -> None:
    path.write_text(PRINTED[suffix](document), encoding="utf-8")


def _as_document(frame: pd.DataFrame) -> Document:
    """The first run of columns of numbers is set to the right."""
    is_number = [dtype.kind in "fiu" for dtype in frame.dtypes]
    start = [*is_number, True].index(True)
    end, names = [*is_number, False].index(False, start), list(frame.columns)
    rows = [
        ["" if pd.isna(cell) else value_text(cell, 4) for cell in row]
        for row in frame.itertuples(index=False)
    ]
    return [[Grid(names[:start], names[start:end], rows, names[end:])]]


_WRITERS: dict[str, Callable[[Any, Path], object]] = {
    ".csv": lambda frame, path: _write_delimited(frame, path, ","),
    ".tsv": lambda frame, path: _write_delimited(frame, path, "\t"),
    ".xlsx": lambda frame, path: _write_excel({"Sheet1": frame}, path),
    ".parquet": lambda frame, path: frame.to_parquet(path, index=False),
    ".md": lambda frame, path: _write_printed(".md", _as_document(frame), path),
    ".tex": lambda frame, path: _write_printed(".tex", _as_document(frame), path),
}
