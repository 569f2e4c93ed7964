"""Heads: fitted models that turn features, or earlier heads' logits, into logits.

They are loops and not matrix products, because BLAS rounds differently for each size of batch and
a verdict must not depend on its batch mates.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import Doubles, Floats, Ints, kernel
from tamiz.features.rows import Rows

_LANES = 3  # outputs that are summed in one pass over a row


class Linear:
    def __init__(self, weights: NDArray[Any], bias: Doubles) -> None:
        """`weights` has a row for each input column and a column for each output."""
        self.bias = bias
        self.weights = np.zeros((len(weights), -(-len(bias) // _LANES) * _LANES), np.float32)
        self.weights[:, : len(bias)] = weights

    def accepts(self, columns: int) -> bool:
        return columns == len(self.weights)

    def __call__(self, inputs: Rows | Doubles) -> Doubles:
        if isinstance(inputs, Rows):
            return _sparse(inputs.indptr, inputs.indices, inputs.values, self.weights, self.bias)
        return _dense(inputs, self.weights, self.bias)


class Trees:
    """A regression tree for each output. Its leaf is added to the input column of that number."""

    def __init__(self, roots: Ints, branches: Ints, values: Doubles) -> None:
        """`branches` rows are (column, left, right). `values` are thresholds, or a leaf's value."""
        self._arrays = roots, branches, values

    def accepts(self, columns: int) -> bool:
        return bool(self._arrays[1][:, 0].max() < columns)

    def __call__(self, inputs: Doubles) -> Doubles:
        return _trees(inputs, *self._arrays)


@kernel
def _sparse(indptr: Ints, indices: Ints, values: Floats, weights: Floats, bias: Doubles) -> Doubles:
    logits = np.empty((len(values), len(bias)))
    sums = np.empty(weights.shape[1], np.float32)
    for row in range(len(values)):
        for lane in range(0, len(sums), _LANES):
            first = second = third = np.float32(0)
            for at in range(indptr[row], indptr[row + 1]):
                column = np.uint32(indices[np.uint32(at)])  # Unsigned, an index needs no check.
                first += weights[column, lane]
                second += weights[column, lane + 1]
                third += weights[column, lane + 2]
            sums[lane], sums[lane + 1], sums[lane + 2] = first, second, third
        for output in range(len(bias)):
            logits[row, output] = sums[output] * values[row] + bias[output]
    return logits


@kernel
def _dense(inputs: Doubles, weights: Floats, bias: Doubles) -> Doubles:
    logits = np.empty((len(inputs), len(bias)))
    sums = np.empty(weights.shape[1])
    for row in range(len(inputs)):
        for lane in range(0, len(sums), _LANES):
            first = second = third = 0.0
            for column in range(len(weights)):
                first += weights[column, lane] * inputs[row, column]
                second += weights[column, lane + 1] * inputs[row, column]
                third += weights[column, lane + 2] * inputs[row, column]
            sums[lane], sums[lane + 1], sums[lane + 2] = first, second, third
        for output in range(len(bias)):
            logits[row, output] = sums[output] + bias[output]
    return logits


@kernel
def _trees(inputs: Doubles, roots: Ints, branches: Ints, values: Doubles) -> Doubles:
    logits = np.empty((len(inputs), len(roots)))
    for row in range(len(inputs)):
        for output in range(len(roots)):
            node = roots[output]
            while branches[node, 0] >= 0:
                # scikit-learn's trees compare in single precision.
                goes_right = np.float32(inputs[row, branches[node, 0]]) > values[node]
                node = branches[node, 1 + goes_right]
            logits[row, output] = inputs[row, output] + values[node]
    return logits
