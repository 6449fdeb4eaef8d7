"""The miner against itself: naive numpy, threads, rows, and the in-cache rate of its inner loop."""

import os
import subprocess
import sys
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import farm
from benchmarks.common import factor_table, in_own_process, noisy_wdbc, timed
from farm.fuzzy.vocabulary import typed_table
from farm.mining import counting
from farm.mining.apriori import as_rows
from farm.preparing.items import Items
from farm.study import Study
from farm.threads import run_all


def naive_itemsets(degrees: np.ndarray, groups: np.ndarray, support: float, length: int) -> int:
    """Apriori as a textbook has it, with numpy for the sums. Gives the number of itemsets."""
    level = {(item,) for item, column in enumerate(degrees) if column.mean() >= support}
    found, items = len(level), sorted(item for (item,) in level)
    for size in range(1, length):
        longer = set()
        for prefix in level:
            product = degrees[list(prefix)].prod(axis=0)
            for item in (item for item in items if groups[item] > groups[prefix[-1]]):
                candidate = (*prefix, item)
                if level.issuperset(combinations(candidate, size)):
                    longer |= {candidate} if (product * degrees[item]).mean() >= support else set()
        level, found = longer, found + len(longer)
    return found


def against_naive(degrees: pd.DataFrame, groups: np.ndarray) -> None:
    ours, found = timed(lambda: farm.frequent_itemsets(degrees, 0.1, max_length=4))
    naive, count = timed(lambda: naive_itemsets(degrees.to_numpy().T, groups, 0.1, 4))
    print(f"100,000 x 30: {len(found):,} itemsets in {ours:.3f} s")
    print(f"  naive numpy: {count:,} in {naive:.1f} s, {naive / ours:.0f} times as long")


