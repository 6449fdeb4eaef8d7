"""What the library tells the user beside its results: notices and progress."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("farm")

# Called with (what is being done, steps done, steps in all). The command draws a bar from it.
progress_listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar(
    "progress_listener", default=None
)
QUIET_SECONDS = 1.5  # work shorter than this shows no progress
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


@contextmanager
def showing_progress() -> Iterator[None]:
    """Decorate a long call with this: in a terminal or a notebook, one line says how far it is."""
    if progress_listener.get() or not (
        "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    ):
        yield
        return
    shown, due = "", time.monotonic() + QUIET_SECONDS

    def show(task: str, done: int, total: int) -> None:
        nonlocal shown, due
        if time.monotonic() >= due:
            text, due = task + (f": {done / total:.0%}" if total else ""), time.monotonic() + 0.2
            print(f"\r{text:{len(shown)}}", end="", file=sys.stderr, flush=True)
            shown = text

    token = progress_listener.set(show)
    try:
        yield
    finally:
        progress_listener.reset(token)
        if shown:
            print(f"\r{'':{len(shown)}}\r", end="", file=sys.stderr, flush=True)
