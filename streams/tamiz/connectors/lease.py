"""Taking turns: of the members of a group, the one with a topic's first partition leads."""

from threading import Event

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from tamiz.connectors import clients
from tamiz.connectors.topics import raise_if_lasting
from tamiz.errors import StoppedError
from tamiz.settings import Kafka
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log

_POLL_S = 0.05


class LeaseLostError(Exception):
    """Another process may have the turn now."""


class Lease:
    def __init__(self, kafka: Kafka, topic: str, group: str) -> None:
        self._topic, self._group = topic, group
        self._is_held = self._was_lost = self._is_waiting = False
        self._consumer = clients.consumer(kafka, group, sticky=True)
        self._consumer.subscribe([topic], on_assign=self._assigned, on_revoke=self._revoked)

    def acquire(self, stop: Event, *, patient: bool = True) -> bool:
        """Unless `patient`, False as soon as another process is seen to have the turn."""
        while not self._is_held:
            if self._is_waiting and not patient:
                return False
            if stop.is_set():
                raise StoppedError
            health.beat()
            self._poll(_POLL_S)
        self._was_lost = self._is_waiting = False
        return True

    def renew(self) -> None:
        self._poll(0)
        if self._was_lost:
            raise LeaseLostError

    def close(self) -> None:
        self._consumer.close()

    def _poll(self, seconds: float) -> None:
        for record in self._consumer.consume(100, seconds):
            if error := record.error():
                raise_if_lasting(error, [self._topic], self._group)

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        at_end = [TopicPartition(p.topic, p.partition, OFFSET_END) for p in partitions]
        consumer.incremental_assign(at_end)
        consumer.pause(at_end)
        self._is_held |= any(assigned.partition == 0 for assigned in partitions)
        if not (self._is_held or self._is_waiting):
            self._is_waiting, health.idle_because = True, "another process has the turn"
            log.info("Standing by: another process has the turn in the group %s.", self._group)

    def _revoked(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        if any(revoked.partition == 0 for revoked in partitions):
            self._is_held, self._was_lost = False, True
