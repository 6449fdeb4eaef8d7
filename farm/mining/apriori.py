"""`frequent_itemsets`: check what the user hands over, lay it out, and search."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, Never

import numpy as np
import pandas as pd

from farm.compiling import in_place
from farm.errors import FarmError, check_choice, check_count, check_keywords, check_share
from farm.frames import as_pandas, listed_baskets
from farm.mining.backends.quantised import QuantisedRows, is_worth_rounding
from farm.mining.backends.rows import Rows, TiledRows, lay_out
from farm.mining.backends.sparse import basket_rows, ranks_of
from farm.mining.condensed import find_directly
from farm.mining.counting import T_NORMS
from farm.mining.itemsets import Itemsets
from farm.mining.numbering import number_items
from farm.mining.search import Search
from farm.study import DEFAULT_LIMIT
from farm.wording import numbered_names, term_families

CONDENSED = {"closed": Itemsets.closed, "maximal": Itemsets.maximal}
SAMPLED_ROWS = 1_000  # enough to tell whether columns are the terms of one
RAW_TABLE = "use farm.mine or farm.Fuzzifier on a raw table."

Labels = Sequence[Hashable]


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

    An itemset's degree in a row is the t-norm of its items' degrees, and its support is the mean
    of that over the rows. For 0/1 input, this is the share of rows that hold all its items.

    Parameters
    ----------
    degrees : DataFrame, array, sparse matrix or list of baskets
        Shaped (row, item), with values from 0 to 1, as `Fuzzifier` gives. NaN counts as 0. A
        basket is a list of items. For a raw table, use `mine`.
    min_support : float, default 0.1
        A share above 0 and at most 1. A tie is kept.
    only : {"closed", "maximal"}, optional
        Keep only those. For 0/1 input with no `max_length`, their subsets are never listed.
    max_length : int, optional
        The most items in an itemset. By default there is no limit.
    t_norm : {"product", "min", "lukasiewicz"}, default "product"
        How degrees combine. All three agree on 0/1 input.
    groups : sequence, optional
        A label for each item. Items with equal labels never combine. By default, columns that are
        named as the terms of one, such as "age is Low" and "age is High", are a group.
    limit : int, default 10_000_000
        The most itemsets to find.
    n_jobs : int, default -1
        The number of threads; -1 is all. The result does not depend on it.

    Returns
    -------
    Itemsets
        The frequent itemsets, shortest first.

    Raises
    ------
    FarmError
        If a value is no degree, an option is invalid, or there are over `limit` itemsets.

    See Also
    --------
    association_rules : Rules from these itemsets.
    mine : From a raw table to ranked rules, in one call.

    References
    ----------
    .. [1] R. Agrawal and R. Srikant, "Fast algorithms for mining association rules", VLDB, 1994.
    .. [2] C. M. Kuok, A. Fu and M. H. Wong, "Mining fuzzy association rules in databases",
       SIGMOD Record 27(1), 1998.
    .. [3] T. Uno, M. Kiyomi and H. Arimura, "LCM ver. 2: efficient mining algorithms for
       frequent/closed/maximal itemsets", FIMI, 2004.

    Examples
    --------
    >>> import farm
    >>> baskets = [["eggs", "bacon", "soup"], ["eggs", "bacon", "apple"], ["soup", "bacon"]]
    >>> farm.frequent_itemsets(baskets, 0.6)["itemset"].tolist()
    ['eggs', 'soup', 'bacon', 'bacon AND eggs', 'bacon AND soup']
    >>> farm.frequent_itemsets(baskets, 0.6, only="maximal")["itemset"].tolist()
    ['bacon AND eggs', 'bacon AND soup']

    With degrees:

    >>> import pandas as pd
    >>> degrees = pd.DataFrame({"old": [1.0, 0.5], "heavy": [0.5, 0.5]})
    >>> farm.frequent_itemsets(degrees, 0.3).to_frame()
             itemset  length  support
    0          heavy       1    0.500
    1            old       1    0.750
    2  old AND heavy       2    0.375
    """
    check_keywords("frequent_itemsets", unknown, frequent_itemsets.__kwdefaults__ or ())
    check_share("min_support", min_support)
    if only is not None:
        check_choice("only", only, CONDENSED)
    check_count("max_length", max_length, optional=True)
    check_choice("t_norm", t_norm, T_NORMS)
    check_count("limit", limit)
    rows, labels = as_rows(degrees := as_pandas(degrees), n_jobs)
    codes = _term_groups(degrees, labels) if groups is None else _group_codes(labels, groups)
    declarations = degrees.attrs.get("farm") if isinstance(degrees, pd.DataFrame) else None
    search = Search(rows, codes, min_support=min_support, t_norm=t_norm, limit=limit, n_jobs=n_jobs)
    rounding = None
    if isinstance(rows, TiledRows) and is_worth_rounding(rows, t_norm, min_support):
        search.rows = quantised = QuantisedRows(rows, float(search.floor), n_jobs)
        rounding = quantised.rounding
    condensed = find_directly(search, only) if only and max_length is None else None
    found = Itemsets(
        [] if condensed else search.run(max_length),
        labels,
        n_rows=rows.n_rows,
        min_support=float(min_support),
        max_length=max_length,
        t_norm=t_norm,
        crisp=rows.crisp,
        vocabulary=getattr(declarations, "vocabulary", None),
        n_jobs=n_jobs,
        condensed=condensed,
        rounding=rounding,
    )
    return CONDENSED[only](found) if only else found


