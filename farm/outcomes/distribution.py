"""A quantity's values in the tiles, and from those the mean and the median of any group of rows.

Knots cut its range into cells: each knot is one, and so is each gap beside them. One pass counts
the groups by cell. A second collects the few rows of the gaps in which a median lies. A mean's
interval allows for skew.

References
----------
N. J. Johnson, "Modified t tests and confidence intervals for asymmetrical populations", Journal of
the American Statistical Association 73, 1978.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from farm.compiling import in_place
from farm.mining.backends.rows import TiledRows
from farm.outcomes.base import Figures
from farm.outcomes.covers import Cover, Groups, Tiles, as_words, marked, weights_of
from farm.outcomes.intervals import ENDS
from farm.privacy import FEWEST
from farm.threads import even_slices
from farm.wording import Z_95

N_POWERS = 4  # a group's sums are of its weights times the values to the power of 0, 1, 2 and 3
FIGURES = (
    "covered",
    *(name + end for name in ("mean", "median", "difference") for end in ENDS),
    *("rest", "mean_rest", "superiority"),
)
# Its columns in the tiles. Two float32s hold a value to 14 digits.
CELL, HEAD, TAIL, N_COLUMNS = range(4)
MOST_KNOTS, GROUPS_AT_ONCE = 512, 512


class Cumulants(NamedTuple):
    """An estimate, and the variance and the third cumulant of its error."""

    value: np.ndarray
    variance: np.ndarray
    third: np.ndarray
    freedom: np.ndarray

    @classmethod
    @np.errstate(all="ignore")
    def of_mean(cls, sums: np.ndarray) -> "Cumulants":
        """From sums shaped (power, group)."""
        size, (mean, square, cube) = sums[0], sums[1:] / sums[0]
        third = cube - mean * (3 * square - 2 * mean**2)
        return cls(mean, np.maximum(square - mean**2, 0) / (size - 1), third / size**2, size - 1)

    @np.errstate(all="ignore")
    def less(self, other: "Cumulants") -> "Cumulants":
        """An independent one, with Welch's degrees of freedom."""
        variance = self.variance + other.variance
        freedom = variance**2 / sum(side.variance**2 / side.freedom for side in (self, other))
        return Cumulants(self.value - other.value, variance, self.third - other.third, freedom)

    @np.errstate(all="ignore")
    def with_interval(self) -> np.ndarray:
        """Student's, shaped (3, group), and longer on the side of a long tail.

        That side gets twice Johnson's correction, since a sample shows too little of its skew.
        """
        error, z, freedom = np.sqrt(self.variance), Z_95, self.freedom
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        skew = (self.third / error**3).clip(-1, 1)  # which only rounding could pass
        further = np.multiply.outer([-1, 1], skew * (2 * t**2 + 1) / 3).clip(0)
        below, above = np.where(error == 0, 0, (t + further) * error)
        return np.array([self.value, self.value - below, self.value + above])


def median_places(sizes: np.ndarray) -> np.ndarray:
    """The weights that sorted values first reach at the middle two, and at the interval's ends."""
    outer, rounding = np.floor((sizes + 1 - Z_95 * np.sqrt(sizes)) / 2), 1e-4
    return np.array([sizes / 2, sizes / 2 + 2 * rounding, outer, sizes + 1 - outer]) - rounding


