"""The loops that go over every case. Each takes a few milliseconds for a million."""

import heapq
from typing import Any

import numpy as np

from tamiz.compiled import Bools, Ints, Longs, kernel

# Rows of the index's array, which has a column for each case.
ID, CHAT, AUTHOR, MODEL, STATE, LABELS, AT, SCORE, TEXT_ORDER, WAITED = range(10)
FIELDS = 10

SLOT = 900_000  # ms. Every time zone's days start on a quarter of an hour.
EXACT_WAITS, LONGEST_WAIT = 3_600, 90 * 86_400  # in seconds; past the first, by the minute


@kernel
def allowed(positions: Ints, values: Longs, is_allowed: Bools) -> Ints:
    """The positions whose value is. It overwrites `positions`, and has no branch to mispredict."""
    count = 0
    for position in positions:
        positions[np.uint32(count)] = position
        count += is_allowed[np.uint32(values[np.uint32(position)])]
    return positions[:count]


@kernel
def between(positions: Ints, values: Longs, first: int, past: int) -> Ints:
    """Likewise."""
    count = 0
    for position in positions:
        positions[np.uint32(count)], value = position, values[np.uint32(position)]
        count += (value >= first) & (value < past)
    return positions[:count]


@kernel
def foremost(
    cases: Longs,
    positions: Ints,
    field: int,
    ranks: Longs,
    sign: int,
    tie_sign: int,
    after: tuple[int, int, int],
    count: int,
) -> Longs:
    """The positions with the highest keys under `after`, the highest first.

    A key is a field, or its rank if there are ranks, and then the time and the id.
    """
    lowest: tuple[Any, Any, Any, Any] = (-(2**63) + 1, 0, 0, -1)
    best = [lowest for _ in range(count)]
    values, at, ids = cases[field], cases[AT], cases[ID]
    for step in range(len(positions)):
        # Cases come roughly by time, and meeting the best first spares the heap.
        case = np.int64(positions[step if tie_sign < 0 else len(positions) - 1 - step])
        value = sign * (ranks[np.uint32(values[case])] if len(ranks) else values[case])
        if value < lowest[0] or (value == lowest[0] and tie_sign * at[case] < lowest[1]):
            continue
        key = value, tie_sign * at[case], tie_sign * ids[case]
        if key < after and key > lowest[:3]:
            heapq.heapreplace(best, (key[0], key[1], key[2], case))
            lowest = best[0]
    return np.array([key[3] for key in sorted(best)[::-1] if key[3] >= 0], np.int64)


@kernel
def tally(
    cases: Longs,
    positions: Ints,
    first_slot: int,
    by_slot: Longs,
    by_labels: Longs,
    by_chat: Longs,
    by_model: Longs,
    by_wait: Longs,
) -> None:
    """`by_slot` and `by_model` have a column for each state."""
    for position in positions:
        case = np.uint32(position)
        state = np.uint32(cases[STATE, case])
        slot = min(max(cases[AT, case] // SLOT - first_slot, 0), len(by_slot) - 1)
        by_slot[np.uint32(slot), state] += 1
        by_labels[np.uint32(cases[LABELS, case])] += 1
        by_chat[np.uint32(cases[CHAT, case])] += 1
        by_model[np.uint32(cases[MODEL, case]), state] += 1
        wait = min(cases[WAITED, case], LONGEST_WAIT)  # -1, for none, counts in the last place
        by_wait[wait if wait < EXACT_WAITS else EXACT_WAITS + (wait - EXACT_WAITS) // 60] += 1
