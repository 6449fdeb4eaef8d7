"""One pass over a file settles what its columns mean, for reading it whole or in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farm.data import cells, limits
from farm.data.as_written import AsWritten, identifier_places
from farm.data.formats.source import Block, Column, Options, Source
from farm.data.identifiers import looks_issued, named_as_identifier
from farm.data.label_census import LabelCensus
from farm.data.spelling import Spelling, settle_all
from farm.data.values import is_whole
from farm.errors import FarmError
from farm.notices import progress

Texts = dict[int, LabelCensus | AsWritten]


@dataclass
class Survey:
    rows: int
    places: list[int]  # the columns that belong to the table
    spellings: dict[int, Spelling | AsWritten]  # of those that the file gives as text
    orders: dict[int, list[str]]  # of ordered categories
    blocks: list[list[Column]]  # if they were to be kept


def survey(source: Source, options: Options, keep_cells: float) -> Survey:
    """Count the text columns' labels. Blocks are kept if they come to at most `keep_cells`."""
    _mark_text(source, options)
    if keep_cells == np.inf and source.rows:
        limits.check_table(8 * source.rows * len(source.names))
    rows, texts, blocks = _go_through(source, options, keep_cells)
    if any(census.rows < rows for census in texts.values()):
        # A column turned out late to be text, and has to be seen as text from its first row.
        blocks.clear()
        rows, texts, blocks = _go_through(source, options, keep_cells)
    rows = source.rows or rows
    counted = {at: own for at, own in texts.items() if isinstance(own, LabelCensus)}
    empty = {at for at in source.spare if at in counted and not counted[at].counts}
    places = [at for at in range(len(source.names)) if at not in empty]
    if not (rows and places):
        raise FarmError("it has no rows.")
    written = {at: own for at, own in texts.items() if isinstance(own, AsWritten)}
    orders = {at: _order(source.labels[at], counted[at]) for at in source.ordered & counted.keys()}
    return Survey(rows, places, {**_spellings(source, options, counted), **written}, orders, blocks)


def _mark_text(source: Source, options: Options) -> None:
    """Columns that must not be parsed as numbers, whatever their first rows look like."""
    if options.schema:  # its own columns say what their labels mean, whatever stands beside them
        source.verbatim.update(options.schema.places_of_labels(source.names))
    names, wanted = source.names, identifier_places(source.names)
    if options.as_written or options.schema:
        wanted |= {at for at, name in enumerate(names) if _is_asked_for(name, options)}
        wanted = {at for at in wanted if not options.learnt_role(names[at])}
    source.written.update(wanted - source.exact - source.spare - source.labels.keys())
    source.text.update(source.verbatim, source.written)


def _is_asked_for(name: str, options: Options) -> bool:
    if options.as_written is True or name.casefold() in options.as_written:
        return True
    return options.schema is not None and named_as_identifier(name)


def _new_census(
    source: Source, options: Options, at: int, first: pa.DictionaryArray
) -> LabelCensus | AsWritten:
    name, distinct = source.names[at], len(first.dictionary)
    # A column named `case` may also say who is a case and who a control.
    if at in source.written and (
        _is_asked_for(name, options) or cells.one_each(distinct, len(first))
    ):
        return AsWritten(named_as_identifier(name))
    declared = [label for label in map(cells.tidy, source.labels.get(at, ())) if label != "?"]
    if kept := [x for x in declared if x and x.casefold() in cells.MISSING | cells.DASHES]:
        source.attrs.setdefault("labels", {})[name] = kept
    usual = cells.except_labels(cells.MISSING, kept)
    return LabelCensus(name, usual.union(map(str.casefold, options.missing)))


def _order(declared: Sequence[str], census: LabelCensus) -> list[str]:
    labels = dict.fromkeys([*map(cells.tidy, declared), *census.counts])
    return [label for label in labels if label.casefold() not in census.missing]


def _go_through(
    source: Source, options: Options, keep_cells: float
) -> tuple[int, Texts, list[list[Column]]]:
    rows, text_bytes, texts, blocks = 0, 0, Texts(), []
    keep = (source.rows or 1) * len(source.names) <= keep_cells
    only_text = not keep and source.text_blocks
    for block in _reported(
        source.text_blocks() if only_text and source.text_blocks else source.blocks()
    ):
        places = sorted(source.text) if only_text else range(len(source.names))
        for at, column in zip(places, block.columns, strict=True):
            if not isinstance(column, np.ndarray):
                if at not in texts:
                    texts[at] = _new_census(source, options, at, column)
                text_bytes += _text_bytes(source.names[at], column)
                if isinstance(census := texts[at], AsWritten):
                    census.add(column)
                elif census.is_full:
                    census.rows += len(column)
                else:
                    labels = map(cells.tidy, column.dictionary.to_pylist())
                    census.add(column.indices.to_numpy(), labels)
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
        source.leave_out(0, "an identifier")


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
