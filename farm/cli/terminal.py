"""Results go to standard output; notices and progress go to standard error."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.table import Table

from farm.notices import QUIET_SECONDS, logger, progress_listener
from farm.wording import printable as printable

LINE_SECONDS = 5.0  # between progress lines, where there is no terminal to redraw


def console(stderr: bool = False) -> Console:
    """One that prints users' text as it is, and never as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain_table(*left: str, right: tuple[str, ...] = (), **options: Any) -> Table:
    """A table with text columns and then number columns, in the style of every command."""
    table = Table(
        box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0), **options
    )
    for header in left:
        table.add_column(printable(header), overflow="fold")
    for header in right:
        table.add_column(printable(header), justify="right", no_wrap=True)
    return table


class _Reporter(logging.Handler, event.Listener):
    """Shows notices, progress, and that numba is compiling."""

    def __init__(self) -> None:
        super().__init__()
        self.errors = console(stderr=True)
        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
        )
        self.bar = Progress(*columns, console=self.errors, transient=True, redirect_stdout=False)
        self.task = self.bar.add_task("Working")
        self.doing = "Working"
        self.finished = threading.Event()
        self.said_compiling = False

    def emit(self, record: logging.LogRecord) -> None:
        self.errors.print(printable(record.getMessage()), soft_wrap=not self.errors.is_terminal)

    def on_start(self, _: Any) -> None:
        if not self.said_compiling:
            self.said_compiling = True
            logger.warning("Compiling for this machine. Later runs start at once.")

    def on_end(self, _: Any) -> None:
        """Nothing to say."""

    def note(self, task: str, done: int, total: int) -> None:
        if done == total != 0:  # what follows may report nothing
            task, done, total = "Working", 0, 0
        amount = f": {done / total:.0%}" if total else ""
        self.doing = printable(task) + amount
        self.bar.update(self.task, description=printable(task), completed=done, total=total or 1)

    def show_until_finished(self) -> None:
        """On a thread of its own, so that work which reports nothing is seen to go on too."""
        if self.finished.wait(QUIET_SECONDS):
            return
        if self.errors.is_terminal:
            with self.bar:
                self.finished.wait()
            return
        self.errors.print(self.doing)
        while not self.finished.wait(LINE_SECONDS):
            self.errors.print(self.doing)


@contextmanager
def reporting() -> Iterator[None]:
    """Wrap a command's work in this, and print its results after it."""
    reporter = _Reporter()
    display = threading.Thread(target=reporter.show_until_finished, daemon=True)
    logger.addHandler(reporter)
    token = progress_listener.set(reporter.note)
    display.start()
    try:
        with event.install_listener("numba:compile", reporter):
            yield
    finally:
        reporter.finished.set()
        display.join()
        progress_listener.reset(token)
        logger.removeHandler(reporter)
