"""What one column means, and how any cell of it is read, whatever the rows beside it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from math import nan
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from farm.errors import FarmError, check_choice
from farm.notices import notice
from farm.schema import cells
from farm.schema.cells import (
    as_numbers,
    cell_text,
    factorized,
    label_of,
    numeral,
    restore_ranges,
    unit_of,
)
from farm.wording import listing

ROLES = ("numeric", "range", "categorical", "degree")
Read = TypeVar("Read")
ANY_UNIT = "any"  # of terms that came without a schema
MOST_CITED = 20  # columns in one message
_TRUTHS = {"true": "1", "false": "0"}
_CURE = "Correct those cells, read them as missing with --missing, or --ignore the column."


@dataclass(frozen=True)
class Column:
    name: str
    role: str
    categories: tuple[str, ...] = ()  # in order; of a range, its bands if they are few
    ordered: bool = False  # whether that order means something
    unit: str = ""
    decimal: str = "."
    missing: tuple[str, ...] = ()  # codes for unknown, beyond the usual spellings
    plausible: tuple[float, ...] = ()  # a value outside these two is far from all that were seen
    term_of: str = ""  # for a ready-made degree, the column that it is a term of
    tick: bool = False  # any mark is yes, and a blank is no
    profile: tuple[float, ...] = field(default=(), compare=False)  # see `table.profile`
    whole: bool = field(default=False, compare=False)  # whether it held only whole numbers

    @property
    def is_categorical(self) -> bool:
        return self.role == "categorical"

    @property
    def bands(self) -> tuple[str, ...]:
        return () if self.is_categorical else self.categories

    def read(self, series: pd.Series, unit: str = "") -> np.ndarray:
        """Numbers, or places among the categories, with NaN for missing.

        `unit` is one that the reader took off these cells.
        """
        if series.dtype.kind == "m" and not self.is_categorical:  # days, as from a file
            series, unit = series / np.timedelta64(1, "D"), "day" if self.unit else ""
        numeric = series.dtype.kind in "fiu"
        if numeric and not self.is_categorical:
            self._check_unit(unit, "its values")
            values = as_numbers(series)
        else:
            codes, distinct = factorized(series)
            labels = list(map(cell_text, distinct))
            if self.tick:
                labels, numeric = _answers(labels, codes), False
            found = [self._value(label, unit, numeric) for label in labels]
            if unread := [code for code, value in enumerate(found) if value is None]:
                self._tell_of(unread, labels, codes, series.index)
            blank = self._places.get(cells.NO, nan) if self.tick else nan
            values = np.array([*found, blank], float)[codes]
        if self.missing and self._missing_numbers and not self.is_categorical:
            values = np.where(np.isin(values, self._missing_numbers), nan, values)
        return values

    def tell_if_implausible(self, values: np.ndarray, index: pd.Index) -> None:
        low, high = self.plausible or (-np.inf, np.inf)
        if len(rows := np.flatnonzero((values < low) | (values > high))):
            cited = (f"{values[row]:g} in row {row_number(index, row)}" for row in rows)
            notice(
                f"Column {self.name!r} has {listing(cited, len(rows))}, far outside what was seen "
                "in training. Check the unit, and whether that is a code for unknown."
            )

    def _value(self, label: str, unit: str, was_number: bool) -> float | None:
        """None for a label that this column cannot hold."""
        exact = label if self.decimal == "," or was_number else label_of(label)
        if not was_number and exact in self._places:
            return self._places[exact]
        if (folded := label.casefold()) in self.missing_spellings:
            return nan
        if spelt := numeral(_TRUTHS.get(folded, label)):
            unit, value = (
                spelt.unit or unit,
                float(spelt.plain("." if was_number else self.decimal)),
            )
            if not self.is_categorical or self.unit:
                self._check_unit(unit, repr(label))
            if not self.is_categorical:
                return value if np.isfinite(value) else nan
            if (place := self._place_of_number(value, unit, was_number)) is not None:
                return place
            return nan if value in self._missing_numbers else None
        if cells.is_date(label) and (
            restored := restore_ranges(self.name, [*self.categories, label])
        ):
            label = folded = restored.get(label, label)
        if self.is_categorical:
            return self._places.get(label, self._loose_places.get(folded.removesuffix(".")))
        if self.unit:
            self._check_unit(unit_of(label), repr(label))
        quantity = cells.quantity(label)
        return nan if quantity is not None and np.isinf(quantity) else quantity

    def _place_of_number(self, value: float, unit: str, was_number: bool) -> int | None:
        places = [at for at, its in self._numbers.get(value, ()) if unit in ("", its) or not its]
        if len(places) > 1 and was_number:
            raise FarmError(
                f"Column {self.name!r} has the number {value:g}, which could be the label "
                f"{' or '.join(repr(self.categories[at]) for at in places)}. Keep the column as "
                "text, as farm.read_table(path, schema=model.schema_) does."
            )
        return places[0] if len(places) == 1 else None

    def _check_unit(self, unit: str, what: str) -> None:
        if unit and self.unit not in (unit, ANY_UNIT):
            trained = f"in {self.unit!r}" if self.unit else "numbers without a unit"
            raise FarmError(
                f"Column {self.name!r} gives {what} in {unit!r}, but in training it held "
                f"{trained}. Convert the values, or take off the unit if the scale is the same."
            )

    def _tell_of(self, unread: list[int], labels: list[str], codes: np.ndarray, index: Any) -> None:
        if self.is_categorical:
            unseen = listing((repr(labels[code]) for code in unread), len(unread))
            notice(
                f"Column {self.name!r} has {unseen}, which the vocabulary lacks; counted as "
                "missing."
            )
            return
        rows = np.flatnonzero(np.isin(codes, unread))
        cited = (f"{labels[codes[row]][:40]!r} in row {row_number(index, row)}" for row in rows)
        raise FarmError(
            f"Column {self.name!r} should hold numbers, but has {listing(cited, len(rows))}. "
            + _CURE
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: at for at, label in enumerate(self.categories) if self.is_categorical}

    @cached_property
    def _loose_places(self) -> dict[str, int]:
        return {label.casefold().removesuffix("."): at for label, at in self._places.items()}

    @cached_property
    def _numbers(self) -> dict[float, list[tuple[int, str]]]:
        """The categories that spell each number, with their units."""
        numbers = defaultdict(list)
        for label, at in self._places.items():
            if spelt := numeral(_TRUTHS.get(label.casefold(), label)):
                numbers[float(spelt.plain("."))].append((at, spelt.unit))
        return numbers

    @cached_property
    def missing_spellings(self) -> frozenset[str]:
        return cells.MISSING | cells.DASHES | set(map(str.casefold, self.missing))

    @cached_property
    def _missing_numbers(self) -> list[float]:
        return cells.missing_numbers(self.missing)

    def to_json(self) -> dict[str, Any]:
        pairs = {key.name: (getattr(self, key.name), key.default) for key in fields(self)[1:]}
        return {key: value for key, (value, default) in pairs.items() if value != default}

    @classmethod
    def from_json(cls, name: str, content: Mapping[str, Any]) -> "Column":
        check_choice(f"The role of {name!r}", content["role"], ROLES)
        check_choice(f"The decimal mark of {name!r}", content.get("decimal", "."), [".", ","])
        plausible = tuple(map(float, content.get("plausible", ())))
        if len(plausible) not in (0, 2):
            raise FarmError(f'In the schema, column {name!r} needs two numbers as "plausible".')
        return cls(
            name,
            content["role"],
            tuple(map(label_of, content.get("categories", ()))),
            bool(content.get("ordered")),
            str(content.get("unit", "")),
            content.get("decimal", "."),
            tuple(map(str, content.get("missing", ()))),
            plausible,
            str(content.get("term_of", "")),
            bool(content.get("tick")),
            tuple(map(float, content.get("profile", ()))),
            bool(content.get("whole")),
        )


def read_each(names: Iterable[str], read: Callable[[str], Read]) -> dict[str, Read]:
    """Read every column before refusing any, so that one message tells of them all."""
    values, faults = {}, []
    for name in names:
        try:
            values[name] = read(name)
        except FarmError as error:
            faults.append(str(error))
    if len(faults) > MOST_CITED:
        faults[MOST_CITED:] = [f"Of the other columns, {len(faults) - MOST_CITED:,} have faults."]
    if text := "\n".join(faults):
        raise FarmError(text.replace(f" {_CURE}", "", text.count(_CURE) - 1))
    return values


def _answers(labels: list[str], codes: np.ndarray) -> list[str]:
    """Of a tick column. NA or ? is unknown, unless it is how this table writes all its blanks."""
    answers = list(map(cells.answer, labels))
    gaps = [at for at, label in enumerate(answers) if label.casefold() in cells.MISSING]
    has_no = cells.NO in answers or (codes < 0).any()
    if len(gaps) == 1 and not has_no and np.count_nonzero(codes == gaps[0]) > cells.FEW_VALUES:
        answers[gaps[0]] = cells.NO
    return answers


def row_number(index: pd.Index, place: Any) -> int:
    """A piece of a file, or a fold of a table, keeps the row numbers of the whole."""
    return int(index[place] if index.dtype.kind in "iu" else place) + 1
