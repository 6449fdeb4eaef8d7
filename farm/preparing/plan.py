"""`ItemPlan`: which conditions and values of a table become the columns of its tiles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from operator import itemgetter

import numpy as np
import pandas as pd

from farm.fuzzy.condition import Condition, Variable, degrees_by_piece
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.backends.rows import TiledRows, lay_out
from farm.notices import muted
from farm.outcomes.base import Outcome
from farm.outcomes.covers import Cover
from farm.outcomes.kinds import outcome_of
from farm.schema.schema import Schema
from farm.schema.table import Table, blocks
from farm.study import Study

NONE = -1
FEWEST_KNOTS, ROWS_A_KNOT = 48, 50  # that the adjusting quantities share


@dataclass(frozen=True, eq=False)
class ItemPlan:
    """The columns of the tiles: items, then what tests of chance need, then any weights."""

    schema: Schema
    predictors: Sequence[Condition]
    concluded: Sequence[Condition]
    outcome: Outcome  # with its baseline
    crisp: bool
    gappy: Collection[str] = ()  # columns in which a value is missing
    weighted: bool = False
    adjusting: Sequence[Condition] = ()
    vocabulary: Vocabulary | None = None
    thorough: bool = False  # whether findings are checked against smooth effects, and resampled
    # Where rows belong together: how many times a test's variance is that of independent rows.
    design_effect: float | None = None
    has_limits: bool = True  # False spares their marks, where no rule is to be described
    # In a wide table: the pairs of columns to search, and the conditions of each that has no part.
    pairs: Sequence[tuple[str, str]] | None = None
    screened_out: Sequence[Sequence[Condition]] = ()
    n_screened: int | None = None  # its columns, if every pair of them was screened

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        study: Study,
        gappy: Collection[str],
        outcome: Outcome,
        weighted: bool,
        n_rows: float,
        thorough: bool = False,
    ) -> "ItemPlan":
        schema, targets = vocabulary.schema, vocabulary.schema.outcome
        free = [variable for variable in vocabulary.variables if variable.name not in targets]
        predictors = [
            c for v in free for c in (*v.conditions, *(v.wide_conditions if study.wide else ()))
        ]
        concluded = outcome.fixed_conclusions or [
            c for c in vocabulary.conditions if c.column in targets
        ]
        adjusted = schema.adjusting(study.adjust)
        adjusting = broken_lines([vocabulary[name] for name in adjusted], n_rows)
        return cls(
            schema,
            predictors,
            concluded,
            outcome.without_rows(),
            study.crisp,
            gappy,
            weighted,
            adjusting,
            vocabulary,
            thorough and bool(concluded) and study.finds_the_best,
        )

    @classmethod
    def of_table(
        cls, table: Table, vocabulary: Vocabulary, study: Study, thorough: bool = False
    ) -> "ItemPlan":
        outcome = outcome_of(table, study).fitted()
        weighted = table.weights is not None
        plan = cls.of(
            vocabulary, study, gappy_columns(table), outcome, weighted, table.total, thorough
        )
        return plan.for_groups_of(table)

    def for_groups_of(self, table: Table) -> "ItemPlan":
        return self if table.groups is None else replace(self, design_effect=table.design_effect)

    @cached_property
    def conditions(self) -> list[Condition]:
        return [*self.predictors, *self.concluded]

    @cached_property
    def labels(self) -> list[str]:
        return list(map(str, self.conditions))

    @cached_property
    def columns(self) -> tuple[np.ndarray, list[str]]:
        """For each condition, the number of its column in the user's table; and their names."""
        whole = {name: column.term_of or name for name, column in self.schema.columns.items()}
        names = [whole[c.column] for c in self.predictors] + [self.schema.target] * len(
            self.concluded
        )
        numbers, distinct = pd.factorize(np.array(names, object))
        return numbers, list(distinct)

    @cached_property
    def items(self) -> Sequence[Condition]:
        """Those with degrees in the tiles."""
        return [*self.predictors, *filter(self.outcome.has_degree, self.concluded)]

    @cached_property
    def _known(self) -> dict[str, Condition]:
        one_each = {c.column: c for c in (*self.adjusting, *self.items) if c.column in self.gappy}
        return {name: condition.known() for name, condition in one_each.items()}

    @cached_property
    def _limited(self) -> dict[int, Condition]:
        """For each item whose limits cannot be read off its column's terms, one that marks them."""
        if not self.has_limits:
            return {}
        fitted = (
            {v.name for v in self.vocabulary.variables if not v.given} if self.vocabulary else ()
        )
        return {
            item: limited
            for item, condition in enumerate(self.items)
            if condition.column not in fitted
            or (self.crisp and not condition.is_counted(self.schema[condition.column]))
            if (limited := condition.limited(self.schema[condition.column])) != condition
        }

    def cover(self, item: int) -> Cover:
        """How the tiles tell the rows that meet an item's limits."""
        if item in self._limited:
            return Cover((self.starts[2] - len(self._limited) + list(self._limited).index(item),))
        if not ((condition := self.items[item]).at and condition.term) or self.crisp:
            return Cover((item,))
        assert self.vocabulary is not None
        terms = self.vocabulary[condition.column].conditions
        limits = condition.limits(condition.is_counted(self.schema[condition.column]))
        low, high = np.interp(limits, condition.at, np.arange(len(terms)) + 1).tolist()
        low = low if np.isfinite(limits[0]) else 0.5
        tie = 2e-7 * len(terms)  # so near a limit, only float32's rounding sets a value apart
        return Cover(tuple(self._places[term] for term in terms), low + tie, high + tie)

    @cached_property
    def _places(self) -> dict[Condition, int]:
        return {condition: item for item, condition in enumerate(self.items)}

    @cached_property
    def scales(self) -> dict[str, Condition]:
        """Each quantity's value, from 0 to 1. Its terms lose what lies beyond their centres."""
        if not (self.thorough and self.vocabulary) or self.crisp:
            return {}
        searched = {condition.column for condition in self.predictors}
        return {
            v.name: Condition(v.name, "scale", (0.0, 1.0), itemgetter(0, -1)(fine_knots(v)))
            for v in self.vocabulary.variables
            if v.centres and v.name in searched
        }

    def scale_column(self, name: str) -> int:
        return self.starts[1] + len(self._known) + list(self.scales).index(name)

    @property
    def helpers(self) -> list[Condition]:
        marks = *self._known.values(), *self.scales.values(), *self._limited.values()
        return [*marks, *self.adjusting]

    @property
    def grouping(self) -> range:
        """The columns by which rows are grouped first, since most counts involve them."""
        return range(self.starts[0], max(len(self.items), self.starts[0] + bool(self.concluded)))

    @cached_property
    def starts(self) -> list[int]:
        """Of the outcome's columns, those of gaps and scales, the adjusting, and the weight."""
        outcome = len(self.items) - len(self.predictors) + self.outcome.n_row_values
        return np.cumsum(
            [
                len(self.predictors),
                outcome,
                len(self._known) + len(self.scales) + len(self._limited),
                len(self.adjusting),
            ]
        ).tolist()

    def known_columns(self, conditions: Sequence[Condition]) -> np.ndarray:
        """For each, the column that says where it is known; `NONE` if it always is."""
        place = {name: self.starts[1] + at for at, name in enumerate(self._known)}
        return np.array([place.get(c.column, NONE) for c in conditions], np.int32)

    @property
    def in_bits(self) -> bool:
        soft = ((c.at and not self.crisp) or 0 < c.if_missing < 1 for c in self.conditions)
        return not (
            any(soft)
            or self.outcome.n_row_values
            or self.weighted
            or self.design_effect is not None
            or any(c.at for c in self.adjusting)
        )

    @property
    def n_columns(self) -> int:
        return self.starts[-1] + self.weighted + (self.design_effect is not None)

    @property
    def unit_column(self) -> int:
        """That of the weight of each row's group or, with sampling weights, of the row itself.

        Such a unit is one piece of evidence, so its rows' variance is multiplied by it.
        """
        has_units = self.design_effect is not None or (self.weighted and self.schema.weight_scale)
        return self.n_columns - 1 if has_units else NONE

    @property
    def row_bytes(self) -> float:
        return self.n_columns * (1 / 8 if self.in_bits else 4)

    def tiles(self, table: Table, n_jobs: int, in_order: bool = False) -> TiledRows:
        _, tests, _, end = self.starts
        degrees = degrees_by_piece(self.items, table, self.crisp)
        helpers = degrees_by_piece(self.helpers, table)
        outcome = table.only(table.schema.outcome)
        units = None if self.design_effect is None else table.group_weights

        def piece(rows: slice) -> np.ndarray:
            columns = degrees(rows, spare=self.n_columns - len(self.items))
            columns[len(self.items) : tests] = self.outcome.row_values(outcome[rows])
            columns[tests:end] = helpers(rows)
            if table.weights is not None:
                columns[end] = table.weights[rows]
            if units is not None:
                columns[-1] = units[rows]
            return columns

        return lay_out(
            piece,
            len(table),
            self.n_columns,
            crisp=self.in_bits,
            first=None if in_order else self.grouping,
            n_jobs=n_jobs,
        )

    def tiles_of_piece(self, piece: pd.DataFrame, n_jobs: int = 1) -> TiledRows | None:
        """None if it has no row with a known outcome. What there is to say has been said."""
        table = read_piece(piece, self.schema)
        with muted():
            return self.tiles(table, n_jobs) if table else None


