"""Activity: the counts on `tamiz-activity`, which name no message and no person."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from tamiz.events.message import Message, rows_by_community
from tamiz.events.policy import ODDS, threshold_at
from tamiz.events.records import Incoming, Record, UnreadableError
from tamiz.tables.encoding import to_json
from tamiz.vocabulary import LONGEST_COMMUNITY, UNASSIGNED

CHECKED, SKIPPED, REACHING = "checked", "skipped:", "reaching:"  # the last two are prefixes

_SCHEMA = 1
_EVERY_S = 2
_COUNTS_A_RECORD = 500


class Count(NamedTuple):
    what: str
    community: str
    number: int
    at: int  # in milliseconds


class Activity:
    """What a service has done since it last said."""

    def __init__(self, topic: str, skipped: Counter[str]) -> None:
        """`skipped` is the service's own running count, by reason."""
        self._topic, self._skipped, self._told = topic, skipped, Counter[str]()
        self._counts, self._due_at = Counter[tuple[str, str]](), 0.0

    def checked(
        self, messages: Sequence[Message], scores: NDArray[np.float64], threshold: float
    ) -> None:
        """Also counts how many each sensitivity would flag, for a policy's preview."""
        levels = np.array([threshold_at(level, threshold) for level in ODDS])
        reached = scores[:, None] >= levels
        for community, rows in rows_by_community(messages).items():
            community = community[:LONGEST_COMMUNITY]
            self._counts[CHECKED, community] += len(rows)
            for level, number in zip(ODDS, reached[rows].sum(0).tolist(), strict=True):
                self._counts[REACHING + level, community] += number

    def records(self, *, now: bool = False) -> list[Record]:
        """Of the counts, if they are due."""
        if not now and time.monotonic() < self._due_at:
            return []
        for reason, number in (self._skipped - self._told).items():
            self._counts[SKIPPED + reason[:LONGEST_COMMUNITY], UNASSIGNED] += number
        counts = [[*key, number] for key, number in self._counts.items() if number]
        self._counts, self._told = Counter(), self._skipped.copy()
        self._due_at = time.monotonic() + _EVERY_S
        head = {"schema": _SCHEMA, "at": time.time_ns() // 1_000_000}
        parts = (counts[at:][:_COUNTS_A_RECORD] for at in range(0, len(counts), _COUNTS_A_RECORD))
        return [Record(self._topic, b"activity", to_json(head | {"counts": p})) for p in parts]


def read_activity(record: Incoming) -> list[Count]:
    """Raises UnreadableError."""
    try:
        said = orjson.loads(record.value() or b"")
        counts = [Count._make([*count, said["at"]]) for count in said["counts"]]
    except (KeyError, TypeError, ValueError):
        raise UnreadableError("the value is not activity") from None
    for count in counts:
        is_typed = tuple(map(type, count)) == (str, str, int, int)
        if not (is_typed and 0 <= count.number < 2**40 and 0 <= count.at < 2**45):
            raise UnreadableError("the value is not activity")
    return counts
