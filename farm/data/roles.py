"""What each column is: a quantity, a range, a category, or nothing to mine."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from farm.data import cells
from farm.data.cells import FEW_VALUES
from farm.data.identifiers import is_nameless, looks_issued, named_as_date, named_as_identifier
from farm.data.limits import MAX_CATEGORIES
from farm.data.names import find_column, without_attrs
from farm.data.values import as_numbers, is_whole, labelled, listing
from farm.errors import FarmError
from farm.notices import notice

Role = Literal["numeric", "range", "categorical", "left out"]
Verdict = tuple[Role, str]

MAX_CLASSES = 30  # a whole-number target with more values than this is a quantity

NUMERIC: Verdict = ("numeric", "")
CATEGORICAL: Verdict = ("categorical", "")
EMPTY: Verdict = ("left out", "empty")
CONSTANT: Verdict = ("left out", "constant")
IDENTIFIER: Verdict = ("left out", "an identifier")
DATES: Verdict = ("left out", "dates")
BY_COUNT = [EMPTY, CONSTANT, CATEGORICAL]


@dataclass(frozen=True)
class ColumnRole:
    name: Any
    role: Role
    reason: str = ""  # why it is left out


def assign_roles(
    table: pd.DataFrame,
    *,
    target: Hashable | None = None,
    ignore: Iterable[Hashable] = (),
    categorical: Iterable[Hashable] = (),
) -> list[ColumnRole]:
    """A role for each column, in order. Arguments override what `table.attrs` declares."""
    if target is not None:
        target = find_column(table.columns, target)
    ignored, nominal = _find_all(table, ignore), _find_all(table, categorical)
    if target in ignored:
        raise FarmError(f"{target!r} is the target, so it cannot be ignored too.")
    declared = table.attrs.get("ignore", {})
    left_out = {name: why for name, why in declared.items() if name not in nominal}
    left_out.update(dict.fromkeys(ignored, "ignored"))
    declared_nominal = set(table.attrs.get("categorical", ()))

    bare = without_attrs(table)
    alone = table.shape[1] - (target is not None) == 1  # a lone counter is the measurement
    roles = []
    for position, (name, column) in enumerate(bare.items()):
        if target is not None and name == target:
            verdict = _target(column, name in nominal or name in declared_nominal)
        elif name in left_out:
            verdict = ("left out", left_out[name])
        elif name in nominal:
            verdict = _nominal(column)
        elif name in declared_nominal:
            verdict = _declared(column)
        else:
            verdict = _judge(column, first=position == 0 and not alone)
        roles.append(ColumnRole(name, *verdict))
    return roles


def tell_left_out(reasons: Mapping[str, str]) -> None:
    """Name the columns that were left out without the user's asking."""
    if unasked := [f"{name} ({why})" for name, why in reasons.items() if why != "ignored"]:
        notice(f"Left out: {listing(unasked, len(unasked), most=8)}.")


def _find_all(table: pd.DataFrame, names: Iterable[Hashable] | None) -> set[Hashable]:
    listed = [names] if isinstance(names, str) else () if names is None else names
    return {find_column(table.columns, name) for name in listed}


def _nominal(column: pd.Series) -> Verdict:
    count = len(labelled(column)[1])
    if count > MAX_CATEGORIES:
        raise FarmError(
            f"Column {column.name!r} has {count:,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group them, or --ignore the column."
        )
    return BY_COUNT[min(count, 2)]


def _declared(column: pd.Series) -> Verdict:
    """A file can only declare ranges, or identifiers, as labels. They stay what they are."""
    codes, labels = labelled(column)
    if len(labels) < 3:
        return BY_COUNT[len(labels)]
    if any(cells.midpoint(label) is not None for label in labels):
        return _judge(column)
    return _judge_words(labels, int((codes >= 0).sum()))


