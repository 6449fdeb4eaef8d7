"""Fuzzy c-means beside scikit-fuzzy and fuzzy-c-means. Run: python -m benchmarks.cmeans

Every tool makes the same number of iterations on the same rows, with all the threads that it
can use. Times are medians. A peer that is not installed is named and skipped.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import farm
from benchmarks.common import timed


def ours(rows: np.ndarray, start: np.ndarray, m: float, steps: int, n_jobs: int = -1) -> np.ndarray:
    model = farm.FuzzyCMeans(len(start), m=m, init=start, max_iter=steps, tol=0, n_jobs=n_jobs)
    return model.fit(rows).cluster_centers_


def scikit_fuzzy(rows: np.ndarray, start: np.ndarray, m: float, steps: int) -> np.ndarray:
    """It starts from degrees, so it gets those of our starting centres."""
    from skfuzzy.cluster import cmeans

    degrees = cdist(start, rows) ** (-2 / (m - 1))
    degrees /= degrees.sum(axis=0)
    return cmeans(rows.T, len(start), m, error=0, maxiter=steps, init=degrees)[0]


def fuzzy_c_means(rows: np.ndarray, start: np.ndarray, m: float, steps: int) -> None:
    """It takes no start, and would stop early unless its tolerance is set after the checks."""
    from fcmeans import FCM

    model = FCM(n_clusters=len(start), m=m, max_iter=steps, random_state=0)
    object.__setattr__(model, "error", 0)
    model.fit(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"rows": 200_000, "columns": 10, "clusters": 6, "steps": 50, "m": 2.0, "repeats": 3}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    given = parser.parse_args()
    rows = make_blobs(given.rows, given.columns, centers=given.clusters, random_state=0)[0]
    start = rows[: given.clusters] + 0.5
    job = rows, start, given.m, given.steps
    centres = ours(*job)
    tools: dict[str, Callable[..., np.ndarray | None]] = {
        "FARM": ours,
        "FARM, one thread": partial(ours, n_jobs=1),
        "scikit-fuzzy": scikit_fuzzy,
        "fuzzy-c-means": fuzzy_c_means,
    }
    print(f"{'tool':18}{'seconds':>9}{'x FARM':>8}  largest gap to FARM's centres")
    seconds = {}
    for name, tool in tools.items():
        try:
            seconds[name], found = timed(partial(tool, *job), given.repeats, budget=60)
        except ImportError as error:
            print(f"{name:18}skipped: {error}")
            continue
        gap = "" if found is None else f"{np.abs(found - centres).max():.0e}"
        print(f"{name:18}{seconds[name]:9.3f}{seconds[name] / seconds['FARM']:8.1f}  {gap}")


if __name__ == "__main__":
    main()
