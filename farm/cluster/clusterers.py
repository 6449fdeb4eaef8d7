"""Fuzzy c-means and fuzzy k-means as scikit-learn clusterers."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, validate_data

from farm.cluster.descent import (
    MERGED_BELOW,
    START_TOL,
    Descent,
    Points,
    check_enough_rows,
    count_distinct,
    distinct_clusters,
    fit_distinct,
    kmeans_plusplus_starts,
    partition_coefficient,
    strongest,
    trial_rows,
    xie_beni,
)
from farm.errors import FarmError, check_choice, check_count, check_share
from farm.notices import notice

AUTO_M = (2.0, 1.5, 1.25, 1.1, 1.05)  # tried in turn, until the centres stay apart
MAX_M = 20
MAX_CLUSTERS = 1_000
LARGEST = 1e140  # squares of larger values, summed, would overflow


@dataclass(eq=False, repr=False)
class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """A subclass says which values of m to try, and may change the degrees that centres give."""

    n_clusters: int | str = "auto"
    _: KW_ONLY
    max_clusters: int = 8
    init: Any = "k-means++"
    n_init: int = 10
    max_iter: int = 300
    tol: float = 1e-6
    random_state: Any = 0
    n_jobs: int | None = -1

    def _exponents(self) -> tuple[float, ...]:
        raise NotImplementedError

    def _degrees(self, points: Points, centres: np.ndarray, m: float) -> np.ndarray:
        return points.degrees(centres, m)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the centres.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers, in columns that share a scale.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        for name in ("n_init", "max_iter"):
            check_count(name, getattr(self, name))
        check_share("tol", self.tol, zero=True)
        exponents, points = self._exponents(), self._points(X, reset=True)
        counts = self._counts(points.rows)
        if isinstance(self.init, str):
            random = check_random_state(self.random_state)
            trial = trial_rows(points, counts[-1], random)
            starts = kmeans_plusplus_starts(trial.rows, counts[-1], self.n_init, random)
        else:
            trial, starts = points, [self._given_centres()]
        runs = [
            fit_distinct(
                trial, [start[:count] for start in starts], exponents, self.max_iter, self.tol
            )
            for count in counts
        ]
        asked, run = self._choose(trial, counts, runs) if len(runs) > 1 else (counts[0], runs[0])
        if trial is not points:
            lower = [m for m in exponents if m <= run.m]
            run = fit_distinct(points, [run.centres], lower, self.max_iter, self.tol)
        self._store(points, run)
        self.n_trial_rows_ = len(trial.rows)
        if len(runs) == 1:
            self.scores_ = _scores([(asked, run, self.partition_coefficient_, self.xie_beni_)])
        self._give_notices(run, asked)
        return self

    def _choose(self, points: Points, counts: range, runs: list[Descent]) -> tuple[int, Descent]:
        self.scores_ = scores = _scores(
            (count, run, *self._measure(points, run.centres, run.m)[1:])
            for count, run in zip(counts, runs, strict=True)
        )
        best = scores["xie_beni"].where(scores["distinct"] == scores["n_clusters"], np.inf).argmin()
        return counts[best], runs[best]

    def _measure(
        self, points: Points, centres: np.ndarray, m: float
    ) -> tuple[np.ndarray, float, float]:
        degrees = self._degrees(points, centres, m)
        index = xie_beni(degrees, points.squared_distances(centres), centres)
        return degrees, partition_coefficient(degrees), index

    def _store(self, points: Points, run: Descent) -> None:
        centres = run.centres
        if isinstance(self.init, str):
            # The largest first, so that another seed gives the clusters the same numbers.
            sizes = np.bincount(strongest(points.degrees(centres, 2.0)), minlength=len(centres))
            centres = centres[np.lexsort((centres[:, 0], -sizes))]
        degrees, self.partition_coefficient_, self.xie_beni_ = self._measure(points, centres, run.m)
        self.cluster_centers_, self.degrees_, self.labels_ = centres, degrees.T, strongest(degrees)
        self.n_clusters_ = self._n_features_out = len(centres)
        self.m_, self.n_iter_, self.inertia_ = run.m, run.n_iter, points.step(centres, run.m)[1]

    def _give_notices(self, run: Descent, asked: int) -> None:
        if not self.tol:
            if (count := len(distinct_clusters(self.degrees_.T, MERGED_BELOW))) < asked:
                notice(f"Only {count} of the {asked} clusters are distinct; tol=0 merges none.")
        elif run.shift > max(self.tol, START_TOL):
            notice(f"The centres were still moving after max_iter={self.max_iter} iterations.")
        if self.n_clusters_ < asked:
            notice(
                f"Of {asked} centres, {asked - self.n_clusters_} collapsed onto another or held no "
                f"row, which leaves {self.n_clusters_}. "
                + ("An m nearer 1 keeps centres apart." if run.m > 1 else "Try other starts.")
            )

    def _counts(self, rows: np.ndarray) -> range:
        """The numbers of clusters to try."""
        count = self.n_clusters
        if not isinstance(self.init, str):
            given = self._given_centres()
            count = len(given) if count == "auto" else count
            if given.shape != (count, rows.shape[1]):
                raise FarmError(f"init must be shaped {count, rows.shape[1]}, not {given.shape}.")
        else:
            check_choice("init", self.init, ["k-means++"])
        name, least = ("max_clusters", 2) if count == "auto" else ("n_clusters", 1)
        most: Any = self.max_clusters if count == "auto" else count
        check_count(name, most, least=least)
        check_enough_rows(rows, 2 if count == "auto" else most)
        if most > MAX_CLUSTERS:
            raise FarmError(f"{name} is {most:,}, and the limit is {MAX_CLUSTERS:,}.")
        if count != "auto":
            return range(most, most + 1)
        # The Xie-Beni index falls to 0 as the clusters approach the rows in number.
        return range(2, max(2, count_distinct(rows, min(most, int(len(rows) ** 0.5)))) + 1)

    def _given_centres(self) -> np.ndarray:
        try:
            return np.array(check_array(self.init, input_name="init"), np.float64, order="C")
        except ValueError as error:
            raise FarmError(f"init must be 'k-means++' or a matrix of centres: {error}") from error

    def _points(self, X: Any, reset: bool = False) -> Points:
        if not reset:
            check_is_fitted(self)
        try:
            rows = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
        except ValueError as error:
            raise FarmError(f"{error}\nfarm.cluster_table takes a raw table.") from error
        if not -LARGEST < rows.min() <= rows.max() < LARGEST:
            raise FarmError(
                f"X holds NaN, inf or a value beyond {LARGEST:g}. "
                "farm.cluster_table fills gaps and scales columns."
            )
        return Points(rows, self.n_jobs)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's degree in each cluster. A row's degrees sum to 1.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns of `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
        """
        return self._degrees(self._points(X), self.cluster_centers_, self.m_).T

    def predict(self, X: Any) -> np.ndarray:
        """Each row's strongest cluster.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns of `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return strongest(self.predict_proba(X).T)

    def transform(self, X: Any) -> np.ndarray:
        """Each row's Euclidean distance to each centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns of `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
        """
        return np.sqrt(self._points(X).squared_distances(self.cluster_centers_).T)

    def score(self, X: Any, y: Any = None) -> float:
        """The objective on X, negated so that higher is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns of `fit`.
        y : None
            Ignored.

        Returns
        -------
        float
        """
        return -self._points(X).step(self.cluster_centers_, self.m_)[1]


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyCMeans(Clusterer):
    """Fuzzy c-means clustering.

    It minimises the sum, over rows and clusters, of degree ** m times squared distance. Like
    `KMeans`, it takes a matrix of numbers and does not scale it.

    Parameters
    ----------
    n_clusters : int or "auto", default "auto"
        "auto" takes the number, from 2 to `max_clusters`, with the lowest Xie-Beni index.
    m : float or "auto", default "auto"
        The fuzzifier, above 1 and at most 20; nearer 1 is crisper. "auto" is 2, or lower where 2
        would draw centres together, as it does on wide tables.
    max_clusters : int, default 8
        The most that "auto" tries. It never tries more than the square root of the rows.
    init : "k-means++" or array of shape (n_clusters, n_features), default "k-means++"
        Given centres are the only start, and keep their order. Otherwise cluster 0 is the largest.
    n_init : int, default 10
        The number of k-means++ starts, of which the best is kept.
    max_iter : int, default 300
        The most iterations from one start.
    tol : float, default 1e-6
        Stop when no centre moves by this share of the clusters' root-mean-square radius. 0 is the
        bare iteration: exactly `max_iter` steps, with nothing merged.
    random_state : int, RandomState or None, default 0
        Seeds the starts, and the sample on which a long table's are tried.
    n_jobs : int or None, default -1
        The number of threads; -1 is all. The result does not depend on it.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    degrees_ : ndarray of shape (n_samples, n_clusters)
        Each row's degree in each cluster. A row's degrees sum to 1.
    labels_ : ndarray of shape (n_samples,)
        Each row's strongest cluster.
    n_clusters_ : int
        Below `n_clusters` if centres collapsed onto one another or held no row.
    m_ : float
        The fuzzifier that was used.
    inertia_ : float
        The objective at these centres.
    n_iter_ : int
        The iterations of the final fit.
    partition_coefficient_ : float
        From 1 for crisp clusters down to 1 / `n_clusters_`.
    xie_beni_ : float
        Spread within clusters over the squared gap between the two nearest. Lower is better.
    scores_ : DataFrame
        Both indices, for each number of clusters that was tried.
    n_trial_rows_ : int
        The rows on which starts and numbers were tried: all, or a sample of a long table.

    See Also
    --------
    cluster_table : Clusters a raw table, and describes the clusters.

    References
    ----------
    .. [1] J. C. Bezdek, "Pattern Recognition with Fuzzy Objective Function Algorithms", Plenum,
       1981.
    .. [2] X. L. Xie and G. Beni, "A validity measure for fuzzy clustering", IEEE Transactions on
       Pattern Analysis and Machine Intelligence 13(8), 1991.
    .. [3] D. Arthur and S. Vassilvitskii, "k-means++: the advantages of careful seeding", SODA,
       2007.

    Examples
    --------
    >>> import farm
    >>> model = farm.FuzzyCMeans(2).fit([[0.0], [1.0], [2.0], [10.0], [12.0]])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.predict_proba([[4.0], [6.0]]).round(1).tolist()
    [[0.8, 0.2], [0.5, 0.5]]
    """

    m: float | str = "auto"

    def _exponents(self) -> tuple[float, ...]:
        if self.m == "auto":
            return AUTO_M
        if not (isinstance(self.m, Real) and 1 < float(self.m) <= MAX_M):
            raise FarmError(f"m must be above 1 and at most {MAX_M}, or 'auto', not {self.m!r}.")
        return (float(self.m),)


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyKMeans(Clusterer):
    """K-means clustering in which rows on a border are shared.

    A row belongs wholly to its nearest k-means centre, unless another is nearly as near. Like
    `KMeans`, it takes a matrix of numbers and does not scale it.

    Parameters
    ----------
    n_clusters : int or "auto", default "auto"
        "auto" takes the number, from 2 to `max_clusters`, with the lowest Xie-Beni index.
    border : float, default 0.1
        From 0 to 1. The centres within `1 + border` times a row's least distance share it, in
        inverse proportion to their squared distances. It does not move the centres.
    max_clusters : int, default 8
        The most that "auto" tries. It never tries more than the square root of the rows.
    init : "k-means++" or array of shape (n_clusters, n_features), default "k-means++"
        Given centres are the only start, and keep their order. Otherwise cluster 0 is the largest.
    n_init : int, default 10
        The number of k-means++ starts, of which the best is kept.
    max_iter : int, default 300
        The most iterations from one start.
    tol : float, default 1e-6
        Stop when no centre moves by this share of the clusters' root-mean-square radius. 0 is the
        bare iteration: exactly `max_iter` steps, with nothing merged.
    random_state : int, RandomState or None, default 0
        Seeds the starts, and the sample on which a long table's are tried.
    n_jobs : int or None, default -1
        The number of threads; -1 is all. The result does not depend on it.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    degrees_ : ndarray of shape (n_samples, n_clusters)
        Each row's degree in each cluster. A row's degrees sum to 1.
    labels_ : ndarray of shape (n_samples,)
        Each row's strongest cluster.
    n_clusters_ : int
        Below `n_clusters` if centres collapsed onto one another or held no row.
    m_ : float
        Always 1, the limit at which c-means is k-means.
    inertia_ : float
        The objective at these centres.
    n_iter_ : int
        The iterations of the final fit.
    partition_coefficient_ : float
        From 1 for crisp clusters down to 1 / `n_clusters_`.
    xie_beni_ : float
        Spread within clusters over the squared gap between the two nearest. Lower is better.
    scores_ : DataFrame
        Both indices, for each number of clusters that was tried.
    n_trial_rows_ : int
        The rows on which starts and numbers were tried: all, or a sample of a long table.

    See Also
    --------
    cluster_table : Clusters a raw table, and describes the clusters.

    References
    ----------
    .. [1] S. P. Lloyd, "Least squares quantization in PCM", IEEE Transactions on Information
       Theory 28(2), 1982.
    .. [2] X. L. Xie and G. Beni, "A validity measure for fuzzy clustering", IEEE Transactions on
       Pattern Analysis and Machine Intelligence 13(8), 1991.
    .. [3] D. Arthur and S. Vassilvitskii, "k-means++: the advantages of careful seeding", SODA,
       2007.

    Examples
    --------
    >>> import farm
    >>> model = farm.FuzzyKMeans(2).fit([[0.0], [1.0], [2.0], [10.0], [12.0]])
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.predict_proba([[4.0], [6.0]]).round(1).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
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


def _scores(tried: Iterable[tuple[int, Descent, float, float]]) -> pd.DataFrame:
    rows = [(count, len(run.centres), run.m, crisp, index) for count, run, crisp, index in tried]
    names = ["n_clusters", "distinct", "m", "partition_coefficient", "xie_beni"]
    return pd.DataFrame(rows, columns=names)
