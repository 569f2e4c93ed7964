"""Turning logits into probabilities for a stated prevalence, and choosing a threshold."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from tamiz.compiled import Doubles, Longs
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.passes import highest

_LEAST_SLOPE = 0.1
_USUAL_SPREAD = 2  # of a regression's logits


def at_prevalence(offensive: Doubles, weights: Doubles, prevalence: float) -> Doubles:
    """The weights, rescaled so that offensive rows have that share and the mean weight is 1."""
    positive = offensive == 1
    shares: Doubles = np.where(
        positive,
        prevalence * weights / weights[positive].sum(),
        (1 - prevalence) * weights / weights[~positive].sum(),
    )
    return shares * len(weights)


def fit_calibration(logits: Doubles, counts: Longs, truth: Doubles, weights: Doubles) -> Doubles:
    """For each output, the weights of a window's logit and of its discount, and a bias.

    `logits` has a row a window, and message i has `counts[i]` of them. The discount gets the
    weight that it would have if every sentence were as likely to be the offending one.
    """
    calibration = np.tile([[1.0], [-1.0], [0.0]], truth.shape[1])
    by_message = highest(logits, counts)
    for output in range(truth.shape[1]):
        judged = truth[:, output] != UNJUDGED
        if len(set(labels := truth[judged, output])) == 2:
            # Or the penalty would flatten the small margins of an SVM or a forest.
            spread = (own := by_message[judged][:, [output]]).std() / _USUAL_SPREAD or 1
            model = LogisticRegression().fit(own / spread, labels, weights[judged])
            slope = max(model.coef_[0, 0] / spread, _LEAST_SLOPE)
            calibration[::2, output] = slope, model.intercept_[0]
    return calibration


def best_threshold(
    truth: Doubles, scores: Doubles, weights: Doubles | None = None, recall_weight: float = 1
) -> float:
    """The threshold with the best expected F-score, for messages like these.

    The observed F-score of a small slice peaks wherever a few rows happen to fall, so the labels
    are first replaced by a logistic curve fitted to them.
    """
    logits = logit(np.clip(scores, 1e-6, 1 - 1e-6))[:, np.newaxis]
    chance = LogisticRegression().fit(logits, truth, weights).predict_proba(logits)[:, 1]
    each_way = np.hstack([chance, 1 - chance]) * (1 if weights is None else np.tile(weights, 2))
    precision, recall, thresholds = precision_recall_curve(
        np.repeat([1, 0], len(scores)), np.tile(scores, 2), sample_weight=each_way
    )
    f_scores = precision * recall / np.maximum(recall_weight**2 * precision + recall, 1e-12)
    best = int(np.argmax(f_scores[:-1]))
    return round(float(thresholds[max(best - 1, 0) : best + 1].mean()), 7)
