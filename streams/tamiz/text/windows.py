"""Cutting long messages into windows of whole sentences, so that padding cannot hide an insult."""

from typing import NamedTuple

import numpy as np

from tamiz.compiled import Ints, Longs, kernel
from tamiz.text.tokens import ENDS_SENTENCE, FLAGS, Tokens


class Windows(NamedTuple):
    ranges: Ints  # for each window, its first token and the one past its last
    bounds: Ints  # message i has the windows bounds[i]:bounds[i + 1], and at least one

    @classmethod
    def cut(cls, tokens: Tokens, size: int) -> "Windows":
        """A message of over `size` tokens gets a window for each sentence.

        A sentence of over `size` tokens gets windows of half that size, which overlap by half.
        """
        return cls(*_cut(tokens.table, tokens.bounds, size))


@kernel
def _cut(table: Longs, token_bounds: Ints, size: int) -> tuple[Ints, Ints]:
    ranges = np.empty((len(table) + len(token_bounds), 2), np.int32)
    bounds = np.zeros(len(token_bounds), np.int32)
    count = 0
    for message in range(len(bounds) - 1):
        first, end = token_bounds[message], token_bounds[message + 1]
        is_long = end - first > size
        while True:
            past = first + 1 if is_long else end
            while past < end and not table[past - 1, FLAGS] & ENDS_SENTENCE:
                past += 1
            width = size // 2 if past - first > size else size
            while past - first > width:
                ranges[count, 0], ranges[count, 1] = first, first + width
                count += 1
                first += width // 2
            ranges[count, 0], ranges[count, 1] = first, past
            count += 1
            first = past
            if past == end:
                break
        bounds[message + 1] = count
    return ranges[:count], bounds
