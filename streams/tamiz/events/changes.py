"""A change to a document, whoever reports it, and the message that it stands for."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from tamiz.events.mapping import FieldMapping
from tamiz.events.message import Message, Skip
from tamiz.events.paths import Document, touching, value_at, with_values
from tamiz.events.values import as_string

NOT_AN_EDIT = Skip("text unchanged")
OUTDATED = Skip("edit of unknown visibility")
ALREADY_DELETED = Skip("already deleted")

UNTOLD = object()  # for the new value of a field that an update changed

_REMEMBERED_DOCUMENTS, _REMEMBERED_CHARACTERS = 20_000, 4_000_000  # and up to as many again


class Kind(Enum):
    INSERT = auto()
    REPLACE = auto()
    UPDATE = auto()
    DELETE = auto()
    WRITE = auto()  # an insert or a replacement; the producer does not say
    EXISTING = auto()  # read by a backfill or a snapshot


_INSERT, _WRITE = Kind.INSERT, Kind.WRITE  # Reading them off the enum each time is slow.
_MARKS = {
    Kind.REPLACE: {"edited": True},
    Kind.UPDATE: {"edited": True},
    Kind.EXISTING: {"historical": True, "edited": False},
}


class Change(NamedTuple):
    kind: Kind
    key: Any  # the document's `_id`
    document: Document | None  # For an update it is looked up later, so it may be newer, or gone.
    revision: int | None
    updated: Mapping[str, Any] = {}  # by dotted path; None where the field was removed


class ChangeReader:
    """Reads the changes of a collection in their order.

    An edit's own text is scored, even if it was soon replaced or deleted. But the document's
    visibility today says nothing of a text that it no longer has, so that is taken from the recent
    changes, which are remembered, or from today's if `made_visible_since` finds no later change.
    """

    def __init__(
        self,
        mapping: FieldMapping,
        made_visible_since: Callable[[Change], bool] = lambda change: False,
    ) -> None:
        self._mapping, self._made_visible_since = mapping, made_visible_since
        paths = mapping.paths
        self._text, self._privacy, self._deleting, self._watched, self._read = map(
            touching, (paths.text, paths.privacy, paths.deleting, paths.watched, paths.read)
        )
        self._watched_parts = [path.split(".") for path in paths.watched]
        self.forget()

    def forget(self) -> None:
        """For when changes may have been missed."""
        self._recent: dict[str, Document] = {}
        self._older: dict[str, Document] = {}
        self._characters = 0

    def read(self, change: Change) -> Message | Skip:
        """Raises UnreadableError."""
        kind, key, document, revision, _ = change
        name = key if type(key) is str else as_string(key)
        if kind is _WRITE:
            is_known = key is not None and (name in self._recent or name in self._older)
            kind = Kind.REPLACE if is_known else Kind.INSERT
        if kind is _INSERT and document is not None:  # as nearly all are
            self._remember(name, document)
            if type(message := self._mapping.to_message(document)) is dict:
                message["revision"] = revision
        elif type(message := self._other(kind, change, name)) is dict:
            message.update(_MARKS.get(kind, {}), revision=revision)
            # Only then is the text known to be new: a whole document is also saved for a "like".
            if kind is Kind.UPDATE and any(map(self._text.match, change.updated)):
                message["edited_at"] = message.get("edited_at") or revision
        return message

    def _other(self, kind: Kind, change: Change, name: str) -> Message | Skip:
        mapping, document = self._mapping, change.document
        if kind is Kind.UPDATE:
            return self._updated(change, name)
        if kind is Kind.DELETE:
            return mapping.deletion_of(self._recall(name) or document or {"_id": change.key})
        if document is None:
            return OUTDATED
        if kind is Kind.EXISTING:
            message = mapping.to_message(document)
            return ALREADY_DELETED if type(message) is dict and "text" not in message else message
        before = self._recall(name)
        self._remember(name, document)
        if before is not None and self._are_alike(before, document):
            return NOT_AN_EDIT
        return mapping.to_message(document, may_be_empty=True)

    def _updated(self, change: Change, name: str) -> Message | Skip:
        if not any(map(self._watched.match, change.updated)):
            return NOT_AN_EDIT
        told = {
            path: value
            for path, value in change.updated.items()
            if value is not UNTOLD and self._read.match(path)
        }
        known, before = None, self._recall(name)
        if before is not None and UNTOLD not in change.updated.values():
            self._remember(name, known := with_values(before, told))
            if self._are_alike(before, known):
                return NOT_AN_EDIT
        if not any(map(self._text.match, told)):
            today = change.document or known or with_values({"_id": change.key}, told)
            return self._mapping.to_message(today)
        document = self._as_edited(change, told, known)
        return (
            OUTDATED if document is None else self._mapping.to_message(document, may_be_empty=True)
        )

    def _as_edited(self, change: Change, told: Document, known: Document | None) -> Document | None:
        """The document as the edit left it, or None if nothing shows who could see it then."""
        mapping, stored = self._mapping, change.document
        is_deleted_now = stored is not None and self._is_deleted(stored)
        if stored and is_deleted_now and not any(map(self._deleting.match, told)):
            stored = with_values(stored, dict.fromkeys(mapping.paths.deleting))
        edited = with_values(stored or {"_id": change.key}, told)
        is_current = stored is not None and mapping.text_of(edited) == mapping.text_of(stored)
        if self._is_deleted(edited) or (is_current and not is_deleted_now):
            return edited
        if known is not None:
            return known
        if is_current or not mapping.paths.privacy or any(map(self._privacy.match, told)):
            return edited
        return None if stored is None or self._made_visible_since(change) else edited

    def _is_deleted(self, document: Document) -> bool:
        rule = self._mapping.rule_for(document)
        return rule is not None and rule.deleted

    def _are_alike(self, one: Document, other: Document) -> bool:
        return all(value_at(one, parts) == value_at(other, parts) for parts in self._watched_parts)

    def _remember(self, name: str, document: Document) -> None:
        self._recent[name] = document
        text = self._mapping.text_of(document)
        self._characters += len(text) if type(text) is str else _REMEMBERED_CHARACTERS // 100
        if len(self._recent) > _REMEMBERED_DOCUMENTS or self._characters > _REMEMBERED_CHARACTERS:
            self._older, self._recent, self._characters = self._recent, {}, 0

    def _recall(self, name: str) -> Document | None:
        """And forget it."""
        older = self._older.pop(name, None)
        return self._recent.pop(name, older)
