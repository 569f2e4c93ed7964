"""Finding what a message says besides the filler that it repeats."""

import numpy as np

from tamiz.compiled import Ints, Longs, helper, stage
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import HASH

_SHORTEST_PADDED = 48  # tokens
_RUN, _TIMES = 3, 3  # filler is a run of so many tokens that comes so many times
_KEY, _COUNT = range(2)


@helper
def _bits_for(tokens: int) -> int:
    """Of a hash table in which few of their runs meet."""
    return int(np.log2(tokens + 1)) + 4


@helper
def _run_at(table: Longs, first: int) -> int:
    key = 0
    for token in range(first, first + _RUN):
        key = mix(key, table[np.uint32(token), HASH])
    return key


@helper
def _may_be_padded(table: Longs, first: int, past: int, stamps: Ints) -> bool:
    """A quick count of the runs that came before, which is never too low."""
    again, bits = 0, _bits_for(past - first)
    for token in range(first, past - _RUN + 1):
        row = np.uint32(slot(_run_at(table, token), bits))
        again += stamps[row] == past
        stamps[row] = past
    return again * _RUN * _TIMES >= past - first


@helper
def _row_of_run(table: Longs, first: int, seen: Longs, bits: int) -> int:
    key = _run_at(table, first)
    row = slot(key, bits)
    while seen[row, _COUNT] and seen[row, _KEY] != key:
        row = (row + 1) & ((1 << bits) - 1)
    seen[row, _KEY] = key
    return row


@stage
def unrepeated(table: Longs, token_bounds: Ints) -> tuple[Ints, Ints]:
    """The ranges of tokens between the filler, and the bounds of each message's ranges.

    A message has none unless half of it is filler.
    """
    ranges = np.empty((len(table), 2), np.int32)
    bounds = np.zeros(len(token_bounds), np.int32)
    count = longest = 0
    for message in range(len(bounds) - 1):
        longest = max(longest, token_bounds[message + 1] - token_bounds[message])
    stamps = np.zeros(1 << _bits_for(longest), np.int32)
    for message in range(len(bounds) - 1):
        first, past = token_bounds[message], token_bounds[message + 1]
        if past - first >= _SHORTEST_PADDED and _may_be_padded(table, first, past, stamps):
            bits = _bits_for(past - first) - 1
            seen, rows = np.zeros((1 << bits, 2), np.int64), np.empty(past - first, np.int64)
            for token in range(first, past - _RUN + 1):
                rows[token - first] = _row_of_run(table, token, seen, bits)
                seen[rows[token - first], _COUNT] += 1
            start, kept = first, 0
            for token in range(first, past + 1):
                is_run = token <= past - _RUN and seen[rows[token - first], _COUNT] >= _TIMES
                if is_run or token == past:
                    if token > start:
                        ranges[count, 0], ranges[count, 1] = start, token
                        count, kept = count + 1, kept + token - start
                    start = token + _RUN
            if 2 * kept > past - first:
                count = bounds[message]
        bounds[message + 1] = count
    return ranges[:count], bounds
