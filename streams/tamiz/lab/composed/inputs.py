"""What passes between the stages of fitting a composed model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import scipy.sparse

from tamiz.compiled import Doubles, Floats
from tamiz.features.rows import Rows
from tamiz.lab.composed.material import Sheet
from tamiz.lab.matrices import Matrix, as_matrix
from tamiz.lab.parts import Part


@dataclass(frozen=True)
class Inputs:
    """What a head reads, with a row for each message."""

    values: Rows | Doubles
    columns: int
    idf: Doubles | None = None  # of each column: the head has to apply it
    vectors: Floats | None = None  # for a network's embeddings to start from
    entries_a_word: int = 1

    @cached_property
    def matrix(self) -> Matrix:
        """For scikit-learn."""
        matrix = as_matrix(self.values, self.columns)
        return matrix if self.idf is None else matrix @ scipy.sparse.diags_array(self.idf)


class Fitted(NamedTuple):
    """A featuriser."""

    part: Part
    read: Callable[[Sheet], Inputs]


@dataclass(frozen=True)
class Lesson:
    """`truth` and `weights` have a column for each output, or for each class."""

    inputs: Inputs
    truth: Doubles
    weights: Doubles  # 0 where a row teaches nothing
