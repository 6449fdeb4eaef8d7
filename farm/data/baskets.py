"""Baskets: one a line."""

import gzip
from pathlib import Path

from farm.writing import FilePath


def read_baskets(path: FilePath) -> list[list[str]]:
    """Items are separated by commas or, in a file with none, by spaces (FIMI)."""
    raw = Path(path).read_bytes()
    text = (gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw).decode("utf-8-sig")
    delimiter = "," if "," in text else None
    return [line.split(delimiter) for line in text.splitlines()]
