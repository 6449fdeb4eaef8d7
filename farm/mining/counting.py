"""Support counting: (rows, candidates, k values a row) -> k sums a candidate.

Each sum is, over the rows, the candidate's degree times one of the values: a class, a weight, an
event or a residual.

Rows lie in tiles shaped (block, column, chunk, lane). A chunk is one vector, of 16 degrees or 512
bits, and a block is small enough to stay in cache. Values are columns of these or of other tiles.

Candidates with a common prefix share its work. Within a block, `stack[d]` holds the t-norm of the
current prefix's first d items, with a mask of the chunks that are not all zero, and the candidates
are summed over those chunks alone. The steps are the same in every block, so `_schedule` lists
them once and `schedule_runner` executes them.

A sweep is one loop over a block's chunks that sums a few candidates with a common prefix. It keeps
each sum in a register, so there is a separate loop for every number of candidates. These are
written with LLVM's IR builder, where numba would take a tenth of a second to compile each.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from farm import lanes
from farm.compiling import callback, in_place
from farm.lanes import CHUNK_BYTES, FLOATS, INTEGERS, LANES, SHORTS, intrinsic
from farm.memory import empty_array, room_for

# The kinds of count: three t-norms on float32 degrees, and three special cases.
PRODUCT, MIN, LUKASIEWICZ = range(3)
SQUARES = 3  # sums the square of each row's product, which gives an itemset's variance
BITS = 4  # crisp items: AND, and a population count
SHORT_MIN = 5  # min of degrees in int16, from `SHORT_ZERO` for 0 to the greatest for 1
SHORT_ZERO = -(1 << 15)
T_NORMS = {"product": PRODUCT, "min": MIN, "lukasiewicz": LUKASIEWICZ}
# In a block, for each column, so that a mask of them fits one integer. The number is odd so that
# the same chunk of different items falls in different cache sets.
MOST_CHUNKS = 63
COLUMN_BYTES = MOST_CHUNKS * CHUNK_BYTES
# A degree of 1, for the kinds where it is no float.
INTEGER_ONES: dict[int, Any] = {BITS: np.int8(-1), SHORT_MIN: np.int16(~SHORT_ZERO)}
FEW_CHUNKS = 1 << 14  # a count that visits no more does not repay compiling another loop
EVERY_ROW = -1  # stands in `values` for a column of ones

# Candidates in one sweep. More would crowd the first-level cache, or AVX2's sixteen registers.
SWEEP_WIDTH = 8 if "+avx512f" in lanes.FEATURES else 6
PREFETCHED_CHUNKS = 8  # of the next block, at each step

# An operand is a column that steps read. Its fields are its address in the current block, a mask
# of its nonzero chunks there, and the bytes from one block to the next. The address is advanced
# before each block, so it starts one stride before the first.
OPERAND_ADDRESS, OPERAND_NONZERO, OPERAND_STRIDE, OPERAND_FIELDS = range(4)
# The fields of a step, of which there are two kinds:
# - a push has no candidates, and sets stack[position + 1] = t_norm(stack[position], operand);
# - a sweep sums its candidates, which are numbered from `position`, and whose common prefix is
#   t_norm(top of the stack, operand).
STEP_CANDIDATES, STEP_OPERAND, STEP_POSITION, STEP_FIELDS = range(4)

INT32, INT64, DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
ZEROS, ONES = FLOATS([0.0] * LANES), FLOATS([1.0] * LANES)


def empty_chunks(*shape: int, reused: bool = False) -> np.ndarray:
    """Room for chunks, shaped (*shape, lane), none of which straddles two cache lines.

    Room that is `reused` for one piece after another comes from a pool, which keeps its pages.
    """
    room = room_for((math.prod(shape) + 1) * lanes.LANES, np.float32, reused)
    start = -room.ctypes.data % CHUNK_BYTES // room.itemsize
    return room[start : start + len(room) - lanes.LANES].reshape(*shape, lanes.LANES)


def count_tiles(
    tiles: np.ndarray,
    candidates: tuple[np.ndarray, np.ndarray, np.ndarray],
    kind: int,
    values: tuple[int, ...],
    value_tiles: np.ndarray | None = None,
) -> np.ndarray:
    """Sums shaped (value, candidate). `values` are columns of `value_tiles`, or `EVERY_ROW`."""
    prefixes, offsets, items = candidates
    items = np.ascontiguousarray(items[offsets[0] : offsets[-1]], np.int32)
    stack = empty_chunks(max(1, prefixes.shape[1]), MOST_CHUNKS)
    one = INTEGER_ONES.get(kind, np.float32(1))
    stack[0].view(one.dtype).fill(one)
    fixed = _stack_and_values(stack, values, tiles if value_tiles is None else value_tiles)
    operands = np.empty((len(fixed) + tiles.shape[1], OPERAND_FIELDS), np.int64)
    operands[: len(fixed)] = fixed
    most_steps = len(prefixes) * len(stack) + len(items) // SWEEP_WIDTH
    steps = empty_array((most_steps, STEP_FIELDS), np.int32)
    layout = tiles.ctypes.data, len(tiles), *tiles.strides[:2]
    operand_of = np.zeros(len(operands), np.int32)
    n_operands, n_steps = _schedule(
        prefixes, offsets, steps, operands, len(fixed), operand_of, layout
    )
    sums = np.zeros((len(values), len(items)))
    work = items.ctypes.data, sums.ctypes.data, sums.strides[0], len(stack), len(values)
    program = operands.ctypes.data, n_operands, steps.ctypes.data, n_steps
    job = np.array(Job._make((*layout, *work, *program)))
    # The weighted loops give the same sums with weights of 1, so a small count makes do with them.
    is_unweighted = values == (EVERY_ROW,) and sums.size * len(tiles) * tiles.shape[2] > FEW_CHUNKS
    schedule_runner(kind, int(not is_unweighted and kind != SHORT_MIN)).ctypes(job.ctypes.data)
    return sums


def _stack_and_values(
    stack: np.ndarray, values: tuple[int, ...], tiles: np.ndarray
) -> list[tuple[int, int, int]]:
    """The first operands: the stack, whose lowest column is all ones, and then the values."""
    ones, every_chunk = stack.ctypes.data, (1 << tiles.shape[2]) - 1
    block_bytes, column_bytes = tiles.strides[:2]
    before = tiles.ctypes.data - block_bytes
    stacked = [(ones + d * COLUMN_BYTES, every_chunk, 0) for d in range(len(stack))]
    return stacked + [
        (ones, 0, 0) if v == EVERY_ROW else (before + v * column_bytes, 0, block_bytes)
        for v in values
    ]


@in_place
def _schedule(
    prefixes: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    operands: np.ndarray,
    n_operands: int,
    operand_of: np.ndarray,
    layout: Any,
) -> tuple[int, int]:
    """Fill in the steps, and add an operand for each item of a prefix. Give both numbers."""
    (tiles, _, block_bytes, column_bytes), depth = layout, prefixes.shape[1]
    stacked, n, first, shared = depth - (depth > 0), 0, 0, 0
    while first < len(prefixes):
        for d in range(shared, stacked):
            steps[n, STEP_CANDIDATES] = 0
            steps[n, STEP_OPERAND] = prefixes[first, d]
            steps[n, STEP_POSITION] = d
            n += 1
        # Prefixes `first` to `stop` are siblings: they differ only in their last item. The largest
        # has `most` candidates, and the next prefix keeps `shared` items of the stack.
        stop, most, shared = first, 0, stacked
        while stop < len(prefixes) and shared == stacked:
            size = offsets[stop + 1] - offsets[stop]
            stop, most, shared = stop + 1, size if size > most else most, 0
            while stop < len(prefixes) and shared < stacked:
                if prefixes[stop, shared] != prefixes[first, shared]:
                    break
                shared += 1
        # Siblings' lists of candidates end in much the same items. Taking a few from the end of
        # each list in turn keeps those columns in the first-level cache.
        for done in range(0, most, SWEEP_WIDTH):
            for p in range(first, stop):
                remaining = offsets[p + 1] - offsets[p] - done
                if remaining > 0:
                    steps[n, STEP_CANDIDATES] = size = (
                        remaining if remaining < SWEEP_WIDTH else SWEEP_WIDTH
                    )
                    steps[n, STEP_OPERAND] = prefixes[p, stacked] if depth else 0
                    steps[n, STEP_POSITION] = offsets[p] - offsets[0] + remaining - size
                    n += 1
        first = stop
    for step in range(n if depth else 0):  # replace each step's item by its operand
        item = np.uint32(steps[step, STEP_OPERAND])
        if not operand_of[item]:
            operands[n_operands, OPERAND_ADDRESS] = tiles + item * column_bytes - block_bytes
            operands[n_operands, OPERAND_STRIDE], operand_of[item] = block_bytes, n_operands
            n_operands += 1
        steps[step, STEP_OPERAND] = operand_of[item]
    return n_operands, n


class Job(NamedTuple):
    """The addresses and sizes of one count, passed to compiled code as an array of int64."""

    tiles: Any
    n_blocks: Any
    block_bytes: Any
    column_bytes: Any
    items: Any  # the last item of each candidate
    sums: Any
    sums_bytes: Any  # from one value's sums to the next's
    stack_depth: Any
    n_values: Any
    operands: Any  # the stack's columns, then the values, then the items of prefixes
    n_operands: Any
    steps: Any
    n_steps: Any


@cache
def schedule_runner(kind: int, weighted: int) -> Any:
    """A compiled function that takes a `Job`'s address and runs its steps in every block."""

    def run_schedule(job: int) -> None:
        _run_schedule(kind, weighted, job)

    run_schedule.__qualname__ = f"run_schedule_{kind}_{weighted}"  # which names its cache file
    return callback(run_schedule)


