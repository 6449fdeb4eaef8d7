"""Rules whose rough sums are too near the threshold of confidence to decide them."""

from itertools import pairwise

import numpy as np

from farm.mining.members import lengths
from farm.mining.precision import Precision
from farm.mining.rough import Rounding

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # antecedents, consequents, their joint sums


class Doubts:
    """For each side, the least joint sum at which a rule is `possible`, and is `certain`."""

    def __init__(
        self,
        rounding: Rounding,
        sides: np.ndarray,
        sums: np.ndarray,
        confidence: float,
        precision: Precision,
    ) -> None:
        self.rounding, self.sides, self.sums = rounding, sides, sums
        self.confidence, self.precision = confidence, precision
        self.least, margin = precision.floor(sums * confidence), self._margin(sums)
        self.possible, self.certain = self.least - margin, self.least + margin

    def settled(self, found: Found) -> list[Found]:
        """Of possible rules, the runs between those that are not confident."""
        lefts, rights, both = found
        near = np.flatnonzero(both < self.certain.take(lefts))
        left, right, least = (
            self.sides[lefts[near]],
            self.sides[rights[near]],
            self.least[lefts[near]],
        )
        holds = both[near] >= least
        unsure = np.abs(both[near] - least) <= self._margin(self.sums[lefts[near]], left)
        if unsure.any():
            holds[unsure] = self._are_confident(left[unsure], right[unsure])
        both[near] = np.maximum(both[near], least)
        ends = pairwise([-1, *near[~holds].tolist(), len(both)])
        return [(lefts[a + 1 : b], rights[a + 1 : b], both[a + 1 : b]) for a, b in ends]

    def _margin(self, sums: np.ndarray, members: np.ndarray | None = None) -> np.ndarray:
        return (1 + self.confidence) * self.rounding.doubt(sums, members)

    def _are_confident(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left, right = (side[:, : lengths(side).max()] for side in (left, right))
        # Each antecedent comes just before its rule, with which it then shares the work.
        in_turn = np.hstack([left, np.full_like(right, -1), left, right]).reshape(2 * len(left), -1)
        alone, both = self.rounding.recount(in_turn).reshape(-1, 2).T
        return np.asarray(both >= self.precision.floor(alone * self.confidence))
