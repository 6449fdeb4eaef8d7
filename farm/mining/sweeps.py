"""The inner loops of counting, each over the live chunks of a block, written in LLVM's terms.

A loop holds each of its sums in a register, so there is one for every number of sums. Python
writes them out here in a moment, where numba would type and optimise each for a tenth of a second.
Numba's cache does not notice edits here or in `lanes`: delete `__pycache__` after one.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features

from farm.compiling import callback
from farm.mining import lanes
from farm.mining.lanes import CHUNK_BYTES, FLOATS, intrinsic

PRODUCT, MIN, LUKASIEWICZ = range(3)
SQUARES = 3  # sums the square of each row's product, which gives an itemset's variance
BITS = 4
_FEATURES = config.CPU_FEATURES or get_host_cpu_features()  # type: ignore[attr-defined]
# Sums in one loop. More would crowd the first-level cache, or AVX2's sixteen registers.
WIDTH = 8 if "+avx512f" in _FEATURES else 6
INT32, INT64 = ir.IntType(32), ir.IntType(64)
ZEROS, ONES = FLOATS([0.0] * lanes.LANES), FLOATS([1.0] * lanes.LANES)


def load(builder: Any, address: Any, place: Any) -> Any:
    return lanes.load.build(builder, builder.add(address, place))


def meet(builder: Any, kind: int, a: Any, b: Any) -> Any:
    if kind == BITS:
        return lanes.shared_bits.build(builder, a, b)
    if kind == MIN:
        return lanes.minimum.build(builder, a, b)
    if kind == LUKASIEWICZ:
        shortfall = builder.fsub(ONES, a)
        return builder.fsub(lanes.maximum.build(builder, b, shortfall), shortfall)
    return builder.fmul(a, b)


def _add_meet(builder: Any, kind: int, total: Any, prefix: Any, item: Any, value: Any) -> Any:
    """Under product and for bits, the prefix has met the value already."""
    if kind == PRODUCT:
        return lanes.multiply_add.build(builder, prefix, item, total)
    both = meet(builder, kind, prefix, item)
    if kind == BITS:
        return lanes.add_bit_counts.build(builder, total, both)
    both = builder.fmul(both, both) if kind == SQUARES else both
    if value is None:
        return builder.fadd(total, both)
    return lanes.multiply_add.build(builder, both, value, total)


def _element(builder: Any, address: Any, of: Any, i: int) -> Any:
    return builder.gep(builder.inttoptr(address, of.as_pointer()), [INT64(i)])


def add_totals(builder: Any, kind: int, totals: list[Any], sums: Any) -> None:
    """Add each variable's lanes to one of the float64 numbers at `sums`."""
    found = [builder.load(total) for total in totals]
    if kind == BITS:
        found = [lanes.counts_as_floats.build(builder, counts) for counts in found]
    for start in range(0, len(found), 4):
        four = lanes.totals.build(builder, *(found + found[-1:] * 3)[start : start + 4])
        for i in range(start, min(start + 4, len(found))):
            total = builder.fpext(builder.extract_value(four, i - start), ir.DoubleType())
            cell = _element(builder, sums, ir.DoubleType(), i)
            builder.store(builder.fadd(builder.load(cell), total), cell)


@contextmanager
def each_chunk(builder: Any, live: Any) -> Iterator[tuple[Any, Any]]:
    """A loop over the set bits of `live`. Gives a chunk's number and its place in a column."""
    left = cgutils.alloca_once_value(builder, live)
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(builder.icmp_unsigned("!=", live, INT64(0)), body, after)
    builder.position_at_end(body)
    mask = builder.load(left)
    chunk = builder.cttz(mask, cgutils.true_bit)
    yield chunk, builder.mul(chunk, INT64(CHUNK_BYTES))
    builder.store(rest := builder.and_(mask, builder.sub(mask, INT64(1))), left)
    builder.cbranch(builder.icmp_unsigned("!=", rest, INT64(0)), body, after)
    builder.position_at_end(after)


