"""Which words of a message are the reason for its verdict."""

from typing import NamedTuple

import numpy as np

from tamiz.compiled import Doubles, Floats, Ints, Longs, helper, kernel
from tamiz.detect.marker import Marker
from tamiz.detect.pipeline import Pass, Pipeline
from tamiz.text.tokens import (
    CHARGED,
    CLASS,
    EMOJI,
    FLAGS,
    ORIGIN_END,
    ORIGIN_START,
    SHAPE_CLASSES,
    WORD,
)
from tamiz.text.windows import SWEARING
from tamiz.vocabulary import LIKELY

ABUSE = ("insult", "threat", "identity_hate", "sexual_harassment")
UNNAMED = "offensive"  # the label of a span from a model that judges no kind of abuse

_SHAPES = len(SHAPE_CLASSES)
_SHARE_OF_STRONGEST = 0.4
_NEARLY = 0.25  # of the threshold
_NO_LABEL, _SWEARING, _UNNAMED = -1, 0, 1  # places in the list of names


class Span(NamedTuple):
    """Code points of the original text, `end` exclusive."""

    start: int
    end: int
    label: str


Spans = dict[int, list[Span]]  # by position in a run, for the messages that have any


class SpanFinder:
    def __init__(self, pipeline: Pipeline, marker: Marker | None) -> None:
        self._pipeline, self._marker, manifest = pipeline, marker, pipeline.manifest
        outputs, labels = manifest.outputs, manifest.classes.values()
        self._names = list(dict.fromkeys([SWEARING, UNNAMED, *ABUSE, *filter(None, labels)]))
        self._label_of_class = np.array([self._names.index(n) if n else _NO_LABEL for n in labels])
        self._label_of_output = np.array(
            [self._names.index(n) if n in (SWEARING, *ABUSE) else _NO_LABEL for n in outputs]
        )
        self._first_topic = len(outputs) - len(manifest.topics)

    def offences(self, run: Pass) -> Spans:
        """In a flagged window, the marker's and the lexicon's words, or the strongest evidence.

        In another, its swearing and the marker's words: unless it is nearly flagged, only those
        that the lexicon says can offend.
        """
        table, (ranges, bounds, *_) = run.tokens.table, run.windows
        given = table, ranges, self._pipeline.manifest.threshold, run.chances, self._label_of_class
        if not len(messages := _may_have_marks(bounds, *given)):
            return {}
        logits = self._marker(run, messages) if self._marker else run.results.marks
        logits = np.full(len(table), -np.inf) if logits is None else logits
        marks, unexplained, needs_more = _mark(*given, logits, self._label_of_output)
        if needs_more:
            self._mark_evidence(run, 0, unexplained, marks)
        return _spans(run, marks, self._names, {})

    def topics(self, run: Pass) -> Spans:
        """The strongest evidence in each window that is more likely than not about a topic."""
        spans: Spans = {}
        about = run.chances[:, self._first_topic :] >= LIKELY
        if np.count_nonzero(about):
            for at in np.flatnonzero(about.any(axis=0)).tolist():
                marks = np.full(len(run.tokens.table), _NO_LABEL)
                labels = np.where(about[:, at], 0, _NO_LABEL)
                self._mark_evidence(run, self._first_topic + at, labels, marks)
                _spans(run, marks, [self._pipeline.manifest.topics[at]], spans)
            for found in spans.values():
                found.sort()
        return spans

    def _mark_evidence(self, run: Pass, output: int, labels: Longs, marks: Longs) -> None:
        """Mark what speaks most for an output, in each window that has a label to give."""
        evidence, wanted = np.zeros(len(marks)), np.flatnonzero(labels != _NO_LABEL)
        for name, gains in self._pipeline.evidence(output).items():
            if found := run.results.rows_of(name, wanted):
                _add_evidence(*found[0], found[1], gains, evidence)
        _mark_strongest(run.tokens.table, run.windows.ranges, labels, evidence, marks)


def _spans(run: Pass, marks: Longs, names: list[str], spans: Spans) -> Spans:
    for message, start, end, label in _merge(run.tokens.table, run.tokens.bounds, marks).tolist():
        spans.setdefault(message, []).append(Span(start, end, names[label]))
    return spans


