"""`Outcome`: what rules conclude, in rows where it is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from farm.data.column import Column
from farm.data.schema import Schema
from farm.data.status import EVENT, Status
from farm.data.table import Table
from farm.data.values import label_of
from farm.fuzzy.condition import Condition
from farm.fuzzy.variable import Variable
from farm.survival.baseline import Baseline


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    conditions: list[Condition]  # those that a rule may conclude
    table: Table  # of the outcome's own columns

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, table=self.table[rows])

    def beside(self, predictors: Table) -> Table:
        """One table of both."""
        schema = replace(predictors.schema, target=self.name)
        schema = replace(schema, columns={**schema.columns, **self.table.schema.columns})
        return replace(predictors, schema=schema, values={**predictors.values, **self.table.values})

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.table.weights is None else self.table.weights


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    classes: np.ndarray  # as the user's own values

    @classmethod
    def of_codes(
        cls, name: str, classes: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None
    ) -> "Classes":
        variable = Variable(name, "categorical", tuple(map(label_of, classes)))
        schema = Schema({name: Column(name, "categorical", variable.terms)}, target=name)
        table = Table(
            schema,
            {name: codes.astype(float)},
            pd.DataFrame(index=range(len(codes))),
            weights=weights,
        )
        return cls(name, variable.conditions, table, classes)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place in `classes`."""
        return self.table.values[self.name].astype(int)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, self.table.weights, minlength=len(self.classes))

    def sample(self, most: int) -> np.ndarray:
        """About `most` rows, in order. Only large classes are thinned, always in the same way."""
        if len(self) <= most:
            return np.arange(len(self))
        ordered = np.sort(np.bincount(self.codes, minlength=len(self.classes)))
        caps = (most - np.r_[0, np.cumsum(ordered)[:-1]]) // np.arange(len(ordered), 0, -1)
        cap, random = caps[np.argmax(caps < ordered)], np.random.default_rng(0)
        rows = (np.flatnonzero(self.codes == code) for code in range(len(ordered)))
        return np.sort(np.concatenate([random.permutation(own)[:cap] for own in rows]))


RISKS = Variable("risk", "categorical", ("higher", "lower")).conditions


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """Time to an event. A rule concludes that the risk is higher or lower."""

    @classmethod
    def of(cls, table: Table) -> "Survival":
        return cls(str(table.schema.target), RISKS, table.only(table.schema.outcome))

    @classmethod
    def of_arrays(
        cls, names: Sequence[str], events: np.ndarray, times: np.ndarray, weights: np.ndarray | None
    ) -> "Survival":
        """`names` are the two columns', and `events` holds each row's status."""
        event, time = names
        labels = tuple(map(str, range(max(2, events.max(initial=0) + 1))))
        columns = {event: Column(event, "categorical", labels), time: Column(time, "numeric")}
        schema = Schema(columns, target=event, time=time, status=Status("1", "0"))
        values = {event: events.astype(float), time: times}
        return cls.of(Table(schema, values, pd.DataFrame(index=range(len(times))), weights=weights))

    @property
    def times(self) -> np.ndarray:
        return self.table.values[str(self.table.schema.time)]

    @cached_property
    def status(self) -> np.ndarray:
        schema = self.table.schema
        assert schema.status is not None
        return np.array(schema.status.codes(schema[self.name]))[
            self.table.values[self.name].astype(int)
        ]

    def baseline(self, limit: float | None, horizon: float | None = None) -> Baseline:
        return Baseline.of(
            self.times, self.status, self.table.weights, limit, str(self.table.schema.time), horizon
        )

    def against(self, baseline: Baseline) -> np.ndarray:
        """Four values a row: its events, those expected, their ratio, and its step with its status.

        Events less expected events is the row's residual, and expected events its variance.
        """
        steps, status = baseline.steps(self.times, self.status)
        events, expected = status == EVENT, baseline.hazard[steps]
        ratio = events / np.maximum(expected, 1e-30)
        return np.array(
            [events * self.weights, expected * self.weights, ratio, 3 * steps + status], np.float32
        )
