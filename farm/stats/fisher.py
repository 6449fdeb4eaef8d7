"""Fisher's exact test of a degree against an outcome, from moments taken for many tests at once.

A test asks whether a condition `x` goes with the outcome `y` among the rows that the rule's other
conditions select, to the degree `w`. Each of the three is a product of columns. `NAMES` lists the
sums: "wwx" is the sum over rows of `mass * w * w * x`, where the mass is the row's sample weight.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from numba import types
from numba.core import cgutils

from farm import lanes
from farm.compiling import in_place
from farm.lanes import intrinsic
from farm.mining import counting
from farm.mining.backends.rows import TiledRows
from farm.mining.counting import BITS, COLUMN_BYTES, MOST_CHUNKS, PRODUCT, ZEROS, empty_chunks
from farm.mining.rule_arrays import itemset_codes

NAMES = ("w", "ww", "www", "wy", "wwy", "wwyy", "wwyyy", "wx", "wwx", "wwxx", "wwxxx", "wxy")
W, Y, X = range(3)
N_POWERS = 5  # the sums of one loop. For X they are the last of `NAMES`, and for Y alike.


def moments(
    weights: np.ndarray,
    tested: np.ndarray,
    outcomes: np.ndarray,
    mass: int,
    needs_wxy: np.ndarray,
    rows: TiledRows,
) -> np.ndarray:
    """Sums shaped (test, name). Each array has a row of columns for each test, padded with -1.

    `mass` is a column, or -1. Among consecutive tests with the same weights, the sums of an outcome
    are taken once, and so are those of a condition that consecutive ones share. The last sum may be
    left at 0 for a test that is not among `needs_wxy`.
    """
    factors = weights, outcomes, tested
    w, y, x = (itemset_codes(factor, side) for side, factor in enumerate(factors))
    is_new = np.ones((3, len(w)), bool)
    is_new[W, 1:] = w[1:] != w[:-1]
    is_new[X, 1:] = is_new[W, 1:] | (x[1:] != x[:-1])
    of_y = pd.factorize(y + w)[0]
    is_new[Y] = first_appearances(of_y)
    # A test has a row of `powers` for each of W and Y that is new, and then one for X.
    at_x = np.cumsum(1 + is_new[W] + is_new[Y]) - 1
    powers = np.zeros((at_x[-1] + 1, N_POWERS))
    # A product of no columns is 1 in each real row, and 0 in the padding.
    is_real = np.arange(rows.tiles[:, 0].size * (32 if rows.crisp else 1)) < rows.n_rows
    ones = np.packbits(is_real, bitorder="little") if rows.crisp else is_real.astype(np.float32)
    columns = np.hstack([rows.placed(factor) for factor in factors], dtype=np.int32)
    ends = np.cumsum([0, *(factor.shape[1] for factor in factors)])
    stack, masks = empty_chunks(4, MOST_CHUNKS), np.empty(rows.n_items, np.int64)
    addresses = tuple(array.ctypes.data for array in (rows.tiles, ones, stack, powers))
    sizes = *rows.tiles.shape[::2], *rows.tiles.strides[:2]
    add_up = _compiled_pass(BITS if rows.crisp else PRODUCT)
    [placed_mass] = rows.placed(np.array([mass]))
    add_up(addresses, sizes, (columns, ends, is_new, needs_wxy), masks, int(placed_mass))
    shared = (
        (at_x - 1 - is_new[Y])[is_new[W]][is_new[W].cumsum() - 1],
        (at_x - 1)[is_new[Y]][of_y],
        at_x[is_new[X]][is_new[X].cumsum() - 1],
    )
    of_w, *others = (powers.take(at, axis=0).T[:-1] for at in shared)
    return np.vstack([of_w[1:], *others, powers[at_x, -1]]).T


def first_appearances(numbers: np.ndarray) -> np.ndarray:
    """A mask, for numbers that were given out in order of appearance, as by `pd.factorize`."""
    return np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0


@cache
def _compiled_pass(kind: int) -> Callable[..., None]:
    def add_up(addresses: Any, sizes: Any, tests: Any, masks: Any, mass: int) -> None:
        """`masks` is room for each column's nonzero chunks, which are found when first needed."""
        block, ones, stack, powers = addresses
        n_blocks, chunks, block_bytes, column_bytes = sizes
        (columns, ends, is_new, needs_wxy), every_chunk = tests, (1 << chunks) - 1
        w = massed = y = x = w_mask = y_mask = x_mask = 0
        for _ in range(n_blocks):
            sums, masses = powers, ones if mass < 0 else block + mass * column_bytes
            for c in range(len(masks)):
                masks[c] = -1
            for t in range(len(columns)):
                if not (is_new[X, t] | is_new[Y, t] | needs_wxy[t]):
                    sums += 8 * N_POWERS
                    continue
                for factor in range(W if is_new[W, t] else Y, X + is_new[X, t]):
                    product, out = ones, stack + factor * COLUMN_BYTES
                    mask = every_chunk if factor == W else w_mask
                    for place in range(ends[factor], ends[factor + 1]):
                        c = columns[t, place]
                        if c >= 0:
                            column = block + c * column_bytes
                            if masks[c] < 0:
                                masks[c] = counting.find_nonzero(kind, column, every_chunk)
                            mask &= masks[c]
                            if product != ones:  # `y` will be read wherever `w` is nonzero
                                chosen = w_mask if factor == Y else mask
                                counting.conjoin(kind, product, column, chosen, out)
                                column = out
                            product = column
                    if factor == W:
                        w, massed, w_mask, y = product, product, mask, ones
                        if mass >= 0:
                            massed = stack + 3 * COLUMN_BYTES
                            counting.conjoin(kind, w, masses, mask, massed)
                    elif factor == Y:
                        y, y_mask = product, mask
                    else:
                        x, x_mask = product, mask
                    if is_new[factor, t]:
                        factors = (masses, ones, w, y) if factor == W else (massed, w, product, y)
                        _add_powers(kind, factors, mask, sums)
                        sums += 8 * N_POWERS
                if not is_new[X, t]:
                    sums += 8 * N_POWERS
                    mask = x_mask & y_mask if needs_wxy[t] else 0
                    _add_product(kind, (massed, x, y), mask, sums - 8)
            block, ones = block + block_bytes, ones + column_bytes

    add_up.__qualname__ = f"add_up_{kind}"  # which names its cache file
    return in_place(add_up)


