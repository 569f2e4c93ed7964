"""A collection's change stream, in batches."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from struct import Struct
from typing import Any, NamedTuple

from bson import CodecOptions, decode_all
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

_MOST_EVENTS, _A_BACKLOG, _DECODED_AT_ONCE = 4_000, 500, 50
_AWAIT_MS = 5
# A batch ends after the first, and the second for each event: soon, unless they come thick.
_BATCH_S, _EVENT_S = 0.005, 0.00005

_length_at = Struct("<i").unpack_from  # of a BSON document


class Batch(NamedTuple):
    changes: Iterable[Change]  # to go through once
    size: int
    token: Any  # to resume after them
    written_at: float = 0  # the first of them
    ending: str | None = None  # what came next and closed the stream, such as "drop"


class _Encoded:
    """Events in BSON, which are decoded a few at a time as they are used.

    Thousands of decoded ones would not fit in the processor's cache, and take half as long again.
    """

    def __init__(self, raw: bytes, options: CodecOptions[Document]) -> None:
        self._raw, self._options, self._starts = raw, options, [at := 0]
        while at < len(raw):
            self._starts.append(at := at + _length_at(raw, at)[0])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> Document:
        return self._decoded(number, 1)[0]

    def __iter__(self) -> Iterator[Document]:
        firsts = range(0, len(self), _DECODED_AT_ONCE)
        return chain.from_iterable(self._decoded(first, _DECODED_AT_ONCE) for first in firsts)

    def _decoded(self, first: int, count: int) -> list[Document]:
        start, end = self._starts[first], self._starts[min(first + count, len(self))]
        return decode_all(self._raw[start:end], self._options)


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

    def events(self) -> _Encoded:
        raw = self._ahead.result()
        self._ahead = self._asker.submit(self._cursor.try_next)
        time.sleep(0)  # so that the request goes out first
        return _Encoded(raw or b"", self._options)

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
        self.token, is_behind = batch.token, batch.size >= _A_BACKLOG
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
        batch = self._batch(list(_soon(stream := self.open())))
        return batch if batch.ending else batch._replace(token=stream.resume_token)

    def _from_backlog(self) -> Batch:
        if self._backlog is None:
            options = {"resumeAfter": self.token, "fullDocument": self._full_document()}
            stages = change_pipeline(self._mapping, self.token, timed=False)
            self._backlog = _Backlog(self._database.messages, [{"$changeStream": options}, *stages])
        return self._batch(self._backlog.events())

    def _batch(self, events: list[Document] | _Encoded) -> Batch:
        size, ending = len(events), None
        while size and (operation := events[size - 1]["operationType"]) in ENDINGS:
            size, ending = size - 1, operation
        if not size:
            return Batch((), 0, self.token, ending=ending)
        changes: Iterable[Change] = map(change_of, islice(events, size))
        if self._has_images:  # Now, as a scout must look ahead after every lookup of a batch.
            changes = list(map(self._with_document, changes))
        # In a backlog, and before MongoDB 6.0, the second will do.
        moment = read_time((first := events[0]).get("wallTime") or first["clusterTime"])
        written_at = moment.timestamp() if moment else 0
        return Batch(changes, size, events[size - 1]["_id"], written_at, ending)

    def _with_document(self, change: Change) -> Change:
        """An update's image may have expired, or be from before they were kept."""
        if change.document is None and change.kind is Kind.UPDATE:
            return change._replace(document=stored_now(self._database, self._mapping, change.key))
        return change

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
        if time.monotonic() > deadline or event["operationType"] in ENDINGS:
            return
