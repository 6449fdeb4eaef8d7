"""Columns that say only whether something is present: ticks, and true or false."""

from collections.abc import Iterable

MARKS = frozenset({"1", "x", "yes", "y", "true", "t", "checked", "✓", "✔", "☑", "☒"})
NO_MARKS = frozenset({"0", "no", "n", "false", "f", "unchecked", "☐"})


def are_flags(labels: Iterable[str]) -> bool:
    return all(label.casefold() in MARKS or label.casefold() in NO_MARKS for label in labels)
