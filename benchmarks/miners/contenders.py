"""How each miner is called. Preparing its input form is not timed.

A contender gives the call to time, and a reader that turns the call's result into a series of
supports indexed by itemset, or for rules by antecedent and consequent.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import farm
from benchmarks.miners.workloads import MIN_CONFIDENCE, Workload

Run = tuple[Callable[[], Any], Callable[[Any], pd.Series]]


def supports(itemsets: Iterable[Iterable[Any]], values: Iterable[float]) -> pd.Series:
    keys = [",".join(map(str, sorted(map(int, itemset)))) for itemset in itemsets]
    return pd.Series(np.array(list(values), float), keys)


def rule_supports(antecedents: Iterable[Any], consequents: Iterable[int], frame: Any) -> pd.Series:
    found = supports(antecedents, frame["support"])
    found.index = pd.Index([f"{a}>{b}" for a, b in zip(found.index, consequents, strict=True)])
    return found


def _lists(work: Workload) -> list[list[int]]:
    return [row.tolist() for row in np.split(work.data.indices, work.data.indptr[1:-1])]


def farm_rules(work: Workload, t_norm: str = "min", n_jobs: int = -1) -> Run:
    def run() -> pd.DataFrame:
        itemsets = farm.frequent_itemsets(
            work.data, work.support, max_length=work.length, t_norm=t_norm, n_jobs=n_jobs
        )
        return farm.association_rules(itemsets, MIN_CONFIDENCE).to_frame()

    def read(frame: pd.DataFrame) -> pd.Series:
        number = {label: item for item, label in enumerate(work.data.columns)}
        sides = ([number[item] for item in text.split(" AND ")] for text in frame["antecedent"])
        return rule_supports(sides, frame["consequent"].map(number), frame)

    return run, read


def farm_itemsets(work: Workload, n_jobs: int = -1, lists: bool = False, text: bool = False) -> Run:
    data = _lists(work) if lists else work.data

    def run() -> farm.Itemsets:
        found = farm.frequent_itemsets(
            data, work.support, max_length=work.length, t_norm="min", n_jobs=n_jobs
        )
        if text:
            found.to_frame()
        return found

    def read(found: farm.Itemsets) -> pd.Series:
        number = {label: label if lists else item for item, label in enumerate(found.labels)}
        frame = found.to_mlxtend()
        return supports((map(number.get, s) for s in frame["itemsets"]), frame["support"])

    return run, read


def pami(work: Workload) -> Run:
    """Itemsets only, and of every length: it has neither rules nor a length limit."""
    from PAMI.fuzzyFrequentPattern.basic.MFFIMiner import MFFIMiner

    assert work.groups is not None
    names = np.array([f"{group}.{item}" for item, group in enumerate(work.groups)])
    rows = [(names[row > 0].tolist(), row[row > 0].tolist()) for row in work.data.to_numpy()]
    frame = pd.DataFrame(rows, columns=["Transactions", "fuzzyValues"])

    def run() -> dict[tuple[str, ...], float]:
        miner = MFFIMiner(frame, work.support)
        miner.mine()
        return dict(miner.getPatterns())

    def read(found: dict[tuple[str, ...], float]) -> pd.Series:
        short = {
            key: total for key, total in found.items() if len(key) <= (work.length or len(key))
        }
        return supports(([n.split(".")[1] for n in key] for key in short), short.values()) / len(
            rows
        )

    return run, read


def pyfim(work: Workload, algorithm: str) -> Run:
    import fim

    limit = {"zmax": work.length} if work.length else {}
    run = partial(getattr(fim, algorithm), _lists(work), supp=100 * work.support, **limit)
    return run, lambda found: supports(*zip(*found, strict=True)) / work.data.shape[0]


def rusket(work: Workload, algorithm: str, dense: bool) -> Run:
    import rusket

    if dense and np.prod(work.data.shape) > 2e8:
        raise MemoryError("too large as a dense table")
    data = work.data.toarray().view(np.uint8) if dense else work.data
    miner = partial(getattr(rusket, algorithm), min_support=work.support, max_len=work.length)
    return lambda: miner(data).mine(), lambda found: supports(found["itemsets"], found["support"])


def mlxtend(work: Workload, algorithm: str) -> Run:
    from mlxtend import frequent_patterns

    if np.prod(work.data.shape) > 2e8:
        frame = pd.DataFrame.sparse.from_spmatrix(work.data.astype(np.uint8)).astype("Sparse[bool]")
    else:
        frame = pd.DataFrame(work.data.toarray())
    options = {"low_memory": True} if algorithm == "apriori" else {}
    miner = getattr(frequent_patterns, algorithm)
    run = partial(miner, frame, work.support, max_len=work.length, **options)
    return run, lambda found: supports(found["itemsets"], found["support"])


FUZZY: dict[tuple[str, str], Callable[[Workload], Run]] = {
    ("FARM", ""): farm_rules,
    ("FARM", "one thread"): partial(farm_rules, n_jobs=1),
    ("FARM", "product"): partial(farm_rules, t_norm="product"),
    ("FARM", "lukasiewicz"): partial(farm_rules, t_norm="lukasiewicz"),
    ("FARM", "itemsets only"): farm_itemsets,
    ("PAMI", "MFFIMiner"): pami,
}
CRISP: dict[tuple[str, str], Callable[[Workload], Run]] = {
    ("FARM", ""): farm_itemsets,
    ("FARM", "one thread"): partial(farm_itemsets, n_jobs=1),
    ("FARM", "with to_frame"): partial(farm_itemsets, text=True),
    ("FARM", "from lists"): partial(farm_itemsets, lists=True),
    **{("pyfim", name): partial(pyfim, algorithm=name) for name in ("eclat", "fpgrowth")},
    **{
        ("rusket", f"{name}, {form}"): partial(rusket, algorithm=name, dense=form == "dense")
        for name in ("FPGrowth", "Eclat", "FIN", "NegFIN")  # its LCM gives only the closed itemsets
        for form in ("sparse", "dense")
    },
    **{("mlxtend", name): partial(mlxtend, algorithm=name) for name in ("fpgrowth", "apriori")},
}
