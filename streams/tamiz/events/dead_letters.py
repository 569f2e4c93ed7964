"""The dead letter for a message that could not be read or scored, with Kafka Connect's headers."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tamiz.events.records import Headers, Record, UnreadableError
from tamiz.telemetry.logs import where_raised

CONNECT = "__connect.errors."
REASON = CONNECT + "exception.message"
WITHHELD, COLLECTION, DOCUMENT = "tamiz.withheld", "tamiz.collection", "tamiz.document"
REVISION = "tamiz.revision"
READING, SCORING = "VALUE_CONVERTER", "TRANSFORMATION"  # Connect's nearest stages

# With the key and the headers, under Kafka's default limit of about 1 MB.
_LARGEST_VALUE = 870_000
_LONGEST_KEY, _LONGEST_HEADERS, _LONGEST_STACK = 4_000, 8_000, 4_000


class Original(NamedTuple):
    key: bytes | None
    value: bytes
    source: Mapping[str, str]  # the headers that say where it is, should it have to stay there
    headers: Iterable[tuple[str, str | bytes | None]] = ()


def dead_letter(topic: str, service: str, original: Original, error: Exception) -> Record:
    """An error other than UnreadableError comes from scoring, and what it says is left out."""
    if isinstance(error, UnreadableError):
        stage, reason, is_private = READING, str(error), error.may_be_private
    else:
        stage, reason, is_private = SCORING, f"scoring raised {type(error).__name__}", False
    context = {
        "connector.name": f"tamiz-{service}",
        "task.id": "0",
        "stage": stage,
        "class.name": f"tamiz.services.{service}",
        "exception.class.name": f"{type(error).__module__}.{type(error).__qualname__}",
        "exception.message": reason,
        "exception.stacktrace": where_raised(error)[:_LONGEST_STACK],
    }
    headers: Headers = [
        (name, value)
        for name, value in original.headers
        if not name.startswith((CONNECT, "tamiz."))
    ]
    if is_private or sum(len(n.encode()) + len(v or "") + 8 for n, v in headers) > _LONGEST_HEADERS:
        headers = []
    headers += [*original.source.items(), *((CONNECT + name, v) for name, v in context.items())]
    is_whole = not is_private and len(original.value) <= _LARGEST_VALUE
    if not is_whole:
        headers.append((WITHHELD, "may be private" if is_private else "too large"))
    key = None if is_private or len(original.key or b"") > _LONGEST_KEY else original.key
    return Record(topic, key, original.value if is_whole else b"", headers)
