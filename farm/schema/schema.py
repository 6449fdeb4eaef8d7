"""`Schema`: what each column of a table means. It is decided once, passed on, and saved."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from farm.errors import FarmError
from farm.schema.arms import Arms
from farm.schema.column import ANY_UNIT, Column
from farm.schema.names import find_column, find_columns
from farm.schema.status import Status, with_time


@dataclass(frozen=True)
class Schema:
    columns: Mapping[str, Column]  # those in use, in the table's order
    left_out: Mapping[str, str] = field(default_factory=dict)  # column -> why
    target: str | None = None
    time: str | None = None  # to the target's event
    status: Status | None = None  # what the target's values mean, with a time
    weight: str | None = None  # how many each row stands for; it is not among `columns`
    # Column -> the evidence for a leak, the event, a code for unknown or categories. Not saved.
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False)
    possible_times: Sequence[str] = field(default=(), compare=False)  # where none was recognised
    # What sampling weights are multiplied by, to add up to their effective number. None for counts.
    weight_scale: float | None = field(default=None, compare=False)
    arms: Arms | None = None  # of a treatment

    def __getitem__(self, name: Hashable) -> Column:
        return self.columns[name if name in self.columns else find_column(self.columns, name)]  # type: ignore[index]

    @property
    def outcome(self) -> list[str]:
        """The target's column, or those of its ready-made degrees; then any time and treatment."""
        target = (name for name, c in self.columns.items() if self.target in (name, c.term_of))
        return [*target, *self._beside_target]

    @property
    def _beside_target(self) -> list[str]:
        return [name for name in (self.time, self.arms and self.arms.column) if name]

    @property
    def predictors(self) -> list[str]:
        outcome = self.outcome
        return [name for name in self.columns if name not in outcome]

    @property
    def decimal(self) -> str | None:
        return "," if any(column.decimal == "," for column in self.columns.values()) else None

    def only(self, names: Iterable[str]) -> "Schema":
        kept = replace(self, columns={name: self.columns[name] for name in names})
        others = self._beside_target
        whole = all(name in kept.columns for name in others) and len(kept.outcome) > len(others)
        return kept if whole else kept.without_outcome()

    def adjusting(self, names: Any) -> list[str]:
        """The columns that `adjust` names, which must be predictors."""
        found = dict.fromkeys(find_columns([*self.columns, *self.left_out], names))
        for name in (name for name in found if name not in self.predictors):
            why = self.left_out.get(name, "the outcome")
            raise FarmError(f"Cannot adjust for {name!r}, which is {why}.")
        return list(found)

    def without_outcome(self) -> "Schema":
        """Its columns stay, but no row is dropped for lacking them."""
        return replace(self, target=None, time=None, status=None, arms=None)

    def could_be_time(self, names: Iterable[str]) -> list[str]:
        """Those that could be the length of follow-up to an event that has no time."""
        return [name for name in names if name in self.possible_times]

    def timed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With the time, where that is worked out from dates, a duration or several columns."""
        if not (self.time and self.status):
            return frame
        if self.time in frame.columns or not self.status.ends:
            return with_time(frame, self.time, [self.time], None)
        return with_time(frame, self.time, self.status.ends, self.status.start)

    def absent_from(self, names: Iterable[str]) -> list[str]:
        """Its columns that a table with these names lacks, in any letter case."""
        present = {name.strip().casefold() for name in names}
        return [name for name in self.columns if name.strip().casefold() not in present]

    def places_of_labels(self, names: Sequence[str]) -> set[int]:
        """Where, among a new file's columns, those of categories or ranges stand."""
        wanted = {
            n.casefold() for n, c in self.columns.items() if c.role in ("categorical", "range")
        }
        return {at for at, name in enumerate(names) if name.casefold() in wanted}

    def to_json(self) -> dict[str, Any]:
        return {name: column.to_json() for name, column in self.columns.items()}

    @classmethod
    def saved(cls, content: Mapping[str, Any], categories: Mapping[str, Sequence[str]]) -> "Schema":
        """For the columns that a file uses, each with its categories or none.

        What the file uses holds where the two differ, as after an edit. Version 1 saved no schema.
        """
        columns = {}
        for name, labels in categories.items():
            column = Column.from_json(
                name, content.get(name, {"role": "numeric", "unit": ANY_UNIT})
            )
            if labels or column.is_categorical:
                role = "categorical" if labels else "numeric"
                column = replace(column, role=role, categories=tuple(labels))
            columns[name] = column
        return cls(columns)
