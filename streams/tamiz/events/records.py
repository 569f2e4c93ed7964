"""Records, as they come from a topic and as they are bound for one."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from tamiz.tables.encoding import to_json, well_formed

Headers = list[tuple[str, str | bytes | None]]


class Incoming(Protocol):
    def key(self) -> bytes | None: ...
    def value(self) -> bytes | None: ...
    def offset(self) -> int | None: ...


class Record(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    headers: Headers | None = None


def keyed_by_id(topic: str, event: Mapping[str, Any]) -> Record:
    return Record(topic, well_formed(event["id"]).encode(), to_json(event))


class UnreadableError(Exception):
    """A message that cannot be scored. The reason quotes none of it."""

    def __init__(self, reason: str, *, may_be_private: bool = False) -> None:
        super().__init__(reason)
        self.may_be_private = may_be_private
