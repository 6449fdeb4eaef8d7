"""Write a file whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from farm.errors import FarmError

FilePath = str | PathLike[str]


def check_destination(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the user's input files."""
    destination = Path(path).expanduser()
    if destination.is_dir():
        raise FarmError(f"{path} is a folder; give a file name.")
    if not destination.parent.is_dir():
        raise FarmError(f"Cannot write {path}: there is no folder {destination.parent}.")
    for source in filter(None, inputs):
        if destination.exists() and Path(source).exists() and destination.samefile(source):
            raise FarmError(f"{path} is the input; choose another name for the output.")


@contextmanager
def atomic_path(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` once it is complete."""
    check_destination(path, inputs)
    destination = Path(path).expanduser().resolve()
    try:
        with TemporaryDirectory(prefix=".farm-", dir=destination.parent) as folder:
            scratch = Path(folder, destination.name)
            yield scratch
            if destination.exists():
                shutil.copymode(destination, scratch)
            scratch.replace(destination)
    except OSError as error:
        raise FarmError(f"Cannot write {path}: {error.strerror or error}.") from error
