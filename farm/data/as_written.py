"""Columns that must come out as they went in, such as identifiers: `1.10` is not `1.1`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farm.data import cells
from farm.data.identifiers import named_as_identifier, words_of

_PLAIN = r"^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,6})\.\d{0,7}[1-9])$"
_MISSING = pa.array(sorted(cells.MISSING))
_ALSO_MEASURED = {"no", "nr", "index", "idx", "pid"}  # nitric oxide, for one


def identifier_places(names: Sequence[str]) -> set[int]:
    return {
        at
        for at, name in enumerate(names)
        if named_as_identifier(name) and words_of(name) not in _ALSO_MEASURED
    }


class AsWritten:
    """Stands for both the census and the spelling of such a column, with no loop over its cells.

    It is numbers only if they would be written back the same. An identifier must also be whole
    and have no gap, or it would become a float.
    """

    unit, decimal = "", None

    def __init__(self, identifier: bool) -> None:
        self.rows, self.numeric, self._identifier = 0, True, identifier

    def add(self, column: pa.DictionaryArray) -> None:
        self.rows += len(column)
        if self.numeric and self._identifier:
            self.numeric = _are_counts(pc.ascii_trim_whitespace(column.dictionary))
        elif self.numeric:
            self.numeric = not pc.match_substring_regex(_labels(column), _PLAIN).false_count

    def apply(self, column: pa.DictionaryArray) -> np.ndarray | pa.Array:
        if not self.numeric:
            return _labels(column).cast(pa.large_string()).take(column.indices)
        if self._identifier:
            numbers = pc.ascii_trim_whitespace(column.dictionary).cast(pa.int64())
        else:
            numbers = _labels(column).cast(pa.float64())
        return numbers.take(column.indices).to_numpy(zero_copy_only=False)


def _are_counts(labels: pa.Array) -> bool:
    """Only digits, no more than a spreadsheet keeps, and no zero in front."""
    padded = pc.starts_with(labels, "0").true_count > pc.equal(labels, "0").true_count
    long = pc.greater(pc.binary_length(labels), 15).true_count
    return not (padded or long or pc.ascii_is_decimal(labels).false_count)


def _labels(column: pa.DictionaryArray) -> pa.Array:
    labels = pc.utf8_trim_whitespace(column.dictionary)
    return pc.if_else(pc.is_in(pc.ascii_lower(labels), _MISSING), None, labels)
