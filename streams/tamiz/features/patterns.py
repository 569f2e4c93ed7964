"""N-grams and skip-grams over word classes. They are the same in every language."""

from dataclasses import dataclass

import numpy as np

from tamiz.compiled import Floats, Ints, Longs, kernel
from tamiz.features.rows import Hashed, Rows
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CLASS, CONTINUES_PHRASE, ENDS_SENTENCE, FLAGS, STOP, WORD, Tokens

_EDGE = STOP  # what stands before and after a sentence
_ALONE, _ADJACENT, _THREE_ADJACENT, _NEAR, _THREE_NEAR = range(5)


@dataclass(frozen=True)
class ClassPatterns(Hashed):
    reach: int  # how many earlier classed words of its sentence a word is paired with

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.reach <= 7:
            raise ValueError("reach must be from 0 to 7")

    def __call__(self, tokens: Tokens, windows: Ints) -> Rows:
        return Rows(*_patterns(tokens.table, windows, self.reach, self.bits, float(self.damping)))


@kernel
def _patterns(
    table: Longs, windows: Ints, reach: int, bits: int, damping: float
) -> tuple[Ints, Ints, Ints, Floats]:
    most = 0
    for first, past in windows:
        most += (past - first + 1) * (reach + 4)
    indptr = np.zeros(len(windows) + 1, np.int32)
    indices, tokens = np.empty(most, np.int32), np.empty(most, np.int32)
    values = np.empty(len(windows), np.float32)
    count = 0

    def add(count: int, token: int, pattern: int, classes: int) -> int:
        indices[count] = slot(mix(0, classes << 3 | pattern), bits)
        tokens[count] = token
        return count + 1

    for window in range(len(windows)):
        first, past = windows[window, 0], windows[window, 1]
        # Earlier classes, a byte each, the latest lowest: all of them, and those that are not WORD.
        adjacent, near = _EDGE, 0
        for at in range(first, past + (past > first)):
            token = min(at, past - 1)
            current = table[at, CLASS] if at < past else _EDGE
            if at < past and table[at, FLAGS] & CONTINUES_PHRASE:
                continue
            if current == adjacent & 0xFF and current in (WORD, _EDGE):
                continue
            adjacent = adjacent << 8 | current
            count = add(count, token, _ADJACENT, adjacent & 0xFFFF)
            count = add(count, token, _THREE_ADJACENT, adjacent & 0xFFFFFF)
            if current != WORD:
                count = add(count, token, _ALONE, current)
                for back in range(reach):
                    earlier = near >> 8 * back & 0xFF
                    if earlier:
                        count = add(count, token, _NEAR, earlier << 8 | current)
                near = near << 8 | current
                if near & 0xFF0000:
                    count = add(count, token, _THREE_NEAR, near & 0xFFFFFF)
            if table[token, FLAGS] & ENDS_SENTENCE:
                adjacent, near = _EDGE, 0
        indptr[window + 1] = count
        values[window] = (count - indptr[window] + damping) ** -0.5
    return indptr, indices[:count], tokens[:count], values
