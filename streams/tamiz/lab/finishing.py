"""What a bundle takes from the validation rows: its calibration, threshold and marker's blend."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from random import Random
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Doubles, Longs
from tamiz.detect.bundle import Bundle
from tamiz.detect.pipeline import Pipeline
from tamiz.detect.pooling import calibrate
from tamiz.lab.calibration import at_prevalence, best_threshold, fit_calibration
from tamiz.lab.dataset import UNJUDGED, Dataset
from tamiz.lab.long_texts import long_text
from tamiz.lab.marking import with_marker_blended
from tamiz.lab.passes import highest, passes
from tamiz.lab.pool import Pool
from tamiz.lab.recipe import Recipe

_LONG_TEXTS = 100  # of each source of everyday sentences
_DISCOUNT_WEIGHTS = np.arange(0, -1.51, -0.05)


class _Windows(NamedTuple):
    logits: Doubles
    discounts: Doubles
    counts: Longs  # of each message

    @classmethod
    def of(cls, pipeline: Pipeline, texts: Sequence[str]) -> "_Windows":
        runs = passes(pipeline, texts)
        parts = [(run.logits, run.discounts, np.diff(run.windows.bounds)) for run in runs]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def scores(self, calibration: Doubles) -> Doubles:
        return highest(calibrate(self.logits, self.discounts, calibration)[:, 0], self.counts)


def finished(bundle: Bundle, pool: Pool, recipe: Recipe) -> Bundle:
    pipeline = Pipeline(bundle)
    bundle = calibrated(bundle, pipeline, pool.validation, recipe.recall_weight)
    if long_texts := _long_harmless_texts(pool, recipe):
        windows, calibration = _Windows.of(pipeline, long_texts), bundle.weights["calibration"]
        for weight in _DISCOUNT_WEIGHTS:  # The lightest that will do, since it hides weak flags.
            calibration[1] = weight
            flagged = windows.scores(calibration) >= bundle.manifest.threshold
            if flagged.mean() <= recipe.long_flagged:
                break
    return with_marker_blended(bundle, pool, recipe.marks_from)


def calibrated(bundle: Bundle, pipeline: Pipeline, rows: Dataset, recall_weight: float) -> Bundle:
    """For the prevalence in its manifest, and with the threshold that is best there."""
    windows, truth = _Windows.of(pipeline, rows.texts), rows.truth
    weights = at_prevalence(truth[:, 0], rows.weights, bundle.manifest.prevalence)
    calibration = fit_calibration(windows.logits, windows.counts, truth, weights)
    scores, judged = windows.scores(calibration), truth[:, 0] != UNJUDGED
    threshold = best_threshold(truth[judged, 0], scores[judged], weights[judged], recall_weight)
    return replace(
        bundle,
        manifest=replace(bundle.manifest, threshold=threshold),
        weights=bundle.weights | {"calibration": calibration},
    )


def _long_harmless_texts(pool: Pool, recipe: Recipe) -> list[str]:
    rows, random, texts = pool.validation, Random(0), []
    for name, source in recipe.corpora.items():
        sentences = list(compress(rows.texts, rows.of_sources([name]) & (rows.truth[:, 0] == 0)))
        if source.clean and not source.informal and sentences:
            texts += [long_text(sentences, random) for _ in range(_LONG_TEXTS)]
    return texts
