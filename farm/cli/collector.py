"""Keep the garbage collector from searching modules, which last as long as the command."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Import large libraries inside this. It saves a sixth of a small report's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
