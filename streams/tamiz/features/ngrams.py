"""Hashed character and word n-grams."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tamiz.compiled import Codes, Floats, Ints, Longs, kernel
from tamiz.features.rows import Hashed, Rows
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CHARGED, CLASS, END, FLAGS, HASH, START, Tokens

_SPACE = ord(" ")
_NEIGHBOURLY = 5  # extra entries for a charged word


@dataclass(frozen=True)
class _Ngrams(Hashed):
    sizes: list[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.sizes and set(self.sizes) <= set(range(1, 8))):
            raise ValueError("sizes must be from 1 to 7")

    @cached_property
    def _options(self) -> tuple[Ints, int, float]:
        return np.array(self.sizes, np.int32), self.bits, float(self.damping)


class CharNgrams(_Ngrams):
    """Runs of characters of the normalised text, across words."""

    def __call__(self, tokens: Tokens, windows: Ints) -> Rows:
        return Rows(*_char_ngrams(tokens.chars, tokens.table, windows, *self._options))


class WordNgrams(_Ngrams):
    """Runs of words, where the window's edges count as words.

    A word that offends, or can, is also paired with each neighbour: as a word with the other's
    class, and as a class with the other's word.
    """

    def __call__(self, tokens: Tokens, windows: Ints) -> Rows:
        return Rows(*_word_ngrams(tokens.table, windows, *self._options))


@kernel
def _char_ngrams(
    chars: Codes, table: Longs, windows: Ints, sizes: Ints, bits: int, damping: float
) -> tuple[Ints, Ints, Ints, Floats]:
    most = 0
    for first, past in windows:
        if past > first:
            most += (table[past - 1, END] - table[first, START] + 2) * len(sizes)
    indptr = np.zeros(len(windows) + 1, np.int32)
    indices, tokens = np.empty(most, np.int32), np.empty(most, np.int32)
    values = np.empty(len(windows), np.float32)
    # At each character: the last eight, a byte each, and the token that it, or its space, is in.
    recent, owners = np.empty(len(chars), np.int64), np.empty(len(chars), np.int32)
    last, token = 0, -1
    for at, char in enumerate(chars):
        last = last << 8 | (char if char < 256 else 128 | char & 127)
        recent[at], owners[at] = last, token
        token += char == _SPACE
    count = 0
    for window in range(len(windows)):
        first, past = windows[window, 0], windows[window, 1]
        for size in sizes if past > first else sizes[:0]:
            start, end = table[first, START] + size - 2, table[past - 1, END] + 1
            ends, mask = recent[start:end], (1 << 8 * size) - 1
            # An n-gram comes from the token that has its middle character.
            middles, columns, sources = owners[start - size // 2 :], indices[count:], tokens[count:]
            for at in range(len(ends)):
                columns[at] = slot(mix(size, ends[at] & mask), bits)
            for at in range(len(ends)):
                sources[at] = max(middles[at], first)
            count += len(ends)
        indptr[window + 1] = count
        values[window] = (count - indptr[window] + damping) ** -0.5
    return indptr, indices[:count], tokens[:count], values


@kernel
def _word_ngrams(
    table: Longs, windows: Ints, sizes: Ints, bits: int, damping: float
) -> tuple[Ints, Ints, Ints, Floats]:
    most = 0
    for first, past in windows:
        most += (past - first + 1) * (len(sizes) + _NEIGHBOURLY)
    indptr = np.zeros(len(windows) + 1, np.int32)
    indices, tokens = np.empty(most, np.int32), np.empty(most, np.int32)
    values = np.empty(len(windows), np.float32)
    count = 0
    for window in range(len(windows)):
        first, past = windows[window, 0], windows[window, 1]
        for size in sizes:
            edge = min(size - 1, past - first, 1)
            for last in range(first - edge + size - 1, past + edge):
                key = size
                for token in range(last - size + 1, last + 1):
                    key = mix(key, table[token, HASH] if first <= token < past else 0)
                indices[count], tokens[count] = slot(key, bits), min(last, past - 1)
                count += 1
        for token in range(first, past):
            if table[token, FLAGS] & CHARGED:
                word, word_class = table[token, HASH], table[token, CLASS]
                indices[count] = slot(mix(-1, word), bits)
                for side in range(2):
                    other = token - 1 + 2 * side
                    inside = first <= other < past
                    by_class = mix(mix(-2 - side, word), table[other, CLASS] if inside else -1)
                    by_word = mix(mix(-4 - side, word_class), table[other, HASH] if inside else 0)
                    indices[count + 1 + side] = slot(by_class, bits)
                    indices[count + 3 + side] = slot(by_word, bits)
                tokens[count : count + _NEIGHBOURLY] = token
                count += _NEIGHBOURLY
        indptr[window + 1] = count
        values[window] = (count - indptr[window] + damping) ** -0.5
    return indptr, indices[:count], tokens[:count], values
