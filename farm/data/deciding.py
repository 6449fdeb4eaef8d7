"""Decide a table's schema, once and in the same way for a frame, a stream and Dask."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

from farm.data import roles as judge
from farm.data.cells import missing_spellings
from farm.data.census import Census, CensusTaker, read_labels
from farm.data.column import ANY_UNIT, Column
from farm.data.declarations import Declarations
from farm.data.label_census import KEPT, LabelCensus
from farm.data.names import as_frame, as_names, find_column, find_columns
from farm.data.number_census import NumberCensus
from farm.data.outcome_columns import FOLLOW_UP, OTHER_OUTCOME, is_suspect, why_outcome
from farm.data.schema import Schema
from farm.data.spelling import Spelling, settle_all
from farm.data.table import Table, tell_unknown
from farm.errors import FarmError
from farm.notices import muted, notice
from farm.wording import listing, term_families

IGNORED, THE_TARGET = "ignored", "the target"


@dataclass(frozen=True)
class Roles:
    """What the user says of the columns."""

    target: Hashable | None = None
    ignore: Sequence[Hashable] = ()
    categorical: Sequence[Hashable] = ()
    use: Sequence[Hashable] = ()  # although FARM would leave them out

    def __post_init__(self) -> None:
        if not isinstance(self.target, Hashable):
            raise FarmError("target is the name of a column; put the classes in the table.")
        for name in "ignore", "categorical", "use":
            object.__setattr__(self, name, as_names(getattr(self, name)))

    def __bool__(self) -> bool:
        return self.target is not None or any(getattr(self, key.name) for key in fields(self)[1:])


def typed(
    data: Any,
    roles: Roles,
    given: Schema | None = None,
    *,
    y: pd.Series | None = None,
    copies: Iterable[str] = (),
    degrees: bool = False,
) -> Table:
    """A table in memory, read by its newly decided schema. The keywords are `Decision`'s."""
    declared = Declarations.of(data)
    frame = as_frame(data)
    decision = Decision(frame.columns, roles, declared, given, y=y, copies=copies, degrees=degrees)
    schema, _ = decision.schema(lambda taker: taker(frame, bounded=False, y=y), tallied=False)
    with muted():
        return Table.read(frame, schema, training=True)


