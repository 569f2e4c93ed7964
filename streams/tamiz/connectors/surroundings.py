"""The messages around one, read from the chat's database under the privacy rule."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import pymongo
from bson import Binary, ObjectId
from pymongo.errors import PyMongoError

from tamiz.connectors.lookups import Lookups
from tamiz.connectors.mongo import Database
from tamiz.errors import ServiceError
from tamiz.events.mapping import FieldMapping
from tamiz.events.message import Message, Skip, tidied
from tamiz.events.paths import Document, outermost, value_at
from tamiz.events.records import UnreadableError
from tamiz.events.values import iso_time
from tamiz.settings import Settings

_EACH_SIDE, _READ_EACH_SIDE = 5, 30  # Some of what is read will be private, or not a message.
_PATIENCE_S = 3  # so that a collection with no index costs the chat little
_MILLISECONDS_FROM = 1e11


class Surroundings:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._database = settings, Database(settings.mongo)
        paths = self._mapping().paths
        self._chat_paths = paths.own(paths.by_name["chat"])
        self._time_paths = paths.by_name["sent_at"]
        self._id_path = settings.fields.id
        self._projection = dict.fromkeys(outermost(paths.read), 1)

    def around(self, identifier: str, community: str, chat: str, at: int) -> list[Message]:
        """In order, with the message itself if it is still there. Raises ServiceError."""
        try:
            with pymongo.timeout(_PATIENCE_S):
                own, earlier, later = self._documents(identifier, chat, at)
                mapping = self._mapping()  # with no rooms remembered, as one may just have closed

                def shown(documents: list[Document]) -> list[Message]:
                    messages = filter(None, (_message(mapping, d) for d in documents))
                    here = [
                        m
                        for m in messages
                        if (m.get("community", ""), m.get("chat", "")) == (community, chat)
                    ]
                    return here[:_EACH_SIDE]

                return [*shown(earlier)[::-1], *shown(own), *shown(later)]
        except PyMongoError as error:
            raise ServiceError(f"MongoDB gave {type(error).__name__}.") from None

    def close(self) -> None:
        self._database.close()

    def _mapping(self) -> FieldMapping:
        fields = self._settings.fields
        return FieldMapping(fields, self._settings.privacy, Lookups(self._database, fields))

    def _documents(self, identifier: str, chat: str, at: int) -> tuple[list[Document], ...]:
        def find(query: Document, count: int, *order: tuple[str, int]) -> list[Document]:
            found = self._database.messages.find(query, self._projection, sort=list(order) or None)
            return list(found.limit(count))

        own = find({self._id_path: {"$in": _spellings(identifier)}}, 1)
        in_chat = [
            {path: {"$in": _spellings(chat) if chat else [None]}} for path in self._chat_paths
        ]
        if not (samples := own or find({"$or": in_chat}, 1)):
            return [], [], []
        path, room = _first_in(samples[0], self._chat_paths) or (self._chat_paths[0], None)
        same_chat = {path: {"$eq": room}}
        path, moment = _first_in(samples[0], self._time_paths) or ("_id", samples[0]["_id"])
        moment = moment if own else _written_like(moment, at)
        same_chat |= {"_id": {"$ne": own[0]["_id"]}} if own else {}
        earlier, later = (
            find({"$and": [same_chat, {path: {side: moment}}]}, _READ_EACH_SIDE, (path, order))
            for side, order in (("$lte", -1), ("$gt", 1))
        )
        return own, earlier, later


def _first_in(document: Document, paths: list[str]) -> tuple[str, Any] | None:
    found = ((path, value_at(document, path.split("."))) for path in paths)
    return next(((path, value) for path, value in found if value is not None), None)


def _message(mapping: FieldMapping, document: Document) -> Message | None:
    try:
        message = mapping.to_message(document)
    except UnreadableError:
        return None
    if isinstance(message, Skip) or "text" not in message:
        return None
    return tidied(message | {"revision": 0})


def _spellings(identifier: str) -> list[Any]:
    """A flag has every id as a string."""
    spellings: list[Any] = [identifier]
    if ObjectId.is_valid(identifier):
        spellings.append(ObjectId(identifier))
    if re.fullmatch(r"-?[0-9]{1,19}", identifier) and int(identifier).bit_length() < 64:
        spellings.append(int(identifier))
    with suppress(ValueError):
        spellings.append(Binary.from_uuid(UUID(identifier)))
    return spellings


def _written_like(sample: Any, at: int) -> Any:
    """A time, in the type that the collection has its times in."""
    moment = datetime.fromtimestamp(at / 1_000, UTC)
    if isinstance(sample, ObjectId):
        return ObjectId.from_datetime(moment)
    if isinstance(sample, int | float):
        return at if sample > _MILLISECONDS_FROM else at / 1_000
    return iso_time(moment) if isinstance(sample, str) else moment
