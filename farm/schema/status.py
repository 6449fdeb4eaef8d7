"""Follow-up as people record it: which status is the event, and which columns hold its time."""

import csv
import shlex
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from farm.errors import FarmError, suggestion
from farm.schema import cells
from farm.schema.cells import label_of
from farm.schema.column import ANY_UNIT, Column
from farm.schema.names import UNITS, find_columns, mentions, sense_of, without_attrs, words_of
from farm.study import Study
from farm.wording import as_names, listing

CENSORED, EVENT, COMPETING = range(3)


_DAY, _EPOCH = pd.Timedelta(days=1), pd.Timestamp("1899-12-30", tz="UTC")  # as spreadsheets count


class Status(NamedTuple):
    """Any further value is a competing event. `ends` and `start` are as for `with_time`."""

    event: str
    censored: tuple[str, ...]
    ends: tuple[str, ...] = ()
    start: str | None = None

    def codes(self, column: Column) -> list[int]:
        """For each category: `CENSORED`, `EVENT` or `COMPETING`."""
        known = {**dict.fromkeys(self.censored, CENSORED), self.event: EVENT}
        return [known.get(label, COMPETING) for label in column.categories]

    def competing(self, column: Column) -> list[str]:
        return [label for label in column.categories if label not in (self.event, *self.censored)]

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Status":
        """Up to version 2, `censored` was one label or none, and the time was one column."""
        censored, ends = (as_names(content.get(key)) for key in ("censored", "ends"))
        return cls(content["event"], censored, ends, content.get("start"))


def decide_status(name: str, labels: Sequence[str], study: Study) -> tuple[Status, str, list[str]]:
    """The status, why that value is the event, and the questions without which it is a guess."""
    shown, senses = listing(map(repr, labels), len(labels), 12), {x: sense_of(x) for x in labels}
    either_way = mentions(name, "doubtful") and not mentions(name, "death event")
    if doubtful := either_way or mentions(name, "alive lost free"):
        senses = {x: "" if sense in ("yes", "no") else sense for x, sense in senses.items()}
    declared = [
        find_label(value, labels, f"{name!r} is never {value!r}") for value in study.censored
    ]
    ended = [x for x in labels if x in declared or senses[x] in ("ended", "no")]
    if (positive := study.positive) is not None:
        problem = f"There are no events: {name!r} is never {positive!r}"
        events, why = [find_label(positive, labels, problem)], "it is named by --positive"
        if events[0] in declared:
            raise FarmError(f"{events[0]!r} is the event, so it cannot be censored too.")
    else:
        rest = [x for x in labels if x not in ended]
        rest = [x for x in rest if senses[x] != "other death"] or rest
        events, why = [x for x in rest if senses[x] in ("death", "event")], "its label says so"
        if not events and len(rest) == 1 and (ended or senses[rest[0]]):
            events, why = rest, "every other status ends follow-up, or competes"
    questions = []
    if len(events) != 1:
        none = "There are no events, or it" if len(ended) == len(labels) else "It"
        hint = ", as its name may say who had none" if doubtful else ""
        questions.append(
            f"{none} is unclear which of {shown} in {name!r} is the event{hint}. "
            "Name it with --positive VALUE."
        )
    event = events[0] if len(events) == 1 else None
    unclear = [x for x in labels if x not in (event, *ended) and "death" not in senses[x]]
    if len(labels) == 2:
        ended += unclear
    elif not declared and len(unclear) > (event is None):
        example = shlex.quote(",".join(x for x in ended if x != event) or "A,B")
        questions.append(
            f"It is unclear whether {listing(map(repr, unclear), len(unclear), 12)} in {name!r}, "
            "if not the event, is a competing event or only ends follow-up. List all that only "
            f"end it, as in --censored {example}; any other competes. Name an unknown in --missing."
        )
    return Status(event or labels[-1], tuple(x for x in ended if x != event)), why, questions


def time_columns(columns: Any, time: Any, start: Any) -> tuple[Any, tuple[str, ...], Any]:
    """What `with_time` takes, from the options. On a command line, commas part several times."""
    if isinstance(time, str) and time.strip().casefold() not in map(str.casefold, columns):
        time = next(csv.reader(time.splitlines(), skipinitialspace=True), [time])
    ends, start = (
        tuple(find_columns(columns, time)),
        min(find_columns(columns, start), default=None),
    )
    if not start and len({mentions(end, UNITS) for end in ends} - {frozenset()}) > 1:
        raise FarmError(f"{' and '.join(map(repr, ends))} are in different units; convert one.")
    name = " or ".join(ends) or None
    return f"days from {start} to {name}" if start else name, ends, start


