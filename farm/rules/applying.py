"""Take rules back to rows: the training table's, or those of a new one."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from farm.data.names import as_table, find_column
from farm.errors import FarmError
from farm.mining.counting import T_NORMS
from farm.mining.inputs import as_rows
from farm.mining.members import count_members, fire
from farm.mining.precision import Precision
from farm.mining.rows import Rows
from farm.preparing.items import table_rows
from farm.rules.arrays import RuleArrays
from farm.rules.significance import log_p_values

if TYPE_CHECKING:
    from farm.rules.ruleset import Rules

MOST_FIRING_CELLS = 500_000_000


def item_matrix(data: Any, labels: Sequence[Hashable]) -> Any:
    """Baskets or ready-made degrees as a sparse matrix with a column for each of `labels`."""
    from scipy import sparse

    if isinstance(data, list):
        place = {str(label): item for item, label in enumerate(labels)}
        baskets = [sorted({place[i] for i in map(str, basket) if i in place}) for basket in data]
        starts = np.cumsum([0, *map(len, baskets)])
        items = np.array([item for basket in baskets for item in basket], np.int32)
        return sparse.csr_array((np.ones(len(items)), items, starts), (len(data), len(labels)))
    if isinstance(data, pd.DataFrame):
        data = (
            data[[find_column(data.columns, label) for label in labels]].fillna(0).to_numpy(float)
        )
    if data.shape[1] != len(labels):
        raise FarmError(f"The rules have {len(labels)} items, and this input has {data.shape[1]}.")
    return sparse.csr_array(data, dtype=float)


def _is_raw(rules: "Rules", data: Any) -> bool:
    """Whether the data still has to be turned into degrees."""
    return rules.vocabulary is not None and "farm" not in getattr(data, "attrs", {})


def _renumbered(sides: np.ndarray, used: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    places = np.full(used.max(initial=0) + 2, -1, np.int32)
    places[used] = numbers
    return places[sides]


def _terms_for(rules: "Rules", used: np.ndarray) -> tuple[Any, np.ndarray]:
    assert rules.vocabulary is not None
    place = rules.vocabulary.item_numbers
    return rules.vocabulary.for_items(np.array([place[str(rules.labels[i])] for i in used], int))


def firing(rules: "Rules", data: Any) -> np.ndarray:
    """The degree of each rule's antecedent in each row, shaped (row, rule)."""
    sides = rules.arrays.sides[rules.arrays.antecedents]
    used = np.unique(sides[sides >= 0])
    data = as_table(data) if _is_raw(rules, data) else item_matrix(data, rules.labels)
    if data.shape[0] * len(rules) > MOST_FIRING_CELLS:
        raise FarmError(
            f"{data.shape[0]:,} rows by {len(rules):,} rules is above the limit of "
            f"{MOST_FIRING_CELLS:,} degrees; take fewer rules, as in rules[:100], or fewer rows."
        )
    if isinstance(data, pd.DataFrame):
        vocabulary, numbers = _terms_for(rules, used)
        degrees = vocabulary.degrees(data, crisp=rules.settings.crisp)
    else:
        degrees, numbers = data[:, used].T.toarray(), np.arange(len(used))
    return fire(degrees, _renumbered(sides, used, numbers), rules.settings.t_norm).T


def recounted(rules: "Rules", data: Any, test: bool = False) -> tuple[RuleArrays, np.ndarray]:
    """The rules' sums over other rows and, to `test`, p-values corrected for their number."""
    arrays, settings = rules.arrays.compacted(), rules.settings
    if not len(arrays):
        return arrays, np.empty(0)
    rows: Rows
    sides, n_jobs = arrays.sides, settings.n_jobs
    if _is_raw(rules, data):
        used = np.unique(sides[sides >= 0])
        vocabulary, numbers = _terms_for(rules, used)
        rows = table_rows(as_table(data), vocabulary, settings.crisp, None, n_jobs)
        arrays = replace(arrays, sides=_renumbered(sides, used, numbers))
    else:
        rows, _ = as_rows(item_matrix(data, rules.labels), n_jobs)
    counted = RuleArrays(
        arrays.sides,
        count_members(rows, arrays.sides, T_NORMS[settings.t_norm], n_jobs),
        arrays.antecedents,
        arrays.consequents,
        count_members(rows, arrays.items, T_NORMS[settings.t_norm], n_jobs),
        rows.n_rows,
        Precision.of(rows.n_rows, settings.t_norm, rows.crisp),
    )
    p_values = np.exp(log_p_values(counted, rows, settings.t_norm, n_jobs) if test else [])
    return replace(counted, sides=sides), np.minimum(p_values * len(counted), 1)
