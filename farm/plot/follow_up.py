"""Risk over time in the rows that a rule fires, and in the rest. A row may count partly in both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from farm.data.reading import TableFile
from farm.data.status import COMPETING, EVENT
from farm.data.table import Table
from farm.errors import FarmError
from farm.fuzzy.outcome import Survival
from farm.notices import muted
from farm.rules.ruleset import Rules
from farm.survival import curves
from farm.survival.baseline import Baseline

PIECE_ROWS, ROUND_TIMES = 200_000, 40


class Curve(NamedTuple):
    times: np.ndarray  # from 0
    risks: np.ndarray  # shaped (3, time): the risk and its 95% limits
    at_horizon: np.ndarray  # the same three


@dataclass(frozen=True, eq=False)
class FollowUp:
    times: np.ndarray
    status: np.ndarray
    weights: np.ndarray
    fired: dict[int, np.ndarray]  # by a rule's place
    baseline: Baseline

    @classmethod
    def of(cls, rules: Rules, data: Any, which: Sequence[int]) -> "FollowUp":
        """Of a streamed file, only these few numbers a row are kept."""
        if not rules.settings.time or rules.schema is None:
            raise FarmError("Curves need rules about time to an event; mine with time= (--time).")
        chosen, parts = rules[list(which)], []
        schema = rules.schema.only([*chosen.columns, *rules.schema.outcome])
        with muted():
            for piece in data.pieces(PIECE_ROWS) if isinstance(data, TableFile) else [data]:
                outcome = Survival.of(table := Table.read(piece, schema, weighted=True))
                parts.append((outcome.times, outcome.status, outcome.weights, chosen.firing(table)))
        times, status, weights, fired = map(np.concatenate, zip(*parts, strict=True))
        if not len(times):
            raise FarmError(f"No row of this table has a known {schema.target!r} and time.")
        limit, horizon = rules.settings.horizon, rules.search.get("horizon")
        baseline = Baseline.of(times, status, weights, limit, str(schema.time), horizon)
        return cls(times, status, weights, dict(zip(which, fired.T, strict=True)), baseline)

    @property
    def has_competing_events(self) -> bool:
        return bool((self.status == COMPETING).any())

    def sides(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        """How much each row counts for a rule, and for the rest."""
        return self.weights * self.fired[place], self.weights * (1 - self.fired[place])

    def at_risk(self, weights: np.ndarray, times: np.ndarray) -> np.ndarray:
        return np.array([weights[self.times >= time].sum() for time in times])

    def curve(self, weights: np.ndarray, fewest: int = 1) -> Curve:
        """At each event or, with `fewest`, only at times that give no event's own away."""
        steps, status = self.baseline.steps(self.times, self.status)
        left = curves.leaving(steps, status, weights, len(self.baseline.hazard))
        risks = curves.risks(left)
        if fewest > 1:
            times = blurred_times(self.times, status == EVENT, weights, self.baseline.limit, fewest)
        else:
            end = min(self.times[weights > 0].max(initial=0), self.baseline.limit)
            times = np.union1d(self.baseline.times[self.baseline.times < end], [0, end])
        places = np.searchsorted(self.baseline.times, times, "right")
        return Curve(times, risks[:, places], risks[:, self.baseline.horizon_step])


def blurred_times(
    times: np.ndarray, events: np.ndarray, weights: np.ndarray, limit: float, fewest: int
) -> np.ndarray:
    """Round times from 0, with `fewest` events between any two, and as many rows still followed."""
    from matplotlib.ticker import MaxNLocator

    latest = np.argsort(-times)
    followed = times[latest][np.cumsum(weights[latest]) >= fewest]
    if not (end := min(followed.max(initial=0), limit)) > 0:
        return np.zeros(1)
    grid = np.asarray(MaxNLocator(ROUND_TIMES, steps=[1, 2, 5, 10]).tick_values(0, end))
    grid = np.union1d(grid[grid <= end], [limit] * int(end == limit))
    so_far = np.bincount(np.searchsorted(grid, times), weights * events, len(grid) + 1).cumsum()
    so_far, kept = so_far[: len(grid)], [0]
    for at in range(1, len(grid) - 1):
        if min(so_far[at] - so_far[kept[-1]], so_far[-1] - so_far[at]) >= fewest:
            kept.append(at)
    return grid[[*kept, len(grid) - 1]]
