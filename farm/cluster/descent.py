"""From starting centres to settled ones that are distinct."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farm.cluster.points import Points
from farm.cluster.validity import distinct_clusters
from farm.notices import progress

ROUGH = 1e-3  # a tolerance that is enough to rank starts
# By how much of their sum two clusters' degrees differ: less than TWINS, and they are one cluster;
# less than APART, and a lower m is better if there is a choice.
TWINS, APART = 0.1, 0.3


@dataclass(frozen=True)
class Descent:
    centres: np.ndarray
    m: float
    n_iter: int
    objective: float  # before the last step
    shift: float  # the last step's longest move, over the clusters' root-mean-square radius


def descend(points: Points, centres: np.ndarray, m: float, max_iter: int, tol: float) -> Descent:
    task = f"Fitting {len(centres)} clusters to {len(points.rows):,} rows"
    for n_iter in range(1, max_iter + 1):
        moved, objective, weight = points.step(centres, m)
        longest = float(np.square(moved - centres).sum(axis=1).max())
        shift = (longest * weight / objective) ** 0.5 if objective else 0.0
        centres = moved
        progress(task, n_iter, max_iter)
        if shift < tol:
            break
    return Descent(centres, m, n_iter, objective, shift)


def settle(
    points: Points,
    starts: Sequence[np.ndarray],
    exponents: Sequence[float],
    max_iter: int,
    tol: float,
) -> Descent:
    """The best descent at the first m that keeps its centres apart; else merged, at the last."""
    for m in exponents:
        start, last = starts[0], m == exponents[-1]
        if len(starts) > 1:
            runs = (descend(points, start, m, max_iter, max(tol, ROUGH)) for start in starts)
            start = min(runs, key=lambda run: run.objective).centres
            if tol and not last and len(_distinct(points, start, m, TWINS)) < len(start):
                continue
        run = descend(points, start, m, max_iter, tol)
        if not tol:
            return run
        kept = _distinct(points, run.centres, m, TWINS if last else APART)
        if len(kept) == len(run.centres):
            return run
    while len(kept) < len(run.centres):
        rest = descend(points, run.centres[kept], m, max_iter, tol)
        run = replace(rest, n_iter=run.n_iter + rest.n_iter)
        kept = _distinct(points, run.centres, m, TWINS)
    return run


def _distinct(points: Points, centres: np.ndarray, m: float, least: float) -> list[int]:
    return distinct_clusters(points.degrees(centres, m), least)
