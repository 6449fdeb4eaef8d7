"""Whether the findings are the rules that were planted, in tables made of real columns.

The log-odds are -2, plus 2.2 where two columns are both high, plus 1.3 where a third is low.
With pysubgroup installed, its ten best subgroups are scored in the same way.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.special import expit

import farm
from farm.notices import muted

Named = list[set[str]]  # the columns of each rule


@dataclass(frozen=True)
class Trial:
    table: pd.DataFrame
    pair: set[str]
    single: str
    independent: set[str]  # of the outcome and of every other column


def trial(source: str, n_rows: int, seed: int, untidy: bool = False, time: bool = False) -> Trial:
    """Columns drawn one by one. `untidy` adds a block of whole rows, so correlated, and gaps."""
    random, real = np.random.default_rng(seed), farm.load_dataset(source)
    real = real.drop(columns=[real.attrs["target"], *real.attrs.get("ignore", ())]).iloc[:, :12]
    table = pd.DataFrame({c: random.choice(real[c].to_numpy(), n_rows) for c in real})
    quantities = [c for c in real if real[c].dtype.kind in "fi" and real[c].nunique() > 20]
    first, second, third = random.choice(quantities, 3, replace=False)

    def above(column: str, share: float) -> np.ndarray:
        return np.asarray(expit((table[column].rank(pct=True).to_numpy() - share) / 0.05))

    log_odds = -2 + 2.2 * above(first, 0.6) * above(second, 0.5) + 1.3 * (1 - above(third, 0.3))
    independent = set(table) - {first, second, third}
    if untidy:
        block = (
            farm.load_dataset("wpbc").iloc[:, 2:8].sample(n_rows, replace=True, random_state=seed)
        )
        table[[f"block {k}" for k in range(6)]] = block.select_dtypes("number").to_numpy()
        table = table.mask(random.random(table.shape) < 0.1)
    if time:
        comes, leaves = random.exponential(np.exp(-log_odds / 1.5) / 2), random.random(n_rows) * 2
        table["years"], table["y"] = np.minimum(comes, leaves), comes < leaves
    else:
        table["y"] = random.random(n_rows) < expit(log_odds)
    return Trial(table, {first, second}, third, independent)


def by_farm(table: pd.DataFrame, target: str | None) -> tuple[Named, Named]:
    """The findings, and every rule that is called significant."""
    rules = farm.mine(table, target, time="years" if "years" in table else None)
    named = [
        {item.split(" is ")[0] for item in f"{left} AND {right}".split(" AND ")}
        for left, right in rules.to_frame()[["antecedent", "consequent"]].to_numpy()
    ]
    chosen = rules.measure("finding"), rules.measure("p_adjusted") <= 0.05
    found, significant = ([named[at] for at in np.flatnonzero(some)] for some in chosen)
    return found, significant


def by_pysubgroup(table: pd.DataFrame, target: str | None) -> tuple[Named, Named]:
    import pysubgroup as ps

    selectors = ps.create_selectors(table, ignore=[target], intervals_only=False)
    task = ps.SubgroupDiscoveryTask(
        table, ps.BinaryTarget(target, True), selectors, ps.StandardQF(0.5), 10, depth=2
    )
    best = ps.SimpleDFS().execute(task).results
    named = [{selector.attribute_name for selector in group.selectors} for _, group, _ in best]
    return named, named


def score(
    label: str,
    trials: Iterator[Trial],
    miner: Callable[[pd.DataFrame, str | None], tuple[Named, Named]] = by_farm,
    target: str | None = "y",
) -> None:
    marks = []
    for own in trials:
        found, significant = miner(own.table, target)
        about_y = [
            names - {"y"} for names in found if "y" in names or "years" in own.table or target
        ]
        noise = any(names & own.independent for names in significant)
        pair = any(own.pair <= names for names in about_y)
        marks.append((len(found), noise, pair, any(own.single in names for names in about_y)))
    size, noise, pair, single = np.mean(marks, axis=0)
    print(f"{label:44}{size:9.1f}{noise:7.1%}{pair:7.1%}{single:8.1%}", flush=True)


def main(runs: int) -> None:
    print(f"{f'{runs} runs each':44} findings  noise   pair  single")
    for source in "gbsg2", "wdbc":

        def trials(n_rows: int, source: str = source, **kind: bool) -> Iterator[Trial]:
            return (trial(source, n_rows, seed, **kind) for seed in range(runs))

        for n_rows in 300, 700, 1_500, 10_000:
            score(f"{source}, {n_rows:,} rows", trials(n_rows))
        for n_rows in 300, 1_500, 10_000:
            score(f"{source}, {n_rows:,}, gaps and correlation", trials(n_rows, untidy=True))
            score("  with no target", trials(n_rows, untidy=True), target=None)
        score(f"{source}, 1,500, time to an event", trials(1_500, time=True))
        if find_spec("pysubgroup"):
            for n_rows in 700, 1_500:
                score(f"{source}, {n_rows:,}, pysubgroup's top ten", trials(n_rows), by_pysubgroup)


if __name__ == "__main__":
    with muted():
        main(int(sys.argv[1]) if sys.argv[1:] else 200)
