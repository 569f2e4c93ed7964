"""From a record on `chat-messages`, whoever produced it, to a Message; and a flag back."""

from collections.abc import Iterable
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
from tamiz.events.values import MALFORMED
from tamiz.settings import Fields, Settings

_OF_DOCUMENTS = frozenset(["_id", "__deleted", "__op"])
_OF_ENVELOPES = frozenset(["payload", "op", "operationType"])


def _roots(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(path.partition(".")[0] for path in paths)


class _Shapes:
    """Tells a platform's document from a Message, which is public unless it says otherwise."""

    def __init__(self, fields: Fields, paths: MappedPaths) -> None:
        self._has_rule = bool(fields.visibility or fields.all_public)
        self._text_paths = [path.split(".") for path in paths.text]
        # An extra field of a Message may be named like a mapped one, so few count if few will do.
        telling = paths.read if fields.id == "id" else [fields.id, *paths.text, *paths.privacy]
        self._foreign = _roots(telling) - OUR_FIELDS | _OF_DOCUMENTS
        # Names of ours that the platform uses too: for a part of its own, or to find the room.
        self._nested = _roots(path for path in paths.read if "." in path) & OUR_FIELDS
        self._deciding = _roots(paths.privacy if fields.id == "id" else ()) & OUR_FIELDS
        self._deciding -= {"visibility"}
        self.telltales = self._foreign | self._nested | self._deciding | _OF_ENVELOPES

    def is_document(self, value: Document) -> bool:
        is_foreign = (
            not self._foreign.isdisjoint(value)
            or any(type(value.get(name)) in (dict, list) for name in self._nested)
            or ("visibility" not in value and not self._deciding.isdisjoint(value))
        )
        if self._has_rule or not is_foreign:
            return is_foreign
        # With no rule a document stops the service, so one that hides nothing is let through.
        if "id" in value and ("visibility" in value or value.keys() - OUR_FIELDS == {"_id"}):
            return False
        return "__deleted" in value or any(value_at(value, parts) for parts in self._text_paths)


class RecordReader:
    def __init__(self, settings: Settings, look_up: LookUp = lambda name, key: None) -> None:
        fields, self._readable = settings.fields, settings.privacy.readable
        self._collection, self._id_path = settings.mongo.collection, fields.id
        self._changes = None
        if fields.visibility or fields.all_public:
            self._changes = ChangeReader(FieldMapping(fields, settings.privacy, look_up))
        paths = MappedPaths(fields)
        self._shapes, self._mapped = _Shapes(fields, paths), _roots(paths.read)
        # Then only its own words for visibility tell a platform's document from a Message.
        self._shares_our_names = fields.visibility == "visibility" and fields.id == "id"

    def forget(self) -> None:
        """For when records may have gone to another reader."""
        if self._changes:
            self._changes.forget()

    def read(self, record: Incoming) -> Message | Skip:
        """Raises UnreadableError, or SettingsError for a document when there is no privacy rule."""
        raw = record.value()
        value = None if raw is None else envelopes.parsed(raw)
        try:
            if type(value) is dict and self._shapes.telltales.isdisjoint(value):
                message = checked(value, self._readable)
                if message is UNKNOWN_VISIBILITY and self._shares_our_names:
                    message = self._changed(envelopes.from_bare(value, None, self._id_path))
            else:
                message = self._other(value, record.key())
        except MALFORMED as error:
            reason = f"a part of it is malformed or nested too deep ({type(error).__name__})"
            raise UnreadableError(reason, may_be_private=True) from None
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
        change = None if "text" in value else envelopes.change_in(value, key, self._collection)
        if change is None:
            if not self._shapes.is_document(value):
                return checked(value, self._readable)
            change = envelopes.from_bare(value, key, self._id_path)
        return change if isinstance(change, Skip) else self._changed(change)

    def _changed(self, change: Change) -> Message | Skip:
        if self._changes:
            if change.document:  # Only what is mapped, since the document is remembered.
                kept = {name: v for name, v in change.document.items() if name in self._mapped}
                change = change._replace(document={"_id": change.key} | kept)
            return self._changes.read(change)
        if change.kind is Kind.DELETE:
            return deletion_by_key(change.key) | {"revision": change.revision}
        raise SettingsError(f"The topic holds a database's documents, and {NO_PRIVACY_RULE}")


def read_flag(record: Incoming) -> dict[str, Any]:
    """Raises UnreadableError for what another program has put on the topic."""
    flag = envelopes.parsed(record.value() or b"")
    if type(flag) is not dict or type(flag.get("id")) is not str:
        raise UnreadableError("the value is not a flag", may_be_private=True)
    return flag
