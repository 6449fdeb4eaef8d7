"""Target leakage: columns that are known only once the outcome is, or that give it away.

The values must prove it, or the whole name must say it. A mere link with the target decides
nothing: a strong marker stays, and the outcome is not used before the folds are made.
"""

import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.notices import notice
from farm.schema.column import Column
from farm.schema.names import UNITS, made_of, mentions, named_as_gene, sense_of
from farm.schema.roles import DATES
from farm.schema.status import EVENT, day_numbers, decide_status
from farm.schema.table import Table, at_shares, blocks, sample_rows
from farm.study import Study
from farm.wording import listing

Values = Mapping[str, np.ndarray]
FOLLOW_UP, OTHER_OUTCOME = "a follow-up time", "part of the outcome"
TIME_AGAIN, CUT_SHORT = "the time in another form", "a time that often ends with follow-up"
STATUS_AGAIN, ONE_STATUS = "the target in other words", "filled in for one status only"
TARGET_CUT = "the target, cut into classes"
ENOUGH = 15  # rows on each side of a proof
PROVING_ROWS, SCREENED_CELLS, MOST_PAIRED = 50_000, 200_000, 100
MOST_CLASSES = 10  # into which a quantity is cut

_OUTCOMES = "death relapse event survival alive lost outcome"
_TIMES = f"time stay span {UNITS}"
_HINTS = "later leaving manner condition afterwards past status date age"
_LISTS = f"{_OUTCOMES} {_TIMES} {_HINTS} filler origin context other"


def named_as_outcome(column: Column, beside_follow_up: bool) -> str | None:
    """Why its whole name leaves a column out. A bare time or status needs `beside_follow_up`."""
    said = made_of(column.name, _LISTS) - {"filler"}
    if not said or "other" in said or named_as_gene(column.name):
        return None
    times, points = said.intersection(_TIMES.split()), said & {"date", "age"}
    is_quantity, is_coarse = not column.is_categorical, len(column.categories) <= 5
    bare_time = "stay" in said or ("time" in said and said - {"past"} == times)
    bare = (is_quantity and bare_time) or (is_coarse and said == {"status"})
    ahead = said & {"afterwards", "leaving"} or (is_quantity and times and "origin" not in said)
    onset = "condition" in said and ahead and not said & {"past", "age"}
    end = is_quantity and said & {"later", "leaving"} and (times or points)
    way_out = "leaving" in said and said & {"manner", "status"}
    if not (said & {*_OUTCOMES.split()} or onset or end or way_out or (bare and beside_follow_up)):
        return None
    low, high = column.plausible or (0, np.inf)  # which tell it from a calendar year, or a code
    is_length = is_quantity and low < 1000 and (times or high > 12)
    return FOLLOW_UP if is_length and not points else OTHER_OUTCOME


