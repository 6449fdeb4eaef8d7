"""Go through a schedule of steps in one block after another, written in LLVM's terms.

A sweep holds each of its sums in a register, so there is one for every number of sums. Python
writes them out here in a moment, where numba would type and optimise each for a tenth of a second.
Numba's cache does not notice edits in `sweeps` or `lanes`: delete `__pycache__` after one.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils

from farm.compiling import callback
from farm.mining import lanes, sweeps
from farm.mining.lanes import CHUNK_BYTES, intrinsic
from farm.mining.sweeps import BITS, INT32, INT64, LUKASIEWICZ, WIDTH

CHUNKS_AHEAD = 8  # of the next block, fetched at each step
# A slot stands for a column: where it is, its live chunks, and how far on it is in the next block.
# It starts one block before the first.
ADDRESS, LIVE, ADVANCE, SLOT_SIZE = range(4)
# A step sweeps `SIZE` candidates from the one `AT`, whose prefix is the top storey with `SLOT`.
# With no size, it builds on the storey `AT` instead.
SIZE, SLOT, AT, STEP_SIZE = range(4)


class Job(NamedTuple):
    """Addresses and sizes. The slots are the storeys, then the values, then items."""

    tiles: Any
    n_blocks: Any
    block_bytes: Any
    column_bytes: Any
    items: Any
    sums: Any
    sums_bytes: Any  # of one value
    n_storeys: Any
    n_values: Any
    slots: Any
    n_slots: Any
    steps: Any
    n_steps: Any


@cache
def replayer(kind: int, weighed: int) -> Any:
    """A function of a `Job`'s address, for one t-norm. Only those in use compile."""

    def replay(job: int) -> None:
        _replay(kind, weighed, job)

    replay.__qualname__ = f"replay_{kind}_{weighed}"  # which names its cache file
    return callback(replay)


@intrinsic(prefer_literal=True)
def _replay(_: Any, kind: Any, weighed: Any, job: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        _Writer(builder, kind.literal_value, weighed.literal_value, arguments[2]).blocks()

    return types.void(kind, weighed, job), generate


class _Writer:
    def __init__(self, builder: Any, kind: int, weighed: int, job: Any) -> None:
        self.builder, self.kind, self.weighed = builder, kind, weighed
        self.job = Job(*(self.read(job, INT64, INT64(0), i) for i in range(len(Job._fields))))

    def cell(self, address: Any, of: Any, row: Any, field: int, row_size: int = 1) -> Any:
        b = self.builder
        place = b.add(b.mul(row, INT64(row_size)), INT64(field))
        return b.gep(b.inttoptr(address, of.as_pointer()), [place])

    def read(self, *cell: Any) -> Any:
        return self.builder.zext(self.builder.load(self.cell(*cell)), INT64)

    def slot(self, number: Any, field: int) -> Any:
        return self.read(self.job.slots, INT64, number, field, SLOT_SIZE)

    def set_slot(self, number: Any, field: int, value: Any) -> None:
        self.builder.store(value, self.cell(self.job.slots, INT64, number, field, SLOT_SIZE))

    def blocks(self) -> None:
        b, job = self.builder, self.job
        with cgutils.for_range(b, job.n_blocks) as block:
            start = b.add(job.tiles, b.mul(block.index, job.block_bytes))
            with cgutils.for_range(b, job.n_slots, job.n_storeys) as slot:
                address = b.add(self.slot(slot.index, ADDRESS), self.slot(slot.index, ADVANCE))
                self.set_slot(slot.index, ADDRESS, address)
                live = sweeps.live_chunks(
                    b, self.kind, self.slot(INT64(0), LIVE), partial(sweeps.load, b, address)
                )
                self.set_slot(slot.index, LIVE, live)
            is_last = b.icmp_signed("==", b.add(block.index, INT64(1)), job.n_blocks)
            self.steps(start, b.select(is_last, INT64(0), job.block_bytes))

    def steps(self, block: Any, wanted: Any) -> None:
        """`wanted` bytes of the next block come in meanwhile."""
        b, job = self.builder, self.job
        top = b.sub(job.n_storeys, INT64(1))
        with cgutils.for_range(b, job.n_steps) as step:
            size, slot, at = (
                self.read(job.steps, INT32, step.index, own, STEP_SIZE) for own in (SIZE, SLOT, AT)
            )
            fetched = b.mul(step.index, INT64(CHUNKS_AHEAD * CHUNK_BYTES))
            with b.if_then(b.icmp_signed("<", fetched, wanted)):
                ahead = b.add(b.add(block, wanted), fetched)
                for chunk in range(CHUNKS_AHEAD):
                    lanes.prefetch.build(b, b.add(ahead, INT64(chunk * CHUNK_BYTES)))
            for width in self.cases(size, WIDTH + 1):
                storey = top if width else at
                factors = [self.slot(own, ADDRESS) for own in (storey, slot)]
                live = b.and_(self.slot(storey, LIVE), self.slot(slot, LIVE))
                if width:
                    self.sweep(block, width, at, factors, live)
                else:
                    self.build_storey(b.add(storey, INT64(1)), factors, live)

    def build_storey(self, storey: Any, factors: list[Any], live: Any) -> None:
        out = self.slot(storey, ADDRESS)
        still_live = sweeps.write_meet(self.builder, self.kind, factors, live, out)
        # Degrees that share a chunk nearly always share a row, and to look would hold up sweeps.
        self.set_slot(storey, LIVE, still_live if self.kind in (BITS, LUKASIEWICZ) else live)

    def sweep(self, block: Any, width: int, at: Any, factors: list[Any], live: Any) -> None:
        b, job = self.builder, self.job
        items = [self.read(job.items, INT32, at, i) for i in range(width)]
        columns = [b.add(block, b.mul(item, job.column_bytes)) for item in items]
        sums = b.add(job.sums, b.mul(at, INT64(8)))
        if not self.weighed:
            sweeps.sweep(b, self.kind, factors, None, live, columns, sums)
            return
        with cgutils.for_range(b, job.n_values) as value:
            slot = b.add(job.n_storeys, value.index)
            shared = b.and_(live, self.slot(slot, LIVE))
            own = b.add(sums, b.mul(value.index, job.sums_bytes))
            sweeps.sweep(b, self.kind, factors, self.slot(slot, ADDRESS), shared, columns, own)

    def cases(self, number: Any, n_cases: int) -> Iterator[int]:
        """What the caller builds for each case runs if `number` equals it."""
        b = self.builder
        *blocks, after = (b.append_basic_block() for _ in range(n_cases + 1))
        switch = b.switch(number, blocks[-1])
        for case, block in enumerate(blocks):
            switch.add_case(INT64(case), block)
            b.position_at_end(block)
            yield case
            b.branch(after)
        b.position_at_end(after)
