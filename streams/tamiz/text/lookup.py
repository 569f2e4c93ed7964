"""Exact look-ups of words and phrases in the lexicon's hash table."""

import numpy as np

from tamiz.compiled import Ints, Longs, helper, kernel
from tamiz.text.hashing import mix, slot
from tamiz.text.lexicon import ENTRY_CLASS, KEY, KEY_ENTRY, SOUGHT, STARTS_PHRASE, TRAITS
from tamiz.text.splitting import ENTRY
from tamiz.text.tokens import CHARGED, CLASS, CONTINUES_PHRASE, FLAGS, HASH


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
            key, found, last = table[first, HASH], -1, first
            for token in range(first, end):
                if token > first:
                    key = mix(key, table[token, HASH])
                entry = _find(index, bits, key)
                if entry < 0:
                    break
                if entries[entry, ENTRY_CLASS]:
                    found, last = entry, token
                if not entries[entry, TRAITS] & STARTS_PHRASE:
                    break
            if found >= 0:
                charged = CHARGED if entries[found, TRAITS] & SOUGHT else 0
                for token in range(first, last + 1):
                    table[token, CLASS] = entries[found, ENTRY_CLASS]
                    table[token, FLAGS] |= charged | (CONTINUES_PHRASE if token > first else 0)
            first = last + 1
