"""Where a descent begins, and whether the rows allow that many clusters."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from farm.cluster.points import Points
from farm.errors import FarmError

SAMPLE_ROWS, SAMPLE_ROWS_A_CLUSTER = 5_000, 200


def trial_rows(points: Points, n_clusters: int, random: np.random.RandomState) -> Points:
    """The rows on which starts and settings are tried: all, or a sample of a long table."""
    size = max(SAMPLE_ROWS, SAMPLE_ROWS_A_CLUSTER * n_clusters)
    if len(points.rows) <= 2 * size:
        return points
    chosen = np.random.default_rng(random.randint(2**31)).choice(len(points.rows), size, False)
    sample = points.rows[chosen]
    return (
        Points(sample, points.n_jobs)
        if count_distinct(sample, n_clusters) == n_clusters
        else points
    )


def spread_starts(
    rows: np.ndarray, n_clusters: int, n_init: int, random: np.random.RandomState
) -> list[np.ndarray]:
    """k-means++ picks one row after another, so a start's first rows serve fewer clusters too."""
    centred = rows - rows.mean(axis=0)  # it works with dot products, which an offset would drown
    picks = (kmeans_plusplus(centred, n_clusters, random_state=random)[1] for _ in range(n_init))
    return [np.ascontiguousarray(rows[chosen]) for chosen in picks]


def count_distinct(rows: np.ndarray, most: int) -> int:
    """The number of distinct rows, up to `most`. The first few nearly always settle it."""
    if len(np.unique(rows[: 4 * most], axis=0)) >= most:
        return most
    unseen, count = np.ones(len(rows), bool), 0
    while count < most and unseen.any():
        unseen &= (rows != rows[unseen.argmax()]).any(axis=1)
        count += 1
    return count


def check_enough_rows(rows: np.ndarray, n_clusters: int) -> None:
    if n_clusters > len(rows):
        raise FarmError(
            f"n_clusters={n_clusters} is more than the rows (n_samples={len(rows)}); ask for fewer."
        )
    if (distinct := count_distinct(rows, n_clusters)) < n_clusters:
        raise FarmError(
            f"n_clusters={n_clusters} is more than the distinct rows ({distinct}); ask for fewer."
        )
