"""Words by where they stand, and classes by how long the window is.

«tu» says one thing beside a word that can offend and another far from any, and an insult weighs
more in a window of three words than in one of fifty.
"""

from dataclasses import dataclass

import numpy as np

from tamiz.compiled import Floats, Ints, Longs, kernel
from tamiz.features.rows import Hashed, Rows
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CHARGED, CLASS, FLAGS, HASH, Tokens

_NONE_CHARGED, _FAR, _BEFORE, _ITSELF, _AFTER, _FIRST_LENGTH = range(6)
_LENGTH_STEP, _LENGTH_STEPS = 6, 4
_NOWHERE = 1 << 30


@dataclass(frozen=True)
class Context(Hashed):
    reach: int  # in tokens, how far from a charged word is still beside it

    def __call__(self, tokens: Tokens, windows: Ints) -> Rows:
        return Rows(*_context(tokens.table, windows, self.reach, self.bits, float(self.damping)))


@kernel
def _context(
    table: Longs, windows: Ints, reach: int, bits: int, damping: float
) -> tuple[Ints, Ints, Ints, Floats]:
    indptr = np.zeros(len(windows) + 1, np.int32)
    for window in range(len(windows)):
        indptr[window + 1] = indptr[window] + 2 * (windows[window, 1] - windows[window, 0])
    indices, tokens = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.int32)
    values = np.empty(len(windows), np.float32)
    for window in range(len(windows)):
        first, past = windows[window, 0], windows[window, 1]
        length = _FIRST_LENGTH + min((past - first) // _LENGTH_STEP, _LENGTH_STEPS)
        previous, following, count = -_NOWHERE, first - 1, indptr[window]
        for token in range(first, past):
            if following < token:  # Find the next charged word.
                previous = following if following >= first else previous
                following = token
                while following < past and not table[following, FLAGS] & CHARGED:
                    following += 1
                following = following if following < past else _NOWHERE
            since, until = token - previous, following - token
            place = _ITSELF if until == 0 else _AFTER if since <= until else _BEFORE
            if min(since, until) > reach:
                place = _NONE_CHARGED if following - previous == 2 * _NOWHERE else _FAR
            indices[count] = slot(mix(place, table[token, HASH]), bits)
            indices[count + 1] = slot(mix(length, table[token, CLASS]), bits)
            tokens[count] = tokens[count + 1] = token
            count += 2
        values[window] = (2 * (past - first) + damping) ** -0.5
    return indptr, indices, tokens, values