def threads_and_rows() -> None:
    for n_columns, length, n_rows in (30, 4, 100_000), (20, 4, 1_000_000):
        degrees = farm.Fuzzifier().fit_transform(noisy_wdbc(n_rows, n_columns))
        mine = partial(farm.frequent_itemsets, min_support=0.1, max_length=length, t_norm="min")
        (one, alone), (two, shared) = (timed(partial(mine, degrees, n_jobs=n)) for n in (1, 2))
        tenth, _ = timed(partial(mine, degrees[: n_rows // 10], n_jobs=2))
        same = "identical" if alone.to_frame().equals(shared.to_frame()) else "DIFFERENT"
        print(f"{n_rows:,} x {n_columns}: {one:.3f} s on one thread, {two:.3f} s on two")
        print(f"  {one / two:.2f} times as fast, with {same} output")
        print(f"  {two / tenth:.1f} times as long as a tenth of the rows")


def counting_rate(degrees: pd.DataFrame) -> None:
    tile = counting.empty_chunks(1, 4, 63)
    tile.fill(0.5)
    repeated = (
        np.zeros((1, 1), np.int32),
        np.array([0, 400_000]),
        np.arange(400_000, dtype=np.int32) % 4,
    )
    rows, _ = as_rows(degrees, -1)
    spin = partial(run_all, lambda _: counting.count_tiles(tile, repeated, 0, (-1,)), range(16))
    (one, _), (two, _) = timed(partial(spin, 1)), timed(partial(spin, 2))
    print(f"The bare inner loop on two threads is {one / two:.2f} times as fast as on one")
    for name, kind in counting.T_NORMS.items():
        in_cache, _ = timed(partial(counting.count_tiles, tile, repeated, kind, (-1,)))
        level = farm.frequent_itemsets(degrees, 0.1, max_length=4, t_norm=name).levels[-1]
        real, _ = timed(partial(rows.count, level.candidates, kind, (-1,), 1))
        best, reached = 400_000 * tile[0, 0].size / in_cache, level.size * len(degrees) / real
        print(f"{name}: {best / 1e9:.0f} billion rows a second in cache")
        print(f"  {reached / 1e9:.0f} when counting, which is {reached / best:.0%}")


def read_and_fuzzify(path: Path) -> None:
    table = farm.read_table(path)
    rows = typed_table(table, Study())
    Items.of_table(rows, farm.Vocabulary.fit(rows), Study(wide_terms=False))


def mine_command(path: Path) -> None:
    from farm.cli.main import main

    main(["mine", str(path), "--top", "1", "--min-support", "0.1"], standalone_mode=False)


def from_csv() -> None:
    with TemporaryDirectory() as folder:
        for digits in 6, 17:
            path, table = Path(folder, "tall.csv"), noisy_wdbc(1_000_000, 20)
            places = {
                name: digits - 1 - int(np.floor(np.log10(mean)))
                for name, mean in table.mean().items()
            }
            pyarrow.csv.write_csv(pa.table(table.round(places) if digits < 17 else table), path)
            pandas, _ = timed(partial(pd.read_csv, path))
            ours, _ = timed(partial(read_and_fuzzify, path))
            _, peak, _ = in_own_process(mine_command, path)
            print(f"1,000,000 x 20 CSV, {digits} digits: read and fuzzified in {ours:.2f} s")
            print(f"  {ours / pandas:.2f} times pandas.read_csv; farm mine peaks at {peak:.0f} MB")


def adjusting() -> None:
    random, table = np.random.default_rng(7), factor_table(20_000, 120, seed=6)
    risk = table[["gene 3", "gene 45", "gene 112"]] @ [0.6, -0.4, 0.4]
    event, end = random.exponential([60 * np.exp(-risk), np.full(len(table), 80)])
    outcomes = {
        "a class": {"y": risk + random.logistic(size=len(table)) > 1},
        "a time": {"y": event < end, "days": np.ceil(30 * np.minimum(event, end))},
    }
    for name, columns in outcomes.items():
        time = "days" if "days" in columns else None
        mine = partial(farm.mine, table.assign(**columns), "y", time=time)
        plain, _ = timed(mine)
        adjusted, _ = timed(partial(mine, adjust=list(table.columns[:100])), budget=30)
        print(f"20,000 x 120 with {name}: {plain:.2f} s, and {adjusted:.1f} s adjusted for 100")


def start_up() -> None:
    def seconds(*arguments: str) -> float:
        return timed(
            partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True),
            budget=15,
        )[0]

    base, mine = seconds("-c", "import pandas, numba"), seconds("-m", "farm", "mine", "wdbc")
    print(f"farm mine wdbc: {mine:.2f} s, {mine / base:.2f} times importing pandas and numba")
    with TemporaryDirectory() as folder:
        command, empty = [sys.executable, "-m", "farm", "mine", "wdbc"], {"NUMBA_CACHE_DIR": folder}
        run = partial(subprocess.run, command, env=os.environ | empty, capture_output=True)
        print(f"  the first time, when it compiles: {timed(run, repeats=0)[0]:.2f} s")
    print(f"farm --help: {seconds('-m', 'farm', '--help'):.2f} s")


def prune_and_export() -> None:
    degrees = farm.Fuzzifier().fit_transform(farm.load_dataset("wdbc"))
    rules = farm.association_rules(farm.frequent_itemsets(degrees, 0.03, max_length=4), 0.2)
    with TemporaryDirectory() as folder:
        for some in rules[:100_000], rules[:1_000_000]:
            pruning, _ = timed(some.prune)
            saving, _ = timed(partial(some.save, Path(folder, "rules.csv")))
            print(f"{len(some):,} rules: pruned in {pruning:.3f} s, as CSV in {saving:.2f} s")


if __name__ == "__main__":
    fuzzifier = farm.Fuzzifier()
    tall = fuzzifier.fit_transform(noisy_wdbc(100_000))
    against_naive(tall, fuzzifier.vocabulary_.groups)
    counting_rate(tall)
    threads_and_rows()
    from_csv()
    prune_and_export()
    adjusting()
    start_up()
