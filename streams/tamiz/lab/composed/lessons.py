"""What a head is to learn from each row, and how much each row counts."""

import numpy as np

from tamiz.compiled import Bools, Doubles
from tamiz.errors import TrainingError
from tamiz.lab.composed.schema import Classic, Neural
from tamiz.lab.dataset import UNJUDGED

_FEWEST_OF_A_CLASS = 5


def classes_of(name: str, truth: Doubles, outputs: list[str]) -> Bools:
    """The sets of labels that occur, a row each."""
    sets, counts = np.unique(
        truth[(truth != UNJUDGED).all(axis=1)] == 1, axis=0, return_counts=True
    )
    members: Bools = sets[counts >= _FEWEST_OF_A_CLASS]
    for output, column in zip(outputs, members.T, strict=True):
        if len(set(column)) < 2:
            raise TrainingError(
                f"The head {name} chooses among sets of labels, and too few rows judge them all to "
                f"tell {output} apart. Label more rows fully, or name fewer `outputs`."
            )
    return members


def by_class(truth: Doubles, members: Bools) -> Doubles:
    """A row that is of no known class teaches nothing."""
    is_of = (truth[:, np.newaxis] == members).all(axis=2)
    return np.where(is_of.any(axis=1, keepdims=True), is_of, UNJUDGED)


def weights_of(head: Classic | Neural, truth: Doubles, seed: int) -> Doubles:
    weights, random = np.where(truth == UNJUDGED, 0.0, 1.0), np.random.default_rng(seed)
    for column, own in zip(truth.T, weights.T, strict=True):
        fewer, more = sorted((np.flatnonzero(column == value) for value in (1, 0)), key=len)
        # A network draws its rows, and for any other learner that comes to the same as weights.
        is_drawn = head.sampling == "weighted" and isinstance(head, Classic)
        if head.sampling == "balanced":
            own[random.permutation(more)[len(fewer) :]] = 0
        elif head.class_weight == "balanced" or is_drawn:
            own[column == 1] *= (column == 0).sum() / max((column == 1).sum(), 1)
        if head.class_weight != "balanced":
            own[column == 1] *= head.class_weight
    return weights
