"""Rows that do not fit in memory. Tiles beyond a budget wait in a scratch file."""

import tempfile
from collections.abc import Iterator
from functools import reduce
from typing import IO

import numpy as np

from farm.errors import FarmError
from farm.mining.candidates import Candidates
from farm.mining.rows import TiledRows, Work
from farm.notices import muted, progress


class SpooledRows:
    """Use it in a `with` block. The file has no name, so it goes however the process ends."""

    cached_chunks = 0

    def __init__(self, n_items: int, crisp: bool, budget: int) -> None:
        self.n_rows, self.n_items, self.crisp, self._budget = 0, n_items, crisp, budget
        self._kept: list[TiledRows] = []
        self._spilled: list[tuple[tuple[int, ...], int]] = []  # each piece's shape, and its rows
        self._file: IO[bytes] | None = None

    def __enter__(self) -> "SpooledRows":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def add(self, piece: TiledRows) -> None:
        self.n_rows += piece.n_rows
        self._budget -= piece.tiles.nbytes
        if self._budget >= 0:
            self._kept.append(piece)
            return
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="farm-", buffering=0)  # noqa: SIM115
            unwritten = piece.tiles.data.cast("B")
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise FarmError(
                f"Cannot write a scratch file in {tempfile.gettempdir()}: {error.strerror}. Free "
                "some space, point TMPDIR at another disk, or raise memory (--memory)."
            ) from error
        self._spilled.append((piece.tiles.shape, piece.n_rows))

    def count(
        self, candidates: Candidates, kind: int, values: tuple[int, ...], n_jobs: int
    ) -> np.ndarray:
        sums = np.zeros((len(values), len(candidates.items)))
        done = 0
        for piece in self._pieces():
            with muted():
                sums += piece.count(candidates, kind, values, n_jobs)
            progress(
                f"Counting itemsets of {candidates.length}",
                done := done + piece.n_rows,
                self.n_rows,
            )
        return sums

    def total(self, work: Work, columns: np.ndarray, n_jobs: int) -> np.ndarray:
        return reduce(np.add, (piece.total(work, columns, n_jobs) for piece in self._pieces()))

    def _pieces(self) -> Iterator[TiledRows]:
        """Mapped one at a time, so that a pass reads only the columns that it needs."""
        yield from self._kept
        start = 0
        for shape, n_rows in self._spilled:
            tiles = np.memmap(self._file, np.float32, "r+", start, shape)  # type: ignore[call-overload]
            start += tiles.nbytes
            yield TiledRows(np.asarray(tiles), n_rows, self.crisp)
