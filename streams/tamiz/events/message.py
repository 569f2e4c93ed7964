"""The Message: what `chat-messages` carries."""

import json
from collections.abc import Mapping, Set
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import orjson

from tamiz.events.records import UnreadableError
from tamiz.tables.encoding import as_text
from tamiz.text.limits import LONGEST_TEXT, too_long

# Its `id` and `text` are strings. The rest is as it was sent, until `tidied`.
Message = dict[str, Any]

DESCRIPTIVE_FIELDS = ("community", "chat", "chat_name", "author", "author_name", "thread")
LONGEST_FIELD = 1_000

_OUR_FIELDS = frozenset(["id", "text", "sent_at", "visibility", "revision", *DESCRIPTIVE_FIELDS])
_MILLISECONDS_FROM = 1e11  # as seconds this is the year 5138; as milliseconds, 1973


class Skip(StrEnum):
    NOT_PUBLIC = "skipped as not public"
    UNKNOWN_VISIBILITY = "skipped for a missing or unknown visibility"
    OUTDATED = "skipped as an edit that was replaced or deleted before it was read"
    NO_TEXT = "skipped for having no text"


def read_message(value: bytes | None, readable: Set[str]) -> Message | Skip:
    """Raises UnreadableError. Privacy comes first, so that a private message is never refused."""
    if value is None:
        return Skip.NO_TEXT
    try:
        message = orjson.loads(value)
    except orjson.JSONDecodeError:
        message = _load_leniently(value)
    if type(message) is not dict:
        raise UnreadableError("the value is not a JSON object", may_be_private=True)

    visibility = message.get("visibility")
    if visibility is not None and visibility != "public":
        visibility = visibility.strip().lower() if isinstance(visibility, str) else ""
        message["visibility"] = visibility
        if visibility not in readable:
            return Skip.NOT_PUBLIC if visibility in ("group", "direct") else Skip.UNKNOWN_VISIBILITY

    text, identifier = message.get("text"), message.get("id")
    if type(identifier) is not str or not 0 < len(identifier) <= LONGEST_FIELD:
        message["id"] = identifier = read_id(identifier)
    if identifier and type(text) is str and len(text) <= LONGEST_TEXT:
        return message
    # Fields that are not ours may be another schema's way of saying "private".
    is_foreign = visibility is None and not _OUR_FIELDS.issuperset(message)
    raise UnreadableError(fault(identifier, text), may_be_private=is_foreign)


def _load_leniently(value: bytes) -> Any:
    """JavaScript servers write a lone surrogate when they cut an emoji, and orjson refuses it."""
    try:
        return json.loads(value)
    except UnicodeError:
        raise UnreadableError("the value is not UTF-8", may_be_private=True) from None
    except (ValueError, RecursionError):
        raise UnreadableError("the value is not valid JSON", may_be_private=True) from None


def read_id(value: Any) -> str | None:
    if isinstance(value, dict) and value.keys() == {"$oid"}:
        value = value["$oid"]
    if isinstance(value, bool) or not isinstance(value, str | int):
        return None
    return str(value) if 0 < len(str(value)) <= LONGEST_FIELD else None


def fault(identifier: str | None, text: Any) -> str:
    """Why a message with this id and text cannot be scored; empty if it can."""
    if not identifier:
        return f"`id` must be an integer or a string of 1 to {LONGEST_FIELD:,} characters"
    if not isinstance(text, str):
        return "`text` is missing" if text is None else "`text` is not a string"
    return too_long(text) or ""


def tidied(message: Mapping[str, Any]) -> Message:
    """Our fields alone, in their stated types. An odd one is mended or left out, never refused."""
    tidy = {"id": message["id"], "text": message["text"]}
    for name in DESCRIPTIVE_FIELDS:
        if (value := message.get(name)) is not None:
            tidy[name] = (value if type(value) is str else _as_string(value))[:LONGEST_FIELD]
    if sent_at := _as_time(message.get("sent_at")):
        tidy["sent_at"] = sent_at
    tidy["visibility"] = message.get("visibility") or "public"
    tidy["revision"] = message["revision"]
    return tidy


def iso_time(moment: datetime) -> str:
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def _as_string(value: Any) -> str:
    try:
        return read_id(value) or as_text(value)
    except RecursionError:
        return ""


def _as_time(value: Any) -> str | None:
    if isinstance(value, str):
        return value[:LONGEST_FIELD]
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            value = datetime.fromtimestamp(value / (1000 if value > _MILLISECONDS_FROM else 1), UTC)
        return iso_time(value) if isinstance(value, datetime) else None
    except (OverflowError, OSError, ValueError):
        return None
