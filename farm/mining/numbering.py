"""Number the items of Python's lists, which pandas takes longer to do than FARM to mine them.

The kernel calls Python's C API. It is quick because it seldom compares objects: two `str`s with
one 64-bit hash are equal, and so are two `int`s that are their own hash.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numba import types

from farm import lanes
from farm.compiling import in_place
from farm.memory import empty_array

ADDRESS, INT, VOID = types.intp, types.intc, types.void
TYPE_OFFSET = object.__basicsize__ - 8  # a bare object ends with the address of its type
PY_EQ = 2
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # spreads hashes over the buckets (Fibonacci hashing)
# The fields of a distinct item: its hash, its address, its type if the hash identifies it (or 0),
# and the next item in its bucket.
HASH, OBJECT, PLAIN_TYPE, NEXT, N_FIELDS = range(5)

_of_python: Any = types.ExternalFunction
_take_lock = _of_python("PyGILState_Ensure", INT())
_free_lock = _of_python("PyGILState_Release", VOID(INT))
_clear_error = _of_python("PyErr_Clear", VOID())
_new_list = _of_python("PySequence_List", ADDRESS(ADDRESS))
_release = _of_python("Py_DecRef", VOID(ADDRESS))
_length = _of_python("PyList_Size", ADDRESS(ADDRESS))
_get = _of_python("PyList_GetItem", ADDRESS(ADDRESS, ADDRESS))
_append = _of_python("PyList_Append", INT(ADDRESS, ADDRESS))
_hash = _of_python("PyObject_Hash", ADDRESS(ADDRESS))
_low_bits = _of_python("PyLong_AsUnsignedLongLongMask", types.int64(ADDRESS))
_compare = _of_python("PyObject_RichCompareBool", INT(ADDRESS, ADDRESS, INT))


def number_items(baskets: list[Any]) -> tuple[np.ndarray, np.ndarray, list[Hashable]]:
    """Where each basket starts, the numbers of its items, and the item that each number stands for.

    Raises TypeError if a basket is no collection, or an item cannot be hashed or compared.
    """
    size = sum(map(len, baskets))
    starts, numbers = np.zeros(len(baskets) + 1, np.int64), empty_array(size, np.int32)
    n_bits, labels = (size // 8 + 1).bit_length(), list[Hashable]()
    table = np.full(1 << n_bits, -1, np.int32), n_bits, np.empty((size, N_FIELDS), np.int64)
    objects = tuple(map(id, (baskets, labels, list, str, int)))
    if not _fill(objects, table, starts, numbers):
        raise TypeError("The baskets' items cannot be listed, hashed or compared.")
    return starts, numbers[: starts[-1]], labels


@in_place
def _fill(objects: Any, table: Any, starts: np.ndarray, numbers: np.ndarray) -> bool:
    """Tell whether every call to Python succeeded."""
    (baskets, labels, list_type, str_type, int_type), (buckets, n_bits, known) = objects, table
    lock, n, n_known, is_sound = _take_lock(), 0, 0, True
    for row in range(len(starts) - 1):
        given = _get(baskets, row)
        basket = given if lanes.word(given + TYPE_OFFSET) == list_type else _new_list(given)
        is_sound = basket != 0 and n + _length(basket) <= len(numbers)
        for place in range(_length(basket) if is_sound else 0):
            item = _get(basket, place)
            code = _hash(item) if item else -1
            if code == -1:
                is_sound = False
                break
            kind = lanes.word(item + TYPE_OFFSET)
            is_plain = kind == str_type or (kind == int_type and _low_bits(item) == code)
            bucket = np.uint64(code) * GOLDEN >> np.uint64(64 - n_bits)
            number, is_equal = buckets[bucket], 0
            while number >= 0:
                at = np.uint32(number)
                if known[at, HASH] == code:
                    is_alike = is_plain and known[at, PLAIN_TYPE] == kind
                    is_equal = 1 if is_alike else _compare(known[at, OBJECT], item, PY_EQ)
                    if is_equal:
                        break
                number = known[at, NEXT]
            if is_equal < 0 or (number < 0 and _append(labels, item) < 0):
                is_sound = False
                break
            if number < 0:
                known[n_known, HASH], known[n_known, OBJECT] = code, item
                known[n_known, PLAIN_TYPE] = kind if is_plain else 0
                known[n_known, NEXT], number = buckets[bucket], n_known
                buckets[bucket], n_known = number, n_known + 1
            numbers[np.uint64(n)] = number
            n += 1
        starts[row + 1] = n
        if basket != given:
            _release(basket)
        if not is_sound:
            _clear_error()
            break
    _free_lock(lock)
    return is_sound
