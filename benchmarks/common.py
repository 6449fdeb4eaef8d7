"""Generated inputs, and the clock and memory gauge, for every benchmark."""

import io
import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

import farm


def timed(work: Callable[[], Any], repeats: int = 21, budget: float = 5) -> tuple[float, Any]:
    """Median seconds and the result. A first run warms up, unless it alone spends the budget."""
    seconds: list[float] = []
    result = None
    while len(seconds) <= repeats and sum(seconds) < budget:
        del result
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return median(seconds[1:] or seconds), result


def peak_megabytes() -> float:
    """This process's peak resident memory. Only Linux keeps it apart from the parent's."""
    status = Path("/proc/self/status")
    return (
        int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1024
        if status.exists()
        else np.nan
    )


def in_own_process(work: Callable[..., Any], *arguments: Any) -> tuple[float, float, Any]:
    """Seconds, peak megabytes and result of one call in a new process, whose kernels are loaded."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_gauged, work, *arguments).result()


def _gauged(work: Callable[..., Any], *arguments: Any) -> tuple[float, float, Any]:
    farm.mine(noisy_wdbc(2_000, 5))
    with redirect_stdout(io.StringIO()):
        seconds, result = timed(lambda: work(*arguments), repeats=0)
    return seconds, peak_megabytes(), result


def noisy_wdbc(
    n_rows: int, n_columns: int = 30, seed: int = 0, target: bool = False
) -> pd.DataFrame:
    """WDBC's rows drawn with replacement, plus normal noise of a tenth of a column's spread."""
    random, wdbc = np.random.default_rng(seed), farm.load_dataset("wdbc")
    features = wdbc.drop(columns="diagnosis").iloc[:, :n_columns]
    rows = random.integers(len(wdbc), size=n_rows)
    columns = {
        name: column.to_numpy()[rows] + random.normal(0, 0.1 * column.std(), n_rows)
        for name, column in features.items()
    }
    if target:
        columns["diagnosis"] = wdbc["diagnosis"].array.take(rows)
    return pd.DataFrame(columns)


def factor_table(n_rows: int, n_columns: int, seed: int = 0) -> pd.DataFrame:
    """Normal columns that correlate in families of ten, as genes do."""
    random = np.random.default_rng(seed)
    factors = random.normal(size=(n_rows, -(-n_columns // 10))).repeat(10, axis=1)[:, :n_columns]
    values = factors + 0.5 * random.normal(size=(n_rows, n_columns))
    return pd.DataFrame(values, columns=[f"gene {number + 1}" for number in range(n_columns)])


def shop_baskets(n_baskets: int, n_items: int, seed: int = 0) -> list[list[int]]:
    """Sparse baskets: two bundles, each with some items missing, and a few popular extras."""
    random = np.random.default_rng(seed)
    bundles = random.integers(n_items, size=(n_items // 2, 5))
    picked = bundles[random.integers(len(bundles), size=(n_baskets, 2))].reshape(n_baskets, -1)
    extras = (n_items * random.random((n_baskets, 4)) ** 4).astype(int)
    rows = np.where(random.random((n_baskets, 14)) < 0.75, np.hstack([picked, extras]), -1)
    return [sorted(set(row) - {-1}) for row in rows.tolist()]