def without_leaks(
    table: Table, spared: Container[str], y: pd.Series | None, times: np.ndarray | None
) -> Table:
    """Leave out the columns whose values prove them part of the outcome, or of `y` and `times`.

    A few rows of each status screen them all, and the other rows must then agree.
    """
    schema, some = table.schema, slice(None, None, len(table) // PROVING_ROWS | 1)
    values = {name: column[some] for name, column in table.values.items()}
    status = values[str(schema.target)].astype(int) if y is None else pd.factorize(y[some])[0]
    times = None if times is None else times[some]
    if schema.time and schema.status:
        status = np.take(schema.status.codes(schema[schema.target]), status)
        times = values[schema.time]
    names = [name for name in schema.columns if name not in spared]
    rows, leaks = np.random.default_rng(0).permutation(len(status)), dict.fromkeys(names, "")
    most = min(500, max(50, SCREENED_CELLS // max(1, 2 * len(names))))
    few = rows[pd.Series(rows).groupby(status[rows]).cumcount().to_numpy() < most]
    for chosen in few, rows:
        leaks = dict(_proofs(values, list(leaks), chosen, status, times))
    if times is not None:
        events = {name: values[name] < times for name in leaks if leaks[name] == CUT_SHORT}
        events |= {name: had[some] for name, had in _dated_events(table)}
        leaks |= _flags(events, values, [n for n in names if len(schema[n].categories) == 2])
        quantities = [n for n in names if not schema[n].is_categorical and n not in leaks]
        leaks |= _time_plus_another(values, quantities, few, times)
    return _without(table, leaks)


def without_target_classes(table: Table, spared: Container[str]) -> Table:
    """Leave out the columns that cut a numeric target into classes, as obesity does the BMI."""
    target, cuts = table.values[str(table.schema.target)], []
    rows = sample_rows(len(table), PROVING_ROWS)
    rows = rows[np.argsort(target[rows])]
    names = [name for name in table.schema.columns if name not in spared]
    for some, block in blocks(table.values, names, rows[:: len(rows) // 500 | 1]):
        changes = np.count_nonzero(np.abs(np.diff(block)) > 0, axis=1)
        for name in np.compress(changes < MOST_CLASSES, some).tolist():
            if _is_cut_from(table.values[name][rows], target[rows]):
                cuts.append(name)
    return _without(table, dict.fromkeys(cuts, TARGET_CUT))


def _is_cut_from(classes: np.ndarray, rising: np.ndarray) -> bool:
    """Whether each class is one stretch of the rising values, and the stretches adjoin.

    Values thin out between the classes of a strong cause, and do not around a cut.
    """
    classes, rising = classes[known := classes == classes], rising[known]
    starts = np.flatnonzero(np.diff(classes)) + 1
    if not 0 < len(starts) < MOST_CLASSES or len(starts) >= len(np.unique(classes)):
        return False
    gaps, adjoin = np.diff(distinct := np.unique(rising)), []
    for start in starts[np.minimum(starts, len(rising) - starts) >= 2 * ENOUGH]:
        offsets = np.arange(len(gaps)) - np.searchsorted(distinct, rising[start - 1])
        flanks = [gaps[abs(offsets - middle) <= 7] for middle in (-10, 10)]
        widest = max((flank.mean() for flank in flanks if len(flank)), default=0)
        is_apart = rising[start - 1] < rising[start]
        adjoin.append(is_apart and gaps[abs(offsets) <= 2].mean() < 2.5 * widest)
    return bool(adjoin) and all(adjoin)


def _without(table: Table, leaks: Mapping[str, str]) -> Table:
    schema = table.schema
    kept = {name: column for name, column in table.values.items() if name not in leaks}
    reasons = {**schema.reasons, **dict.fromkeys(leaks, "Its values prove it.")}
    schema = replace(schema.only(kept), left_out={**schema.left_out, **leaks}, reasons=reasons)
    return replace(table, schema=schema, values=kept)


def _proofs(
    values: Values, names: list[str], rows: np.ndarray, status: np.ndarray, times: np.ndarray | None
) -> Iterator[tuple[str, str]]:
    marks = [status[rows] == code for code in np.unique(status[rows])]
    for some, block in blocks(values, names, rows):
        proofs = [proof for mark in marks for proof in _of_status(block, mark)]
        for why, holds in proofs + ([] if times is None else [*_of_time(block, times[rows])]):
            yield from ((some[at], why) for at in np.flatnonzero(holds).tolist())


def _of_status(block: np.ndarray, mark: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """One value, or being filled in at all, marks the rows of this status and no others."""
    inside, outside = block[:, mark], block[:, ~mark]
    n_inside, n_outside = (np.count_nonzero(side == side, axis=1) for side in (inside, outside))
    label = np.fmax.reduce(inside, axis=1, keepdims=True)
    exact = ~(inside < label).any(axis=1) & ~(outside == label).any(axis=1)
    yield STATUS_AGAIN, exact & (np.minimum(n_inside, n_outside) >= ENOUGH)
    for filled, blank, rows in (n_inside, n_outside, mark), (n_outside, n_inside, ~mark):
        enough = (filled >= max(ENOUGH, rows.sum() / 2)) & ((~rows).sum() >= ENOUGH)
        yield ONE_STATUS, enough & (blank == 0)


def _of_time(block: np.ndarray, times: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """It often equals the time: as it stands, or in any unit at an edge. Or it rises with it."""
    ratios = np.where(block > 0, block, np.nan) / np.where(times > 0, times, np.nan)
    for unit in np.ones((len(block), 1)), *at_shares(ratios, (0.05, 0.95)):
        equal = np.abs(ratios / unit - 1) <= 0.02
        often = equal.sum(axis=1) >= np.maximum(10, 0.15 * (block == block).sum(axis=1))
        for at in np.flatnonzero(often):
            paired = np.isclose(block[at, :300, np.newaxis], times[:300] * unit[at], 0.02, 0)
            varied = len(np.unique(block[at, equal[at]])) >= 8
            often[at] = varied and equal[at].mean() >= 5 * paired.mean()  # than by chance
        yield CUT_SHORT, often
    steps = np.diff(block) * np.sign(np.diff(times))
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    yield TIME_AGAIN, (rises >= 2 * ENOUGH) & (falls <= 0.01 * rises)


def _time_plus_another(
    values: Values, names: list[str], rows: np.ndarray, times: np.ndarray
) -> Iterator[tuple[str, str]]:
    del names[MOST_PAIRED // 2 : -MOST_PAIRED // 2]  # beside genes, clinical columns are at an end
    frame = pd.DataFrame(np.array([*(values[name][rows] for name in names), times[rows]]).T)
    for first, second in np.argwhere(_differ_by_time(frame)).tolist():
        if _differ_by_time(frame[[first, second, len(names)]].dropna())[0, 1]:
            yield names[first], f"the time plus {names[second]!r}"


def _differ_by_time(frame: pd.DataFrame) -> np.ndarray:
    """For each two columns, whether the first less the second is the last, in whatever units.

    Together they must leave under a tenth of what either leaves of its variance. That allows for
    an age in whole years.
    """
    r = frame.corr(min_periods=2 * ENOUGH).to_numpy()
    between, first, second = r[:-1, :-1], r[:-1, -1:], r[-1:, :-1]
    with np.errstate(all="ignore"):
        slope = (first - second * between) / (1 - between**2)
        left = 1 - second**2 - slope * (first - second * between)
        return np.asarray((slope > 0) & (left < 0.1 * (1 - np.maximum(first**2, second**2))))


def _dated_events(table: Table) -> Iterator[tuple[str, np.ndarray]]:
    """Who has a date, in the columns whose dates come too long after the start for a treatment."""
    start = table.schema.status and table.schema.status.start
    for name in (name for name, why in table.schema.left_out.items() if why == DATES and start):
        with suppress(FarmError):
            dates, began = day_numbers([table.given[name], table.given[start]])
            if (dates - began).median() > 365:
                yield name, dates.notna().to_numpy()[table.places]


def _flags(events: Values, values: Values, names: list[str]) -> Iterator[tuple[str, str]]:
    """The yes/no columns that say who had one of these later events.

    One answer marks those who had it, and few others: theirs came on the last day, or has no time.
    """
    for event, had in events.items():
        for name, answer in product(names, (0, 1)):
            marked, others = values[name] == answer, values[name] == 1 - answer
            enough = min((marked & had).sum(), others.sum()) >= 10
            slips = (others & had).sum()
            if enough and slips <= max(2, 0.05 * had.sum()) and had[marked].mean() >= 0.8:
                yield name, f"the event that is timed by {event!r}"


def about_late_entry(table: Table, spared: Container[str]) -> Iterator[str]:
    """A question for a column of where follow-up begins: by its name, or as another row's time."""
    times, ages = table.values[str(table.schema.time)], mentions(table.schema.time, "age")
    for some, block in blocks(table.values, _quantities(table, spared), slice(200)):
        for name in np.compress(((block >= 0) & (block <= times[:200])).all(axis=1), some).tolist():
            starts = table.values[name][1:]
            goes_on = np.count_nonzero((starts == times[:-1]) & (starts > 0))
            named = "entry" in made_of(name, " ".join(["entry filler", _TIMES, *ages]))
            if named or goes_on >= max(ENOUGH, 0.9 * np.count_nonzero(starts)):
                yield (
                    f"{name!r} looks like the time at which each row's follow-up begins, and FARM "
                    "cannot allow for late entry. Give one row for each patient, timed from 0. If "
                    f"it is so already, add --ignore {shlex.quote(name)}, or --use to keep it."
                )


def with_possible_times(table: Table, spared: Container[str], followed: bool) -> Table:
    """Where no time is recognised, note the quantities that could be the length of follow-up.

    Such a one starts near 0, is seldom 0, has many values, and is shorter in rows with the event.
    Unless the target is `followed`, as a death or a relapse is, it must be named as a time too.
    """
    schema, target = table.schema, table.schema[table.schema.target]
    names = [] if FOLLOW_UP in schema.left_out.values() else _quantities(table, spared)
    names = [name for name in names if followed or named_as_outcome(schema[name], True)]
    rows, found = slice(None, None, len(table) // 500 | 1), []
    status, _, unclear = decide_status(target.name, target.categories, Study())
    events = np.take(status.codes(target), table.values[target.name][rows].astype(int)) == EVENT
    for some, block in blocks(table.values, names, rows):
        least, tenth, quarter, half = at_shares(block, (0, 0.1, 0.25, 0.5))
        spread = (least >= 0) & (least < half / 4) & (tenth > 0) & (quarter < half)
        shorter = np.sign(np.nan_to_num(block - half)) @ (events - events.mean()) <= 0
        found += np.compress(spread[:, 0] & (shorter | bool(unclear)), some).tolist()
    return replace(table, schema=replace(schema, possible_times=found))


def _quantities(table: Table, spared: Container[str]) -> list[str]:
    return [n for n, c in table.schema.columns.items() if c.role == "numeric" and n not in spared]


def time_warning(name: str) -> str:
    return (
        f"A finding rests on {name!r}. If that is the length of follow-up, the finding is void: "
        f"add --time {shlex.quote(name)}."
    )


def likeliest_event(labels: Sequence[str], sizes: np.ndarray) -> int:
    """A class that is named as an event, else the larger number, else the rarer."""
    if (numbers := pd.to_numeric(pd.Series(labels), errors="coerce")).notna().all():
        return int(numbers.argmax())
    named = [at for at, label in enumerate(labels) if sense_of(label) in ("death", "event", "yes")]
    return named[0] if len(named) == 1 else int(np.argmin(sizes))


MOST_ROWS = 4_000
# Two classes that one cut tells apart with 2% of errors change about this often.
SHARE_OF_CHANCE = 0.08
FEWEST_CHANGES = 15  # with fewer by chance, a perfect column proves nothing


def tell_giveaways(table: Table) -> list[str]:
    if telling := giveaways(table):
        notice(giveaway_warning(telling, table.schema.target))
    return telling


def giveaway_warning(columns: list[str], target: str | None) -> str:
    verb, them = ("gives", "it") if len(columns) == 1 else ("give", "them")
    return (
        f"{listing(map(repr, columns), len(columns))} all but {verb} away {target!r}. "
        f"Unless known before the outcome is, leave {them} out with --ignore."
    )


def giveaways(table: Table) -> list[str]:
    """The predictors along which, once sorted, the target hardly ever changes.

    A missing value counts as a value: a date of death is filled in only for the dead.
    """
    if (target := table.schema.target) is None or target not in table.values:
        return []
    # The rows' own order, often by class, must not settle ties.
    rows = np.random.default_rng(0).permutation(sample_rows(len(table), MOST_ROWS))
    outcome = table.values[target][rows]
    classes = outcome if table.schema[target].is_categorical else outcome > np.median(outcome)
    by_chance = len(rows) - (np.bincount(classes.astype(int)) ** 2).sum() / len(rows)
    if by_chance < FEWEST_CHANGES:
        return []
    most = SHARE_OF_CHANCE * by_chance

    def hardly_changes(name: str, n_rows: int) -> bool:
        order = np.argsort(table.values[name][rows[:n_rows]], kind="stable")
        return bool(np.count_nonzero((along := classes[order])[1:] != along[:-1]) <= most)

    # More rows can only add changes, so a few settle it for nearly every column.
    sizes = len(rows) // 7, len(rows)
    return [name for name in table.schema.predictors if all(hardly_changes(name, n) for n in sizes)]
