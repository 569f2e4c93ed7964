"""Handing messages to Kafka, and waiting until it has them."""

from asyncio import Future
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from confluent_kafka import KafkaException

from tamiz.api.lanes import Lane
from tamiz.api.refusals import unavailable
from tamiz.connectors.kafka_sink import KafkaSink, UndeliveredError
from tamiz.errors import ServiceError
from tamiz.events.records import Record
from tamiz.settings import Kafka
from tamiz.telemetry.logs import warn_now_and_then

WAIT_S = 10  # for the broker, where a service with nobody waiting on it allows minutes

_ROOM, _OF_ANY_REQUEST = 16 * 2**20, 8_000  # bytes
_TIMEOUTS = frozenset(["message.timeout.ms", "delivery.timeout.ms"])  # one property's two names


@dataclass
class _Parcel:
    records: Sequence[Record]
    is_tried: bool = False
    fault: str | None = "Writing to Kafka failed."


class Sender:
    """One thread writes all that is waiting, so that many requests share one acknowledgement."""

    def __init__(self, kafka: Kafka) -> None:
        if _TIMEOUTS.isdisjoint(kafka.properties):
            properties = kafka.properties | {"message.timeout.ms": WAIT_S * 1_000}
            kafka = kafka.model_copy(update={"properties": properties})
        self._kafka, self._sink = kafka, KafkaSink(kafka)
        self._lane, self._waiting = Lane("kafka", 1, _ROOM), deque[_Parcel]()
        self._tending: Future[None] | None = None

    async def __call__(self, records: Sequence[Record]) -> None:
        with self._lane.holding(sum(len(record.value) for record in records) + _OF_ANY_REQUEST):
            self._waiting.append(parcel := _Parcel(records))
            await self._lane.run(self._write, parcel)
        if parcel.fault:
            raise unavailable(f"{parcel.fault} Some may have arrived; send them all again.")

    def tend(self) -> None:
        """The client's errors and log wait in memory until it is next used."""
        if self._tending is None or self._tending.done():
            self._waiting.append(nothing := _Parcel([]))
            self._tending = self._lane.run(self._write, nothing)

    def close(self) -> None:
        self._lane.close()
        self._sink.close()

    def _write(self, own: _Parcel) -> None:
        if own.is_tried:
            return
        parcels, fault = [self._waiting.popleft() for _ in range(len(self._waiting))], None
        for parcel in parcels:
            parcel.is_tried = True
        try:
            self._sink.write([record for parcel in parcels for record in parcel.records])
        except ServiceError as error:
            fault = error.cause if isinstance(error, UndeliveredError) else "Kafka's client failed."
            warn_now_and_then(fault)
            # A fatal error ends a client, and it remembers a refused topic for minutes.
            failed, self._sink = self._sink, KafkaSink(self._kafka)
            with suppress(ServiceError, KafkaException):
                failed.close()
        for parcel in parcels:
            parcel.fault = fault
