"""Risk over time by Kaplan and Meier or Aalen and Johansen, and the hazard that all rows share."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from farm.errors import FarmError
from farm.schema.status import CENSORED, COMPETING, EVENT
from farm.wording import Z_95


def leaving(
    steps: np.ndarray, status: np.ndarray, weights: np.ndarray | None, size: int
) -> np.ndarray:
    """Shaped (step, status). A row is at risk up to its own step, and in it."""
    return np.bincount(3 * steps + status, weights, 3 * size).reshape(size, 3).astype(float)


def at_risk(left: np.ndarray) -> np.ndarray:
    total = np.einsum("...i->...", left)  # `sum` is slow along so short an axis
    return np.asarray(total[..., ::-1].cumsum(axis=-1)[..., ::-1])


def hazards(left: np.ndarray, status: int) -> np.ndarray:
    return np.asarray(np.clip(left[..., status] / np.maximum(at_risk(left), 1e-300), 0, 1))


def risks(left: np.ndarray) -> np.ndarray:
    """The risk of the event by each step, and its 95% limits, shaped (3, ..., step).

    It is Aalen and Johansen's, which without competing events is 1 less Kaplan and Meier's. The
    variance is Greenwood's, extended likewise, and the limits are taken on the log-log scale.
    """
    size, event = np.maximum(at_risk(left), 1e-300), hazards(left, EVENT)
    either = np.minimum(event + hazards(left, COMPETING), 1)
    free = np.cumprod(1 - either, axis=-1)
    before = np.concatenate([np.ones_like(free[..., :1]), free[..., :-1]], axis=-1)
    risk = np.minimum(np.cumsum(before * event, axis=-1), 1)
    greenwood = either / size / np.where(either < 1 - 1e-9, 1 - either, np.inf)
    shared = before * event / size

    def so_far(values: np.ndarray) -> np.ndarray:
        return np.cumsum(values, axis=-1)

    variance = (
        risk**2 * so_far(greenwood) - 2 * risk * so_far(risk * greenwood)
        + so_far(risk**2 * greenwood)
        + so_far(before * shared * (1 - event))
        - 2 * (risk * so_far(shared) - so_far(risk * shared))
    )  # fmt: skip
    with np.errstate(all="ignore"):
        reach = Z_95 * np.sqrt(np.maximum(variance, 0)) / ((1 - risk) * -np.log1p(-risk))
        low, high = (1 - (1 - risk) ** np.exp(sign * reach) for sign in (-1, 1))
        # With none or all, the variance is 0. Binomial limits on those followed stand in.
        unseen = 0.025 ** (1 / (size + so_far(left[..., EVENT]) - left[..., EVENT]))
    none, every = risk < 1e-9, risk > 1 - 1e-9
    low = np.select([none, every], [0, unseen], low)
    return np.array([risk, low, np.select([none, every], [1 - unseen, 1], high)])


def still_followed(left: np.ndarray) -> np.ndarray:
    """The chance that censoring has not come before each step: Kaplan and Meier's in reverse."""
    remaining = at_risk(left) - left[..., EVENT] - left[..., COMPETING]
    kept = 1 - np.clip(left[..., CENSORED] / np.maximum(remaining, 1e-300), 0, 1)
    return np.cumprod(np.r_[1, kept[:-1]])


EXACT_ROWS, COARSE_STEPS = 20_000, 256  # a longer table's times are grouped into so many steps
_MONTHS, _DAYS = (1, 3, 6, 12, 24, 36, 60, 120), (7, 14, 30, 90, 180, 365, 730, 1095, 1825, 3650)


@dataclass(frozen=True, eq=False)
class Baseline:
    times: np.ndarray  # at which steps 1, 2, ... end; step 0 is before any event
    hazard: np.ndarray  # cumulative, by each step
    horizon: float  # at which risks are given
    limit: float  # later events do not count

    @classmethod
    def of(
        cls,
        times: np.ndarray,
        status: np.ndarray,
        weights: np.ndarray | None,
        until: object,
        name: str = "",
        horizon: float | None = None,
    ) -> "Baseline":
        """`until` is the user's horizon, and the limit too. The time's `name` may tell its unit."""
        if weights is None:  # in order, a million times are placed several times as fast
            by_status = [np.sort(times[status == code]) for code in range(3)]
            times = np.concatenate(by_status)
            status = np.repeat(range(3), list(map(len, by_status)))
            weights = np.ones(len(times))
        if until is not None and not (isinstance(until, Real) and 0 < float(until) <= times.max()):
            raise FarmError(
                f"horizon must be above 0 and at most the longest follow-up, "
                f"{times.max():g}, not {until}."
            )
        if not times.max() > 0:
            raise FarmError(f"Every {name!r} is 0, so no row was followed at all.")
        limit = np.inf if until is None else float(until)
        ended = (status != CENSORED) & (times <= limit)
        if not (status[ended] == EVENT).any():
            raise FarmError(
                f"There are no events{'' if until is None else f' by the horizon, {limit:g}'}."
            )
        grid, places = np.unique(times[ended], return_inverse=True)
        if weights.sum() > EXACT_ROWS and len(grid) > COARSE_STEPS:
            ranks = np.cumsum(np.bincount(places, weights[ended]))
            shares = np.arange(1, COARSE_STEPS + 1) / COARSE_STEPS * (1 - 1e-12)
            grid = grid[np.unique(np.searchsorted(ranks, shares * ranks[-1]))]
        chosen = (
            limit if until is not None else horizon or _well_followed(times, status, weights, name)
        )
        bare = cls(np.union1d(grid, [chosen]), np.empty(0), chosen, limit)
        left = leaving(*bare.steps(times, status), weights, len(bare.times) + 1)
        return cls(bare.times, np.cumsum(hazards(left, EVENT)), chosen, limit)

    @property
    def horizon_step(self) -> int:
        return int(np.searchsorted(self.times, self.horizon, "right"))

    def steps(self, times: np.ndarray, status: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The last step in which each row is at risk, and its status there."""
        status = np.where(times > self.limit, CENSORED, status)
        steps = np.searchsorted(self.times, times, "right")
        between = (status != CENSORED) & (np.r_[-1, self.times][steps] < times)
        return np.minimum(steps + between, len(self.times)), status


def _well_followed(times: np.ndarray, status: np.ndarray, weights: np.ndarray, name: str) -> float:
    """The latest round time before which under 40% were lost, with a fifth still at risk."""
    longest = float(times.max())
    if "month" in name.lower() or (
        "year" not in name.lower() and "day" not in name.lower() and 36 < longest <= 500
    ):
        rounds = np.array(_MONTHS, float)
    elif "day" in name.lower() or 500 < longest < 20_000:
        rounds = np.array(_DAYS, float)
    else:
        rounds = np.outer(
            10.0 ** (np.floor(np.log10(longest)) + np.arange(-2, 1)), [1, 2, 3, 5]
        ).ravel()
    edges = np.union1d(np.linspace(0, longest, 1001), rounds)
    left = leaving(np.searchsorted(edges, times, "right") - 1, status, weights, len(edges))
    places = np.searchsorted(edges, rounds)
    sound = (still_followed(left)[places] >= 0.6) & (at_risk(left)[places] >= 0.2 * weights.sum())
    first = times[status == EVENT].min()  # before which every risk would be 0
    return float(max(rounds[sound].max() if sound.any() else np.median(times), first))
