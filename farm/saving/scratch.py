"""A folder for a file that is being written, which goes however the writing ends."""

import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

# These end no process, cannot be caught, or come from a fault that no handler can return from.
_NOT_ENDING = "CHLD CONT URG WINCH INFO TSTP TTIN TTOU STOP KILL SEGV BUS FPE ILL"
ENDING_SIGNALS = signal.valid_signals() - {
    getattr(signal, f"SIG{name}", None) for name in _NOT_ENDING.split()
}


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Not `mkdtemp`: on Windows, a file that is moved out of one keeps its owner-only access."""
    folder = parent / f".farm-{secrets.token_hex(6)}"
    remove = partial(shutil.rmtree, folder, ignore_errors=True)
    with _before_any_ending(remove):
        try:
            folder.mkdir()
            with suppress(OSError):  # some shares have no modes
                folder.chmod(folder.stat().st_mode & 0o7700)
            yield folder
        finally:
            remove()


@contextmanager
def _before_any_ending(clean_up: Callable[[], object]) -> Iterator[None]:
    """The process still ends by its signal. A program's own handlers stay as they are."""

    def end(number: int, _: object) -> None:
        clean_up()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    allowed = threading.current_thread() is threading.main_thread()
    caught = [n for n in ENDING_SIGNALS if allowed and signal.getsignal(n) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
