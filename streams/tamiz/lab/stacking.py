"""Adding the second opinion to an ensemble: a gate, the transformer, and a blend of both opinions.

The gate and the labels' blend are fitted on the validation rows, which neither the ensemble nor the
transformer has seen. The score's blend is the recipe's.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from tamiz.compiled import Bools, Doubles
from tamiz.detect.bundle import SCORE, Bundle, Step
from tamiz.detect.graph import GRAPH_FILE
from tamiz.detect.pipeline import Pipeline
from tamiz.detect.second_opinion import Transformer
from tamiz.detect.steps import ONNX
from tamiz.features.vocabularies import VOCABULARY_FILE
from tamiz.lab.calibration import at_prevalence, best_threshold
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.distillation import opinions
from tamiz.lab.finishing import finished
from tamiz.lab.parts import Part
from tamiz.lab.passes import of_first_windows
from tamiz.lab.pool import Pool
from tamiz.lab.recipe import Recipe, Teacher
from tamiz.lab.training import LABEL_STEP

GATE, SECOND = "gate", "second_opinion"
_FIRST = [SCORE, LABEL_STEP]
_SCORE, _LABELS = "stacked_score", "stacked_labels"
_MOST_WINDOWS = 24  # of one message, that the transformer reads
_FLOOR = -5.0
_TOPICS_KEPT = 0.8  # of the rows that have a topic; the ensemble alone judges the rest


class Teaching(NamedTuple):
    """The exported transformer."""

    graph: bytes
    vocabulary: bytes


class _Rows(NamedTuple):
    clues: Doubles  # what the gate reads, which starts with the ensemble's logits
    second: Doubles  # the transformer's
    truth: Doubles
    weights: Doubles


def stacked(
    name: str, ensemble: Bundle, teacher: Teaching, pool: Pool, recipe: Recipe, settings: Teacher
) -> Bundle:
    recipe = recipe.model_copy(update={"recall_weight": settings.recall_weight})
    gate_reads = [*_FIRST, *(group for group, g in recipe.groups.items() if g.kind == "style")]
    rows = _both_opinions(ensemble, Transformer(*teacher), pool, gate_reads)
    blend, bias = _fit_blend(rows, settings.say)
    topics = [ensemble.manifest.outputs.index(topic) for topic in ensemble.manifest.topics]
    flags_from = _flags_alone_from(rows, recipe)
    options = {"most": _MOST_WINDOWS, "floor": _FLOOR, "flags_alone_from": flags_from}
    files = {GRAPH_FILE: teacher.graph, VOCABULARY_FILE: teacher.vocabulary}
    part = (
        Part.linear(GATE, gate_reads, *_fit_gate(rows, topics, flags_from, settings.gate_keeps))
        + Part.of(Step(SECOND, ONNX, [*_FIRST, GATE], options), files)
        + Part.linear(_SCORE, [*_FIRST, SECOND], blend[:, :1].copy(), bias[:1])
        + Part.linear(_LABELS, [*_FIRST, SECOND], blend[:, 1:].copy(), bias[1:])
    )
    bundle = part.after(ensemble, name=name, score_step=_SCORE, label_step=_LABELS)
    return finished(bundle, pool, recipe)


def _both_opinions(ensemble: Bundle, teacher: Transformer, pool: Pool, reads: list[str]) -> _Rows:
    """Of the validation rows that fit in one window."""
    rows = pool.validation
    clues = of_first_windows(Pipeline(ensemble), reads, rows.texts)
    second = opinions(teacher, pool.normaliser, rows.texts, ensemble.manifest.window)
    kept = ~np.isnan(second[:, 0]) & (rows.truth[:, 0] != UNJUDGED)
    weights = rows.weights[kept] / rows.weights[kept].mean()
    return _Rows(clues[kept], second[kept], rows.truth[kept], weights)


def _fit_blend(rows: _Rows, say: float) -> tuple[Doubles, Doubles]:
    """For each output, weights on its own two logits.

    The score's are given: a fit would follow the model-labelled rows, and do worse on real ones.
    """
    outputs = rows.truth.shape[1]
    blend, bias = np.zeros((2 * outputs, outputs)), np.zeros(outputs)
    blend[::outputs, 0] = 1 - say, say
    for output, truth in enumerate(rows.truth.T[1:], 1):
        judged = truth != UNJUDGED
        inputs = np.column_stack([rows.clues[judged, output], rows.second[judged, output]])
        model = LogisticRegression().fit(inputs, truth[judged], rows.weights[judged])
        blend[output::outputs, output], bias[output] = model.coef_[0], model.intercept_[0]
    return blend, bias


def _flags_alone_from(rows: _Rows, recipe: Recipe) -> float:
    truth, chances = rows.truth[:, 0], expit(rows.second[:, 0])
    in_a_chat = at_prevalence(truth, rows.weights, recipe.prevalence)
    return float(logit(best_threshold(truth, chances, in_a_chat, recipe.recall_weight)))


def _fit_gate(
    rows: _Rows, topics: list[int], flags_from: float, keeps: float
) -> tuple[Doubles, Doubles]:
    """One regression foresees the transformer's flags, and one each of its topics."""
    offensive, flags = rows.truth[:, 0] == 1, rows.second[:, 0] >= flags_from
    gates = [_fit_opener(rows, flags | offensive, flags & offensive, keeps)]
    for topic in topics:
        about = rows.truth[:, topic] == 1
        gates.append(_fit_opener(rows, about, about, _TOPICS_KEPT))
    weights, bias = zip(*gates, strict=True)
    return np.column_stack(weights), np.array(bias)


def _fit_opener(rows: _Rows, wanted: Bools, needed: Bools, keeps: float) -> tuple[Doubles, float]:
    """Weights that foresee `wanted`, and the bias that opens for this share of `needed`."""
    # Unweighted, since the rows that decide how wide it must open are the veiled ones.
    model = LogisticRegression(C=0.3, solver="newton-cholesky")
    weights = model.fit(rows.clues, wanted).coef_[0]
    return weights, -float(np.quantile(rows.clues[needed] @ weights, 1 - keeps))
