"""Rules as a frame. Writing their text can take longer than finding them, so it is threaded."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from farm.memory import empty_array
from farm.mining.itemsets import label_sets
from farm.mining.text import TASK_ROWS, as_arrow, as_column, encode, join_texts
from farm.rules.arrays import RuleArrays
from farm.rules.measures import compute
from farm.threads import even_slices, in_threads


def rule_frame(
    arrays: RuleArrays,
    labels: Sequence[Hashable],
    names: Sequence[str],
    ready: Mapping[str, np.ndarray],
    n_jobs: int,
) -> pd.DataFrame:
    """The columns `names`, which are measures unless they are `ready`."""
    sides = join_texts(encode([str(label) for label in labels]), arrays.sides)
    values = {name: empty_array(len(arrays), np.float64) for name in names if name not in ready}

    def write(run: slice) -> list[pa.Array]:
        some = arrays.take(run)
        for name, column in values.items():
            column[run] = compute(name, some.counts)
        numbers = some.antecedents, some.consequents
        return [as_arrow(join_texts(sides, side[:, np.newaxis])) for side in numbers]

    parts = list(in_threads(write, even_slices(len(arrays), TASK_ROWS), n_jobs))
    antecedents, consequents = (as_column(part[side] for part in parts) for side in (0, 1))
    columns = {name: values[name] if name in values else ready[name].copy() for name in names}
    return pd.DataFrame(
        {"antecedent": antecedents, "consequent": consequents, **columns}, copy=False
    )


def mlxtend_frame(arrays: RuleArrays, labels: Sequence[Hashable]) -> pd.DataFrame:
    arrays = arrays.compacted()
    sets, counts = (
        pd.Series(label_sets(arrays.sides, labels), dtype=object).to_numpy(),
        arrays.counts,
    )
    return pd.DataFrame(
        {
            "antecedents": sets[arrays.antecedents],
            "consequents": sets[arrays.consequents],
            "antecedent support": compute("coverage", counts),
            "consequent support": counts.consequent / counts.rows,
            **{name: compute(name, counts) for name in ("support", "confidence", "lift")},
            "representativity": 1.0,
            **{name: compute(name, counts) for name in ("leverage", "conviction")},
            "zhangs_metric": compute("zhang", counts),
            **{name: compute(name, counts) for name in ("jaccard", "certainty", "kulczynski")},
        }
    )
