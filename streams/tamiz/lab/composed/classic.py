"""scikit-learn's learners, fitted for each output and exported as a `linear` or `trees` head."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logit
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tamiz.compiled import Doubles
from tamiz.detect.bundle import Step
from tamiz.detect.steps import TREES
from tamiz.errors import TrainingError
from tamiz.lab.composed.inputs import Inputs, Lesson
from tamiz.lab.composed.schema import Classic
from tamiz.lab.ensemble import Target, fit_regression, flattened
from tamiz.lab.matrices import Matrix
from tamiz.lab.parts import Part
from tamiz.lab.progress import Report

_LEARNERS: dict[str, Callable[..., Any]] = {
    "naive_bayes": lambda random_state, **options: MultinomialNB(**options),
    "regression": partial(LogisticRegression, solver="liblinear"),
    "svm": LinearSVC,
    "tree": DecisionTreeClassifier,
    "forest": partial(RandomForestClassifier, n_jobs=-1),
    "boosting": GradientBoostingClassifier,
}


def fit_classic(name: str, head: Classic, lesson: Lesson, seed: int, report: Report) -> Part:
    models = []
    # liblinear draws from one generator for the whole process, so its SVMs take turns.
    threads = -1 if head.learner in ("boosting", "regression", "scaled_regression") else 1
    matrix, columns = lesson.inputs.matrix, zip(lesson.truth.T, lesson.weights.T, strict=True)
    for model in Parallel(threads, prefer="threads", return_as="generator")(
        delayed(estimator)(head, matrix, truth, weights, seed) for truth, weights in columns
    ):
        models.append(model)
        report(len(models) / lesson.truth.shape[1])
    if head.learner in ("tree", "forest", "boosting"):
        return _as_trees(name, head, models, lesson.inputs)
    weights, bias = map(np.array, zip(*map(_coefficients, models), strict=True))
    weights = weights * (1 if lesson.inputs.idf is None else lesson.inputs.idf)
    return Part.linear(name, head.reads, weights.T.astype("f4"), bias)


def estimator(head: Classic, matrix: Matrix, truth: Doubles, weights: Doubles, seed: int) -> Any:
    rows = np.flatnonzero(weights)
    try:
        if head.learner == "scaled_regression":
            target = Target(truth[rows], weights[rows], np.zeros(len(rows), bool))
            return fit_regression(matrix[rows], target, **{"c": 1.0} | head.options)[0]
        model = _LEARNERS[head.learner](**{"random_state": seed} | head.options)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(matrix[rows], truth[rows], sample_weight=weights[rows])
    except (TypeError, ValueError) as error:
        raise TrainingError(f"scikit-learn refuses the {head.learner}: {error}") from error


def _coefficients(model: Any) -> tuple[Doubles, float]:
    if isinstance(model, MultinomialNB):
        return np.diff(model.feature_log_prob_, axis=0)[0], np.diff(model.class_log_prior_)[0]
    return model.coef_[0], np.ravel(model.intercept_)[0]


def _as_trees(name: str, head: Classic, models: list[Any], inputs: Inputs) -> Part:
    members = [np.ravel(getattr(model, "estimators_", model)) for model in models]
    if head.options.keys() & {"init", "n_iter_no_change", "loss"}:
        raise TrainingError(f"The head {name} cannot be served with init, loss or early stopping.")
    trees, leaves = [], []
    for model, own in zip(models, members, strict=True):
        for at, tree in enumerate(member.tree_ for member in own):
            trees.append(tree)
            if head.learner == "boosting":
                start = 0 if at else logit(model.init_.class_prior_[1])
                leaves.append(start + model.learning_rate * tree.value[:, 0, 0])
            else:
                leaves.append(tree.value[:, 0, 1] / len(own))
    arrays = flattened(trees, leaves)
    if inputs.idf is not None:
        columns = arrays["branches"][:, 0]
        arrays["values"][columns >= 0] /= inputs.idf[columns[columns >= 0]]
    arrays["roots"] = arrays["roots"].reshape(len(models), -1)
    return Part.of(
        Step(name, TREES, head.reads, {"vote": head.learner != "boosting"}), {}, **arrays
    )
