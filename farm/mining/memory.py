"""Room for large results."""

import numpy as np
import pyarrow as pa


def empty_array(size: int, dtype: type) -> np.ndarray:
    """Arrow's allocator reuses its pages; fresh ones from numpy cost more than filling them."""
    return np.frombuffer(pa.allocate_buffer(int(size) * np.dtype(dtype).itemsize), dtype)
