"""Restore the ranges that a spreadsheet took for dates: `Oct-14` was 10-14, and `03-May` 3-5."""

import re
from collections.abc import Collection
from datetime import date, timedelta

from farm.data import cells
from farm.errors import FarmError

Bounds = tuple[float, float]
SERIAL_DAYS = range(32_874, 60_000)  # how a spreadsheet counts the days from 1990 on


def restore_ranges(name: str, labels: Collection[str]) -> dict[str, str]:
    """The range behind each label that looks like a date, if the other labels are ranges."""
    ranges = list(filter(cells.is_range, labels))
    if not ranges:
        return {}
    serials = all(abs(cells.midpoint(label) or 0) < 1000 for label in ranges)
    damaged = {label: found for label in labels if (found := _readings(label, serials))}
    others = [label for label in labels if label not in damaged and cells.quantity(label) is None]
    if len(others) > len(ranges) or len(damaged) > 40:
        return {}
    known = [ends for label in ranges if (ends := cells.bounds(label))]
    known += [found[0] for found in damaged.values() if len(found) == 1]
    restored = {}
    for label, found in damaged.items():
        fitting = found if len(found) == 1 else [each for each in found if _fits(each, known)]
        if len(fitting) != 1:
            raise FarmError(
                f"a spreadsheet turned a range in column {name!r} into the date {label}, which "
                f"could have been {' or '.join(map(_spelt, found))}. Type the range back, as text."
            )
        restored[label] = _spelt(fitting[0])
    return restored


def _readings(label: str, serials: bool) -> list[Bounds]:
    """Each range that could have become this date. Whichever came first, a range ascends."""
    if serials and re.fullmatch("[0-9]{5}", label) and int(label) in SERIAL_DAYS:
        label = str(date(1899, 12, 30) + timedelta(int(label)))
    if not cells.is_date(label):
        return []
    words = re.findall(r"\d+|[^\W\d]+", re.sub(r"[T ]00:00(:00)?\S*$", "", label).casefold())
    parts = [int(word) if word.isdigit() else cells.MONTHS.get(word[:3], 0) for word in words]
    if len(parts) == 2:  # a day and a month, or a month and a year
        low, high = sorted(part % 100 for part in parts)
        return [(low, high)]
    if len(parts) != 3:
        return []
    year = parts.pop(0 if parts[0] > 31 else 2) % 100
    low, high = sorted(parts)
    # Where 10-14 is no day and month, it becomes the first of October 2014.
    return [(low, high), (high, year)] if low == 1 and high <= 12 < year else [(low, high)]


def _fits(candidate: Bounds, known: list[Bounds]) -> bool:
    low, high = candidate
    apart = all(high <= start or end <= low for start, end in known)
    return candidate in known or (low < high and apart)


def _spelt(bounds: Bounds) -> str:
    return f"{bounds[0]:g}-{bounds[1]:g}"
