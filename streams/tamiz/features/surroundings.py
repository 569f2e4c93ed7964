"""A row for each token: the word, its class and its neighbours, for telling which words offend."""

import numpy as np

from tamiz.compiled import Codes, Ints, Longs, helper, kernel
from tamiz.features.rows import Rows
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CLASS, END, HASH, START, Tokens

BITS, ENTRIES = 18, 10

_STEM = 5


def surroundings(tokens: Tokens) -> Rows:
    indptr = np.arange(len(tokens.table) + 1, dtype=np.int32) * np.int32(ENTRIES)
    values = np.ones(len(tokens.table), np.float32)
    return Rows(indptr, _columns(*tokens).ravel(), np.empty(0, np.int32), values)


@helper
def write_surroundings(
    chars: Codes, table: Longs, first: int, past: int, token: int, columns: Ints
) -> None:
    """For a token of the message that has the tokens from `first` to `past`."""
    word, word_class, stem = table[token, HASH], table[token, CLASS], 0
    for char in chars[table[token, START] : min(table[token, END], table[token, START] + _STEM)]:
        stem = mix(stem, char)
    before = table[token - 1, HASH] if token > first else 0
    after = table[token + 1, HASH] if token + 1 < past else 0
    class_before = table[token - 1, CLASS] if token > first else -1
    class_after = table[token + 1, CLASS] if token + 1 < past else -1
    keys = (
        mix(1, word),
        mix(2, word_class),
        mix(3, stem),
        mix(mix(4, word_class), class_before),
        mix(mix(5, word_class), class_after),
        mix(mix(mix(6, word_class), class_before), class_after),
        mix(mix(7, word), before),
        mix(mix(8, word), after),
        mix(9, before),
        mix(10, after),
    )
    for entry in range(ENTRIES):
        columns[entry] = slot(keys[entry], BITS)


@kernel
def _columns(chars: Codes, table: Longs, bounds: Ints) -> Ints:
    columns = np.empty((len(table), ENTRIES), np.int32)
    for message in range(len(bounds) - 1):
        first, past = bounds[message], bounds[message + 1]
        for token in range(first, past):
            write_surroundings(chars, table, first, past, token, columns[token])
    return columns
