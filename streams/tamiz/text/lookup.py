"""Exact look-ups of words and phrases in the lexicon's hash table."""

import numpy as np

from tamiz.compiled import Ints, Longs, helper, kernel
from tamiz.text.hashing import mix, slot
from tamiz.text.lexicon import ENTRY_CLASS, KEY, KEY_ENTRY, STARTS_PHRASE, TRAITS
from tamiz.text.splitting import ENTRY
from tamiz.text.tokens import CLASS, CONTINUES_PHRASE, FLAGS, HASH


@helper
def _find(index: Longs, bits: int, key: int) -> int:
    row = slot(key, bits)
    while index[row, KEY] != key and index[row, KEY_ENTRY] >= 0:
        row = (row + 1) & (len(index) - 1)
    return int(index[row, KEY_ENTRY])


@kernel
def look_up(pieces: Longs, index: Longs) -> None:
    """Turn each piece's hash into its entry."""
    bits = round(np.log2(len(index)))
    for piece in range(len(pieces)):
        pieces[piece, ENTRY] = _find(index, bits, pieces[piece, ENTRY])


@kernel
def classify(table: Longs, bounds: Ints, index: Longs, entries: Ints) -> None:
    """Give each token the class of the longest word or phrase that covers it."""
    bits = round(np.log2(len(index)))
    first = 0
    for end in bounds[1:]:
        while first < end:
            key, word_class, last = table[first, HASH], table[first, CLASS], first
            for token in range(first, end):
                if token > first:
                    key = mix(key, table[token, HASH])
                entry = _find(index, bits, key)
                if entry < 0:
                    break
                if entries[entry, ENTRY_CLASS]:
                    word_class, last = entries[entry, ENTRY_CLASS], token
                if not entries[entry, TRAITS] & STARTS_PHRASE:
                    break
            table[first, CLASS] = word_class
            for token in range(first + 1, last + 1):
                table[token, CLASS] = word_class
                table[token, FLAGS] |= CONTINUES_PHRASE
            first = last + 1
