"""Cox's regression with Efron's ties, from sums that add up over pieces of a table.

A row's cell is 3 times the last step in which it is at risk, plus its status.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from farm.compiling import in_place, inlined
from farm.schema.status import CENSORED, EVENT
from farm.stats.kaplan_meier import at_risk, risks
from farm.wording import Z_95

FIGURES = (
    "covered", "cases", "risk", "risk_low", "risk_high", "rest", "risk_rest",
    "hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "p_log_rank", "drift",
)  # fmt: skip
LARGEST_BETA = 12.0
MOST_TIED = 64  # more events at one time leave in so many equal parts
NO_EVENTS = -math.log(0.025)  # the upper limit on a count of which none was seen


def prognoses(covered: np.ndarray, known: np.ndarray, horizon_step: int) -> np.ndarray:
    """The `FIGURES` of groups against the rest of the `known`, shaped (group, step, status)."""
    rest = rest_of(known, covered)
    risk, (risk_rest, *_) = (risk_by(side, horizon_step) for side in (covered, rest))
    size, others = (side.sum(axis=(1, 2)) for side in (covered, rest))
    cases = covered[..., EVENT].sum(axis=1)
    return np.array([size, cases, *risk, others, risk_rest, *compared(covered, rest)])


def rest_of(known: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """The difference of two sums, which is 0 where only rounding is left."""
    return np.where(known - covered > 1e-9 * known, known - covered, 0)


def compared(covered: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The last five `FIGURES`: the hazard ratio with its limits, and the two tests."""
    known = covered + rest
    inside, size = at_risk(covered), at_risk(known)
    cases, events = covered[..., EVENT].copy(), known[..., EVENT].copy()
    betas, (scores, informations) = np.zeros(len(covered)), np.zeros((2, *size.shape))
    _fit_all((inside.copy(), at_risk(rest).copy(), cases, events), betas, scores, informations)
    share = inside / np.maximum(size, 1e-300)
    observed, expected, total = cases.sum(axis=1), (events * share).sum(axis=1), events.sum(axis=1)
    variance = (events * share * (1 - share) * (size - events) / np.maximum(size - 1, 1)).sum(
        axis=1
    )
    # Whether the ratio drifts with the events' rank in time: Grambsch and Therneau's test.
    ranks, information = np.cumsum(events, axis=1) - events / 2, informations.sum(axis=1)
    with np.errstate(all="ignore"):
        ranks -= ((ranks * informations).sum(axis=1) / information)[:, np.newaxis]
        drift = (ranks * scores).sum(axis=1) / np.sqrt((ranks**2 * informations).sum(axis=1))
        reach = Z_95 / np.sqrt(information)
        log_rank = np.abs(observed - expected) / np.sqrt(2 * variance)
        ratios = np.exp([betas, betas - reach, betas + reach])
        none, every = betas <= -LARGEST_BETA, betas >= LARGEST_BETA
        # Where one side has no event, the limit is the ratio at which that is still just likely.
        odds, edge = expected / (total - expected), np.expm1(NO_EVENTS / total)
        ratios[:2, none], ratios[2, none] = 0, (edge / odds)[none]
        ratios[::2, every], ratios[1, every] = np.inf, (1 / edge / odds)[every]
    ratios[:, ~(variance > 1e-9)], drift[none | every] = np.nan, np.nan
    return np.array([*ratios, list(map(math.erfc, log_rank)), drift])


def risk_by(left: np.ndarray, step: int) -> np.ndarray:
    so_far = left[:, : step + 1].copy()
    so_far[:, step, CENSORED] += left[:, step + 1 :].sum(axis=(1, 2))
    return np.where(left.any(axis=(1, 2)), risks(so_far)[:, :, step], np.nan)


@in_place
def add_to_cells(sums: Any, values: Any, cells: Any, weights: Any) -> None:
    """For each row of `values`, which are marks or numbers, their weighted sum in each cell."""
    for at in range(len(values)):
        for row in range(len(cells)):
            sums[at, cells[row]] += values[at, row] * weights[row]


@inlined
def _slopes(counts: Any, group: int, beta: float, scores: Any, informations: Any) -> None:
    """Each step's part of the partial likelihood's two derivatives."""
    (inside, outside, cases, events), ratio = counts, math.exp(beta)
    for step in range(events.shape[1]):
        tied, score, information = events[group, step], cases[group, step], 0.0
        parts = min(math.ceil(tied - 1e-6), MOST_TIED)
        for part in range(parts):
            gone = max((part + 0.5) / parts - 0.5 / tied, 0.0)
            covered = ratio * (inside[group, step] - gone * cases[group, step])
            share = covered / (covered + outside[group, step] - gone * (tied - cases[group, step]))
            score -= tied / parts * share
            information += tied / parts * share * (1 - share)
        scores[group, step], informations[group, step] = score, max(information, 0.0)


@in_place
def _fit_all(counts: Any, betas: np.ndarray, scores: np.ndarray, informations: np.ndarray) -> None:
    for group in range(len(betas)):
        beta, low, high = 0.0, -LARGEST_BETA - 1, LARGEST_BETA + 1
        for _ in range(60):
            _slopes(counts, group, beta, scores, informations)
            score = information = 0.0
            for step in range(scores.shape[1]):
                score += scores[group, step]
                information += informations[group, step]
            move = min(max(score / (information + 1e-300), -1.0), 1.0)
            if abs(move) < 1e-7 or abs(beta) >= LARGEST_BETA:
                break
            low, high = (beta, high) if move > 0 else (low, beta)
            beta = beta + move if low < beta + move < high else (low + high) / 2
        betas[group] = beta


def risk_sets(tied: np.ndarray, sums: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """For a fit on several features, of which the first is 1.

    It takes each step's events, and each cell's sums of the features times the relative hazard.
    It gives the sum of the logs of the events' denominators; each cell's cumulative hazard; and the
    sum of the outer products of the features' means among those at risk.
    """
    sums = sums.reshape(len(sums), -1, 3)
    parts = np.minimum(np.ceil(tied - 1e-6), MOST_TIED).astype(int)
    steps = np.repeat(np.arange(len(tied)), parts)
    part = np.arange(len(steps)) - (parts.cumsum() - parts)[steps]
    events = tied[steps] / parts[steps]
    gone = np.maximum((part + 0.5) / parts[steps] - 0.5 / tied[steps], 0)
    everyone, leaving = at_risk(sums), sums[..., EVENT]
    left = everyone[0, steps] - gone * leaving[0, steps]
    by_step = partial(np.bincount, steps, minlength=len(tied))
    hazards = by_step(events / left).cumsum()[:, np.newaxis].repeat(3, 1)
    hazards[:, EVENT] -= by_step(gone * events / left)
    # The outer products of a step's events add up to two: of their mean, and of their spread.
    total = by_step(weights := events / left**2)
    mean = by_step(weights * gone) / np.maximum(total, 1e-300)
    spread = by_step(weights * (gone - mean[steps]) ** 2)
    root = np.hstack(
        [
            ((everyone - mean * leaving) * np.sqrt(total)).compress(total > 0, axis=1),
            (leaving * np.sqrt(spread)).compress(parts > 1, axis=1),
        ]
    )
    return float(events @ np.log(left)), hazards.ravel(), root @ root.T