def as_rows(data: Any, n_jobs: int) -> tuple[Rows, Labels]:
    """Rows, and a label for each item. Input that holds only 0 and 1 becomes bits."""
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            repeated = data.columns[data.columns.duplicated()][0]
            raise FarmError(f"Two columns are named {repeated!r}.")
        if data.shape[1] and all(getattr(t, "fill_value", 1) == 0 for t in data.dtypes):
            return _from_sparse(data.sparse.to_coo(), data.columns.tolist(), n_jobs)
        return _from_dense(_numbers(data), data.columns.tolist(), n_jobs)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        frame = pd.DataFrame(data, columns=numbered_names(data.shape[1]), copy=False)
        return as_rows(frame, n_jobs)
    # A sparse matrix can only exist once scipy.sparse is loaded, and loading it is slow.
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(data) and data.ndim == 2:
        return _from_sparse(data, numbered_names(data.shape[1]), n_jobs)
    return _from_baskets(data, n_jobs)


def _term_groups(data: Any, labels: Labels) -> np.ndarray:
    """Columns `x is Low` and `x is High` are one group, if their degrees never sum to over 1."""
    groups = np.arange(len(labels))
    families = term_families(labels) if isinstance(data, pd.DataFrame) else {}
    if families and not any(isinstance(dtype, pd.SparseDtype) for dtype in set(data.dtypes)):
        step = len(data) // SAMPLED_ROWS
        sample = np.ascontiguousarray(_numbers(data.iloc[::step] if step > 1 else data).T)
        for number, places in enumerate(families.values(), len(labels)):
            if not np.fmax.reduce(np.add.reduce(sample.take(places, 0), dtype=float)) > 1.001:
                groups[places] = number
    return groups


def _group_codes(labels: Labels, groups: Sequence[Hashable]) -> np.ndarray:
    if len(groups) != len(labels):
        raise FarmError(f"groups has {len(groups)} labels, but there are {len(labels)} items.")
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    return np.array([numbers[group] for group in groups])


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    values = frame.to_numpy()
    if values.dtype.kind in "bf":
        return np.asarray(values)
    for label, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf" and frame[label].infer_objects().dtype.kind not in "biuf":
            raise FarmError(f"Column {label!r} holds no degrees; {RAW_TABLE}")
    return np.asarray(frame.to_numpy(np.float32, na_value=np.nan))


