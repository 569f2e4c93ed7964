"""The counts behind the overview's charts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Ints, Longs
from tamiz.review.index import Chat, Contents
from tamiz.review.labels import BIT, COMBINATIONS
from tamiz.review.sifting import EXACT_WAITS, LONGEST_WAIT, SLOT, tally
from tamiz.review.tables import STATES

_TOP_CHATS = 10
_WAITS = np.concatenate([np.arange(EXACT_WAITS), np.arange(EXACT_WAITS, LONGEST_WAIT + 1, 60)])


class Counts(NamedTuple):
    """Each list of numbers has one for each state."""

    over_time: list[list[int]]
    by_label: dict[str, int]
    by_chat: list[tuple[Chat, str, int]]  # of those with the most, with the name that it shows
    by_model: dict[str, list[int]]  # "" for the messages that people reported
    median_wait: int | None  # seconds
    slow_wait: int | None  # that nine in ten are within


def count(contents: Contents, positions: Ints, starts: Sequence[int], until: int) -> Counts:
    """`starts` has the time at which each bar of the chart does."""
    slots = np.array([*starts, until + SLOT]) // SLOT
    by_slot, by_labels, by_chat, by_model, by_wait = tallies = [
        np.zeros(shape, np.int64)
        for shape in (
            (slots[-1] - slots[0], len(STATES)),
            COMBINATIONS,
            len(contents.chats.names),
            (len(contents.models.names), len(STATES)),
            len(_WAITS) + 1,
        )
    ]
    tally(contents.cases, positions, slots[0], *tallies)
    combinations, chats = np.flatnonzero(by_labels), contents.chats
    top = [code for code in np.argsort(-by_chat, kind="stable")[:_TOP_CHATS] if by_chat[code]]
    waits = np.cumsum(by_wait[:-1])
    return Counts(
        np.add.reduceat(by_slot, slots[:-1] - slots[0]).tolist(),
        {
            name: int(by_labels[combinations[combinations & bit != 0]].sum())
            for name, bit in BIT.items()
        },
        [(chats.names[code], chats.shown[code], int(by_chat[code])) for code in top],
        {
            m: row
            for m, row in zip(contents.models.names, by_model.tolist(), strict=True)
            if any(row)
        },
        _quantile(waits, 0.5),
        _quantile(waits, 0.9),
    )


def _quantile(cumulative: Longs, share: float) -> int | None:
    total = cumulative[-1]
    return int(_WAITS[np.searchsorted(cumulative, np.ceil(share * total))]) if total else None
