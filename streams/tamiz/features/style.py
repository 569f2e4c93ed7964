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
_MOST = 15.0  # Counts enter as square roots, and stop growing here.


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
        letters = capitals = runs = offensive = 0
        for token in table[windows[window, 0] : windows[window, 1]]:
            # Products, as no processor can foresee these branches.
            word_class, counts = np.uint32(token[CLASS]), not token[FLAGS] & CONTINUES_PHRASE
            is_word = (word_class == WORD) | (word_class >= _SHAPES)
            letters += is_word * (token[END] - token[START])
            capitals += is_word * token[LOUDNESS]
            runs += (word_class == EXCLAMATION) & (token[LOUDNESS] > 1)
            offensive += counts * offends[word_class]
            row[_FIRST_CLASS + word_class] += counts
        row[_EXCLAMATION_RUNS], row[_OFFENSIVE_WORDS] = runs, offensive
        for column in range(len(row)):
            row[column] = np.sqrt(min(row[column], _MOST))
        row[_LENGTH] = np.log1p(windows[window, 1] - windows[window, 0])
        # Padded, so that the capital of «No» is not shouting.
        row[_CAPITALS] = min(capitals / (letters + 8), 1.0)
    return style
