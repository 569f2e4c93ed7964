"""A table that lives on a compacted topic."""

from contextlib import closing
from threading import Event

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition

from tamiz.connectors import clients
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.topics import explain, require_compacted
from tamiz.errors import ServiceError
from tamiz.events.records import Record
from tamiz.settings import Kafka
from tamiz.telemetry import warn_now_and_then

_ANSWER_S = 30
_POLL_S = 0.2
_GROUP = "tamiz-state"  # The client needs a name. It never joins the group or commits.


class CompactedTable:
    def __init__(self, kafka: Kafka, topic: str, sink: KafkaSink) -> None:
        require_compacted(kafka, topic)
        self._kafka, self._topic, self._sink = kafka, topic, sink

    def read(self, stop: Event) -> dict[bytes, bytes] | None:
        """The latest value of each key, or None if stopped. Silence is never taken for the end."""
        rows: dict[bytes, bytes] = {}
        with closing(clients.consumer(self._kafka, _GROUP, to_end=True)) as consumer:
            try:
                found = consumer.list_topics(self._topic, _ANSWER_S).topics[self._topic]
                if found.error:
                    raise KafkaException(found.error)
            except KafkaException as error:
                cause = explain(self._topic, error.args[0])
                raise ServiceError(f"Cannot read the saved state: {cause}.") from error
            unread = set(found.partitions)
            consumer.assign([TopicPartition(self._topic, p, OFFSET_BEGINNING) for p in unread])
            while unread:
                if stop.is_set():
                    return None
                if (record := consumer.poll(_POLL_S)) is None:
                    continue
                key, value, problem = record.key() or b"", record.value(), record.error()
                if problem and problem.code() == KafkaError._PARTITION_EOF:
                    unread.discard(record.partition())
                elif problem:
                    warn_now_and_then(f"Waiting: {explain(self._topic, problem)}.")
                elif value is None:
                    rows.pop(key, None)
                else:
                    rows[key] = value
        return rows

    def put(self, key: bytes, value: bytes) -> None:
        """Returns once the row is durable."""
        self._sink.write([Record(self._topic, key, value)])
