"""Learning on top of a model: it is frozen, and a linear head on its features corrects its logits.

A few hundred rows cannot teach a language, only where one community's differs. So the correction is
held near zero on a sample of ordinary chat, which leaves it free only for their own words.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from tamiz.compiled import Bools, Doubles, Longs
from tamiz.detect.bundle import SCORE, Arrays, Bundle, Step
from tamiz.detect.pipeline import Pipeline, chunks
from tamiz.errors import TrainingError
from tamiz.lab.dataset import UNJUDGED, Dataset, as_matrix
from tamiz.lab.examples import Example, bucket
from tamiz.lab.written_rows import LANGUAGES, training_examples

Matrix = Any  # SciPy's CSR

FEWEST_ROWS = 10  # of each class, for an output to be corrected

_KINDS = ("word_ngrams", "char_ngrams")
_FOLDS = 4
_FREEDOMS = (3.0, 12.0, 50.0, 200.0)  # a weight's prior variance, chosen by cross-validation
_ANCHORS, _ANCHORS_WEIGHT = 12_000, 100.0  # as many of the user's rows as they count for
_MISLABELLED = 0.02  # the share of labels that are taken to be slips


class Corrected(NamedTuple):
    bundle: Bundle
    outputs: list[str]  # that were corrected
    # Whether each row is flagged: by the base, and by a correction that had not seen it.
    before: Bools
    after: Bools


@dataclass(frozen=True)
class _Problem:
    """For one output. A message may have several windows, and is judged by its highest."""

    windows: Matrix
    margins: Doubles  # of each window, by the base: above 0 where it would say yes
    counts: Longs
    truth: Doubles
    anchors: Matrix
    has_intercept: bool

    def fit(self, rows: Bools, freedom: float) -> Doubles:
        own = np.repeat(rows, self.counts)
        windows, margins, counts = self.windows[own], self.margins[own], self.counts[rows]
        starts, signs = counts.cumsum() - counts, 2 * self.truth[rows] - 1
        share = _ANCHORS_WEIGHT / self.anchors.shape[0]

        def loss(parameters: Doubles) -> tuple[float, Doubles]:
            weights, intercept = parameters[:-1], parameters[-1] * self.has_intercept
            logits = margins + windows @ weights + intercept
            highest = np.maximum.reduceat(logits, starts)
            tilts = np.exp(logits - np.repeat(highest, counts))
            tilts /= np.repeat(total := np.add.reduceat(tilts, starts), counts)
            right = expit(signs * (highest + np.log(total)))
            likelihood = _MISLABELLED + (1 - 2 * _MISLABELLED) * right
            slopes = -signs * (1 - 2 * _MISLABELLED) * right * (1 - right) / likelihood
            drift = self.anchors @ weights
            pull = np.sqrt(1 + drift**2)  # Linear far out, so that one word can leave the rest.
            value = -np.log(likelihood).sum() + share * pull.sum() + weights @ weights / freedom / 2
            gradient = (np.repeat(slopes, counts) * tilts) @ windows + weights / freedom
            gradient += share * (drift / pull) @ self.anchors
            return value, np.append(gradient, slopes.sum() * self.has_intercept)

        start = np.zeros(windows.shape[1] + 1)
        fitted: Doubles = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-6).x[:-1]
        return fitted

    def says_yes(self, weights: Doubles | None = None) -> Bools:
        logits = self.margins if weights is None else self.margins + self.windows @ weights
        return np.maximum.reduceat(logits, self.counts.cumsum() - self.counts) >= 0


def correct(
    base: Bundle,
    name: str,
    examples: Sequence[Example],
    *,
    is_feedback: bool,
    report: Callable[[float], None] = lambda share_done: None,
) -> Corrected:
    """The base's calibration and threshold stay.

    A labelled file has far more abuse than a chat, so it gets an intercept that is not served.
    Decisions get none: which messages were seen depends on their scores, and that biases nothing.
    """
    pipeline, outputs = Pipeline(base), base.manifest.outputs
    rows = Dataset.of({"": (examples, 1)}, outputs)
    _require_both(rows.truth[:, 0], is_feedback)
    groups = [step for step in base.manifest.steps if step.kind in _KINDS]
    if not groups:
        raise TrainingError(f"{base.manifest.name} has no n-grams to correct. Use --from-scratch.")
    windows = _features(pipeline, groups, rows.texts)
    margins, counts = _margins(pipeline, base.weights["calibration"], rows.texts, report)
    used = np.unique(windows.indices)  # No other column can get a weight.
    anchors = _features(pipeline, groups, _ordinary_chat())[:, used]
    score, *labels = (
        _Problem(windows[:, used], margins[:, at], counts, truth, anchors, not is_feedback)
        for at, truth in enumerate(rows.truth.T)
    )
    folds = np.array([bucket(text, _FOLDS, "fold") for text in rows.passages])
    freedom, after = _chosen_freedom(score, folds, lambda done: report(0.3 + 0.6 * done))

    weights, learned = np.zeros((windows.shape[1], len(outputs))), []
    for at, problem in enumerate([score, *labels]):
        if at == 0 or min((problem.truth == value).sum() for value in (0, 1)) >= FEWEST_ROWS:
            slope = base.weights["calibration"][0, at]
            weights[used, at] = problem.fit(problem.truth != UNJUDGED, freedom) / slope
            learned.append(outputs[at])
    widths = [pipeline.head(group.name).columns for group in groups]
    by_group = dict(
        zip((g.name for g in groups), np.split(weights, np.cumsum(widths)[:-1]), strict=True)
    )
    return Corrected(_with_correction(base, name, by_group), learned, score.says_yes(), after)


def _require_both(truth: Doubles, is_feedback: bool) -> None:
    offensive, harmless = int((truth == 1).sum()), int((truth == 0).sum())
    if is_feedback and offensive + harmless < 2 * FEWEST_ROWS:
        raise TrainingError(
            f"Learning from decisions needs at least {2 * FEWEST_ROWS} after a tenth is held out, "
            f"and there are {offensive + harmless}. Come back when more flags have been reviewed."
        )
    if not is_feedback and min(offensive, harmless) < FEWEST_ROWS:
        raise TrainingError(
            f"Training needs at least {FEWEST_ROWS} offensive and {FEWEST_ROWS} harmless messages "
            f"after a tenth is held out, and there are {offensive} and {harmless}. Label more, "
            "or check that --offensive names the right labels."
        )


def _ordinary_chat() -> list[str]:
    texts = [
        row.text for code in LANGUAGES for row in training_examples(code) if row.split == "train"
    ]
    return texts[:: max(len(texts) // _ANCHORS, 1)]


def _features(pipeline: Pipeline, groups: Sequence[Step], texts: Sequence[str]) -> Matrix:
    """The groups side by side, with a row for each window."""
    blocks = []
    for chunk in chunks(texts):
        tokens, windows = pipeline.cut(chunk)
        extractors = (pipeline.head(group.name) for group in groups)
        blocks.append([as_matrix(one(tokens, windows.ranges), one.columns) for one in extractors])
    return scipy.sparse.vstack([scipy.sparse.hstack(row) for row in blocks], "csr")


def _margins(
    pipeline: Pipeline, calibration: Doubles, texts: Sequence[str], report: Callable[[float], None]
) -> tuple[Doubles, Longs]:
    """For each window and output; and how many windows each message has."""
    margins, counts, parts = [], [], chunks(texts)
    for done, chunk in enumerate(parts):
        report(0.3 * done / len(parts))
        run = pipeline.run(chunk, labels=True)
        margins.append(
            calibration[0] * run.logits + calibration[1] * run.discounts + calibration[2]
        )
        margins[-1][:, 0] -= logit(pipeline.manifest.threshold)
        counts.append(np.diff(run.windows.bounds))
    return np.vstack(margins), np.hstack(counts)


def _chosen_freedom(
    problem: _Problem, folds: Longs, report: Callable[[float], None]
) -> tuple[float, Bools]:
    """The least of those that make the fewest errors out of fold, and its verdicts there."""
    verdicts = np.zeros((len(_FREEDOMS), len(folds)), bool)
    for at, freedom in enumerate(_FREEDOMS):
        report(at / len(_FREEDOMS))
        for fold in np.unique(folds):
            is_out = folds == fold
            weights = None if is_out.all() else problem.fit(~is_out, freedom)
            verdicts[at, is_out] = problem.says_yes(weights)[is_out]
    best = int(np.argmin((verdicts != problem.truth).sum(axis=1)))
    return _FREEDOMS[best], verdicts[best]


def _with_correction(base: Bundle, name: str, by_group: dict[str, Doubles]) -> Bundle:
    manifest, steps, arrays = base.manifest, list(base.manifest.steps), Arrays()
    prefix, last = f"local{len(steps)}", {}  # so that a corrected model can be corrected again
    for part, frozen, columns in (
        (SCORE, manifest.score_step, slice(1)),
        ("labels", manifest.label_step, slice(1, None)),
    ):
        last[part], own = frozen, {group: w[:, columns] for group, w in by_group.items()}
        if frozen and any(weights.any() for weights in own.values()):
            width = len(manifest.outputs[columns])
            heads = {
                f"{prefix}_{part}_{group}": ([group], w.astype("f2")) for group, w in own.items()
            }
            last[part] = total = f"{prefix}_{part}"
            heads[total] = [frozen, *heads], np.tile(np.eye(width, dtype="f4"), (1 + len(own), 1))
            for step, (reads, weights) in heads.items():
                steps.append(Step(step, "linear", reads))
                arrays |= {f"{step}.weights": weights, f"{step}.bias": np.zeros(width)}
    manifest = replace(
        manifest, name=name, steps=steps, score_step=last[SCORE] or "", label_step=last["labels"]
    )
    return replace(base, manifest=manifest, weights=base.weights | arrays, checksum="")
