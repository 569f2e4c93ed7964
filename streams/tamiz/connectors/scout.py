"""A second change stream, which reads ahead of the first."""

import time
from typing import Any

from pymongo.change_stream import CollectionChangeStream

from tamiz.connectors.mongo import Database
from tamiz.events.paths import Document
from tamiz.events.values import as_string, cluster_time_of, revision_at

_IDLE_S = 60  # After this long unasked, starting afresh is less to read than catching up.


class Scout:
    """Knows which documents have had an event that `match` picks."""

    def __init__(self, database: Database, match: Document) -> None:
        self._database = database
        self._pipeline = [{"$match": match}, {"$project": {"documentKey._id": 1, "clusterTime": 1}}]
        self._stream: CollectionChangeStream[Document] | None = None
        self._latest: dict[str, int] = {}
        self._asked_at = 0.0

    def look_ahead(self, revision: int) -> None:
        """From after this revision, which is never lower than the last time, up to now."""
        self._database.retrying(lambda: self._read(revision))

    def saw(self, key: Any, after: int) -> bool:
        return self._latest.get(as_string(key), 0) > after

    def _read(self, revision: int) -> None:
        stream, self._stream = self._stream, None  # so that one that fails is opened again
        if stream is None or time.monotonic() - self._asked_at > _IDLE_S:
            if stream is not None:
                stream.close()
            self._latest = {}
            stream = self._database.messages.watch(
                self._pipeline,
                start_at_operation_time=cluster_time_of(revision),
                max_await_time_ms=1,
            )
        while stream.alive and (event := stream.try_next()):
            if "documentKey" in event:
                self._latest[as_string(event["documentKey"]["_id"])] = revision_at(
                    event["clusterTime"]
                )
        self._stream, self._asked_at = stream, time.monotonic()
