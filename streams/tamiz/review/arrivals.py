"""Flags, alerts and updates in the shape that the store takes, whoever put them on a topic."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from tamiz.events.records import UnreadableError
from tamiz.events.values import LONGEST_FIELD, field_text, milliseconds_of
from tamiz.review.labels import BIT, bits_of
from tamiz.review.store import key_of, storable
from tamiz.review.tables import FLAG
from tamiz.text.limits import LONGEST_TEXT
from tamiz.vocabulary import FLAG_LABELS, LIKELY, TOPICS, UNASSIGNED

DESCRIBING = ("community", "chat", "chat_name", "thread", "author", "author_name")

_MOST_SPANS, _MOST_SCORES, _LONGEST_NAME = 500, 64, 100
_NUMBERS = (float, int)
_OF_FLAGS, _OF_ALERTS = bits_of(FLAG_LABELS), bits_of(TOPICS)


class Arrival(NamedTuple):
    message: dict[str, Any]  # columns of `cases`
    evidence: dict[str, Any]  # and of `evidence`


class Change(NamedTuple):
    message_key: bytes
    revision: int
    deleted: bool
    community: str  # With none, it holds in all.


def arrival_of(kind: str, event: Mapping[str, Any], produced_at: int) -> Arrival:
    """Raises UnreadableError if it has no id or text. Any other odd part is left out."""
    identifier, text = _id_of(event), event.get("text")
    if type(text) is not str or len(text) > LONGEST_TEXT:
        raise UnreadableError("it has no text")
    is_flag = kind == FLAG
    scores = _scores(event.get("labels" if is_flag else "topics"))
    spans = _spans(event.get("spans"), len(text))
    score: Any = event.get("score") if is_flag else max(scores.values(), default=0)
    is_live = not (event.get("historical") is True or event.get("replayed") is True)
    is_edit = event.get("edited") is True

    scored_at = min(_time(event.get("scored_at")) or produced_at, produced_at)
    # An edit of an old message is news, and must not be filed at the back or expire at once.
    sent_at = _time(event.get("edited_at" if is_edit and is_live else "sent_at"))
    message: dict[str, Any] = {name: _text(event.get(name)) for name in DESCRIBING}
    # The archive does not keep that mark, so whatever is replayed from it may have had it.
    may_be_scoped = event.get("scoped") is True or event.get("pseudonymised") is True
    message |= {
        "kind": kind,
        "message_id": identifier,
        "message_key": key_of(identifier),
        "at": min(sent_at or scored_at, scored_at),
        "scoped": may_be_scoped and message["community"] != UNASSIGNED,
    }
    return Arrival(
        message,
        {
            "revision": _integer(event.get("revision"), 63),
            "text": storable(text),
            "spans": orjson.dumps(spans).decode(),
            "scores": orjson.dumps(scores).decode(),
            "labels": _labels(scores, spans) & (_OF_FLAGS if is_flag else _OF_ALERTS),
            "score": score if type(score) in _NUMBERS and 0 <= score <= 1 else 0,
            "model": _text(event.get("model"))[:_LONGEST_NAME],
            "policy": _integer(event.get("policy"), 31),
            "reason": _text(event.get("reason"))[:_LONGEST_NAME] or "model",
            "event_id": _text(event.get("event_id"))[:_LONGEST_NAME],
            "scored_at": scored_at,
            "edited": is_edit,
            "is_live": is_live,
        },
    )


def change_of(update: Mapping[str, Any]) -> Change:
    """Raises UnreadableError."""
    if (change := update.get("change")) not in ("edited", "deleted"):
        raise UnreadableError("it is not an update")
    revision, community = _integer(update.get("revision"), 63), _text(update.get("community"))
    return Change(key_of(_id_of(update)), revision, change == "deleted", community)


def change_key(message_key: bytes, community: str) -> bytes:
    """Two communities may use one id, and an edit in one says nothing of the other's message."""
    return key_of(message_key.hex(), community) if community else message_key


def _id_of(event: Mapping[str, Any]) -> str:
    identifier = event.get("id")
    if type(identifier) is not str or not 0 < len(identifier) <= LONGEST_FIELD:
        raise UnreadableError("it has no id")
    return storable(identifier)


def _text(value: Any) -> str:
    if type(value) is str and value.isprintable():  # as nearly all are
        return value[:LONGEST_FIELD]
    return "" if value is None else storable(field_text(value))


def _time(value: Any) -> int | None:
    time = None if value is None else milliseconds_of(value)
    return time if time and time > 0 else None


def _integer(value: Any, bits: int) -> int:
    return value if type(value) is int and value.bit_length() <= bits else 0


def _scores(given: Any) -> dict[str, float]:
    if type(given) is not dict or len(given) > _MOST_SCORES:
        return {}
    return {
        name: p for name, p in given.items() if name in BIT and type(p) in _NUMBERS and 0 <= p <= 1
    }


def _spans(given: Any, length: int) -> list[tuple[int, int, str]]:
    spans = []
    for span in given[:_MOST_SPANS] if type(given) is list else ():
        if type(span) is dict:
            start, end, label = span.get("start"), span.get("end"), span.get("label")
            if type(start) is int and type(end) is int and 0 <= start < min(end, length):
                known = label if type(label) is str and label in BIT else ""
                spans.append((start, min(end, length), known))
    return spans


def _labels(scores: dict[str, float], spans: list[tuple[int, int, str]]) -> int:
    """Those that are likely, and those of its marked words: a weak flag has no likely one."""
    bits = 0
    for name, probability in scores.items():
        if probability >= LIKELY:
            bits |= BIT[name]
    for _, _, label in spans:
        bits |= BIT.get(label, 0)
    return bits
