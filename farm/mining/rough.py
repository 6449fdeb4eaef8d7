"""Count under min in 16 bits, which is nearly twice as quick, and lose no tie by it.

Rounding keeps the order of degrees, so an itemset's degree is rounded once however long it is,
and sums that are equal row by row stay equal. A sum too near a threshold is counted again exactly.
Under the other t-norms the error grows with each item, and passes the promised 1e-5.
"""

from dataclasses import dataclass

import numpy as np

from farm.compiling import in_place
from farm.mining import lanes
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, MIN, empty_chunks
from farm.mining.members import lengths
from farm.mining.precision import FUZZY_ERROR, Precision
from farm.mining.rows import Rows, TiledRows, Work
from farm.mining.sweeps import SHORT_MIN, SHORT_ZERO
from farm.threads import even_slices, run_all

STEPS = (1 << 16) - 1
ERROR_PER_ROW = 0.51 / STEPS
LEAST_ROWS = 5_000  # with fewer, the recounts cost what is saved
LEAST_SUPPORT = 1e-3  # with less, too many sums would be in doubt
TASK_BYTES = 1 << 22


def is_worth_rounding(rows: Rows, t_norm: str, min_support: float) -> bool:
    fits = t_norm == "min" and not rows.crisp and "+avx2" in lanes.FEATURES
    return fits and rows.n_rows >= LEAST_ROWS and min_support >= LEAST_SUPPORT


def doubt(sums: np.ndarray | float, n_rows: float) -> np.ndarray | float:
    """How far a rough sum may be from the one that exact rows would give."""
    return ERROR_PER_ROW * n_rows + FUZZY_ERROR * sums


@dataclass(frozen=True)
class RoughRows:
    """Rows whose sums are within `doubt` of the exact ones, and on the same side of `floor`."""

    exact: TiledRows
    shorts: TiledRows
    floor: float
    crisp = False

    @classmethod
    def of(cls, rows: TiledRows, floor: float, n_jobs: int) -> "RoughRows":
        n_blocks, n_items, chunks, _ = rows.tiles.shape
        tiles = empty_chunks(-(-n_blocks // 2), n_items, chunks)
        degrees = rows.tiles.reshape(n_blocks, n_items, -1)
        halves = tiles.view(np.int16).reshape(len(tiles), n_items, 2, -1)
        halves[-1] = SHORT_ZERO
        runs = even_slices(n_blocks, max(1, TASK_BYTES // degrees[0].nbytes))
        run_all(lambda run: _round(degrees, halves, run.start, run.stop), runs, n_jobs)
        return cls(rows, TiledRows(tiles, rows.n_rows, False), floor)

    @property
    def n_rows(self) -> int:
        return self.exact.n_rows

    @property
    def n_items(self) -> int:
        return self.exact.n_items

    @property
    def cached_chunks(self) -> int:
        return self.shorts.cached_chunks

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        assert (kind, values) == (MIN, (EVERY_ROW,))
        sums = self.shorts.count(candidates, SHORT_MIN, values, n_jobs)
        sums /= STEPS
        near = np.flatnonzero(np.abs(sums[0] - self.floor) <= doubt(self.floor, self.n_rows))
        if len(near):
            exact, own = self.exact.count(candidates.take(near), MIN, values, n_jobs), sums[0, near]
            sums[0, near] = np.where(exact >= self.floor, np.maximum(own, self.floor), 0)
        return sums

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        return self.exact.total(work, columns, n_jobs)


class RuleDoubts:
    """Which rules rough sums leave `possible`, and a recount of those that they leave in doubt."""

    def __init__(
        self,
        exact: Rows,
        sides: np.ndarray,
        sums: np.ndarray,
        confidence: float,
        precision: Precision,
    ) -> None:
        self.exact, self.sides, self.confidence, self.precision = (
            exact,
            sides,
            confidence,
            precision,
        )
        self.least = precision.floor(sums * confidence)
        margin = (1 + confidence) * doubt(sums, exact.n_rows)
        self.possible, self.certain = self.least - margin, self.least + margin

    def settled(
        self, lefts: np.ndarray, rights: np.ndarray, both: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of rules, as the numbers of their sides and their sums, those that are confident."""
        near = np.flatnonzero(both < self.certain.take(lefts))
        if not len(near):
            return lefts, rights, both
        alone, together = self._recounted(self.sides[lefts[near]], self.sides[rights[near]])
        both[near] = np.maximum(both[near], self.least[lefts[near]])
        kept = np.ones(len(both), bool)
        kept[near] = together >= self.precision.floor(alone * self.confidence)
        return lefts[kept], rights[kept], both[kept]

    def _recounted(self, lefts: np.ndarray, rights: np.ndarray) -> np.ndarray:
        lefts, rights = (side[:, : lengths(side).max()] for side in (lefts, rights))
        members = np.block([lefts, np.full_like(rights, -1), lefts, rights]).reshape(
            2 * len(lefts), -1
        )
        members = np.where(members < 0, members[:, :1], members)  # under min an item may repeat
        each = Candidates(members[:, :-1].copy(), np.arange(len(members) + 1), members[:, -1])
        return self.exact.count(each, MIN, (EVERY_ROW,), 1).reshape(-1, 2).T


@in_place
def _round(degrees: np.ndarray, halves: np.ndarray, start: int, stop: int) -> None:
    """Two blocks of degrees make one of shorts."""
    for block in range(start, stop):
        for item in range(degrees.shape[1]):
            own, out = degrees[block, item], halves[block // 2, item, block % 2]
            for i in range(len(own)):
                out[i] = np.int32(own[i] * np.float32(STEPS) + np.float32(0.5)) + SHORT_ZERO