@intrinsic(prefer_literal=True)
def conjoin(_: Any, kind: Any, source: Any, column: Any, nonzero: Any, out: Any) -> Any:
    """`store_t_norm`, callable from a numba kernel."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return store_t_norm(builder, kind.literal_value, arguments[1:3], *arguments[3:])

    return types.int64(kind, *[types.int64] * 4), generate


@intrinsic(prefer_literal=True)
def find_nonzero(_: Any, kind: Any, column: Any, among: Any) -> Any:
    """`nonzero_chunks` of a column, callable from a numba kernel."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        _, column, among = arguments
        return nonzero_chunks(builder, kind.literal_value, among, partial(load, builder, column))

    return types.int64(kind, *[types.int64] * 2), generate


def sweep(
    builder: Any,
    kind: int,
    prefix: list[Any],
    value: Any,
    nonzero: Any,
    columns: list[Any],
    sums: Any,
) -> None:
    """For each of `columns`, add the sum of `t_norm(prefix, column) * value` to one of `sums`.

    `prefix` is two columns whose t-norm is taken here. A `value` of None stands for ones.
    """
    zeros = lanes.SHORT_TOTALS(None) if kind == SHORT_MIN else ZEROS
    totals = [cgutils.alloca_once_value(builder, zeros) for _ in columns]
    with builder.if_then(builder.icmp_unsigned("!=", nonzero, INT64(0)), likely=True):
        with each_chunk(builder, nonzero) as (_, offset):
            conjunction = t_norm(
                builder, kind, *(load(builder, factor, offset) for factor in prefix)
            )
            weights = value and load(builder, value, offset)
            conjunction = builder.fmul(conjunction, conjunction) if kind == SQUARES else conjunction
            if value and kind in (PRODUCT, SQUARES, BITS):
                conjunction = t_norm(builder, kind, conjunction, weights)
            for total, column in zip(totals, columns, strict=True):
                item = load(builder, column, offset)
                builder.store(
                    _add_t_norm(builder, kind, builder.load(total), conjunction, item, weights),
                    total,
                )
        add_totals(builder, kind, totals, nonzero, sums)


