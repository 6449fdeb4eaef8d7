"""Rules as a frame. Writing their text can take longer than finding them, so it is threaded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from farm.memory import empty_array
from farm.mining.text import TASK_ROWS, as_arrow, as_column, encode, join_texts
from farm.rules.measures import compute
from farm.threads import even_slices, in_threads

if TYPE_CHECKING:
    from farm.rules.ruleset import Rules


def rule_frame(rules: "Rules", measures: Sequence[str]) -> pd.DataFrame:
    sides = join_texts(encode([str(label) for label in rules.labels]), rules.arrays.sides)
    values = {name: empty_array(len(rules), np.float64) for name in measures}

    def write(run: slice) -> list[pa.Array]:
        some = rules.arrays.take(run)
        for name, column in values.items():
            extra = rules.extras.get(name)
            column[run] = compute(name, some.counts) if extra is None else extra[run]
        numbers = some.antecedents, some.consequents
        return [as_arrow(join_texts(sides, side[:, np.newaxis])) for side in numbers]

    parts = list(in_threads(write, even_slices(len(rules), TASK_ROWS), rules.settings.n_jobs))
    antecedents, consequents = (as_column(part[side] for part in parts) for side in (0, 1))
    return pd.DataFrame(
        {"antecedent": antecedents, "consequent": consequents, **values}, copy=False
    )
