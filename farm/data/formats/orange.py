"""Orange's headers, in any text file or workbook: three rows, or names such as `cD#y`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from farm.data.formats.layout import Layout, filled, unique_names
from farm.data.formats.source import Row, Source

KINDS = {
    **dict.fromkeys(["", "c", "continuous", "n", "numeric"], "number"),
    **dict.fromkeys(["d", "discrete", "categorical", "s", "string", "text"], "text"),
    **dict.fromkeys(["t", "time"], "date"),
}
FLAGS = {"c", "class", "i", "ignore", "m", "meta", "w", "weight"}
_TELLING = {"continuous", "discrete", "class", "meta", "ignore"}
_PREFIXED = re.compile(r"([cmiw][CDST]?|[CDST][cmiw]?)#(\S.*)")


@dataclass(frozen=True)
class OrangeHeader:
    layout: Layout
    types: Sequence[str]
    flags: Sequence[set[str]]

    def declare(self, source: Source) -> None:
        for at, (kind, flags) in enumerate(zip(self.types, self.flags, strict=True)):
            letters = {flag[0] for flag in flags}
            if KINDS.get(kind) != "number":
                source.declare(at, () if kind in KINDS else _words(kind))
            if letters & {"i", "m"}:
                source.leave_out(at, "marked so in the file")
            elif "w" in letters:
                source.declare_weight(at)
            elif "c" in letters:
                source.attrs.setdefault("target", source.names[at])
            elif KINDS.get(kind) == "date":
                source.leave_out(at, "dates")


def orange_header(rows: Sequence[Row], file_name: str) -> OrangeHeader | None:
    if len(rows) < 2 or len(rows[0]) < 2:
        return None
    return _three_rows(rows, ".tab" in file_name.lower()) or _one_row(rows[0])


def _three_rows(rows: Sequence[Row], named_so: bool) -> OrangeHeader | None:
    """A workbook gives no blank row, so there the row of flags may be absent."""
    names = rows[0]
    if not all(kind in KINDS or " " in kind for kind in map(str.strip, rows[1])):  # or labels
        return None
    types, marks = (
        ([cell.strip() for cell in row] + [""] * len(names))[: len(names)]
        for row in [*rows[1:3], []][:2]
    )
    flags = [{flag for flag in _words(mark) if "=" not in flag} for mark in marks]
    if not (has_flags := set().union(*flags) <= FLAGS):
        flags = [set() for _ in names]
    # Words such as "continuous" are data if the rows below have them too.
    telling = _TELLING.intersection(set(types).union(*flags)).difference(*rows[2 + has_flags :])
    if not (telling or (named_so and has_flags and filled(types))):
        return None
    return OrangeHeader(_layout(names, 2 + has_flags), types, flags)


def _one_row(given: Row) -> OrangeHeader | None:
    found = [_PREFIXED.fullmatch(name.strip()) if "#" in name else None for name in given]
    if not any(found):
        return None
    names = [parts[2] if parts else name for parts, name in zip(found, given, strict=True)]
    prefixes = [parts[1] if parts else "" for parts in found]
    types = ["".join(filter(str.isupper, prefix)).lower() for prefix in prefixes]
    return OrangeHeader(_layout(names, 1), types, [set(filter(str.islower, p)) for p in prefixes])


def _layout(names: Row, start: int) -> Layout:
    notices: list[str] = []
    spare = {at for at, name in enumerate(names) if not name.strip()}
    return Layout(unique_names(names, notices), start, spare, notices)


def _words(cell: str) -> list[str]:
    """Split at spaces, except those after a backslash."""
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) ", cell) if word]
