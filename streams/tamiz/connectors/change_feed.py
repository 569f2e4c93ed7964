"""A collection's change stream, in batches."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from bson import decode_all
from pymongo.change_stream import CollectionChangeStream
from pymongo.collection import Collection

from tamiz.connectors.change_query import (
    ENDINGS,
    Pipeline,
    change_of,
    change_pipeline,
    stored_now,
)
from tamiz.connectors.mongo import Database
from tamiz.events.changes import Change, Kind
from tamiz.events.mapping import FieldMapping
from tamiz.events.paths import Document
from tamiz.events.values import read_time
from tamiz.telemetry.logs import log

_MOST_EVENTS, _A_BACKLOG = 2_000, 500
_AWAIT_MS = 5
# A batch ends after the first, and the second for each event: soon, unless they come thick.
_BATCH_S, _EVENT_S = 0.005, 0.00005


class Batch(NamedTuple):
    changes: list[Change]
    token: Any  # to resume after them
    written_at: float = 0  # the first of them
    ending: str | None = None  # what came next and closed the stream, such as "drop"


class _Backlog:
    """Asks for each batch before it decodes the last, so that MongoDB works meanwhile.

    Unlike a change stream, it has no token for a stretch without events.
    """

    def __init__(self, collection: Collection[Document], pipeline: Pipeline) -> None:
        self._options = collection.codec_options
        # pymongo's annotation names another kind of cursor than it returns.
        ask: Callable[..., Any] = collection.aggregate_raw_batches
        self._cursor = ask(pipeline, batchSize=_MOST_EVENTS, maxAwaitTimeMS=_AWAIT_MS)
        self._asker = ThreadPoolExecutor(1, "backlog")
        self._ahead = self._asker.submit(self._cursor.try_next)

    def events(self) -> list[Document]:
        raw = self._ahead.result()
        self._ahead = self._asker.submit(self._cursor.try_next)
        time.sleep(0)  # so that the request goes out first
        return decode_all(raw, self._options) if raw else []

    def close(self) -> None:
        self._asker.shutdown()
        self._cursor.close()


class ChangeFeed:
    """After a failure it opens again at the last batch that it gave."""

    def __init__(self, database: Database, mapping: FieldMapping, token: Any) -> None:
        """With no token, it starts from when it is opened."""
        self._database, self._mapping, self.token = database, mapping, token
        self._stream: CollectionChangeStream[Document] | None = None
        self._backlog: _Backlog | None = None
        self._has_images = self._is_behind = False

    def open(self) -> CollectionChangeStream[Document]:
        while self._stream is None:
            self._ask_about_images()
            stream = self._database.messages.watch(
                change_pipeline(self._mapping, self.token),
                full_document=self._full_document(),
                resume_after=self.token,
                max_await_time_ms=_AWAIT_MS,
                batch_size=_A_BACKLOG,
            )
            # A new stream has no token if a change came as it opened. Nothing is promised yet.
            if stream.resume_token is None:
                stream.close()
            else:
                self._stream, self.token = stream, self.token or stream.resume_token
        return self._stream

    def read(self) -> Batch:
        try:
            batch = self._from_backlog() if self._is_behind else self._from_stream()
        except Exception:
            self.close()
            raise
        self.token, is_behind = batch.token, len(batch.changes) >= _A_BACKLOG
        if is_behind != self._is_behind:
            self.close()
            self._is_behind = is_behind
        return batch

    def close(self) -> None:
        readers, self._stream, self._backlog = (self._stream, self._backlog), None, None
        for reader in readers:
            if reader is not None:
                reader.close()

    def _from_stream(self) -> Batch:
        batch = self._batch(_soon(stream := self.open()))
        return batch if batch.ending else batch._replace(token=stream.resume_token)

    def _from_backlog(self) -> Batch:
        if self._backlog is None:
            options = {"resumeAfter": self.token, "fullDocument": self._full_document()}
            stages = change_pipeline(self._mapping, self.token, timed=False)
            self._backlog = _Backlog(self._database.messages, [{"$changeStream": options}, *stages])
        return self._batch(self._backlog.events())

    def _batch(self, events: Iterable[Document]) -> Batch:
        changes: list[Change] = []
        token, written_at = self.token, 0.0
        for event in events:
            if event["operationType"] in ENDINGS:
                return Batch(changes, token, written_at, event["operationType"])
            if not changes:
                # In a backlog, and before MongoDB 6.0, the second will do.
                moment = read_time(event.get("wallTime") or event["clusterTime"])
                written_at = moment.timestamp() if moment else 0
            change, token = change_of(event), event["_id"]
            if self._has_images and change.document is None and change.kind is Kind.UPDATE:
                # Its image has expired, or is from before they were kept.
                stored = stored_now(self._database, self._mapping, change.key)
                change = change._replace(document=stored)
            changes.append(change)
        return Batch(changes, token, written_at)

    def _ask_about_images(self) -> None:
        name = self._database.name
        if (options := self._database.options_of(self._database.messages.name)) is None:
            log.warning("%s does not exist yet. Check the names under [mongo].", name)
        images = (options or {}).get("changeStreamPreAndPostImages", {})
        self._has_images = bool(images.get("enabled"))

    def _full_document(self) -> str:
        return "whenAvailable" if self._has_images else "updateLookup"


def _soon(stream: CollectionChangeStream[Document]) -> Iterator[Document]:
    deadline = None
    for _ in range(_A_BACKLOG):
        if (event := stream.try_next()) is None:
            return
        yield event
        deadline = (deadline or time.monotonic() + _BATCH_S) + _EVENT_S
        if time.monotonic() > deadline:
            return
