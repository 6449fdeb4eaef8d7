"""What the library tells the user beside its results: notices and progress."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("farm")

# Called with (what is being done, steps done, steps in all). The command draws a bar from it.
progress_listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar(
    "progress_listener", default=None
)
_muted = ContextVar("muted", default=False)


def notice(message: str) -> None:
    """Say something that the user should know, on standard error unless logging is set up."""
    if not _muted.get():
        logger.warning(message)


def progress(task: str, done: int, total: int) -> None:
    if (listener := progress_listener.get()) and not _muted.get():
        listener(task, done, total)


@contextmanager
def muted() -> Iterator[None]:
    """Silence work that is repeated, such as a fold or a resample."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)
