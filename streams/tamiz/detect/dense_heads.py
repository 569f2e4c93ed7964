"""Linear heads and correcting trees that read dense columns, one after another in one call."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Codes, Doubles, Ints, Longs, kernel
from tamiz.detect.heads import Linear
from tamiz.detect.trees import Trees, leaf

_NO_TREE = -1


class Wired(NamedTuple):
    head: Linear | Trees
    reads: Longs  # the board's columns
    targets: Longs


class DenseHeads:
    """Each output is a bias, plus weighted columns of the board, plus perhaps a tree's leaf."""

    def __init__(self, heads: Sequence[Wired]) -> None:
        outputs, biases, columns, weights = [], list[float](), list[int](), list[float]()
        branches, values = np.empty((0, 3), np.int32), np.empty(0)
        for head, reads, targets in heads:
            for output, target in enumerate(targets):
                if isinstance(head, Linear):
                    own = head.weights[:, output].astype(np.float32)
                    bias, root = head.bias[output], _NO_TREE
                else:
                    own = np.arange(len(reads)) == output
                    bias, root = 0, len(branches) + head.roots[output]
                columns += reads[own != 0].tolist()
                weights += own[own != 0].tolist()
                outputs.append((target, len(columns), root))
                biases.append(bias)
            if isinstance(head, Trees):
                moved, asks = head.branches + len(branches), head.branches[:, 0]
                moved[:, 0] = np.where(asks < 0, asks, reads[np.maximum(asks, 0)])
                branches, values = np.vstack([branches, moved]), np.append(values, head.values)
        self._arrays = (
            np.array(outputs, np.int64),
            np.array(biases, float),
            np.array(columns, np.uint32),
            np.array(weights, float),
            branches,
            values,
        )

    def __call__(self, board: Doubles) -> None:
        _run(board, *self._arrays)


@kernel
def _run(
    board: Doubles,
    outputs: Longs,
    biases: Doubles,
    columns: Codes,
    weights: Doubles,
    branches: Ints,
    values: Doubles,
) -> None:
    for row in board:
        first = 0
        for at in range(len(outputs)):
            target, past, root, total = outputs[at, 0], outputs[at, 1], outputs[at, 2], biases[at]
            for term in range(np.uint32(first), np.uint32(past)):
                total += weights[term] * row[columns[term]]
            if root != _NO_TREE:
                total += leaf(row, root, branches, values)
            row[target], first = total, past
