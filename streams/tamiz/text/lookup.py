"""Exact look-ups of words and phrases in the lexicon's hash table."""

import numpy as np

from tamiz.compiled import AHEAD, Ints, Longs, helper, prefetch, stage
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
    row = np.uint32(slot(key, bits))
    while index[row, KEY] != key and index[row, KEY_ENTRY] >= 0:
        row = np.uint32((row + 1) & (len(index) - 1))
    return int(index[row, KEY_ENTRY])


@helper
def look_up(pieces: Longs, index: Longs) -> None:
    """Turn each piece's hash into its entry."""
    bits = round(np.log2(len(index)))
    for piece in range(len(pieces)):
        prefetch(index, slot(pieces[min(piece + AHEAD, len(pieces) - 1), ENTRY], bits))
        pieces[piece, ENTRY] = _find(index, bits, pieces[piece, ENTRY])


@helper
def _classify_from(
    table: Longs, first: int, end: int, index: Longs, bits: int, entries: Ints
) -> None:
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


@stage
def classify(table: Longs, bounds: Ints, index: Longs, entries: Ints) -> None:
    """Where tokens make a phrase, give them all the class of the longest."""
    bits, count = round(np.log2(len(index))), 0
    # First list where one may start, with no branch to miss.
    starts = np.empty((len(table), 3), np.int64)
    for message in range(len(bounds) - 1):
        own = table[bounds[message] : bounds[message + 1]]
        for at in range(len(own) - 1):
            start = starts[np.uint32(count)]
            start[0], start[1] = bounds[message] + at, bounds[message + 1]
            start[2] = slot(mix(own[at, HASH], own[at + 1, HASH]), bits)
            roles = own[at, FLAGS] & STARTS_PHRASE | own[at + 1, FLAGS] & FITS_PHRASE
            count += roles == STARTS_PHRASE | FITS_PHRASE
    for at in range(count):
        prefetch(index, starts[min(at + AHEAD, count - 1), 2])
        if not table[starts[at, 0], FLAGS] & CONTINUES_PHRASE:
            _classify_from(table, starts[at, 0], starts[at, 1], index, bits, entries)
