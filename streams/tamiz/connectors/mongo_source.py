"""What capture reads, and the checkpoint that it resumes from."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import Any, TypeVar

from tamiz.connectors.backfill import Backfill, begun
from tamiz.connectors.change_feed import ChangeFeed
from tamiz.connectors.checkpoint import Checkpoint, Progress
from tamiz.connectors.mongo import Database, HistoryLostError
from tamiz.connectors.pump import Durable
from tamiz.errors import ServiceError
from tamiz.events.changes import Change
from tamiz.events.mapping import FieldMapping
from tamiz.events.values import iso_time
from tamiz.telemetry import metrics
from tamiz.telemetry.logs import log

Result = TypeVar("Result")

SAVE_IDLE_S = 30  # An idle token must advance too, or it ages out of the oplog.
_SAVE_BUSY_S = 1  # so much is read again after a crash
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
        checkpoint: Checkpoint,
        save: Callable[[bytes], None],
        keep_turn: Callable[[], None],
        stop: Event,
    ) -> None:
        self._database, self._save, self._stop, self.hold = database, save, stop, keep_turn
        self._feed = ChangeFeed(database, mapping, checkpoint.token)
        self._backfill = Backfill(database, mapping)
        self._read_to, self._saved = checkpoint, Checkpoint()
        self._save_by = self._written_at = 0.0
        self._ending: str | None = None

    def start(self, backfill: Progress | None) -> None:
        """With no token it starts from now, which is saved before any reading."""
        origin = "its checkpoint" if self._read_to.token else "now"
        self._surviving(self._feed.open)
        self._reach(self._feed.token, datetime.now(UTC))
        if backfill:
            self._read_to = self._read_to._replace(backfill=begun(self._database, backfill))
        self.commit(None)
        log.info("Watching %s from %s", self._database.name, origin)

    def read(self) -> Sequence[Iterable[Change]]:
        """The live changes, and then the backfill's page."""
        if self._ending:
            raise gone(self._database, self._ending, self._read_to)
        self.hold()
        changes, size, token, self._written_at, self._ending = self._surviving(self._feed.read)
        parts, now = [changes] if size else [], time.time()
        self._reach(token, datetime.fromtimestamp(self._written_at or now, UTC))
        metrics.behind.set(max(now - (self._written_at or now), 0))
        if (progress := self._read_to.backfill) and not progress.is_done and not self._ending:
            page, progress = self._backfill.page(progress)
            self._read_to = self._read_to._replace(backfill=progress)
            parts.append(page)
            if progress.is_done:
                self._save_by = 0
                log.info("The backfill has read the whole collection.")
        if parts:
            self._save_by = min(self._save_by, time.monotonic() + _SAVE_BUSY_S)
        return parts

    def commit(self, durable: Durable) -> None:
        if self._written_at:
            metrics.latency.observe(max(time.time() - self._written_at, 0))
            self._written_at = 0
        is_due = self._ending or self._stop.is_set() or time.monotonic() >= self._save_by
        if is_due and self._read_to != self._saved:
            self._save(self._read_to.dump())
            self._saved, self._save_by = self._read_to, time.monotonic() + SAVE_IDLE_S

    def close(self) -> None:
        self._feed.close()

    def _reach(self, token: Any, at: datetime) -> None:
        if token != self._read_to.token:
            self._read_to = self._read_to._replace(token=token, at=at)

    def _surviving(self, action: Callable[[], Result]) -> Result:
        try:
            return self._database.retrying(action)
        except HistoryLostError as error:
            raise ServiceError(f"{error} {recovery(self._read_to)}") from None
