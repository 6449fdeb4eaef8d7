"""Risk over time, from how many leave at each step and why."""

import numpy as np

from farm.data.status import CENSORED, COMPETING, EVENT
from farm.wording import Z_95


def leaving(
    steps: np.ndarray, status: np.ndarray, weights: np.ndarray | None, size: int
) -> np.ndarray:
    """Shaped (step, status). A row is at risk up to its own step, and in it."""
    return np.bincount(3 * steps + status, weights, 3 * size).reshape(size, 3).astype(float)


def at_risk(left: np.ndarray) -> np.ndarray:
    return np.asarray(left.sum(axis=-1)[..., ::-1].cumsum(axis=-1)[..., ::-1])


def hazards(left: np.ndarray, status: int) -> np.ndarray:
    return np.asarray(np.clip(left[..., status] / np.maximum(at_risk(left), 1e-300), 0, 1))


def risks(left: np.ndarray) -> np.ndarray:
    """The risk of the event by each step, and its 95% limits, shaped (3, ..., step).

    It is Aalen and Johansen's, which without competing events is 1 less Kaplan and Meier's. The
    variance is Greenwood's, extended likewise, and the limits are taken on the log-log scale.
    """
    size, own = np.maximum(at_risk(left), 1e-300), hazards(left, EVENT)
    either = np.minimum(own + hazards(left, COMPETING), 1)
    free = np.cumprod(1 - either, axis=-1)
    before = np.concatenate([np.ones_like(free[..., :1]), free[..., :-1]], axis=-1)
    risk = np.minimum(np.cumsum(before * own, axis=-1), 1)
    greenwood = either / size / np.where(either < 1 - 1e-9, 1 - either, np.inf)
    shared = before * own / size

    def so_far(values: np.ndarray) -> np.ndarray:
        return np.cumsum(values, axis=-1)

    variance = (
        risk**2 * so_far(greenwood) - 2 * risk * so_far(risk * greenwood)
        + so_far(risk**2 * greenwood)
        + so_far(before * shared * (1 - own))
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
