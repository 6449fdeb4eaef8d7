"""Race FARM and each installed peer on the same input, and check that they agree."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from statistics import geometric_mean

import click

from benchmarks.miners import contenders, workloads
from benchmarks.miners.agreement import disagreement
from benchmarks.miners.racing import NOT_INSTALLED, Outcome, race, race_nuggets
from benchmarks.miners.workloads import Workload

SPEC = "PATH[,SUPPORT[,LENGTH]]"
OTHER_T_NORMS = ("product", "lukasiewicz")  # no peer is right on these; the tests check them


def outcomes(
    work: Workload, skipped: set[str], patience: float
) -> Iterator[tuple[str, str, Outcome]]:
    """FARM's variants, and each peer at its quickest."""
    by_peer = defaultdict(list)
    for (miner, variant), contender in (
        contenders.FUZZY if work.fuzzy else contenders.CRISP
    ).items():
        if skipped & {miner, *variant.split(", ")}:
            continue
        if miner == "FARM":
            yield miner, variant, race(contender, work, 600)
        elif not any(o.problem == NOT_INSTALLED for _, o in by_peer[miner]):
            # Timing goes on for 5 s and one run more, so a slower variant is known by then.
            quickest = min((o.seconds for _, o in by_peer[miner]), default=patience)
            by_peer[miner].append((variant, race(contender, work, min(patience, 6 + quickest))))
    if work.fuzzy and "nuggets" not in skipped:
        yield "nuggets", "", race_nuggets(work)
    for miner, tried in by_peer.items():
        yield miner, *min(tried, key=lambda entry: entry[1].seconds)


@click.command()
@click.option("--table", "tables", multiple=True, metavar=SPEC, help="A table to mine fuzzily.")
@click.option("--baskets", multiple=True, metavar=SPEC, help="A file of baskets.")
@click.option(
    "--suite",
    "suites",
    multiple=True,
    type=click.Choice(["fuzzy", "crisp", "shapes"]),
    help="Bundled and generated inputs.  [default: fuzzy and crisp, unless a file is given]",
)
@click.option("--skip", multiple=True, metavar="NAMES", help="Peers or variants to leave out.")
@click.option("--patience", default=60.0, show_default=True, help="Seconds to wait for a peer.")
def main(
    tables: tuple[str, ...],
    baskets: tuple[str, ...],
    suites: tuple[str, ...],
    skip: tuple[str, ...],
    patience: float,
) -> None:
    """Time is a median after a warm-up, memory the process's peak, and ratio time over FARM's."""
    suites = suites or (() if tables or baskets else ("fuzzy", "crisp"))
    inputs = chain(
        workloads.bundled_fuzzy() if "fuzzy" in suites else (),
        (workloads.from_file(spec, baskets=False) for spec in tables),
        workloads.other_shapes() if "shapes" in suites else (),
        workloads.generated_crisp() if "crisp" in suites else (),
        (workloads.from_file(spec, baskets=True) for spec in baskets),
    )
    ratios, all_agree, skipped = defaultdict(list), True, set(",".join(skip).split(",")) - {""}
    for work in inputs:
        size = f"{work.data.shape[0]:,} rows x {work.data.shape[1]:,} items"
        print(f"\n{work.name}: {size}, support {work.support}, length {work.length or 'any'}")
        print(f"  {'miner':28}{'seconds':>9}{'MB':>7}{'found':>11}{'ratio':>8}")
        ours: dict[str, Outcome] = {}
        peers = {}
        for miner, variant, outcome in outcomes(work, skipped, patience):
            name = f"{miner} ({variant})" if variant and not outcome.problem else miner
            if outcome.found is None:
                print(f"  {name:28}skipped: {outcome.problem}")
                all_agree &= miner != "FARM"
                continue
            if miner == "FARM":
                ours[variant] = outcome
            itemsets_only = miner == "PAMI" or variant == "itemsets only"
            reference = ours["itemsets only" if itemsets_only else ""]
            verdict = ""
            if outcome is not reference and variant not in OTHER_T_NORMS:
                problem = disagreement(work, miner, reference.found, outcome.found)
                verdict, all_agree = (
                    f"DIFFERS: {problem}" if problem else "agrees",
                    all_agree and not problem,
                )
            ratio = outcome.seconds / ours[""].seconds
            if miner != "FARM":
                peers[miner] = ratio
            figures = f"{outcome.seconds:9.4f}{outcome.megabytes:7.0f}{len(outcome.found):11,}"
            print(f"  {name:28}{figures}{ratio:8.2f}  {verdict}", flush=True)
        if peers and not work.fuzzy:
            peers["the quickest crisp peer"] = min(peers.values())
        for miner, ratio in peers.items():
            ratios[miner].append(ratio)
    print()
    for miner, values in ratios.items():
        mean = f"{geometric_mean(values):.1f} in geometric mean over {len(values)}"
        print(f"Ratio to {miner}: {mean}, at least {min(values):.1f}")
    sys.exit(0 if all_agree else 1)


if __name__ == "__main__":
    main()
