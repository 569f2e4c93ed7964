"""Writing records to Kafka and knowing that they arrived."""

from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, Message

from tamiz.connectors import clients
from tamiz.connectors.pump import Hold
from tamiz.connectors.topics import explain
from tamiz.errors import ServiceError
from tamiz.events.records import Record
from tamiz.settings import Kafka
from tamiz.telemetry.health import health

_PATIENCE_S = 2  # how long to wait for the broker before tending to the source
_ANY_PARTITION = -1  # which the key then decides
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class UndeliveredError(ServiceError):
    """The broker did not acknowledge a record."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Nothing is lost: the next start repeats this batch.")
        self.cause = cause


class KafkaSink:
    def __init__(self, kafka: Kafka) -> None:
        self._producer = clients.producer(kafka)

    def write(self, records: Sequence[Record], while_waiting: Hold = lambda: None) -> None:
        """Return once the broker has acknowledged every record, or raise."""
        failures = self._send(records, while_waiting)
        if failures and len(records) > 1 and all(e.code() in _TOO_LARGE for _, e in failures):
            # A refusal for size fails the whole request. Reports have no headers to match by.
            refused = {identity for identity, _ in failures}
            again = [r for r in records if (r.topic, r.key, r.value) in refused]
            failures = [failure for r in again for failure in self._send([r], while_waiting)]
        for (topic, _, _), error in failures:
            fix = " Raise its max.message.bytes to 1000000." if error.code() in _TOO_LARGE else ""
            raise UndeliveredError(f"Cannot write to Kafka: {explain(topic, error)}.{fix}")

    def close(self) -> None:
        self._producer.close()

    def _send(
        self, records: Sequence[Record], while_waiting: Hold
    ) -> list[tuple[tuple[str, bytes | None, bytes], KafkaError]]:
        failures, produce = [], self._producer.produce

        def on_failure(error: KafkaError | None, sent: Message) -> None:
            if error is not None:
                failures.append(((str(sent.topic()), sent.key(), sent.value() or b""), error))

        def drain() -> None:
            while self._producer.flush(_PATIENCE_S):
                health.report("the broker's answer", "the broker is slow to take records")
                while_waiting()
            health.report("the broker's answer", None)

        for topic, key, value, headers in records:
            while True:
                try:
                    if headers:
                        produce(topic, value, key, callback=on_failure, headers=headers)
                    else:  # Keywords would nearly double the time of the call.
                        produce(topic, value, key, _ANY_PARTITION, on_failure)
                except BufferError:
                    if len(self._producer):
                        drain()
                        continue
                    failures.append(((topic, key, value), KafkaError(KafkaError._QUEUE_FULL)))
                except KafkaException as refusal:
                    failures.append(((topic, key, value), refusal.args[0]))
                break
        drain()
        return failures
