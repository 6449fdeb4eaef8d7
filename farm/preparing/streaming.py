"""A table that is never whole: its schema and terms from a census, and its rows packed."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from farm.data.opening import table_budget
from farm.data.reading import TableFile
from farm.fuzzy.condition import Condition, degrees_by_piece
from farm.fuzzy.vocabulary import Vocabulary, given_schema
from farm.mining.backends.rows import PIECE_CELLS, PIECE_ROWS, TiledRows
from farm.mining.backends.spooled import Packing, Shape, SpooledRows, unit_of
from farm.notices import muted, progress
from farm.outcomes.base import CountPieces, no_rows
from farm.outcomes.kinds import outcome_of
from farm.preparing.groups import group_column, refuse_groups
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan, read_piece
from farm.schema.census import Census
from farm.schema.inference import Decision
from farm.schema.table import Declarations, Table
from farm.study import Study
from farm.threads import even_slices, in_threads, one_ahead

PIECES_IN_MEMORY = 11  # a piece exists several times over while it is read and laid out


@contextmanager
def streamed_file(file: TableFile, study: Study) -> Iterator[Items]:
    budget, width = table_budget(study.memory), 8 * len(file.names)
    count = partial(_census, file, _piece_rows(budget, width), study.n_jobs)
    plan, total = plan_in_pieces(file.names, file, count, study)
    pieces = file.pieces(_piece_rows(budget, plan.row_bytes + width))
    tables = filter(None, (read_piece(piece, plan.schema) for piece in pieces))
    with _spooled(tables, plan, file.rows, budget, study.n_jobs) as rows:
        yield Items.of_rows(rows, plan, total, study.n_jobs)


@contextmanager
def streamed_table(table: Table, plan: ItemPlan, study: Study) -> Iterator[Items]:
    refuse_groups(group_column(table.schema, table.given, study))
    budget = table_budget(study.memory)
    pieces = (table[run] for run in even_slices(len(table), _piece_rows(budget, plan.row_bytes)))
    with _spooled(pieces, plan, len(table), budget, study.n_jobs) as rows:
        yield Items.of_rows(rows, plan, table.total, study.n_jobs)


def plan_in_pieces(
    names: Iterable[Hashable], data: Any, count: CountPieces, study: Study
) -> tuple[ItemPlan, float]:
    """The plan, and how many the rows with a known outcome stand for."""
    decision = Decision(names, study, Declarations.of(data), given_schema(study), degrees=True)
    sample, census = decision.table(count, tallied=True)
    schema = sample.schema
    refuse_groups(group_column(schema, census.sample, study))
    vocabulary = Vocabulary.of_tallies(schema, census.tally, census.rows, study)
    vocabulary = replace(vocabulary, input_path=decision.declared.source)
    gappy = {name for name, column in schema.columns.items() if census.has_gaps(column)}
    outcome = outcome_of(no_rows(schema), study).fitted_to_census(census).fitted_in_pieces(count)
    weighted = schema.weight is not None
    plan = ItemPlan.of(vocabulary, study, gappy, outcome, weighted, census.rows, thorough=True)
    return plan, census.rows


def _census(file: TableFile, piece_rows: int, n_jobs: int, taker: Callable[..., Census]) -> Census:
    census, pieces = Census(), one_ahead(file.pieces(piece_rows), n_jobs)
    for done, counted in enumerate(
        one_ahead((taker(piece, n_jobs) for piece in pieces), n_jobs), 1
    ):
        census += counted
        progress("Summarising columns", min(done * piece_rows, file.rows), file.rows)
    return census


@contextmanager
def _spooled(
    tables: Iterator[Table], plan: ItemPlan, n_rows: int, budget: int, n_jobs: int
) -> Iterator[SpooledRows]:
    packer = Packer(plan)
    with SpooledRows(plan.n_columns, plan.in_bits, budget // 8, packer.unpacked) as rows:
        parts = (
            packed for table in one_ahead(tables, n_jobs) for packed in packer.parts(table, n_jobs)
        )
        for part in one_ahead(parts, n_jobs):  # reading, packing and writing go on together
            rows.add(*part)
            progress("Fuzzifying", rows.n_rows, n_rows)
        yield rows


def _piece_rows(budget: int, row_bytes: float) -> int:
    return max(256, min(1 << 19, int(budget / PIECES_IN_MEMORY / row_bytes)))


class Packer:
    """Bits are kept as tiles, and degrees as positions: of items, of helpers, then plain values."""

    def __init__(self, plan: ItemPlan) -> None:
        self.plan = plan
        _, tests, _, end = plan.starts
        items, helpers = ([_position(c) for c in listed] for listed in (plan.items, plan.helpers))
        self.items, self.helpers = list(dict.fromkeys(items)), list(dict.fromkeys(helpers))
        place = {position: at for at, position in enumerate(self.items)}
        sources = [place[position] for position in items]
        place = {position: len(place) + at for at, position in enumerate(self.helpers)}
        sources += [place[position] for position in helpers]
        shapes: list[Shape] = [(c.if_missing, *c.degrees) for c in (*plan.items, *plan.helpers)]
        plain = [*range(len(items), tests), *range(end, plan.n_columns)]
        for source, column in enumerate(plain, len(self.items) + len(self.helpers)):
            sources.insert(column, source)
            shapes.insert(column, None)
        self.packing = Packing.of(sources, shapes)

    def parts(self, table: Table, n_jobs: int) -> Iterator[tuple[np.ndarray, int]]:
        """Each with its number of rows."""
        plan = self.plan
        with muted():
            if plan.in_bits:
                return iter([(plan.tiles(table, n_jobs).tiles, len(table))])
            items = degrees_by_piece(self.items, table, plan.crisp, np.float64)
            helpers = degrees_by_piece(self.helpers, table, False, np.float64)
            outcome = table.only(table.schema.outcome)

        def part(rows: slice) -> tuple[np.ndarray, int]:
            plain = list(plan.outcome.row_values(outcome[rows]))
            plain += [] if table.weights is None else [table.weights[rows].astype(np.float32)]
            columns = items(rows), helpers(rows), *(values.view(np.int32) for values in plain)
            positions = np.vstack(columns, dtype=np.int32, casting="unsafe")
            return self.packing.in_order(positions, plan.grouping), rows.stop - rows.start

        most = max(1, min(PIECE_ROWS, PIECE_CELLS // plan.n_columns))
        return in_threads(part, even_slices(len(table), most), n_jobs)

    def unpacked(self, part: np.ndarray, n_rows: int, columns: np.ndarray) -> TiledRows:
        if self.plan.in_bits:
            return TiledRows(part, n_rows, True)
        return self.packing.unpacked(part, n_rows, columns)


def _position(condition: Condition) -> Condition:
    """Its degree is a value's position, with a half that rounds it when it is cut to an integer."""
    knots = len(condition.degrees)
    steps = np.arange(1, knots + 1) * unit_of(knots) + 0.5
    return condition._replace(term="position", degrees=tuple(steps.tolist()), if_missing=0.0)
