"""The conditions that a search for rules draws on, and the rows on which it tries them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from farm.fuzzy.fitting import find_columns
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.additive.offers import plain_conditions, wide_conditions
from farm.models.conditions import Condition, fill_missing, raw_degrees
from farm.notices import progress

MOST_CONDITIONS, BATCH = 1_500, 1_000
SEARCH_ROWS = 16_000  # for two classes; more classes mean more rules, each dearer to fit


def class_sample(codes: np.ndarray, most: int) -> np.ndarray:
    """About `most` rows, in order. Only the large classes are thinned, always in the same way."""
    if len(codes) <= most:
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    ordered = np.sort(sizes)
    caps = (most - np.r_[0, np.cumsum(ordered)[:-1]]) // np.arange(len(sizes), 0, -1)
    cap, random = caps[np.argmax(caps < ordered)], np.random.default_rng(0)
    kept = [random.permutation(np.flatnonzero(codes == code))[:cap] for code in range(len(sizes))]
    return np.sort(np.concatenate(kept))


@dataclass(frozen=True)
class Pool:
    conditions: list[Condition]
    degrees: np.ndarray  # float32 (condition, row)
    groups: np.ndarray  # each condition's column, as its place in the vocabulary
    evidence: np.ndarray  # for each column, the most that one of its conditions gains alone
    codes: np.ndarray  # each row's class

    @classmethod
    def of(
        cls, table: pd.DataFrame, codes: np.ndarray, vocabulary: Vocabulary, crisp: bool, wide: bool
    ) -> "Pool":
        """Of a wide table, only the conditions that say most about the class are kept."""
        most = int(SEARCH_ROWS * np.sqrt(2 / (codes.max() + 1)))
        if len(rows := class_sample(codes, most)) < len(codes):
            sample, codes = table.iloc[rows], codes[rows]
        else:
            sample = table
        place = {name: at for at, name in enumerate(vocabulary.columns)}
        evidence = np.zeros(len(place))
        conditions: list[Condition] = []
        degrees, gains = np.empty((0, len(codes)), np.float32), np.empty(0)
        for batch in _batches(table, vocabulary, crisp, wide):
            fresh = raw_degrees(batch, sample, crisp, np.float32)
            fill_missing(fresh)
            alone = _gains_alone(fresh, codes)
            np.maximum.at(evidence, [place[c.variable.name] for c in batch], alone)
            conditions, gains = conditions + batch, np.r_[gains, alone]
            degrees = np.vstack([degrees, fresh]) if len(degrees) else fresh
            if len(gains) > MOST_CONDITIONS:
                kept = np.sort(np.argsort(-gains, kind="stable")[:MOST_CONDITIONS])
                conditions, degrees, gains = (
                    [conditions[k] for k in kept],
                    degrees[kept],
                    gains[kept],
                )
        groups = np.array([place[condition.variable.name] for condition in conditions])
        return cls(conditions, degrees, groups, evidence, codes)


def _batches(
    table: pd.DataFrame, vocabulary: Vocabulary, crisp: bool, wide: bool
) -> Iterator[list[Condition]]:
    batch: list[Condition] = []
    columns = find_columns(table, vocabulary.columns)
    for done, (variable, column) in enumerate(zip(vocabulary.variables, columns, strict=True), 1):
        batch += wide_conditions(variable, column, crisp) if wide else plain_conditions(variable)
        if len(batch) >= BATCH or done == len(columns):
            progress("Weighing columns", done, len(columns))
            yield batch
            batch = []


def _gains_alone(degrees: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Half the score statistic of each condition, for the class that it tells best."""
    truth = (codes == np.arange(codes.max() + 1)[:, np.newaxis]).astype(np.float32)
    shares = truth.mean(axis=1, keepdims=True)
    slopes = (truth - shares) @ degrees.T
    variances = shares * (1 - shares) * degrees.var(axis=1) * len(codes)
    return np.asarray((slopes**2 / (variances + 0.1) / 2).max(axis=0))
