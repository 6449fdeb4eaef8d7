"""How far a fuzzy sum may be from its float64 definition, so that no tie is lost."""

from dataclasses import dataclass

import numpy as np

# A lane adds at most 63 float32 numbers before its sum moves to float64.
FUZZY_ERROR = 4e-6
# Crisp counts are exact, but a threshold times the number of rows is rounded.
CRISP_ERROR = 1e-12
# Lukasiewicz subtracts, so each row's error is a share of 1, however small its degree.
LUKASIEWICZ_ERROR_PER_ROW = 1e-7


@dataclass(frozen=True)
class Precision:
    relative: float
    absolute: float

    @classmethod
    def of(cls, n_rows: int, t_norm: str, crisp: bool) -> "Precision":
        if crisp:
            return cls(CRISP_ERROR, 0.0)
        return cls(FUZZY_ERROR, LUKASIEWICZ_ERROR_PER_ROW * n_rows * (t_norm == "lukasiewicz"))

    def floor(self, threshold: np.ndarray | float) -> np.ndarray:
        """The least computed sum that may truly reach `threshold`. It is never 0."""
        lowered = threshold * (1 - self.relative) - self.absolute
        return np.asarray(np.maximum(lowered, np.divide(threshold, 2)))

    def least_equal(self, sums: np.ndarray) -> np.ndarray:
        """The least that may truly equal each sum. Half a row is never a rounding error."""
        error = np.minimum(sums * self.relative + self.absolute, np.minimum(sums, 1) / 2)
        return np.asarray(sums - error)

    def least_ratio(self, part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """The least that may truly equal each ratio of two sums."""
        return np.asarray(self.floor(part) / np.maximum(whole, 1e-300))
