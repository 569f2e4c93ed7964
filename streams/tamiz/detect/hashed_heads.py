"""All the linear heads that read hashed features, in one call.

A window's entries are weighed as soon as they are written, so they never leave the cache.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import Codes, Doubles, Floats, Ints, Longs, helper, kernel
from tamiz.detect.halves import LANES, SCALE, SUMS, Halves, add_up, packed
from tamiz.features.hashed import Hashed, entries, room_for, value_of
from tamiz.text.tokens import Tokens

# Columns of the table of blocks, after a featuriser's spec. The rest are its lanes' targets.
_START, _OUTPUTS, _TARGETS = range(3, 6)
_DAMPING = LANES  # in a block's numbers, after its lanes' biases


class Lane(NamedTuple):
    """One output of a linear head."""

    weights: NDArray[Any]
    bias: float
    target: int  # the board's column for its logit


class HashedHeads:
    def __init__(self, readers: Sequence[tuple[Hashed, Sequence[Lane]]]) -> None:
        """The heads of one featuriser share a block, so that an entry costs one read of memory."""
        blocks = [
            (featuriser, lanes[first : first + LANES])
            for featuriser, lanes in readers
            for first in range(0, len(lanes), LANES)
        ]
        self._halves, starts = packed([[lane.weights for lane in lanes] for _, lanes in blocks])
        self._blocks = np.zeros((len(blocks), _TARGETS + LANES), np.int64)
        self._numbers = np.zeros((len(blocks), LANES + 1))
        for at, (featuriser, lanes) in enumerate(blocks):
            block = *featuriser.spec, starts[at], len(lanes), *(lane.target for lane in lanes)
            self._blocks[at, : len(block)] = block
            self._numbers[at, : len(lanes)] = [lane.bias for lane in lanes]
            self._numbers[at, _DAMPING] = featuriser.damping

    def __call__(self, tokens: Tokens, windows: Ints, board: Doubles) -> None:
        _run(tokens.chars, tokens.table, windows, self._blocks, self._numbers, self._halves, board)


@kernel
def _run(
    chars: Codes,
    table: Longs,
    windows: Ints,
    blocks: Longs,
    numbers: Doubles,
    halves: Halves,
    board: Doubles,
) -> None:
    sums = np.empty(SUMS, np.float32)
    for at, block in enumerate(blocks):
        spec, weights, room = (block[0], block[1], block[2]), halves[block[_START] :], 0
        for window in range(len(windows)):
            room = max(room, room_for(table, windows[window, 0], windows[window, 1], spec))
        scratch = np.empty(room, np.int32), sums
        _run_block(chars, table, windows, block, numbers[at], weights, *scratch, board)


@helper
def _run_block(
    chars: Codes,
    table: Longs,
    windows: Ints,
    block: Longs,
    numbers: Doubles,
    weights: Halves,
    columns: Ints,
    sums: Floats,
    board: Doubles,
) -> None:
    spec, outputs = (block[0], block[1], block[2]), block[_OUTPUTS]
    for window in range(len(windows)):
        first, past = windows[window, 0], windows[window, 1]
        count = entries(chars, table, first, past, spec, columns, columns[:0])
        add_up(columns[:count], weights, outputs, sums)
        value = value_of(count, numbers[_DAMPING])
        for lane in range(outputs):
            board[window, block[_TARGETS + lane]] = sums[lane] * SCALE * value + numbers[lane]
