"""Columns that say only whether something is present: ticks, and true or false."""

from collections.abc import Iterable, Mapping

from farm.data.cells import MISSING

NO, YES = "no", "yes"
MARKS = frozenset({"1", "x", "yes", "y", "true", "t", "checked", "✓", "✔", "☑", "☒"})
NO_MARKS = frozenset({"0", "no", "n", "false", "f", "unchecked", "☐"})


def are_flags(labels: Iterable[str]) -> bool:
    return all(label.casefold() in MARKS or label.casefold() in NO_MARKS for label in labels)


def is_ticked(counts: Mapping[str, float], rows: float) -> bool:
    """Whether one mark stands beside enough blanks that they mean no, and are not mere gaps."""
    marked = {label.casefold() for label in counts} <= MARKS
    return marked and 0 < sum(counts.values()) <= 0.9 * rows


def answer(label: str) -> str:
    """What a cell of a tick column says."""
    folded = label.casefold()
    return YES if folded in MARKS else NO if folded in NO_MARKS or folded in MISSING else label