def load(builder: Any, address: Any, offset: Any) -> Any:
    return lanes.load.build(builder, builder.add(address, offset))


def t_norm(builder: Any, kind: int, a: Any, b: Any) -> Any:
    """Of two vectors, lane by lane. For bits it is AND."""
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


@contextmanager
def each_chunk(builder: Any, nonzero: Any) -> Iterator[tuple[Any, Any]]:
    """Emit a loop over the set bits of a mask. Yields a chunk's number and its byte offset."""
    remaining = cgutils.alloca_once_value(builder, nonzero)
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(builder.icmp_unsigned("!=", nonzero, INT64(0)), body, after)
    builder.position_at_end(body)
    mask = builder.load(remaining)
    chunk = builder.cttz(mask, cgutils.true_bit)
    yield chunk, builder.mul(chunk, INT64(CHUNK_BYTES))
    builder.store(rest := builder.and_(mask, builder.sub(mask, INT64(1))), remaining)
    builder.cbranch(builder.icmp_unsigned("!=", rest, INT64(0)), body, after)
    builder.position_at_end(after)


def nonzero_chunks(builder: Any, kind: int, among: Any, vector_at: Callable[[Any], Any]) -> Any:
    """Of the chunks in the mask `among`, a mask of those whose vector is not all zero."""
    nonzero = cgutils.alloca_once_value(builder, INT64(0))
    with each_chunk(builder, among) as (chunk, offset):
        vector = vector_at(offset)
        if kind == SHORT_MIN:
            zeros = SHORTS([SHORT_ZERO] * SHORTS.count)
            vector = builder.xor(builder.bitcast(vector, SHORTS), zeros)
        is_nonzero = lanes.any_set.build(builder, vector)
        bit = builder.shl(builder.zext(is_nonzero, INT64), chunk)
        builder.store(builder.or_(builder.load(nonzero), bit), nonzero)
    return builder.load(nonzero)


