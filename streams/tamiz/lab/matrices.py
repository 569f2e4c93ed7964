"""The serving featurisers, and what they write as scikit-learn takes it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from tamiz.compiled import Doubles
from tamiz.detect.bundle import Step
from tamiz.errors import TrainingError, suggest
from tamiz.features.featurisers import KINDS, Featuriser, featuriser
from tamiz.features.rows import Rows

Matrix = Any  # dense, or SciPy's CSR


def featuriser_of(step: Step, classes: Mapping[str, str | None]) -> Featuriser:
    """For a step that comes from a recipe, and so may be wrong."""
    if step.kind not in KINDS:
        raise TrainingError(f"No featuriser is a {step.kind!r}. {suggest(step.kind, KINDS)}")
    try:
        return featuriser(step.kind, step.options, classes)
    except (TypeError, ValueError) as error:
        raise TrainingError(f"The options of {step.name} are wrong: {error}.") from error


def as_matrix(features: Rows | Doubles, columns: int) -> Matrix:
    if not isinstance(features, Rows):
        return features
    values = np.repeat(features.values.astype(np.float64), np.diff(features.indptr))
    shape = len(features.values), columns
    matrix = scipy.sparse.csr_array((values, features.indices, features.indptr), shape, copy=True)
    matrix.sum_duplicates()
    return matrix
