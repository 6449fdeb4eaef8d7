"""`frequent_itemsets`: check the settings once, then search."""

from collections.abc import Hashable, Sequence
from typing import Any, Never

import numpy as np
import pandas as pd

from farm.errors import FarmError, check_choice, check_count, check_keywords, check_share
from farm.frames import as_pandas
from farm.mining.counting import T_NORMS
from farm.mining.direct import find_directly
from farm.mining.inputs import Labels, as_rows, term_groups
from farm.mining.itemsets import Itemsets
from farm.mining.rough import RoughRows, is_worth_rounding
from farm.mining.rows import TiledRows
from farm.mining.search import DEFAULT_LIMIT, Search

CONDENSED = {"closed": Itemsets.closed, "maximal": Itemsets.maximal}


def frequent_itemsets(
    degrees: Any,
    min_support: float = 0.1,
    *,
    only: str | None = None,
    max_length: int | None = None,
    t_norm: str = "product",
    groups: Sequence[Hashable] | None = None,
    limit: int = DEFAULT_LIMIT,
    n_jobs: int = -1,
    **unknown: Never,
) -> Itemsets:
    """Find every itemset whose support is at least `min_support`.

    `degrees` is a frame, array or sparse matrix shaped (row, item) with values from 0 to 1, or
    a list of baskets. `groups` has a label for each item, and items with equal labels never
    combine; nor do columns that are named as the terms of one. `only` is "closed" or "maximal".
    More than `limit` itemsets is an error.

    >>> baskets = [["eggs", "bacon", "soup"], ["eggs", "bacon", "apple"], ["soup", "bacon"]]
    >>> frequent_itemsets(baskets, 0.6).to_frame()["itemset"].tolist()
    ['eggs', 'soup', 'bacon', 'bacon AND eggs', 'bacon AND soup']
    >>> frequent_itemsets(baskets, 0.6, only="maximal").to_frame()["itemset"].tolist()
    ['bacon AND eggs', 'bacon AND soup']
    """
    check_keywords("frequent_itemsets", unknown, frequent_itemsets.__kwdefaults__ or ())
    check_share("min_support", min_support)
    if only is not None:
        check_choice("only", only, CONDENSED)
    check_count("max_length", max_length, optional=True)
    check_choice("t_norm", t_norm, T_NORMS)
    check_count("limit", limit)
    rows, labels = as_rows(degrees := as_pandas(degrees), n_jobs)
    codes = _group_codes(labels, term_groups(degrees, labels) if groups is None else groups)
    carried = degrees.attrs.get("farm") if isinstance(degrees, pd.DataFrame) else None
    search = Search(rows, codes, min_support=min_support, t_norm=t_norm, limit=limit, n_jobs=n_jobs)
    rounding = None
    if isinstance(rows, TiledRows) and is_worth_rounding(rows, t_norm, min_support):
        search.rows = rough = RoughRows.of(rows, float(search.floor), n_jobs)
        rounding = rough.rounding
    listed = find_directly(search, only) if only and max_length is None else None
    found = Itemsets(
        [] if listed else search.run(max_length),
        labels,
        n_rows=rows.n_rows,
        min_support=float(min_support),
        max_length=max_length,
        t_norm=t_norm,
        crisp=rows.crisp,
        vocabulary=getattr(carried, "vocabulary", None),
        n_jobs=n_jobs,
        listed=listed,
        rounding=rounding,
    )
    return CONDENSED[only](found) if only else found


def _group_codes(labels: Labels, groups: Sequence[Hashable]) -> np.ndarray:
    if len(groups) != len(labels):
        raise FarmError(f"groups has {len(groups)} labels, but there are {len(labels)} items.")
    distinct = dict.fromkeys(groups)
    if len(distinct) == len(groups):
        return np.arange(len(groups))
    numbers = {group: number for number, group in enumerate(distinct)}
    return np.array([numbers[group] for group in groups])
