"""The one way in which FARM compiles a function."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
INTERPRETED_VALUES = 50_000  # Python loops over these in about the time that compiling takes
# A wrapper that nothing calls would only add to the time of a first run.
_LEAN: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, to run without the GIL, and keep the result on disk."""
    compiled: Any = numba.njit(function, nogil=True, **_LEAN, **options)
    compiled.compile = without_collecting()(compiled.compile)
    _keep_on_disk(compiled, function)
    return cast(Function, compiled)


def in_place(function: Function) -> Function:
    """A kernel that neither makes nor returns an array. It compiles sooner."""
    return kernel(function, _nrt=False)


def once_worthwhile(function: Function) -> Function:
    """An `in_place` kernel of plain arithmetic, which Python runs itself on a small table.

    It is compiled once the lengths of its first argument add up to `INTERPRETED_VALUES`, or at
    once if it is in numba's cache.
    """
    compiled: Any = in_place(function)
    values_left: int | None = None

    @wraps(function)
    def run(*arguments: Any) -> Any:
        nonlocal values_left
        if values_left is None:
            folder = compiled.stats.cache_path
            is_kept = folder and any(Path(folder).glob(f"*.{function.__name__}-*.nbi"))
            values_left = 0 if is_kept else INTERPRETED_VALUES
        values_left -= len(arguments[0])
        if values_left <= 0:
            return compiled(*arguments)
        with np.errstate(all="ignore"):
            return function(*arguments)

    return cast(Function, run)


def part(function: Function) -> Function:
    """A helper for a kernel that is compiled `once_worthwhile`. Until then, Python runs it too."""
    return cast(Function, register_jitable(_nrt=False, **_LEAN)(function))


def inlined(function: Function) -> Function:
    """A helper for kernels. Numba's cache watches only their file, and not this helper's."""
    options: dict[str, Any] = {**_LEAN, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(function, **options))


def callback(function: Callable[[int], None]) -> Any:
    """A function of one integer, compiled now. Its `ctypes` runs it without the GIL."""
    compiled = CFunc(function, ((numba.int64,), numba.void), locals={}, options={"_nrt": False})
    _keep_on_disk(compiled, function)
    with without_collecting():
        compiled.compile()
    return compiled


class _OptionalCache(FunctionCache):
    """Numba's cache, except that a full disk or quota only means compiling again next time."""

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            # The index is written first, and might now name a file of an older version's code.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def _keep_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    with suppress(RuntimeError):  # where nothing is writable, each process compiles for itself
        compiled._cache = _OptionalCache(function)  # as `enable_caching` does with numba's class


@contextmanager
def without_collecting() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for cycles is a sixth of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
