"""Count under min in 16 bits, which is nearly twice as quick, and lose no tie by it.

Rounding keeps the order of degrees, so an itemset's degree is rounded once however long it is,
and sums that are equal row by row stay equal. A sum too near a threshold is counted again exactly.
Under the other t-norms the error grows with each item, and passes the promised 1e-5.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from farm import lanes
from farm.compiling import in_place
from farm.memory import empty_array
from farm.mining.backends.rows import Rows, TiledRows, Work
from farm.mining.candidates import Candidates, Level, lengths
from farm.mining.counting import EVERY_ROW, MIN, SHORT_MIN, SHORT_ZERO, empty_chunks
from farm.mining.measures import FUZZY_ERROR, Precision
from farm.threads import even_slices, run_all

QUANTA = (1 << 16) - 1
ERROR_PER_ROW = 0.51 / QUANTA
LEAST_ROWS = 5_000  # with fewer, the recounts cost what is saved
LEAST_SUPPORT = 1e-3  # with less, too many sums would need a recount
TASK_BYTES = 1 << 22

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # rules: antecedents, consequents, joint sums


def is_worth_rounding(rows: Rows, t_norm: str, min_support: float) -> bool:
    fits = t_norm == "min" and not rows.crisp and "+avx2" in lanes.FEATURES
    return fits and rows.n_rows >= LEAST_ROWS and min_support >= LEAST_SUPPORT


@dataclass(frozen=True)
class Rounding:
    """The exact rows, for recounts, and how far rounding may have moved a sum."""

    exact: TiledRows
    errors: np.ndarray  # in each item's sum, where zeros are exact; last, the bound for any item

    def error_bound(
        self, sums: np.ndarray | float, members: np.ndarray | None = None
    ) -> np.ndarray:
        """For any itemset with such sums; tighter if its `members` are given."""
        errors = self.errors[-1] if members is None else self.errors[members].min(axis=1)
        return np.asarray(errors + FUZZY_ERROR * sums)

    def recount(self, members: np.ndarray, n_jobs: int) -> np.ndarray:
        members = np.where(members < 0, members[:, :1], members)  # under min an item may repeat
        each = Candidates(members[:, :-1].copy(), np.arange(len(members) + 1), members[:, -1])
        return np.asarray(self.exact.count(each, MIN, (EVERY_ROW,), n_jobs)[0])

    def with_exact_sums(self, level: Level, n_jobs: int) -> Level:
        return level._replace(sums=self.exact.count(level.candidates, MIN, (EVERY_ROW,), n_jobs))


class QuantisedRows:
    """Degrees in 16 bits. Sums are near the exact ones, and on the same side of `floor`."""

    crisp = False

    def __init__(self, rows: TiledRows, floor: float, n_jobs: int) -> None:
        n_blocks, n_items, chunks, _ = rows.tiles.shape
        tiles = empty_chunks(-(-n_blocks // 2), n_items, chunks)
        degrees = rows.tiles.reshape(n_blocks, n_items, -1)
        n_nonzero = np.empty((n_blocks, n_items))
        halves = tiles.view(np.int16).reshape(len(tiles), n_items, 2, -1)
        halves[-1, :, 1] = SHORT_ZERO
        runs = even_slices(n_blocks, max(1, TASK_BYTES // degrees[0].nbytes))
        run_all(lambda run: _round(degrees, halves, n_nonzero, run.start, run.stop), runs, n_jobs)
        errors = ERROR_PER_ROW * np.append(n_nonzero.sum(axis=0), rows.n_rows)
        self.rounding, self.rounded = Rounding(rows, errors), TiledRows(tiles, rows.n_rows, False)
        self.n_rows, self.n_items, self.floor = rows.n_rows, n_items, floor
        self.cached_chunks = self.rounded.cached_chunks

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        assert (kind, values) == (MIN, (EVERY_ROW,))
        [sums] = self.rounded.count(candidates, SHORT_MIN, values, n_jobs)
        sums /= QUANTA
        floor, error = self.floor, self.rounding.error_bound(self.floor)
        if len(near := np.flatnonzero((floor - error <= sums) & (sums <= floor + error))):
            members = candidates.members(near)
            unsure = np.abs(sums[near] - floor) <= self.rounding.error_bound(floor, members)
            if len(near := near[unsure]):
                is_frequent = self.rounding.recount(members[unsure], n_jobs) >= floor
                sums[near] = np.maximum(sums[near], floor) * is_frequent
        return np.asarray(sums[np.newaxis])

    def sample(self) -> None:
        return None

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        return self.rounding.exact.total(work, columns, n_jobs)


class ConfidenceBounds:
    """Which rules reach the minimum confidence, when their sums come from rounded degrees.

    For each antecedent, a rule whose joint sum is below `possible` fails, and one that reaches
    `certain` holds. Those in between are counted again exactly.
    """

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

    def near(self, found: Found) -> np.ndarray:
        """The places of the rules that are only `possible`."""
        lefts, _, both = found
        places = empty_array(len(both), np.int64)
        return places[: _find_below(places, both, lefts, self.certain)]

    def confident_runs(self, parts: list[tuple[Found, np.ndarray]], n_jobs: int) -> list[Found]:
        """Of each part, drop the `near` rules that fail. What stays is slices, to avoid a copy."""
        chosen = ([column[near] for column in found] for found, near in parts)
        lefts, rights, both = map(np.concatenate, zip(*chosen, strict=True))
        left, right, least = self.sides[lefts], self.sides[rights], self.least[lefts]
        holds, unsure = both >= least, np.abs(both - least) <= self._margin(self.sums[lefts], left)
        if unsure.any():  # all at once, since a recount's cost is in reading the rows
            holds[unsure] = self._are_confident(left[unsure], right[unsure], n_jobs)
        runs, end = [], 0
        for (lefts, rights, both), near in parts:
            own = slice(end, end := end + len(near))
            both[near] = np.maximum(both[near], least[own])
            ends = pairwise([-1, *near[~holds[own]].tolist(), len(both)])
            runs += [(lefts[a + 1 : b], rights[a + 1 : b], both[a + 1 : b]) for a, b in ends]
        return runs

    def _margin(self, sums: np.ndarray, members: np.ndarray | None = None) -> np.ndarray:
        return (1 + self.confidence) * self.rounding.error_bound(sums, members)

    def _are_confident(self, left: np.ndarray, right: np.ndarray, n_jobs: int) -> np.ndarray:
        left, right = (side[:, : lengths(side).max()] for side in (left, right))
        # Each antecedent comes just before its rule, with which it then shares the work.
        in_turn = np.hstack([left, np.full_like(right, -1), left, right]).reshape(2 * len(left), -1)
        alone, both = self.rounding.recount(in_turn, n_jobs).reshape(-1, 2).T
        return np.asarray(both >= self.precision.floor(alone * self.confidence))


@in_place
def _find_below(places: np.ndarray, sums: np.ndarray, lefts: np.ndarray, bounds: np.ndarray) -> int:
    n = 0
    for rule in range(len(sums)):
        if sums[rule] < bounds[np.uint32(lefts[rule])]:
            places[n], n = rule, n + 1
    return n


@in_place
def _round(
    degrees: np.ndarray, halves: np.ndarray, n_nonzero: np.ndarray, start: int, stop: int
) -> None:
    """Round blocks `start` to `stop`. Two blocks of float32 fill one block of int16."""
    for block in range(start, stop):
        for item in range(degrees.shape[1]):
            exact, out, count = degrees[block, item], halves[block // 2, item, block % 2], 0
            for i in range(len(exact)):
                out[i] = np.int32(exact[i] * np.float32(QUANTA) + np.float32(0.5)) + SHORT_ZERO
                count += exact[i] > 0
            n_nonzero[block, item] = count
