"""The one choice among the kinds of outcome."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from farm.frames import outcome_frame
from farm.notices import notice
from farm.outcomes.base import Outcome
from farm.outcomes.classes import NO_TARGET, Classes, class_codes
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


def outcome_of_y(
    y: Any, taken: tuple[type[Predictable], ...], study: Study, predicts: bool
) -> tuple[Predictable, np.ndarray] | None:
    """As one of the kinds `taken`, if it can be; and whether it is known in each row.

    What `predicts` one kind reads plain numbers as that. Anything else reads them as a table
    would and, if it needs classes, gets a quantity's thirds.
    """
    if isinstance(y, Table):
        kind = kind_to_predict(y.schema)
    elif outcome_frame(y) is not None:
        kind = TimeToEvent
    else:
        kind = Quantity if (Quantity in taken if predicts else _is_measured(y)) else Classes
    if issubclass(kind, taken):
        return kind.of_y(y, study)
    if predicts or kind is not Quantity:
        return None
    quantity, known = Quantity.of_y(y, study)
    notice(f"This method needs classes, so it is given the thirds of {quantity.name!r}.")
    labels, codes = class_codes(quantity.classes[quantity.fitted().codes])
    return Classes.of_codes(quantity.name, labels, codes), known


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