def with_time(frame: pd.DataFrame, name: str, ends: Sequence[str], start: str | None) -> Any:
    """With the column `name`: the first of `ends` that is known, in days from any `start`.

    A duration becomes days too. A frame that lacks those columns comes back as it is.
    """
    sources, present = [*ends, *as_names(start)], {c.strip().casefold() for c in frame.columns}
    if not present.issuperset(source.strip().casefold() for source in sources):
        return frame
    columns = [frame[source] for source in find_columns(frame.columns, sources)]
    if start:
        *times, began = day_numbers(columns)
    elif len(columns) == 1 and columns[0].dtype.kind != "m":
        return frame
    else:
        times, began = list(map(_length, columns)), 0
    time, frame = reduce(pd.Series.fillna, times), without_attrs(frame)
    if start:  # a few dates that come before their start are slips
        time = (time - began).mask((time < began) & ((time < began).mean() < 0.5))
    frame[name] = time
    return frame


def time_options(
    rows: pd.DataFrame, target: str, named: Sequence[str], times: list[str], dates: list[str]
) -> str:
    """The options that give the target's own time, from columns of follow-up and of dates."""
    lists = "death survival relapse"
    said = mentions(target, lists) or frozenset().union(
        *(mentions(label, lists) for label in rows[target].unique()[:12])
    )
    wanted = ("relapse" in said) - bool(said and "relapse" not in said)

    def fit(name: str) -> int:
        """Above 0 for a time to the target's event, and below for one to another."""
        events = mentions(name, lists)
        return wanted * (1 if "relapse" in events else -bool(events))

    def rank(name: str) -> tuple[float, ...]:
        shared = set(words_of(name).split()) & set(words_of(target).split())
        length = pd.to_numeric(rows[name], errors="coerce").mean() if name in times else 0
        return (
            fit(name) >= 0,
            name not in dates,
            fit(name),
            len(shared),
            "death" in mentions(name, lists),
            length,
        )

    ranked = list(dict.fromkeys([*named, *sorted(times, key=rank, reverse=True)]))
    starts = [name for name in dates if name not in ranked and not mentions(name, "birth")]
    ends, unknown = list[str](), rows[target].notna()
    for name in (name for name in ranked if (name in dates) == (ranked[0] in dates)):
        known = (rows[name] if name in dates else _length(rows[name])).notna()
        if not ends or ((known & unknown).mean() > 0.02 and (fit(name) >= 0 or wanted > 0)):
            ends, unknown = [*ends, name], unknown & ~known
    start = max(starts, key=lambda name: bool(mentions(name, "origin")), default="COLUMN")
    ends.sort(key=rank, reverse=True)
    return shlex.join(["--time", ",".join(ends), *(["--start", start] if ends[0] in dates else [])])


def find_label(value: object, labels: Sequence[str], problem: str) -> str:
    for label in (x for x in labels if x.casefold() == label_of(value).casefold()):
        return label
    raise FarmError(f"{problem}. {suggestion(value, labels)}")


def _length(column: pd.Series) -> pd.Series:
    """Dates stay as they are, to be asked about."""
    if column.dtype.kind == "m":
        return column / _DAY
    if any(cells.is_date(label_of(cell)) for cell in column.dropna()[:20]):
        return column
    return pd.Series(Column(str(column.name), "numeric", unit=ANY_UNIT).read(column), column.index)


def day_numbers(columns: list[pd.Series]) -> list[pd.Series]:
    """Whether the day or the month comes first is settled from all the columns together."""
    texts = [c.map(label_of, na_action="ignore").astype(object) for c in columns]
    labels = pd.Series(pd.concat(texts).dropna().unique(), dtype=object)
    labels = labels[~labels.str.casefold().isin(cells.MISSING | cells.NO_NUMBER)]
    first, second = labels.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).max()
    if (first > 12) == (second > 12) and first == first:
        raise FarmError(
            f"It is unclear whether the day or the month comes first in {columns[0].name!r} and "
            f"{columns[-1].name!r}. Write their dates as 2012-04-17."
        )
    numbers = pd.to_numeric(labels, errors="coerce")
    written = labels.where(labels.map(cells.is_date).astype(bool) | (numbers > 1e7))
    dates = pd.to_datetime(written, format="mixed", dayfirst=first > 12, errors="coerce", utc=True)
    early = (dates > pd.Timestamp.now("UTC")) & ~labels.str.contains(r"\d{4}")  # 75 is 1975
    dates = dates.mask(early, dates - pd.DateOffset(years=100))
    days = ((dates - _EPOCH) / _DAY).fillna(numbers.where(numbers.between(2200, 1e5)))
    days = days.fillna((numbers.where(numbers.between(1800, 2200)) - 1900) * 365.25)
    for label in labels[days.isna()][:1]:
        name = next(text.name for text in texts if (text == label).any())
        raise FarmError(
            f"With --start, {name!r} must hold dates, but it has {label[:40]!r}. Write them as "
            "2012-04-17, or read that as missing with --missing."
        )
    return [text.map(dict(zip(labels, days, strict=True))).astype(np.float64) for text in texts]
