"""`FuzzyKMeans`: k-means, and then shared membership for the rows on a border."""

from typing import Any

import numpy as np

from farm.cluster.clusterer import Clusterer
from farm.cluster.points import Points
from farm.errors import check_share


class FuzzyKMeans(Clusterer):
    """A row belongs wholly to its nearest k-means centre, unless another is nearly as near.

    The centres within `1 + border` times its least distance share it, in inverse proportion to
    their squared distances. The other options and the fitted attributes are `FuzzyCMeans`'s.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        border: float = 0.1,
        max_clusters: int = 8,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.border = border
        self.max_clusters = max_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _exponents(self) -> tuple[float, ...]:
        check_share("border", self.border, zero=True)
        return (1.0,)

    def _degrees(self, points: Points, centres: np.ndarray, m: float) -> np.ndarray:
        degrees = points.degrees(centres, 2.0)  # these go as 1 / squared distance
        degrees *= degrees * (1 + self.border) ** 2 >= degrees.max(axis=0)
        degrees /= degrees.sum(axis=0)
        return degrees
