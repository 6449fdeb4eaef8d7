"""Rules from frequent itemsets."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Never

import numpy as np

from farm.compiling import in_place
from farm.errors import FarmError, check_count, check_keywords, check_share
from farm.memory import empty_array, joined
from farm.mining.backends.quantised import ConfidenceBounds, Found, Rounding
from farm.mining.candidates import (
    Level,
    level_members,
    level_starts,
    subset_links,
    task_runs,
    unfilled_links,
)
from farm.mining.itemsets import Itemsets
from farm.mining.measures import Precision
from farm.mining.rule_arrays import RuleArrays
from farm.mining.search import check_limit
from farm.rules.ruleset import Rules
from farm.study import DEFAULT_LIMIT, Study
from farm.threads import in_threads

FEW_ITEMSETS = 1 << 15  # do not repay threads


def association_rules(
    itemsets: Itemsets,
    min_confidence: float = 0.8,
    *,
    max_consequent: int | None = 1,
    limit: int = DEFAULT_LIMIT,
    **unknown: Never,
) -> Rules:
    """Every rule with at least `min_confidence`, unpruned and unranked, shortest first.

    Parameters
    ----------
    itemsets : Itemsets
        As `frequent_itemsets` gives them.
    min_confidence : float, default=0.8
        The least share of IF's rows in which THEN holds.
    max_consequent : int or None, default=1
        Most items after THEN.
    limit : int, default=10_000_000
        More rules than this is an error.

    Returns
    -------
    Rules

    References
    ----------
    R. Agrawal and R. Srikant, "Fast algorithms for mining association rules", VLDB, 1994.

    Examples
    --------
    >>> import farm
    >>> itemsets = farm.frequent_itemsets([["A", "B"], ["A", "B"], ["A"], ["C"]], 0.5)
    >>> rules = farm.association_rules(itemsets, 0.9)
    >>> rules[["antecedent", "consequent"]].values.tolist()
    [['B', 'A']]
    """
    check_keywords("association_rules", unknown, ["min_confidence", "max_consequent", "limit"])
    if not isinstance(itemsets, Itemsets):
        raise FarmError("association_rules takes what farm.frequent_itemsets returns.")
    if itemsets.chosen is not None:
        raise FarmError("Rules need all the frequent itemsets, not a subset such as the closed.")
    check_share("min_confidence", min_confidence, zero=True)
    check_count("max_consequent", max_consequent, optional=True)
    check_count("limit", limit)
    study = Study(
        min_support=itemsets.min_support,
        min_confidence=min_confidence,
        max_length=itemsets.max_length,
        max_consequent=max_consequent,
        t_norm=itemsets.t_norm,
        crisp=itemsets.crisp,
        prune=False,
        limit=limit,
        n_jobs=itemsets.n_jobs,
    )
    searched = itemsets.levels, len(itemsets.labels), itemsets.n_rows, itemsets.precision
    arrays = split_itemsets(*searched, study, itemsets.rounding)
    vocabulary = itemsets.vocabulary
    if conditions := vocabulary and vocabulary.conditions_for(itemsets.labels):
        schema = vocabulary.schema.without_outcome()
        return Rules(arrays, itemsets.labels, study, vocabulary, conditions, schema)
    return Rules(arrays, itemsets.labels, study)


def split_itemsets(
    levels: Sequence[Level],
    n_items: int,
    n_rows: float,
    precision: Precision,
    study: Study,
    rounding: Rounding | None = None,
    concluded: np.ndarray | slice = slice(None),
) -> RuleArrays:
    """The rules that come of moving items of each itemset to the consequent.

    Where `rounding` made the sums inexact, rules too near the threshold are counted again.
    Only the items in `concluded` stand alone as a consequent.
    """
    links = subset_links(levels[:-1], n_items, study.n_jobs)
    starts = level_starts(levels)
    if levels:  # the last level's links are made as they are needed, while they are in cache
        last_links, fill_links = unfilled_links(levels, links, n_items)
        links.append(last_links)
    side_sums = np.concatenate([np.empty(0), *(level.sums[0] for level in levels[:-1])])
    sides, confidence = level_members(levels[:-1]), study.min_confidence or 0
    bounds = rounding and ConfidenceBounds(rounding, sides, side_sums, confidence, precision)
    least = bounds.possible if bounds else precision.floor(side_sums * confidence)
    needed = np.split(least, starts[1:-2])
    numbers, single_item = np.full((2, n_items), -1, np.int32)
    for level in levels[:1]:
        numbers[level.candidates.items] = np.arange(level.size)
    single_item[concluded] = numbers[concluded]

    def with_near(found: Found) -> tuple[Found, np.ndarray]:
        return found, bounds.near(found) if bounds else np.empty(0, int)

    def split(task: tuple[int, tuple[int, int]]) -> tuple[Found, np.ndarray]:
        k, run = task
        if k == len(levels) - 1:
            fill_links(run)
        level = levels[k].candidates, levels[k].sums[0], links[k]
        found = _with_one_consequent(level, (starts[k - 1], needed[k - 1]), single_item, run)
        return with_near(found)

    parts, n_jobs = [with_near(_room(0))], study.n_jobs if starts[-1] > FEW_ITEMSETS else 1
    tasks = [(k, run) for k in range(1, len(levels)) for run in task_runs(levels[k])]
    longer = (
        with_near(found)
        for k in (range(2, len(levels)) if study.max_consequent != 1 else ())
        for found in _longer_consequents(levels[k].sums[0], links[: k + 1], needed, starts, study)
    )
    for part in chain(in_threads(split, tasks, n_jobs), longer):
        parts.append(part)
        check_limit(sum(len(found[0]) - len(near) for found, near in parts), study.limit, "rules")
    runs = bounds.confident_runs(parts, study.n_jobs) if bounds else [found for found, _ in parts]
    antecedents, consequents, both = in_threads(joined, [*zip(*runs, strict=True)], n_jobs)
    check_limit(len(both), study.limit, "rules")
    return RuleArrays(sides, side_sums, antecedents, consequents, both, n_rows, precision)


def _room(size: int) -> Found:
    return empty_array(size, np.int32), empty_array(size, np.int32), empty_array(size, np.float64)


def _with_one_consequent(
    level: Any, last_level: Any, single_item: np.ndarray, run: tuple[int, int]
) -> Found:
    """The confident rules of a run of prefixes."""
    offsets, length = level[0].offsets, level[0].length
    antecedents, consequents, both = room = _room((offsets[run[1]] - offsets[run[0]]) * length)
    n = _fill_one_consequent(room, run, level, last_level, single_item, np.empty(length, np.int32))
    return antecedents[:n], consequents[:n], both[:n]


@in_place
def _fill_one_consequent(
    found: Found,
    run: tuple[int, int],
    level: Any,
    last_level: Any,
    single_item: np.ndarray,
    singles: np.ndarray,
) -> int:
    """`singles` is room for each item of an itemset as a consequent."""
    (antecedents, consequents, both), ((prefixes, offsets, items), sums, links) = found, level
    (start, needed), depth, n = last_level, prefixes.shape[1], np.uint64(0)
    for p in range(np.uint64(run[0]), np.uint64(run[1])):
        for position in range(depth):
            singles[position] = single_item[np.uint32(prefixes[p, position])]
        for c in range(np.uint64(offsets[p]), np.uint64(offsets[p + np.uint64(1)])):
            total, singles[np.uint64(depth)] = sums[c], single_item[np.uint32(items[c])]
            for position in range(len(singles)):  # each is written, and kept only if confident
                rest, consequent = links[c, position], singles[position]
                antecedents[n], consequents[n], both[n] = start + rest, consequent, total
                is_confident = total >= needed[np.uint32(max(rest, 0))]
                n += np.uint64(is_confident & ((rest | consequent) >= 0))
    return int(np.int64(n))


def _longer_consequents(
    sums: np.ndarray,
    links: Sequence[np.ndarray],
    needed: Sequence[np.ndarray],
    starts: np.ndarray,
    study: Study,
) -> Iterator[Found]:
    """Decide each position's side in turn, from the last. Moving an item never adds confidence.

    `states[m]` has m items moved, in rows of: the itemset, the itemset without the moved items,
    and the itemset without those that stayed. In the end those are the rule's two sides.
    """
    length = len(links)
    most = min(study.max_consequent or length, length - 1)
    states = [np.tile(np.arange(len(sums), dtype=np.int32), (3, 1))]
    states += [np.empty((3, 0), np.int32) for _ in range(most)]
    for position in reversed(range(length)):
        for moved in reversed(range(min(most, length - 1 - position) + 1)):
            state = states[moved]
            if moved < most:
                level = length - moved - 1
                shorter = links[level][state[1], position]
                holds = (shorter >= 0) & (sums[state[0]] >= needed[level - 1][shorter])
                grown = np.stack([state[0], shorter, state[2]])[:, holds]
                states[moved + 1] = np.concatenate([states[moved + 1], grown], axis=1)
            state[2] = links[position + moved][state[2], position]
            states[moved] = state[:, state[2] >= 0]
        check_limit(sum(state.shape[1] for state in states[2:]), study.limit, "rules")
    for moved in range(2, most + 1):
        itemset, antecedent, consequent = states[moved]
        first_antecedent, first_consequent = int(starts[length - moved - 1]), int(starts[moved - 1])
        yield antecedent + first_antecedent, consequent + first_consequent, sums[itemset]


def conclude(
    levels: Sequence[Level],
    consequents: np.ndarray,
    consequent_sums: np.ndarray,
    floors: np.ndarray,
    n_rows: float,
    precision: Precision,
    study: Study,
) -> RuleArrays:
    """The rules of a search that summed each antecedent with each of `consequents`."""
    sums = np.concatenate([np.empty((1 + len(floors), 0)), *(lv.sums for lv in levels)], axis=1)
    needed = precision.floor(sums[0] * (study.min_confidence or 0))
    which, antecedents = np.nonzero((sums[1:] >= needed) & (sums[1:] >= floors[:, np.newaxis]))
    check_limit(len(which), study.limit, "rules")
    members = level_members(levels)
    sides = np.concatenate([members, np.full((len(floors), members.shape[1]), -1, np.int32)])
    sides[len(members) :, 0] = consequents
    return RuleArrays(
        sides,
        np.concatenate([sums[0], consequent_sums]),
        antecedents.astype(np.int32),
        (len(members) + which).astype(np.int32),
        sums[1 + which, antecedents],
        n_rows,
        precision,
    )
