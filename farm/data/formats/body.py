"""The body of a delimited file, cut into runs of whole rows that are parsed side by side."""

import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import pyarrow as pa

from farm.data import limits
from farm.data.formats import layout
from farm.data.formats.footers import FOOTER_ROWS, count_footer
from farm.data.formats.parsing import Dialect, Typing, count_bytes, parse_irregular, parse_regular
from farm.data.formats.source import Block, Row
from farm.data.formats.unpacking import Text, decoded
from farm.errors import FarmError

RUN = 2 << 20  # bytes
RUN_PER_COLUMN = 2_000  # so that a wide table still has hundreds of rows in a run
MAX_RUN = 64 << 20
MAX_THREADS = 8


def read_blocks(
    text: Text, skip: int, dialect: Dialect, typing: Typing, notices: list[str]
) -> Iterator[Block]:
    """The rows that follow `skip` lines."""
    line = 1 + sum(1 for _ in islice(text, skip))
    size = min(MAX_RUN, max(RUN, RUN_PER_COLUMN * typing.width))
    runs = _runs(text, dialect, size, typing.width, notices)
    threads = min(pa.cpu_count(), MAX_THREADS, MAX_RUN // size)
    with ThreadPoolExecutor(threads) as pool:
        started = (
            (run, text.done, pool.submit(parse_regular, run, dialect, typing))
            for run in runs
            if run
        )
        pending = deque(islice(started, threads))
        while pending:
            pending.extend(islice(started, 1))
            run, done, attempt = pending.popleft()
            # What was learnt from an earlier run since this one started may make it regular.
            if columns := attempt.result() or parse_regular(run, dialect, typing):
                line += len(columns[0])
            else:
                columns = parse_irregular(run, line, dialect, typing)
                line += count_bytes(run, b"\n")
            yield Block(columns, done)


def _runs(
    text: Text, dialect: Dialect, size: int, width: int, notices: list[str]
) -> Iterator[bytes]:
    """The last run is never short, so that any footer lies within it."""
    quote = dialect.quote.encode()
    held = _whole_rows(text, quote, size)
    while len(following := _whole_rows(text, quote, size)) >= size:
        yield held
        held = following
    yield _without_footer(held + following, dialect, width, notices)


def _whole_rows(text: Text, quote: bytes, size: int) -> bytes:
    parts = [text.lines(size)]
    inside, spare = count_bytes(parts[0], quote) % 2 == 1, limits.MAX_CELL
    while inside and spare > 0 and (line := text.lines()):  # a cell of several lines
        parts.append(line)
        inside, spare = line.count(quote) % 2 == 0, spare - len(line)
    return b"".join(parts)


def _without_footer(run: bytes, dialect: Dialect, width: int, notices: list[str]) -> bytes:
    """Drop totals and notes, and a last row that was cut off."""
    quote = dialect.quote
    lines = run.rstrip(b"\r\n\x1a").rsplit(b"\n", FOOTER_ROWS)
    ended = run.endswith((b"\n", b"\r", b"\x1a"))
    rows: list[Row] = []
    cut = False
    for raw in reversed(lines[-FOOTER_ROWS:]):
        line = decoded(raw + b"\n" * bool(ended or rows)).rstrip("\n")
        unclosed = line.count(quote) % 2
        # Only a file's very end can stop inside quotes; elsewhere a cell has several lines.
        in_cell = unclosed and (rows or ended or count_bytes(run, quote.encode()) % 2 == 0)
        if in_cell or "\n" in line or len(line) > limits.MAX_CELL * width:
            break
        row = next(dialect.records([line + quote * unclosed]))[1]
        if not (rows or ended) and layout.filled(row):
            note = len(row) == 1 and (" " in row[0] or row[0].startswith(("#", "`")))
            opened = unclosed and line.rpartition(quote)[0].endswith(dialect.delimiter)
            cut = (len(row) < width and not note) or bool(opened)
        rows.insert(0, row)
    if cut:
        notices.append(
            f"The file is cut off in mid-row: its last line stops in field {len(rows.pop()):,} of "
            f"{width:,}, and is left out. Rows may be missing below it."
        )
        lines.pop()
    if count := count_footer(rows, width, lambda: _rows_of(run, dialect)):
        notices.append(layout.skipped("below", rows[-count:]))
        del lines[-count:]
    return b"\n".join([*lines, b""])


def _rows_of(run: bytes, dialect: Dialect) -> list[Row]:
    rows: list[Row] = []
    with suppress(FarmError):  # parsing will report it, with the right line
        rows.extend(row for _, row in dialect.records(io.StringIO(decoded(run))))
    return rows