def _target(column: pd.Series, nominal: bool) -> Verdict:
    role, reason = verdict = _nominal(column) if nominal else _judge(column, names_count=False)
    if role == "left out":
        problem = {"constant": "it has only one value", "dates": "it holds dates"}
        raise FarmError(
            f"{column.name!r} cannot be the target: {problem.get(reason, f'it is {reason}')}."
        )
    if role == "categorical":
        return verdict
    values = as_numbers(column)
    if role == "range" or is_whole(values):
        distinct = np.count_nonzero(~np.isnan(pd.unique(values)))
        if distinct <= min(MAX_CLASSES, max(10, len(values) // 5)):
            return CATEGORICAL
    return verdict


def _judge(column: pd.Series, *, first: bool = False, names_count: bool = True) -> Verdict:
    name = column.name if names_count else "target"
    if column.dtype.kind in "mM":
        return DATES
    if column.dtype.kind == "c":
        return ("left out", "complex numbers")
    if column.dtype.kind in "fiub":
        plain = isinstance(column.dtype, np.dtype)
        return _judge_numbers(column.values if plain else as_numbers(column), name, first)
    try:
        codes, labels = labelled(column)
    except FarmError:
        return ("left out", "made of lists")
    if len(labels) < 2:
        return BY_COUNT[len(labels)]
    if 2 * sum(map(cells.is_date, labels[:200])) > len(labels[:200]):
        return DATES
    if len(labels) == 2:
        return CATEGORICAL
    counts = np.bincount(codes + 1)[1:]
    if named_as_identifier(name) and _one_each(len(labels), counts.sum()):
        return IDENTIFIER
    return _judge_quantities(column, labels, counts, first) or _judge_words(labels, counts.sum())


def _judge_numbers(values: np.ndarray, name: Hashable, first: bool) -> Verdict:
    if (count := _count_to_three(values)) < 3:
        return BY_COUNT[count]
    named, dated = named_as_identifier(name), named_as_date(name)
    if not (named or dated or (first and is_nameless(name))) or not is_whole(values):
        return NUMERIC
    known = values[np.isfinite(values)]
    if named:
        return IDENTIFIER if _one_each(len(pd.unique(known)), len(known)) else NUMERIC
    if dated:  # 20190305, or a spreadsheet's count of days
        return DATES if np.median(known) > 10_000 else NUMERIC
    return IDENTIFIER if looks_issued(known) else NUMERIC


def _judge_quantities(
    column: pd.Series, labels: list[str], counts: np.ndarray, first: bool
) -> Verdict | None:
    """The verdict on text that spells numbers or ranges, or None if it is words."""
    if all(cells.quantity(label) is None for label in labels[:1000]):
        return None
    parsed = [cells.quantity(label) for label in labels]
    values = np.array(parsed, dtype=np.float64)
    known, words = np.isfinite(values), np.array([value is None for value in parsed])
    distinct = len(np.unique(values[known]))
    ranged = any(cells.midpoint(label) is not None for label in labels)
    if (
        ranged
        and len(labels) > FEW_VALUES
        and 2 * sum(map(bool, map(cells.bounds, labels))) > counts.sum()
    ):
        return None  # 104-2291 and its like name the rows
    if words.any():
        # Stray words leave a quantity what it is, and `as_numbers` says where they are.
        if not cells.are_strays(distinct, counts[words].sum() / counts.sum()):
            return None
    elif ranged and any(label.casefold() == "none" for label in labels) and distinct <= FEW_VALUES:
        return None  # beside "1-3" and "4+", "None" is an answer
    elif distinct < 3 or (isinstance(column.dtype, pd.CategoricalDtype) and not ranged):
        return None
    elif not ranged:
        return _judge_numbers(as_numbers(column), column.name, first)
    return ("range", "") if ranged else NUMERIC


def _judge_words(labels: list[str], rows: int) -> Verdict:
    count = len(labels)
    if (count > FEW_VALUES and 2 * count > rows) or count == rows >= 10:
        spaces = np.mean([label.count(" ") for label in labels[:200]])
        return ("left out", "free text") if spaces > 1 else IDENTIFIER
    if count > MAX_CATEGORIES:
        return ("left out", f"text with more than {MAX_CATEGORIES:,} categories")
    return CATEGORICAL


def _one_each(distinct: int, rows: int) -> bool:
    """Whether values could name the rows, or patients who have several rows each."""
    return distinct > FEW_VALUES or 2 * distinct > rows


def _count_to_three(values: np.ndarray) -> int:
    """The number of distinct finite values, up to three. The first rows nearly always settle it."""
    if len({value for value in values[:16].tolist() if value - value == 0}) > 2:
        return 3
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        values = values[finite]
    if not len(values):
        return 0
    low, high = values.min(), values.max()
    return 1 if low == high else 3 if ((values > low) & (values < high)).any() else 2
