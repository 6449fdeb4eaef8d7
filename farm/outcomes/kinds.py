"""The one choice among the kinds of outcome."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from farm.frames import outcome_frame
from farm.outcomes.base import Outcome
from farm.outcomes.classes import NO_TARGET, Classes
from farm.outcomes.predictable import Predictable
from farm.outcomes.quantity import Quantity
from farm.outcomes.time_to_event import TimeToEvent
from farm.outcomes.treatment_effect import EffectOnHazard, EffectOnOdds
from farm.schema.cells import is_whole
from farm.schema.roles import has_classes
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.study import Study


def kind_of(schema: Schema) -> type[Outcome]:
    if schema.arms:
        return EffectOnHazard if schema.time else EffectOnOdds
    return kind_to_predict(schema)


def kind_to_predict(schema: Schema) -> type[Predictable]:
    target = schema.columns.get(str(schema.target))
    is_quantity = target is not None and target.role in ("numeric", "range")
    return TimeToEvent if schema.time else Quantity if is_quantity else Classes


def kind_of_y(y: Any, taken: Sequence[type[Outcome]]) -> type[Predictable]:
    """Plain numbers are classes or a quantity: whichever is `taken`, or else as in a table."""
    if isinstance(y, Table):
        return kind_to_predict(y.schema)
    if outcome_frame(y) is not None:
        return TimeToEvent
    either = [kind for kind in (Classes, Quantity) if issubclass(kind, tuple(taken))]
    return either[0] if len(either) == 1 else Quantity if _is_measured(y) else Classes


def _is_measured(y: Any) -> bool:
    values = np.asarray(y)
    if values.dtype.kind not in "fiu" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return False
    distinct = np.unique(values[np.isfinite(values)])
    return len(distinct) > 2 and not (is_whole(distinct) and has_classes(distinct, len(values)))


def outcome_of_model(model: Any) -> Predictable:
    """Without rows. One of FARM's models that has no rules is a classifier."""
    return cast(Predictable, model.rules.outcome) if hasattr(model, "rules") else NO_TARGET


def outcome_of(table: Table, study: Study) -> Outcome:
    kind = kind_of(table.schema)
    is_cut = kind is Quantity and Quantity.is_cut_in_terms(table.schema, study)
    return (Classes if is_cut else kind).of(table, study)


def kind_of_saved(schema: Schema, totals: Mapping[str, Any]) -> type[Outcome]:
    """From the roles of a file's columns, and the figures of all its rows."""
    return Quantity if "mean" in totals and not schema.arms else kind_of(schema)
