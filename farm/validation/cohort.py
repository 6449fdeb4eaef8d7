"""Another study's table in the first one's names and labels, and where the two differ."""

from collections.abc import Mapping
from itertools import pairwise
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.notices import muted, notice
from farm.render import Grid, Section
from farm.schema import cells
from farm.schema.arms import decide_arms
from farm.schema.cells import factorized, label_of
from farm.schema.column import Column
from farm.schema.inference import typed
from farm.schema.names import as_frame, find_column
from farm.schema.schema import Schema
from farm.schema.status import time_columns, with_time
from farm.schema.table import Declarations, Table, profile
from farm.study import FOLLOW_UP, Study, both_ways
from farm.wording import listing, percent

MOST_UNSEEN = 0.2  # of a predictor's rows. More is a different coding, and no rare category.


def mapped(data: Any, rename: Any, recode: Any) -> pd.DataFrame:
    """`recode` may call a column by either study's name."""
    rename, recode = rename or {}, recode or {}
    frame, units = as_frame(data), Declarations.of(data).units
    names = {find_column(frame.columns, theirs): str(ours) for theirs, ours in rename.items()}
    if len(taken := {name.casefold() for name in names.values()}) < len(names):
        raise FarmError("rename gives two columns the same name.")
    displaced = [name for name in frame if name.casefold() in taken and name not in names]
    frame = frame.drop(columns=displaced).rename(columns=names)
    frame.attrs = {"units": {names.get(n, n): u for n, u in units.items() if n not in displaced}}
    for name, labels in recode.items():
        theirs = find_column([*frame.columns, *(n for n in names if n not in frame)], name)
        theirs = theirs if theirs in frame else names[theirs]
        frame[theirs] = _recoded(frame[theirs], labels)
    return frame


def as_in_discovery(cohort: pd.DataFrame, schema: Schema, study: Study) -> pd.DataFrame:
    """With its time, censoring and arms as in discovery. An empty predictor is absent."""
    attrs = cohort.attrs
    if (given := study.typed(FOLLOW_UP)) and not schema.status:
        raise FarmError(f"{both_ways(next(iter(given)))} is for a time, and discovery had none.")
    if study.time and schema.status:
        name, ends, start = time_columns(cohort.columns, study.time, study.start)
        cohort = with_time(cohort, name, ends, start)
        cohort = cohort.assign(**{str(schema.time): cohort[name]})
    if study.censored and schema.status:
        if not schema.status.censored:
            raise FarmError("Nobody was censored in discovery, so there is no such status.")
        labels = dict.fromkeys(study.censored, schema.status.censored[0])
        cohort = mapped(cohort, None, {schema.target: labels})
    cohort = _with_arms(cohort, schema, study)
    needed = {name.casefold() for name in schema.predictors if not schema[name].tick}
    empty = [n for n in cohort if n.casefold() in needed and cohort[n].isna().all()]
    if empty:
        notice(f"In the cohort, every cell is empty in {listing(map(repr, empty), len(empty))}.")
    cohort = schema.timed(cohort).drop(columns=empty)
    cohort.attrs = attrs
    return cohort


def _with_arms(cohort: pd.DataFrame, schema: Schema, study: Study) -> pd.DataFrame:
    if not (arms := schema.arms):
        for name in sorted(study.typed().keys() & {"treatment", "control"}):
            raise FarmError(f"{both_ways(name)} is for a treatment, and discovery had none.")
        return cohort
    if study.treatment is not None:
        cohort = mapped(cohort, {study.treatment: arms.column}, None)
    if study.control is None:
        return cohort
    theirs = typed(cohort[[find_column(cohort.columns, arms.column)]], Study())
    [column] = theirs.schema.columns.values()
    named, _ = decide_arms(arms.column, column, study)
    labels = {named.control: arms.control, named.treated: arms.treated}
    return mapped(cohort, None, {arms.column: labels})


def _recoded(column: pd.Series, labels: Mapping[Any, Any]) -> pd.Series:
    codes, distinct = factorized(column)
    wanted = {label_of(theirs).casefold(): ours for theirs, ours in labels.items()}
    present = [label_of(value).casefold() for value in distinct]
    if absent := [repr(theirs) for theirs in labels if label_of(theirs).casefold() not in present]:
        notice(f"Column {column.name!r} has no {listing(absent, len(absent))} to recode.")
    values = [wanted.get(label, value) for label, value in zip(present, distinct, strict=True)]
    return pd.Series(np.array([*values, None], object)[codes], column.index, object)


def lacking(names: list[str]) -> str:
    return f"The cohort lacks {listing(map(repr, names), len(names), most=8)}"


