"""A window's character and word n-grams. `sizes` has an octal digit for each, the first lowest."""

import numpy as np

from tamiz.compiled import Codes, Ints, Longs, helper
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CHARGED, CLASS, END, FLAGS, HASH, START

NEIGHBOURLY = 5  # extra entries for a charged word

_SPACE = ord(" ")


@helper
def _and_then(recent: int, char: int) -> int:
    """The last eight characters, a byte each."""
    return recent << 8 | (char if char < 256 else 128 | char & 127)


@helper
def char_ngrams(
    chars: Codes,
    table: Longs,
    first: int,
    past: int,
    sizes: int,
    bits: int,
    columns: Ints,
    sources: Ints,
) -> int:
    """Runs of characters of the normalised text, across words."""
    if past == first:
        return 0
    own, count = chars[table[first, START] - 1 : table[past - 1, END] + 1], 0
    while sizes:
        size, sizes = sizes & 7, sizes >> 3
        recent, mask, runs = 0, (1 << 8 * size) - 1, max(len(own) - size + 1, 0)
        for char in own[: size - 1]:
            recent = _and_then(recent, char)
        ends, written = own[size - 1 :], columns[count:]
        for at in range(runs):
            recent = _and_then(recent, ends[at])
            written[at] = slot(mix(size, recent & mask), bits)
        # A run comes from the token that has its middle character, or the space after it.
        token, middle = first - 1, (size - 1) // 2
        for at in range(middle + runs if len(sources) else 0):
            sources[count + max(at - middle, 0)] = max(token, first)
            token += own[at] == _SPACE
        count += runs
    return count


@helper
def word_ngrams(
    table: Longs, first: int, past: int, sizes: int, bits: int, columns: Ints, sources: Ints
) -> int:
    """Runs of words, where the window's edges count as words.

    A word that offends, or can, is also paired with each neighbour: as a word with the other's
    class, and as a class with the other's word.
    """
    count = 0
    while sizes:
        size, sizes = sizes & 7, sizes >> 3
        edge = min(size - 1, past - first, 1)
        for last in range(first - edge + size - 1, past + edge):
            key = size
            for token in range(last - size + 1, last + 1):
                key = mix(key, table[np.uint32(token), HASH] if first <= token < past else 0)
            columns[np.uint32(count)] = slot(key, bits)
            if len(sources):
                sources[count] = min(last, past - 1)
            count += 1
    for token in range(first, past):
        if table[np.uint32(token), FLAGS] & CHARGED:
            word, word_class = table[token, HASH], table[token, CLASS]
            columns[count] = slot(mix(-1, word), bits)
            for side in range(2):
                other = token - 1 + 2 * side
                inside = first <= other < past
                by_class = mix(mix(-2 - side, word), table[other, CLASS] if inside else -1)
                by_word = mix(mix(-4 - side, word_class), table[other, HASH] if inside else 0)
                columns[count + 1 + side] = slot(by_class, bits)
                columns[count + 3 + side] = slot(by_word, bits)
            for at in range(count, min(count + NEIGHBOURLY, len(sources))):
                sources[at] = token
            count += NEIGHBOURLY
    return count
