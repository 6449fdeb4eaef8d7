"""Tables beyond memory: streaming at two sizes, against memory, and on one and two Dask workers."""

import logging
import pickle
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import dask.dataframe as dd
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import farm
from benchmarks.common import in_own_process, noisy_wdbc, timed
from farm.preparing.on_dask import DaskRows

GROUP_ROWS = 250_000
SETTINGS = {"min_support": 0.1, "min_confidence": 0.8, "max_length": 3}


def write_parquet(path: Path, n_rows: int) -> Path:
    schema = pa.Table.from_pandas(noisy_wdbc(1, 20), preserve_index=False).schema
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for seed in range(n_rows // GROUP_ROWS):
            writer.write_table(pa.Table.from_pandas(noisy_wdbc(GROUP_ROWS, 20, seed), schema))
    return path


def mine_file(path: Path, memory: str) -> int:
    return len(farm.mine(path, **SETTINGS, memory=memory))


def on_workers(path: Path, n_workers: int) -> float:
    """Seconds in all. Prints each pass over the rows: its seconds, and the bytes that travel."""
    passes, count = [], DaskRows.count

    def watched(rows, candidates, kind, given, n_jobs):
        start = time.perf_counter()
        sums = count(rows, candidates, kind, given, n_jobs)
        sent = len(pickle.dumps(candidates))
        passes.append(
            (candidates.length, sums.size, time.perf_counter() - start, sent, sums.nbytes)
        )
        return sums

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    cluster = LocalCluster(n_workers=n_workers, threads_per_worker=1, memory_limit=0, **options)
    with cluster, Client(cluster):
        frame = dd.read_parquet(path, split_row_groups=1)
        DaskRows.count = watched
        seconds, _ = timed(lambda: (passes.clear(), farm.mine(frame, **SETTINGS)), 3, budget=60)
        DaskRows.count = count
    print(f"{n_workers} worker(s): {seconds:.1f} s")
    for length, size, took, sent, back in passes:
        print(f"  length {length}: {size:7,} sums {took:6.2f} s {sent:8,} B out {back:8,} B back")
    return seconds


@click.command()
@click.option("--rows", default=20_000_000, show_default=True)
@click.option("--dask-rows", default=5_000_000, show_default=True)
def main(rows: int, dask_rows: int) -> None:
    with TemporaryDirectory() as folder:
        large, tenth = (write_parquet(Path(folder, f"{n}.parquet"), n) for n in (rows, rows // 10))
        runs = {
            f"{rows:,} rows, streamed": (large, "1GB"),
            f"{rows // 10:,} rows, streamed": (tenth, "1GB"),
            f"{rows // 10:,} rows, in memory": (tenth, "1TB"),
        }
        seconds = []
        for name, arguments in runs.items():
            took, peak, found = in_own_process(mine_file, *arguments)
            print(f"{name:28}{took:7.2f} s{peak:7.0f} MB{found:7,} rules", flush=True)
            seconds.append(took)
        print(f"Ten times the rows: {seconds[0] / seconds[1]:.1f} times the time")
        print(f"Streamed over in memory: {seconds[1] / seconds[2]:.2f}\n")
        shared = write_parquet(Path(folder, "dask.parquet"), dask_rows)
        one, two = on_workers(shared, 1), on_workers(shared, 2)
        print(f"Two workers are {one / two:.2f} times one")


if __name__ == "__main__":
    main()