def _cases(builder: Any, number: Any, cases: Sequence[int]) -> Iterator[int]:
    """What the caller builds for each case runs if `number` equals it. The last is the default."""
    *blocks, after = (builder.append_basic_block() for _ in range(len(cases) + 1))
    switch = builder.switch(number, blocks[-1])
    for case, block in zip(cases, blocks, strict=True):
        switch.add_case(INT64(case), block)
        builder.position_at_end(block)
        yield case
        builder.branch(after)
    builder.position_at_end(after)


@intrinsic
def narrow(_: Any, kind: Any, source: Any, column: Any, live: Any, out: Any) -> Any:
    """Write the t-norm of two columns in their `live` chunks, and give those still not zero."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        kind, source, column, live, out = arguments
        still_live = cgutils.alloca_once_value(builder, INT64(0))
        for own in _cases(builder, kind, (MIN, LUKASIEWICZ, BITS, PRODUCT)):
            with each_chunk(builder, live) as (chunk, place):
                both = meet(
                    builder, own, load(builder, source, place), load(builder, column, place)
                )
                lanes.store.build(builder, builder.add(out, place), both)
                bit = builder.shl(builder.zext(lanes.any_set.build(builder, both), INT64), chunk)
                builder.store(builder.or_(builder.load(still_live), bit), still_live)
        return builder.load(still_live)

    return types.int64(*[types.int64] * 5), generate


@intrinsic
def sweep(_: Any, address: Any, prefix: Any, extensions: Any) -> Any:
    """Add to the sums of up to `WIDTH` extensions of a prefix, by the `sweeper` at `address`.

    `prefix` is (one factor, the other, the value, live chunks). `extensions` is (the block, its
    stride, their items, their sums, their number). All but sizes and masks are addresses.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        given = [own for part in arguments[1:] for own in cgutils.unpack_tuple(builder, part)]
        # As arguments, most would cross the stack twice, and stall on the way.
        frame = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, given))
        function = builder.inttoptr(
            arguments[0], ir.FunctionType(ir.VoidType(), [INT64]).as_pointer()
        )
        builder.call(function, [builder.ptrtoint(frame, INT64)])

    parts = types.UniTuple(types.int64, 4), types.UniTuple(types.int64, 5)
    return types.void(types.int64, *parts), generate


@cache
def sweeper(kind: int, weighed: int) -> Any:
    """The loops for one t-norm, with or without a value. Only those in use compile."""

    def loops(frame: int) -> None:
        _loops(kind, weighed, frame)

    loops.__qualname__ = f"loops_{kind}_{weighed}"  # which names its cache file
    return callback(loops)


@intrinsic(prefer_literal=True)
def _loops(_: Any, kind: Any, weighed: Any, frame: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        *rest, number = (builder.load(_element(builder, arguments[2], INT64, i)) for i in range(9))
        for width in _cases(builder, number, range(1, WIDTH + 1)):
            _loop(builder, kind.literal_value, weighed.literal_value, width, rest)

    return types.void(kind, weighed, frame), generate


def _loop(builder: Any, kind: int, weighed: int, width: int, given: Any) -> None:
    left, right, values, live, block, stride, items, sums = given
    own = (
        builder.sext(builder.load(_element(builder, items, INT32, i)), INT64) for i in range(width)
    )
    columns = [builder.add(block, builder.mul(item, stride)) for item in own]
    totals = [cgutils.alloca_once_value(builder, ZEROS) for _ in columns]
    with each_chunk(builder, live) as (_, place):
        met = meet(builder, kind, load(builder, left, place), load(builder, right, place))
        value = load(builder, values, place) if weighed else None
        if weighed and kind in (PRODUCT, BITS):
            met = meet(builder, kind, met, value)
        for total, column in zip(totals, columns, strict=True):
            item = load(builder, column, place)
            builder.store(_add_meet(builder, kind, builder.load(total), met, item, value), total)
    add_totals(builder, kind, totals, sums)
