"""A record that is bound for a topic, and the dead letter for one that could not be read."""

from collections.abc import Mapping
from typing import NamedTuple

# Under Kafka's default limit of about 1 MB, with room for the key and the headers.
LARGEST_VALUE = 890_000
_LONGEST_KEY = 4_000


class Record(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    headers: dict[str, str | bytes | None] | None = None


class UnreadableError(Exception):
    """A message that cannot be scored. The reason quotes none of it."""

    def __init__(self, reason: str, *, may_be_private: bool = False) -> None:
        super().__init__(reason)
        self.may_be_private = may_be_private


def dead_letter(
    topic: str,
    key: bytes | None,
    original: bytes,
    error: UnreadableError,
    source: Mapping[str, str],
) -> Record:
    """`source` has the headers that say where the original is, should it have to stay there."""
    withheld = "too large" if len(original) > LARGEST_VALUE else None
    withheld = "may be private" if error.may_be_private else withheld
    headers: dict[str, str | bytes | None] = {"__connect.errors.exception.message": str(error)}
    headers |= source
    if withheld:
        headers["tamiz.withheld"] = withheld
    is_key_safe = key is not None and len(key) <= _LONGEST_KEY and not error.may_be_private
    return Record(topic, key if is_key_safe else None, b"" if withheld else original, headers)