def read_cohort(frame: pd.DataFrame, schema: Schema) -> Table:
    """It refuses labels that would otherwise pass for missing, and so quietly spoil the result."""
    if names := schema.absent_from(frame.columns):
        raise FarmError(f"{lacking(names)}. Map its own columns with --rename THEIRS=OURS.")
    frame = frame.copy(deep=False)
    for name, column in schema.columns.items():
        theirs = find_column(frame.columns, name)
        if column.is_categorical:
            _check_labels(frame[theirs], column, 0 if name in schema.outcome else MOST_UNSEEN)
        elif column.bands and frame[theirs].dtype.kind in "fiu":
            frame[theirs] = _in_bands(frame[theirs], column)
    table = Table.read(frame, schema, weighted=True)
    if not len(table):
        raise FarmError(f"No row of the cohort has a known {schema.target!r}.")
    return table


def _check_labels(given: pd.Series, column: Column, most: float) -> None:
    with muted():
        unread = given[np.isnan(column.read(given))].dropna().map(label_of)
    unread = unread[[label.casefold() not in column.missing_spellings for label in unread]]
    if len(unread) > most * len(given):
        theirs, ours = (
            listing(map(repr, labels), len(labels))
            for labels in (unread.unique(), column.categories)
        )
        raise FarmError(
            f"In the cohort {column.name!r} has {theirs}, where discovery had {ours}. "
            f'Map them with --recode "{column.name}=THEIRS:OURS,...".'
        )


def _in_bands(given: pd.Series, column: Column) -> np.ndarray:
    """Measurements as the bands that discovery recorded. A shared limit is the lower one's."""
    middles = np.array([cells.quantity(band) for band in column.bands], float)
    ends = [
        cells.bounds(band) or (middle, middle)
        for band, middle in zip(column.bands, middles, strict=True)
    ]
    with muted():
        values = column.read(given)
    limits = [high / 2 + low / 2 for (_, high), (low, _) in pairwise(ends)]
    return np.where(np.isnan(values), nan, middles[np.searchsorted(limits, np.nan_to_num(values))])


LARGE, CLEAR = 0.25, 3.0  # in standard deviations, and in standard errors
FIELDS = ["column", "discovery", "validation", "difference", "missing", "differs"]


def shifts(table: Table, discovery_rows: float) -> pd.DataFrame:
    """A row for each predictor whose profile was saved, with its standardised `difference`."""
    rows = []
    for name in table.schema.predictors:
        column, values = table.schema[name], table.values[name]
        known = np.average(~np.isnan(values), weights=table.weights)
        now = profile(column, values, table.weights)
        if column.profile and len(now) == len(column.profile):
            difference, *texts = _compared(column, np.array([column.profile, now]))
            error = np.sqrt(1 / discovery_rows + 1 / (known * table.total))
            differs = abs(difference) >= max(LARGE, CLEAR * error)
            rows.append((name, *texts, difference, 1 - known, differs))
    frame = pd.DataFrame(rows, columns=FIELDS).astype({"difference": float, "differs": bool})
    return frame.sort_values("difference", key=np.abs, ascending=False, ignore_index=True)


def _compared(column: Column, both: np.ndarray) -> tuple[float, str, str]:
    """Of categories, the one whose share differs most."""
    if column.is_categorical:
        differences = np.diff(both, axis=0)[0] / np.sqrt((both * (1 - both)).mean(axis=0) + 1e-9)
        at = int(np.abs(differences).round(9).argmax())
        before, now = (f"{percent(share)} are {column.categories[at]!r}" for share in both[:, at])
        return float(differences[at]), before, now
    before, now = (f"mean {mean:.3g}, SD {spread:.3g}" for mean, spread in both)
    pooled = np.hypot(*both[:, 1]) / np.sqrt(2)
    return float((both[1, 0] - both[0, 0]) / pooled) if pooled else 0.0, before, now


def shift_sentence(frame: pd.DataFrame) -> str:
    if frame.empty:
        return "The saved file does not say how its columns were distributed."
    if (frame["difference"].abs() < 1e-9).all():
        return "Every column is distributed exactly as in discovery: are these the same patients?"
    names = frame["column"][frame["differs"]]
    if names.empty:
        return "No column in use is distributed very differently."
    return f"Distributed differently: {', '.join(names)}."


def shift_section(frame: pd.DataFrame) -> Section:
    """A table of the columns that are distributed differently, if any is."""
    shifted = frame.loc[frame["differs"].astype(bool), FIELDS[:4]].to_numpy()
    rows = [[*texts, f"{difference:+.2f}"] for *texts, difference in shifted]
    return [Grid(FIELDS[:3], ["SDs apart"], rows)] if rows else []
