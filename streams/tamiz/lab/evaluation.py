"""How well a detector does on labelled messages."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from tamiz.detect.bundle import SCORE
from tamiz.detect.detector import Detector
from tamiz.errors import FileError
from tamiz.lab.calibration import best_threshold
from tamiz.lab.examples import Example


@dataclass(frozen=True)
class Evaluation:
    """A figure that the rows cannot give, such as recall with no offensive row, is None."""

    model: str
    rows: int
    offensive: int
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    false_flag_rate: float | None
    auc: float | None
    average_precision: float | None


def evaluate(
    detector: Detector, examples: Sequence[Example], threshold: float | None = None
) -> Evaluation:
    """At the model's own threshold, unless given another."""
    threshold = detector.manifest.threshold if threshold is None else threshold
    truth, scores = _scored(detector, examples)
    flagged, offensive = scores >= threshold, truth == 1
    hits = int((flagged & offensive).sum())
    both_kinds = 0 < offensive.sum() < len(truth)
    return Evaluation(
        model=detector.model,
        rows=len(truth),
        offensive=int(offensive.sum()),
        threshold=threshold,
        precision=_ratio(hits, flagged.sum()) if both_kinds else None,
        recall=_ratio(hits, offensive.sum()),
        f1=_ratio(2 * hits, flagged.sum() + offensive.sum()) if both_kinds else None,
        false_flag_rate=_ratio(flagged.sum() - hits, (~offensive).sum()),
        auc=float(roc_auc_score(truth, scores)) if both_kinds else None,
        average_precision=float(average_precision_score(truth, scores)) if both_kinds else None,
    )


def evaluate_corpus(detector: Detector, corpus: Sequence[Example]) -> list[Evaluation]:
    """The test split at the model's threshold, then at the best for F1 on the validation slice."""
    test = [example for example in corpus if example.split == "test"]
    if not test:
        raise FileError("This corpus has no test split. Name another, or give a labelled file.")
    truth, scores = _scored(detector, [e for e in corpus if e.split == "validation"])
    tuned = [best_threshold(truth, scores)] if len(set(truth)) == 2 else []
    return [evaluate(detector, test, threshold) for threshold in (None, *tuned)]


def _scored(detector: Detector, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
    judged = [example for example in examples if example.truth.get(SCORE) in (0, 1)]
    truth = np.array([example.truth[SCORE] for example in judged], np.float64)
    return truth, detector.score_many(example.text for example in judged).scores


def _ratio(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None


def shown(figure: float | None) -> str:
    return "–" if figure is None else f"{figure:.3f}"
