"""What every format gives to the reader, and what the user can tell it."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from farm.errors import FarmError, check_choice, check_count

Row: TypeAlias = Sequence[str]
Column: TypeAlias = np.ndarray | pa.DictionaryArray  # numbers, or text as the file has it
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class Options:
    """The keywords of `read_table`. None leaves the matter to the reader."""

    sheet: str | int | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Iterable[object] = ()
    learnt_decimal: str | None = None  # of the training table; it settles what this file does not

    def __post_init__(self) -> None:
        check_count("skip_rows", self.skip_rows, least=0, optional=True)
        if self.header not in (None, True, False) or type(self.header) is int:
            raise FarmError(f"header must be True, False or None, not {self.header!r}.")
        if self.decimal is not None:
            check_choice("decimal", self.decimal, [".", ","])
        if self.delimiter is not None:
            mark = self.delimiter = DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if not (len(mark) == 1 and mark.isascii()) or mark in '"\r\n\0':
                raise FarmError(f"The delimiter must be one character, or tab, not {mark!r}.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise FarmError(f"There is no text encoding {self.encoding!r}; try cp1252.") from None
        one = isinstance(self.missing, str) or not isinstance(self.missing, Iterable)
        spellings = [self.missing] if one else self.missing
        self.missing = frozenset(str(text).strip() for text in spellings if text is not None)


@dataclass
class Block:
    """Consecutive rows."""

    columns: list[Column]
    done: float  # the share of the file that has been read


@dataclass
class Source:
    names: list[str]
    # Reads the file from its start. A format may learn on the way that a column is not all
    # numbers. It then adds the column to `text`, and gives it as text from there on.
    blocks: Callable[[], Iterator[Block]]
    text: set[int]
    # Set where the format declares its types, and can give only the `text` columns, in order.
    text_blocks: Callable[[], Iterator[Block]] | None = None
    # Like `blocks`, for runs of rows that other processes can read for themselves.
    shards: Sequence[Callable[[], Iterator[Block]]] = ()
    rows: int | None = None  # where the format states it
    decimal: str | None = None  # the decimal mark that the first rows show, or the format has
    usual_decimal: str | None = "."  # what 1.234 has, failing other evidence
    verbatim: set[int] = field(default_factory=set)  # declared text, whose labels are not mended
    spare: set[int] = field(default_factory=set)  # unnamed columns, dropped if they are empty
    attrs: dict[str, Any] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
