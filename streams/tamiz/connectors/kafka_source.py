"""Reading topics in batches as a member of a consumer group."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, groupby

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaException,
    Message,
    TopicPartition,
)

from tamiz.connectors import clients
from tamiz.connectors.pump import Durable, Partition
from tamiz.connectors.topics import explain, raise_if_lasting
from tamiz.settings import Kafka
from tamiz.telemetry import metrics
from tamiz.telemetry.logs import log, warn_now_and_then

_MOST_RECORDS = 5_000
_POLL_S = 0.01  # consume() waits this long unless it fills a whole batch
_ANSWER_S = 5
_LAG_EVERY_S = 1


class Follower:
    """For whatever keeps something of the partitions that are read."""

    def __init__(self, on_revoke: Callable[[], None] = lambda: None) -> None:
        self._on_revoke = on_revoke

    def assigned(self, ends: dict[Partition, range | None]) -> dict[Partition, int]:
        """Takes the offsets that each holds, if known. Returns where all start, or nothing."""
        return {}

    def revoked(self, partitions: set[Partition]) -> None:
        self._on_revoke()

    def missed(self, partition: Partition, offsets: range) -> None:
        """Kafka deleted these before they were read."""


def resumed_at(last: int, held: range | None) -> int | None:
    """Where a follower starts that has kept up to `last`. None if the topic must be a new one.

    It reads that record again, if Kafka still has it, to see that it is the same record.
    """
    if held is None:
        return last
    return None if last >= held.stop else last + (last < held.start)


def runs(batch: Sequence[Message]) -> Iterator[tuple[Partition, list[Message]]]:
    """Its stretches of records from one partition."""
    for topic, of_topic in groupby(batch, Message.topic):
        for number, run in groupby(of_topic, Message.partition):
            yield (topic or "", number or 0), list(run)


class KafkaSource:
    def __init__(
        self,
        kafka: Kafka,
        topics: list[str],
        group: str,
        most_bytes: Callable[[], int],
        follower: Follower,
    ) -> None:
        """`most_bytes` is called before each batch, for its size."""
        self._topics, self._group, self._most_bytes = topics, group, most_bytes
        self._follower, self._consumer = follower, clients.consumer(kafka, group)
        self._waiting: list[Message] = []  # polled, and not yet handed out
        self._next: dict[Partition, int] = {}  # to hand out; negative until it is known
        self._uncommitted: dict[Partition, int] = {}
        self._handed_out: dict[Partition, int] = {}
        self._starts: dict[Partition, int] = {}  # that the follower chose during this poll
        self._paused, self._written_at, self._lag_at = False, 0.0, 0.0
        self._consumer.subscribe(topics, on_assign=self._assigned, on_revoke=self._revoked)

    def read(self) -> Sequence[Message]:
        most_bytes = self._most_bytes()
        if self._paused:
            self._consumer.resume(self._consumer.assignment())
            self._paused = False
        if not self._waiting:
            self._poll(_POLL_S)
        sizes = list(accumulate(map(len, self._waiting)))
        fitting = bisect_right(sizes, most_bytes) or 1
        batch, self._waiting = self._waiting[:fitting], self._waiting[fitting:]
        for partition, run in runs(batch):
            if run[0].offset() != self._next.get(partition):
                self._check_for_loss(partition, self._held(partition, cached=True))
            self._next[partition] = self._handed_out[partition] = (run[-1].offset() or 0) + 1
        self._written_at = max(batch[0].timestamp()[1], 0) / 1_000 if batch else 0
        self._measure_lag()
        return batch

    def hold(self) -> None:
        self._consumer.pause(self._consumer.assignment())
        self._paused = True
        self._poll(0)

    def commit(self, durable: Durable) -> None:
        if durable is None and self._written_at:
            metrics.latency.observe(max(time.time() - self._written_at, 0))
        reached = self._handed_out if durable is None else durable
        self._uncommitted |= {p: offset for p, offset in reached.items() if p in self._next}
        self._handed_out, self._written_at = {}, 0
        if not self._uncommitted:
            return
        offsets = [TopicPartition(*p, offset) for p, offset in self._uncommitted.items()]
        try:
            answers = self._consumer.commit(offsets=offsets, asynchronous=False)
            errors = [answer.error for answer in answers if answer.error]
        except KafkaException as refusal:
            errors = [refusal.args[0]]
        for error in errors:
            raise_if_lasting(error, self._topics, self._group)
            # As in a rebalance. It is tried again, and at worst these records are read twice.
            warn_now_and_then(f"A commit was refused ({error.name()}); some records may repeat.")
        if not errors:
            self._uncommitted.clear()

    def close(self) -> None:
        self._consumer.close()

    def _poll(self, seconds: float) -> None:
        polled = self._consumer.consume(_MOST_RECORDS, seconds)
        if any(map(Message.error, polled)):
            for message in polled:
                if error := message.error():
                    raise_if_lasting(error, self._topics, self._group)
                    topic = message.topic() or self._topics[0]
                    warn_now_and_then(f"Waiting: {explain(topic, error)}.")
            polled = [message for message in polled if not message.error()]
        for partition, run in runs(polled):
            if partition in self._starts:
                # One poll can span a rebalance, so these may be from before it, and leave a gap.
                with suppress(KafkaException):  # It has not begun to fetch, so they were.
                    self._consumer.seek(TopicPartition(*partition, self._starts[partition]))
            elif partition in self._next:
                self._waiting += run
        self._starts = {}

    def _held(self, partition: Partition, *, cached: bool) -> range | None:
        """The offsets that the broker has. A cached answer is that of the last fetch."""
        with suppress(KafkaException):
            ends = self._consumer.get_watermark_offsets(
                TopicPartition(*partition), _ANSWER_S, cached
            )
            if ends and ends[1] >= 0:
                return range(max(ends[0], 0), ends[1])
        return None

    def _check_for_loss(self, partition: Partition, held: range | None) -> None:
        if held is not None and 0 <= (first := self._next.get(partition, -1)) < held.start:
            log.error(
                "LOST MESSAGES: offsets %d to %d of %s, partition %d, were deleted before they "
                "were read. Raise the topic's retention.",
                *(first, held.start - 1, *partition),
            )
            metrics.lost.inc(held.start - first)
            self._follower.missed(partition, range(first, held.start))
            self._next[partition] = held.start

    def _measure_lag(self) -> None:
        if (now := time.time()) < self._lag_at:
            return
        self._lag_at, lags = now + _LAG_EVERY_S, dict.fromkeys(self._topics, 0)
        for partition, offset in self._next.items():
            if held := self._held(partition, cached=True):
                lags[partition[0]] += max(held.stop - max(offset, held.start), 0)
        for topic, lag in lags.items():
            metrics.lag.labels(topic).set(lag)
        metrics.behind.set(max(now - self._written_at, 0) if self._written_at else 0)

    def _assigned(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        self._next |= {(p.topic, p.partition): OFFSET_BEGINNING for p in assigned}
        ends: dict[Partition, range | None] = {(p.topic, p.partition): None for p in assigned}
        try:
            for committed in consumer.committed(assigned, _ANSWER_S) if assigned else []:
                self._next[committed.topic, committed.partition] = committed.offset
            ends = {partition: self._held(partition, cached=False) for partition in ends}
        except KafkaException as error:
            log.warning("Could not check for expired messages: %s", error.args[0].str())
        if starts := self._follower.assigned(ends):
            self._starts |= starts
            positioned = [TopicPartition(*partition, start) for partition, start in starts.items()]
            consumer.assign(positioned)
        for partition, held in ends.items():
            self._next[partition] = max(self._next[partition], starts.get(partition, -1))
            self._check_for_loss(partition, held)
        for topic in self._topics:
            log.info("Reading %s, partitions %s", topic, [n for t, n in self._next if t == topic])

    def _revoked(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        revoked = {(assigned.topic, assigned.partition) for assigned in partitions}
        if self._paused:  # Or they would still be paused if they came back.
            self._consumer.resume(partitions)
        self._waiting = [m for p, run in runs(self._waiting) if p not in revoked for m in run]
        for by_partition in (self._next, self._uncommitted, self._handed_out, self._starts):
            for partition in revoked:
                by_partition.pop(partition, None)
        self._follower.revoked(revoked)