def store_t_norm(builder: Any, kind: int, factors: Sequence[Any], nonzero: Any, out: Any) -> Any:
    """Store two columns' t-norm in the `nonzero` chunks. Give a mask of those still not zero."""

    def written(offset: Any) -> Any:
        both = t_norm(builder, kind, *(load(builder, factor, offset) for factor in factors))
        lanes.store.build(builder, builder.add(out, offset), both)
        return both

    return nonzero_chunks(builder, kind, nonzero, written)


def add_totals(builder: Any, kind: int, totals: list[Any], nonzero: Any, sums: Any) -> None:
    """Sum the lanes of each accumulator in `totals`, and add that to the float64s at `sums`."""
    found, doubles = [builder.load(vector) for vector in totals], ir.VectorType(DOUBLE, len(totals))
    if kind == BITS:
        found = [builder.bitcast(vector, INTEGERS) for vector in found]
    new = lanes.totals(builder, found)
    if kind == SHORT_MIN:  # undo the offset of SHORT_ZERO in each row visited
        n_chunks = builder.trunc(builder.ctpop(nonzero), INT32)
        offset = builder.mul(n_chunks, INT32(-SHORT_ZERO * SHORTS.count))
        first = builder.insert_element(new, offset, INT32(0))
        new = builder.add(new, lanes.shuffle(builder, first, first, [0] * len(totals)))
    new = (builder.sitofp if kind in (BITS, SHORT_MIN) else builder.fpext)(new, doubles)
    cells = builder.inttoptr(sums, doubles.as_pointer())
    builder.store(builder.fadd(builder.load(cells, align=8), new), cells, align=8)


def _add_t_norm(builder: Any, kind: int, total: Any, prefix: Any, item: Any, value: Any) -> Any:
    """`total + t_norm(prefix, item) * value`.

    Under product, for squares and for bits, the caller has put the value into `prefix` already.
    """
    if kind in (PRODUCT, SQUARES):
        item = builder.fmul(item, item) if kind == SQUARES else item
        return lanes.multiply_add.build(builder, prefix, item, total)
    both = t_norm(builder, kind, prefix, item)
    if kind == BITS:
        return lanes.add_bit_counts.build(builder, total, both)
    if kind == SHORT_MIN:
        return lanes.add_shorts(builder, total, both)
    if value is None:
        return builder.fadd(total, both)
    return lanes.multiply_add.build(builder, both, value, total)


