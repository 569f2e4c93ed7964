"""Fitting the LR/DT ensemble with scikit-learn, and exporting it as a bundle's steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from tamiz.compiled import Bools, Doubles, Longs
from tamiz.detect.bundle import Arrays, Step
from tamiz.detect.steps import TREES
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.matrices import Matrix
from tamiz.lab.parts import Part
from tamiz.lab.recipe import Recipe, Tree

_ROUGH = 1e-2  # the tolerance for a regression that is not served
_BLEND_C = 0.1
_BLOCK = 1 << 15  # entries of a matrix
_CERTAIN = 0.02  # a chance this near to 0 or 1 is taken for it
_PRIOR_ROWS = 4.0  # smooths the log-count ratio of a rare column
_LEAST_RATIO = 0.3  # lets a column that tells nothing alone still correct others


class Target(NamedTuple):
    """What one output is to learn from each row."""

    truth: Doubles
    weights: Doubles
    enriched: Bools

    def decided(self) -> tuple[Longs, "Target"]:
        """With 0 or 1 for a truth, as scikit-learn needs: an uncertain row comes once as each."""
        shares = np.where(
            self.truth < _CERTAIN, 0, np.where(self.truth > 1 - _CERTAIN, 1, self.truth)
        )
        shares = np.column_stack([1 - shares, shares]) * (self.truth != UNJUDGED)[:, np.newaxis]
        rows, truth = np.nonzero(shares)
        weights = self.weights[rows] * shares[rows, truth]
        return rows, Target(truth.astype(np.float64), weights, self.enriched[rows])


@dataclass(frozen=True)
class Ensemble:
    """The estimators for some outputs: each list has one for each."""

    name: str
    regressions: dict[str, list[LogisticRegression]]  # by feature group
    blends: list[LogisticRegression]  # read the output's logits, then the earlier ensemble's
    trees: list[DecisionTreeRegressor]  # read the blends, the logits, the same, the dense groups
    dense_groups: list[str]
    earlier: "Ensemble | None"
    blended: Doubles  # out of fold, for the training rows

    def export(self) -> Part:
        """The last step gives the outputs."""
        part = Part()
        for group, models in self.regressions.items():
            weights = np.vstack([model.coef_ for model in models]).T.astype("f2")
            part += Part.linear(f"{self.name}_{group}", [group], weights, _intercepts(models))

        logits = [step.name for step in part.steps]
        logits += [f"{self.earlier.name}_blend"] if self.earlier else []
        outputs, groups = len(self.blends), len(self.regressions)
        width = groups * outputs + (len(self.earlier.blends) if self.earlier else 0)
        weights = np.zeros((width, outputs), np.float32)
        for output, model in enumerate(self.blends):
            weights[blend_columns(output, outputs, groups, width), output] = model.coef_[0]
        part += Part.linear(
            blend := f"{self.name}_blend", logits, weights, _intercepts(self.blends)
        )

        trees = [model.tree_ for model in self.trees]
        arrays = flattened(trees, [tree.value[:, 0, 0] for tree in trees])
        return part + Part.of(
            Step(self.name, TREES, [blend, *logits, *self.dense_groups]), {}, **arrays
        )


def _intercepts(models: Sequence[LogisticRegression]) -> Doubles:
    return np.hstack([model.intercept_ for model in models])


def blend_columns(output: int, outputs: int, groups: int, width: int) -> list[int]:
    return [*range(output, groups * outputs, outputs), *range(groups * outputs, width)]


def fit_ensemble(
    name: str,
    features: Mapping[str, Matrix],
    targets: Sequence[Target],
    folds: Longs,
    recipe: Recipe,
    earlier: Ensemble | None,
    on_regression: Callable[[], None],
) -> Ensemble:
    """The blends and the trees learn from out-of-fold logits."""
    jobs = list(product(features, targets))
    fitted = Parallel(n_jobs=-1, prefer="threads", return_as="generator")(
        delayed(_cross_fit)(features[group], target, folds, recipe.groups[group].c)
        for group, target in jobs
    )
    regressions: dict[str, list[LogisticRegression]] = {group: [] for group in features}
    columns = []
    for (group, _), (model, out_of_fold) in zip(jobs, fitted, strict=True):
        regressions[group].append(model)
        columns.append(out_of_fold)
        on_regression()
    logits = np.column_stack(columns + ([earlier.blended] if earlier else []))

    blends, blended, offsets = [], np.empty((len(folds), len(targets))), []
    for output, target in enumerate(targets):
        inputs = logits[:, blend_columns(output, len(targets), len(features), logits.shape[1])]
        blend, offset = fit_regression(inputs, target, _BLEND_C)
        blended[:, output] = blend.decision_function(inputs)
        blends.append(blend)
        offsets.append(offset * target.enriched)

    dense = [group for group, matrix in features.items() if not scipy.sparse.issparse(matrix)]
    inputs = np.hstack([blended, logits, *(features[group] for group in dense)], dtype=np.float32)
    trees = Parallel(n_jobs=-1, prefer="threads")(
        delayed(_fit_tree)(inputs, blended[:, output] + offsets[output], target, recipe.tree)
        for output, target in enumerate(targets)
    )
    return Ensemble(name, regressions, blends, trees, dense, earlier, blended)


def fit_regression(
    matrix: Matrix, target: Target, c: float, tolerance: float = 1e-3
) -> tuple[LogisticRegression, float]:
    """Fit on the judged rows. The model reads the matrix as it is, with half-precision weights.

    Enriched rows get an intercept of their own, which is returned and not served. Without it their
    high share of abuse would be put down to their style, and every short message would be suspect.
    """
    rows, (truth, weights, enriched) = target.decided()
    matrix, own_intercept = matrix[rows], enriched[:, np.newaxis].astype(np.float64)
    scales = np.ones(matrix.shape[1])
    if scipy.sparse.issparse(matrix):
        scales = _column_scales(matrix, truth, weights)
        inputs = _rescaled(matrix, scales)
        if enriched.any():
            inputs = scipy.sparse.hstack([inputs, scipy.sparse.csr_array(own_intercept)])
        else:  # The same, with no copy.
            inputs.resize(len(rows), inputs.shape[1] + 1)
        model = LogisticRegression(C=c, solver="liblinear", tol=tolerance, intercept_scaling=3)
    else:
        inputs = np.hstack([matrix, own_intercept])
        model = LogisticRegression(C=c, solver="newton-cholesky")
    fitted = model.fit(inputs, truth, weights).coef_[0]
    scales[scales > 0] *= fitted[:-1]
    # Weights this small change nothing, and some processors are slow to add them.
    scales[np.abs(scales) < np.finfo(np.float16).smallest_normal] = 0
    model.coef_ = scales.astype(np.float16).astype(np.float64)[np.newaxis]
    model.n_features_in_ = len(scales)
    return model, float(fitted[-1])


def rough_logits(matrix: Matrix, target: Target, c: float) -> Doubles:
    """Of every row, judged or not, from a regression that is not kept."""
    model, _ = fit_regression(matrix, target, c, _ROUGH)
    return np.asarray(matrix @ model.coef_[0] + model.intercept_)


def _rescaled(matrix: Matrix, scales: Doubles) -> Matrix:
    """Less its unseen columns. It writes over the matrix: copies too big for the cache are slow."""
    places = np.cumsum(scales > 0, dtype=matrix.indices.dtype) - 1
    for start in range(0, matrix.nnz, _BLOCK):
        columns = matrix.indices[block := slice(start, start + _BLOCK)]
        matrix.data[block] *= scales.take(columns)
        columns[:] = places.take(columns)
    shape = matrix.shape[0], places[-1] + 1
    return scipy.sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), shape)


def _column_scales(matrix: Matrix, truth: Doubles, weights: Doubles) -> Doubles:
    """Naive Bayes log-count ratios, so that telling columns are regularised less; 0 if unseen."""
    present = scipy.sparse.csr_array(
        (np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape
    )
    positive, negative = (weights * truth) @ present, (weights * (1 - truth)) @ present
    seen = positive + negative
    prior = np.clip(positive.sum() / seen.sum(), 1e-6, 1 - 1e-6)
    ratios = np.log((positive / prior + _PRIOR_ROWS) / (negative / (1 - prior) + _PRIOR_ROWS))
    scales: Doubles = np.where(seen > 0, np.abs(ratios) + _LEAST_RATIO, 0)
    return scales / float(np.sqrt(np.average(scales**2, weights=seen)))


def _cross_fit(
    matrix: Matrix, target: Target, folds: Longs, c: float
) -> tuple[LogisticRegression, Doubles]:
    out_of_fold = np.empty(len(folds))
    for fold in np.unique(folds):
        held_out = folds == fold
        others = target._replace(truth=np.where(held_out, UNJUDGED, target.truth))
        out_of_fold[held_out] = rough_logits(matrix, others, c)[held_out]
    return fit_regression(matrix, target, c)[0], out_of_fold


def _fit_tree(
    inputs: Matrix, logits: Doubles, target: Target, settings: Tree
) -> DecisionTreeRegressor:
    """Each leaf holds a damped Newton step on the blend's logit, so scores stay continuous."""
    judged = target.truth != UNJUDGED
    truth, weights, chance = target.truth[judged], target.weights[judged], expit(logits[judged])
    curvature = np.maximum(chance * (1 - chance), 1e-3)
    steps = settings.rate * (truth - chance) / curvature
    tree = DecisionTreeRegressor(
        max_depth=settings.depth, min_weight_fraction_leaf=settings.smallest_leaf, random_state=0
    )
    return tree.fit(inputs[judged], steps, weights * curvature)


def flattened(trees: Sequence[Any], leaves: Sequence[Doubles]) -> Arrays:
    """scikit-learn's `tree_`s as a `trees` head holds them, with these values at their nodes."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    branches, values = [], []
    for root, tree, leaf in zip(roots, trees, leaves, strict=True):
        children = tree.children_left + root, tree.children_right + root
        branches.append(np.column_stack([tree.feature, *children]))
        values.append(np.where(tree.feature < 0, leaf, tree.threshold))
    return {
        "roots": roots.astype(np.int32),
        "branches": np.vstack(branches).astype(np.int32),
        "values": np.hstack(values),
    }
