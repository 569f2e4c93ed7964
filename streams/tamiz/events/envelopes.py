"""What Debezium and MongoDB's Kafka connector wrap a document in."""

import json
from contextlib import suppress
from typing import Any

import orjson
from bson import Timestamp

from tamiz.events.changes import UNTOLD, Change, Kind
from tamiz.events.message import Skip
from tamiz.events.paths import Document, value_at
from tamiz.events.records import UnreadableError
from tamiz.events.values import from_extended, revision_at, revision_of_edit

NOT_A_WRITE = Skip("not a write")
OTHER_COLLECTION = Skip("other collection")

OPERATIONS = {
    "insert": Kind.INSERT,
    "replace": Kind.REPLACE,
    "update": Kind.UPDATE,
    "delete": Kind.DELETE,
}
_DEBEZIUM = {"c": Kind.INSERT, "u": Kind.UPDATE, "d": Kind.DELETE, "r": Kind.EXISTING}


def parsed(value: bytes | str) -> Any:
    """JavaScript servers write a lone surrogate when they cut an emoji, and orjson refuses it."""
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        pass
    try:
        return json.loads(value)
    except UnicodeError:
        raise UnreadableError("the value is not UTF-8", may_be_private=True) from None
    except (ValueError, RecursionError):
        raise UnreadableError("the value is not valid JSON", may_be_private=True) from None


def unwrapped(value: Any) -> Any:
    """Without the schema that Kafka Connect's JSON converter may put beside it."""
    is_wrapped = type(value) is dict and value.keys() == {"schema", "payload"}
    return value["payload"] if is_wrapped else value


def key_of(key: bytes | None) -> Any:
    """The `_id` that a record's key names."""
    if not key:
        return None
    try:
        text = key.decode()
    except UnicodeError:
        raise UnreadableError("the key is not UTF-8", may_be_private=True) from None
    with suppress(UnreadableError):
        found = unwrapped(parsed(text))
        if type(found) is str and found.startswith("{"):
            found = parsed(found)
        if type(found) is str:
            return found
        if type(found) is dict and "_id" in found:
            return found["_id"]
        if type(found) is dict and found.keys() == {"id"}:
            return _debezium_id(found["id"])
    return text


def _debezium_id(value: Any) -> Any:
    """It is JSON in a string, unless a transform has taken the document out of the envelope."""
    with suppress(UnreadableError):
        if type(value) is str and type(inner := parsed(value)) in (str, int, dict):
            return inner
    return value


def change_in(value: Document, key: bytes | None, collection: str | None) -> Change | Skip | None:
    """None if it is no envelope."""
    if type(value.get("op")) is str and (type(value.get("source")) is dict or "after" in value):
        return _from_debezium(value, key, collection)
    if type(value.get("operationType")) is str and ("documentKey" in value or "_id" in value):
        return _from_change_event(value, key, collection)
    return None


def _from_debezium(envelope: Document, key: bytes | None, collection: str | None) -> Change | Skip:
    if (kind := _DEBEZIUM.get(envelope["op"])) is None:
        return NOT_A_WRITE
    if _is_other(value_at(envelope, ["source", "collection"]), collection):
        return OTHER_COLLECTION
    document = _document(envelope.get("before" if kind is Kind.DELETE else "after"))
    description = _document(envelope.get("updateDescription")) or {}
    if kind is Kind.UPDATE and not any(description.values()):
        kind = Kind.REPLACE
    milliseconds, step = (value_at(envelope, ["source", name]) for name in ("ts_ms", "ord"))
    revision = None
    with suppress(TypeError, ValueError):
        revision = revision_at(Timestamp(milliseconds // 1_000, step)) or None
    identifier = document["_id"] if document and "_id" in document else key_of(key)
    revision = revision or revision_of_edit(milliseconds or None)
    return Change(kind, identifier, document, revision, _updated(description))


def _from_change_event(event: Document, key: bytes | None, collection: str | None) -> Change | Skip:
    if (kind := OPERATIONS.get(event["operationType"])) is None:
        return NOT_A_WRITE
    if _is_other(value_at(event, ["ns", "coll"]), collection):
        return OTHER_COLLECTION
    if value_at(event, ["_id", "copyingData"]):
        kind = Kind.EXISTING
    at = from_extended(event.get("clusterTime"))
    revision = revision_at(at) if type(at) is Timestamp else revision_of_edit(event.get("wallTime"))
    document = _document(
        event.get("fullDocumentBeforeChange" if kind is Kind.DELETE else "fullDocument")
    )
    identifier = value_at(event, ["documentKey", "_id"])
    if identifier is None:
        identifier = document["_id"] if document and "_id" in document else key_of(key)
    description = _document(event.get("updateDescription")) or {}
    return Change(kind, identifier, document, revision, _updated(description))


def from_bare(document: Document, key: bytes | None, id_path: str) -> Change:
    """A transform may have left marks of the operation among its fields."""
    kind = _DEBEZIUM.get(str(document.get("__op")), Kind.WRITE)
    if document.get("__deleted") in (True, "true"):
        kind = Kind.DELETE
    ids = (value_at(document, path.split(".")) for path in ("_id", id_path, "id"))
    identifier = next((found for found in ids if found is not None), None)
    if identifier is None and kind is Kind.DELETE:
        identifier = key_of(key)
    updated = document if kind is Kind.UPDATE else {}  # It may have only the changed fields.
    return Change(kind, identifier, {"_id": identifier} | document, None, updated)


def _is_other(named: Any, wanted: str | None) -> bool:
    return bool(wanted and named and named != wanted)


def _document(value: Any) -> Document | None:
    document = parsed(value) if type(value) is str else value
    if document is not None and type(document) is not dict:
        raise UnreadableError("a part of the envelope is not a JSON object", may_be_private=True)
    return document


def _updated(description: Document) -> Document:
    removed, cut = description.get("removedFields"), description.get("truncatedArrays")
    updated: Document = dict.fromkeys(map(str, removed)) if type(removed) is list else {}
    updated |= dict.fromkeys(map(str, value_at(cut, ["field"]) or ()), UNTOLD)
    return updated | (_document(description.get("updatedFields")) or {})
