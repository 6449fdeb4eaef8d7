"""Decide a table's schema, once and in the same way for a frame, a stream and Dask."""

import shlex
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.data.census import Census, CensusTaker, read_labels
from farm.data.column import ANY_UNIT, Column
from farm.data.declarations import Declarations
from farm.data.identifiers import words_of
from farm.data.judging import Judge, ready_made_degrees
from farm.data.label_census import KEPT, LabelCensus
from farm.data.names import as_frame, as_names, find_column, find_columns
from farm.data.outcome_columns import FOLLOW_UP, OTHER_OUTCOME, is_suspect, why_outcome
from farm.data.profiles import profile, profiled
from farm.data.roles import DATES, Verdict
from farm.data.schema import Schema
from farm.data.status import Status
from farm.data.table import Table, tell_unknown
from farm.errors import FarmError, check_lists
from farm.notices import muted, notice
from farm.wording import listing, term_families

IGNORED, THE_TARGET, THE_WEIGHT = "ignored", "the target", "the weight"


@dataclass(frozen=True)
class Roles:
    """What the user says of the columns."""

    target: Hashable | None = None
    ignore: Sequence[Hashable] = ()
    categorical: Sequence[Hashable] = ()
    use: Sequence[Hashable] = ()  # although FARM would leave them out
    ordered: Mapping[Hashable, Sequence[Any]] = field(default_factory=dict)
    weight: Hashable | None = None
    time: Hashable | None = None
    positive: Any = None  # with a time, the target's value that is the event
    cut: Sequence[Hashable] = ()  # those that have cuts, and so are quantities

    def __post_init__(self) -> None:
        for name in "target", "weight", "time":
            if not isinstance(getattr(self, name), Hashable):
                raise FarmError(f"{name} is the name of a column; put its values in the table.")
        for name in "ignore", "categorical", "use":
            object.__setattr__(self, name, as_names(getattr(self, name)))
        check_lists("ordered", self.ordered, '{"stage": ["I", "II", "III"]}')

    def __bool__(self) -> bool:
        return any(getattr(self, key.name) not in (None, (), {}) for key in fields(self))


