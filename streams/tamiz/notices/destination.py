"""What the destinations share: backing off, and remembering what each has been told."""

import random
import time
from typing import NamedTuple, Protocol

from sqlalchemy import Connection, select

from tamiz.review.statements import Writing
from tamiz.review.tables import told

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1, 900
_LONGEST_ASKED_S = 3_600


class Destination(Protocol):
    name: str

    def deliver(self) -> None:
        """Send what is due. Raises UndeliveredError, and the next call takes it up again."""


class UndeliveredError(Exception):
    """It says why, without an address or a secret."""

    def __init__(self, reason: str, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.wait_s = wait_s  # that the other side asked for


class BackOff:
    def __init__(self) -> None:
        self.failures, self._until = 0, 0.0

    @property
    def is_waiting(self) -> bool:
        return time.monotonic() < self._until

    def failed(self, asked_s: float = 0) -> None:
        pause = min(_FIRST_PAUSE_S * 2 ** min(self.failures, 20), _LONGEST_PAUSE_S)
        pause = max(pause * random.uniform(1, 1.25), min(asked_s, _LONGEST_ASKED_S))
        self.failures, self._until = self.failures + 1, time.monotonic() + pause


class Told(NamedTuple):
    covered_to: int  # the time of the last flag that counts as told
    told_at: int
    times: int


def told_to(connection: Connection, destination: str) -> dict[bytes, Told]:
    """By chat."""
    query = select(told.c.chat_key, *told.c[Told._fields]).where(told.c.destination == destination)
    return {key: Told(*rest) for key, *rest in connection.execute(query)}


def remember(writing: Writing, destination: str, chats: dict[bytes, Told]) -> None:
    """In place of all that it had been told."""
    writing.connection.execute(told.delete().where(told.c.destination == destination))
    rows = [{"destination": destination, "chat_key": k, **v._asdict()} for k, v in chats.items()]
    writing.insert(told, rows)