@intrinsic(prefer_literal=True)
def _run_schedule(_: Any, kind: Any, weighted: Any, job: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        _LoopEmitter(builder, kind.literal_value, weighted.literal_value, arguments[2]).blocks()

    return types.void(kind, weighted, job), generate


class _LoopEmitter:
    """Emits the body of `schedule_runner`: for each block, for each step, a push or a sweep."""

    def __init__(self, builder: Any, kind: int, weighted: int, job: Any) -> None:
        self.builder, self.kind, self.weighted = builder, kind, weighted
        self.job = Job(*(self.read(job, INT64, INT64(0), i) for i in range(len(Job._fields))))

    def blocks(self) -> None:
        """In each block, point the operands at it and find their nonzero chunks, then step."""
        b, job = self.builder, self.job
        with cgutils.for_range(b, job.n_blocks) as block:
            start = b.add(job.tiles, b.mul(block.index, job.block_bytes))
            with cgutils.for_range(b, job.n_operands, job.stack_depth) as loop:
                field = partial(self.operand, loop.index)
                address = b.add(field(OPERAND_ADDRESS), field(OPERAND_STRIDE))
                self.set_operand(loop.index, OPERAND_ADDRESS, address)
                every_chunk = self.operand(INT64(0), OPERAND_NONZERO)  # the column of ones
                nonzero = nonzero_chunks(b, self.kind, every_chunk, partial(load, b, address))
                self.set_operand(loop.index, OPERAND_NONZERO, nonzero)
            is_last = b.icmp_signed("==", b.add(block.index, INT64(1)), job.n_blocks)
            self.steps(start, b.select(is_last, INT64(0), job.block_bytes))

    def steps(self, block: Any, next_block_bytes: Any) -> None:
        """Run the schedule on one block. Each step also prefetches a little of the next block."""
        b, job = self.builder, self.job
        top = b.sub(job.stack_depth, INT64(1))
        with cgutils.for_range(b, job.n_steps) as step:
            n_candidates, item, position = (
                self.read(job.steps, INT32, step.index, field, STEP_FIELDS)
                for field in (STEP_CANDIDATES, STEP_OPERAND, STEP_POSITION)
            )
            fetched = b.mul(step.index, INT64(PREFETCHED_CHUNKS * CHUNK_BYTES))
            with b.if_then(b.icmp_signed("<", fetched, next_block_bytes)):
                ahead = b.add(b.add(block, next_block_bytes), fetched)
                for chunk in range(PREFETCHED_CHUNKS):
                    lanes.prefetch.build(b, b.add(ahead, INT64(chunk * CHUNK_BYTES)))
            for width in self.cases(n_candidates, SWEEP_WIDTH + 1):
                depth = top if width else position
                factors = [self.operand(number, OPERAND_ADDRESS) for number in (depth, item)]
                masks = [self.operand(number, OPERAND_NONZERO) for number in (depth, item)]
                nonzero = b.and_(*masks)
                if width:
                    self.sweep(block, width, position, factors, nonzero)
                else:
                    self.push(b.add(depth, INT64(1)), factors, nonzero)

    def push(self, depth: Any, factors: list[Any], nonzero: Any) -> None:
        """Store the t-norm of two columns in the stack, at `depth`."""
        out = self.operand(depth, OPERAND_ADDRESS)
        exact_mask = store_t_norm(self.builder, self.kind, factors, nonzero, out)
        # Under min and product, two nonzero chunks nearly always have a nonzero t-norm, so the
        # mask of the factors is as good, and the next sweep need not wait for the exact one.
        mask = exact_mask if self.kind in (BITS, LUKASIEWICZ) else nonzero
        self.set_operand(depth, OPERAND_NONZERO, mask)

    def sweep(self, block: Any, width: int, first: Any, factors: list[Any], nonzero: Any) -> None:
        """Sum `width` candidates from number `first` on, once for each value."""
        b, job = self.builder, self.job
        items = [self.read(job.items, INT32, first, i) for i in range(width)]
        columns = [b.add(block, b.mul(item, job.column_bytes)) for item in items]
        sums = b.add(job.sums, b.mul(first, INT64(8)))
        if not self.weighted:
            sweep(b, self.kind, factors, None, nonzero, columns, sums)
            return
        with cgutils.for_range(b, job.n_values) as loop:
            field = partial(self.operand, b.add(job.stack_depth, loop.index))
            shared = b.and_(nonzero, field(OPERAND_NONZERO))
            value_sums = b.add(sums, b.mul(loop.index, job.sums_bytes))
            sweep(b, self.kind, factors, field(OPERAND_ADDRESS), shared, columns, value_sums)

    def cases(self, number: Any, n_cases: int) -> Iterator[int]:
        """A switch: what the caller emits for each case runs if `number` equals that case."""
        b = self.builder
        *blocks, after = (b.append_basic_block() for _ in range(n_cases + 1))
        switch = b.switch(number, blocks[-1])
        for case, block in enumerate(blocks):
            switch.add_case(INT64(case), block)
            b.position_at_end(block)
            yield case
            b.branch(after)
        b.position_at_end(after)

    def cell(self, table: Any, dtype: Any, row: Any, field: int, n_fields: int = 1) -> Any:
        """A pointer to `table[row, field]`."""
        b = self.builder
        index = b.add(b.mul(row, INT64(n_fields)), INT64(field))
        return b.gep(b.inttoptr(table, dtype.as_pointer()), [index])

    def read(self, *cell: Any) -> Any:
        return self.builder.zext(self.builder.load(self.cell(*cell)), INT64)

    def operand(self, number: Any, field: int) -> Any:
        return self.read(self.job.operands, INT64, number, field, OPERAND_FIELDS)

    def set_operand(self, number: Any, field: int, value: Any) -> None:
        cell = self.cell(self.job.operands, INT64, number, field, OPERAND_FIELDS)
        self.builder.store(value, cell)
