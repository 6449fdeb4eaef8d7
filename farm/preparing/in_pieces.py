"""The schema, terms and baseline of a table that is never whole, from its census."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from farm.data.census import MOST_VALUES, Census
from farm.data.deciding import Decision
from farm.data.declarations import Declarations
from farm.data.number_census import NumberCensus
from farm.data.schema import Schema
from farm.fuzzy.outcome import Survival
from farm.fuzzy.preparation import Preparation
from farm.fuzzy.vocabulary import Vocabulary
from farm.preparing.plan import Asked, ItemPlan, read_piece
from farm.survival.baseline import Baseline

Count = Callable[[Callable[..., Census]], Census]  # goes through the pieces, and adds them up


def plan_in_pieces(
    names: Iterable[Hashable], data: Any, count: Count, how: Preparation, asked: Asked
) -> tuple[ItemPlan, float]:
    """The plan, and how many the rows with a known outcome stand for."""
    decision = Decision(names, how.roles, Declarations.of(data), how.given_schema, degrees=True)
    schema, census = decision.schema(count, tallied=True)
    vocabulary = Vocabulary.of_variables(how.fit_tallies(schema, census.tally, census.rows), schema)
    gappy = {name for name, column in schema.columns.items() if census.has_gaps(column)}
    baseline = None
    if schema.time:
        by_status = count(partial(_times_by_status, schema.only(schema.outcome))).columns
        times, weights = zip(*(own.tally() for own in by_status.values()), strict=True)  # type: ignore[union-attr]
        status = np.repeat(np.arange(3), list(map(len, times)))
        baseline = Baseline.of(
            np.concatenate(times), status, np.concatenate(weights), asked.horizon, schema.time
        )
    return ItemPlan.of(vocabulary, asked, gappy, baseline, schema.weight is not None), census.rows


def _times_by_status(schema: Schema, piece: pd.DataFrame, n_jobs: int = 1) -> Census:
    if not (table := read_piece(piece, schema)):
        return Census()
    outcome, columns = Survival.of(table), {}
    for status in range(3):
        own = outcome.status == status
        columns[str(status)] = NumberCensus.of(outcome.times[own], outcome.weights[own]).bounded(
            MOST_VALUES
        )
    return Census(table.total, columns=columns)
