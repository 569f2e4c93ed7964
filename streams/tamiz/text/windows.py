"""Cutting long messages into sentences, so that padding cannot hide an insult."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Bools, Ints, Longs, kernel
from tamiz.text.tokens import CLASS, ENDS_SENTENCE, FLAGS, Tokens

SWEARING = "obscene"


class Windows(NamedTuple):
    ranges: Ints  # for each window, its first token and the one past its last
    bounds: Ints  # message i has the windows bounds[i]:bounds[i + 1], and at least one
    # How many windows of its message could have looked offensive by chance in its place. One that
    # has an abusive word is rivalled only by others that have one, so padding leaves it as it is.
    rivals: Ints


class WindowCutter:
    """A message of up to `size` tokens is one window; a longer one has a window a sentence.

    A sentence of over `size` tokens gets windows of half that size, which overlap by half.
    """

    def __init__(self, size: int, classes: Mapping[str, str | None]) -> None:
        if size < 4:
            raise ValueError("a window must hold at least 4 tokens")
        self._size = size
        self._abusive = np.array([label not in (None, SWEARING) for label in classes.values()])

    def __call__(self, tokens: Tokens) -> Windows:
        return Windows(*_cut(tokens.table, tokens.bounds, self._size, self._abusive))


@kernel
def _cut(table: Longs, token_bounds: Ints, size: int, abusive: Bools) -> tuple[Ints, Ints, Ints]:
    ranges = np.empty((len(table) + len(token_bounds), 2), np.int32)
    rivals = np.empty(len(ranges), np.int32)
    bounds = np.zeros(len(token_bounds), np.int32)
    count = 0
    for message in range(len(bounds) - 1):
        first, end = token_bounds[message], token_bounds[message + 1]
        if end - first <= size:
            ranges[count, 0], ranges[count, 1], rivals[count] = first, end, 1
            count += 1
            first = end
        while first < end:
            past = first + 1
            while past < end and not table[past - 1, FLAGS] & ENDS_SENTENCE:
                past += 1
            width = size // 2 if past - first > size else size
            while first < past:
                stop = min(first + width, past)
                ranges[count, 0], ranges[count, 1], rivals[count] = first, stop, 0
                for token in range(first, stop):
                    rivals[count] |= abusive[table[token, CLASS]]
                count += 1
                first = past if stop == past else first + width // 2
        bounds[message + 1] = count
        with_abuse = rivals[bounds[message] : count].sum()
        for window in range(bounds[message], count):
            rivals[window] = with_abuse if rivals[window] else count - bounds[message]
    return ranges[:count], bounds, rivals[:count]
