"""Cutting messages into windows, so that padding cannot hide an insult."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Ints, Longs, helper, kernel
from tamiz.text.tokens import CHARGED, CLASS, ENDS_SENTENCE, FLAGS, Tokens

SWEARING = "obscene"

# A window's heat: whether it has a word that can offend in context, or one that is abusive.
_COLD, _WARM, _HOT = range(3)
# How many times longer than a sentence its message must be to drown it, by the sentence's heat.
_DROWNED_BY = np.array([1 << 20, 4, 2])


class Windows(NamedTuple):
    ranges: Ints  # for each window, its first token and the one past its last
    bounds: Ints  # message i has the windows bounds[i]:bounds[i + 1], and at least one
    # How many windows of its message had as good a chance of looking offensive by accident: those
    # at least as hot. Calibration discounts by this, and harmless padding does not add to it.
    rivals: Ints


class WindowCutter:
    """A message of over `size` tokens has a window for each sentence.

    A shorter one is one window, with another for each heated sentence that the rest would drown.
    A sentence of over `size` tokens gets windows of half that size, which overlap by half.
    """

    def __init__(self, size: int, classes: Mapping[str, str | None]) -> None:
        if size < 4:
            raise ValueError("a window must hold at least 4 tokens")
        self._size = size
        heats = {None: _WARM, SWEARING: _COLD}
        self._heat_if_charged = np.array([heats.get(label, _HOT) for label in classes.values()])

    def __call__(self, tokens: Tokens) -> Windows:
        return Windows(*_cut(tokens.table, tokens.bounds, self._size, self._heat_if_charged))


@helper
def _heat(table: Longs, first: int, past: int, heat_if_charged: Longs) -> int:
    heat = _COLD
    for token in range(first, past):
        if table[token, FLAGS] & CHARGED:
            heat = max(heat, heat_if_charged[table[token, CLASS]])
    return heat


@kernel
def _cut(
    table: Longs, token_bounds: Ints, size: int, heat_if_charged: Longs
) -> tuple[Ints, Ints, Ints]:
    ranges = np.empty((len(table) + len(token_bounds), 2), np.int32)
    heats, rivals = np.empty(len(ranges), np.int32), np.empty(len(ranges), np.int32)
    bounds = np.zeros(len(token_bounds), np.int32)
    as_hot = np.zeros(_HOT + 1, np.int32)
    count = 0
    for message in range(len(bounds) - 1):
        first, end = token_bounds[message], token_bounds[message + 1]
        length = end - first
        if length <= size:
            ranges[count, 0], ranges[count, 1], heats[count] = first, end, _COLD
            count += 1
        while first < end:
            past = first + 1
            while past < end and not table[past - 1, FLAGS] & ENDS_SENTENCE:
                past += 1
            width = size // 2 if past - first > size else size
            while first < past:
                stop = min(first + width, past)
                heat = _heat(table, first, stop, heat_if_charged)
                if length > size or (stop - first) * _DROWNED_BY[heat] <= length:
                    ranges[count, 0], ranges[count, 1], heats[count] = first, stop, heat
                    count += 1
                first = past if stop == past else first + width // 2
        bounds[message + 1] = count

        as_hot[:] = 0
        for window in range(bounds[message], count):
            for heat in range(heats[window] + 1):
                as_hot[heat] += 1
        for window in range(bounds[message], count):
            rivals[window] = as_hot[heats[window]] if length > size else 1
    return ranges[:count], bounds, rivals[:count]
