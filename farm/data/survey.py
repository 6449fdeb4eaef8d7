"""One pass over a file settles what its columns mean, for reading it whole or in pieces."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from farm.data import cells, limits
from farm.data.formats.source import Block, Column, Options, Source
from farm.data.identifiers import looks_issued
from farm.data.numerals import marks_shown
from farm.data.spelling import Meaning, Tally, settle
from farm.data.values import is_whole, listing
from farm.errors import FarmError
from farm.notices import progress


@dataclass
class Survey:
    rows: int
    places: list[int]  # the columns that belong to the table
    meanings: dict[int, Meaning]  # of those that the file gives as text
    blocks: list[list[Column]]  # if they were to be kept


def survey(source: Source, options: Options, keep_cells: float) -> Survey:
    """Tally the text columns. The blocks are kept only if they come to at most `keep_cells`."""
    missing = cells.MISSING | {str(text).casefold() for text in options.missing}
    if keep_cells == np.inf and source.rows:
        limits.check_table(8 * source.rows * len(source.names))
    rows, tallies, blocks = _tally(source, missing, keep_cells)
    if any(tally.rows < rows for tally in tallies.values()):
        # A column turned out late to be text, and has to be seen as text from its first row.
        blocks.clear()
        rows, tallies, blocks = _tally(source, missing, keep_cells)
    rows = source.rows or rows
    empty = {at for at in source.spare if at in tallies and not tallies[at].counts}
    places = [at for at in range(len(source.names)) if at not in empty]
    if not (rows and places):
        raise FarmError("it has no rows.")
    return Survey(rows, places, _settle_all(source, options, tallies), blocks)


def _tally(
    source: Source, missing: frozenset[str], keep_cells: float
) -> tuple[int, dict[int, Tally], list[list[Column]]]:
    rows, tallies, blocks = 0, dict[int, Tally](), []
    keep = (source.rows or 1) * len(source.names) <= keep_cells
    only_text = not keep and source.text_blocks
    for block in _reported(
        source.text_blocks() if only_text and source.text_blocks else source.blocks()
    ):
        places = sorted(source.text) if only_text else range(len(source.names))
        for at, column in zip(places, block.columns, strict=True):
            if not isinstance(column, np.ndarray):
                if at not in tallies:
                    tallies[at] = Tally(source.names[at], missing)
                tallies[at].add(column)
        if not rows and not only_text:
            _mark_identifier(source, block.columns[0])
        rows += len(block.columns[0])
        if keep:
            blocks.append(block.columns)
            size = 8 * rows * len(source.names) + sum(tally.size for tally in tallies.values())
            expected = size / block.done  # what it will come to
            if keep_cells == np.inf:
                limits.check_table(expected)
            elif expected > 8 * keep_cells:
                keep, blocks = False, []
    return rows, tallies, blocks


def _reported(blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        progress("Reading", int(1000 * block.done), 1000)
        yield block


def _mark_identifier(source: Source, first: Column) -> None:
    """Judge an unnamed first column once, on the file's own order, so that every fold agrees."""
    unnamed = source.names[0] == "col1" and isinstance(first, np.ndarray)
    if unnamed and is_whole(first) and looks_issued(first[np.isfinite(first)]):
        source.attrs.setdefault("ignore", {})["col1"] = "an identifier"


def _settle_all(source: Source, options: Options, tallies: dict[int, Tally]) -> dict[int, Meaning]:
    meanings = {at: Meaning(tallies[at].missing) for at in tallies if at in source.verbatim}
    free = {at: tally for at, tally in tallies.items() if at not in meanings}
    shown = marks_shown(
        spelt
        for tally in free.values()
        for label, spelt in tally.numerals.items()
        if label.count(".") < 2
    )
    likely = source.decimal or (shown.pop() if len(shown) == 1 else None)
    if options.decimal is None and likely == ".":
        _refuse_lost_decimals(list(free.values()))
    for done, (at, tally) in enumerate(free.items(), 1):
        progress("Reading text columns", done, len(free))
        meanings[at] = settle(
            tally,
            decimal=options.decimal,
            likely=likely,
            usual=source.usual_decimal,
            notices=source.notices,
        )
    return meanings


def _refuse_lost_decimals(tallies: list[Tally]) -> None:
    """A spreadsheet turns 0.467408667 into 467.408.667, and 8.8071 into a plausible 88.071."""
    dotted = {
        tally: found
        for tally in tallies
        if (found := [label for label in tally.numerals if label.count(".") > 1])
    }
    if dotted:
        tally, found = next(iter(dotted.items()))
        raise FarmError(
            "decimal points were taken for thousands separators in "
            f"{listing((repr(each.name) for each in dotted), len(dotted), 12)} "
            f"({tally.cite(found[:1])}). The true values are lost, perhaps in other columns too: "
            "get the original file. If points do separate thousands here, pass --decimal ,"
        )
