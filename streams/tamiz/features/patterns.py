"""A window's n-grams and skip-grams over word classes. They are the same in every language."""

import numpy as np

from tamiz.compiled import Ints, Longs, helper
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CLASS, CONTINUES_PHRASE, ENDS_SENTENCE, FLAGS, STOP, WORD

_EDGE = STOP  # what stands before and after a sentence
_ALONE, _ADJACENT, _THREE_ADJACENT, _NEAR, _THREE_NEAR = range(5)


@helper
def class_patterns(
    table: Longs, first: int, past: int, reach: int, bits: int, columns: Ints, sources: Ints
) -> int:
    """A classed word is paired with `reach` earlier ones of its sentence."""

    def add(count: int, pattern: int, classes: int, counts: bool) -> int:
        # Writing one that may not count is quicker than a branch that no processor can foresee.
        columns[np.uint32(count)] = slot(mix(0, classes << 3 | pattern), bits)
        return count + counts

    # Earlier classes, a byte each, the latest lowest: all of them, and those that are not WORD.
    count, adjacent, near = 0, _EDGE, 0
    for at in range(first, past + (past > first)):
        token, before = np.uint32(min(at, past - 1)), count
        current = table[token, CLASS] if at < past else _EDGE
        if at < past and table[token, FLAGS] & CONTINUES_PHRASE:
            continue
        if current == adjacent & 0xFF and current in (WORD, _EDGE):
            continue
        adjacent = adjacent << 8 | current
        count = add(count, _ADJACENT, adjacent & 0xFFFF, True)
        count = add(count, _THREE_ADJACENT, adjacent & 0xFFFFFF, True)
        if current != WORD:
            count = add(count, _ALONE, current, True)
            for back in range(reach):
                earlier = near >> 8 * back & 0xFF
                count = add(count, _NEAR, earlier << 8 | current, earlier != 0)
            near = near << 8 | current
            count = add(count, _THREE_NEAR, near & 0xFFFFFF, near & 0xFF0000 != 0)
        if table[token, FLAGS] & ENDS_SENTENCE:
            adjacent, near = _EDGE, 0
        for entry in range(before, min(count, len(sources))):
            sources[entry] = token
    return count
