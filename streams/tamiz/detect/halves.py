"""Weights for sparse rows, in half precision, as reading them from memory is most of the time.

A block has a row for each column, and one lane or `LANES` of them: one for each output.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from tamiz.compiled import Floats, Ints, helper

Halves = NDArray[np.int16]

LANES = 16  # which fill half a cache line
SCALE = 2.0**112  # between the exponents of half and single precision
SUMS = 4 * LANES  # Four sums take turns, as one would wait on each addition.

_SHIFT, _KEPT = 13, ~0x70000000  # from a half's bits to a single's. numba has no such type.
_AT_ONCE = 4096  # rows, which stay in the cache while each lane is copied
_PAGE = 1 << 20  # halves in a huge page


def packed(blocks: Sequence[Sequence[NDArray[Any]]]) -> tuple[Halves, list[int]]:
    """Blocks, each given as its lanes' weights, end to end; and where each starts."""
    sizes = [len(lanes[0]) * (1 if len(lanes) == 1 else LANES) for lanes in blocks]
    starts = np.cumsum([0, *sizes]).tolist()
    # NumPy asks for huge pages, which suit scattered reads, where an array spans them whole.
    roomy = np.zeros(starts[-1] + 2 * _PAGE, np.float16)
    halves = roomy[-(roomy.ctypes.data // 2) % _PAGE :][: starts[-1]]
    for lanes, start, size in zip(blocks, starts, sizes, strict=False):
        block = halves[start : start + size].reshape(len(lanes[0]), -1)
        for first, lane in product(range(0, len(block), _AT_ONCE), range(len(lanes))):
            block[first : first + _AT_ONCE, lane] = lanes[lane][first : first + _AT_ONCE]
    return halves.view(np.int16), starts[:-1]


@helper
def _widened(halves: Halves, column: int) -> np.float32:
    return np.int32(halves[np.uint32(column)] << _SHIFT & _KEPT).view(np.float32)


def _emit_add_row(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    def row_of(place: int, kind: Any) -> Any:
        data = context.make_array(signature.args[place])(context, builder, arguments[place]).data
        rows = builder.bitcast(data, ir.VectorType(kind, LANES).as_pointer())
        return builder.gep(rows, [arguments[place + 1]])

    ints, singles = (ir.VectorType(kind, LANES) for kind in (ir.IntType(32), ir.FloatType()))
    bits = builder.sext(builder.load(row_of(2, ir.IntType(16)), align=2), ints)
    bits = builder.and_(builder.shl(bits, ints([_SHIFT] * LANES)), ints([_KEPT] * LANES))
    sums = row_of(0, ir.FloatType())
    added = builder.fadd(builder.load(sums, align=4), builder.bitcast(bits, singles))
    builder.store(added, sums, align=4)


@intrinsic  # type: ignore[untyped-decorator]
def _add_row(_: Any, sums: Any, turn: Any, halves: Any, column: Any) -> Any:
    """`_widened` for all the lanes at once, added to one of the four sums."""
    return types.void(sums, types.intp, halves, types.intp), _emit_add_row


@helper
def lane_sum(columns: Ints, halves: Halves) -> np.float32:
    """For a block of one lane: the sum of the columns' weights, divided by SCALE."""
    first = second = third = fourth = np.float32(0)
    for at in range(len(columns) // 4):
        first += _widened(halves, columns[4 * at])
        second += _widened(halves, columns[4 * at + 1])
        third += _widened(halves, columns[4 * at + 2])
        fourth += _widened(halves, columns[4 * at + 3])
    first += second + third + fourth
    for column in columns[len(columns) // 4 * 4 :]:
        first += _widened(halves, column)
    return first


@helper
def add_up(columns: Ints, halves: Halves, outputs: int, sums: Floats) -> None:
    """Leaves in `sums[output]` just what `lane_sum` would give for that output, to the last bit."""
    if outputs == 1:
        sums[0] = lane_sum(columns, halves)
        return
    for at in range(SUMS):
        sums[at] = 0
    for at in range(len(columns) // 4 * 4):
        _add_row(sums, at & 3, halves, columns[at])
    for lane in range(LANES):
        sums[lane] += sums[LANES + lane] + sums[2 * LANES + lane] + sums[3 * LANES + lane]
    for column in columns[len(columns) // 4 * 4 :]:
        _add_row(sums, 0, halves, column)
