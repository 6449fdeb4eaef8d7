"""A 64-byte vector for numba kernels: 16 float32 degrees, 32 in int16, or 512 bits.

LLVM lowers it to whatever the processor has (AVX-512, AVX2, NEON). Left to itself, numba only
vectorises contiguous loops, and counting jumps between the chunks that are not all zero.
Numba's cache does not notice edits here: delete `__pycache__` after one.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # numba's own hints count the context as an argument
LANES = 16
CHUNK_BYTES, MANTISSA_BITS = 4 * LANES, 23
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
WORDS = ir.VectorType(ir.IntType(64), LANES // 2)
SHORTS = ir.VectorType(ir.IntType(16), 2 * LANES)
# What numba compiles for. With NUMBA_CPU_NAME=generic that is "": none of the host's extensions.
_CHOSEN_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
SHORT_TOTALS = ir.VectorType(ir.IntType(32), LANES if "+avx512bw" in FEATURES else LANES // 2)
FLOAT_TOTALS = ir.VectorType(ir.FloatType(), LANES if "+avx512f" in FEATURES else LANES // 2)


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
        operation.build = build  # for code that uses the IR builder itself, as `counting.py` does
        return operation

    return define


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _as_integers(builder: Any, name: str, *values: Any) -> Any:
    integers = (builder.bitcast(value, INTEGERS) for value in values)
    return builder.bitcast(_call(builder, name, *integers), FLOATS)


def shuffle(builder: Any, a: Any, b: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(
        a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    )


@_operation(lanes(types.uintp))
def load(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, FLOATS.as_pointer()), align=4)


@_operation(types.int64(types.uintp))
def word(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, ir.IntType(64).as_pointer()))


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
    return shuffle(builder, first, first, [0] * LANES)


@_operation(lanes(lanes, lanes))
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_operation(lanes(lanes, lanes))
def subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b)


@_operation(lanes(lanes, lanes))
def multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


@_operation(lanes(lanes, lanes))
def divide(builder: Any, a: Any, b: Any) -> Any:
    return builder.fdiv(a, b)


@_operation(lanes(lanes, lanes, lanes))
def clipped(builder: Any, vector: Any, low: Any, high: Any) -> Any:
    vector = builder.select(builder.fcmp_ordered(">", vector, low), vector, low)
    return builder.select(builder.fcmp_ordered("<", vector, high), vector, high)


def _series(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """A polynomial in `x`, by Horner's rule."""
    total = FLOATS([coefficients[-1]] * LANES)
    for coefficient in coefficients[-2::-1]:
        total = multiply_add.build(builder, total, x, FLOATS([coefficient] * LANES))
    return total


@_operation(lanes(lanes))
def exp(builder: Any, x: Any) -> Any:
    """From -80 to 80. LLVM's own would call the C library once for each lane."""
    twos = _call(builder, "llvm.rint.v16f32", builder.fmul(x, FLOATS([1 / math.log(2)] * LANES)))
    rest = multiply_add.build(builder, twos, FLOATS([-math.log(2)] * LANES), x)
    near_one = _series(builder, rest, [1 / math.factorial(k) for k in range(8)])
    shift = builder.shl(builder.fptosi(twos, INTEGERS), INTEGERS([MANTISSA_BITS] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(near_one, INTEGERS), shift), FLOATS)


@_operation(lanes(lanes))
def log(builder: Any, x: Any) -> Any:
    """Of positive numbers: a power of two, times a number near 1 whose log is an atanh."""
    bits, places = builder.bitcast(x, INTEGERS), INTEGERS([MANTISSA_BITS] * LANES)
    root_half, ones = builder.bitcast(FLOATS([0.5**0.5] * LANES), INTEGERS), FLOATS([1.0] * LANES)
    twos = builder.ashr(builder.sub(bits, root_half), places)
    near_one = builder.bitcast(builder.sub(bits, builder.shl(twos, places)), FLOATS)
    ratio = builder.fdiv(builder.fsub(near_one, ones), builder.fadd(near_one, ones))
    series = _series(builder, builder.fmul(ratio, ratio), [2 / k for k in (1, 3, 5, 7, 9)])
    whole = builder.fmul(builder.sitofp(twos, FLOATS), FLOATS([math.log(2)] * LANES))
    return multiply_add.build(builder, ratio, series, whole)


@_operation(lanes(lanes, lanes, lanes))
def multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    return _call(builder, "llvm.fmuladd.v16f32", a, b, total)


@_operation(lanes(lanes, lanes))
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """As integers: floats from 0 up sort as their bits do, and the integer units are idle."""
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
    """Add the population counts of `bits` to `counts`, eight int64s that `total_count` sums."""
    ones = _call(builder, "llvm.ctpop.v8i64", builder.bitcast(bits, WORDS))
    return builder.bitcast(builder.add(builder.bitcast(counts, WORDS), ones), FLOATS)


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


def least_shorts(builder: Any, a: Any, b: Any) -> Any:
    shorts = (builder.bitcast(vector, SHORTS) for vector in (a, b))
    return builder.bitcast(_call(builder, "llvm.smin.v32i16", *shorts), FLOATS)


def add_shorts(builder: Any, total: Any, vector: Any) -> Any:
    """Add int16s to `total`, of `SHORT_TOTALS`. It needs AVX2: LLVM finds no quick way itself."""
    size = 2 * SHORT_TOTALS.count
    name = "avx512.pmaddw.d.512" if size == SHORTS.count else "avx2.pmadd.wd"
    ones, shorts = ir.VectorType(ir.IntType(16), size)([1] * size), builder.bitcast(vector, SHORTS)
    kind = ir.FunctionType(SHORT_TOTALS, [ones.type] * 2)
    in_pairs = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    for at in range(0, SHORTS.count, size):
        part = shuffle(builder, shorts, shorts, [*range(at, at + size)])
        total = builder.add(total, builder.call(in_pairs, [part, ones]))
    return total


def in_one_register(builder: Any, vector: Any) -> Any:
    """As `FLOAT_TOTALS`, with the same sum. A loop whose totals outnumber the registers is slow."""
    if (size := FLOAT_TOTALS.count) == LANES:
        return vector
    return builder.fadd(
        *(shuffle(builder, vector, vector, [*range(at, at + size)]) for at in (0, size))
    )


def totals(builder: Any, vectors: list[Any]) -> Any:
    """A vector with the sum of each one's lanes. Folding them together shares the shuffles."""
    number, size = len(vectors), vectors[0].type.count
    plus, width = builder.fadd if vectors[0].type.element == FLOATS.element else builder.add, size
    while width > 1:  # the lanes that each one's sum is still spread over
        width //= 2
        low = [lane for lane in range(2 * size) if lane % (2 * width) < width]
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [
            plus(*(shuffle(builder, a, b, [lane + up for lane in low]) for up in (0, width)))
            for a, b in pairs
        ]
    return shuffle(builder, vectors[0], vectors[-1], list(range(number)))
