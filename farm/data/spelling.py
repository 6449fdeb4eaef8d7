"""What a column of text means. It is settled from the whole file, and applied to each block."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farm.data import cells, limits
from farm.data.numerals import Numeral, marks_shown, numeral
from farm.data.repairs import restore_ranges
from farm.data.values import label_of, listing
from farm.errors import FarmError

KEPT = 5_000  # distinct numbers, and as many other labels, that a tally remembers
_CODE = re.compile(r"0\d+|\d{16,}")  # which a float would spoil
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")  # AA, Aa and aa are three things


class Tally:
    """The distinct labels of a column, with their counts and first rows, in bounded memory."""

    def __init__(self, name: str, missing: Collection[str]) -> None:
        self.name, self.missing = name, missing
        self.rows = self.size = 0
        self.counts = Counter[str]()
        self.first_row: dict[str, int] = {}
        self.numerals: dict[str, Numeral] = {}
        self.beyond = 0  # rows whose numbers were not remembered
        self._rarities: set[object] = set()

    def add(self, column: pa.DictionaryArray) -> None:
        codes, labels = column.indices.to_numpy(), column.dictionary
        counts = np.bincount(codes, minlength=len(labels))
        first = np.empty(len(labels), dtype=np.int64)
        first[codes[::-1]] = np.arange(self.rows + len(codes), self.rows, -1)
        self.rows += len(codes)
        lengths = pc.binary_length(labels).to_numpy()
        if lengths.max(initial=0) > limits.MAX_CELL:
            raise FarmError(f"column {self.name!r} has {limits.LONG_CELL}.")
        self.size += int(lengths @ counts)
        if len(self.counts) - len(self.numerals) >= KEPT:
            return  # identifiers or free text, of which more would tell nothing new
        for raw, count, row in zip(
            labels.to_pylist(), counts.tolist(), first.tolist(), strict=True
        ):
            self._count(cells.tidy(raw), count, row)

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


@dataclass
class Meaning:
    missing: Collection[str]
    numeric: bool = False
    decimal: str | None = None  # set where numerals are to be respelt
    units: Collection[str] = ("",)
    renamed: dict[str, str] = field(default_factory=dict)

    def apply(self, column: pa.DictionaryArray) -> np.ndarray | pa.Array:
        """The column as float64, or as text with nulls."""
        labels = column.dictionary
        if self.decimal or len(labels) < 500:
            labels = self._labels(labels)
        else:  # most of these are right as they are, and Python need not see them
            odd = pc.match_substring_regex(labels, "[^ -~]|^ | $|  ")
            listed = pa.array([*self.missing, *map(str.casefold, self.renamed)])
            odd = pc.or_(odd, pc.is_in(pc.ascii_lower(labels), listed))
            labels = pc.replace_with_mask(labels, odd, self._labels(labels.filter(odd)))
        if self.numeric:
            return labels.cast(pa.float64()).take(column.indices).to_numpy(zero_copy_only=False)
        return labels.cast(pa.large_string()).take(column.indices)

    def _labels(self, labels: pa.Array) -> pa.Array:
        return pa.array(map(self._label, labels.to_pylist()), pa.string())

    def _label(self, raw: str) -> str | None:
        label = cells.tidy(raw)
        if label.casefold() in self.missing:
            return None
        if self.decimal and (spelt := numeral(label)) and spelt.unit in self.units:
            return spelt.plain(self.decimal)
        return self.renamed.get(label, label)


def settle(
    tally: Tally, *, decimal: str | None, likely: str | None, usual: str | None, notices: list[str]
) -> Meaning:
    """`decimal` is the user's mark, `likely` the rest of the table's, and `usual` the format's."""
    missing = {*tally.missing, *cells.missing_spellings(tally.counts)}
    labels = [label for label in tally.counts if label.casefold() not in missing]
    if restored := restore_ranges(tally.name, labels):
        changes = listing((f"{old} as {new}" for old, new in restored.items()), len(restored))
        notices.append(f"Restored ranges in {tally.name!r} that had become dates: {changes}.")
        return Meaning(missing, renamed=restored)

    units = _units(tally)
    numerals = {label: spelt for label, spelt in tally.numerals.items() if spelt.unit in units}
    words = [label for label in labels if label not in numerals and cells.number(label) is None]
    known = sum(tally.counts[label] for label in labels) + tally.beyond
    strays = [word for word in words if cells.quantity(word) is None]
    share = sum(tally.counts[word] for word in strays) / max(1, known)
    distinct = len({label_of(spelt.plain(".")) for spelt in numerals.values()})
    categories = strays and not cells.are_strays(distinct, share)
    if categories and distinct > 1 and share < 0.1:
        notices.append(
            f"{tally.name!r} is read as categories, because beside its numbers it has "
            f"{tally.cite(strays)}."
        )
    if categories or any(map(_CODE.fullmatch, numerals)):
        return Meaning(missing, renamed=_one_spelling(tally, words, notices))

    mark = decimal or _decimal_mark(tally, numerals, likely, usual)
    blanks = [word for word in words if word.casefold() in cells.NO_NUMBER]
    if words and not (distinct > 2 and words == blanks):
        return Meaning(missing, False, mark, units, _one_spelling(tally, words, notices))
    if blanks:
        notices.append(f"Read as missing in {tally.name!r}: {tally.cite(blanks)}.")
    return Meaning(missing | {word.casefold() for word in blanks}, True, mark, units)


def _units(tally: Tally) -> set[str]:
    """The one unit that can be dropped, beside none."""
    units = {spelt.unit for spelt in tally.numerals.values()} | {""}
    bare = [float(spelt.plain(".")) for spelt in tally.numerals.values() if not spelt.unit]
    # 12% beside 0.15 is two scales in one column.
    shares = "%" in units and any(0 < value < 1 for value in bare) and max(bare) <= 1
    return {""} if len(units) > 2 or shares else units


def _decimal_mark(
    tally: Tally, numerals: dict[str, Numeral], likely: str | None, usual: str | None
) -> str:
    shown = marks_shown(numerals.values())
    doubtful = [label for label, spelt in numerals.items() if spelt.ambiguous]
    if len(shown) == 1 or not doubtful:
        return min(shown, default=".")
    if not shown and likely:
        return likely
    if not shown and usual and all(usual in label for label in doubtful):
        return usual
    spelt = numerals[doubtful[0]]
    raise FarmError(
        f"column {tally.name!r} has {tally.cite(doubtful[:1])}, which could be {spelt.point} or "
        f"{spelt.comma}. Name the decimal mark with --decimal . or --decimal ,"
    )


def _one_spelling(tally: Tally, words: list[str], notices: list[str]) -> dict[str, str]:
    """Labels that differ only in case, or in a final full stop, take the commonest spelling."""
    groups = defaultdict(list)
    for word in words:
        groups[word.casefold().removesuffix(".")].append(word)
    renamed = {}
    for key, spellings in groups.items():
        if len(spellings) > 1 and not _GENOTYPE.fullmatch(key):
            commonest = min(spellings, key=lambda word: (-tally.counts[word], word))
            renamed.update({word: commonest for word in spellings if word != commonest})
    if renamed:
        changes = listing((f"{old!r} as {new!r}" for old, new in renamed.items()), len(renamed))
        notices.append(f"Read one category in several spellings in {tally.name!r}: {changes}.")
    return renamed
