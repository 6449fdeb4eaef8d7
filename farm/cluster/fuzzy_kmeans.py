"""`FuzzyKMeans`: k-means, and then shared membership for the rows on a border."""

from dataclasses import dataclass

import numpy as np

from farm.cluster.clusterer import Clusterer
from farm.cluster.points import Points
from farm.errors import check_share


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyKMeans(Clusterer):
    """A row belongs wholly to its nearest k-means centre, unless another is nearly as near.

    The centres within `1 + border` times its least distance share it, in inverse proportion to
    their squared distances. The other options and the fitted attributes are `FuzzyCMeans`'s.
    """

    border: float = 0.1

    def _exponents(self) -> tuple[float, ...]:
        check_share("border", self.border, zero=True)
        return (1.0,)

    def _degrees(self, points: Points, centres: np.ndarray, m: float) -> np.ndarray:
        degrees = points.degrees(centres, 2.0)  # these go as 1 / squared distance
        degrees *= degrees * (1 + self.border) ** 2 >= degrees.max(axis=0)
        degrees /= degrees.sum(axis=0)
        return degrees
