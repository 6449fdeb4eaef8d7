"""The inputs that the miners race on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import farm
from benchmarks.common import factor_table, noisy_wdbc, shop_baskets

MIN_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Workload:
    name: str
    data: Any  # a frame of degrees, or a sparse matrix of baskets
    support: float
    length: int | None = None
    groups: np.ndarray | None = None

    @property
    def fuzzy(self) -> bool:
        return self.groups is not None


def fuzzy(
    name: str, table: pd.DataFrame, support: float, length: int, n_terms: int = 3
) -> Workload:
    fuzzifier = farm.Fuzzifier(n_terms)
    degrees = fuzzifier.fit_transform(table)
    return Workload(name, degrees, support, length, fuzzifier.vocabulary_.groups)


def crisp(
    name: str, baskets: list[list[Any]], support: float, length: int | None = None
) -> Workload:
    baskets = [list(dict.fromkeys(basket)) for basket in baskets]
    items, _ = pd.factorize(np.array([item for basket in baskets for item in basket], object))
    starts = np.cumsum([0, *map(len, baskets)])
    matrix = sparse.csr_matrix((np.ones(len(items), bool), items, starts))
    return Workload(name, matrix.sorted_indices(), support, length)


def _wdbc() -> pd.DataFrame:
    return farm.load_dataset("wdbc").drop(columns="diagnosis")


def bundled_fuzzy() -> Iterator[Workload]:
    yield fuzzy("WDBC", _wdbc(), 0.1, 4)
    yield fuzzy("WDBC with noise", noisy_wdbc(100_000), 0.1, 4)


def generated_crisp() -> Iterator[Workload]:
    bits = farm.Fuzzifier(crisp=True).fit_transform(noisy_wdbc(5_000)).to_numpy()
    yield crisp("dense baskets", [np.flatnonzero(row).tolist() for row in bits], 0.2)
    yield crisp("sparse baskets", shop_baskets(100_000, 2_000), 0.0005)


def other_shapes() -> Iterator[Workload]:
    yield fuzzy("wide", factor_table(200, 700), 0.25, 3)
    yield fuzzy("tall", noisy_wdbc(1_000_000, 20), 0.1, 3)
    yield fuzzy("five terms", noisy_wdbc(20_000), 0.05, 4, n_terms=5)
    yield fuzzy("low support", noisy_wdbc(20_000, 15), 0.002, 5)
    yield fuzzy("long itemsets", noisy_wdbc(5_000, 20), 0.12, 10)
    mixed = noisy_wdbc(100_000)
    for name in mixed.columns[3:]:
        mixed[name] = pd.qcut(mixed[name], 3, labels=["a", "b", "c"])
    yield fuzzy("mostly categorical", mixed, 0.05, 4)
    yield fuzzy("many equal rows", _wdbc().sample(200_000, replace=True, random_state=0), 0.1, 4)


def from_file(spec: str, baskets: bool) -> Workload:
    """`PATH[,SUPPORT[,LENGTH]]`. A table's column named `class` is left out."""
    path, *numbers = spec.split(",")
    support = float(numbers[0]) if numbers else 0.1
    length = int(numbers[1]) if len(numbers) > 1 else None
    name = Path(path).name.split(".")[0]
    if baskets:
        return crisp(name, farm.read_baskets(path), support, length)
    table = farm.read_table(path).drop(columns="class", errors="ignore")
    return fuzzy(name, table, support, length or 4)
