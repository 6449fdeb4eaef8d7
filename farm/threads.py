"""Run serial kernels side by side. Numba's own `prange` is not repeatable, nor safe to fork."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from itertools import islice
from numbers import Integral
from threading import current_thread
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

from farm.errors import FarmError

Task = TypeVar("Task")
Result = TypeVar("Result")
_WORKER = "farm-worker"


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: -1 is every core, -2 all but one, None is one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise FarmError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    cores = int(numba.config.NUMBA_NUM_THREADS)  # joblib lowers this inside its workers
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)


def in_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `work(task)` in order. Keep tasks short: Ctrl-C waits for those under way."""
    threads = thread_count(n_jobs)
    # A worker that waited for its own pool would wait for ever.
    if threads == 1 or len(tasks) <= 1 or current_thread().name.startswith(_WORKER):
        yield from map(work, tasks)
        return
    started = (_pool(threads, os.getpid()).submit(work, task) for task in tasks)
    pending = deque(islice(started, 4 * threads))  # bounds the memory of results not yet taken
    try:
        while pending:
            yield pending.popleft().result()
            pending.extend(islice(started, 1))
    finally:
        for future in pending:
            future.cancel()


def run_all(work: Callable[[Task], object], tasks: Iterable[Task], n_jobs: int | None) -> None:
    """Do every task, for what it writes in place."""
    deque(in_threads(work, list(tasks), n_jobs), maxlen=0)


def even_slices(total: int, most: int, n_jobs: int = 1) -> list[slice]:
    """Cut `range(total)` into the fewest near-equal slices of at most `most`.

    Where there are more of them than threads, each thread gets as many.
    """
    count = -(-total // most)
    if n_jobs != 1 and count > (threads := thread_count(n_jobs)):
        count = min(count + -count % threads, total)
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def serial_algebra() -> AbstractContextManager[Any]:
    """The matrices are small: threads would slow them, and make sums depend on the machine."""
    return _libraries().limit(limits=1, user_api="blas")


def one_ahead(items: Iterator[Result], n_jobs: int | None) -> Iterator[Result]:
    """Make the next item, which is not None, in another thread while the caller uses the last."""
    if thread_count(n_jobs) == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as maker:

        def start() -> Future[Result | None]:
            return maker.submit(copy_context().run, lambda: next(items, None))

        coming = start()
        while (item := coming.result()) is not None:
            coming = start()
            yield item
