"""A network of a recipe's layers: built, trained, and exported as `onnx` heads."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO

import numpy as np
import torch
from torch import Tensor, nn

from tamiz.detect.bundle import Step
from tamiz.detect.graph import GRAPH_FILE
from tamiz.detect.steps import ONNX
from tamiz.errors import TrainingError
from tamiz.features.rows import Rows
from tamiz.features.vocabularies import FIRST_TERM, PADDING
from tamiz.lab.composed.descent import Batch, Course, Trainable, descend
from tamiz.lab.composed.inputs import Inputs, Lesson
from tamiz.lab.composed.layer_names import ANY, LAYERS, POOLING, parsed
from tamiz.lab.composed.layers import MAKERS, Rationale
from tamiz.lab.composed.schema import Layered
from tamiz.lab.parts import Part
from tamiz.lab.progress import Report, stage

_SURE = 4.0  # the logit that stands for a known label, while the next in a chain learns
# The spread of embeddings that start from nothing. A rare term keeps its noise, so they start
# small, unless they are as few as an alphabet's letters.
_FOR_WORDS, _FOR_LETTERS, _MOST_LETTERS = 0.01, 0.3, 500
_OPSET = 17


class Stack(Trainable):
    """Embeddings and the layers; or the layers alone, on dense columns."""

    def __init__(self, head: Layered, inputs: Inputs, width: int, dense: int, outputs: int) -> None:
        super().__init__()
        self._entries, self.table = inputs.entries_a_word, None
        if isinstance(inputs.values, Rows):
            known = inputs.vectors is not None
            spread = _FOR_WORDS if inputs.columns > _MOST_LETTERS else _FOR_LETTERS
            start = (
                torch.tensor(inputs.vectors)
                if known
                else spread * torch.randn(inputs.columns, width)
            )
            start[PADDING], width = 0, start.shape[1]
            self.table = nn.Embedding(len(start), width, PADDING, sparse=True, _weight=start)
            self.table.requires_grad_(head.tune_vectors or not known)
        else:
            width, dense = dense, 0
        self._idf = None if inputs.idf is None else torch.tensor(inputs.idf, dtype=torch.float32)
        self.layers = nn.Sequential()
        for name, numbers in map(parsed, head.layers):
            self.layers.append(layer := MAKERS[name](width, *numbers))
            width = layer.width
        self.verdict, self._is_chained = nn.Linear(width + dense, outputs), dense > 0

    @property
    def rationale(self) -> Rationale | None:
        return next((layer for layer in self.layers if isinstance(layer, Rationale)), None)

    def logits(self, batch: Batch) -> Tensor:
        if self.table is None:
            states = self.layers(batch.dense)
        else:
            states = self.layers(self._embedded(self.table, batch))
            states = torch.cat([states, batch.dense.sigmoid()], 1) if self._is_chained else states
        logits: Tensor = self.verdict(states)
        return logits

    def penalty(self) -> Tensor | float:
        return self.rationale.penalty() if self.rationale else 0.0

    def forward(self, ids: Tensor, scale: Tensor, dense: Tensor) -> tuple[Tensor, ...]:
        """For one window, as it is served."""
        logits = self.logits(Batch(ids[None], scale, dense[None]))[0]
        if not self.rationale:
            return (logits,)
        return logits, self.rationale.marks[0, :, None].repeat(1, self._entries).flatten()

    def _embedded(self, table: nn.Embedding, batch: Batch) -> Tensor:
        ids = batch.ids.clamp(min=PADDING)
        states: Tensor = table(ids)
        if self._idf is not None:
            states = states * (self._idf[ids] * batch.scale[:, None])[..., None]
        if self._entries > 1:  # A word is the mean of its known subwords.
            known = (ids >= FIRST_TERM).float().reshape(ids.shape[0], -1, self._entries, 1)
            states = states.reshape(ids.shape[0], -1, self._entries, states.shape[2])
            states = (states * known).sum(2) / known.sum(2).clamp(min=1)
        return states


def fit_layered(
    name: str, head: Layered, width: int, lessons: Sequence[Lesson], seed: int, report: Report
) -> Part:
    reads = {LAYERS[parsed(layer)[0]][0] for layer in head.layers}
    if isinstance(lessons[0].inputs.values, Rows):
        if POOLING not in reads:
            raise TrainingError(
                f"The head {name} reads a sequence. Add a layer that pools it: max."
            )
    elif reads - {ANY}:
        raise TrainingError(f"The head {name} reads no sequence. Give it only dense and dropout.")
    if head.outputs == "together":
        return _fit_one(name, head, width, lessons, slice(None), [], seed, report)

    part, outputs = Part(), lessons[0].truth.shape[1]
    for at in range(outputs):
        earlier = [step.name for step in part.steps if head.outputs == "chain"]
        own, report_one = slice(at, at + 1), stage(report, at / outputs, (at + 1) / outputs)
        part += _fit_one(f"{name}_{at}", head, width, lessons, own, earlier, seed, report_one)
    return part + Part.linear(name, [step.name for step in part.steps], np.eye(outputs, dtype="f4"))


def _fit_one(
    name: str,
    head: Layered,
    width: int,
    lessons: Sequence[Lesson],
    outputs: slice,
    earlier: list[str],
    seed: int,
    report: Report,
) -> Part:
    courses = []
    for lesson in lessons:
        known, values = lesson.truth[:, : len(earlier)], lesson.inputs.values
        dense = np.where(known < 0, 0, _SURE * (2 * known - 1))
        own = replace(lesson, truth=lesson.truth[:, outputs], weights=lesson.weights[:, outputs])
        courses.append(
            Course(own, dense if isinstance(values, Rows) else np.hstack([values, dense]))
        )
    (lesson, dense), inputs = courses[0], lessons[0].inputs
    torch.manual_seed(seed)
    network = Stack(head, inputs, width, dense.shape[1], lesson.truth.shape[1])
    descend(network, head, courses, seed, report)
    options = {
        "columns": inputs.columns + len(earlier),
        "outputs": lesson.truth.shape[1],
        "shortest": inputs.entries_a_word,
        "marks": network.rationale is not None,
    }
    graph = _exported(network, inputs.entries_a_word, dense.shape[1])
    return Part.of(Step(name, ONNX, [*head.reads, *earlier], options), {GRAPH_FILE: graph})


def _exported(network: Stack, entries: int, dense: int) -> bytes:
    """By tracing: PyTorch's newer exporter fixes a recurrent layer's length."""
    sample = torch.zeros(5 * entries, dtype=torch.int64), torch.ones(1), torch.zeros(dense)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            sample,
            graph := BytesIO(),  # type: ignore[arg-type]
            input_names=["ids", "scale", "dense"],
            dynamic_axes={"ids": [0]},
            opset_version=_OPSET,
            dynamo=False,
        )
    return graph.getvalue()
