"""Dense features of a window: how it is written, and how many words of each class it has."""

from collections.abc import Mapping

import numpy as np

from tamiz.compiled import Doubles, Ints, Longs, kernel
from tamiz.text.tokens import (
    CLASS,
    CONTINUES_PHRASE,
    END,
    EXCLAMATION,
    FLAGS,
    LOUDNESS,
    SHAPE_CLASSES,
    START,
    WORD,
    Tokens,
)

_LENGTH, _CAPITALS, _EXCLAMATION_RUNS, _OFFENSIVE_WORDS, _FIRST_CLASS = range(5)
_SHAPES = len(SHAPE_CLASSES)
_ROOT = np.sqrt(np.arange(16.0))  # counts enter as square roots, and stop growing at the last


class Style:
    def __init__(self, classes: Mapping[str, str | None]) -> None:
        counted = ["runs of !", "offensive words", *(f"words of class {name}" for name in classes)]
        self.names = ["log of the length", "share of capitals", *(f"√{name}" for name in counted)]
        self.columns = len(self.names)
        self._offends = np.array([label is not None for label in classes.values()], np.int32)

    def __call__(self, tokens: Tokens, windows: Ints) -> Doubles:
        return _style(tokens.table, windows, self._offends)


@kernel
def _style(table: Longs, windows: Ints, offends: Ints) -> Doubles:
    style = np.zeros((len(windows), _FIRST_CLASS + len(offends)))
    for window in range(len(windows)):
        row = style[window]
        letters = capitals = 0
        for token in range(windows[window, 0], windows[window, 1]):
            word_class = table[token, CLASS]
            if word_class == WORD or word_class >= _SHAPES:
                letters += table[token, END] - table[token, START]
                capitals += table[token, LOUDNESS]
            elif word_class == EXCLAMATION:
                row[_EXCLAMATION_RUNS] += table[token, LOUDNESS] > 1
            if not table[token, FLAGS] & CONTINUES_PHRASE:
                row[_FIRST_CLASS + word_class] += 1
                row[_OFFENSIVE_WORDS] += offends[word_class]
        for column in range(_EXCLAMATION_RUNS, len(row)):
            row[column] = _ROOT[min(int(row[column]), len(_ROOT) - 1)]
        row[_LENGTH] = np.log1p(windows[window, 1] - windows[window, 0])
        # Padded, so that the capital of «No» is not shouting.
        row[_CAPITALS] = min(capitals / (letters + 8), 1.0)
    return style