class Decision:
    """The columns of `given` keep their meaning. `y` is a target outside the table, of which
    `copies` are inside. With `degrees`, columns that are named as items may be taken as such.
    """

    def __init__(
        self,
        columns: Iterable[Hashable],
        roles: Roles,
        declared: Declarations,
        given: Schema | None,
        *,
        y: pd.Series | None = None,
        copies: Iterable[str] = (),
        degrees: bool = False,
    ) -> None:
        self.names = names = pd.Index(list(map(str, columns)))
        self.declared, self.families = declared, term_families(names) if degrees else {}
        self.target = None
        if roles.target is not None:
            families = [name for name in self.families if name not in names]
            self.target = find_column([*names, *families], roles.target)
        self.outcome_name = self.target if y is None else str(y.name)
        self.nominal = set(find_columns(names, roles.categorical))
        self.wanted = {*find_columns(names, roles.use), *self.nominal, self.target}
        ignored = dict.fromkeys(find_columns(names, roles.ignore), IGNORED)
        if self.target in ignored:
            raise FarmError(f"{self.target!r} is the target, so it cannot be ignored too.")
        marked = {name: why for name, why in declared.ignore.items() if name not in self.wanted}
        self.barred = {**marked, **ignored, **dict.fromkeys(copies, THE_TARGET)}
        known = given.columns if given else {}
        found = {find_column(names, name): column for name, column in known.items()}
        self.given = {name: replace(column, name=name) for name, column in found.items()}

    def schema(
        self, count: Callable[[CensusTaker], Census], tallied: bool
    ) -> tuple[Schema, Census]:
        """`count` goes through the table. With `tallied`, the census holds every quantity whole."""
        names = [name for name in self.names if name not in self.barred]
        suspects = [
            n for n in names if self.outcome_name and n not in self.wanted and is_suspect(n)
        ]
        labelled = {*self.nominal, *(n for n, c in self.given.items() if c.is_categorical)}
        taker = CensusTaker(names, labelled, suspects, self.target, {})
        census = count(taker)
        if not census.rows:
            empty = f"{self.target!r} cannot be the target: it is empty."
            raise FarmError(empty if census.unknown else "The table has no rows.")
        notices: list[str] = []
        verdicts = self._verdicts(census, notices, {})
        if settled := self._to_count_again(census, verdicts, tallied):
            census = count(replace(taker, settled=settled))
            verdicts = self._verdicts(census, notices := [], settled)
        verdicts |= (
            self._ready_made_degrees(census) | self._outcomes(census, verdicts) | self.barred
        )
        in_order = {name: verdicts[name] for name in self.names}
        schema = Schema(
            {name: v for name, v in in_order.items() if isinstance(v, Column)},
            {name: v for name, v in in_order.items() if isinstance(v, str)},
            self.target,
        )
        self._tell(schema, census, notices)
        return schema, census

    def _verdicts(
        self, census: Census, notices: list[str], settled: dict[str, Column]
    ) -> dict[str, judge.Verdict]:
        fixed = {name: self._as_given(column) for name, column in self.given.items()}
        free = {n: own for n, own in census.columns.items() if n not in fixed and n not in settled}
        texts = {n: own for n, own in free.items() if isinstance(own, LabelCensus)}
        declared = set(self.declared.categorical)
        orders = {n: c.order or ([] if n in declared else c.order) for n, c in texts.items()}
        mended = {name: own for name, own in texts.items() if orders[name] is None}
        spellings = dict(zip(mended, settle_all(list(mended.values()), notices), strict=True))
        verdicts: dict[str, judge.Verdict] = {**fixed, **settled}
        for name, own in free.items():
            spelling = Spelling(())
            if isinstance(own, LabelCensus):
                spelling = spellings.get(name) or Spelling(missing_spellings(own.counts))
                verdict = self._of_labels(name, spelling.respelt(own.counts), orders[name])
            else:
                verdict = (
                    own if isinstance(own, str) else self._of_numbers(name, own, name in declared)
                )
            verdicts[name] = verdict if isinstance(verdict, str) else self._spelt(verdict, spelling)
        if isinstance(why := verdicts.get(self.target), str):  # type: ignore[arg-type]
            problem = {"constant": "it has only one value", judge.DATES: "it holds dates"}
            raise FarmError(
                f"{self.target!r} cannot be the target: {problem.get(why, f'it is {why}')}."
            )
        return verdicts

    def _evidence(self, name: str) -> dict[str, bool]:
        alone = len(self.names) - (self.target is not None) == 1  # a lone counter is a measurement
        return {"by_name": name not in self.wanted, "first": name == self.names[0] and not alone}

    def _of_numbers(self, name: str, own: NumberCensus, declared: bool) -> judge.Verdict:
        if declared:
            counts = dict(zip(own.labels(), own.tally()[1].tolist(), strict=True))
            return judge.judge_labels(name, counts, [], **self._evidence(name))
        if name == self.target and own.whole:
            values, sizes = own.tally()
            if judge.has_classes(values, sizes.sum()):
                return judge.as_categories(name, own.labels())
        return judge.judge_numbers(name, own, **self._evidence(name))

    def _of_labels(self, name: str, counts: Any, order: list[str] | None) -> judge.Verdict:
        if name in self.nominal or (name == self.target and order is not None):
            return judge.as_categories(name, list(counts), order)
        verdict = judge.judge_labels(name, counts, order, **self._evidence(name))
        if name != self.target and name in self.wanted and isinstance(verdict, str):
            return judge.as_categories(name, list(counts), order)
        if name == self.target and isinstance(verdict, Column) and not verdict.is_categorical:
            values = verdict.read(pd.Series(list(counts), dtype=object))
            classes = [label for label, value in zip(counts, values, strict=True) if value == value]
            whole = verdict.role == "range" or not (values % 1 > 0).any()
            if whole and judge.has_classes(classes, counts.total()):
                return judge.as_categories(name, classes)
        return verdict

    def _spelt(self, column: Column, spelling: Spelling) -> Column:
        unit = spelling.unit or self.declared.units.get(column.name) or column.unit
        decimal = (
            "," if spelling.decimal == "," else (spelling.decimal or self.declared.decimal or ".")
        )
        return replace(column, unit=unit, decimal=decimal, missing=self._missing(column.missing))

    def _as_given(self, column: Column) -> Column:
        unit = (
            self.declared.units.get(column.name, ANY_UNIT)
            if column.unit == ANY_UNIT
            else column.unit
        )
        return replace(column, unit=unit, missing=self._missing(column.missing))

    def _missing(self, codes: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*codes, *self.declared.missing]))

    def _to_count_again(
        self, census: Census, verdicts: dict[str, judge.Verdict], tallied: bool
    ) -> dict[str, Column]:
        """A target whose words for unknown are only now known, and numbers that were cut short."""
        again = {}
        for name, own in census.columns.items():
            if not isinstance(column := verdicts[name], Column) or isinstance(own, str):
                continue
            labels = isinstance(own, LabelCensus)
            if tallied and labels and not column.is_categorical and len(own.counts) >= KEPT:  # type: ignore[arg-type]
                again[name] = column
            elif name == self.target and (labels or column.missing) and not column.term_of:
                with muted():
                    if census.tally(column)[1].sum() < census.rows - getattr(own, "beyond", 0):
                        again[name] = column
        return again

    def _ready_made_degrees(self, census: Census) -> dict[str, judge.Verdict]:
        """Columns named as terms of one, with values from 0 to 1 that sum to at most 1."""
        found: dict[str, judge.Verdict] = {}
        certain = False  # `patient is old` and `patient is a smoker` may be two yes/no columns
        for family, places in self.families.items():
            own = {name: census.columns.get(name) for name in self.names[places]}
            tallies = {n: c.tally() for n, c in own.items() if isinstance(c, NumberCensus)}
            within = all(len(v) and v[0] >= 0 and v[-1] <= 1 for v, _ in tallies.values())
            total = sum(values @ counts for values, counts in tallies.values())
            if within and 0 < total <= 1.001 * census.rows:
                found |= {name: Column(name, "degree", term_of=family) for name in tallies}
                certain |= total == census.rows or any(len(v) > 2 for v, _ in tallies.values())
        found = found if certain else {}
        if self.target is not None and self.target not in self.names:
            find_column([*self.names, *(c.term_of for c in found.values())], self.target)  # type: ignore[union-attr]
        elif self.target in found:  # its sister terms would give it away
            sisters = self.names[self.families[found.pop(self.target).term_of]]  # type: ignore[union-attr]
            found |= dict.fromkeys(sisters.drop(self.target), OTHER_OUTCOME)
        return found

    def _outcomes(
        self, census: Census, verdicts: dict[str, judge.Verdict]
    ) -> dict[str, judge.Verdict]:
        reasons = {
            name: why_outcome(name, str(self.outcome_name), counts, not column.is_categorical)
            for name, counts in census.crossed.items()
            if isinstance(column := verdicts[name], Column)
        }
        return {name: why for name, why in reasons.items() if why}

    def _tell(self, schema: Schema, census: Census, notices: list[str]) -> None:
        if not schema.columns:
            reasons = " or ".join(dict.fromkeys(schema.left_out.values()))
            raise FarmError(
                f"No column can be used: in these {census.rows} rows, each is {reasons}."
            )
        for message in [] if self.declared.source else notices:  # the reader has said them
            notice(message)
        for name, own in census.columns.items():
            if name in self.given and name in schema.columns and isinstance(own, LabelCensus):
                read_labels(schema[name], own)
        tell_unknown(census.unknown, self.target)
        if unasked := [f"{n} ({why})" for n, why in schema.left_out.items() if why != IGNORED]:
            outcomes = {FOLLOW_UP, OTHER_OUTCOME} & set(schema.left_out.values())
            back = " --use COLUMN brings one back." * bool(outcomes)
            notice(f"Left out: {listing(unasked, len(unasked), most=8)}.{back}")
