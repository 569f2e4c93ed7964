"""From a record on `chat-messages`, whoever produced it, to a Message."""

from typing import Any

from tamiz.errors import SettingsError
from tamiz.events import envelopes
from tamiz.events.changes import Change, ChangeReader, Kind
from tamiz.events.mapping import NO_PRIVACY_RULE, FieldMapping, LookUp, MappedPaths, deletion_by_key
from tamiz.events.message import (
    NO_TEXT,
    OUR_FIELDS,
    UNKNOWN_VISIBILITY,
    Message,
    Skip,
    checked,
    put_in_order,
)
from tamiz.events.paths import Document, value_at
from tamiz.events.records import Incoming, UnreadableError
from tamiz.settings import Settings

_OF_DOCUMENTS = frozenset(["_id", "__deleted", "__op"])
_OF_ENVELOPES = frozenset(["payload", "op", "operationType"])


class RecordReader:
    def __init__(self, settings: Settings, look_up: LookUp = lambda name, key: None) -> None:
        fields, self._readable = settings.fields, settings.privacy.readable
        self._collection = settings.mongo.collection
        self._changes = None
        if fields.visibility or fields.all_public:
            self._changes = ChangeReader(FieldMapping(fields, settings.privacy, look_up))
        paths = MappedPaths(fields)
        self._text_paths = [path.split(".") for path in paths.text]
        self._roots = frozenset(path.partition(".")[0] for path in paths.read) | _OF_DOCUMENTS
        # An extra field of a Message may be named like a mapped one, so few count if few will do.
        telling = paths.read if fields.id == "id" else [fields.id, *paths.text, *paths.privacy]
        self._of_documents = {
            path.partition(".")[0] for path in telling
        } - OUR_FIELDS | _OF_DOCUMENTS
        # Then only its own words for visibility tell a platform's document from a Message.
        self._shares_our_names = fields.visibility == "visibility" and fields.id == "id"
        self._telltales = self._of_documents | _OF_ENVELOPES

    def forget(self) -> None:
        """For when records may have gone to another reader."""
        if self._changes:
            self._changes.forget()

    def read(self, record: Incoming) -> Message | Skip:
        """Raises UnreadableError, or SettingsError for a document when there is no privacy rule."""
        raw = record.value()
        value = None if raw is None else envelopes.parsed(raw)
        if type(value) is dict and self._telltales.isdisjoint(value):
            message = checked(value, self._readable)
            if message is UNKNOWN_VISIBILITY and self._shares_our_names:
                message = self._changed(envelopes.from_bare_document(value, record.key()))
        else:
            try:
                message = self._other(value, record.key())
            except RecursionError:
                raise UnreadableError("it is nested too deep", may_be_private=True) from None
        if type(message) is dict:
            put_in_order(message, record.offset() or 0)
        return message

    def _other(self, value: Any, key: bytes | None) -> Message | Skip:
        value = envelopes.unwrapped(value)
        if type(value) is str:  # JSON that a converter took for a string
            value = envelopes.parsed(value)
        if value is None:
            return deletion_by_key(envelopes.key_of(key)) if key else NO_TEXT
        if type(value) is not dict:
            raise UnreadableError("the value is not a JSON object", may_be_private=True)
        if envelopes.is_debezium(value):
            change = envelopes.from_debezium(value, key, self._collection)
        elif envelopes.is_change_event(value):
            change = envelopes.from_change_event(value, key, self._collection)
        elif self._is_document(value):
            change = envelopes.from_bare_document(value, key)
        else:
            return checked(value, self._readable)
        return change if isinstance(change, Skip) else self._changed(change)

    def _is_document(self, value: Document) -> bool:
        if self._changes:
            return not self._of_documents.isdisjoint(value)
        if self._of_documents.isdisjoint(value) or {"id", "text", "visibility"} <= value.keys():
            return False
        return "__deleted" in value or any(value_at(value, parts) for parts in self._text_paths)

    def _changed(self, change: Change) -> Message | Skip:
        if self._changes:
            if change.document:  # Only what is mapped, since the document is remembered.
                kept = {name: v for name, v in change.document.items() if name in self._roots}
                change = change._replace(document={"_id": change.key} | kept)
            return self._changes.read(change)
        if change.kind is Kind.DELETE:
            return deletion_by_key(change.key) | {"revision": change.revision}
        raise SettingsError(f"The topic holds a database's documents, and {NO_PRIVACY_RULE}")
