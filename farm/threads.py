"""Run serial kernels side by side. Numba's own `prange` is not repeatable, nor safe to fork."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from numbers import Integral
from typing import TypeVar

import numba

from farm.errors import FarmError

Task = TypeVar("Task")
Result = TypeVar("Result")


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
    return ThreadPoolExecutor(threads, thread_name_prefix="farm")


def in_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `work(task)` in order. Keep tasks short: Ctrl-C waits for those under way.

    The caller works too, and does not sleep: waking an idle core can take longer than a task.
    That also lets `work` ask for threads itself without a deadlock.
    """
    threads = thread_count(n_jobs)
    if threads == 1 or len(tasks) <= 1:
        yield from map(work, tasks)
        return
    pool, waiting = _pool(threads - 1, os.getpid()), iter(tasks)
    pending: deque[tuple[Task, Future[Result]]] = deque()
    try:
        while True:
            room = 4 * threads - len(pending)  # bounds the memory of results not yet taken
            pending.extend((task, pool.submit(work, task)) for task in islice(waiting, room))
            if not pending:
                return
            for at, (task, future) in enumerate(list(pending)):
                if pending[0][1].done():
                    break
                if future.cancel():
                    pending[at] = task, Future()
                    pending[at][1].set_result(work(task))
            yield pending.popleft()[1].result()
    finally:
        for _, future in pending:
            future.cancel()


def run_all(work: Callable[[Task], object], tasks: Iterable[Task], n_jobs: int | None) -> None:
    """Do every task, for what it writes in place."""
    deque(in_threads(work, list(tasks), n_jobs), maxlen=0)


def even_slices(total: int, most: int) -> list[slice]:
    """Cut `range(total)` into the fewest near-equal slices of at most `most`."""
    count = -(-total // most)
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]
