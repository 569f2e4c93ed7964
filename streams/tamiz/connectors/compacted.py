"""A table that lives on a compacted topic."""

from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.topic_range import TopicReader
from tamiz.connectors.topics import require_compacted
from tamiz.events.records import Record
from tamiz.settings import Kafka
from tamiz.telemetry.health import health


def saved_rows(kafka: Kafka, topic: str) -> dict[bytes, bytes]:
    """The latest value of each key."""
    batches = TopicReader(kafka, topic).batches(on_poll=health.beat)
    rows = {record.key() or b"": record.value() for batch in batches for record in batch}
    return {key: value for key, value in rows.items() if value is not None}


class CompactedTable:
    def __init__(self, kafka: Kafka, topic: str, sink: KafkaSink) -> None:
        require_compacted(kafka, topic)
        self._kafka, self._topic, self._sink = kafka, topic, sink

    def read(self) -> dict[bytes, bytes]:
        return saved_rows(self._kafka, self._topic)

    def put(self, key: bytes, value: bytes) -> None:
        """Returns once the row is durable."""
        self._sink.write([Record(self._topic, key, value)], health.beat)
