"""The conditions that a search for rules draws on, and the rows on which it tries them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from farm.data.table import Table
from farm.fuzzy.condition import Condition, degrees_of
from farm.fuzzy.outcome import Classes
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.additive.offers import Breadth, offers
from farm.notices import progress

MOST_CONDITIONS, BATCH = 1_500, 1_000
SEARCH_ROWS = 16_000  # for two classes; more classes mean more rules, each dearer to fit


@dataclass(frozen=True)
class Shortlist:
    conditions: list[Condition]
    breadths: np.ndarray
    degrees: np.ndarray  # float32 (condition, row)
    groups: np.ndarray  # each condition's column, as its place in the vocabulary
    evidence: np.ndarray  # for each column, the most that one of its conditions gains alone
    outcome: Classes  # of these rows

    @classmethod
    def of(
        cls, table: Table, outcome: Classes, vocabulary: Vocabulary, crisp: bool, wide: bool
    ) -> "Shortlist":
        """Of a wide table, only the conditions that say most about the class are kept."""
        rows, sample = outcome.sample(int(SEARCH_ROWS * np.sqrt(2 / len(outcome.classes)))), table
        if len(rows) < len(table):
            sample, outcome = table[rows], outcome[rows]
        place = {name: at for at, name in enumerate(vocabulary.columns)}
        evidence = np.zeros(len(place))
        offered: list[tuple[Condition, Breadth]] = []
        degrees, gains = np.empty((0, len(rows)), np.float32), np.empty(0)
        for batch in _batches(table, vocabulary, crisp, wide):
            fresh, _ = usual_degrees(
                [condition for condition, _ in batch], sample, crisp, np.float32
            )
            alone = _gains_alone(fresh, outcome.codes)
            np.maximum.at(evidence, [place[condition.column] for condition, _ in batch], alone)
            offered, gains = offered + batch, np.r_[gains, alone]
            degrees = np.vstack([degrees, fresh]) if len(degrees) else fresh
            if len(gains) > MOST_CONDITIONS:
                kept = np.sort(np.argsort(-gains, kind="stable")[:MOST_CONDITIONS])
                offered, degrees, gains = [offered[k] for k in kept], degrees[kept], gains[kept]
        conditions, breadths = map(list, zip(*offered, strict=True))
        groups = np.array([place[condition.column] for condition in conditions])
        return cls(conditions, np.array(breadths), degrees, groups, evidence, outcome)


def usual_degrees(
    conditions: Sequence[Condition], table: Table, crisp: bool, dtype: type = np.float64
) -> tuple[np.ndarray, np.ndarray]:
    """Degrees in which a missing value takes its condition's mean, and those means."""
    degrees = degrees_of(conditions, table, crisp, dtype)
    usual = degrees.mean(axis=1, dtype=np.float64)
    gaps = {name: np.isnan(table.values[name]) for name in {c.column for c in conditions}}
    gaps = {name: missing for name, missing in gaps.items() if missing.any()}
    for at, condition in enumerate(conditions):
        if (missing := gaps.get(condition.column)) is not None:
            usual[at] = min(1.0, usual[at] * len(table) / max(1, len(table) - missing.sum()))
            degrees[at, missing] = usual[at]
    return degrees, usual


def _batches(
    table: Table, vocabulary: Vocabulary, crisp: bool, wide: bool
) -> Iterator[list[tuple[Condition, Breadth]]]:
    batch: list[tuple[Condition, Breadth]] = []
    for done, variable in enumerate(vocabulary.variables, 1):
        batch += offers(variable, table, crisp, wide)
        if len(batch) >= BATCH or done == len(vocabulary.variables):
            progress("Weighing columns", done, len(vocabulary.variables))
            yield batch
            batch = []


def _gains_alone(degrees: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Half the score statistic of each condition, for the class that it tells best."""
    truth = (codes == np.arange(codes.max() + 1)[:, np.newaxis]).astype(np.float32)
    shares = truth.mean(axis=1, keepdims=True)
    slopes = (truth - shares) @ degrees.T
    variances = shares * (1 - shares) * degrees.var(axis=1) * len(codes)
    return np.asarray((slopes**2 / (variances + 0.1) / 2).max(axis=0))
