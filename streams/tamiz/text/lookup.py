"""Exact look-ups of words and phrases in the lexicon's hash table."""

import numpy as np

from tamiz.compiled import AHEAD, Ints, Longs, helper, kernel, prefetch
from tamiz.text.hashing import mix, slot
from tamiz.text.lexicon import ENTRY_CLASS, KEY, KEY_ENTRY, TOKEN_FLAGS
from tamiz.text.splitting import ENTRY
from tamiz.text.tokens import (
    CHARGED,
    CLASS,
    CONTINUES_PHRASE,
    FITS_PHRASE,
    FLAGS,
    HASH,
    STARTS_PHRASE,
)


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
        prefetch(index, slot(pieces[min(piece + AHEAD, len(pieces) - 1), ENTRY], bits))
        pieces[piece, ENTRY] = _find(index, bits, pieces[piece, ENTRY])


@kernel
def classify(table: Longs, bounds: Ints, index: Longs, entries: Ints) -> None:
    """Where tokens make a phrase, give them all the class of the longest."""
    bits = round(np.log2(len(index)))
    for message in range(len(bounds) - 1):
        end = bounds[message + 1]
        for first in range(bounds[message], end - 1):
            later = min(first + AHEAD, len(table) - 2)
            prefetch(index, slot(mix(table[later, HASH], table[later + 1, HASH]), bits))
            role = table[first, FLAGS] & (STARTS_PHRASE | CONTINUES_PHRASE)
            if role | table[first + 1, FLAGS] & FITS_PHRASE != STARTS_PHRASE | FITS_PHRASE:
                continue
            key, found, last = table[first, HASH], -1, -1
            for token in range(first + 1, end):
                key = mix(key, table[token, HASH])
                entry = _find(index, bits, key)
                if entry < 0:
                    break
                if entries[entry, ENTRY_CLASS]:
                    found, last = entry, token
                if not entries[entry, TOKEN_FLAGS] & STARTS_PHRASE:
                    break
            for token in range(first, last + 1):
                flags = table[token, FLAGS] & ~CHARGED | entries[found, TOKEN_FLAGS] & CHARGED
                table[token, FLAGS] = flags | (CONTINUES_PHRASE if token > first else 0)
                table[token, CLASS] = entries[found, ENTRY_CLASS]
