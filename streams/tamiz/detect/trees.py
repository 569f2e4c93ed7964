"""The heads of kind `trees`. `branches` rows are (column, left, right), and `values` are thresholds
or, where the column is negative, a leaf's value."""

import numpy as np

from tamiz.compiled import Doubles, Floats, Ints, helper, kernel
from tamiz.features.rows import Rows

_SUREST_VOTE = 0.001


class Trees:
    """A regression tree for each output. Its leaf is added to the input column of that number."""

    def __init__(self, roots: Ints, branches: Ints, values: Doubles) -> None:
        self.outputs, self.roots, self.branches, self.values = len(roots), roots, branches, values

    def accepts(self, columns: int) -> bool:
        return bool(max(self.branches[:, 0].max(), self.outputs - 1) < columns)


class Forest:
    """A row of `roots` for each output. Leaves add up to a logit, or with `vote` to a chance."""

    def __init__(self, roots: Ints, branches: Ints, values: Doubles, vote: bool) -> None:
        self.outputs, self._vote = len(roots), vote
        self._arrays, self._columns = (roots, branches, values), int(branches[:, 0].max()) + 1

    def accepts(self, columns: int) -> bool:
        return self._columns <= columns

    def __call__(self, inputs: Rows | Doubles) -> Doubles:
        if isinstance(inputs, Rows):
            indptr, indices, _, scales = inputs
            sums = _of_sparse(indptr, indices, scales, max(self._columns, 0), *self._arrays)
        else:
            sums = _of_dense(inputs, *self._arrays)
        if not self._vote:
            return sums
        return np.log(sums + _SUREST_VOTE) - np.log(1 - sums + _SUREST_VOTE)


@helper
def leaf(row: Doubles, node: int, branches: Ints, values: Doubles) -> float:
    while branches[node, 0] >= 0:
        # scikit-learn's trees compare in single precision.
        goes_right = np.float32(row[branches[node, 0]]) > values[node]
        node = branches[node, 1 + goes_right]
    return float(values[node])


@helper
def _add_leaves(row: Doubles, roots: Ints, branches: Ints, values: Doubles, sums: Doubles) -> None:
    for output in range(len(roots)):
        for root in roots[output]:
            sums[output] += leaf(row, root, branches, values)


@kernel
def _of_dense(inputs: Doubles, roots: Ints, branches: Ints, values: Doubles) -> Doubles:
    sums = np.zeros((len(inputs), len(roots)))
    for row in range(len(inputs)):
        _add_leaves(inputs[row], roots, branches, values, sums[row])
    return sums


@kernel
def _of_sparse(
    indptr: Ints,
    indices: Ints,
    scales: Floats,
    columns: int,
    roots: Ints,
    branches: Ints,
    values: Doubles,
) -> Doubles:
    # The spare column takes those that no tree asks about.
    sums, dense = np.zeros((len(scales), len(roots))), np.zeros(columns + 1)
    for row in range(len(scales)):
        for column in indices[indptr[row] : indptr[row + 1]]:
            dense[min(column, columns)] += scales[row]
        _add_leaves(dense, roots, branches, values, sums[row])
        for column in indices[indptr[row] : indptr[row + 1]]:
            dense[min(column, columns)] = 0
    return sums
