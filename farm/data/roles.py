"""Judge a column by its census: a quantity, a range, categories, or nothing to mine."""

from collections.abc import Mapping, Sized
from itertools import compress
from math import floor, isfinite, log10

import numpy as np

from farm.data import cells
from farm.data.cells import FEW_VALUES
from farm.data.codes import is_coded
from farm.data.column import Column
from farm.data.identifiers import is_nameless, named_as_date, named_as_identifier
from farm.data.label_census import KEPT
from farm.data.limits import MAX_CATEGORIES
from farm.data.number_census import NumberCensus
from farm.data.numerals import in_order_of_size, unit_of
from farm.data.orders import plain_order
from farm.data.spelling import holds_quantities
from farm.data.values import natural_key
from farm.errors import FarmError

Verdict = Column | str  # or why it is left out
MAX_CLASSES = 30  # a whole-number target with more values than this is a quantity
MOST_BANDS = 40
IDENTIFIER, DATES = "an identifier", "dates"
_TOO_FEW = ("empty", "constant")


def judge_numbers(name: str, census: NumberCensus, *, by_name: bool, first: bool) -> Verdict:
    """`by_name` lets the name count as evidence. An unnamed `first` column may number the rows."""
    if (count := census.count_to_three()) < 3:
        return as_categories(name, census.labels()) if count == 2 else _TOO_FEW[count]
    if by_name and census.whole:
        if named_as_identifier(name):
            values, counts = census.tally()
            if cells.one_each(len(values), counts.sum()):
                return IDENTIFIER
        elif named_as_date(name):  # 20190305, or a spreadsheet's count of days
            values, counts = census.tally()
            if 2 * counts[values > 10_000].sum() > counts.sum():
                return DATES
        elif first and is_nameless(name) and census.looks_issued():
            return IDENTIFIER
        if is_coded(name, census):
            return as_categories(name, census.labels())
    return Column(name, "numeric", plausible=plausible(*census.span()))


def judge_labels(
    name: str, counts: Mapping[str, int], order: list[str] | None, *, by_name: bool
) -> Verdict:
    """`order` is not None for labels that are declared as such. Only ranges then become numbers."""
    labels, rows = list(counts), sum(counts.values())
    if len(labels) < 2:
        return _TOO_FEW[len(labels)]
    if 2 * sum(map(cells.is_date, labels[:200])) > len(labels[:200]):
        return DATES
    if len(labels) == 2:
        return as_categories(name, labels, order)
    if by_name and named_as_identifier(name) and cells.one_each(len(labels), rows):
        return IDENTIFIER
    ranged = any(map(cells.is_range, labels))
    if (ranged or order is None) and holds_quantities(counts):
        return _quantity(name, counts, ranged)
    if (len(labels) > FEW_VALUES and 2 * len(labels) > rows) or len(labels) == rows >= 10:
        spaces = np.mean([label.count(" ") for label in labels[:200]])
        return "free text" if spaces > 1 else IDENTIFIER
    if len(labels) > MAX_CATEGORIES:
        return f"text with more than {MAX_CATEGORIES:,} categories"
    return as_categories(name, labels, order or in_order_of_size(labels))


def as_categories(name: str, labels: list[str], order: list[str] | None = None) -> Verdict:
    if len(labels) < 2:
        return _TOO_FEW[len(labels)]
    if len(labels) > MAX_CATEGORIES:
        raise FarmError(
            f"Column {name!r} has {'over ' * (len(labels) >= KEPT)}{len(labels):,} categories, and "
            f"the limit is {MAX_CATEGORIES:,}. Group them, or --ignore the column."
        )
    order = order or (plain_order(name, labels) if len(labels) > 2 else None)
    place = {label: at for at, label in enumerate(order or ())}
    ordered = sorted(labels, key=lambda label: (place.get(label, len(place)), natural_key(label)))
    return Column(name, "categorical", tuple(ordered), ordered=bool(order))


def has_classes(values: Sized, rows: float) -> bool:
    """Whether a target's distinct whole numbers or ranges are few enough to be classes."""
    return len(values) <= min(MAX_CLASSES, max(10, rows // 5))


def _quantity(name: str, counts: Mapping[str, int], ranged: bool) -> Verdict:
    values = np.array([cells.quantity(label) for label in counts], float)
    known = np.isfinite(values)
    limits = plausible(values[known].min(), values[known].max()) if len(counts) < KEPT else ()
    if not ranged:
        return Column(name, "numeric", plausible=limits)
    bands = sorted(compress(counts, known), key=natural_key) if len(counts) <= MOST_BANDS else []
    unit = max(map(unit_of, filter(cells.is_range, counts)))
    return Column(name, "range", tuple(bands), unit=unit, plausible=limits)


def plausible(low: float, high: float) -> tuple[float, ...]:
    """Half the span beyond each end, rounded, so that neither gives a patient's value away."""
    if not isfinite(2 * (reach := high - low) + abs(high)):
        return ()
    digits = -floor(log10(reach)) + (reach < 3 * 10.0 ** floor(log10(reach)))
    return round(float(low - reach / 2), int(digits)), round(float(high + reach / 2), int(digits))
