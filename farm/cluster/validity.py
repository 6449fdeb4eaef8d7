"""How good a fuzzy partition is. Degrees and squared distances are shaped (cluster, row)."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from farm.compiling import kernel


def partition_coefficient(degrees: np.ndarray) -> float:
    """1 for crisp clusters, down to 1 / clusters when every degree is the same."""
    return float(np.einsum("kr,kr->", degrees, degrees) / degrees.shape[1])


def xie_beni(degrees: np.ndarray, squared_distances: np.ndarray, centres: np.ndarray) -> float:
    """Spread within clusters over the squared gap between the two nearest. Lower is better."""
    gap = pdist(centres, "sqeuclidean").min() if len(centres) > 1 else 0
    spread = np.einsum("kr,kr,kr->", degrees, degrees, squared_distances) / degrees.shape[1]
    return float(spread / gap) if gap else np.inf


def distinct_clusters(degrees: np.ndarray, least: float) -> list[int]:
    """The clusters that are some row's strongest, and differ from each larger one by `least`."""
    sizes = np.bincount(strongest(degrees), minlength=len(degrees))
    differences = squareform(pdist(degrees, "braycurtis"))
    kept: list[int] = []
    for cluster in np.argsort(-sizes, kind="stable").tolist():
        if sizes[cluster] and (differences[cluster, kept] >= least).all():
            kept.append(cluster)
    return sorted(kept)


@kernel
def strongest(degrees: np.ndarray) -> np.ndarray:
    """As `argmax(axis=0)`, which would first copy the whole array."""
    labels = np.zeros(degrees.shape[1], np.int64)
    for row in range(len(labels)):
        label, best = 0, degrees[0, row]
        for cluster in range(1, len(degrees)):
            label = cluster if degrees[cluster, row] > best else label
            best = max(best, degrees[cluster, row])
        labels[row] = label
    return labels
