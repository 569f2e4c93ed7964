"""A window's words by where they stand, and its classes by how long it is.

«tu» says one thing beside a word that can offend and another far from any, and an insult weighs
more in a window of three words than in one of fifty.
"""

import numpy as np

from tamiz.compiled import Ints, Longs, helper
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CHARGED, CLASS, FLAGS, HASH

_NONE_CHARGED, _FAR, _BEFORE, _ITSELF, _AFTER, _FIRST_LENGTH = range(6)
_LENGTH_STEP, _LENGTH_STEPS = 6, 4
_NOWHERE = 1 << 30


@helper
def context(
    table: Longs, first: int, past: int, reach: int, bits: int, columns: Ints, sources: Ints
) -> int:
    """A word up to `reach` tokens from a charged one is beside it."""
    length = _FIRST_LENGTH + min((past - first) // _LENGTH_STEP, _LENGTH_STEPS)
    own, previous, following = table[first:past], -_NOWHERE, -1
    for token in range(len(own)):
        if following < token:  # Find the next charged word.
            previous = following if following >= 0 else previous
            following = token
            while following < len(own) and not own[np.uint32(following), FLAGS] & CHARGED:
                following += 1
            following = following if following < len(own) else _NOWHERE
        since, until = token - previous, following - token
        place = _ITSELF if until == 0 else _AFTER if since <= until else _BEFORE
        if min(since, until) > reach:
            place = _NONE_CHARGED if following - previous == 2 * _NOWHERE else _FAR
        columns[2 * token] = slot(mix(place, own[token, HASH]), bits)
        columns[2 * token + 1] = slot(mix(length, own[token, CLASS]), bits)
    for entry in range(min(2 * len(own), len(sources))):
        sources[entry] = first + entry // 2
    return 2 * len(own)
