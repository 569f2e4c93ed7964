"""An Erasure: what `tamiz-erasures` carries, and which messages it covers."""

import hmac
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from tamiz.events.policy import state_of
from tamiz.events.records import Record
from tamiz.events.values import field_text, milliseconds_of
from tamiz.tables.encoding import to_json, well_formed
from tamiz.telemetry.logs import log

_SCHEMA = 1
_HEX = re.compile("[0-9a-f]{64,128}")
_MAY_BE_OLD = ("historical", "replayed", "edited")
_AUTHORS_KEPT = 100_000

TELLING = ("author", "sent_at", "edited_at", "scored_at", *_MAY_BE_OLD)  # all that `cover` reads


class Erasure(NamedTuple):
    """The key of the hash travels with it, so that no reader can lack it and let the text back."""

    salt: str
    author: str  # hashed
    until: int  # in milliseconds

    def record(self, topic: str) -> Record:
        return Record(topic, self.author.encode(), to_json({"schema": _SCHEMA, **self._asdict()}))


def hashed(salt: str, author: str) -> str:
    return hmac.digest(salt.encode(), well_formed(author).encode(), "sha256").hex()


def read_erasure(value: bytes) -> Erasure | None:
    """None, and an error in the log, for what another program has put on the topic."""
    try:
        state = state_of(value, _SCHEMA, "An erasure")
        erasure = Erasure(state["salt"], state["author"], int(state["until"]))
        if not (_HEX.fullmatch(erasure.salt + erasure.author) and 0 < erasure.until < 2**53):
            raise ValueError
        return erasure
    except (KeyError, TypeError, ValueError):
        log.error("A record on the erasures' topic is not an erasure, and is passed over.")
        return None


class Erasures:
    def __init__(self, erasures: Iterable[Erasure] = ()) -> None:
        self.all = sorted(erasures, key=lambda erasure: erasure.until)
        self._until = {erasure.author: erasure.until for erasure in self.all}
        self._salts = {erasure.salt for erasure in self.all}
        self.until = lru_cache(_AUTHORS_KEPT)(self._look_up)

    def __bool__(self) -> bool:
        return bool(self.all)

    def beyond(self, others: "Erasures") -> list[Erasure]:
        """Those that the others lack."""
        return [e for e in self.all if e.until > others._until.get(e.author, 0)]

    def cover(self, event: Mapping[str, Any], produced_at: int | None) -> bool:
        """Whether a message, flag or alert has text that its author wrote before an erasure."""
        author = event.get("author")
        if author is None or (until := self.until(field_text(author))) is None:
            return False
        # A later edit is new text, or erasure would be a way round moderation.
        written_at = milliseconds_of(event.get("edited_at") or event.get("sent_at"))
        if written_at is None and any(event.get(mark) is True for mark in _MAY_BE_OLD):
            return True
        times = written_at, milliseconds_of(event.get("scored_at")), produced_at
        return any(time is not None and time <= until for time in times)

    def _look_up(self, author: str) -> int | None:
        found = (self._until.get(hashed(salt, author)) for salt in self._salts)
        return max(filter(None, found), default=None)
