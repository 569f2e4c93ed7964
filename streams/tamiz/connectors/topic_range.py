"""Reading what a topic holds now, with no group and no commits."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from tamiz.connectors import clients
from tamiz.connectors.kafka_source import runs
from tamiz.connectors.topics import explain
from tamiz.errors import ServiceError
from tamiz.settings import Kafka

_ANSWER_S = 10
_SILENCE_S = 30
_POLL_S, _MOST_RECORDS = 0.05, 2_000
_GROUP = "tamiz-reader"  # The client needs a name. It never joins the group or commits.
_NEVER = 2**62


class Period(NamedTuple):
    since: datetime | None = None
    until: datetime | None = None  # exclusive

    @property
    def milliseconds(self) -> range:
        since, until = (round(moment.timestamp() * 1_000) if moment else None for moment in self)
        return range(-_NEVER if since is None else since, _NEVER if until is None else until)


ALWAYS = Period()


def moment_at(milliseconds: int) -> datetime:
    """Of a record's timestamp, which its producer chose."""
    last = datetime(9_999, 1, 1, tzinfo=UTC).timestamp()
    return datetime.fromtimestamp(min(max(milliseconds / 1_000, 0), last), UTC)


class Missing(NamedTuple):
    """Records of a partition that are gone, and that were written between these times."""

    topic: str
    partition: int
    after: datetime | None
    before: datetime | None


class TopicReader:
    def __init__(self, kafka: Kafka, topic: str) -> None:
        self._kafka, self._topic = kafka, topic
        self.missing: list[Missing] = []
        self.share_read = 0.0

    def batches(
        self, period: Period = ALWAYS, on_poll: Callable[[], object] = lambda: None
    ) -> Iterator[list[Message]]:
        """The records stamped in the period, up to each partition's end at the start."""
        stamps = period.milliseconds
        with self._consumer() as consumer:
            held = self._held(consumer)
            unread = self._from(consumer, held, period)
            total = sum(map(len, unread.values()))
            # Whether a partition's start is gone shows only in the time of its oldest record.
            suspect = {number for number, offsets in held.items() if offsets.start}
            for number in suspect - {
                n for n, left in unread.items() if left.start == held[n].start
            }:
                if not held[number]:
                    self.missing.append(Missing(self._topic, number, None, None))
                suspect.remove(number)
            for number, run in self._runs(consumer, unread, on_poll):
                oldest = run[0].timestamp()[1]
                if number in suspect and oldest > stamps.start:
                    self.missing.append(Missing(self._topic, number, None, moment_at(oldest)))
                suspect.discard(number)
                self.share_read = 1 - sum(map(len, unread.values())) / total
                if within := [record for record in run if record.timestamp()[1] in stamps]:
                    yield within
        self.share_read = 1

    def newest(self, count: int) -> list[Message]:
        """Up to so many of each partition."""
        with self._consumer() as consumer:
            unread = {n: offsets[-count:] for n, offsets in self._held(consumer).items() if offsets}
            return [record for _, run in self._runs(consumer, unread) for record in run]

    @contextmanager
    def fetching(self) -> Iterator[Callable[[int, int], Message | None]]:
        """Yields a function from a partition and an offset to the record, if it is still there."""
        with self._consumer() as consumer:
            held = self._held(consumer)

            def fetch(number: int, offset: int) -> Message | None:
                wanted = (
                    {number: range(offset, offset + 1)} if offset in held.get(number, ()) else {}
                )
                return next((run[0] for _, run in self._runs(consumer, wanted)), None)

            yield fetch

    @contextmanager
    def following(self, on_poll: Callable[[], object]) -> Iterator[Callable[[], list[Message]]]:
        """Reads all that is there. Yields a function that gives what it has not given yet."""
        with self._consumer(quiet=True) as consumer:
            held = self._held(consumer)
            unread = {number: offsets for number, offsets in held.items() if offsets}
            waiting = [record for _, run in self._runs(consumer, unread, on_poll) for record in run]
            consumer.assign([TopicPartition(self._topic, n, h.stop) for n, h in held.items()])

            def more() -> list[Message]:
                records, waiting[:] = list(waiting), []
                while polled := consumer.consume(_MOST_RECORDS, 0):
                    records += [record for record in polled if not record.error()]
                return records

            yield more

    @contextmanager
    def _consumer(self, *, quiet: bool = False) -> Iterator[Consumer]:
        with closing(clients.consumer(self._kafka, _GROUP, to_end=True, quiet=quiet)) as consumer:
            try:
                yield consumer
            except KafkaException as error:
                cause = explain(self._topic, error.args[0])
                raise ServiceError(f"Cannot read from Kafka: {cause}.") from error

    def _held(self, consumer: Consumer) -> dict[int, range]:
        found = consumer.list_topics(self._topic, _ANSWER_S).topics[self._topic]
        if found.error:
            raise KafkaException(found.error)
        held = {}
        for number in found.partitions:
            ends = consumer.get_watermark_offsets(TopicPartition(self._topic, number), _ANSWER_S)
            if ends is None:
                raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
            held[number] = range(*ends)
        return held

    def _from(self, consumer: Consumer, held: dict[int, range], period: Period) -> dict[int, range]:
        unread = {number: offsets for number, offsets in held.items() if offsets}
        if unread and (since := period.milliseconds.start) > 0:
            asked = [TopicPartition(self._topic, number, since) for number in unread]
            for found in consumer.offsets_for_times(asked, _ANSWER_S):
                # Kafka's -1 means "nothing later", but some brokers give no other answer.
                if found.offset in unread[found.partition]:
                    unread[found.partition] = range(found.offset, held[found.partition].stop)
        return unread

    def _runs(
        self,
        consumer: Consumer,
        unread: dict[int, range],
        on_poll: Callable[[], object] = lambda: None,
    ) -> Iterator[tuple[int, list[Message]]]:
        """Takes them off `unread`. Offsets have gaps, and silence is never taken for the end."""
        consumer.assign([TopicPartition(self._topic, n, left.start) for n, left in unread.items()])
        heard_at, problem = time.monotonic(), KafkaError(KafkaError._TIMED_OUT)
        while unread:
            on_poll()
            if time.monotonic() - heard_at > _SILENCE_S:
                raise KafkaException(problem)
            polled = consumer.consume(min(sum(map(len, unread.values())), _MOST_RECORDS), _POLL_S)
            for (_, number), run in runs(polled):
                for error in filter(None, (record.error() for record in run)):
                    problem = problem if error.code() == KafkaError._PARTITION_EOF else error
                if (left := unread.get(number)) is None:
                    continue
                records = [r for r in run if not r.error() and r.offset() in left]
                if records:
                    unread[number] = range((records[-1].offset() or 0) + 1, left.stop)
                if not unread[number] or _is_past(run[-1], left):
                    del unread[number]
                    consumer.incremental_unassign([TopicPartition(self._topic, number)])
                if records:
                    yield number, records
                    heard_at = time.monotonic()


def _is_past(record: Message, offsets: range) -> bool:
    if error := record.error():
        return error.code() == KafkaError._PARTITION_EOF
    return (record.offset() or 0) >= offsets.stop
