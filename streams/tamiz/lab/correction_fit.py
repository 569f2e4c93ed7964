"""The regression that corrects one output of a frozen model.

A few hundred rows cannot teach a language, only where one community's differs. So an n-gram is free
as far as the model errs one way on it, and the correction is held near zero on ordinary chat. It
has no intercept: neither a file nor a queue of flags has the share of abuse that a chat has.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.optimize import minimize
from scipy.special import expit

from tamiz.compiled import Bools, Doubles, Longs
from tamiz.lab.matrices import Matrix
from tamiz.lab.passes import highest

_FREEDOM = 700.0  # scales each weight's prior variance
_SUREST = 8.0  # as many errors of one sign free an n-gram fully
_SHORT = 5  # tokens. The error on a longer message says less of each of its words.
_MISLABELLED = 0.02  # the share of labels that are taken to be slips
_LEAST_VARIANCE = 0.02  # that is worth fitting
_CURVATURE = 0.05  # of a usual row's loss


class Caution(NamedTuple):
    anchor_rows: float  # ordinary chat counts for this many rows, or for as many as there are
    commonness: float  # how much being as common in ordinary chat as here holds an n-gram back
    lowering: float  # the share of its freedom that an n-gram has to lower a score
    margin: float  # the logit by which a row should clear the threshold


FOR_FILES = Caution(anchor_rows=1_200, commonness=20, lowering=1, margin=0)
# Decisions show only the flags, so what a lowered word costs on other abuse is not among them. And
# a word may have only three reports, which must carry it for messages that start lower.
FOR_DECISIONS = Caution(anchor_rows=9_600, commonness=100, lowering=0.2, margin=1.5)


@dataclass(frozen=True)
class Problem:
    """A message may have several windows, and is judged by its highest."""

    anchors: Matrix  # the windows of ordinary chat
    windows: Matrix
    margins: Doubles  # of each window: the frozen model's logit, less that from which it says yes
    # The rest have a value for each message.
    counts: Longs  # of windows
    lengths: Longs
    shares: Doubles  # Copies of a message share one say.
    truth: Doubles

    def of(self, rows: Bools) -> "Problem":
        own = np.repeat(rows, self.counts)
        by_message = self.counts[rows], self.lengths[rows], self.shares[rows], self.truth[rows]
        return Problem(self.anchors, self.windows[own], self.margins[own], *by_message)

    def errors(self, weights: Doubles | None = None) -> int:
        margins = self.margins if weights is None else self.margins + self.windows @ weights
        return int(((highest(margins, self.counts) >= 0) != self.truth).sum())

    def fit(self, caution: Caution) -> Doubles:
        variances = self._variances(caution)
        free, weights = np.flatnonzero(variances > _LEAST_VARIANCE), np.zeros(len(variances))
        if not len(free):
            return weights
        windows, anchors = self.windows[:, free], self.anchors[:, free]
        counts, signs, precisions = self.counts, 2 * self.truth - 1, 1 / variances[free]
        hold = max(caution.anchor_rows, len(counts)) / anchors.shape[0]
        # The search is in units of about equal curvature, which takes it far fewer steps.
        curvatures = _CURVATURE * (windows**2).sum(axis=0) + hold * (anchors**2).sum(axis=0)
        units = (precisions + curvatures) ** -0.5

        def loss(steps: Doubles) -> tuple[float, Doubles]:
            margins = self.margins + windows @ (tried := steps * units)
            top = highest(margins, counts)
            tilts = np.exp(margins - np.repeat(top, counts))
            total = np.add.reduceat(tilts, counts.cumsum() - counts)
            right = expit(signs * (top + np.log(total)) - caution.margin)
            likelihood = _MISLABELLED + (1 - 2 * _MISLABELLED) * right
            slopes = -signs * (1 - 2 * _MISLABELLED) * right * (1 - right) / likelihood
            drift = anchors @ tried
            pull = np.sqrt(1 + drift**2)  # Linear far out, so that one word can leave the rest.
            value = hold * (pull - 1).sum() - self.shares @ np.log(likelihood)
            gradient = (np.repeat(self.shares * slopes / total, counts) * tilts) @ windows
            gradient += hold * (drift / pull) @ anchors + precisions * tried
            return value + precisions @ tried**2 / 2, gradient * units

        best = minimize(loss, np.zeros(len(free)), jac=True, method="L-BFGS-B", tol=3e-5)
        weights[free] = best.x * units
        return weights

    def _variances(self, caution: Caution) -> Doubles:
        """Of each weight's prior. What is in one row alone teaches nothing."""
        ends = np.append(0, self.counts.cumsum())
        of_message = scipy.sparse.csr_array((np.ones(ends[-1]), np.arange(ends[-1]), ends))
        has = (of_message @ self.windows).sign()
        errors = self.truth - expit(highest(self.margins, self.counts))
        errors *= _SHORT / np.maximum(self.lengths, _SHORT)
        net, gross = ((self.shares * power) @ has for power in (errors, errors**2))
        one_sided = np.minimum(net**2 / (gross + 1), _SUREST)
        rows = has.sum(axis=0)
        commonness = self.anchors.sign().mean(axis=0) * len(errors) / np.maximum(rows, 1)
        freedom = _FREEDOM * np.where(net > 0, 1, caution.lowering) * one_sided**2
        return np.where(rows > 1, freedom / (1 + caution.commonness * commonness), 0)
