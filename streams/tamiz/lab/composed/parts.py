"""What passes between the stages of fitting a composed model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from tamiz.compiled import Doubles, Floats
from tamiz.detect.bundle import Arrays, Step
from tamiz.detect.steps import LINEAR
from tamiz.features.rows import Rows
from tamiz.lab.composed.material import Sheet
from tamiz.lab.matrices import Matrix, as_matrix


@dataclass(frozen=True)
class Part:
    """Some steps of a bundle, with what they own."""

    steps: list[Step] = field(default_factory=list)
    arrays: Arrays = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, step: Step, files: dict[str, bytes] | None = None, **arrays: Any) -> "Part":
        def owned(things: dict[str, Any]) -> dict[str, Any]:
            return {f"{step.name}.{name}": thing for name, thing in things.items()}

        return cls([step], owned(arrays), owned(files or {}))

    @classmethod
    def linear(cls, name: str, reads: Iterable[str], weights: Doubles) -> "Part":
        """With no bias."""
        step = Step(name, LINEAR, list(reads))
        return cls.of(step, weights=weights.astype("f4"), bias=np.zeros(weights.shape[1]))

    def __add__(self, other: "Part") -> "Part":
        return Part(self.steps + other.steps, self.arrays | other.arrays, self.files | other.files)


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