def gappy_columns(table: Table) -> set[str]:
    parts = blocks(table.values, list(table.schema.columns))
    return {name for names, block in parts for name in compress(names, np.isnan(block).any(axis=1))}


def read_piece(piece: pd.DataFrame, schema: Schema) -> Table | None:
    with muted():
        return Table.read(piece, schema, training=True) if len(piece) else None


def fine_knots(variable: Variable) -> list[float]:
    """Enough to follow any smooth effect of a column: thrice its terms, and a tail at each end."""
    centres = variable.centres
    inner = [low + (high - low) * k / 3 for low, high in pairwise(centres) for k in (1, 2)]
    ends = centres[:2], centres[:-3:-1]
    outer = [end + (end - beside) * k for end, beside in ends for k in (1 / 6, 1 / 2, 1, 4)]
    return sorted({*centres, *inner, *outer, *variable.hand_overs})


def broken_lines(variables: Sequence[Variable], n_rows: float) -> list[Condition]:
    """To adjust for. With more knots than the rows can bear, every ratio would be exaggerated."""
    n_quantities = sum(bool(variable.centres) for variable in variables)
    most = max(2, int(max(FEWEST_KNOTS, n_rows / ROWS_A_KNOT) / max(n_quantities, 1)))
    return [term for variable in variables for term in _finely(variable, most)]


def _finely(variable: Variable, most_knots: int) -> list[Condition]:
    if not variable.centres:
        return variable.conditions
    knots = fine_knots(variable)
    places = np.linspace(0, len(knots) - 1, min(most_knots, len(knots))).round().astype(int)
    at = [knots[place] for place in places]
    return Variable(variable.name, variable.role, tuple(map(str, at)), tuple(at)).conditions
