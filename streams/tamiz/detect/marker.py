"""How likely each word is to be one that a reader would mark as offensive."""

import numpy as np

from tamiz.compiled import Codes, Doubles, Ints, Longs, kernel
from tamiz.detect.bundle import Arrays
from tamiz.detect.halves import SCALE, Halves, lane_sum, packed
from tamiz.detect.pipeline import Pass
from tamiz.features.surroundings import BITS, ENTRIES, write_surroundings
from tamiz.text.tokens import CHARGED, FLAGS

MARKER = "marker"  # what the names of its arrays start with
CLUES = 4

_WORD, _SECOND, _WINDOW, _FROM_WORST = range(CLUES)
_NEAR_WORST = 1.5
_NONE = np.empty(0)


class Marker:
    """A regression on each word and its neighbours, blended with what is known of its window."""

    def __init__(
        self, words: Doubles, words_bias: Doubles, blend: Doubles, bias: Doubles, **taught: Doubles
    ) -> None:
        """`taught` has, by featuriser, what `tamiz train` added to the score's logit."""
        if (words.shape, blend.shape) != ((1 << BITS, 1), (CLUES, 1)):
            raise ValueError("the marker does not fit what it reads")
        self._words = packed([[words[:, 0]]])[0], float(words_bias.item())
        self._blend = blend.ravel().astype(np.float32).astype(float), float(bias.item())
        self._taught = taught

    @classmethod
    def of(cls, arrays: Arrays) -> "Marker | None":
        """A model that was trained on no marked words has none."""
        return cls(**arrays) if arrays else None

    def __call__(self, run: Pass, messages: Longs) -> Doubles:
        """A logit for each token of these messages. From 0 up, it is marked."""
        _, table, bounds = run.tokens
        return _blended(self.clues(run, messages), table, bounds, messages, *self._blend)

    def clues(self, run: Pass, messages: Longs | None = None) -> Doubles:
        """A row for each token, which is unset for those of other messages."""
        if messages is None:
            messages = np.arange(len(run.tokens.bounds) - 1)
        added, marks = _NONE, _NONE if run.results.marks is None else run.results.marks
        for name, weights in self._taught.items():
            rows = run.results[name]
            entries = weights[rows.indices] * np.repeat(rows.values, np.diff(rows.indptr))
            own = np.bincount(rows.tokens, entries, len(run.tokens.table))
            added = own + added if len(added) else own.astype(float)
        ranges, bounds = run.windows[:2]
        return _clues(*run.tokens, ranges, bounds, messages, run.logits, marks, added, *self._words)


@kernel
def _clues(
    chars: Codes,
    table: Longs,
    bounds: Ints,
    ranges: Ints,
    window_bounds: Ints,
    messages: Longs,
    logits: Doubles,
    marks: Doubles,
    added: Doubles,
    halves: Halves,
    bias: float,
) -> Doubles:
    """Both opinions of a word, its window's score, and its distance from its message's worst."""
    clues, columns = np.empty((len(table), CLUES)), np.empty(ENTRIES, np.int32)
    for message in messages:
        first, past, worst = bounds[message], bounds[message + 1], np.float64(-np.inf)
        for token in range(first, past):
            write_surroundings(chars, table, first, past, token, columns)
            word = second = np.float64(lane_sum(columns, halves)) * SCALE + bias
            if len(marks) and not np.isnan(marks[token]):
                second = marks[token]
            if len(added):
                word, second = word + added[token], second + added[token]
            clues[token, _WORD], clues[token, _SECOND] = word, second
            clues[token, _WINDOW] = -np.inf
            worst = max(worst, word + second)
        for token in range(first, past):
            clues[token, _FROM_WORST] = (clues[token, _WORD] + clues[token, _SECOND] - worst) / 2
        for window in range(window_bounds[message], window_bounds[message + 1]):
            for token in range(ranges[window, 0], ranges[window, 1]):
                clues[token, _WINDOW] = max(clues[token, _WINDOW], logits[window, 0])
    return clues


@kernel
def _blended(
    clues: Doubles, table: Longs, bounds: Ints, messages: Longs, weights: Doubles, bias: float
) -> Doubles:
    logits = np.full(len(table), -np.inf)
    for message in messages:
        for token in range(bounds[message], bounds[message + 1]):
            # Or a high score would mark the plain words around an insult too.
            if table[token, FLAGS] & CHARGED or clues[token, _FROM_WORST] > -_NEAR_WORST:
                logits[token] = bias
                for clue in range(CLUES):
                    logits[token] += weights[clue] * clues[token, clue]
    return logits
