"""The labels of a text column, counted in bounded memory."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from farm.data.numerals import Numeral, numeral
from farm.wording import listing

KEPT = 5_000  # distinct numbers, and as many other labels, that a census remembers


class LabelCensus:
    """Each distinct label with its count and first row. Missing spellings are passed over."""

    def __init__(self, name: str, missing: Collection[str]) -> None:
        self.name, self.missing, self.rows = name, missing, 0
        self.counts = Counter[str]()
        self.first_row: dict[str, int] = {}
        self.numerals: dict[str, Numeral] = {}
        self.beyond = 0  # rows whose numbers were not remembered
        self.order: list[str] | None = None  # of a Categorical; empty if it has none
        self._rarities: set[object] = set()

    @property
    def is_full(self) -> bool:
        """Identifiers or free text, of which more would tell nothing new."""
        return len(self.counts) - len(self.numerals) >= KEPT

    def add(
        self, codes: np.ndarray, labels: Iterable[str], weights: np.ndarray | None = None
    ) -> None:
        """More rows, as places among `labels`, or -1."""
        counts = np.bincount(codes + 1, weights)[1:]
        first = np.empty(len(counts) + 1, dtype=np.int64)
        first[codes[::-1]] = np.arange(self.rows + len(codes), self.rows, -1)
        self.rows += len(codes)
        for label, count, row in zip(labels, counts.tolist(), first.tolist(), strict=False):
            if self.is_full:
                break
            self._count(label, count, row)

    def __add__(self, later: "LabelCensus") -> "LabelCensus":
        both = LabelCensus(self.name, self.missing)
        for part in self, later:
            for label, count in part.counts.items():
                if label in both.counts or not both.is_full:
                    both._count(label, count, both.rows + part.first_row[label])
            both.rows, both.beyond = both.rows + part.rows, both.beyond + part.beyond
        both.order = self.order
        return both

    def _count(self, label: str, count: int, row: int) -> None:
        if label not in self.counts:
            if label.casefold() in self.missing:
                return
            if spelt := numeral(label):
                # However late it comes, a new way of writing numbers is remembered.
                manner = (not spelt.point, not spelt.comma, spelt.ambiguous, spelt.unit, len(label))
                if len(self.numerals) >= KEPT and manner in self._rarities:
                    self.beyond += count
                    return
                self._rarities.add(manner)
                self.numerals[label] = spelt
            self.first_row[label] = row
        self.counts[label] += count

    def cite(self, labels: Collection[str]) -> str:
        cited = (f"{label[:40]!r} in row {self.first_row[label]}" for label in labels)
        return listing(cited, len(labels), 3)
