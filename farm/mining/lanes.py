"""A 64-byte vector for numba kernels: 16 float32 degrees, or 512 bits.

LLVM lowers it to whatever the processor has (AVX-512, AVX2, NEON). Left to itself, numba only
vectorises contiguous loops, and counting jumps between the chunks that are not all zero.
Numba's cache does not notice edits here: delete `__pycache__` after one.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # numba's own hints count the context as an argument
LANES = 16
CHUNK_BYTES = 4 * LANES
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
WORDS = ir.VectorType(ir.IntType(64), LANES // 2)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, FLOATS)


lanes = Lanes()


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of a function that takes LLVM's builder and then LLVM values."""

    def define(build: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return build(builder, *arguments)

        typings: list[Callable[..., Any]] = [
            lambda context, a: (signature, generate),
            lambda context, a, b: (signature, generate),
            lambda context, a, b, c: (signature, generate),
            lambda context, a, b, c, d: (signature, generate),
        ]
        operation = intrinsic(typings[len(signature.args) - 1])
        operation.build = build  # for loops that are written in LLVM's terms too
        return operation

    return define


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _as_integers(builder: Any, name: str, *values: Any) -> Any:
    integers = (builder.bitcast(value, INTEGERS) for value in values)
    return builder.bitcast(_call(builder, name, *integers), FLOATS)


def _shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), LANES), picks))


@_operation(lanes(types.uintp))
def load(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, FLOATS.as_pointer()), align=4)


@_operation(types.void(types.uintp, lanes))
def store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.inttoptr(address, FLOATS.as_pointer()), align=4)


@_operation(types.void(types.uintp))
def prefetch(builder: Any, address: Any) -> None:
    """Into the second-level cache. An address that does not exist does no harm."""
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    given = [pointer, *map(ir.IntType(32), (0, 2, 1))]
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)


@_operation(lanes(types.float32))
def filled(builder: Any, value: Any) -> Any:
    first = builder.insert_element(FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


@_operation(lanes(lanes, lanes))
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_operation(lanes(lanes, lanes))
def subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b)


@_operation(lanes(lanes, lanes))
def multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


@_operation(lanes(lanes, lanes, lanes))
def multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    return _call(builder, "llvm.fmuladd.v16f32", a, b, total)


@_operation(lanes(lanes, lanes))
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """Degrees order as their bits do, and integer units are idle while floats are added."""
    return _as_integers(builder, "llvm.smin.v16i32", a, b)


@_operation(lanes(lanes, lanes))
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return _as_integers(builder, "llvm.smax.v16i32", a, b)


@_operation(lanes(lanes, lanes))
def shared_bits(builder: Any, a: Any, b: Any) -> Any:
    both = builder.and_(builder.bitcast(a, WORDS), builder.bitcast(b, WORDS))
    return builder.bitcast(both, FLOATS)


@_operation(lanes(lanes, lanes))
def add_bit_counts(builder: Any, counts: Any, bits: Any) -> Any:
    """`counts` holds integers, until `counts_as_floats` reads them."""
    ones = _call(builder, "llvm.ctpop.v8i64", builder.bitcast(bits, WORDS))
    return builder.bitcast(builder.add(builder.bitcast(counts, WORDS), ones), FLOATS)


@_operation(lanes(lanes))
def counts_as_floats(builder: Any, counts: Any) -> Any:
    return builder.sitofp(builder.bitcast(counts, INTEGERS), FLOATS)


@_operation(types.int64(lanes))
def total_count(builder: Any, counts: Any) -> Any:
    kind = ir.FunctionType(ir.IntType(64), [WORDS])
    total = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.add.v8i64")
    return builder.call(total, [builder.bitcast(counts, WORDS)])


@_operation(types.boolean(lanes))
def any_set(builder: Any, vector: Any) -> Any:
    set_lanes = builder.icmp_unsigned("!=", builder.bitcast(vector, INTEGERS), INTEGERS(None))
    mask = builder.bitcast(set_lanes, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


@_operation(types.int64(types.int64))
def lowest_bit(builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, cgutils.true_bit)


@_operation(types.UniTuple(types.float32, 4)(lanes, lanes, lanes, lanes))
def totals(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each vector's lanes. Folding them together shares the shuffles."""

    def fold(left: Any, right: Any, width: int) -> Any:
        low = [lane for lane in range(2 * LANES) if lane % (2 * width) < width]
        halves = [_shuffle(builder, left, right, [i + up for i in low]) for up in (0, width)]
        return builder.fadd(*halves)

    folded = fold(fold(a, b, 8), fold(c, d, 8), 4)
    for step in (2, 1):
        swapped = _shuffle(builder, folded, folded, [lane ^ step for lane in range(LANES)])
        folded = builder.fadd(folded, swapped)
    sums = [builder.extract_element(folded, ir.IntType(32)(4 * i)) for i in range(4)]
    return cgutils.pack_array(builder, sums)
