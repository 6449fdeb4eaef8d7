"""Degrees kept as where each value lies among its terms, which takes a third of the room or less.

A position is an integer: 0 for a missing value, and then a `unit` from each knot to the next.
Degrees come back as sums of trapezoids, none negative, so a small one loses no precision.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from farm.compiling import in_place
from farm.memory import empty_array
from farm.mining.rows import TiledRows
from farm.mining.tiling import empty_tiles, row_order

Shape = Sequence[float] | None  # degrees if missing and at each knot; None for a plain float32


def unit_of(n_knots: int) -> int:
    """A power of two, so that a degree of 1 comes back exactly."""
    return 1 << 30 - n_knots.bit_length()


@dataclass(frozen=True)
class Packing:
    """How the columns of tiles follow from positions shaped (source, row)."""

    sources: np.ndarray
    offsets: np.ndarray  # of each column's trapezoids
    corners: np.ndarray  # (trapezoid, 3): its two feet, and the unit, which is 0 for a plain copy
    slopes: np.ndarray

    @classmethod
    def of(cls, sources: Sequence[int], shapes: Sequence[Shape]) -> "Packing":
        trapezoids = [_trapezoids(shape) for shape in shapes]
        table = np.array([one for own in trapezoids for one in own])
        offsets = np.cumsum([0, *map(len, trapezoids)])
        return cls(
            np.array(sources), offsets, table[:, :3].astype(np.int32), table[:, 3].astype("f4")
        )

    def unpacked(self, positions: np.ndarray, n_rows: int, columns: np.ndarray) -> TiledRows:
        """Only those `columns` are filled in."""
        tiles, _ = empty_tiles(n_rows, len(self.sources), crisp=False, reused=True)
        self._fill(tiles.reshape(*tiles.shape[:2], -1), positions, columns)
        return TiledRows(tiles, n_rows, False)

    def in_order(self, positions: np.ndarray, first: Sequence[int]) -> np.ndarray:
        """With similar rows together, as `lay_out` puts them."""
        degrees = empty_array((1, len(self.sources), positions.shape[1]), np.float32)
        self._fill(degrees, positions, np.arange(len(self.sources)))
        return positions.take(row_order(degrees[0], first), axis=1, mode="wrap")

    def _fill(self, tiles: np.ndarray, positions: np.ndarray, columns: np.ndarray) -> None:
        shapes = self.sources, self.offsets, self.corners, self.slopes
        _unpack(tiles, positions, positions.view(np.float32), columns.astype(np.int64), shapes)


def _trapezoids(shape: Shape) -> list[tuple[int, int, int, float]]:
    if shape is None:
        return [(0, 0, 0, 0.0)]
    unit, found, knot = unit_of(len(shape) - 1), [], 0
    for height, run in groupby(shape):
        first, knot = knot, knot + len(list(run))
        found += [((first - 1) * unit, knot * unit, unit, height / unit)] * (height > 0)
    return found or [(0, 0, 1, 0.0)]


@in_place
def _unpack(
    tiles: np.ndarray,
    positions: np.ndarray,
    plain: np.ndarray,
    columns: np.ndarray,
    shapes: tuple[np.ndarray, ...],
) -> None:
    (sources, offsets, corners, slopes), width = shapes, tiles.shape[2]
    for column in columns:
        for block in range(len(tiles)):
            rows, out = slice(block * width, (block + 1) * width), tiles[block, column]
            own, values = positions[sources[column]][rows], plain[sources[column]][rows]
            for t in range(offsets[column], offsets[column + 1]):
                low, high, unit, slope = corners[t, 0], corners[t, 1], corners[t, 2], slopes[t]
                is_first = t == offsets[column]
                for i in range(len(own) if unit else 0):
                    inside = min(np.int32(own[i] - low), np.int32(high - own[i]))
                    degree = np.float32(max(min(inside, unit), np.int32(0))) * slope
                    out[i] = degree if is_first else out[i] + degree
                for i in range(0 if unit else len(own)):
                    out[i] = values[i]
            for i in range(len(own), width):
                out[i] = 0
