"""How likely each word is to be one that a reader would mark as offensive."""

import numpy as np

from tamiz.compiled import Doubles, Ints, kernel
from tamiz.detect.bundle import Arrays
from tamiz.detect.heads import Linear
from tamiz.detect.pipeline import Pass
from tamiz.features.surroundings import BITS, surroundings
from tamiz.text.tokens import CHARGED, FLAGS

MARKER = "marker"  # what the names of its arrays start with
CLUES = 4

_NEAR_WORST = 1.5


class Marker:
    """A regression on each word and its neighbours, blended with what is known of its window."""

    def __init__(
        self, words: Doubles, words_bias: Doubles, blend: Doubles, bias: Doubles, **taught: Doubles
    ) -> None:
        """`taught` has, by featuriser, what `tamiz train` added to the score's logit."""
        self._taught = taught
        self._words, self._blend = Linear(words, words_bias), Linear(blend, bias)
        if not (self._words.accepts(1 << BITS) and self._blend.accepts(CLUES)):
            raise ValueError("the marker does not fit what it reads")

    @classmethod
    def of(cls, arrays: Arrays) -> "Marker | None":
        """A model that was trained on no marked words has none."""
        return cls(**arrays) if arrays else None

    def __call__(self, run: Pass) -> Doubles:
        """A logit for each token. From 0 up, it is marked."""
        clues, charged = self.clues(run), run.tokens.table[:, FLAGS] & CHARGED != 0
        # Or a high score would mark the plain words around an insult too.
        return np.where(charged | (clues[:, 3] > -_NEAR_WORST), self._blend(clues)[:, 0], -np.inf)

    def clues(self, run: Pass) -> Doubles:
        words = self._words(surroundings(run.tokens))[:, 0].copy()
        second = words if run.marks is None else np.where(np.isnan(run.marks), words, run.marks)
        for name, weights in self._taught.items():
            rows = run.results[name]
            entries = weights[rows.indices] * np.repeat(rows.values, np.diff(rows.indptr))
            added = np.bincount(rows.tokens, entries, len(words))
            words, second = words + added, second + added
        return _clues(words, second, run.logits, run.windows.ranges, run.tokens.bounds)


@kernel
def _clues(words: Doubles, second: Doubles, logits: Doubles, ranges: Ints, bounds: Ints) -> Doubles:
    """Both opinions of a word, its window's score, and its distance from its message's worst."""
    clues = np.full((len(words), CLUES), -np.inf)
    for window in range(len(ranges)):
        for token in range(ranges[window, 0], ranges[window, 1]):
            clues[token, 2] = max(clues[token, 2], logits[window, 0])
    for message in range(len(bounds) - 1):
        worst = -np.inf
        for token in range(bounds[message], bounds[message + 1]):
            worst = max(worst, words[token] + second[token])
        for token in range(bounds[message], bounds[message + 1]):
            clues[token, 0], clues[token, 1] = words[token], second[token]
            clues[token, 3] = (words[token] + second[token] - worst) / 2
    return clues
