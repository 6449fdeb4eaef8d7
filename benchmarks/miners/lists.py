"""Itemsets from Python lists, beside the quickest of pyfim's two algorithms and rusket's."""

import math
import sys
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import click
import fim
import rusket

import farm
from benchmarks.common import timed

BUDGET = 1  # seconds for the repeats of one call


def summary(lengths: list[int], counts: list[int], n_baskets: int) -> tuple[int, int]:
    """Without any itemset that is in every basket, which pyfim may leave out."""
    sizes = [
        length * count for length, count in zip(lengths, counts, strict=True) if count < n_baskets
    ]
    return len(sizes), sum(sizes)


def with_rusket(baskets: list[list[int]], support: float) -> None:
    with warnings.catch_warnings(action="ignore"):
        rusket.FPGrowth(rusket.from_transactions(baskets), min_support=support).mine()


@click.command()
@click.argument("specs", nargs=-1, required=True, metavar="PATH,SUPPORT[,closed|maximal]...")
def main(specs: tuple[str, ...]) -> None:
    """Seconds are medians, and ratios the quicker peer's time over FARM's."""
    seconds = f"{'FARM':>8}{'1 thread':>9}{'pyfim':>8}{'rusket':>8}"
    print(f"{'':36}{'found':>11}{seconds}{'ratio':>7}{'1 thread':>9}")
    ratios, all_agree = [], True
    for spec in specs:
        path, support, only = [*spec.split(","), None][:3]
        baskets = [list(map(int, line.split())) for line in Path(path).read_text().splitlines()]
        mine = partial(farm.frequent_itemsets, baskets, float(support), only=only)
        mine()  # compiles
        (ours, found), (alone, _) = (timed(partial(mine, n_jobs=n), budget=BUDGET) for n in (-1, 1))
        options = {"supp": 100 * float(support), "target": (only or "sets")[0]}
        theirs, listed = min(
            (
                timed(partial(miner, baskets, **options), budget=BUDGET)
                for miner in (fim.eclat, fim.fpgrowth)
            ),
            key=lambda outcome: outcome[0],
        )
        racing = partial(with_rusket, baskets, float(support))
        rusket_seconds = math.inf if only else timed(racing, budget=BUDGET)[0]
        figures = f"{len(found):11,}{ours:8.3f}{alone:9.3f}{theirs:8.3f}{rusket_seconds:8.3f}"
        theirs = min(theirs, rusket_seconds)
        frame, n = found.to_frame(), len(baskets)
        counts = (frame["support"] * n).round().astype(int).tolist()
        agrees = summary(frame["length"].tolist(), counts, n) == summary(
            [len(items) for items, _ in listed], [count for _, count in listed], n
        )
        ratios.append((theirs / ours, theirs / alone))
        all_agree &= agrees
        verdict = f"{theirs / ours:7.1f}{theirs / alone:9.1f}  {'agrees' if agrees else 'DIFFERS'}"
        print(f"{Path(spec).name:36}{figures}{verdict}", flush=True)
    both, one = map(geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':80}{both:7.1f}{one:9.1f}")
    sys.exit(0 if all_agree else 1)


if __name__ == "__main__":
    main()
