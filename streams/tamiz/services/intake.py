"""`tamiz intake`: flags, alerts, updates and activity into the review store."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Event
from typing import TypeVar

from confluent_kafka import OFFSET_BEGINNING
from confluent_kafka import Message as KafkaRecord

from tamiz.connectors.compacted import erasure_table, policy_table
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.kafka_source import Follower, KafkaSource, resumed_at, runs
from tamiz.connectors.pump import Hold, Partition, pump
from tamiz.connectors.topics import watching_topics
from tamiz.errors import ServiceError
from tamiz.events.activity import read_activity
from tamiz.events.erasure import TELLING
from tamiz.events.reading import read_flag
from tamiz.events.records import UnreadableError
from tamiz.review.arrivals import arrival_of, change_of
from tamiz.review.forgetting import oldest_kept
from tamiz.review.intake import Content, Read, file_reads, last_filed, start_over
from tamiz.review.store import Store, StoreUnavailableError, counter, now
from tamiz.review.tables import ALERT, FLAG
from tamiz.services.batches import stamp_of
from tamiz.services.running import running
from tamiz.services.store_keeping import StoreKeeper
from tamiz.settings import Settings, Topics
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import warn_now_and_then
from tamiz.telemetry.metrics import Tally

Result = TypeVar("Result")

_FILED = "filed"
_BATCH = 2_000_000  # bytes, which hold the store's lock for about a fifth of a second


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
        sink = StoreSink(store, tally, stop, keeper.tend)
        with store.reading() as connection:  # Two stores must not share out the partitions.
            group = f"{settings.store.group_id}-{counter(connection, 'identity'):08x}"
        with closing(KafkaSource(kafka, read, group, lambda: _BATCH, sink)) as source:
            pump(source, partial(read_records, topics), sink, tally, stop)


def read_records(topics: Topics, batch: Sequence[KafkaRecord]) -> list[Read]:
    reads, moment = [], now()
    for partition, run in runs(batch):
        topic = partition[0]
        for record in run:
            stamp, telling = stamp_of(record) or 0, {}
            content: Content = None
            try:
                if topic == topics.activity:
                    content = read_activity(record)
                elif topic == topics.updates:
                    content = change_of(read_flag(record))
                else:
                    kind, event = FLAG if topic == topics.flags else ALERT, read_flag(record)
                    content = arrival_of(kind, event, min(stamp or moment, moment))
                    # Not the whole event: a batch of those would crowd the processor's cache.
                    telling = {name: event[name] for name in TELLING if name in event}
            except UnreadableError as error:
                warn_now_and_then(f"A record on {topic} was passed over: {error}.")
            reads.append(Read(partition, record.offset() or 0, stamp, content, telling))
    return reads


class StoreSink(Follower):
    def __init__(
        self, store: Store, tally: Tally, stop: Event, tend: Callable[[Hold, bool], None]
    ) -> None:
        super().__init__()
        self._store, self._tally, self._stop, self._tend = store, tally, stop, tend
        self._thread = ThreadPoolExecutor(1, "filing")
        self._filing: tuple[Sequence[Read], Future[None]] | None = None

    def assigned(self, ends: dict[Partition, range | None]) -> dict[Partition, int]:
        return self._retrying(partial(self._starts, ends), lambda: None)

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

    def _starts(self, ends: dict[Partition, range | None]) -> dict[Partition, int]:
        with self._store.reading() as connection:
            filed = last_filed(connection)
        starts = dict.fromkeys(ends, OFFSET_BEGINNING)
        for partition in ends.keys() & filed.keys():
            if (start := resumed_at(filed[partition][0], ends[partition])) is None:
                with self._store.writing() as writing:
                    start_over(writing, partition)
            else:
                starts[partition] = start
        return starts

    def _file(self, reads: Sequence[Read], on_waiting: Callable[[], None]) -> None:
        with self._store.writing() as writing:
            filed = file_reads(writing, reads, oldest_kept(self._store), on_waiting)
        self._tally.skipped.update(filed.skipped)
        self._tally.counts[_FILED] += filed.arrivals
        for topic, _ in filed.started_over:
            raise ServiceError(f"The topic {topic} is a new one. The next start reads it whole.")

    def _retrying(self, action: Callable[[], Result], while_waiting: Hold) -> Result:
        return health.retrying(
            "the store", action, StoreUnavailableError, str, self._stop, while_waiting
        )
