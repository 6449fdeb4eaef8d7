"""`cluster_table`: from a raw table to fuzzy clusters, in one call."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from farm.cluster.cmeans import FuzzyCMeans
from farm.cluster.fuzzy_kmeans import FuzzyKMeans
from farm.cluster.result import Clustering
from farm.data.declarations import Declarations
from farm.data.names import as_frame
from farm.data.table import Table
from farm.errors import FarmError, check_choice, check_count, check_share
from farm.fuzzy.encoding import Category, Coding, NumericEncoder
from farm.fuzzy.preparation import COLUMN_OPTIONS, Preparation
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import muted, showing_progress

METHODS = {"c-means": FuzzyCMeans, "k-means": FuzzyKMeans}

MOST_CATEGORIES = 30  # of a column; the rarer ones are too small to make a cluster


@showing_progress()
def cluster_table(
    table: Any,
    target: Hashable | None = None,
    *,
    n_clusters: int | str = "auto",
    method: str = "c-means",
    cut: float = 0.25,
    seed: int = 0,
    n_jobs: int = -1,
    **options: Any,
) -> Clustering:
    """Cluster the rows, with quantities as z-scores, categories as 0/1 columns and gaps filled.

    The `target`, by default the one that the table declares, takes no part: the clusters are
    compared with it. `cut` is the degree from which a row counts in a cluster's overlapping size.
    Further keywords are those of `mine` about columns or, as `m` and `border`, the clusterer's.
    """
    check_choice("method", method, METHODS)
    check_share("cut", cut)
    check_count("seed", seed, least=0)
    if seed >= 2**32:
        raise FarmError(f"seed must be below {2**32:,}.")
    model = METHODS[method](n_clusters, random_state=seed, n_jobs=n_jobs)
    columns = {name: options.pop(name) for name in COLUMN_OPTIONS if name in options}
    for name in options:
        check_choice(f"An option of {method}", name, model.get_params())
    frame = as_frame(table)
    if target is None and (declared := Declarations.of(frame).target) in frame.columns:
        target = declared
    preparation = Preparation.of(target, n_jobs, **columns)
    terms = Vocabulary.of_table(preparation.table(frame), preparation)
    if not terms.schema.predictors:
        raise FarmError(f"Beside the target {terms.schema.target!r}, no column can be used.")
    with muted():  # clusters need no outcome, so rows that lack it take part too
        rows = Table.read(frame, terms.schema.without_outcome(), weighted=True).one_by_one()
    encoder = NumericEncoder().fit(rows.only(terms.schema.predictors))
    encoder.columns_ = [_commonest(own, rows.values[own.name]) for own in encoder.columns_]
    model.set_params(**options).fit(encoder.transform(rows))
    return Clustering(rows, terms.schema.target, terms, encoder, method, model, cut)


def _commonest(coding: Coding, codes: np.ndarray) -> Coding:
    if not isinstance(coding, Category) or len(coding.categories) <= MOST_CATEGORIES:
        return coding
    sizes = np.bincount(codes[codes >= 0].astype(int))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CATEGORIES])
    return replace(coding, kept=tuple(kept.tolist()))
