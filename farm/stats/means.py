"""Means and medians of many groups at once, with intervals that allow for skew.

References
----------
N. J. Johnson, "Modified t tests and confidence intervals for asymmetrical populations", Journal of
the American Statistical Association 73, 1978.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from farm.compiling import in_place
from farm.wording import Z_95

N_POWERS = 4  # a group's sums are of its weights times the values to the power of 0, 1, 2 and 3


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
