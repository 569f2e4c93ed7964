"""What the detector says of a message, and of a batch of them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import Any, overload

import numpy as np

from tamiz.compiled import Bools, Doubles
from tamiz.detect.pipeline import Pipeline
from tamiz.detect.spans import SWEARING_FROM, Span, find_spans
from tamiz.text.windows import SWEARING

__all__ = ["Span", "Verdict", "Verdicts"]


class Verdict:
    """`score` is the probability that a moderator should look; `flagged`, that it is enough."""

    __slots__ = ("_batch", "_row", "flagged", "score")

    def __init__(self, batch: "Verdicts", row: int, score: float) -> None:
        self._batch, self._row = batch, row
        self.score = score
        self.flagged = score >= batch.threshold

    @property
    def labels(self) -> dict[str, float]:
        return self._batch.named(self._batch.probabilities[self._row].tolist())[0]

    @property
    def topics(self) -> dict[str, float]:
        return self._batch.named(self._batch.probabilities[self._row].tolist())[1]

    @property
    def spans(self) -> list[Span]:
        return list(self._batch.spans.get(self._row, ()))

    @property
    def model(self) -> str:
        return self._batch.model

    def to_dict(self) -> dict[str, Any]:
        """The verdict as its JSON has it."""
        return self._batch.as_dict(self._row, self._batch.probabilities[self._row].tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"Verdict({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"


class Verdicts(Sequence[Verdict]):
    """A batch's verdicts, held as one array. Spans are found when the first is asked for."""

    def __init__(self, pipeline: Pipeline, texts: Sequence[str], probabilities: Doubles) -> None:
        self._pipeline, self._texts = pipeline, texts
        self._manifest = pipeline.manifest
        self.model, self.checksum = pipeline.model, pipeline.checksum
        self.threshold = self._manifest.threshold
        self.probabilities = probabilities  # a row a message: the score, the labels, the topics

    @property
    def scores(self) -> Doubles:
        return self.probabilities[:, 0]

    @property
    def flagged(self) -> Bools:
        return self.scores >= self.threshold

    @cached_property
    def spans(self) -> dict[int, list[Span]]:
        """By position, for the messages that are flagged or swear."""
        wanted = self.flagged
        if SWEARING in (outputs := self._manifest.outputs):
            wanted |= self.probabilities[:, outputs.index(SWEARING)] >= SWEARING_FROM
        rows = np.flatnonzero(wanted).tolist()
        texts = [self._texts[row] for row in rows]
        found = find_spans(self._pipeline, texts, self.threshold) if rows else []
        return dict(zip(rows, found, strict=True))

    def take(self, rows: Sequence[int]) -> "Verdicts":
        texts = [self._texts[row] for row in rows]
        return Verdicts(self._pipeline, texts, self.probabilities[list(rows)])

    def to_dicts(self) -> list[dict[str, Any]]:
        return list(map(self.as_dict, count(), self.probabilities.tolist()))

    def named(self, probabilities: list[float]) -> tuple[dict[str, float], dict[str, float]]:
        """One row's labels and topics."""
        labels, topics = self._manifest.labels, self._manifest.topics
        return (
            dict(zip(labels, probabilities[1:], strict=False)),
            dict(zip(topics, probabilities[1 + len(labels) :], strict=True)) if topics else {},
        )

    def as_dict(self, row: int, probabilities: list[float]) -> dict[str, Any]:
        labels, topics = self.named(probabilities)
        return {
            "flagged": probabilities[0] >= self.threshold,
            "score": probabilities[0],
            "labels": labels,
            "topics": topics,
            "spans": [
                {"start": start, "end": end, "label": label}
                for start, end, label in self.spans.get(row, ())
            ],
            "model": self.model,
        }

    def __len__(self) -> int:
        return len(self._texts)

    def __iter__(self) -> Iterator[Verdict]:
        return map(Verdict, repeat(self), count(), self.scores.tolist())

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> "Verdicts": ...
    def __getitem__(self, index: int | slice) -> "Verdict | Verdicts":
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return self.take(rows)
        return Verdict(self, rows, self.probabilities.item(rows, 0))
