"""A table's schema, from its census and what the user declares: for a frame, a stream or Dask."""

import shlex
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from farm.errors import FarmError, UnsettledError
from farm.notices import muted, notice
from farm.schema import cells, leakage
from farm.schema.arms import decide_arms
from farm.schema.cells import label_of
from farm.schema.census import (
    MOST_VALUES,
    Census,
    CensusTaker,
    ColumnCensus,
    NumberCensus,
    read_labels,
)
from farm.schema.column import ANY_UNIT, Column, read_each
from farm.schema.leakage import FOLLOW_UP, OTHER_OUTCOME, named_as_outcome
from farm.schema.names import (
    as_frame,
    find_column,
    find_columns,
    is_follow_up,
    mentions,
    without_attrs,
)
from farm.schema.roles import (
    DATES,
    IDENTIFIER,
    MOST_CODES,
    Verdict,
    as_categories,
    check_magnitude,
    codes_for_unknown,
    counts_rows,
    has_classes,
    identifies_patients,
    is_unknown,
    judge_labels,
    judge_numbers,
    plausible,
    ready_made_degrees,
)
from farm.schema.schema import Schema
from farm.schema.spelling import KEPT, LabelCensus, Spelling, checksum, settle_all
from farm.schema.status import (
    decide_status,
    time_columns,
    time_options,
)
from farm.schema.table import (
    MOST_ROWS,
    Declarations,
    Table,
    profile,
    profiled,
    read_weights,
    tell_unknown,
    weight_scale,
)
from farm.study import Study
from farm.wording import as_names, listing, term_families

Count = Callable[[Callable[..., Census]], Census]  # goes through a table, and adds up
Verdicts = dict[Any, Verdict]
# Why a column is left out.
IGNORED, THE_TARGET, THE_WEIGHT = "ignored", "the target", "the weight"
IN_THE_TIME, COUNT = "part of the time", "a count of rows, for --weight"
MOST_COMPARED = 200  # columns, with one that may be an identifier
ASKED_FOR = IGNORED, THE_WEIGHT, IN_THE_TIME


def typed(
    data: Any, study: Study, given: Schema | None = None, *, weights: Any = None, **more: Any
) -> Table:
    """A table in memory, read by its newly decided schema. See `Decision` for the keywords."""
    frame = as_frame(data)
    decision = Decision(frame.columns, study, Declarations.of(data), given, **more)
    table, _ = decision.table(lambda taker: taker(frame, bounded=False, weights=weights))
    weights = table.weights if weights is None else weights[table.places]
    return replace(table, schema=profiled(table.schema, table.values, weights), weights=weights)


def _weights(name: str, piece: pd.DataFrame, n_jobs: int = 1, **_: Any) -> Census:
    if not len(weights := read_weights(without_attrs(piece)[name])):
        return Census()
    return Census(len(weights), columns={name: NumberCensus.of(weights).bounded(MOST_VALUES)})


