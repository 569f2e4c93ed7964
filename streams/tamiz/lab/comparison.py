"""`tamiz evaluate`: several models on the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from tamiz.detect.detector import Detector
from tamiz.errors import FileError, TrainingError
from tamiz.lab import evaluation
from tamiz.lab.correction import corrected
from tamiz.lab.evaluation import Evaluation, Scored, shown
from tamiz.lab.examples import CONCERN, Example, folds_of, with_concern
from tamiz.lab.progress import Report, unreported
from tamiz.lab.seen import unseen

HEADINGS = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "exact_match": "exact match",
    "false_flag_rate": "harmless flagged",
}


class Comparison(NamedTuple):
    results: dict[str, Evaluation]  # by the name of the table's row
    left_out: int  # rows that one of the models was trained on


def compare(
    detectors: Sequence[Detector],
    examples: Sequence[Example],
    validation: Sequence[Example] = (),
    threshold: float | None = None,
    folds: int | None = None,
    report: Report = unreported,
) -> Comparison:
    every = evaluation.judged(examples)
    if not (rows := unseen(every, (detector.bundle for detector in detectors))):
        raise FileError("No row is left that these models were not trained on. Give other rows.")
    if any(CONCERN in detector.manifest.topics for detector in detectors):
        rows = list(map(with_concern, rows))
    outputs, named = evaluation.outputs_of(rows), dict[str, Scored]()
    for at, detector in enumerate(detectors):
        report(at / (len(detectors) + 1))
        named[detector.model] = own = evaluation.score(detector, rows, outputs)
        if validation and (
            tuned := evaluation.at_best_threshold(own, evaluation.score(detector, validation))
        ):
            named[f"{detector.model}, threshold from validation"] = tuned
        if folds:
            name = f"{detector.model} trained on these, {folds} folds"
            named[name] = replace(_out_of_fold(detector, rows, own, folds), model=name)
    if threshold is not None:
        named = {name: replace(scored, threshold=threshold) for name, scored in named.items()}
    results = evaluation.compared(list(named.values()))
    return Comparison(dict(zip(named, results, strict=True)), len(every) - len(rows))


def as_lines(comparison: Comparison) -> Iterator[str]:
    first = next(iter(comparison.results.values())).scored
    yield f"{len(first.texts):,} messages, {first.offensive.sum():,} of them offensive."
    if comparison.left_out:
        yield f"{comparison.left_out:,} more are left out, as a model here was trained on them."
    for name, result in comparison.results.items():
        yield ""
        yield f"{name}, flagging from {result.scored.threshold:.3f}"
        yield f"{'':<27}{'95% interval':<18}{'lead over the first' * bool(result.gains)}".rstrip()
        for figure, heading in HEADINGS.items():
            interval = " to ".join(map(shown, result.intervals.get(figure, ())))
            gain = " to ".join(f"{end:+.3f}" for end in result.gains.get(figure, ()))
            yield f"  {heading:<17}{shown(result.figures[figure]):<8}{interval:<18}{gain}".rstrip()
        if labels := result.scored.label_f1s():
            yield f"  F1 by label      {', '.join(f'{n} {shown(f1)}' for n, f1 in labels.items())}"


def _out_of_fold(detector: Detector, rows: list[Example], own: Scored, count: int) -> Scored:
    """Each row's chances from a model trained, as `tamiz train` does, on the other folds."""
    folds = folds_of((row.passage or row.text for row in rows), count, "evaluation")
    chances = own.chances.copy()
    for fold in np.unique(folds):
        held_out, others = list(compress(rows, folds == fold)), list(compress(rows, folds != fold))
        try:
            trained = Detector(corrected(detector.bundle, others, is_feedback=False))
        except TrainingError as error:
            raise TrainingError(
                f"--folds trains on the {len(rows):,} rows that no model here has seen, less one "
                f"fold. {error}"
            ) from error
        chances[folds == fold] = evaluation.score(trained, held_out, own.outputs).chances
    return replace(own, chances=chances)
