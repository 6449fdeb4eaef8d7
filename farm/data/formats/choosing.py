"""Tell the format from the content, since a workbook is often named .csv."""

import re

from farm.data.formats.arff import open_arff
from farm.data.formats.delimited import open_delimited
from farm.data.formats.source import Options, Source
from farm.data.formats.statistical import open_statistical, package_of
from farm.data.formats.unpacking import Input
from farm.errors import FarmError
from farm.saving.atomic import FilePath, expanded

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET = (b"PAR1\x15", b"PAR1\0")
FOREIGN = {
    b"RDX2\n": "an R file",
    b"RDX3\n": "an R file",
    b"%PDF": "a PDF file",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
    b'{"': "JSON",
    b"[{": "JSON",
    b"version https://git-lfs": "a Git LFS pointer",
}


def is_plain_text(file: Input) -> bool:
    arff = re.search(rb"(?im)^\s?@attribute\s", file.head)
    return not (file.head.startswith(WORKBOOKS + PARQUET) or package_of(file) or arff)


def open_source(path: FilePath, options: Options, opened: Input | None = None) -> Source:
    """The libraries for workbooks and Parquet are imported only for such a file."""
    if path != "-" and (folder := expanded(path)).is_dir():
        from farm.data.formats.parquet import open_folder

        return open_folder(folder)
    file = opened or Input(path, options.encoding)
    if file.head.startswith(WORKBOOKS):
        from farm.data.formats.workbooks import open_workbook

        return open_workbook(file, options)
    if options.sheet is not None:
        raise FarmError("it is not a workbook, so it has no sheets.")
    if file.head.startswith(PARQUET):
        from farm.data.formats.parquet import open_parquet

        return open_parquet(file)
    for signature, kind in FOREIGN.items():
        if file.head.startswith(signature) and not options.delimiter:
            raise FarmError(f"it is {kind}. Save the table as CSV, Excel or Parquet.")
    return (
        open_statistical(file, options) or open_arff(file, options) or open_delimited(file, options)
    )
