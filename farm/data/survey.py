"""One pass over a file settles what its columns mean, for reading it whole or in pieces."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farm.data import cells, limits
from farm.data.formats.source import Block, Column, Options, Source
from farm.data.identifiers import looks_issued
from farm.data.label_census import LabelCensus
from farm.data.spelling import Spelling, settle_all
from farm.data.values import is_whole
from farm.errors import FarmError
from farm.notices import progress


@dataclass
class Survey:
    rows: int
    places: list[int]  # the columns that belong to the table
    spellings: dict[int, Spelling]  # of those that the file gives as text
    blocks: list[list[Column]]  # if they were to be kept


def survey(source: Source, options: Options, keep_cells: float) -> Survey:
    """Count the text columns' labels. Blocks are kept if they come to at most `keep_cells`."""
    missing = cells.MISSING | {str(text).casefold() for text in options.missing}
    if keep_cells == np.inf and source.rows:
        limits.check_table(8 * source.rows * len(source.names))
    rows, texts, blocks = _go_through(source, missing, keep_cells)
    if any(census.rows < rows for census in texts.values()):
        # A column turned out late to be text, and has to be seen as text from its first row.
        blocks.clear()
        rows, texts, blocks = _go_through(source, missing, keep_cells)
    rows = source.rows or rows
    empty = {at for at in source.spare if at in texts and not texts[at].counts}
    places = [at for at in range(len(source.names)) if at not in empty]
    if not (rows and places):
        raise FarmError("it has no rows.")
    return Survey(rows, places, _spellings(source, options, texts), blocks)


def _go_through(
    source: Source, missing: frozenset[str], keep_cells: float
) -> tuple[int, dict[int, LabelCensus], list[list[Column]]]:
    rows, text_bytes, texts, blocks = 0, 0, dict[int, LabelCensus](), []
    keep = (source.rows or 1) * len(source.names) <= keep_cells
    only_text = not keep and source.text_blocks
    for block in _reported(
        source.text_blocks() if only_text and source.text_blocks else source.blocks()
    ):
        places = sorted(source.text) if only_text else range(len(source.names))
        for at, column in zip(places, block.columns, strict=True):
            if not isinstance(column, np.ndarray):
                if at not in texts:
                    texts[at] = LabelCensus(source.names[at], missing)
                text_bytes += _text_bytes(source.names[at], column)
                if texts[at].is_full:
                    texts[at].rows += len(column)
                else:
                    labels = map(cells.tidy, column.dictionary.to_pylist())
                    texts[at].add(column.indices.to_numpy(), labels)
        if not rows and not only_text:
            _mark_identifier(source, block.columns[0])
        rows += len(block.columns[0])
        if keep:
            blocks.append(block.columns)
            size = 8 * rows * len(source.names) + text_bytes
            expected = size / block.done  # what it will come to
            if keep_cells == np.inf:
                limits.check_table(expected)
            elif expected > 8 * keep_cells:
                keep, blocks = False, []
    return rows, texts, blocks


def _reported(blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        progress("Reading", int(1000 * block.done), 1000)
        yield block


def _mark_identifier(source: Source, first: Column) -> None:
    """Judge an unnamed first column once, on the file's own order, so that every fold agrees."""
    unnamed = source.names[0] == "col1" and isinstance(first, np.ndarray)
    if unnamed and is_whole(first) and looks_issued(first[np.isfinite(first)]):
        source.attrs.setdefault("ignore", {})["col1"] = "an identifier"


def _spellings(
    source: Source, options: Options, texts: dict[int, LabelCensus]
) -> dict[int, Spelling]:
    free = {at: census for at, census in texts.items() if at not in source.verbatim}
    marks = {"decimal": options.decimal, "shown": source.decimal, "usual": source.usual_decimal}
    settled = settle_all(
        list(free.values()), source.notices, **marks, learnt=options.learnt_decimal
    )
    verbatim = {at: Spelling(census.missing) for at, census in texts.items()}
    return verbatim | dict(zip(free, settled, strict=True))


def _text_bytes(name: str, column: pa.DictionaryArray) -> int:
    lengths = pc.binary_length(column.dictionary).to_numpy()
    if lengths.max(initial=0) > limits.MAX_CELL:
        raise FarmError(f"column {name!r} has {limits.LONG_CELL}.")
    return int(lengths @ np.bincount(column.indices.to_numpy(), minlength=len(lengths)))
