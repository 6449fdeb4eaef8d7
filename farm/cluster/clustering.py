"""`cluster_table`: from a raw table to fuzzy clusters, in one call."""

from collections.abc import Hashable, Sequence
from typing import Any

from farm.cluster.cmeans import FuzzyCMeans
from farm.cluster.fuzzy_kmeans import FuzzyKMeans
from farm.cluster.result import Clustering
from farm.data.names import as_table, find_column
from farm.errors import FarmError, check_choice, check_count, check_share
from farm.fuzzy.encoding import NumericEncoder
from farm.fuzzy.vocabulary import Vocabulary
from farm.saving.atomic import FilePath

METHODS = {"c-means": FuzzyCMeans, "k-means": FuzzyKMeans}


def cluster_table(
    table: Any,
    target: Hashable | None = None,
    *,
    n_clusters: int | str = "auto",
    method: str = "c-means",
    cut: float = 0.25,
    n_terms: int = 3,
    ignore: Sequence[Hashable] = (),
    categorical: Sequence[Hashable] = (),
    vocabulary: Vocabulary | FilePath | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    **options: Any,
) -> Clustering:
    """Cluster the rows, with quantities as z-scores, categories as 0/1 columns and gaps filled.

    The `target`, by default the one that the table declares, takes no part: the clusters are
    compared with it. `cut` is the degree from which a row counts in a cluster's overlapping size.
    Further keywords, such as `m` or `border`, go to `FuzzyCMeans` or `FuzzyKMeans`.
    """
    check_choice("method", method, METHODS)
    check_share("cut", cut)
    check_count("seed", seed, least=0)
    if seed >= 2**32:
        raise FarmError(f"seed must be below {2**32:,}.")
    model = METHODS[method](n_clusters, random_state=seed, n_jobs=n_jobs)
    for name in options:
        check_choice(f"An option of {method}", name, model.get_params())
    table = as_table(table)
    table = table.set_axis(table.columns.map(str), axis=1)
    if target is None and table.attrs.get("target") in table.columns:
        target = table.attrs["target"]
    terms = Vocabulary.fit(
        table,
        n_terms=n_terms,
        target=target,
        ignore=ignore,
        categorical=categorical,
        given=vocabulary,
        n_jobs=n_jobs,
    )
    target = None if target is None else find_column(table.columns, target)
    features = table[[name for name in terms.columns if name != target]]
    if not features.shape[1]:
        raise FarmError(f"Beside the target {target!r}, no column can be used.")
    features.attrs = {}  # the vocabulary has settled what each column is
    nominal = [name for name in features if not terms[name].centres]
    encoder = NumericEncoder(categorical=nominal).fit(features)
    model.set_params(**options).fit(encoder.transform(features))
    return Clustering(table, target, terms, encoder, method, model, cut)
