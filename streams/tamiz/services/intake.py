"""`tamiz intake`: flags, alerts, updates and activity into the review store.

The store keeps its own place in each partition, in the transaction that files the records. So a
new store reads all that Kafka has, and one restored from a backup reads what it has missed.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Event
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import OFFSET_BEGINNING
from confluent_kafka import Message as KafkaRecord
from sqlalchemy import Connection, select

from tamiz.connectors.compacted import erasure_table, policy_table
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.kafka_source import Follower, KafkaSource, runs
from tamiz.connectors.pump import Hold, Partition, pump
from tamiz.connectors.topics import watching_topics
from tamiz.errors import ServiceError
from tamiz.events.activity import read_activity
from tamiz.events.message import ERASED
from tamiz.events.reading import read_flag
from tamiz.events.records import UnreadableError
from tamiz.review.activity import file_counts
from tamiz.review.arrivals import Arrival, arrival_of, change_of
from tamiz.review.filing import file_arrivals, file_changes
from tamiz.review.forgetting import oldest_kept, stored_erasures
from tamiz.review.labels import bits_of
from tamiz.review.policies import policy_of
from tamiz.review.store import Store, StoreUnavailableError, Writing, counter, now
from tamiz.review.tables import ALERT, FLAG, positions
from tamiz.services.batches import stamp_of
from tamiz.services.running import running
from tamiz.services.store_keeping import StoreKeeper
from tamiz.settings import Settings, Topics
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log, warn_now_and_then
from tamiz.telemetry.metrics import Tally

Result = TypeVar("Result")

_FILED = "filed"
_BATCH = 2_000_000  # bytes, which hold the store's lock for about a fifth of a second


class Read(NamedTuple):
    partition: Partition
    offset: int
    stamp: int
    event: Any  # as it was sent, for a flag or an alert
    content: Any  # for the store; None if it could not be read


def run_intake(settings: Settings, stop: Event) -> None:
    settings.require("kafka.bootstrap_servers")
    kafka, topics = settings.kafka, settings.topics
    read = [topics.flags, topics.updates, topics.wellbeing, topics.activity]
    with (
        closing(Store(settings.store)) as store,
        running("intake", settings, _FILED) as tally,
        watching_topics(kafka, [*read, topics.decisions, topics.policies, topics.erasures], stop),
        policy_table(settings).following(stop) as policies,
        erasure_table(settings).following(stop) as erasures,
    ):
        keeper = StoreKeeper(store, topics, KafkaSink(kafka), policies, erasures)
        sink = StoreSink(store, topics, tally, stop, keeper.tend)
        with store.reading() as connection:  # Two stores must not share out the partitions.
            group = f"{settings.store.group_id}-{counter(connection, 'identity'):08x}"
        with closing(KafkaSource(kafka, read, group, _BATCH, sink)) as source:
            pump(source, partial(read_records, topics), sink, tally, stop)


def read_records(topics: Topics, batch: Sequence[KafkaRecord]) -> list[Read]:
    reads, moment = [], now()
    for partition, run in runs(batch):
        topic = partition[0]
        for record in run:
            stamp, event = stamp_of(record) or 0, None
            content: Any = None
            try:
                if topic == topics.activity:
                    content = read_activity(record)
                elif topic == topics.updates:
                    content = change_of(read_flag(record))
                else:
                    kind, event = FLAG if topic == topics.flags else ALERT, read_flag(record)
                    content = arrival_of(kind, event, min(stamp or moment, moment))
            except UnreadableError as error:
                warn_now_and_then(f"A record on {topic} was passed over: {error}.")
            reads.append(Read(partition, record.offset() or 0, stamp, event, content))
    return reads


class StoreSink(Follower):
    def __init__(
        self,
        store: Store,
        topics: Topics,
        tally: Tally,
        stop: Event,
        tend: Callable[[Hold, bool], None],
    ) -> None:
        super().__init__(lambda: None)
        self._store, self._topics, self._tally = store, topics, tally
        self._stop, self._tend, self._thread = stop, tend, ThreadPoolExecutor(1, "filing")
        self._filing: tuple[Sequence[Read], Future[None]] | None = None

    def assigned(self, ends: dict[Partition, range | None]) -> dict[Partition, int]:
        """Each starts at the last record filed, which must be the same record still."""

        def read() -> dict[Partition, tuple[int, int]]:
            with self._store.reading() as connection:
                return _positions(connection)

        filed, starts = self._retrying(read, lambda: None), {}
        for partition, held in ends.items():
            last, _ = filed.get(partition, (OFFSET_BEGINNING, 0))
            if held is not None and last >= held.stop:
                self._retrying(partial(self._start_over, partition), lambda: None)
                last = OFFSET_BEGINNING
            starts[partition] = last + (held is not None and 0 <= last < held.start)
        return starts

    def write(self, reads: Sequence[Read], while_waiting: Hold) -> dict[Partition, int]:
        """Returns once the database works alone, so that the next batch is read meanwhile."""
        durable = self.flush(while_waiting)
        self._retrying(partial(self._tend, while_waiting, bool(reads)), while_waiting)
        if reads:
            waiting = Event()
            self._filing = reads, self._thread.submit(self._file, reads, waiting.set)
            self._filing[1].add_done_callback(lambda _: waiting.set())
            waiting.wait()
        return durable

    def flush(self, while_waiting: Hold) -> dict[Partition, int]:
        if self._filing is None:
            return {}
        (reads, outcome), self._filing = self._filing, None
        try:
            outcome.result()
        except StoreUnavailableError:
            self._retrying(partial(self._file, reads, lambda: None), while_waiting)
        return {read.partition: read.offset + 1 for read in reads}

    def _file(self, reads: Sequence[Read], on_waiting: Callable[[], None]) -> None:
        topics, by_topic = self._topics, dict[str, list[Read]]()
        with self._store.writing() as writing:
            filed, reached, strange = _positions(writing.connection), {}, None
            for read in reads:
                offset, stamp = filed.get(read.partition, (-1, 0))
                if read.offset > offset:
                    reached[read.partition] = read
                    by_topic.setdefault(read.partition[0], []).append(read)
                elif read.offset == offset and read.stamp != stamp:
                    strange = read.partition

            def readable(*names: str) -> list[Read]:
                return [
                    r for name in names for r in by_topic.get(name, ()) if r.content is not None
                ]

            arrivals, skipped = self._wanted(writing, readable(topics.flags, topics.wellbeing))
            file_changes(writing, (read.content for read in readable(topics.updates)))
            file_counts(writing, (c for read in readable(topics.activity) for c in read.content))
            rows = [(*partition, read.offset, read.stamp) for partition, read in reached.items()]
            writing.put(positions, [dict(zip(positions.c.keys(), r, strict=True)) for r in rows])
            file_arrivals(writing, arrivals, on_waiting)
        skipped += ["unreadable" for own in by_topic.values() for r in own if r.content is None]
        self._tally.skipped.update(skipped)
        self._tally.counts[_FILED] += len(arrivals)
        if strange:
            self._start_over(strange)
            raise ServiceError(
                f"The topic {strange[0]} is a new one. The next start reads it whole."
            )

    def _wanted(self, writing: Writing, reads: list[Read]) -> tuple[list[Arrival], list[str]]:
        """And the reason for passing over each of the others."""
        erasures, oldest = stored_erasures(writing.connection) or None, oldest_kept(self._store)
        watched: dict[str, int] = {}
        arrivals, skipped = [], list[str]()
        for _, _, stamp, event, arrival in reads:
            message = arrival.message
            if message["kind"] == ALERT and (community := message["community"]) not in watched:
                topics = policy_of(writing.connection, community).watched_topics
                watched[community] = bits_of(topics)
            if erasures is not None and erasures.cover(event, stamp or None):
                skipped.append(ERASED)
            elif message["at"] < oldest:
                skipped.append("past the retention")
            elif message["kind"] == ALERT and not watched[community] & arrival.evidence["labels"]:
                skipped.append("topic turned off")
            else:
                arrivals.append(arrival)
        return arrivals, skipped

    def _start_over(self, partition: Partition) -> None:
        log.warning("%s, partition %d, has been created again since it was last read.", *partition)
        topic, number = partition
        with self._store.writing() as writing:
            is_it = (positions.c.topic == topic) & (positions.c.partition == number)
            writing.connection.execute(positions.delete().where(is_it))

    def _retrying(self, action: Callable[[], Result], while_waiting: Hold) -> Result:
        return health.retrying(
            "the store", action, StoreUnavailableError, str, self._stop, while_waiting
        )


def _positions(connection: Connection) -> dict[Partition, tuple[int, int]]:
    rows = connection.execute(select(positions))
    return {(row.topic, row.partition): (row.offset, row.stamp) for row in rows}
