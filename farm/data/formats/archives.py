"""A zip file that holds one table."""

import re
import zipfile
from typing import IO

from farm.errors import FarmError
from farm.wording import listing

ZIP = b"PK\x03\x04"
_WORKBOOK_PART = re.compile(r"xl/.*|\[Content_Types\]\.xml|mimetype")
_HIDDEN = re.compile(r"(?:.*/)?(?:\.[^/]*|__MACOSX/.*|)")  # and folders
_PAPERS = re.compile(
    r"(?:.*/)?(?:read_?me|licen[cs]e|index$).*|.*\.(?:names|md|pdf|docx?|html?)", re.I
)


def open_member(packed: IO[bytes]) -> IO[bytes] | None:
    """None for a workbook, which is a zip file too."""
    try:
        archive = zipfile.ZipFile(packed)
        if any(map(_WORKBOOK_PART.fullmatch, archive.namelist())):
            return None
        names = [name for name in archive.namelist() if not _HIDDEN.fullmatch(name)]
        tables = [name for name in names if not _PAPERS.fullmatch(name)] or names
        if len(tables) != 1:
            held = (
                f"{len(tables):,} files ({listing(tables, len(tables))})" if tables else "nothing"
            )
            raise FarmError(f"it is a zip file that holds {held}. Unpack it, and name one table.")
        return archive.open(tables[0])
    except RuntimeError as error:  # a password, or a method of packing that Python lacks
        raise FarmError(f"it cannot be unpacked ({error}).") from error
