"""All pairs of a wide table: the time beside one matrix product, and a planted pair.

    python -m benchmarks.wide speed [--columns 5000]
    python -m benchmarks.wide planted|beside|nothing [--columns 1000] [--runs 100]

The columns correlate at 0.8 in families of ten. The pair adds 1 to the log odds where its columns
have the same sign and takes 1 away elsewhere, so that neither has an effect alone. It may stand
`beside` a factor that a tenth of the columns follow. With `--plain`, every pair is counted too.
Runs have two classes or a time to an event, half each.
"""

import argparse
from unittest.mock import patch

import numpy as np
import pandas as pd

import farm
from benchmarks.common import factor_table, peak_megabytes, timed
from benchmarks.simulated import Run, named, show
from farm.notices import muted


def planted(kind: str, n_rows: int, n_columns: int, seed: int) -> tuple[Run, np.ndarray]:
    random, table = np.random.default_rng([seed, 1]), factor_table(n_rows, n_columns, seed)
    a, b = 10 * random.choice(np.arange(n_columns // 100, n_columns // 10), 2, False)
    pair = table.iloc[:, [a + 3, b + 4]]
    score = np.sign(pair).prod(axis=1).to_numpy() * (kind != "nothing")
    if kind == "beside":
        score = score + (factor := random.normal(size=n_rows))
        table.iloc[:, : n_columns // 10] += 1.5 * factor[:, np.newaxis]
    return Run(table, list(pair), seed % 2 == 1, random), score


def product_of_all_pairs(table: pd.DataFrame, residuals: np.ndarray) -> None:
    """Two float32 functions of each column, each pair of them once."""
    values = table.to_numpy(np.float32).T
    functions = np.vstack([values.clip(-1, 0), values.clip(0, 1)])
    for start in range(0, len(functions), 1024):
        np.abs(functions[start : start + 1024] * residuals @ functions[start:].T).max()


def speed(n_rows: int, n_columns: int) -> None:
    run, score = planted("planted", n_rows, 500, 0)
    farm.mine(run.simulated(score), "y")
    run, score = planted("planted", n_rows, n_columns, 0)
    run.table["y"] = run.outcome(score)["y"]
    seconds, rules = timed(lambda: farm.mine(run.table, "y"), repeats=3, budget=20)
    found = set(run.true) <= named(rules.findings())
    print(f"mine: {seconds:.2f} s, {peak_megabytes():.0f} MB; the pair is found: {found}")
    residuals = (run.table.pop("y") - 0.5).to_numpy(np.float32)
    product, _ = timed(lambda: product_of_all_pairs(run.table, residuals), repeats=3, budget=10)
    print(f"the product: {product:.2f} s; mine takes {seconds / product:.2f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["speed", "planted", "beside", "nothing"])
    for name, default in ("rows", 2000), ("columns", 1000), ("runs", 100), ("seed", 0):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--plain", action="store_true")
    given = parser.parse_args()
    if given.check == "speed":
        speed(given.rows, given.columns)
        return
    found, same = [], []
    for seed in range(given.seed, given.seed + given.runs):
        run, score = planted(given.check, given.rows, given.columns, seed)
        findings = run.mine(table := run.simulated(score)).findings()
        is_null = given.check == "nothing"
        found.append(len(findings) > 0 if is_null else set(run.true) <= named(findings))
        if given.plain:
            with patch("farm.discovery.strategies.MOST_SUMS", np.inf):
                plain = run.mine(table).findings()
            same.append(set(plain["limits"]) == set(findings["limits"]))
    show("a false finding" if is_null else "the pair is found", found)
    if same:
        show("the findings are those of the plain search", same)


if __name__ == "__main__":
    with muted():
        main()
