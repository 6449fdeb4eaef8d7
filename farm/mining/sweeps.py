"""The inner loops of counting, each over the live chunks of a block, written in LLVM's terms.

Numba's cache does not notice edits here or in `lanes`: delete `__pycache__` after one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from farm.mining import lanes
from farm.mining.lanes import CHUNK_BYTES, FLOATS, INTEGERS, LANES, SHORTS, intrinsic

PRODUCT, MIN, LUKASIEWICZ = range(3)
SQUARES = 3  # sums the square of each row's product, which gives an itemset's variance
BITS = 4
SHORT_MIN = 5  # of degrees in 16 bits, where 0 is `SHORT_ZERO` and 1 is the greatest
SHORT_ZERO = -(1 << 15)
# Sums in one loop. More would crowd the first-level cache, or AVX2's sixteen registers.
WIDTH = 8 if "+avx512f" in lanes.FEATURES else 6
INT32, INT64, DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
ZEROS, ONES = FLOATS([0.0] * LANES), FLOATS([1.0] * LANES)


def load(builder: Any, address: Any, place: Any) -> Any:
    return lanes.load.build(builder, builder.add(address, place))


def meet(builder: Any, kind: int, a: Any, b: Any) -> Any:
    if kind == BITS:
        return lanes.shared_bits.build(builder, a, b)
    if kind == SHORT_MIN:
        return lanes.least_shorts(builder, a, b)
    if kind == MIN:
        return lanes.minimum.build(builder, a, b)
    if kind == LUKASIEWICZ:
        shortfall = builder.fsub(ONES, a)
        return builder.fsub(lanes.maximum.build(builder, b, shortfall), shortfall)
    return builder.fmul(a, b)


def _add_meet(builder: Any, kind: int, total: Any, prefix: Any, item: Any, value: Any) -> Any:
    """Under product, for squares and for bits, the prefix has met the value already."""
    if kind in (PRODUCT, SQUARES):
        item = builder.fmul(item, item) if kind == SQUARES else item
        return lanes.multiply_add.build(builder, prefix, item, total)
    both = meet(builder, kind, prefix, item)
    if kind == BITS:
        return lanes.add_bit_counts.build(builder, total, both)
    if kind == SHORT_MIN:
        return lanes.add_shorts(builder, total, both)
    if value is None:
        return builder.fadd(total, both)
    return lanes.multiply_add.build(builder, both, value, total)


def add_totals(builder: Any, kind: int, totals: list[Any], live: Any, sums: Any) -> None:
    """Add each variable's lanes to one of the float64 numbers at `sums`."""
    found, doubles = [builder.load(own) for own in totals], ir.VectorType(DOUBLE, len(totals))
    if kind in (BITS, SHORT_MIN):
        found = [builder.bitcast(own, INTEGERS) for own in found]
    if kind == SHORT_MIN:  # each lane took two shorts from each live chunk
        short = builder.mul(builder.trunc(builder.ctpop(live), INT32), INT32(-2 * SHORT_ZERO))
        first = builder.insert_element(INTEGERS(ir.Undefined), short, INT32(0))
        found = [
            builder.add(own, lanes.shuffle(builder, first, first, [0] * LANES)) for own in found
        ]
    widen = builder.fpext if found[0].type == FLOATS else builder.sitofp
    new, cells = (
        widen(lanes.totals(builder, found), doubles),
        builder.inttoptr(sums, doubles.as_pointer()),
    )
    builder.store(builder.fadd(builder.load(cells, align=8), new), cells, align=8)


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


def live_chunks(builder: Any, kind: int, among: Any, vector_at: Callable[[Any], Any]) -> Any:
    """A mask of the chunks whose vector is not all zero."""
    live = cgutils.alloca_once_value(builder, INT64(0))
    with each_chunk(builder, among) as (chunk, place):
        vector = vector_at(place)
        if kind == SHORT_MIN:
            zeros = SHORTS([SHORT_ZERO] * SHORTS.count)
            vector = builder.xor(builder.bitcast(vector, SHORTS), zeros)
        is_live = lanes.any_set.build(builder, vector)
        bit = builder.shl(builder.zext(is_live, INT64), chunk)
        builder.store(builder.or_(builder.load(live), bit), live)
    return builder.load(live)


def write_meet(builder: Any, kind: int, factors: Sequence[Any], live: Any, out: Any) -> Any:
    """Write the t-norm of two columns in their `live` chunks, and give those still not zero."""

    def written(place: Any) -> Any:
        both = meet(builder, kind, *(load(builder, factor, place) for factor in factors))
        lanes.store.build(builder, builder.add(out, place), both)
        return both

    return live_chunks(builder, kind, live, written)


@intrinsic(prefer_literal=True)
def narrow(_: Any, kind: Any, source: Any, column: Any, live: Any, out: Any) -> Any:
    """`write_meet`, for kernels."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return write_meet(builder, kind.literal_value, arguments[1:3], *arguments[3:])

    return types.int64(kind, *[types.int64] * 4), generate


def sweep(
    builder: Any, kind: int, prefix: list[Any], value: Any, live: Any, columns: list[Any], sums: Any
) -> None:
    """Add to a sum for each of `columns`. The prefix comes as two factors; any `value` weighs."""
    totals = [cgutils.alloca_once_value(builder, ZEROS) for _ in columns]
    with builder.if_then(builder.icmp_unsigned("!=", live, INT64(0)), likely=True):
        with each_chunk(builder, live) as (_, place):
            met = meet(builder, kind, *(load(builder, factor, place) for factor in prefix))
            weights = value and load(builder, value, place)
            met = builder.fmul(met, met) if kind == SQUARES else met
            if value and kind in (PRODUCT, SQUARES, BITS):
                met = meet(builder, kind, met, weights)
            for total, column in zip(totals, columns, strict=True):
                item = load(builder, column, place)
                builder.store(
                    _add_meet(builder, kind, builder.load(total), met, item, weights), total
                )
        add_totals(builder, kind, totals, live, sums)
