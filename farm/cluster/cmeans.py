"""`FuzzyCMeans`: Bezdek's fuzzy c-means as a scikit-learn clusterer."""

from dataclasses import dataclass
from numbers import Real

from farm.cluster.clusterer import Clusterer
from farm.errors import FarmError

AUTO_M = (2.0, 1.5, 1.25, 1.1, 1.05)
MAX_M = 20


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyCMeans(Clusterer):
    """Minimise the sum, over rows and clusters, of degree ** m times squared distance.

    `n_clusters="auto"` takes the number, up to `max_clusters`, with the lowest Xie-Beni index.
    `m="auto"` is 2, or lower where that would draw centres together, as it does on wide tables.
    Centres that collapse all the same are merged, so `n_clusters_` can be below `n_clusters`.
    `tol=0` is the bare iteration: exactly `max_iter` steps, with nothing merged.

    Fitted: `cluster_centers_`, `labels_`, `inertia_` and `n_iter_` as in `KMeans`, and `degrees_`
    (row, cluster), `n_clusters_`, `m_`, `partition_coefficient_`, `xie_beni_` and `scores_`, a
    frame with a row for each number of clusters that was tried, on `n_trial_rows_` rows.
    """

    m: float | str = "auto"

    def _exponents(self) -> tuple[float, ...]:
        if self.m == "auto":
            return AUTO_M
        if not (isinstance(self.m, Real) and 1 < float(self.m) <= MAX_M):
            raise FarmError(f"m must be above 1 and at most {MAX_M}, or 'auto', not {self.m!r}.")
        return (float(self.m),)