class Decision:
    """Decides what each column means: as declared, as its values prove, or as its whole name says.

    The columns of `given` keep their meaning. `y` is a target outside the table, with any `times`,
    and `copies` of them are inside. With `degrees`, columns named like `age is low` may be
    ready-made degrees. `proving` is False where the target is not to be predicted.
    """

    def __init__(
        self,
        columns: Iterable[Hashable],
        study: Study,
        declared: Declarations,
        given: Schema | None,
        *,
        y: pd.Series | None = None,
        times: np.ndarray | None = None,
        copies: Iterable[str] = (),
        degrees: bool = False,
        proving: bool = True,
    ) -> None:
        self.columns = names = pd.Index(list(map(str, columns)))
        families = term_families(names) if degrees else {}
        self.families = {name: names[places] for name, places in families.items()}
        targets = [*names, *(name for name in families if name not in names)]
        self.target: Any = None if study.target is None else find_column(targets, study.target)
        weights = set(
            find_columns(names, [*as_names(study.weight), *as_names(study.sampling_weight)])
        )
        if len(weights) > 1:
            raise FarmError(
                "Give weight (--weight) or sampling_weight (--sampling-weight), not both."
            )
        self.weight, self.weight_scale = next(iter(weights), None), cast(float | None, None)
        timed: Any = (
            (None, (), None) if study.time is None else time_columns(names, study.time, study.start)
        )
        self.time, self.ends, self.start = timed
        sources = [*self.ends, *as_names(self.start)]
        self.treatment = min(find_columns(names, as_names(study.treatment)), default=None)
        special = [self.target, self.weight, self.treatment, *sources]
        self.names = names.append(pd.Index(as_names(self.time), object)).unique()
        self.study, self.y, self.times, self.proving = study, y, times, proving
        if self.time and not self.target:
            raise FarmError(
                "A time needs a target too: the column that says whether the event came."
            )
        if self.treatment and not self.target:
            raise FarmError("A treatment needs a target too: the outcome that it may change.")
        ignored = dict.fromkeys(
            find_columns(names, [*study.ignore, *as_names(study.group)]), IGNORED
        )
        for name, role in zip(
            special, ["target", "weight", "treatment", *["time"] * len(sources)], strict=True
        ):
            if name is not None and (name in ignored or special.count(name) > 1):
                raise FarmError(
                    f"{name!r} is the {role}, so it cannot be ignored or used for more."
                )
        self.quantities = find_columns(names, list(study.cuts))
        self.orders = dict(
            zip(find_columns(names, study.ordered), study.ordered.values(), strict=True)
        )
        self.nominal = {*find_columns(names, study.categorical), *self.orders}
        if self.nominal.intersection(sources):
            raise FarmError(f"{self.time!r} is the time, so it cannot hold categories.")
        # These are taken as they are, whatever their names.
        self.used = find_columns(self.names, study.use)
        if self.target in self.used and not self.time:  # its few numbers are then no classes
            self.quantities.append(self.target)
        self.wanted: set[Any] = {*self.used, *self.nominal, *special, self.time}
        marked = {name: why for name, why in declared.ignore.items() if name not in self.wanted}
        self.barred: dict[str, str] = {
            **marked,
            **ignored,
            **{name: IN_THE_TIME for name in sources if name != self.time},
            **dict.fromkeys(copies, THE_TARGET),
            **({self.weight: THE_WEIGHT} if self.weight else {}),
        }
        alone = len(names) - (self.target is not None) == 1  # a lone counter is a measurement
        self.first = None if alone else names[0]  # the column that may number the rows
        self.declared, self.notices, self.reasons = declared, list[str](), dict[str, str]()
        known = {find_column(self.names, n): c for n, c in (given.columns if given else {}).items()}
        decided_here = {*self.orders, self.time, self.target if self.time else None}
        self.given = {
            n: _adopted(c, n, declared) for n, c in known.items() if n not in decided_here
        }

    def table(self, count: Count, tallied: bool = False) -> tuple[Table, Census]:
        """The census's sample, read by the schema.

        `count` goes through the table. With `tallied`, the census holds every quantity whole.
        """
        if self.treatment and tallied:
            raise FarmError(
                "To ask who benefits, the table must be in memory, and so not on Dask or "
                "streamed. Raise memory (--memory), or give fewer columns or a sample of the rows."
            )
        if self.weight:
            counted = count(partial(_weights, self.weight)).columns.values()
            for weights in cast(Iterable[NumberCensus], counted):
                sampling = self.study.sampling_weight is not None or not weights.whole
                self.weight_scale = weight_scale(*weights.tally(), sampling)
        census, verdicts, taker = self._counted(count, tallied)
        verdicts |= self._degrees(census) | self._patients(census, verdicts) | self.barred
        target = verdicts.get(self.target)
        labels = list(target.categories) if isinstance(target, Column) else []
        if self.y is not None and len(classes := self.y[:MOST_ROWS].unique()) <= MOST_CODES:
            labels = list(map(label_of, classes))
        outcome = self.target if self.y is None else str(self.y.name)
        followed = bool(self.time or self.times is not None or is_follow_up(outcome, labels))
        for name, column in verdicts.items() if outcome is not None else ():
            is_open = isinstance(column, Column) and not column.term_of and name not in self.wanted
            if is_open and (why := named_as_outcome(cast(Column, column), followed)):
                verdicts[name], self.reasons[name] = why, "Its whole name says so."
        status, questions = None, list[str]()
        if self.time:
            if problem := self._with_the_time(census, verdicts, taker):
                self._ask_for_time(problem, count)
            status, why, questions = decide_status(self.target, labels, self.study)
            status = status._replace(ends=self.ends, start=self.start)
            self.reasons[self.target] = f"{status.event!r} is the event: {why}."
        arms = None
        if self.treatment:
            verdicts[self.treatment] = _without_unknown(verdicts[self.treatment])
            arms, more = decide_arms(self.treatment, verdicts[self.treatment], self.study)
            questions += more
        in_order = {name: verdicts[name] for name in self.names}
        columns = {name: v for name, v in in_order.items() if isinstance(v, Column)}
        if tallied:
            tallies = read_each(columns, lambda name: census.tally(columns[name]))
            columns = {n: replace(c, profile=profile(c, *tallies[n])) for n, c in columns.items()}
        left_out = {name: v for name, v in in_order.items() if isinstance(v, str)}
        schema = Schema(
            columns,
            left_out,
            self.target,
            self.time,
            status,
            self.weight,
            self.reasons,
            weight_scale=self.weight_scale,
            arms=arms,
        )
        with muted():
            table = Table.read(census.sample, schema, training=True, declared=self.declared)
        if self.proving and labels and (followed or (len(labels) == 2 and self.y is None)):
            table = leakage.without_leaks(table, self.wanted, self.y, self.times)
        elif self.proving and isinstance(target, Column) and not labels and self.y is None:
            table = leakage.without_target_classes(table, self.wanted)
        if self.time:
            questions += leakage.about_late_entry(table, self.wanted)
        elif labels and (followed or len(labels) == 2) and self.y is None:
            table = leakage.with_possible_times(table, self.wanted, followed)
        if questions:
            raise UnsettledError("\n".join(questions))
        self._tell(table, census, followed)
        return table.comparable(), census

    def _counted(self, count: Count, tallied: bool) -> tuple[Census, Verdicts, CensusTaker]:
        names = [name for name in self.names if name not in self.barred]
        labelled = {*self.nominal, *(n for n, c in self.given.items() if c.is_categorical)}
        outcome = [name for name in (self.target, self.time) if name is not None]
        time = (self.time, self.ends, self.start) if self.time else None
        taker = CensusTaker(
            names, labelled, outcome, {}, self.weight, self.declared.labels, time, self.weight_scale
        )
        verdicts = self._verdicts(census := count(taker), {})
        ticked: dict[str, Column] = {}
        if self.target and isinstance(column := verdicts.get(self.target), Column) and column.tick:
            ticked = {self.target: column}  # count again, with its blank rows
            verdicts = self._verdicts(census := count(replace(taker, settled=ticked)), ticked)
            self.notices.append(f"Read a blank as no in the target, {self.target}.")
        if settled := self._to_count_again(census, verdicts, tallied):
            said, taker = self.notices, replace(taker, settled=settled | ticked)
            verdicts = self._verdicts(census := count(taker), settled | ticked)
            self.notices = said
        return census, verdicts, taker

    def _with_the_time(self, census: Census, verdicts: Verdicts, taker: CensusTaker) -> str:
        """What is wrong with it, if anything."""
        if verdicts[self.time] == DATES:
            return f"{self.time!r} holds dates, so it needs the date at which follow-up starts."
        rows = census.sample[:: len(census.sample) // MOST_ROWS | 1][[self.target, self.time]]
        rows = rows[taker.known(rows[self.target])]
        known = pd.Series(taker.known(rows[self.time])).groupby(rows[self.target].to_numpy())
        for label in known.size().index[(known.size() >= 5) & (known.mean() < 0.1)].map(label_of):
            if not mentions(label, "lost"):
                problem = f"{self.time!r} is unknown wherever {self.target!r} is {label!r}."
                return f"{problem} {self.reasons.get(self.time, '')}".strip()
        return ""

    def _ask_for_time(self, problem: str, count: Count) -> None:
        """Decide again with no time, to see every status and the columns that could give one."""
        study = replace(self.study, time=None, start=None, treatment=None)
        with muted():
            table, _ = Decision(self.columns, study, self.declared, None).table(count)
        labels = [label for label in table.schema[self.target].categories if not is_unknown(label)]
        options = _time_options(table, self.ends)
        if shlex.split(options)[1::2] == [",".join(self.ends), *as_names(self.start)]:
            options = "a time for every status; of --time A,B, the first that is known counts"
        questions = decide_status(self.target, labels, study)[2]
        raise UnsettledError("\n".join([f"{problem} Give {options}", *questions]))

    def _verdicts(self, census: Census, settled: dict[str, Column]) -> Verdicts:
        if not census.rows:
            empty = f"{self.target!r} cannot be the target: it is empty"
            empty += f" wherever {self.time!r} is known." if self.time else "."
            weighing = " with a weight above 0" if self.weight else ""
            raise FarmError(empty if census.unknown else f"The table has no rows{weighing}.")
        fixed = self.given | settled
        columns = {name: counted for name, counted in census.columns.items() if name not in fixed}
        spellings = self._spellings(columns)
        verdicts: Verdicts = {
            name: self._verdict(name, counted, spellings.get(name, Spelling(())))
            for name, counted in columns.items()
        }
        verdicts |= self._count_of_rows(census, verdicts) | self._ticks(census, verdicts) | fixed
        problems = {"constant": "it has only one value", DATES: "it holds dates"}
        for name, role in (self.target, "target"), (self.time, "time"):
            if isinstance(why := verdicts.get(name), str) and (role, why) != ("time", DATES):
                raise FarmError(
                    f"{name!r} cannot be the {role}: {problems.get(why, f'it is {why}')}."
                )
        if self.time and not verdicts[str(self.target)].is_categorical:  # type: ignore[union-attr]
            raise FarmError(
                f"With a time, {self.target!r} must say if the event came. It is a quantity."
            )
        return verdicts

    def _spellings(self, columns: Mapping[str, ColumnCensus]) -> dict[str, Spelling]:
        """Of the text columns. Declared labels, and text that the reader has typed, stand."""
        spellings, raw, declared = {}, [], self.declared
        for name, text in columns.items():
            if isinstance(text, LabelCensus):
                missing = cells.missing_spellings(text.counts)
                spellings[name] = Spelling(
                    cells.except_labels(missing, declared.labels.get(name, ()))
                )
                if self._declared_order(text) is not None:
                    continue
                if (key := checksum(text.counts)) in declared.typed:
                    spellings[name].decimal = declared.typed[key]
                else:
                    raw.append(text)
        self.notices = []
        if raw:  # of a file, the reader has given the notices
            spellings |= settle_all(raw, [] if declared.source else self.notices)
        return spellings

    def _verdict(self, name: str, counted: ColumnCensus, spelling: Spelling) -> Verdict:
        if isinstance(counted, LabelCensus):
            counts = spelling.respelt(counted.counts)
            column = self._of_labels(name, counts, self._declared_order(counted))
        else:
            column = counted if isinstance(counted, str) else self._of_numbers(name, counted)
        if isinstance(column, str):
            return column
        if column.missing and name not in self.orders:
            option = "--categorical" if name == self.target else "--use"
            far = f", as it lies far from every other value. If it is real, add {option} {name!r}"
            taken = f"Took {listing(column.missing, len(column.missing))} in {name!r} for unknown"
            self.reasons[name] = f"{taken}{'' if is_unknown(column.missing[0]) else far}."
            self.notices.append(self.reasons[name])
        unit = spelling.unit or self.declared.units.get(name) or column.unit
        decimal = "," if (spelling.decimal or self.declared.decimal) == "," else "."
        if unit or decimal == "," or self.declared.missing:
            return _adopted(replace(column, unit=unit, decimal=decimal), name, self.declared)
        return column

    def _declared_order(self, text: LabelCensus) -> list[str] | None:
        """Empty for declared labels in no order, and None for text that is not declared."""
        return text.order or ([] if text.name in self.declared.categorical else text.order)

    def _of_numbers(self, name: str, numbers: NumberCensus) -> Verdict:
        if name == self.time:
            codes = [] if name in self.used else codes_for_unknown(numbers)
            return Column(name, "numeric", missing=tuple(map(label_of, codes)))
        if name in self.declared.categorical:
            return self._of_labels(
                name, dict(zip(numbers.labels(), numbers.tally()[1].tolist(), strict=True)), []
            )
        asked = name in self.wanted and (name != self.target or self.time)
        unknown = [] if asked or numbers.count_to_three() < 3 else codes_for_unknown(numbers)
        numbers = numbers.without(unknown) if unknown else numbers
        if numbers.count_to_three() > 2:
            check_magnitude(name, *numbers.span())
        if name in self.quantities and numbers.count_to_three() > 1:
            verdict: Verdict = Column(
                name, "numeric", plausible=plausible(*numbers.span()), whole=numbers.whole
            )
        elif (
            name == self.target
            and numbers.whole
            and has_classes(numbers.tally()[0], numbers.tally()[1].sum())
        ):
            verdict = self._classes(name, numbers.labels(), None)
        else:
            verdict = judge_numbers(
                name, numbers, by_name=name not in self.wanted, first=name == self.first
            )
        if isinstance(verdict, str):
            return verdict
        if verdict.is_categorical and name != self.target and len(verdict.categories) > 2:
            self.reasons[name] = "Its name says that its numbers stand for categories."
        return replace(verdict, missing=tuple(map(label_of, unknown))) if unknown else verdict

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
            sizes = np.array(list(counts.values()), float)
            return self._of_numbers(name, NumberCensus.of(np.array(values), sizes))
        classes = [label for label, value in zip(counts, values, strict=True) if value == value]
        if (
            name == self.target
            and name not in self.quantities
            and None not in values
            and has_classes(classes, sum(counts.values()))
        ):
            return as_categories(name, classes)
        return verdict

    def _classes(self, name: str, labels: list[str], order: list[str] | None) -> Verdict:
        if not (name == self.target and self.time):
            return as_categories(name, labels, order)
        named = [label_of(x).casefold() for x in (self.study.positive, *self.study.censored)]
        missing = tuple(x for x in labels if is_unknown(x) and x.casefold() not in named)
        known = sorted(set(labels).difference(missing), key=cells.natural_key)
        # Every row may have the event.
        return Column(name, "categorical", tuple(known), missing=missing) if known else "empty"

    def _in_order(self, name: str, labels: list[str]) -> Verdict:
        if not len(self.orders[name]):  # the user says that they have none
            return Column(name, "categorical", tuple(sorted(labels, key=cells.natural_key)))
        place = {label_of(label).casefold(): at for at, label in enumerate(self.orders[name])}
        if len(place) < len(self.orders[name]):
            raise FarmError(f"The order of {name!r} must list each category only once.")
        if lacking := [x for x in labels if x.casefold() not in place and not is_unknown(x)]:
            raise FarmError(
                f"The order of {name!r} must list every category, and it lacks "
                f"{listing(map(repr, lacking), len(lacking))}. Add them, or read them as missing."
            )
        order = sorted(
            (x for x in labels if x.casefold() in place), key=lambda x: place[x.casefold()]
        )
        return as_categories(name, labels, order, unknown=set(labels).difference(order))

    def _count_of_rows(self, census: Census, verdicts: Verdicts) -> Verdicts:
        """In a table of combinations, the other columns have few values, and rows differ."""
        numeric = {
            name: numbers
            for name, verdict in verdicts.items()
            if isinstance(numbers := census.columns[name], NumberCensus)
            and isinstance(verdict, Column)
        }
        for name, numbers in numeric.items():
            if name not in self.wanted and counts_rows(name, numbers) and len(verdicts) > 2:
                others = (other for other in numeric.values() if other is not numbers)
                if all(len(other.tally()[0]) <= MOST_CODES for other in others):
                    rows = census.sample[:MOST_ROWS].drop(columns=name).astype(str)
                    return {name: COUNT} if rows.duplicated().mean() < 0.5 else {}
        return {}

    def _ticks(self, census: Census, verdicts: Verdicts) -> Verdicts:
        """Columns with one mark for yes, and a blank for no."""
        found: Verdicts = {}
        for name in (n for n, v in verdicts.items() if v == "constant" or n == self.target):
            counted = census.columns[name]
            if isinstance(counted, NumberCensus) and counted.count_to_three() == 1:
                counts: Mapping[str, float] = {counted.labels()[0]: counted.tally()[1].sum()}
            else:
                counts = counted.counts if isinstance(counted, LabelCensus) else {}
            if cells.is_ticked(
                counts, census.rows + (census.unknown if name == self.target else 0)
            ):
                found[name] = Column(name, "categorical", (cells.NO, cells.YES), tick=True)
        if found:
            self.notices.append(f"Read a blank as no in {listing(found, len(found))}.")
        return found

    def _to_count_again(
        self, census: Census, verdicts: Verdicts, tallied: bool
    ) -> dict[str, Column]:
        """The columns whose counts fall short, now that it is known how to read them.

        They are an outcome with further spellings of unknown, whose rows must go, and numbers
        written as text, of which the census kept only the first `KEPT`.
        """
        again = {}
        for name, counted in census.columns.items():
            if isinstance(column := verdicts[name], Column):
                labels = isinstance(counted, LabelCensus)
                many = isinstance(counted, LabelCensus) and len(counted.counts) >= KEPT
                cut_short = tallied and many and not column.is_categorical
                outcome = name in (self.target, self.time) and (labels or column.missing)
                if cut_short or (outcome and census.has_gaps(column)):
                    again[name] = column
        return again

    def _patients(self, census: Census, verdicts: Verdicts) -> Verdicts:
        """Identifiers that repeat, whatever their names."""
        many = {
            name: column
            for name, column in verdicts.items()
            if isinstance(column, Column) and len(column.categories) > cells.FEW_VALUES
            if name not in self.wanted and name not in self.given
        }
        if not many:
            return {}
        step = len(census.sample) // MOST_ROWS | 1
        rows = census.sample[::step][self.columns[:MOST_COMPARED].union(list(many))]
        if self.y is not None and len(self.y) == len(census.sample):
            rows = rows.assign(**{THE_TARGET: self.y.to_numpy()[::step]})
        return {name: IDENTIFIER for name in many if identifies_patients(many[name], rows)}

    def _degrees(self, census: Census) -> Verdicts:
        found = ready_made_degrees(census, self.families)
        if self.target is not None and self.target not in self.names:
            find_column([*self.names, *(column.term_of for column in found.values())], self.target)
        elif self.target in found:  # its sister terms would give it away
            sisters = self.families[found.pop(self.target).term_of].drop(self.target)
            return {**found, **dict.fromkeys(sisters, OTHER_OUTCOME)}
        return dict(found)

    def _tell(self, table: Table, census: Census, followed: bool) -> None:
        schema = table.schema
        if not schema.columns:
            reasons = " or ".join(dict.fromkeys(schema.left_out.values()))
            raise FarmError(
                f"No column can be used: in these {census.rows} rows, each is {reasons}."
            )
        for message in self.notices:
            notice(message)
        for name, counted in census.columns.items():
            if name in self.given and name in schema.columns and isinstance(counted, LabelCensus):
                read_labels(schema[name], counted)  # which tells of labels that it lacks
        tell_unknown(census.unknown, self.target, self.time)
        if self.treatment:
            with muted():
                arms = schema[self.treatment].read(census.sample[self.treatment])
            tell_unknown(int(np.isnan(arms).sum()), self.treatment)
        unasked = {n: why for n, why in schema.left_out.items() if why not in ASKED_FOR}
        if unasked:
            named = listing((f"{n} ({why})" for n, why in unasked.items()), len(unasked), most=8)
            leaks = unasked.keys() & schema.reasons.keys()
            notice(f"Left out: {named}.{' --use COLUMN brings one back.' if leaks else ''}")
        untimed = followed and self.target in schema.columns and not self.time
        if untimed and (options := _time_options(table)):
            command = f"farm mine DATA --target {shlex.quote(self.target)} {options}"
            notice(f"To allow for how long each row was followed: {command}")


def _time_options(table: Table, named: Sequence[str] = ()) -> str:
    """The options that would give a table its time, from the columns that are left out."""
    left_out = table.schema.left_out.items()
    times, dates = ([name for name, why in left_out if why == kind] for kind in (FOLLOW_UP, DATES))
    times += [name for name in dates if named_as_outcome(Column(name, "numeric"), True)]
    if not (times or named):
        return "--time LAST_DATE --start FIRST_DATE" if len(dates) > 1 else ""
    return time_options(table.frame[:MOST_ROWS], str(table.schema.target), named, times, dates)


def _without_unknown(verdict: Verdict) -> Verdict:
    """A label such as "unknown" is no arm of a treatment."""
    if isinstance(verdict, str):
        return verdict
    unknown = tuple(filter(is_unknown, verdict.categories))
    known = tuple(label for label in verdict.categories if label not in unknown)
    return replace(verdict, categories=known, missing=(*verdict.missing, *unknown))


def _adopted(column: Column, name: str, declared: Declarations) -> Column:
    """A column of an earlier schema, with what this table adds to it."""
    unit = declared.units.get(name, ANY_UNIT) if column.unit == ANY_UNIT else column.unit
    missing = tuple(dict.fromkeys([*column.missing, *declared.missing]))
    return replace(column, name=name, unit=unit, missing=missing)