@intrinsic(prefer_literal=True)
def _add_powers(_: Any, kind: Any, factors: Any, nonzero: Any, sums: Any) -> Any:
    """Add to the last five of `NAMES`, from the addresses of `w` times the mass, `w`, `x`, `y`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        _, factors, nonzero, sums = arguments
        times = partial(counting.t_norm, builder, kind.literal_value)
        in_bits = kind.literal_value == BITS
        zeros = ZEROS if in_bits else lanes.FLOAT_TOTALS(None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in range(N_POWERS)]
        with counting.each_chunk(builder, nonzero) as (_, offset):
            addresses = cgutils.unpack_tuple(builder, factors)
            massed, w, x, y = (counting.load(builder, address, offset) for address in addresses)
            terms = [*accumulate([x, w, x, x], times, initial=massed)][1:]
            for total, term in zip(totals, [*terms, times(terms[0], y)], strict=True):
                if in_bits:
                    added = lanes.add_bit_counts.build(builder, builder.load(total), term)
                else:
                    added = builder.fadd(builder.load(total), lanes.in_one_register(builder, term))
                builder.store(added, total)
        counting.add_totals(builder, kind.literal_value, totals, nonzero, sums)

    return types.void(kind, types.UniTuple(types.int64, 4), *[types.int64] * 2), generate


@intrinsic(prefer_literal=True)
def _add_product(_: Any, kind: Any, factors: Any, nonzero: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        *prefix, last = cgutils.unpack_tuple(builder, arguments[1])
        nonzero, total = arguments[2:]
        counting.sweep(builder, kind.literal_value, prefix, None, nonzero, [last], total)

    return types.void(kind, types.UniTuple(types.int64, 3), *[types.int64] * 2), generate


@np.errstate(all="ignore")
def welch_shrunk(sums: np.ndarray, wyy: np.ndarray, wxyy: np.ndarray) -> np.ndarray:
    """`wxy`, with less of its excess where the rows that sway it most are the noisier ones.

    For a 0/1 condition, that gives the lesser of Student's t and Welch's.
    """
    w, ww, _, wy, wwy, wwyy, _, wx, wwx, wwxx, wwxxx, wxy = sums.T
    x, y, excess = wwx / ww, wwy / ww, wxy - wx * wy / w
    x_variance, y_variance = wwxx / ww - x**2, wwyy / ww - y**2
    x_lean, slope = wwxxx / ww - x * (3 * x_variance + x**2), excess / w / x_variance
    # The covariance of x with the squared residuals, and their mean.
    rise = (wxyy - (wx * wyy + 2 * wy * excess) / w) / w - slope**2 * x_lean
    noise = y_variance - slope**2 * x_variance
    inflation = (noise + rise * x_lean / x_variance**2) / y_variance
    return np.where(inflation > 1, wxy - excess * (1 - inflation**-0.5), wxy)


TRIALS_AN_EVENT = 1000.0

# From raw moments and a floor for rounding: the variance, the share of 1s, and trials for each row.
AsBinary = Callable[[Any, Any, Any, Any, float], tuple[Any, Any, float]]


def as_shares(
    mean: Any, first: Any, second: Any, third: Any, floor: float
) -> tuple[Any, Any, float]:
    """Degrees are taken for 0s and 1s that are as skewed."""
    variance = np.maximum(second - 2 * mean * first + mean**2, 0.0) + floor * mean + 1e-100
    lean = third - mean * (3 * second - mean * (3 * first - mean))
    # Of a nearly constant degree, rounding could hide a skew. The greatest gives the fattest tail.
    skew = (lean + np.copysign(floor * third, lean)) / (variance * np.sqrt(variance))
    return variance, (1 - skew / np.sqrt(4 + skew**2)) / 2, 1.0


def as_rare_events(
    mean: Any, first: Any, second: Any, third: Any, floor: float
) -> tuple[Any, Any, float]:
    """Poisson counts are taken for hits among very many trials for each expected event."""
    return np.maximum(mean, first), mean / TRIALS_AN_EVENT, TRIALS_AN_EVENT


@np.errstate(all="ignore")
def log_fisher(
    sums: np.ndarray,
    signs: np.ndarray,
    exact: bool,
    as_binary: AsBinary,
    z: np.ndarray | None = None,
) -> np.ndarray:
    """Fisher's test of the 0/1 table that has the same correlation, skews and effective size.

    For 0/1 degrees that is the table itself. A normal tail would be far too thin for few events.
    A `z` stands in for the correlation, where that was measured against an adjusted baseline.
    """
    w, ww, www, wy, wwy, wwyy, wwyyy, wx, wwx, wwxx, wwxxx, wxy = np.ascontiguousarray(sums.T)
    floor = 0.0 if exact else 2e-6
    excess, size = signs * (wxy - wx * wy / w), ww * (ww / www) ** 2
    x_variance, x_share, _ = as_shares(wx / w, wwx / ww, wwxx / ww, wwxxx / ww, floor)
    x_share = np.where(signs > 0, x_share, 1 - x_share)
    y_variance, y_share, trials = as_binary(wy / w, wwy / ww, wwyy / ww, wwyyy / ww, floor)
    size = size * trials
    spread = size * x_share * (1 - x_share) * y_share * (1 - y_share)
    a, b = size * x_share, size * y_share
    if z is not None:
        excess = z * np.sqrt(ww * x_variance * y_variance)
    both = a * y_share + excess * np.sqrt(spread / (ww * x_variance * y_variance))
    both = np.where((excess > floor * wxy) & (www > 0), np.minimum(both, np.minimum(a, b)), np.nan)
    log_p = np.zeros(len(sums))
    _fill_log_fisher(log_p, both, a, b, size, np.minimum(b - both, size - a))
    return np.minimum(log_p, 0)


@in_place
def _fill_log_fisher(log_p: np.ndarray, *tables: np.ndarray) -> None:
    """Fisher's exact test, extended to fractional counts through the gamma function."""
    both, with_a, with_b, sizes, only_b = tables
    for t in range(len(log_p)):
        k, a, b, n = both[t], with_a[t], with_b[t], sizes[t]
        if k * n > a * b:
            first = 0.0
            for sign, whole, part in (1.0, a, k), (1.0, n - a, only_b[t]), (-1.0, n, b):
                ways = (
                    math.lgamma(whole + 1) - math.lgamma(part + 1) - math.lgamma(whole - part + 1)
                )
                first += sign * ways
            term = tail = 1.0
            while k < a and k < b and term > 1e-9 * tail:
                term *= (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))
                tail += term
                k += 1
            log_p[t] = first + math.log(tail)
