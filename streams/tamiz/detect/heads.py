"""Heads: fitted models that turn features, or earlier heads' logits, into logits.

They are loops and not matrix products, because BLAS rounds differently for each size of batch and
a verdict must not depend on its batch mates.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import AHEAD, Bools, Codes, Doubles, Floats, Ints, helper, kernel, prefetch
from tamiz.features.rows import Rows

Halves = NDArray[np.int16]

_LANES = 12  # sums that are kept in one pass over a row: the shipped labels and topics
_HALF_SCALE = 2.0**112  # between the exponents of half and single precision


class Linear:
    def __init__(self, weights: NDArray[Any], bias: Doubles) -> None:
        """`weights` has a row for each input column and a column for each output."""
        self.outputs, self.weights, self._bias = len(bias), weights, bias

    @cached_property
    def _halves(self) -> Halves:
        """For sparse rows: in half precision, as reading them from memory is most of the time."""
        spare = 0 if self.outputs == 1 else -self.outputs % _LANES
        # Always a copy, because NumPy asks for huge pages, which suit scattered reads.
        return np.pad(np.ascontiguousarray(self.weights, "f2"), ((0, 0), (0, spare))).view(np.int16)

    @cached_property
    def _singles(self) -> Floats:
        return np.ascontiguousarray(self.weights, np.float32)

    def accepts(self, columns: int) -> bool:
        return self.weights.shape == (columns, self.outputs)

    def __call__(self, inputs: Rows | Doubles) -> Doubles:
        if isinstance(inputs, Rows):
            columns = inputs.indices.view(np.uint32)  # which need no check of their sign
            multiply = _one_output if self.outputs == 1 else _many_outputs
            return multiply(inputs.indptr, columns, inputs.values, self._halves, self._bias)
        return _dense(inputs, self._singles, self._bias)


class Choice:
    """Reads a logit for each class, where a class is one set of outputs, and only one can be true.

    An output's logit is by how much its best class leads the best class without it.
    """

    def __init__(self, members: Bools) -> None:
        """`members` has a row for each class and a column for each output."""
        self.outputs, self._members = members.shape[1], members

    def accepts(self, columns: int) -> bool:
        return columns == len(self._members)

    def __call__(self, inputs: Doubles) -> Doubles:
        with_it, without = (
            np.where(members, inputs[:, :, np.newaxis], -np.inf).max(axis=1)
            for members in (self._members, ~self._members)
        )
        return np.asarray(with_it - without)


@helper
def _widened(half: int) -> np.float32:
    """A half-precision number divided by _HALF_SCALE, exactly. numba has no such type."""
    return np.int32(half << 13 & ~0x70000000).view(np.float32)


@kernel
def _one_output(
    indptr: Ints, columns: Codes, values: Floats, weights: Halves, bias: Doubles
) -> Doubles:
    logits, flat = np.empty((len(values), 1)), weights.ravel()
    for row in range(len(values)):
        own = columns[indptr[row] : indptr[row + 1]]
        # Four sums take turns, as one would wait on each addition.
        first = second = third = fourth = np.float32(0)
        for at in range(len(own) // 4):
            first += _widened(flat[own[4 * at]])
            second += _widened(flat[own[4 * at + 1]])
            third += _widened(flat[own[4 * at + 2]])
            fourth += _widened(flat[own[4 * at + 3]])
        first += second + third + fourth
        for column in own[len(own) // 4 * 4 :]:
            first += _widened(flat[column])
        logits[row, 0] = first * _HALF_SCALE * values[row] + bias[0]
    return logits


@kernel
def _many_outputs(
    indptr: Ints, columns: Codes, values: Floats, weights: Halves, bias: Doubles
) -> Doubles:
    """These weights do not fit in the cache, so each row of them is asked for ahead."""
    logits, sums = np.empty((len(values), len(bias))), np.empty(_LANES, np.float32)
    flat, width, last = weights.ravel(), weights.shape[1], len(columns) - 1
    for first in range(0, len(bias), _LANES):
        for row in range(len(values)):
            sums[:] = 0
            for at in range(indptr[row], indptr[row + 1]):
                prefetch(weights, columns[np.uint64(min(at + 2 * AHEAD, last))])
                start = columns[np.uint64(at)] * width + first
                for lane in range(_LANES):
                    sums[lane] += _widened(flat[np.uint64(start + lane)])
            for output in range(first, min(first + _LANES, len(bias))):
                logits[row, output] = (
                    sums[output - first] * _HALF_SCALE * values[row] + bias[output]
                )
    return logits


@kernel
def _dense(inputs: Doubles, weights: Floats, bias: Doubles) -> Doubles:
    logits = np.empty((len(inputs), len(bias)))
    for row in range(len(inputs)):
        for output in range(len(bias)):
            total = bias[output]
            for column in range(len(weights)):
                total += weights[column, output] * inputs[row, column]
            logits[row, output] = total
    return logits