def typed(
    data: Any,
    roles: Roles,
    given: Schema | None = None,
    *,
    y: pd.Series | None = None,
    weights: np.ndarray | None = None,
    **more: Any,
) -> Table:
    """A table in memory, read by its newly decided schema. See `Decision` for the keywords."""
    frame = as_frame(data)
    decision = Decision(frame.columns, roles, Declarations.of(data), given, y=y, **more)
    schema, _ = decision.schema(
        lambda taker: taker(frame, bounded=False, y=y, weights=weights), False
    )
    with muted():
        table = Table.read(frame, schema, training=True)
    weights = table.weights if weights is None else weights[table.places]
    return replace(table, schema=profiled(schema, table.values, weights), weights=weights)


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
        families = term_families(names) if degrees else {}
        self.families = {name: names[places] for name, places in families.items()}
        targets = [*names, *(name for name in families if name not in names)]
        self.target, self.time, self.weight = special = [
            None if name is None else find_column(among, name)
            for name, among in [(roles.target, targets), (roles.time, names), (roles.weight, names)]
        ]
        self.positive, self.outcome_name = roles.positive, self.target if y is None else str(y.name)
        if self.time and not self.target:
            raise FarmError(
                "A time needs a target too: the column that says whether the event came."
            )
        ignored = dict.fromkeys(find_columns(names, roles.ignore), IGNORED)
        for name, role in zip(special, ("target", "time", "weight"), strict=True):
            if name is not None and (name in ignored or special.count(name) > 1):
                raise FarmError(
                    f"{name!r} is the {role}, so it cannot be ignored or used for more."
                )
        cut = find_columns(names, roles.cut)
        orders = dict(zip(find_columns(names, roles.ordered), roles.ordered.values(), strict=True))
        nominal = {*find_columns(names, roles.categorical), *orders}
        wanted = {*find_columns(names, roles.use), *nominal, *special}
        marked = {name: why for name, why in declared.ignore.items() if name not in wanted}
        self.barred: dict[str, str] = {
            **marked,
            **ignored,
            **dict.fromkeys(copies, THE_TARGET),
            **({self.weight: THE_WEIGHT} if self.weight else {}),
        }
        alone = len(names) - (self.target is not None) == 1  # a lone counter is a measurement
        self.judge = Judge(
            declared,
            self.target,
            self.time,
            None if alone else names[0],
            wanted,
            nominal,
            orders,
            cut,
        )
        known = {find_column(names, n): c for n, c in (given.columns if given else {}).items()}
        decided_here = {*orders, self.time, self.target if self.time else None}
        self.given = {
            n: _adopted(c, n, declared) for n, c in known.items() if n not in decided_here
        }

    def schema(
        self, count: Callable[[CensusTaker], Census], tallied: bool
    ) -> tuple[Schema, Census]:
        """`count` goes through the table. With `tallied`, the census holds every quantity whole."""
        names, judge = [name for name in self.names if name not in self.barred], self.judge
        suspects = [
            n for n in names if self.outcome_name and n not in judge.wanted and is_suspect(n)
        ]
        labelled = {*judge.nominal, *(n for n, c in self.given.items() if c.is_categorical)}
        outcome = [name for name in (self.target, self.time) if name is not None]
        taker = CensusTaker(
            names, labelled, suspects, outcome, {}, self.weight, judge.declared.labels
        )
        verdicts = self._verdicts(census := count(taker), {})
        ticked: dict[str, Column] = {}
        if self.target and isinstance(column := verdicts.get(self.target), Column) and column.tick:
            ticked = {self.target: column}  # so its blanks were no unknowns
            verdicts = self._verdicts(census := count(replace(taker, settled=ticked)), ticked)
            judge.notices.append(f"Read a blank as no in the target, {self.target}.")
        if settled := self._to_count_again(census, verdicts, tallied):
            settled |= ticked
            said = judge.notices
            verdicts = self._verdicts(census := count(replace(taker, settled=settled)), settled)
            judge.notices = said
        verdicts |= self._degrees(census) | self._outcomes(census, verdicts) | self.barred
        in_order = {name: verdicts[name] for name in self.names}
        columns = {name: v for name, v in in_order.items() if isinstance(v, Column)}
        if tallied:
            columns = {
                n: replace(c, profile=profile(c, *census.tally(c))) for n, c in columns.items()
            }
        left_out = {name: v for name, v in in_order.items() if isinstance(v, str)}
        status = (
            Status.of(columns[self.target], self.positive) if self.time and self.target else None
        )
        schema = Schema(columns, left_out, self.target, self.time, status, self.weight)
        self._tell(schema, census)
        return schema, census

    def _verdicts(self, census: Census, settled: dict[str, Column]) -> dict[Any, Verdict]:
        if not census.rows:
            empty = f"{self.target!r} cannot be the target: it is empty"
            empty += f" wherever {self.time!r} is known." if self.time else "."
            none = f"The table has no rows{' with a weight above 0' * bool(self.weight)}."
            raise FarmError(empty if census.unknown else none)
        fixed = self.given | settled
        verdicts = (
            self.judge.verdicts(census, [n for n in census.columns if n not in fixed]) | fixed
        )
        problems = {"constant": "it has only one value", DATES: "it holds dates"}
        for name, role in (self.target, "target"), (self.time, "time"):
            if isinstance(why := verdicts.get(str(name)), str) and name is not None:
                raise FarmError(
                    f"{name!r} cannot be the {role}: {problems.get(why, f'it is {why}')}."
                )
        if self.time and not verdicts[str(self.target)].is_categorical:  # type: ignore[union-attr]
            raise FarmError(
                f"With a time, {self.target!r} must say if the event came. It is a quantity."
            )
        return verdicts

    def _to_count_again(
        self, census: Census, verdicts: dict[str, Verdict], tallied: bool
    ) -> dict[str, Column]:
        """An outcome whose words for unknown are only now known, and numbers cut short."""
        again = {}
        for name, own in census.columns.items():
            if isinstance(column := verdicts[name], Column):
                labels = isinstance(own, LabelCensus)
                many = isinstance(own, LabelCensus) and len(own.counts) >= KEPT
                cut_short = tallied and many and not column.is_categorical
                doubtful = name in (self.target, self.time) and (labels or column.missing)
                if cut_short or (doubtful and census.has_gaps(column)):
                    again[name] = column
        return again

    def _degrees(self, census: Census) -> dict[str, Verdict]:
        found = ready_made_degrees(census, self.families)
        if self.target is not None and self.target not in self.names:
            find_column([*self.names, *(column.term_of for column in found.values())], self.target)
        elif self.target in found:  # its sister terms would give it away
            sisters = self.families[found.pop(self.target).term_of].drop(self.target)
            return {**found, **dict.fromkeys(sisters, OTHER_OUTCOME)}
        return dict(found)

    def _outcomes(self, census: Census, verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
        reasons = {
            name: why_outcome(name, str(self.outcome_name), counts, not column.is_categorical)
            for name, counts in census.crossed.items()
            if isinstance(column := verdicts[name], Column)
        }
        return {name: why for name, why in reasons.items() if why}

    def _tell(self, schema: Schema, census: Census) -> None:
        if not schema.columns:
            reasons = " or ".join(dict.fromkeys(schema.left_out.values()))
            raise FarmError(
                f"No column can be used: in these {census.rows} rows, each is {reasons}."
            )
        for message in self.judge.notices:
            notice(message)
        for name, own in census.columns.items():
            if name in self.given and name in schema.columns and isinstance(own, LabelCensus):
                read_labels(schema[name], own)
        tell_unknown(census.unknown, self.target, self.time)
        unasked = {n: why for n, why in schema.left_out.items() if why not in (IGNORED, THE_WEIGHT)}
        if unasked:
            named = listing((f"{n} ({why})" for n, why in unasked.items()), len(unasked), most=8)
            back = " --use COLUMN brings one back." * bool(
                {FOLLOW_UP, OTHER_OUTCOME} & {*unasked.values()}
            )
            notice(f"Left out: {named}.{back}")
        times = [name for name, why in unasked.items() if why == FOLLOW_UP]
        if times and self.target and not self.time:
            words = set(words_of(self.target).split())
            time = max(times, key=lambda name: len(words & set(words_of(name).split())))
            command = shlex.join(["farm", "mine", "DATA", "--target", self.target, "--time", time])
            notice(f"To allow for how long each row was followed: {command}")


def _adopted(column: Column, name: str, declared: Declarations) -> Column:
    """A column of an earlier schema, with what this table adds to it."""
    unit = declared.units.get(name, ANY_UNIT) if column.unit == ANY_UNIT else column.unit
    missing = tuple(dict.fromkeys([*column.missing, *declared.missing]))
    return replace(column, name=name, unit=unit, missing=missing)
