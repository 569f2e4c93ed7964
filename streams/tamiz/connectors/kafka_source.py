"""Reading a topic in batches as a member of a consumer group."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from tamiz.connectors import clients
from tamiz.connectors.topics import explain
from tamiz.errors import ServiceError
from tamiz.settings import Kafka
from tamiz.telemetry import log, warn_now_and_then

_MOST_RECORDS = 5_000
_POLL_S = 0.01  # consume() waits this long unless it fills a whole batch
_ANSWER_S = 5
_REFUSED_FOR_GOOD = (KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError.TOPIC_AUTHORIZATION_FAILED)


class KafkaSource:
    def __init__(self, kafka: Kafka, topic: str, group: str, most_bytes: int) -> None:
        self._topic, self._group, self._most_bytes = topic, group, most_bytes
        self._consumer = clients.consumer(kafka, group)
        self._waiting: list[Message] = []  # polled, and not yet handed out
        self._uncommitted: dict[Any, Any] = {}  # by partition, the last offset handed out
        self._paused = False
        self._consumer.subscribe([topic], on_assign=self._assigned, on_revoke=self._revoked)

    def read(self) -> Sequence[Message]:
        if self._paused:
            self._consumer.resume(self._consumer.assignment())
            self._paused = False
        if not self._waiting:
            self._poll(_POLL_S)
        sizes = list(accumulate(map(len, self._waiting)))
        fitting = bisect_right(sizes, self._most_bytes) or 1
        batch, self._waiting = self._waiting[:fitting], self._waiting[fitting:]
        for partition, last in dict(zip(map(Message.partition, batch), batch, strict=True)).items():
            self._uncommitted[partition] = last.offset()
        return batch

    def hold(self) -> None:
        self._consumer.pause(self._consumer.assignment())
        self._paused = True
        self._poll(0)

    def commit(self) -> None:
        if not self._uncommitted:
            return
        owned = {assigned.partition for assigned in self._consumer.assignment()}
        offsets = [
            TopicPartition(self._topic, partition, last + 1)
            for partition, last in self._uncommitted.items()
            if partition in owned
        ]
        try:
            answers = self._consumer.commit(offsets=offsets, asynchronous=False) if offsets else []
            errors = [answer.error for answer in answers if answer.error]
        except KafkaException as refusal:
            errors = [refusal.args[0]]
        for error in errors:
            self._raise_if_lasting(error)
            # As in a rebalance. It is tried again, and at worst these messages are scored twice.
            warn_now_and_then(f"A commit was refused ({error.name()}); some flags may repeat.")
        if not errors:
            self._uncommitted.clear()

    def close(self) -> None:
        self._consumer.close()

    def _poll(self, seconds: float) -> None:
        polled = self._consumer.consume(_MOST_RECORDS, seconds)
        if any(map(Message.error, polled)):
            for error in filter(None, map(Message.error, polled)):
                self._raise_if_lasting(error)
                warn_now_and_then(f"Waiting: {explain(self._topic, error)}.")
            polled = [message for message in polled if not message.error()]
        self._waiting += polled

    def _raise_if_lasting(self, error: KafkaError) -> None:
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise ServiceError(f"The Kafka client failed: {error.str()}. Start the service again.")
        if error.code() in _REFUSED_FOR_GOOD:
            raise ServiceError(
                f"The broker denies access to the topic {self._topic} or the group {self._group}. "
                "Grant Read on both in the ACLs."
            )

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        log.info("Reading %s, partitions %s", self._topic, [p.partition for p in partitions])
        try:
            for committed in consumer.committed(partitions, _ANSWER_S) if partitions else []:
                if committed.offset < 0:
                    continue
                oldest, _ = consumer.get_watermark_offsets(committed, _ANSWER_S) or (0, 0)
                if committed.offset < oldest:
                    log.error(
                        "LOST MESSAGES: offsets %d to %d of %s, partition %d, were deleted before "
                        "they were scored. Raise the topic's retention.",
                        *(committed.offset, oldest - 1, self._topic, committed.partition),
                    )
        except KafkaException as error:
            log.warning("Could not check for expired messages: %s", error.args[0].str())

    def _revoked(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        revoked = {assigned.partition for assigned in partitions}
        if self._paused:  # Or they would still be paused if they came back.
            self._consumer.resume(partitions)
        self._waiting = [message for message in self._waiting if message.partition() not in revoked]
        for partition in revoked:
            self._uncommitted.pop(partition, None)
