"""The Message: what `chat-messages` carries."""

from collections.abc import Callable, Mapping, Sequence, Set
from hashlib import blake2b
from typing import Any

from tamiz.events.records import UnreadableError
from tamiz.events.values import (
    LONGEST_FIELD,
    optional_text,
    read_id,
    revision_of_edit,
    time_text,
)
from tamiz.tables.encoding import to_json
from tamiz.text.limits import LONGEST_TEXT, too_long
from tamiz.vocabulary import UNASSIGNED

# Its `id` is a string, and so is its `text`, which a deletion lacks. The rest is as it was sent,
# until `tidied`.
Message = dict[str, Any]
Version = tuple[str, str, int]  # its community, id and revision

DESCRIPTIVE_FIELDS = (
    "community",
    "chat",
    "chat_name",
    "author",
    "author_name",
    "edited_by",
    "thread",
)
MARKS = ("edited", "historical", "scoped")
PUBLIC = "public"

# How each optional field gets its stated type. None leaves it out.
MENDS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(DESCRIPTIVE_FIELDS, optional_text),
    "sent_at": time_text,
    "edited_at": lambda value: time_text(value) if value else None,
    "visibility": lambda value: value or PUBLIC,
    **dict.fromkeys(MARKS, lambda value: value is True or None),
}
OUR_FIELDS = frozenset(["id", "text", "revision", "deleted", *MENDS])

_LARGEST_REVISION = 2**63 - 1
_COUNTED_REVISIONS = range(2, 10**9)  # Larger ones are times, which a first version has too.


class Skip(str):
    """The reason for passing over a record, under which it is counted."""


NOT_PUBLIC = Skip("not public")
UNKNOWN_VISIBILITY = Skip("unknown visibility")
NO_TEXT = Skip("no text")
ERASED = Skip("erased")
UNREADABLE = Skip("unreadable")


def deletion(identifier: str, revision: int | None) -> Message:
    return {"id": identifier, "deleted": True, "revision": revision}


def checked(message: Message, readable: Set[str]) -> Message | Skip:
    """Raises UnreadableError. Privacy comes first, so that a private message is never refused."""
    text, identifier = message.get("text"), message.get("id")
    if type(identifier) is not str or not 0 < len(identifier) <= LONGEST_FIELD:
        message["id"] = identifier = read_id(identifier)
    if message.get("deleted") is True and identifier:
        return deletion(identifier, message.get("revision"))

    visibility = message.get("visibility")
    if visibility is not None and visibility != PUBLIC:
        visibility = visibility.strip().lower() if isinstance(visibility, str) else ""
        if visibility not in readable:
            return NOT_PUBLIC if visibility in ("group", "direct") else UNKNOWN_VISIBILITY
        message["visibility"] = visibility
    if identifier and type(text) is str and len(text) <= LONGEST_TEXT:
        return message
    # Fields that are not ours may be another schema's way of saying "private".
    is_foreign = visibility is None and not OUR_FIELDS.issuperset(message)
    raise UnreadableError(fault(identifier, text), may_be_private=is_foreign)


def put_in_order(message: Message, offset: int) -> None:
    """Give it a `revision`, and mark it `edited` if what it has shows that it is."""
    revision, edited_at = message.get("revision"), message.get("edited_at")
    if type(revision) is not int or abs(revision) > _LARGEST_REVISION:
        message["revision"] = (edited_at and revision_of_edit(edited_at)) or offset
    elif revision in _COUNTED_REVISIONS:
        message.setdefault("edited", True)
    if edited_at:
        message.setdefault("edited", True)


def fault(identifier: str | None, text: Any) -> str:
    """Why a message with this id and text cannot be scored; empty if it can."""
    if not identifier or len(identifier) > LONGEST_FIELD:
        return f"`id` must be a number or a string of 1 to {LONGEST_FIELD:,} characters"
    if not isinstance(text, str):
        return "`text` is missing" if text is None else "`text` is not a string"
    return "" if len(text) <= LONGEST_TEXT else too_long(text) or ""


def version_of(event: Mapping[str, Any]) -> Version:
    """The same for a message and its flag. Two communities may use one id."""
    return optional_text(event.get("community")) or UNASSIGNED, event["id"], event["revision"]


def rows_by_community(messages: Sequence[Message]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, message in enumerate(messages):
        if type(name := message.get("community")) is not str:
            name = optional_text(name) or UNASSIGNED
        if name in rows:
            rows[name].append(row)
        else:
            rows[name] = [row]
    return rows


def tidied(message: Mapping[str, Any]) -> Message:
    """Our fields alone, in their stated types. An odd one is mended or left out, never refused."""
    if "text" not in message:
        return deletion(message["id"], message["revision"])
    tidy = {"id": message["id"], "text": message["text"]}
    for name, mend in MENDS.items():
        if name in message and (value := mend(message[name])) is not None:
            tidy[name] = value
    tidy.setdefault("visibility", PUBLIC)
    tidy["revision"] = message["revision"]
    return tidy


def identity_of(tidy: Message, *more: Any) -> str:
    """An `event_id`. Subscribers drop repeats by it, and two communities may use one message id."""
    parts = tidy["id"], tidy.get("community", UNASSIGNED), *more
    return blake2b(to_json(parts), digest_size=16).hexdigest()
