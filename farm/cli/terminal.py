"""Results go to standard output; notices and progress go to standard error."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich import box
from rich.console import Console, Group
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text as RichText

from farm.notices import QUIET_SECONDS, logger, progress_listener
from farm.render import Bold, Document, Faint, Grid, Lines, Text
from farm.wording import printable

LINE_SECONDS = 5.0  # between progress lines, where there is no terminal to redraw


def console(stderr: bool = False) -> Console:
    """One that prints users' text as it is, and never as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def show(document: Document) -> None:
    parts: list[Any] = []
    for section in filter(None, document):
        parts += ["", *(_table(p) if isinstance(p, Grid) else _styled(p) for p in section)]
    console().print(Group(*parts[1:]))


def _styled(text: Text) -> RichText:
    if isinstance(text, str):
        return RichText(printable(text), {Bold: "bold", Faint: "dim"}.get(type(text), ""))
    return RichText("\n" if isinstance(text, Lines) else "").join(map(_styled, text))


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    texts: dict[str, Any] = {"overflow": "fold"}
    numbers: dict[str, Any] = {"justify": "right", "no_wrap": True}
    for headers, style in (grid.left, texts), (grid.right, numbers), (grid.last, texts):
        for header in headers:
            table.add_column(
                printable(header), max_width=grid.widths.get(len(table.columns)), **style
            )
    if grid.stretch is not None:
        table.expand, table.columns[grid.stretch].ratio = True, 1
    for row in grid.rows:
        table.add_row(*map(_styled, row))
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
            logger.warning("Compiling for this machine. Later runs of this kind start at once.")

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