@kernel
def _add_evidence(
    indptr: Ints,
    indices: Ints,
    tokens: Ints,
    values: Floats,
    rows: Longs,
    gains: Floats,
    evidence: Doubles,
) -> None:
    for row in rows:
        for at in range(indptr[row], indptr[row + 1]):
            evidence[tokens[at]] += gains[indices[at]] * values[row]


@helper
def _is_wordlike(word_class: int) -> bool:
    return word_class in (WORD, EMOJI) or word_class >= _SHAPES


@kernel
def _may_have_marks(
    bounds: Ints,
    table: Longs,
    ranges: Ints,
    threshold: float,
    chances: Doubles,
    label_of_class: Longs,
) -> Longs:
    """The messages in which `_mark` could find anything. Most are spared the marker."""
    messages, count = np.empty(len(bounds), np.int64), 0
    for message in range(len(bounds) - 1):
        may = False
        for window in range(bounds[message], bounds[message + 1]):
            may |= chances[window, 0] >= _NEARLY * threshold
            for token in range(ranges[window, 0], 0 if may else ranges[window, 1]):
                may |= table[token, FLAGS] & CHARGED != 0
                may |= label_of_class[table[token, CLASS]] != _NO_LABEL
        messages[count] = message
        count += may
    return messages[:count]


@kernel
def _mark(
    table: Longs,
    ranges: Ints,
    threshold: float,
    chances: Doubles,
    label_of_class: Longs,
    logits: Doubles,
    label_of_output: Longs,
) -> tuple[Longs, Longs, bool]:
    """Each token's label, or none; one for each flagged window with no abusive mark, and if any."""
    needs_more = False
    marks, unexplained = np.full(len(table), _NO_LABEL), np.full(len(ranges), _NO_LABEL)
    for window in range(len(ranges)):
        flagged, nearly = chances[window, 0] >= threshold, chances[window, 0] >= _NEARLY * threshold
        swears, likeliest, highest = flagged, _UNNAMED, -1.0
        for output, label in enumerate(label_of_output):
            if label == _SWEARING:
                swears |= chances[window, output] >= LIKELY
            elif label != _NO_LABEL and chances[window, output] > highest:
                likeliest, highest = label, chances[window, output]
        explained = False
        for token in range(ranges[window, 0], ranges[window, 1]):
            label, is_picked = label_of_class[table[token, CLASS]], logits[token] >= 0
            if label == _NO_LABEL:
                may_offend = nearly or table[token, FLAGS] & CHARGED
                if not (is_picked and may_offend and _is_wordlike(table[token, CLASS])):
                    continue
                label = likeliest
            elif not (is_picked or flagged or (swears and label == _SWEARING)):
                continue
            marks[token] = label
            explained |= label != _SWEARING
        if flagged and not explained:
            unexplained[window], needs_more = likeliest, True
    return marks, unexplained, needs_more


@kernel
def _mark_strongest(
    table: Longs, ranges: Ints, labels: Longs, evidence: Doubles, marks: Longs
) -> None:
    for window in range(len(ranges)):
        if labels[window] == _NO_LABEL:
            continue
        strongest = 0.0
        for token in range(ranges[window, 0], ranges[window, 1]):
            evidence[token] *= _is_wordlike(table[token, CLASS])
            strongest = max(strongest, evidence[token])
        for token in range(ranges[window, 0], ranges[window, 1]):
            if evidence[token] > _SHARE_OF_STRONGEST * strongest:
                marks[token] = labels[window]


@kernel
def _merge(table: Longs, bounds: Ints, marks: Longs) -> Longs:
    """Rows of (message, start, end, label), joining neighbours that have the same label."""
    spans = np.empty((len(table), 4), np.int64)
    count = 0
    for message in range(len(bounds) - 1):
        opened = count
        for token in range(bounds[message], bounds[message + 1]):
            if marks[token] == _NO_LABEL:
                continue
            start = table[token, ORIGIN_START]
            if count == opened or (
                marks[token - 1] != marks[token] and start >= spans[count - 1, 2]
            ):
                spans[count, 0], spans[count, 1], spans[count, 3] = message, start, marks[token]
                count += 1
            spans[count - 1, 2] = table[token, ORIGIN_END]
    return spans[:count]
