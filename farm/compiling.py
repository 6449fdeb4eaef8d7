"""The one way in which FARM compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, to run without the GIL, and keep the result on disk."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # where nothing is writable, each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A helper for kernels. Keep it in their file: numba's cache watches only that one."""
    return cast(Function, numba.njit(function, error_model="numpy", forceinline=True))
