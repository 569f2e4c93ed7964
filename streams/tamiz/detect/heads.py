"""Heads: fitted models that turn features, or earlier heads' logits, into logits.

They are loops and not matrix products, because BLAS rounds differently for each size of batch and
a verdict must not depend on its batch mates.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import Bools, Doubles, Floats, Ints, kernel
from tamiz.detect.halves import LANES, SCALE, SUMS, Halves, add_up, packed
from tamiz.features.rows import Rows


class Linear:
    """On hashed features or dense columns, a plan runs it with others and does not call it."""

    def __init__(self, weights: NDArray[Any], bias: Doubles) -> None:
        """`weights` has a row for each input column and a column for each output."""
        self.outputs, self.weights, self.bias = len(bias), weights, bias

    @cached_property
    def _blocks(self) -> list[tuple[Halves, Doubles]]:
        parts = (slice(first, first + LANES) for first in range(0, self.outputs, LANES))
        return [(packed([list(self.weights.T[part])])[0], self.bias[part]) for part in parts]

    def accepts(self, columns: int) -> bool:
        return self.weights.shape == (columns, self.outputs)

    def __call__(self, rows: Rows) -> Doubles:
        indptr, columns, _, values = rows
        return np.hstack([_of_rows(indptr, columns, values, *block) for block in self._blocks])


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


@kernel
def _of_rows(indptr: Ints, columns: Ints, values: Floats, halves: Halves, bias: Doubles) -> Doubles:
    logits, sums = np.empty((len(values), len(bias))), np.empty(SUMS, np.float32)
    for row in range(len(values)):
        add_up(columns[indptr[row] : indptr[row + 1]], halves, len(bias), sums)
        for output in range(len(bias)):
            logits[row, output] = sums[output] * SCALE * values[row] + bias[output]
    return logits
