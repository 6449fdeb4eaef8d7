"""A verdict on each column of a census, given what the user and the table have said of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.data import cells, codes, limits, ticks
from farm.data.census import Census
from farm.data.column import Column
from farm.data.declarations import Declarations
from farm.data.label_census import KEPT, LabelCensus
from farm.data.number_census import NumberCensus
from farm.data.roles import (
    DATES,
    Verdict,
    as_categories,
    has_classes,
    judge_labels,
    judge_numbers,
    plausible,
)
from farm.data.spelling import Spelling, settle_all
from farm.data.values import label_of
from farm.errors import FarmError
from farm.wording import listing

COUNT = "a count of rows, for --weight"


@dataclass
class Judge:
    declared: Declarations
    target: str | None
    time: str | None
    first: str | None  # the column that may number the rows
    wanted: Collection[str | None]  # taken as they are, whatever their names
    nominal: Collection[str]
    orders: Mapping[str, Sequence[str]]
    cut: Collection[str]
    notices: list[str] = field(default_factory=list)

    def verdicts(self, census: Census, names: Sequence[str]) -> dict[str, Verdict]:
        texts = {n: own for n in names if isinstance(own := census.columns[n], LabelCensus)}
        mended = [own for name, own in texts.items() if self._declared_order(name, own) is None]
        notices: list[str] = []
        spellings = {
            own.name: each for own, each in zip(mended, settle_all(mended, notices), strict=True)
        }
        self.notices = [] if self.declared.source else notices  # which the reader has given
        verdicts: dict[str, Verdict] = {}
        for name in names:
            own, spelling = census.columns[name], Spelling(())
            if isinstance(own, LabelCensus):
                usual, kept = (
                    cells.missing_spellings(own.counts),
                    self.declared.labels.get(name, ()),
                )
                spelling = spellings.get(name) or Spelling(cells.except_labels(usual, kept))
                verdict = self._of_labels(
                    name, spelling.respelt(own.counts), self._declared_order(name, own)
                )
            else:
                verdict = own if isinstance(own, str) else self._of_numbers(name, own)
            verdicts[name] = verdict if isinstance(verdict, str) else self._spelt(verdict, spelling)
        return verdicts | self._count_of_rows(census, verdicts) | self._ticks(census, verdicts)

    def _ticks(self, census: Census, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        found: dict[str, Verdict] = {}
        for name in (n for n, v in verdicts.items() if v == "constant" or n == self.target):
            own, rows = census.columns[name], census.rows + census.unknown * (name == self.target)
            if isinstance(own, NumberCensus) and own.count_to_three() == 1:
                counts: Mapping[str, float] = {own.labels()[0]: own.tally()[1].sum()}
            else:
                counts = own.counts if isinstance(own, LabelCensus) else {}
            if ticks.is_ticked(counts, rows):
                found[name] = Column(name, "categorical", (ticks.NO, ticks.YES), tick=True)
        if found:
            self.notices.append(f"Read a blank as no in {listing(found, len(found))}.")
        return found

    def _declared_order(self, name: str, own: LabelCensus) -> list[str] | None:
        """None unless its labels are declared as such."""
        return own.order or ([] if name in self.declared.categorical else own.order)

    def _of_numbers(self, name: str, own: NumberCensus) -> Verdict:
        if name == self.time:
            return Column(name, "numeric")
        if name in self.declared.categorical:
            return self._of_labels(
                name, dict(zip(own.labels(), own.tally()[1].tolist(), strict=True)), []
            )
        asked = name in self.wanted and (name != self.target or self.time)
        unknown = [] if asked or own.count_to_three() < 3 else codes.codes_for_unknown(own)
        own = own.without(unknown) if unknown else own
        if own.count_to_three() > 2:
            limits.check_magnitude(name, *own.span())
        if name in self.cut and own.count_to_three() > 1:
            verdict: Verdict = Column(name, "numeric", plausible=plausible(*own.span()))
        elif (
            name == self.target and own.whole and has_classes(own.tally()[0], own.tally()[1].sum())
        ):
            verdict = self._classes(name, own.labels(), None)
        else:
            verdict = judge_numbers(
                name, own, by_name=name not in self.wanted, first=name == self.first
            )
        if isinstance(verdict, str) or not unknown:
            return verdict
        missing = tuple(map(label_of, unknown))
        self.notices.append(
            f"Took {listing(missing, len(missing))} in {name!r} for unknown, as it lies far from "
            "every other value. If it is real, add "
            f"{'--categorical' if name == self.target else '--use'} {name!r}."
        )
        return replace(verdict, missing=missing)

    def _of_labels(self, name: str, counts: Mapping[str, Any], order: list[str] | None) -> Verdict:
        if name in self.orders:
            return self._in_order(name, list(counts))
        if name in self.nominal or (name == self.target and (order is not None or self.time)):
            return self._classes(name, list(counts), order)
        verdict = judge_labels(name, counts, order, by_name=name not in self.wanted)
        if name == self.time:
            return verdict if verdict == DATES else Column(name, "numeric")
        if isinstance(verdict, str):
            return (
                as_categories(name, list(counts), order)
                if name in self.wanted and name != self.target
                else verdict
            )
        if verdict.is_categorical or len(counts) >= KEPT:
            return verdict
        values = [cells.quantity(label) for label in counts]
        if verdict.role == "numeric" and None not in values:  # numbers, once their units are off
            repeats = np.ceil(list(counts.values())).astype(int)
            return self._of_numbers(
                name, NumberCensus.of(np.repeat(np.array(values), repeats), first=True)
            )
        classes = [label for label, value in zip(counts, values, strict=True) if value == value]
        if (
            name == self.target
            and name not in self.cut
            and None not in values
            and has_classes(classes, sum(counts.values()))
        ):
            return as_categories(name, classes)
        return verdict

    def _classes(self, name: str, labels: list[str], order: list[str] | None) -> Verdict:
        if len(labels) == 1 and name == self.target and self.time:  # every row may have the event
            return Column(name, "categorical", tuple(labels))
        return as_categories(name, labels, order)

    def _in_order(self, name: str, labels: list[str]) -> Verdict:
        place = {label_of(label).casefold(): at for at, label in enumerate(self.orders[name])}
        if lacking := [label for label in labels if label.casefold() not in place]:
            raise FarmError(
                f"The order of {name!r} must list every category, and it lacks "
                f"{listing(map(repr, lacking), len(lacking))}. Add them, or read them as missing."
            )
        return as_categories(
            name, labels, sorted(labels, key=lambda label: place[label.casefold()])
        )

    def _spelt(self, column: Column, spelling: Spelling) -> Column:
        unit = spelling.unit or self.declared.units.get(column.name) or column.unit
        decimal = (
            ","
            if "," in (spelling.decimal, self.declared.decimal) and spelling.decimal != "."
            else "."
        )
        missing = tuple(dict.fromkeys([*column.missing, *self.declared.missing]))
        return replace(column, unit=unit, decimal=decimal, missing=missing)

    def _count_of_rows(self, census: Census, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        """In a table of combinations, every column but the count has only a few values."""
        numbers = {
            name: own
            for name, verdict in verdicts.items()
            if isinstance(own := census.columns[name], NumberCensus) and isinstance(verdict, Column)
        }
        for name, own in numbers.items():
            if name not in self.wanted and codes.counts_rows(name, own) and len(verdicts) > 2:
                others = (other for other in numbers.values() if other is not own)
                if all(len(other.tally()[0]) <= codes.MOST_CODES for other in others):
                    return {name: COUNT}
        return {}


def ready_made_degrees(census: Census, families: Mapping[str, pd.Index]) -> dict[str, Column]:
    """Columns named as terms of one, with values from 0 to 1 that sum to at most 1."""
    found: dict[str, Column] = {}
    certain = False  # `she is old` and `she is a smoker` may be two yes/no columns
    for family, names in families.items():
        tallies = {
            n: own.tally() for n in names if isinstance(own := census.columns.get(n), NumberCensus)
        }
        within = all(len(v) and v[0] >= 0 and v[-1] <= 1 for v, _ in tallies.values())
        total = sum(values @ counts for values, counts in tallies.values())
        if within and 0 < total <= 1.001 * census.rows:
            found |= {name: Column(name, "degree", term_of=family) for name in tallies}
            certain |= total == census.rows or any(len(v) > 2 for v, _ in tallies.values())
    return found if certain else {}
