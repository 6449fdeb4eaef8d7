"""Room for large results."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

FEW_VALUES, HUGE_BYTES = 1 << 12, 1 << 27


def empty_array(size: int, dtype: type) -> np.ndarray:
    """Arrow's allocator reuses its pages; fresh ones from numpy cost more than filling them."""
    if size < FEW_VALUES:
        return np.empty(int(size), dtype)
    return np.frombuffer(pa.allocate_buffer(int(size) * np.dtype(dtype).itemsize), dtype)


def joined(parts: Sequence[np.ndarray], axis: int = 0) -> np.ndarray:
    """`np.concatenate`, into such pages."""
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    room = empty_array(math.prod(shape), parts[0].dtype.type).reshape(shape)
    return np.concatenate(parts, axis, out=room)


def taken(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`values[..., places]`, into such pages."""
    shape = *values.shape[:-1], len(places)
    room = empty_array(math.prod(shape), values.dtype.type).reshape(shape)
    return values.take(places, -1, room, "wrap")


def room_for(size: int, dtype: type, reused: bool) -> np.ndarray:
    """From the pool if it is `reused` or huge. The pool would only hoard what lies between."""
    is_huge = size * np.dtype(dtype).itemsize >= HUGE_BYTES
    return empty_array(size, dtype) if reused or is_huge else np.empty(size, dtype)
