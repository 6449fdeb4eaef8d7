"""Time and peak memory of reading tables, beside pandas. Run: python benchmarks/reading.py

Each reading runs in a new process, after its imports, on Linux. The quickest of the repeats is
shown, with its CPU seconds in brackets.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

TIMED = """
import json, sys, time
import pandas as pd
from farm.data.reading import open_table, read_table
path = sys.argv[1]
start, used = time.perf_counter(), time.process_time()
{call}
seconds, cpu = time.perf_counter() - start, time.process_time() - used
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, cpu, int(peak.split()[1]) / 1000]))
"""
WHOLE = "read_table(path)"
PIECES = "for piece in open_table(path).pieces(100_000): pass"


def floats(rows: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(6)
    return pd.DataFrame(values, columns=[f"x{at}" for at in range(columns)])


def registry(rows: int) -> pd.DataFrame:
    """An identifier, ten measurements with gaps, and nine categories."""
    random = np.random.default_rng(0)
    table = floats(rows, 10).mask(random.random((rows, 10)) < 0.05)
    table.insert(0, "patient", [f"P-{number:07}" for number in range(rows)])
    for at in range(9):
        table[f"c{at}"] = random.choice(["negative", "positive", "equivocal", "not tested"], rows)
    return table


def write_csv(table: pd.DataFrame, path: Path) -> None:
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), path, options)


def write_german(table: pd.DataFrame, path: Path) -> None:
    write_csv(table, path)
    path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))


READ_CSV = "pd.read_csv(path)"
CASES: dict[str, tuple[Callable[[Path], object], str]] = {
    "569 x 30 floats, CSV": (lambda path: write_csv(floats(569, 30), path), READ_CSV),
    "1,000,000 x 20 floats, CSV": (lambda path: write_csv(floats(10**6, 20), path), READ_CSV),
    "the same, decimal commas": (
        lambda path: write_german(floats(10**6, 20), path),
        "pd.read_csv(path, sep=';', decimal=',')",
    ),
    "1,000,000 x 20 mixed, CSV": (lambda path: write_csv(registry(10**6), path), READ_CSV),
    "200 x 25,000 floats, CSV": (lambda path: write_csv(floats(200, 25_000), path), READ_CSV),
    "2,000,000 x 20 floats, Parquet": (
        lambda path: floats(2 * 10**6, 20).to_parquet(path),
        "pd.read_parquet(path)",
    ),
}


def measure(call: str, path: Path, repeats: int) -> str:
    command = [sys.executable, "-c", TIMED.format(call=call), str(path)]
    seconds, cpu, memory = min(json.loads(subprocess.check_output(command)) for _ in range(repeats))
    return f"{seconds:.2f} s ({cpu:.2f}), {memory:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print("| table | `read_table` | pandas | in pieces |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        for name, (write, peer) in CASES.items():
            write(path)
            figures = [measure(call, path, repeats) for call in (WHOLE, peer, PIECES)]
            print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
