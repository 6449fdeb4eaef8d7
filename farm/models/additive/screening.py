"""The columns of a wide table that are worth fitting terms to."""

import numpy as np

from farm.data.blocks import at_shares, blocks, mean_and_spread
from farm.data.table import Table
from farm.models.additive.candidates import gains_alone
from farm.models.ridge_fit import RidgeFit

WIDE, KEPT = 400, 150  # columns


def promising_columns(table: Table, base: RidgeFit) -> list[str]:
    """Those along which, or in whose middle, the outcome differs most.

    Nothing so simple does justice to more than three categories, so such a column always stays.
    """
    columns = table.schema.columns
    names = [n for n, c in columns.items() if not (c.is_categorical and len(c.categories) > 3)]
    if len(names) <= WIDE:
        return list(columns)
    gains = []
    for _, block in blocks(table.values, names):
        least, low, high, most = at_shares(block / 2, [0, 0.1, 0.9, 1])
        low, high = np.where(low < high, [low, high], [least, most])
        ramps = np.clip((block / 2 - low) / np.where(low < high, high - low, np.inf), 0, 1)
        if (gaps := np.isnan(ramps)).any():
            ramps = np.where(gaps, mean_and_spread(ramps)[:, :1], ramps)
        shapes = ramps.astype(np.float32), np.abs(2 * ramps - 1, dtype=np.float32)
        gains.append(np.abs([gains_alone(shape, base) for shape in shapes]).max(axis=0))
    dropped = {names[at] for at in np.argsort(-np.concatenate(gains), kind="stable")[KEPT:]}
    return [name for name in columns if name not in dropped]
