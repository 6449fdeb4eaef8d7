"""What each miner finds at one support, and the time and memory that it takes."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from farm.compiling import without_collecting
from farm.discovery.generation import association_rules
from farm.fuzzy.condition import degrees_of
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.apriori import frequent_itemsets
from farm.mining.candidates import level_members
from farm.mining.itemsets import Itemsets
from farm.mining.rule_arrays import itemset_codes
from farm.notices import muted, notice, progress
from farm.rules.ruleset import Rules
from farm.schema.table import Table
from farm.study import Study

# mlxtend holds a cell for each row, candidate and item; beyond these it takes minutes or gigabytes.
MOST_MLXTEND_CELLS, MOST_MLXTEND_ITEMSETS = 2e8, 200_000
MOST_TRACED = 10_000  # itemsets of mlxtend, which tracing its memory makes five times as slow
USUAL_SUPPORT, USUAL_CONFIDENCE, MOST_COLUMNS = 0.05, 0.8, 40  # timed where no threshold is given
FEWEST_RUNS, MOST_RUNS, ENOUGH_SECONDS = 2, 7, 0.5  # each timing is repeated
COSTS = ["itemsets", "rules", "seconds", "seconds_low", "seconds_high", "runs", "megabytes"]
_COUNTING_POOLS: list[pa.MemoryPool] = []  # each must outlast whatever was taken from it


def sweep_costs(
    table: Table, vocabulary: Vocabulary, study: Study, timing: bool
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The costs at each support, which are none without `timing`; and what was timed."""
    support = study.min_support or USUAL_SUPPORT
    if study.min_support is None:  # every rule of a wide table would be past any limit
        vocabulary = replace(vocabulary, variables=vocabulary.variables[:MOST_COLUMNS])
    confidence = USUAL_CONFIDENCE if study.min_confidence is None else study.min_confidence
    timed = Study(
        min_confidence=confidence,
        max_length=study.longest(),
        t_norm=study.t_norm,
        n_jobs=study.n_jobs,
    )
    supports = sorted({support, *study.sweep}, reverse=True) if timing else []
    parts = []
    for done, swept in enumerate(supports):
        progress("Timing", done, len(supports))
        parts.append(costs(table, vocabulary, replace(timed, min_support=swept), swept == support))
    frame = (
        pd.concat(parts, ignore_index=True)
        if parts
        else pd.DataFrame(columns=["min_support", "miner", *COSTS])
    )
    return frame, {
        "timed_support": support,
        "timed_confidence": confidence,
        "timed_columns": len(vocabulary.variables),
    }


def costs(table: Table, vocabulary: Vocabulary, study: Study, with_memory: bool) -> pd.DataFrame:
    """A row a miner. Each goes from degrees to every rule, with no target and no pruning."""
    rows: list[dict[str, Any]] = []
    keys = []
    with muted():
        for miner in "crisp", "fuzzy":
            degrees = degrees_of(vocabulary.conditions, table, miner == "crisp", np.float32).T
            if miner == "crisp":
                degrees = bits = degrees > 0
            work = partial(_farm, degrees, vocabulary.groups, study)
            (itemsets, rules), cost = _measured(work, with_memory)
            rows.append({"miner": miner, "itemsets": len(itemsets), "rules": len(rules), **cost})
            codes = itemset_codes(level_members(itemsets.levels), 1)
            keys.append((codes, rules.identities()))
    shared = [len(np.intersect1d(*pair)) for pair in zip(*keys, strict=True)]
    if rows[0]["itemsets"] <= min(MOST_MLXTEND_ITEMSETS, MOST_MLXTEND_CELLS / len(table)):
        from mlxtend import frequent_patterns  # before the clock starts

        baseline = partial(_mlxtend, frequent_patterns, pd.DataFrame(bits), study)
        found, cost = _measured(
            baseline, with_memory and rows[0]["itemsets"] <= MOST_TRACED, warm_up=False
        )
        rows.append({"miner": "mlxtend", **found, **cost})
    else:
        notice(f"At support {study.min_support:g} this table is too large for mlxtend's Apriori.")
    frame = pd.DataFrame(rows).assign(shared_itemsets=shared[0], shared_rules=shared[1])
    frame.insert(0, "min_support", study.min_support)
    return frame


def _farm(degrees: np.ndarray, groups: Any, study: Any) -> tuple[Itemsets, Rules]:
    itemsets = frequent_itemsets(
        degrees,
        study.min_support,
        max_length=study.max_length,
        t_norm=study.t_norm,
        groups=groups,
        n_jobs=study.n_jobs,
    )
    return itemsets, association_rules(itemsets, study.min_confidence)


def _mlxtend(library: Any, bits: pd.DataFrame, study: Study) -> dict[str, int]:
    itemsets = library.apriori(bits, study.min_support, max_len=study.max_length, low_memory=True)
    if itemsets.empty:
        return {"itemsets": 0, "rules": 0}
    with np.errstate(all="ignore"):
        # FARM's time has no further measures in it either.
        wanted = {"min_threshold": study.min_confidence, "return_metrics": ["confidence"]}
        rules = library.association_rules(itemsets, len(bits), **wanted)
    return {"itemsets": len(itemsets), "rules": int((rules["consequents"].map(len) == 1).sum())}


def _measured(
    work: Callable[[], Any], with_memory: bool, warm_up: bool = True
) -> tuple[Any, dict[str, float]]:
    """The median time, and the range. Memory has a run of its own: tracing slows Python down."""
    if warm_up:
        work()
    seconds: list[float] = []
    while len(seconds) < (FEWEST_RUNS if sum(seconds) > ENOUGH_SECONDS else MOST_RUNS):
        result = None
        with without_collecting():  # as in `timeit`, or other objects would add to the time
            start = time.perf_counter()
            result = work()
            seconds.append(time.perf_counter() - start)
    low, median, high = np.quantile(seconds, [0, 0.5, 1])
    cost = {"seconds": median, "seconds_low": low, "seconds_high": high, "runs": len(seconds)}
    cost["megabytes"] = np.nan
    if with_memory and not tracemalloc.is_tracing():
        cost["megabytes"] = _peak_bytes(work) / 1e6
    return result, cost


def _peak_bytes(work: Callable[[], Any]) -> int:
    """Python's and numpy's, and that of Arrow's pool, in which the miner keeps its large arrays."""
    usual = pa.default_memory_pool()
    _COUNTING_POOLS.append(counting := pa.proxy_memory_pool(usual))
    pa.set_memory_pool(counting)
    tracemalloc.start()
    try:
        work()
        return int(tracemalloc.get_traced_memory()[1] + counting.max_memory())
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)
