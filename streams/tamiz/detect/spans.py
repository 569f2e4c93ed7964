"""Which words of a message are the reason for its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Bools, Doubles, Floats, Ints, Longs, kernel
from tamiz.detect.pipeline import Pipeline, calibrate, chunks
from tamiz.features.rows import Rows
from tamiz.text.tokens import CLASS, EMOJI, ORIGIN_END, ORIGIN_START, SHAPE_CLASSES, WORD
from tamiz.text.windows import SWEARING

ABUSE = ("insult", "threat", "identity_hate", "sexual_harassment")
SWEARING_FROM = 0.5
UNNAMED = "offensive"  # the label of a span from a model that judges no kind of abuse

_SHAPES = len(SHAPE_CLASSES)
_SHARE_OF_STRONGEST = 0.4
_NO_LABEL = -1


class Span(NamedTuple):
    """Code points of the original text, `end` exclusive."""

    start: int
    end: int
    label: str


def find_spans(pipeline: Pipeline, texts: Sequence[str], threshold: float) -> list[list[Span]]:
    """In each flagged window, the lexicon's offensive words or else the strongest evidence.

    In a window that only swears, the swear words.
    """
    outputs, classes = pipeline.manifest.outputs, pipeline.manifest.classes
    names = [*ABUSE, SWEARING, UNNAMED]
    names += sorted({label for label in classes.values() if label}.difference(names))
    label_of_class = np.array([names.index(c) if c else _NO_LABEL for c in classes.values()])
    judged = [label for label in ABUSE if label in outputs]
    found: list[list[Span]] = []
    for chunk in chunks(texts):
        tokens, (ranges, _, rivals), results, logits = pipeline.run(chunk)
        each = np.arange(len(logits) + 1, dtype=np.int32)
        chance = calibrate(logits, each, rivals, pipeline.calibration)
        flagged = chance[:, 0] >= threshold
        swears = flagged
        if SWEARING in outputs:
            swears = flagged | (chance[:, outputs.index(SWEARING)] >= SWEARING_FROM)
        likeliest = np.full(len(logits), names.index(UNNAMED))
        if judged:
            best = chance[:, [outputs.index(label) for label in judged]].argmax(axis=1)
            likeliest = np.array([names.index(label) for label in judged])[best]

        evidence = np.zeros(len(tokens.table))
        for name, gains in pipeline.evidence.items():
            if isinstance(results[name], Rows):
                _add_evidence(*results[name], gains, flagged, evidence)
        swearing = names.index(SWEARING)
        marks = _mark(
            tokens.table, ranges, flagged, swears, likeliest, evidence, label_of_class, swearing
        )
        spans: list[list[Span]] = [[] for _ in chunk]
        for message, start, end, label in _merge(tokens.table, tokens.bounds, marks).tolist():
            spans[message].append(Span(start, end, names[label]))
        found += spans
    return found


@kernel
def _add_evidence(
    indptr: Ints,
    indices: Ints,
    tokens: Ints,
    values: Floats,
    gains: Floats,
    wanted: Bools,
    evidence: Doubles,
) -> None:
    for row in range(len(values)):
        if wanted[row]:
            for at in range(indptr[row], indptr[row + 1]):
                evidence[tokens[at]] += gains[indices[at]] * values[row]


@kernel
def _mark(
    table: Longs,
    ranges: Ints,
    flagged: Bools,
    swears: Bools,
    likeliest: Longs,
    evidence: Doubles,
    label_of_class: Longs,
    swearing: int,
) -> Longs:
    """A label for each token, or none."""
    marks = np.full(len(table), _NO_LABEL)
    for window in range(len(ranges)):
        explained, strongest = False, 0.0
        for token in range(ranges[window, 0], ranges[window, 1]):
            label = label_of_class[table[token, CLASS]]
            if swears[window] if label == swearing else flagged[window] and label != _NO_LABEL:
                marks[token] = label
                explained |= label != swearing
            if table[token, CLASS] in (WORD, EMOJI) or table[token, CLASS] >= _SHAPES:
                strongest = max(strongest, evidence[token])
            else:
                evidence[token] = 0
        if flagged[window] and not explained:
            for token in range(ranges[window, 0], ranges[window, 1]):
                if evidence[token] > _SHARE_OF_STRONGEST * strongest:
                    marks[token] = likeliest[window]
    return marks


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
            if count == opened or (marks[token - 1] != marks[token] and start >= spans[count - 1, 2]):
                spans[count, 0], spans[count, 1], spans[count, 3] = message, start, marks[token]
                count += 1
            spans[count - 1, 2] = table[token, ORIGIN_END]
    return spans[:count]
