"""Heads: fitted models that turn features, or earlier heads' logits, into logits.

They are loops and not matrix products, because BLAS rounds differently for each size of batch and
a verdict must not depend on its batch mates.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import Bools, Doubles, Floats, Ints, helper, kernel
from tamiz.features.rows import Rows

_LANES = 4  # sums that are kept in one pass over a row
_HALF_SCALE = 2.0**112  # between the exponents of half and single precision


class Linear:
    def __init__(self, weights: NDArray[Any], bias: Doubles) -> None:
        """`weights` has a row for each input column and a column for each output."""
        self.outputs, self.weights, self._bias = len(bias), weights, bias

    @cached_property
    def _halves(self) -> NDArray[np.int16]:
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
            return _sparse(inputs.indptr, inputs.indices, inputs.values, self._halves, self._bias)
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
def _sparse(
    indptr: Ints, indices: Ints, values: Floats, weights: NDArray[np.int16], bias: Doubles
) -> Doubles:
    logits = np.empty((len(values), len(bias)))
    sums, flat = np.empty(max(weights.shape[1], _LANES), np.float32), weights.ravel()
    for row in range(len(values)):
        columns = indices[indptr[row] : indptr[row + 1]].view(np.uint32)  # needing no sign check
        for lane in range(0, len(bias), _LANES):
            first = second = third = fourth = np.float32(0)
            if len(bias) == 1:  # The lanes take turns, as one sum would wait on each addition.
                for at in range(len(columns) // _LANES):
                    first += _widened(flat[columns[_LANES * at]])
                    second += _widened(flat[columns[_LANES * at + 1]])
                    third += _widened(flat[columns[_LANES * at + 2]])
                    fourth += _widened(flat[columns[_LANES * at + 3]])
                first += second + third + fourth
                for column in columns[len(columns) // _LANES * _LANES :]:
                    first += _widened(flat[column])
            else:
                for column in columns:
                    first += _widened(weights[column, lane])
                    second += _widened(weights[column, lane + 1])
                    third += _widened(weights[column, lane + 2])
                    fourth += _widened(weights[column, lane + 3])
            sums[lane], sums[lane + 1], sums[lane + 2], sums[lane + 3] = (
                first,
                second,
                third,
                fourth,
            )
        for output in range(len(bias)):
            logits[row, output] = sums[output] * _HALF_SCALE * values[row] + bias[output]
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
