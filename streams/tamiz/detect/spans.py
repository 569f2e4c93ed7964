"""Which words of a message are the reason for its verdict."""

from typing import NamedTuple

import numpy as np

from tamiz.compiled import Bools, Doubles, Floats, Ints, Longs, kernel
from tamiz.detect.pipeline import Pass, Pipeline
from tamiz.features.rows import Rows
from tamiz.text.tokens import CLASS, EMOJI, ORIGIN_END, ORIGIN_START, SHAPE_CLASSES, WORD
from tamiz.text.windows import SWEARING

ABUSE = ("insult", "threat", "identity_hate", "sexual_harassment")
UNNAMED = "offensive"  # the label of a span from a model that judges no kind of abuse

_SHAPES = len(SHAPE_CLASSES)
_SHARE_OF_STRONGEST = 0.4
_SWEARING_FROM = 0.5
_NO_LABEL, _SWEARING, _UNNAMED = -1, 0, 1  # places in the list of names


class Span(NamedTuple):
    """Code points of the original text, `end` exclusive."""

    start: int
    end: int
    label: str


class SpanFinder:
    """In each flagged window, the lexicon's offensive words or else the strongest evidence.

    In a window that only swears, the swear words.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        outputs, labels = pipeline.manifest.outputs, pipeline.manifest.classes.values()
        self._names = list(dict.fromkeys([SWEARING, UNNAMED, *ABUSE, *filter(None, labels)]))
        self._label_of_class = np.array([self._names.index(n) if n else _NO_LABEL for n in labels])
        self._label_of_output = np.array(
            [self._names.index(n) if n in (SWEARING, *ABUSE) else _NO_LABEL for n in outputs]
        )

    def __call__(self, run: Pass) -> dict[int, list[Span]]:
        """By position in the run, for the messages that have any."""
        pipeline, (tokens, windows, results, _, _, chances) = self._pipeline, run
        flagged = chances[:, 0] >= pipeline.manifest.threshold
        evidence = np.zeros(len(tokens.table))
        for name, gains in pipeline.evidence.items():
            if isinstance(rows := results[name], Rows):
                _add_evidence(*rows, gains, flagged, evidence)
        labels = self._label_of_class, self._label_of_output
        marks = _mark(tokens.table, windows.ranges, flagged, chances, evidence, *labels)
        spans: dict[int, list[Span]] = {}
        for message, start, end, label in _merge(tokens.table, tokens.bounds, marks).tolist():
            spans.setdefault(message, []).append(Span(start, end, self._names[label]))
        return spans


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
    chances: Doubles,
    evidence: Doubles,
    label_of_class: Longs,
    label_of_output: Longs,
) -> Longs:
    """A label for each token, or none."""
    marks = np.full(len(table), _NO_LABEL)
    for window in range(len(ranges)):
        swears, likeliest, highest = flagged[window], _UNNAMED, -1.0
        for output, label in enumerate(label_of_output):
            if label == _SWEARING:
                swears |= chances[window, output] >= _SWEARING_FROM
            elif label != _NO_LABEL and chances[window, output] > highest:
                likeliest, highest = label, chances[window, output]
        explained, strongest = False, 0.0
        for token in range(ranges[window, 0], ranges[window, 1] if swears else 0):
            label = label_of_class[table[token, CLASS]]
            if label == _SWEARING or (flagged[window] and label != _NO_LABEL):
                marks[token] = label
                explained |= label != _SWEARING
            if table[token, CLASS] in (WORD, EMOJI) or table[token, CLASS] >= _SHAPES:
                strongest = max(strongest, evidence[token])
            else:
                evidence[token] = 0
        if flagged[window] and not explained:
            for token in range(ranges[window, 0], ranges[window, 1]):
                if evidence[token] > _SHARE_OF_STRONGEST * strongest:
                    marks[token] = likeliest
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
            if count == opened or (
                marks[token - 1] != marks[token] and start >= spans[count - 1, 2]
            ):
                spans[count, 0], spans[count, 1], spans[count, 3] = message, start, marks[token]
                count += 1
            spans[count - 1, 2] = table[token, ORIGIN_END]
    return spans[:count]
