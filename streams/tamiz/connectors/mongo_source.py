"""Reading a collection's change stream, and resuming it from a checkpoint."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from threading import Event

from pymongo.change_stream import CollectionChangeStream

from tamiz.connectors.backfill import Backfill, begun
from tamiz.connectors.change_query import ENDINGS, change_of, change_pipeline, stored_now
from tamiz.connectors.checkpoint import Checkpoint, Progress
from tamiz.connectors.mongo import Database, HistoryLostError
from tamiz.connectors.pump import Durable
from tamiz.errors import ServiceError
from tamiz.events.changes import Change, Kind
from tamiz.events.mapping import FieldMapping
from tamiz.events.paths import Document
from tamiz.events.values import cluster_time_of, iso_time, read_time
from tamiz.telemetry import metrics
from tamiz.telemetry.logs import log

SAVE_IDLE_S = 30  # An idle token must advance too, or it ages out of the oplog.
_SAVE_BUSY_S = 1  # so much is read again after a crash
_MOST_EVENTS = 2_000
_AWAIT_MS, _BATCH_S = 10, 0.01
_CLOCKS_DIFFER_BY = timedelta(minutes=5)


def gone(database: Database, how: str, checkpoint: Checkpoint) -> ServiceError:
    return ServiceError(f"The collection {database.name} is gone ({how}). {recovery(checkpoint)}")


def recovery(checkpoint: Checkpoint) -> str:
    since = checkpoint.at and (checkpoint.at - _CLOCKS_DIFFER_BY).replace(microsecond=0)
    return (
        "To go on from now, and read what was written since from the collection, run once: "
        "tamiz capture --start-now --backfill" + (f" --since {iso_time(since)}" if since else "")
    )


class MongoSource:
    """The live stream, and beside it any backfill. Each gets a turn in every batch."""

    def __init__(
        self,
        database: Database,
        mapping: FieldMapping,
        save: Callable[[bytes], None],
        keep_turn: Callable[[], None],
        stop: Event,
    ) -> None:
        self._database, self._save, self._stop, self.hold = database, save, stop, keep_turn
        self._backfill = Backfill(database, mapping)
        self._stream: CollectionChangeStream[Document] | None = None
        self._read_to = self._saved = Checkpoint()
        self._save_by = self._written_at = 0.0
        self._ending: str | None = None
        self._mapping, self._has_images = mapping, False

    def start(self, checkpoint: Checkpoint, backfill: Progress | None) -> None:
        """Go on from the checkpoint or, with no token, from now. It is saved before any reading."""
        self._read_to = checkpoint
        while self._stream is None:
            self._surviving(self._open)
        if backfill:
            self._read_to = self._read_to._replace(backfill=begun(self._database, backfill))
        self.commit(None)
        origin = "its checkpoint" if checkpoint.token else "now"
        log.info("Watching %s from %s", self._database.name, origin)

    def read(self) -> Sequence[Change]:
        if self._ending:
            raise gone(self._database, self._ending, self._read_to)
        self.hold()
        changes: list[Change] = []
        self._surviving(lambda: self._read_into(changes))
        is_busy = bool(changes)
        if (progress := self._read_to.backfill) and not progress.is_done and not self._ending:
            page, progress = self._backfill.page(progress)
            self._read_to, is_busy = self._read_to._replace(backfill=progress), True
            changes += page
            if progress.is_done:
                self._save_by = 0
                log.info("The backfill has read the whole collection.")
        if is_busy:
            self._save_by = min(self._save_by, time.monotonic() + _SAVE_BUSY_S)
        return changes

    def commit(self, durable: Durable) -> None:
        if self._written_at:
            metrics.latency.observe(max(time.time() - self._written_at, 0))
            self._written_at = 0
        is_due = self._ending or self._stop.is_set() or time.monotonic() >= self._save_by
        if is_due and self._read_to._replace(at=None) != self._saved._replace(at=None):
            self._save(self._read_to.dump())
            self._saved, self._save_by = self._read_to, time.monotonic() + SAVE_IDLE_S

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()

    def _surviving(self, action: Callable[[], None]) -> None:
        def afresh_if_it_fails() -> None:
            try:
                action()
            except Exception:
                self._stream = None
                raise

        try:
            self._database.retrying(afresh_if_it_fails)
        except HistoryLostError as error:
            raise ServiceError(f"{error} {recovery(self._read_to)}") from None

    def _open(self) -> None:
        collection, token = self._database.messages, self._read_to.token
        if (options := self._database.options_of(collection.name)) is None:
            log.warning(
                "%s does not exist yet. Check the names under [mongo].", self._database.name
            )
        images = (options or {}).get("changeStreamPreAndPostImages", {})
        self._has_images = bool(images.get("enabled"))
        stream = collection.watch(
            change_pipeline(self._mapping, token),
            full_document="whenAvailable" if self._has_images else "updateLookup",
            resume_after=token,
            max_await_time_ms=_AWAIT_MS,
            batch_size=_MOST_EVENTS,
        )
        # A new stream has no token if a change came as it opened. Nothing is promised yet.
        if stream.resume_token is None:
            stream.close()
            return
        self._stream = stream
        if token is None:
            self._read_to = self._read_to._replace(token=stream.resume_token, at=datetime.now(UTC))

    def _read_into(self, changes: list[Change]) -> None:
        if (stream := self._stream) is None:
            return self._open()
        deadline, token, event = time.monotonic() + _BATCH_S, self._read_to.token, None
        try:
            while len(changes) < _MOST_EVENTS and (event := stream.try_next()):
                if event["operationType"] in ENDINGS:
                    self._ending = event["operationType"]
                    return None
                if not changes:
                    self._written_at = _written_at(event)
                changes.append(self._change_of(event))
                token = event["_id"]
                if time.monotonic() > deadline:
                    break
            token = stream.resume_token
        finally:
            at = now = datetime.now(UTC)
            if changes:
                at = cluster_time_of(changes[-1].revision or 0).as_datetime().astimezone(UTC)
            if changes or token != self._read_to.token:
                self._read_to = self._read_to._replace(token=token, at=at)
            metrics.behind.set(max((now - at).total_seconds() - 1, 0))
        return None

    def _change_of(self, event: Document) -> Change:
        change = change_of(event)
        if self._has_images and change.kind is Kind.UPDATE and change.document is None:
            # Its image has expired, or is from before they were kept.
            return change._replace(document=stored_now(self._database, self._mapping, change.key))
        return change


def _written_at(event: Document) -> float:
    """Before MongoDB 6.0 an event's time is known only to the second."""
    moment = read_time(event.get("wallTime") or event["clusterTime"])
    return moment.timestamp() if moment else 0