def _check_size(n_rows: int, n_items: int) -> None:
    if not (n_rows and n_items):
        raise FarmError(
            f"There is nothing to mine: the input has no {'items' if n_rows else 'rows'}."
        )


def _refuse(value: float, label: Hashable, row: int) -> FarmError:
    return FarmError(
        f"Degrees lie from 0 to 1, but {label!r} is {value:g} in row {row + 1}; {RAW_TABLE}"
    )


def _from_dense(values: np.ndarray, labels: Labels, n_jobs: int) -> tuple[Rows, Labels]:
    _check_size(*values.shape)
    by_item, (n_rows, n_items) = values.T, values.shape
    crisp = values.dtype == bool or all(
        not ((part > 0) & (part < 1)).any() for part in chain([values[:16]], by_item)
    )

    def check(rows: slice) -> None:
        degrees = by_item[:, rows].astype(np.float32)
        for item, row in np.argwhere((degrees < 0) | (degrees > 1))[:1]:
            raise _refuse(degrees[item, row], labels[item], rows.start + row)

    def piece(rows: slice) -> np.ndarray:
        return by_item[:, rows]

    return lay_out(piece, n_rows, n_items, crisp=crisp, n_jobs=n_jobs, check=check), labels


def _from_sparse(matrix: Any, labels: Labels, n_jobs: int) -> tuple[Rows, Labels]:
    _check_size(*matrix.shape)
    matrix = matrix.tocsr()
    if not (matrix.has_canonical_format and (matrix.data == 1).all()):
        matrix = matrix.astype(np.float64)  # a copy, so the user's matrix stays as it is
        matrix.sum_duplicates()
        matrix.data[np.isnan(matrix.data)] = 0
        matrix.eliminate_zeros()
        for at in np.flatnonzero((matrix.data < 0) | (matrix.data > 1))[:1]:
            row = np.searchsorted(matrix.indptr, at, side="right") - 1
            raise _refuse(matrix.data[at], labels[matrix.indices[at]], int(row))
        if (matrix.data != 1).any():
            degrees = lambda rows: matrix[rows].toarray().T  # noqa: E731
            return lay_out(degrees, *matrix.shape, crisp=False, n_jobs=n_jobs), labels
    return basket_rows(matrix.indptr, matrix.indices, len(labels), n_jobs), labels


def _from_baskets(baskets: Iterable[Iterable[Hashable]], n_jobs: int) -> tuple[Rows, Labels]:
    refusal = "Give a frame, a two-dimensional array, a sparse matrix or a list of baskets."
    try:
        listed: list[Any] = list(listed_baskets(baskets))
        if any(issubclass(kind, str | bytes) for kind in set(map(type, listed))):
            raise FarmError(f"{refusal} A basket is a list of items, not one text.")
        starts, numbers, labels = number_items(listed)
    except TypeError as error:
        raise FarmError(refusal) from error
    texts = list(map(str, labels))
    is_item = pd.notna(np.fromiter(labels, object)) & np.fromiter(map(str.strip, texts), bool)
    order = sorted(np.flatnonzero(is_item).tolist(), key=texts.__getitem__)
    _check_size(len(listed), len(order))
    _renumber(starts, numbers, ranks_of(np.array(order), len(labels)), np.full(len(labels), -1))
    rows = basket_rows(starts, numbers[: starts[-1]], len(order), n_jobs)
    return rows, [labels[item] for item in order]


@in_place
def _renumber(
    starts: np.ndarray, items: np.ndarray, ranks: np.ndarray, last_row: np.ndarray
) -> None:
    """Replace each item by its rank, dropping repeats and rank -1. `starts` move to match."""
    n = start = np.uint64(0)
    for row in range(len(starts) - 1):
        end = np.uint64(starts[row + 1])
        for at in range(start, end):
            item = np.uint32(items[at])
            items[n] = ranks[item]
            n += np.uint64((ranks[item] >= 0) & (last_row[item] != row))
            last_row[item] = row
        start, starts[row + 1] = end, n
