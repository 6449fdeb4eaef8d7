"""`farm.mine` with thresholds on the fuzzy workloads' raw tables, beside another checkout."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import click

import farm
from benchmarks.common import noisy_wdbc, timed


def timings(specs: list[str], t_norm: str) -> dict[str, tuple[float, int]]:
    """Each table's seconds and number of rules."""
    wdbc = farm.load_dataset("wdbc").drop(columns="diagnosis")
    tables = {"WDBC": (wdbc, "0.1", "4"), "WDBC with noise": (noisy_wdbc(100_000), "0.1", "4")}
    for path, support, length in (spec.split(",") for spec in specs):
        table = farm.read_table(path).drop(columns="class", errors="ignore")
        tables[Path(path).stem] = table, support, length
    found = {}
    for name, (table, support, length) in tables.items():
        options = {"min_support": float(support), "max_length": int(length), "t_norm": t_norm}
        mine = partial(farm.mine, table, min_confidence=0.8, **options)
        mine()  # compiles
        seconds, rules = timed(mine, budget=3)
        found[name] = seconds, len(rules)
    return found


@click.command()
@click.argument("specs", nargs=-1, metavar="PATH,SUPPORT,LENGTH...")
@click.option("--t-norm", default="product", show_default=True)
@click.option("--beside", type=click.Path(exists=True, resolve_path=True), help="A checkout.")
def main(specs: tuple[str, ...], t_norm: str, beside: str | None) -> None:
    """Seconds are medians, and ratios the other checkout's time over this one's."""
    ours = timings([*specs], t_norm)
    if not beside:
        print(json.dumps(ours))
        return
    command = [sys.executable, __file__, *specs, "--t-norm", t_norm]
    theirs = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": beside}))
    print(f"{'':20}{'rules':>9}{'seconds':>9}{'its rules':>11}{'seconds':>9}{'ratio':>7}")
    ratios = {name: theirs[name][0] / ours[name][0] for name in ours}
    for name, (seconds, n_rules) in ours.items():
        figures = f"{n_rules:9,}{seconds:9.3f}{theirs[name][1]:11,}{theirs[name][0]:9.3f}"
        print(f"{name:20}{figures}{ratios[name]:7.2f}")
    print(f"{'geometric mean':58}{geometric_mean(ratios.values()):7.2f}")


if __name__ == "__main__":
    main()
