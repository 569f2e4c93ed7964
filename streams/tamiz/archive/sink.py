"""Writing each record of a topic to the archive exactly once.

The files of a partition form a chain: each starts at the first row after the one before it, and is
named by that row. So a writer that has lost its partition without knowing it collides with the new
one, and whichever comes second reads how far the other's file goes and carries on from there.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from confluent_kafka import OFFSET_BEGINNING

from tamiz.archive.cleaning import without_erased
from tamiz.archive.files import Footer, Place, encoded, footer_of, places
from tamiz.archive.folders import Folders, trouble
from tamiz.archive.rows import OFFSET, PRODUCED_AT
from tamiz.connectors.kafka_source import Follower, resumed_at
from tamiz.connectors.pump import Hold, Partition
from tamiz.errors import ServiceError
from tamiz.events.erasure import Erasures
from tamiz.settings import Archive
from tamiz.telemetry import metrics
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import warn_now_and_then

Result = TypeVar("Result")

ARCHIVED, FILES = "archived", "archive_files"

_DAY_MS = 86_400_000
_MOST_DAYS_A_ROLL = 32
_MOST_SCRAPS = 64  # Tables of a row or two take far more memory than their rows.


class Stretch(NamedTuple):
    """Of records from one partition, of which some may have given no row."""

    partition: Partition
    rows: pa.Table | None
    end: int  # the offset after its last record


@dataclass
class _Shelf:
    last: Footer | None  # of the partition's last file
    follows: int
    pieces: list[pa.Table] = field(default_factory=list)
    scraps: list[pa.Table] = field(default_factory=list)  # which come after the pieces
    gaps: list[int] = field(default_factory=list)  # the last offset of each that Kafka deleted
    rows: int = 0
    size: int = 0
    waiting_since: float = 0.0
    taken_to: int = -1  # the last offset that is in a file or among the pieces
    read_to: int = 0


class ArchiveSink(Follower):
    def __init__(
        self,
        folders: Folders,
        settings: Archive,
        pseudonyms: str,
        tally: metrics.Tally,
        stop: Event,
        on_revoke: Callable[[], None],
        erasures: Callable[[], Erasures] = Erasures,
    ) -> None:
        super().__init__(on_revoke)
        self._erasures = erasures
        self._folders, self._settings, self._pseudonyms = folders, settings, pseudonyms
        self._tally, self._stop = tally, stop
        self._shelves: dict[Partition, _Shelf] = {}
        self._durable: dict[Partition, int] = {}

    def assigned(self, ends: dict[Partition, range | None]) -> dict[Partition, int]:
        footers = self._retrying(lambda: self._last_files(list(ends)), lambda: None)
        starts = {}
        for partition, held in ends.items():
            if (last := footers.get(partition)) is None:
                self._shelves[partition] = _Shelf(None, -1 if held is None else held.start - 1)
                starts[partition] = OFFSET_BEGINNING
                continue
            if (start := resumed_at(last.last, held)) is None:
                raise self._another_topic(partition)
            if last.pseudonyms != self._pseudonyms:
                warn_now_and_then(
                    "archive.pseudonym_key has changed, so each author gets a second pseudonym."
                )
            self._shelves[partition] = _Shelf(last, last.last, taken_to=last.last)
            starts[partition] = start
        return starts

    def revoked(self, partitions: set[Partition]) -> None:
        super().revoked(partitions)
        for partition in partitions:
            self._shelves.pop(partition, None)
            self._durable.pop(partition, None)

    def missed(self, partition: Partition, offsets: range) -> None:
        shelf = self._shelves[partition]
        if offsets[-1] > shelf.taken_to:
            shelf.gaps.append(offsets[-1])

    def write(self, stretches: Sequence[Stretch], while_waiting: Hold) -> dict[Partition, int]:
        for partition, rows, end in stretches:
            shelf = self._shelves[partition]
            if rows is not None:
                self._shelve(partition, shelf, rows)
            shelf.read_to = end
            if not shelf.size:
                self._durable[partition] = end
        due_if_before = time.monotonic() - self._settings.roll_seconds
        for partition, shelf in list(self._shelves.items()):
            if shelf.size and shelf.waiting_since <= due_if_before:
                self._roll(partition, while_waiting)
        while sum(s.size for s in self._shelves.values()) >= self._settings.roll_megabytes * 1e6:
            self._roll(max(self._shelves, key=lambda p: self._shelves[p].size), while_waiting)
        metrics.waiting.set(sum(shelf.rows for shelf in self._shelves.values()))
        durable, self._durable = self._durable, {}
        return durable

    def flush(self, while_waiting: Hold) -> dict[Partition, int]:
        for partition in list(self._shelves):
            self._roll(partition, while_waiting)
        return self.write((), while_waiting)

    def _shelve(self, partition: Partition, shelf: _Shelf, rows: pa.Table) -> None:
        offsets = rows[OFFSET].to_numpy()
        known = int(np.searchsorted(offsets, shelf.taken_to, "right"))
        last = shelf.last
        is_last_again = known and last and offsets[known - 1] == last.last
        if last and is_last_again and rows[PRODUCED_AT][known - 1].value != last.last_at:
            raise self._another_topic(partition)
        if known < len(rows):
            shelf.waiting_since = shelf.waiting_since if shelf.size else time.monotonic()
            shelf.scraps.append(rows.slice(known))
            shelf.rows += len(rows) - known
            if len(shelf.scraps) == _MOST_SCRAPS:
                shelf.pieces.append(pa.concat_tables(shelf.scraps).combine_chunks())
                shelf.scraps = []
            shelf.size, shelf.taken_to = shelf.size + rows.nbytes, int(offsets[-1])

    def _roll(self, partition: Partition, while_waiting: Hold) -> None:
        shelf = self._shelves.get(partition)
        if shelf is None or not shelf.size:
            return
        rows = pa.concat_tables(shelf.pieces + shelf.scraps)
        while len(rows):
            first = rows[OFFSET][0].as_py()
            follows = max([shelf.follows, *(last for last in shelf.gaps if last < first)])
            publish = partial(self._publish, partition, _next_file(rows, shelf.gaps), follows)
            footer = self._retrying(publish, while_waiting)
            done = int(np.searchsorted(rows[OFFSET].to_numpy(), footer.last, "right"))
            self._tally.counts.update({ARCHIVED: done, FILES: 1})
            metrics.latency.observe(max(time.time() - footer.earliest_at / 1_000, 0))
            health.beat()
            if self._shelves.get(partition) is not shelf:  # It was revoked while this waited.
                return
            shelf.last, shelf.follows, rows = footer, footer.last, rows.slice(done)
        shelf.pieces, shelf.scraps, shelf.rows, shelf.size = [], [], 0, 0
        shelf.taken_to = max(shelf.taken_to, shelf.follows)
        self._durable[partition] = shelf.read_to

    def _publish(self, partition: Partition, rows: pa.Table, follows: int) -> Footer:
        """Returns that of the file that has the name, whoever wrote it."""
        rows = without_erased(rows, self._erasures())  # which may have come while they waited
        place, footer, content = encoded(*partition, rows, follows, self._pseudonyms)
        is_ours = self._folders.publish(place.path, content)
        return footer if is_ours else footer_of(self._folders, place)

    def _last_files(self, partitions: list[Partition]) -> dict[Partition, Footer]:
        self._folders.sweep()
        last: dict[Partition, Place] = {}
        for topic in {topic for topic, _ in partitions}:
            for place in places(self._folders, topic):
                last[topic, place.partition] = max(place, last.get((topic, place.partition), place))
                health.beat()
        return {p: footer_of(self._folders, last[p]) for p in partitions if p in last}

    def _retrying(self, action: Callable[[], Result], while_waiting: Hold) -> Result:
        return health.retrying("the archive", action, OSError, trouble, self._stop, while_waiting)

    def _another_topic(self, partition: Partition) -> ServiceError:
        topic, number = partition
        return ServiceError(
            f"The archive's records of {topic}, partition {number}, are not those that Kafka has: "
            "the topic was created again, or is another cluster's. Set archive.url to a new "
            f"folder, or move the archive's folder {topic} away."
        )


def _next_file(rows: pa.Table, gaps: list[int]) -> pa.Table:
    """The first rows, up to another day or to records that were lost."""
    days = rows[PRODUCED_AT].cast(pa.int64()).to_numpy() // _DAY_MS
    offsets = rows[OFFSET].to_numpy()
    # Producers whose clocks differ by days would make a file of each record, so late ones stay.
    is_orderly = np.count_nonzero(np.diff(days)) <= _MOST_DAYS_A_ROLL
    ends = np.flatnonzero(days != days[0] if is_orderly else days > days[0])[:1].tolist()
    ends += [int(np.searchsorted(offsets, last)) for last in gaps if last > offsets[0]]
    return rows.slice(0, min([len(rows), *ends]))
