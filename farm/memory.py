"""Large arrays from Arrow's pool, which reuses their pages; and fewer searches for cycles."""

import gc
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

FEW_VALUES, HUGE_BYTES = 1 << 12, 1 << 27
OBJECTS_A_COLLECTION = 100_000
Shape = int | tuple[int, ...]


def empty_array(shape: Shape, dtype: type) -> np.ndarray:
    """`np.empty` from the pool. Faulting in fresh pages costs more than filling them does."""
    if (size := _size(shape)) < FEW_VALUES:
        return np.empty(shape, dtype)
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(dtype).itemsize), dtype).reshape(shape)


def room_for(shape: Shape, dtype: type, reused: bool) -> np.ndarray:
    """From the pool if it is `reused` or huge. The pool would keep other sizes, unused."""
    is_huge = _size(shape) * np.dtype(dtype).itemsize >= HUGE_BYTES
    return empty_array(shape, dtype) if reused or is_huge else np.empty(shape, dtype)


def joined(parts: Sequence[np.ndarray], axis: int = 0) -> np.ndarray:
    """`np.concatenate`, into the pool's pages."""
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    return np.concatenate(parts, axis, out=empty_array(tuple(shape), parts[0].dtype.type))


def taken(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`values[..., places]`, into the pool's pages."""
    room = empty_array((*values.shape[:-1], len(places)), values.dtype.type)
    return values.take(places, -1, room, "wrap")


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """For work that refits many times. On a wide table, collecting would be a sixth of it."""
    usual = gc.get_threshold()[0]
    if is_frequent := 0 < usual < OBJECTS_A_COLLECTION:
        gc.set_threshold(OBJECTS_A_COLLECTION)
    try:
        yield
    finally:
        if is_frequent:  # otherwise an outer call, or another thread's, restores it
            gc.set_threshold(usual)


def _size(shape: Shape) -> int:
    return int(math.prod(shape) if isinstance(shape, tuple) else shape)
