"""Documents of other collections, such as a message's room."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from time import monotonic
from typing import Any

from bson import ObjectId

from tamiz.connectors.mongo import Database
from tamiz.events.mapping import LookUp, MappedPaths
from tamiz.events.paths import Document, outermost, value_at
from tamiz.events.values import from_extended
from tamiz.settings import Fields, Settings

_FRESH_S = 30  # so long may a room that was made private still pass for public
_SHUT_S = 0.5  # for one that is missing or not public, as its messages are skipped for good
_MOST_KEPT = 50_000


class Lookups:
    def __init__(self, database: Database, fields: Fields) -> None:
        self._database, self._lookups, paths = database, fields.lookups, MappedPaths(fields)
        self._projections = {
            name: dict.fromkeys(outermost(["_id", *paths.of_lookup(name)]), 1)
            for name in fields.lookups
        }
        self._room, _, path = (fields.visibility or "").partition(".")
        self._visibility, self._public = path.split("."), fields.visibility_values.public
        self._found: dict[tuple[str, str], tuple[Document | None, float]] = {}

    def __call__(self, name: str, key: Any) -> Document | None:
        """One that fails is tried again, so that nothing is skipped for it."""
        place, now = (name, repr(key)), monotonic()
        document, stale_at = self._found.get(place, (None, 0.0))
        if now >= stale_at:
            document = self._database.retrying(lambda: self._find(name, from_extended(key)))
            if len(self._found) >= _MOST_KEPT:
                self._found.clear()
            is_shut = (
                name == self._room and value_at(document, self._visibility) not in self._public
            )
            self._found[place] = document, now + (_SHUT_S if is_shut or not document else _FRESH_S)
        return document

    def _find(self, name: str, key: Any) -> Document | None:
        if type(key) in (dict, list) or (type(key) is int and key.bit_length() > 63):
            return None
        lookup, condition = self._lookups[name], {"$eq": key}
        if type(key) is str:  # A connector may write an ObjectId as plain hex.
            key = key.encode("utf-8", "replace").decode()
            condition = {"$in": [key, ObjectId(key)] if ObjectId.is_valid(key) else [key]}
        collection = self._database.on_primary(lookup.collection)
        return collection.find_one({lookup.match: condition}, self._projections[name])


@contextmanager
def lookups_on_demand(settings: Settings, stop: Event | None = None) -> Iterator[LookUp]:
    """For readers of the topic, which need MongoDB only if another connector's documents come."""
    opened: list[tuple[Database, Lookups]] = []

    def look_up(name: str, key: Any) -> Document | None:
        if not opened:
            settings.require("mongo.uri", "mongo.database")
            database = Database(settings.mongo, stop)
            opened.append((database, Lookups(database, settings.fields)))
        return opened[0][1](name, key)

    try:
        yield look_up
    finally:
        for database, _ in opened:
            database.close()
