"""Odds and hazard ratios of treated against control in many groups at once, from sums over cells.

Each is a weighted regression on the arm, with the row's prognosis as an offset. Its variance is the
sandwich. Sums are shaped (group, arm, level, status), with the control first. A level is a band of
prognosis or, for a time, the last step in which a row is at risk.
"""

from typing import Any, NamedTuple

import numpy as np

from farm.compiling import in_place
from farm.schema.status import EVENT
from farm.stats.kaplan_meier import at_risk
from farm.stats.regression import expit
from farm.wording import Z_95

MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 40, 2.0, 1e-7


class Cells(NamedTuple):
    patients: np.ndarray
    balanced: np.ndarray  # by the overlap weights, for risks
    balanced_squares: np.ndarray
    weighted: np.ndarray  # by the weights of the regression
    tilted: np.ndarray  # those, times any relative hazard
    tilted_squares: np.ndarray  # their squares, times the same

    @property
    def effective(self) -> np.ndarray:
        """`balanced`, scaled in each arm to the unweighted patients who would tell as much."""
        total, squares = (sums.sum(axis=(2, 3), keepdims=True) for sums in self[1:3])
        return np.asarray(self.balanced * total / np.maximum(squares, 1e-300))


@in_place
def add_rows(sums: Any, marks: Any, cells: Any, values: Any, rows: Any) -> None:
    """For each group, the values of its marked rows. `sums` are shaped (group, cell, value).

    `rows` is room for as many places as there are rows.
    """
    for group in range(len(marks)):
        n = 0
        for row in range(len(cells)):  # with no branch, which would be mispredicted
            rows[n] = row
            n += marks[group, row]
        for at in range(n):
            row = rows[at]
            for value in range(values.shape[1]):
                sums[group, cells[row], value] += values[row, value]


@np.errstate(all="ignore")
def odds_ratios(sums: np.ndarray, squares: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """With their 95% limits, shaped (3, group). Unweighted and with no offsets, it is Woolf's."""
    sizes, cases, squares = sums.sum(axis=3), sums[..., EVENT].sum(axis=2), squares.sum(axis=3)
    total = sizes.sum(axis=2)
    shifts, shares = _shifts(sizes, offsets, cases, squares.sum(axis=2) / total)
    spread = shares * (1 - shares)
    variances = (squares * spread).sum(axis=2) / (sizes * spread).sum(axis=2) ** 2
    varies = (cases.sum(axis=1) > 0) & (cases < total * (1 - 1e-9)).any(axis=1)
    return _with_limits(
        shifts[:, 1] - shifts[:, 0], np.where(varies, variances.sum(axis=1), np.nan)
    )


@np.errstate(all="ignore")
def hazard_ratios(cells: Cells) -> np.ndarray:
    """With their 95% limits, shaped (3, group). Tied events are at risk for half of their step."""
    gone = np.maximum(0.5 - 0.5 / cells.patients[..., EVENT].sum(axis=1, keepdims=True), 0)
    sizes, squares = (at_risk(sums) - gone * sums[..., EVENT] for sums in cells[4:])
    events = cells.weighted[..., EVENT] * (sizes > 0).all(axis=1, keepdims=True)
    both, sizes = events.sum(axis=1), np.maximum(sizes, 1e-300)
    mean_weight = (squares[:, :, 0] / sizes[:, :, 0]).mean(axis=1)
    offsets = np.log(sizes[:, 1]) - np.log(sizes[:, 0])
    shifts, shares = _shifts(both, offsets, events[:, 1].sum(axis=1), mean_weight)
    information, weights = both * shares * (1 - shares), squares / sizes
    noise = information * ((1 - shares) * weights[:, 1] + shares * weights[:, 0])
    return _with_limits(shifts, noise.sum(axis=1) / information.sum(axis=1) ** 2)


def _shifts(
    sizes: np.ndarray, offsets: np.ndarray, seen: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What must be added to log odds along the last axis to expect those `seen`; and the shares.

    Where none or all were seen, half a row of that mean `weight` stands in, as in Haldane's ratio.
    """
    total, shifts = sizes.sum(axis=-1), np.zeros(seen.shape)
    half = np.minimum(weight, total) / 2
    seen = np.select([seen < 1e-9 * total, seen > (1 - 1e-9) * total], [half, total - half], seen)
    for _ in range(MOST_STEPS):
        shares = expit(offsets + shifts[..., np.newaxis])
        expected, slope = (sizes * shares).sum(axis=-1), (sizes * shares * (1 - shares)).sum(-1)
        # Newton's method on the log odds of the sum, which is nearly a straight line.
        gap = np.log(seen / (total - seen) * (total - expected) / expected)
        step = (gap * expected * (1 - expected / total) / slope).clip(-LONGEST_STEP, LONGEST_STEP)
        shifts += step
        if not (np.abs(step) > CLOSE_ENOUGH).any():
            break
    return shifts, shares


def _with_limits(logs: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(logs + np.multiply.outer([0, -Z_95, Z_95], np.sqrt(variances))))
