"""What the detector says of a message, and of a batch of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, repeat
from typing import Any, NamedTuple, overload

import numpy as np

from tamiz.compiled import Bools, Doubles
from tamiz.detect.bundle import Manifest
from tamiz.detect.spans import Span

__all__ = ["Span", "Verdict", "Verdicts"]

# A message's probabilities (the score, the labels, the topics), its spans, and its topics' spans.
Details = tuple[Sequence[float], Sequence[Span], Sequence[Span]]


class Source(NamedTuple):
    """The model behind a batch of verdicts."""

    model: str
    checksum: str
    manifest: Manifest
    explain: Callable[[Sequence[str]], list[Details]]


class Verdict:
    """`score` is the probability that a moderator should look; `flagged`, that it is enough."""

    __slots__ = ("_batch", "_row", "flagged", "score")

    def __init__(self, batch: "Verdicts", row: int, score: float) -> None:
        self._batch, self._row = batch, row
        self.score = score
        self.flagged = score >= batch.threshold

    @property
    def labels(self) -> dict[str, float]:
        return dict(self.to_dict()["labels"])

    @property
    def topics(self) -> dict[str, float]:
        return dict(self.to_dict()["topics"])

    @property
    def spans(self) -> list[Span]:
        return list(self._batch.details(self._row)[1])

    @property
    def topic_spans(self) -> list[Span]:
        return list(self._batch.details(self._row)[2])

    @property
    def model(self) -> str:
        return self._batch.source.model

    def to_dict(self) -> dict[str, Any]:
        """The verdict as its JSON has it."""
        return self._batch.to_dicts([self._row])[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdict) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"Verdict({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"


class Verdicts(Sequence[Verdict]):
    """A batch's verdicts, held as one array of scores. The rest is worked out on demand."""

    def __init__(
        self,
        source: Source,
        texts: Sequence[str],
        scores: Doubles,
        details: dict[int, Details] | None = None,
    ) -> None:
        self.source, self.scores, self.threshold = source, scores, source.manifest.threshold
        self.texts, self._details = texts, details or {}

    @property
    def flagged(self) -> Bools:
        return self.scores >= self.threshold

    def details(self, row: int) -> Details:
        """Worked out together for all the flagged messages, or for all the others."""
        if row not in self._details:
            flagged = self.flagged
            self._explain(np.flatnonzero(flagged == flagged[row]).tolist())
        return self._details[row]

    def taken(self, rows: Sequence[int]) -> "Verdicts":
        """Those at these positions, with what has been worked out of them."""
        known = {at: self._details[row] for at, row in enumerate(rows) if row in self._details}
        return Verdicts(self.source, [self.texts[r] for r in rows], self.scores[list(rows)], known)

    def explained(self) -> list[dict[str, Any]]:
        """As `to_dicts`, with all that is missing worked out in one pass."""
        self._explain_all()
        return self.to_dicts()

    def chances_of(self, output: str) -> Doubles:
        """Each message's probability for a label or topic: 0 if the model does not judge it."""
        outputs = self.source.manifest.outputs
        if output not in outputs:
            return np.zeros(len(self))
        self._explain_all()
        column = outputs.index(output)
        return np.array([self._details[row][0][column] for row in range(len(self))])

    def _explain_all(self) -> None:
        if len(self._details) < len(self.texts):
            self._explain([row for row in range(len(self)) if row not in self._details])

    def _explain(self, rows: list[int]) -> None:
        if rows:
            explained = self.source.explain([self.texts[row] for row in rows])
            self._details.update(zip(rows, explained, strict=True))

    def to_dicts(self, rows: Iterable[int] | None = None) -> list[dict[str, Any]]:
        """Each verdict, or those at these positions, as its JSON has it."""
        model, _, manifest, _ = self.source
        labels, topics, first_topic = manifest.labels, manifest.topics, 1 + len(manifest.labels)
        details = map(self.details, range(len(self)) if rows is None else rows)
        return [
            {
                "flagged": chances[0] >= self.threshold,
                "score": chances[0],
                "labels": dict(zip(labels, chances[1:first_topic], strict=True)),
                "topics": dict(zip(topics, chances[first_topic:], strict=True)) if topics else {},
                "spans": _as_dicts(spans) if spans else [],
                "topic_spans": _as_dicts(about) if about else [],
                "model": model,
            }
            for chances, spans, about in details
        ]

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Verdict]:
        return map(Verdict, repeat(self), count(), self.scores.tolist())

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> "Verdicts": ...
    def __getitem__(self, index: int | slice) -> "Verdict | Verdicts":
        if isinstance(index, slice):
            return Verdicts(self.source, self.texts[index], self.scores[index])
        return Verdict(self, range(len(self))[index], self.scores.item(index))


def _as_dicts(spans: Sequence[Span]) -> list[dict[str, Any]]:
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]
