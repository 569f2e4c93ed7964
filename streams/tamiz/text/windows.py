"""Cutting messages into windows, so that padding cannot hide an insult."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Bools, Ints, Longs, helper, indices, kernel, large_helper
from tamiz.text.repeats import unrepeated
from tamiz.text.tokens import CHARGED, CLASS, CONTINUES_PHRASE, ENDS_SENTENCE, FLAGS, Tokens

SWEARING = "obscene"

# A window's heat: whether it has a word that can offend in context, or one that is abusive.
_COLD, _WARM, _HOT = range(3)
# How many times longer than a sentence its message must be to drown it, by the sentence's heat.
_DROWNED_BY = np.array([1 << 20, 4, 2])
_ANY_DROWNED_BY, _SHORTEST_SENTENCE = 1.5, 4  # the same for any sentence of so many tokens
# An excerpt's tokens before and after its phrase, and how many more its sentence must have.
_BEFORE, _AFTER, _LEFT_OUT = 5, 2, 10
_AIMING, _AIMS_WITHIN = "you_are", 3


class Windows(NamedTuple):
    ranges: Ints  # for each window, its first token and the one past its last
    bounds: Ints  # message i has the windows bounds[i]:bounds[i + 1], and at least one
    # How many windows of its message had as good a chance of looking offensive by accident: all,
    # or for a hot one the hot ones. Calibration discounts by this.
    rivals: Ints
    is_part: Bools  # of a short passage, which has a window of its own too


class WindowCutter:
    """A message of over `size` tokens has a window for each sentence.

    A shorter one is one window, with another for each heated sentence that the rest would drown.
    A sentence of over `size` tokens gets windows of half that size, which overlap by half.
    Chat is often unpunctuated, so an abusive phrase in a long sentence gets an excerpt too.
    What stands between repeated filler is also cut as if it were a message of its own.
    """

    def __init__(
        self, size: int, classes: Mapping[str, str | None], every_sentence: bool = False
    ) -> None:
        """`every_sentence` is for a model that can tell abuse with no heated word."""
        if size < 4:
            raise ValueError("a window must hold at least 4 tokens")
        heats = {None: _WARM, SWEARING: _COLD}
        heat_if_charged = np.array([heats.get(label, _HOT) for label in classes.values()])
        aiming = list(classes).index(_AIMING) if _AIMING in classes else -1
        self._options = size, every_sentence, heat_if_charged, aiming

    def __call__(self, tokens: Tokens) -> Windows:
        return Windows(*_cut(tokens.table, tokens.bounds, *self._options))


def without_excerpts(windows: Windows, tokens: Tokens, size: int) -> Windows:
    """Each message of up to `size` tokens keeps only its first window, which is all of it."""
    counts = np.diff(windows.bounds)
    is_long = np.diff(tokens.bounds) > size
    kept = np.repeat(is_long, counts)
    kept[windows.bounds[:-1]] = True
    bounds = np.append(0, np.where(is_long, counts, 1).cumsum()).astype(np.int32)
    return Windows(windows.ranges[kept], bounds, windows.rivals[kept], windows.is_part[kept])


@helper
def _heat(table: Longs, first: int, past: int, heat_if_charged: Longs) -> int:
    heat = _COLD
    for token in indices(first, past):
        if table[token, FLAGS] & CHARGED:
            heat = max(heat, heat_if_charged[table[token, CLASS]])
    return heat


@helper
def _add_excerpts(
    table: Longs,
    first: int,
    past: int,
    heat_if_charged: Longs,
    aiming: int,
    ranges: Ints,
    heats: Ints,
    count: int,
) -> int:
    """Around each hot phrase of a sentence, and each warm one that is aimed at the reader."""
    covered, aimed = first, -1
    for token in indices(first, past):
        if table[token, CLASS] == aiming:
            aimed = token + _AIMS_WITHIN
        elif table[token, FLAGS] & CHARGED and token >= covered:
            heat = heat_if_charged[table[token, CLASS]]
            if heat == _HOT or (heat == _WARM and token <= aimed):
                end = token + 1
                while end < past and table[end, FLAGS] & CONTINUES_PHRASE:
                    end += 1
                start, covered = max(token - _BEFORE, first), min(end + _AFTER, past)
                if covered - start + _LEFT_OUT <= past - first:
                    ranges[count, 0], ranges[count, 1], heats[count] = start, covered, heat
                    count += 1
    return count


@large_helper
def _add_passage(
    table: Longs,
    first: int,
    end: int,
    size: int,
    every_sentence: bool,
    heat_if_charged: Longs,
    aiming: int,
    ranges: Ints,
    heats: Ints,
    count: int,
) -> int:
    length = end - first
    if length <= size:
        ranges[count, 0], ranges[count, 1], heats[count] = first, end, _COLD
        count += 1
    while first < end:
        past = first + 1
        while past < end and not table[np.uint32(past - 1), FLAGS] & ENDS_SENTENCE:
            past += 1
        if past - first > _LEFT_OUT:
            count = _add_excerpts(table, first, past, heat_if_charged, aiming, ranges, heats, count)
        width = size // 2 if past - first > size else size
        while first < past:
            stop = min(first + width, past)
            heat = _heat(table, first, stop, heat_if_charged)
            is_drowned = (stop - first) * _DROWNED_BY[heat] <= length
            if every_sentence and stop - first >= _SHORTEST_SENTENCE:
                is_drowned = (stop - first) * _ANY_DROWNED_BY <= length
            if length > size or is_drowned:
                ranges[count, 0], ranges[count, 1], heats[count] = first, stop, heat
                count += 1
            first = past if stop == past else first + width // 2
    return count


@kernel
def _cut(
    table: Longs,
    token_bounds: Ints,
    size: int,
    every_sentence: bool,
    heat_if_charged: Longs,
    aiming: int,
) -> tuple[Ints, Ints, Ints, Bools]:
    novel, novel_bounds = unrepeated(table, token_bounds)
    ranges = np.empty((4 * len(table) + len(token_bounds) + len(novel), 2), np.int32)
    heats, rivals = np.empty(len(ranges), np.int32), np.empty(len(ranges), np.int32)
    is_part = np.empty(len(ranges), np.bool_)
    bounds = np.zeros(len(token_bounds), np.int32)
    count = 0
    for message in range(len(bounds) - 1):
        first, end = token_bounds[message], token_bounds[message + 1]
        count = _add_passage(
            table, first, end, size, every_sentence, heat_if_charged, aiming, ranges, heats, count
        )
        hot = 0
        for window in range(bounds[message], count):
            hot += heats[window] == _HOT
        for window in range(bounds[message], count):
            alike = hot if heats[window] == _HOT else count - bounds[message]
            rivals[window] = alike if end - first > size else 1
            is_part[window] = end - first <= size and window > bounds[message]

        for passage in range(novel_bounds[message], novel_bounds[message + 1]):
            first, end, before = novel[passage, 0], novel[passage, 1], count
            if end - first <= size:
                count = _add_passage(
                    table,
                    first,
                    end,
                    size,
                    every_sentence,
                    heat_if_charged,
                    aiming,
                    ranges,
                    heats,
                    count,
                )
                rivals[before:count] = novel_bounds[message + 1] - novel_bounds[message]
                is_part[before], is_part[before + 1 : count] = False, True
        bounds[message + 1] = count
    return ranges[:count], bounds, rivals[:count], is_part[:count]
