"""The one choice among the kinds of outcome."""

from collections.abc import Mapping
from typing import Any

from farm.frames import outcome_frame
from farm.outcomes.base import Outcome
from farm.outcomes.classes import Classes
from farm.outcomes.predictable import Predictable
from farm.outcomes.time_to_event import TimeToEvent
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.study import Study


def kind_of(schema: Schema) -> type[Outcome]:
    return kind_to_predict(schema)


def kind_to_predict(schema: Schema) -> type[Predictable]:
    return TimeToEvent if schema.time else Classes


def kind_of_y(y: Any) -> type[Predictable]:
    if isinstance(y, Table):
        return kind_to_predict(y.schema)
    return Classes if outcome_frame(y) is None else TimeToEvent


def kind_of_model(model: Any) -> type[Predictable]:
    """One of FARM's that has no rules is a classifier."""
    return type(model.rules.outcome) if hasattr(model, "rules") else Classes


def outcome_of(table: Table, study: Study) -> Outcome:
    return kind_of(table.schema).of(table, study)


def kind_of_saved(schema: Schema, totals: Mapping[str, Any]) -> type[Outcome]:
    """From the roles of a file's columns, and the figures of all its rows."""
    return kind_of(schema)
