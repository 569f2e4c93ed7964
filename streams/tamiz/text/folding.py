"""Each character to its plain reading, remembering where it was."""

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import Codes, Ints, stage
from tamiz.text.characters import CODE_POINT, INVISIBLE, IRREGULAR, LONGEST_READING, MARK, SPACE

_TILDE, _CEDILLA = 0x303, 0x327
_N, _C, _ENYE, _CE_TRENCADA = map(ord, "ncñç")
_BLANK = SPACE | ord(" ")


@stage
def fold(
    codes: Codes, lengths: Ints, row_of: NDArray[np.uint16], readings: Ints
) -> tuple[Ints, Ints, Ints]:
    """The visible characters, folded; the position of each in its message; each message's bounds.

    Every message gets a closing space, so that later steps can look ahead without a check.
    """
    folded = np.empty(len(codes) * LONGEST_READING + len(lengths), np.int32)
    origins = np.empty(len(folded), np.int32)
    bounds = np.zeros(len(lengths) + 1, np.int32)
    size = offset = 0
    for message in range(len(lengths)):
        for position, code in enumerate(codes[offset : offset + lengths[message]]):
            row = row_of[code]
            reading = readings[row, 0]
            if reading < IRREGULAR:
                folded[np.uint32(size)], origins[np.uint32(size)] = reading, position
                size += 1
            elif reading == IRREGULAR | MARK:
                last = folded[size - 1] & CODE_POINT if size else 0
                if code == _TILDE and last == _N:
                    folded[size - 1] += _ENYE - _N
                elif code == _CEDILLA and last == _C:
                    folded[size - 1] += _CE_TRENCADA - _C
            elif reading != IRREGULAR | INVISIBLE:
                for part in range(LONGEST_READING):
                    char = readings[row, part] & ~IRREGULAR
                    if char:
                        folded[size] = char if char & CODE_POINT else char | code
                        origins[size] = position
                        size += 1
        folded[size], origins[size] = _BLANK, lengths[message]
        size += 1
        offset += lengths[message]
        bounds[message + 1] = size
    return folded[:size], origins[:size], bounds