@in_place
def add_members(
    sums: Any, words: Any, cells: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> None:
    """For each group, whose members are bits: the powers' sums, and then each cell's weight."""
    for group in range(len(words)):
        out, first, second, third, size = sums[group], 0.0, 0.0, 0.0, 0.0
        for at in range(words.shape[1]):
            word = words[group, at]
            while word:
                row = np.uint64(64 * at + np.int64(trailing_zeros(word)))  # type: ignore[call-arg]
                word &= word - np.uint64(1)
                value, weight = values[row], weights[row]
                out[np.uint64(N_POWERS + cells[row])] += weight
                size, first = size + weight, first + weight * value
                second, third = second + weight * value**2, third + weight * value**3
        out[0], out[1], out[2], out[3] = size, first, second, third


class Distribution(NamedTuple):
    knots: np.ndarray  # every value, or evenly spaced quantiles
    ranks: np.ndarray  # of each cell: the share of rows below it, and half of its own
    centre: float  # the median
    spread: float  # between the quartiles, or else on average from the median
    mean: float
    deviation: float  # the standard one
    unit: float  # a power of two beyond every value, so that no power of them overflows

    @classmethod
    def of(cls, values: np.ndarray, counts: np.ndarray) -> "Distribution":
        """From a tally."""
        up_to = np.cumsum(counts) / counts.sum()

        def at(shares: np.ndarray) -> np.ndarray:
            return np.searchsorted(up_to, shares - 1e-12)

        kept = np.unique(at((np.arange(MOST_KNOTS) + 0.5) / MOST_KNOTS))
        kept = kept if len(values) > MOST_KNOTS else np.arange(len(values))
        edges = np.r_[0, np.c_[np.r_[0, up_to][kept], up_to[kept]].ravel(), 1]
        lower, centre, upper = values[at(np.array([0.25, 0.5, 0.75]))].tolist()
        spread = upper - lower or np.average(np.abs(values - centre), weights=counts) or 1
        unit = 2.0 ** min(np.frexp(np.abs(values[[0, -1]]).max())[1], 1023)
        mean = np.average(values / unit, weights=counts)
        deviation = np.average((values / unit - mean) ** 2, weights=counts) ** 0.5 or 1
        figures = map(float, (centre, spread, mean * unit, deviation * unit, unit))
        return cls(values[kept], (edges[:-1] + edges[1:]) / 2, *figures)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation

    def laid_out(self, values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Their ranks, and their columns."""
        places = np.searchsorted(self.knots, values)
        cells = 2 * places + (self.knots.take(places, mode="clip") == values)
        head = (values / self.unit).astype(np.float32)
        return self.ranks[cells], [cells, head, values / self.unit - head]

    def deviations(self, rows: TiledRows, first: int) -> np.ndarray:
        """From the centre, in the `unit`. Its columns begin at `first`."""
        return _values(rows, first) - self.centre / self.unit

    def figures(self, groups: Groups, tiles: Tiles, first: int) -> Figures:
        """There are none of fewer than `FEWEST` rows, nor is any value so near a group's end."""
        parts = [np.empty((len(FIGURES), 0))]
        for some in even_slices(len(groups.covered), GROUPS_AT_ONCE):
            parts.append(self._figures(groups.take(some), tiles, first))
        return dict(zip(FIGURES, np.hstack(parts), strict=True))

    @np.errstate(all="ignore")
    def _figures(self, groups: Groups, tiles: Tiles, first: int) -> np.ndarray:
        known, numbers = groups.distinct_known()
        places, covers, read = groups.marking(np.vstack([groups.covered, known]))
        members = _Members(self, covers, places, first, groups.weight)
        read = np.append(read, first + np.arange(N_COLUMNS))
        inside, among = np.split(tiles.rows.total(members.sums, read, tiles.n_jobs), [len(numbers)])
        outside = among[numbers] - inside
        covered, rest = inside[:, 0], np.maximum(outside[:, 0], 0)
        mean, others = (Cumulants.of_mean(side[:, :N_POWERS].T) for side in (inside, outside))
        cells, other_cells = inside[:, N_POWERS:], outside[:, N_POWERS:]
        below = other_cells.cumsum(axis=1) - other_cells / 2
        superiority = (cells * below).sum(axis=1) / (covered * rest)
        many, many_others = (np.where(n > FEWEST - 1e-6, 1, np.nan) for n in (covered, rest))
        return np.vstack(
            [
                covered,
                many * (self.centre + self.unit * mean.with_interval()),
                many * self._medians(cells, members, read, tiles),
                many * many_others * self.unit * mean.less(others).with_interval(),
                rest,
                many_others * (self.centre + self.unit * others.value),
                many * many_others * superiority,
            ]
        )

    def _medians(
        self, cells: np.ndarray, members: "_Members", read: np.ndarray, tiles: Tiles
    ) -> np.ndarray:
        """With their intervals, from each group's weight in each cell."""
        up_to, groups = cells.cumsum(axis=1), np.arange(len(cells))
        places = median_places(up_to[:, -1])
        wanted = (up_to < places[:, :, np.newaxis]).sum(axis=2).clip(max=cells.shape[1] - 1)
        values = self.knots.take(wanted // 2, mode="clip")
        codes = groups * cells.shape[1] + wanted
        if (in_gap := (wanted % 2 == 0) & (cells[groups, wanted] > 0)).any():
            collect = partial(members.collected, np.unique(codes[in_gap]))
            found = np.hstack(tiles.rows.total(collect, read, tiles.n_jobs)[0].arrays)
            found_codes, found_values, weights = found[:, np.lexsort(found[1::-1])]
            starts, ends = (np.searchsorted(found_codes, codes[in_gap] + n) for n in (0, 1))
            further, before = (places - (up_to - cells)[groups, wanted])[in_gap], weights.cumsum()
            at = np.searchsorted(before, before[starts] - weights[starts] + further)
            middles = found_values[at.clip(starts, ends - 1)] * self.unit
            values[in_gap] = [float(f"{value:.14g}") for value in middles.tolist()]
        ends = np.where(places[2] > FEWEST - 1, values[2:], np.nan)
        return np.array([values[0] / 2 + values[1] / 2, *ends])


@dataclass(frozen=True)
class _Parts:
    """The sum of what several runs of rows give is all of it. A sum may start from 0."""

    arrays: list[np.ndarray]

    def __add__(self, other: "_Parts | int") -> "_Parts":
        return _Parts(self.arrays + other.arrays) if isinstance(other, _Parts) else self


class _Members(NamedTuple):
    """Each group is the rows in all the covers of its row of `places`."""

    distribution: Distribution
    covers: list[Cover]
    places: np.ndarray
    first: int
    weight: int

    def sums(self, rows: TiledRows) -> np.ndarray:
        """As `add_members` gives them."""
        words = np.bitwise_and.reduce(as_words(marked(self.covers, rows))[self.places], axis=1)
        sums = np.zeros((len(words), N_POWERS + len(self.distribution.ranks)))
        values = self.distribution.deviations(rows, self.first)
        add_members(sums, words, self._cells(rows), values, weights_of(rows, self.weight))
        return sums

    def collected(self, codes: np.ndarray, rows: TiledRows) -> np.ndarray:
        """The code, value and weight of each member in these groups' cells."""
        groups, wanted = np.divmod(codes, len(self.distribution.ranks))
        order = np.argsort(cells := self._cells(rows), kind="stable")
        starts, ends = (np.searchsorted(cells[order], wanted + n) for n in (0, 1))
        pairs = np.arange(len(codes)).repeat(ends - starts)
        members = order[np.arange(len(pairs)) + (ends - (ends - starts).cumsum())[pairs]]
        held = marked(self.covers, rows)[self.places[groups[pairs]].T, members].all(axis=0)
        members, found = members[held], np.empty(1, object)
        columns = _values(rows, self.first)[members], weights_of(rows, self.weight)[members]
        found[0] = _Parts([np.array([codes[pairs[held]], *columns])])
        return found

    def _cells(self, rows: TiledRows) -> np.ndarray:
        return np.asarray(rows.degrees(np.array([self.first + CELL]))[0].astype(np.uint16))


def _values(rows: TiledRows, first: int) -> np.ndarray:
    return np.asarray(rows.degrees(first + np.array([HEAD, TAIL])).sum(axis=0, dtype=float))
