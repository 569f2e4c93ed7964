"""Kafka clients, with the properties that delivery depends on."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from tamiz.errors import ServiceError, SettingsError
from tamiz.settings import Kafka
from tamiz.telemetry.logs import warn_now_and_then

Client = TypeVar("Client")

_PRODUCER_FIXED = {"enable.idempotence": True, "acks": "all", "delivery.report.only.error": True}
_CONSUMER_FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "earliest",
    "group.protocol": "classic",
}
_FIXED = {"allow.auto.create.topics": False}
_REFUSED = {
    *_FIXED,
    *_PRODUCER_FIXED,
    *_CONSUMER_FIXED,
    *("request.required.acks", "auto.commit.enable"),
    *("enable.partition.eof", "test.mock.num.brokers", "transactional.id"),
    "partition.assignment.strategy",
}
_SET_ELSEWHERE = {
    "bootstrap.servers": "bootstrap_servers under [kafka]",
    "metadata.broker.list": "bootstrap_servers under [kafka]",
    "group.id": "group_id under [worker], [archive] or [store]",
}
_PRODUCER_DEFAULTS = {
    "partitioner": "murmur2_random",  # as Java producers do
    "message.timeout.ms": 120_000,  # well under max.poll.interval.ms
    "linger.ms": 5,
    "socket.nagle.disable": True,
}
_CONSUMER_DEFAULTS = {
    "session.timeout.ms": 10_000,  # how long a killed worker's partitions wait for another
    "fetch.wait.max.ms": 10,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 4_096,  # also caps a fetch, and so the memory a backlog takes
    "socket.nagle.disable": True,
}
_QUIET = {"fetch.wait.max.ms": 200}


class _LibraryLog(logging.LoggerAdapter[logging.Logger]):
    """librdkafka's log, less its repeats and its notes on the other kind of client's properties."""

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if "FAIL" in args:  # It ends in timings, which differ each time.
            warn_now_and_then("Kafka: " + str(args[-1]).partition(" (after ")[0])
        elif "CONFWARN" not in args:
            super().log(level, msg, *args, **kwargs)


def producer(kafka: Kafka) -> Producer:
    return _client(Producer, kafka, _PRODUCER_DEFAULTS, _PRODUCER_FIXED)


def consumer(
    kafka: Kafka, group: str, *, to_end: bool = False, sticky: bool = False, quiet: bool = False
) -> Consumer:
    """With `sticky`, a member keeps its partitions when another joins.

    `quiet` is for a topic that is seldom written, which need not be asked so often.
    """
    fixed = {**_CONSUMER_FIXED, "group.id": group, "enable.partition.eof": to_end}
    fixed["partition.assignment.strategy"] = "cooperative-sticky" if sticky else "range,roundrobin"
    return _client(Consumer, kafka, _CONSUMER_DEFAULTS | (_QUIET if quiet else {}), fixed)


def admin(kafka: Kafka, *, auto_create: bool = False) -> AdminClient:
    return _client(AdminClient, kafka, {}, {"allow.auto.create.topics": auto_create})


def _client(
    kind: Callable[[dict[str, Any]], Client],
    kafka: Kafka,
    defaults: dict[str, Any],
    fixed: dict[str, Any],
) -> Client:
    for name in kafka.properties:
        if name in _SET_ELSEWHERE:
            raise SettingsError(
                f"Remove {name} from [kafka.properties]; set {_SET_ELSEWHERE[name]}."
            )
        if name.removeprefix("topic.") in _REFUSED:
            raise SettingsError(
                f"Remove {name} from [kafka.properties]: tamiz sets it, so that nothing is lost."
            )
    own = {
        "bootstrap.servers": kafka.bootstrap_servers,
        "error_cb": _on_error,
        "logger": _LibraryLog(logging.getLogger("tamiz.kafka")),
    }
    try:
        return kind(
            {"client.id": "tamiz", **defaults, **kafka.properties, **_FIXED, **fixed, **own}
        )
    except KafkaException as error:
        raise SettingsError(f"Wrong [kafka] setting: {error.args[0].str()}.") from error


def _on_error(error: KafkaError) -> None:
    if error.fatal():
        raise ServiceError(f"The Kafka client failed: {error.str()}. Start the service again.")
    if error.code() == KafkaError._ALL_BROKERS_DOWN:
        warn_now_and_then("No Kafka broker answers; retrying. Check kafka.bootstrap_servers.")
