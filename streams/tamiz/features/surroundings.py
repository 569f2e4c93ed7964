"""A row for each token: the word, its class and its neighbours, for telling which words offend."""

import numpy as np

from tamiz.compiled import Codes, Floats, Ints, Longs, kernel
from tamiz.features.rows import Rows
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CLASS, END, HASH, START, Tokens

BITS = 18
_ENTRIES, _STEM = 10, 5


def surroundings(tokens: Tokens) -> Rows:
    return Rows(*_surroundings(*tokens))


@kernel
def _surroundings(chars: Codes, table: Longs, bounds: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    indices = np.empty((len(table), _ENTRIES), np.int32)
    for message in range(len(bounds) - 1):
        first, past = bounds[message], bounds[message + 1]
        for token in range(first, past):
            word, word_class, stem = table[token, HASH], table[token, CLASS], 0
            for at in range(
                table[token, START], min(table[token, END], table[token, START] + _STEM)
            ):
                stem = mix(stem, chars[at])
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
            for entry in range(_ENTRIES):
                indices[token, entry] = slot(keys[entry], BITS)
    indptr = np.arange(len(table) + 1, dtype=np.int32) * np.int32(_ENTRIES)
    return indptr, indices.ravel(), np.empty(0, np.int32), np.ones(len(table), np.float32)
