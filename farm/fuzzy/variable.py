"""One column's terms, and the degree to which a value is each of them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from farm.compiling import kernel
from farm.data.values import as_numbers, labelled, listing
from farm.notices import notice

MAX_TERMS = 15
MOST_CATEGORIES_SHOWN = 12
_TERM_NAMES = {
    2: ("Low", "High"),
    3: ("Low", "Medium", "High"),
    4: ("Low", "Medium low", "Medium high", "High"),
    5: ("Very low", "Low", "Medium", "High", "Very high"),
    6: ("Very low", "Low", "Medium low", "Medium high", "High", "Very high"),
    7: ("Very low", "Low", "Medium low", "Medium", "Medium high", "High", "Very high"),
}


def term_names(count: int) -> tuple[str, ...]:
    return _TERM_NAMES.get(count) or tuple(f"Level {level + 1}" for level in range(count))


@dataclass(frozen=True)
class Variable:
    """A column as the rules see it. Categories have no centres."""

    name: str
    role: str  # "numeric", "range" or "categorical"
    terms: tuple[str, ...]
    centres: tuple[float, ...] = ()

    @property
    def items(self) -> list[str]:
        return [f"{self.name} is {term}" for term in self.terms]

    @property
    def cuts(self) -> list[float]:
        """Where one term hands over to the next as the strongest."""
        return [low / 2 + high / 2 for low, high in pairwise(self.centres)]

    @property
    def spans(self) -> list[str]:
        """For each term, the values for which it is the strongest, in the column's own units."""
        if not self.centres:
            return [""] * len(self.terms)
        cuts = [self.format(cut) for cut in self.cuts]
        return [f"<= {cuts[0]}", *(f"{a} to {b}" for a, b in pairwise(cuts)), f"> {cuts[-1]}"]

    @property
    def descriptions(self) -> list[str]:
        """Each term with its centre and span, or the categories in one line."""
        if not self.centres:
            return [listing(self.terms, len(self.terms), MOST_CATEGORIES_SHOWN)]
        described = zip(self.terms, self.centres, self.spans, strict=True)
        return [f"{term} ({self.format(centre)}: {span})" for term, centre, span in described]

    def format(self, value: float) -> str:
        """A value with enough digits to tell the terms apart."""
        step = min(high - low for low, high in pairwise(self.centres))
        digits = max(3, 2 + int(np.log10(max(abs(value), step)) - np.floor(np.log10(step))))
        rounded = float(f"{value:.{digits}g}")
        return f"{rounded:.15g}" if abs(rounded) < 1e9 else f"{rounded:.{digits}g}"

    def encode(self, column: pd.Series) -> np.ndarray:
        """A column as numbers, or as the numbers of its terms. NaN and -1 are missing."""
        if self.centres:
            return as_numbers(column)
        codes, labels = labelled(column)
        place = {term.casefold(): code for code, term in enumerate(self.terms)}
        exact = {term: code for code, term in enumerate(self.terms)}
        known = [exact.get(label, place.get(label.casefold(), -1)) for label in labels]
        if unseen := [repr(label) for label, code in zip(labels, known, strict=True) if code < 0]:
            notice(
                f"Column {self.name!r} has {listing(unseen, len(unseen))}, which the vocabulary "
                "lacks; counted as missing."
            )
        return np.array([*known, -1], np.int32)[codes]

    def fill(self, degrees: np.ndarray, encoded: np.ndarray, crisp: bool) -> None:
        """Write degrees shaped (term, row) for values from `encode`."""
        if not self.centres:
            np.equal(np.arange(len(self.terms))[:, np.newaxis], encoded, out=degrees)
            return
        values = np.ascontiguousarray(encoded).view()
        values.flags.writeable = False  # pandas lends read-only arrays; one type, one compilation
        _triangles(degrees, values, np.array(self.centres), crisp)


@kernel
def _triangles(degrees: np.ndarray, values: np.ndarray, centres: np.ndarray, crisp: bool) -> None:
    """A term is how far a value has climbed to its centre, less how far it has gone beyond."""
    last = len(centres) - 1
    for term in range(last + 1):
        before, centre, after = (
            centres[max(term - 1, 0)],
            centres[term],
            centres[min(term + 1, last)],
        )
        out = degrees[term]
        for row in range(len(values)):
            value = values[row]
            up = 1.0 if term == 0 else min(max((value - before) / (centre - before), 0.0), 1.0)
            on = 0.0 if term == last else min(max((value - centre) / (after - centre), 0.0), 1.0)
            if crisp:  # a value half way goes to the lower term, whatever the rounding
                up, on = 1.0 * (up > 0.5 + 1e-9), 1.0 * (on > 0.5 + 1e-9)
            out[row] = up - on if value == value else 0.0
