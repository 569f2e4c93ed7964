"""Fine-tuning BERT or RoBERTa, with its own tokenizer, as an `onnx` head."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoTokenizer

from tamiz.detect.bundle import Step
from tamiz.detect.graph import GRAPH_FILE
from tamiz.detect.steps import ONNX
from tamiz.errors import TrainingError
from tamiz.features.vocabularies import PIECES, VOCABULARY_FILE, Pieces
from tamiz.lab.composed.descent import ABSENT, Batch, Course, Trainable, descend
from tamiz.lab.composed.inputs import Fitted, Inputs, Lesson
from tamiz.lab.composed.schema import Pretrained
from tamiz.lab.parts import Part
from tamiz.lab.progress import Report
from tamiz.lab.teacher.export import export
from tamiz.lab.teacher.network import Network, pretrained

_DROPOUT = 0.1
_VERDICT_FASTER = 10  # times the encoder's learning rate


class _Tuned(Trainable):
    pads_before = False

    def __init__(self, head: Pretrained, outputs: int) -> None:
        super().__init__()
        encoder = pretrained(head.base, head.layers, _DROPOUT)
        self.network = Network(encoder, range(encoder.config.vocab_size), 1, outputs)
        self.longest = head.longest
        nn.init.zeros_(self.network.verdict.bias)
        for part in (encoder.embeddings, encoder.encoder.layer[: head.frozen], self.network.marker):
            part.requires_grad_(False)

    def logits(self, batch: Batch) -> Tensor:
        present, ids = batch.ids != ABSENT, batch.ids.clamp(min=0)
        present[:, 0] = True  # An empty message is served as piece 0.
        # Three times as fast, on the processors that have it.
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            logits: Tensor = self.network(ids, torch.zeros_like(ids), present)[0]
        return logits.float()

    def groups(self) -> list[tuple[list[nn.Parameter], float]]:
        encoder = [w for w in self.network.encoder.parameters() if w.requires_grad]
        return [(encoder, 1), (list(self.network.verdict.parameters()), _VERDICT_FASTER)]


def tokenizer(head: Pretrained) -> Fitted:
    with _reaching(head.base):
        content = AutoTokenizer.from_pretrained(head.base).backend_tokenizer.to_str().encode()
    pieces = Pieces(content)
    return Fitted(
        Part.of(Step(head.reads[0], PIECES), {VOCABULARY_FILE: content}),
        lambda sheet: Inputs(pieces(sheet.passages, sheet.ranges[:, 0]), pieces.columns),
    )


def fit_pretrained(
    name: str, head: Pretrained, lessons: Sequence[Lesson], seed: int, report: Report
) -> Part:
    torch.manual_seed(seed)
    with _reaching(head.base):
        tuned = _Tuned(head, outputs := lessons[0].truth.shape[1])
    courses = [Course(lesson, np.empty((len(lesson.truth), 0))) for lesson in lessons]
    descend(tuned, head, courses, seed, report)
    options = {
        "columns": lessons[0].inputs.columns,
        "outputs": outputs,
        "shortest": 1,
        "marks": False,
    }
    return Part.of(Step(name, ONNX, head.reads, options), {GRAPH_FILE: export(tuned.network)})


@contextmanager
def _reaching(base: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise TrainingError(
            f"Cannot load the transformer {base}: {cause} Name a BERT or RoBERTa model that "
            "Hugging Face serves to this machine, or its folder."
        ) from error
