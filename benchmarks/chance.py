"""How often a table with no real rule has one with `p_adjusted` under 0.05."""

import numpy as np
import pandas as pd

import farm
from farm.notices import muted

RUNS = 200


def shuffled(table: pd.DataFrame, columns: list[str], seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    return table.assign(**{name: random.permutation(table[name].to_numpy()) for name in columns})


if __name__ == "__main__":
    print(f"Runs of {RUNS} with any such rule\n{'':38}product  min  lukasiewicz  crisp")
    modes = [{"t_norm": t} for t in ("product", "min", "lukasiewicz")] + [{"crisp": True}]
    for name in "wdbc", "ljubljana", "haberman":
        table = farm.load_dataset(name)
        for target in table.attrs["target"], None:
            columns = [target] if target else list(table)
            with muted():
                alarms = [
                    sum(
                        (
                            farm.mine(shuffled(table, columns, seed), target, **mode).measure(
                                "p_adjusted"
                            )
                            < 0.05
                        ).any()
                        for seed in range(RUNS)
                    )
                    for mode in modes
                ]
            case = f"{name}, {'target' if target else 'every column'} shuffled"
            print(f"{case:38}{alarms[0]:7}{alarms[1]:5}{alarms[2]:13}{alarms[3]:7}", flush=True)
