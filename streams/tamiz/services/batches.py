"""Reading a batch of Kafka's records, for the services that score them and those that do not."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from confluent_kafka import Message as KafkaRecord

from tamiz.events.erasure import Erasures
from tamiz.events.message import ERASED, Message, Skip
from tamiz.events.records import UnreadableError
from tamiz.telemetry.metrics import Tally


class Readings(NamedTuple):
    records: list[KafkaRecord]
    messages: list[Message]  # one for each of those; a deletion has no text
    failures: list[tuple[KafkaRecord, Exception]]


def read_all(
    read: Callable[[KafkaRecord], Message | Skip],
    batch: Sequence[KafkaRecord],
    tally: Tally,
    erasures: Erasures | None = None,
) -> Readings:
    erasures = erasures or None
    records, messages, failures = readings = Readings([], [], [])
    for record in batch:
        try:
            message = read(record)
        except UnreadableError as error:
            failures.append((record, error))
            continue
        if isinstance(message, Skip):
            tally.skipped[message] += 1
        elif erasures is not None and erasures.cover(message, stamp_of(record)):
            tally.skipped[ERASED] += 1
        else:
            records.append(record)
            messages.append(message)
    return readings


def stamp_of(record: KafkaRecord) -> int | None:
    return stamp if (stamp := record.timestamp()[1]) >= 0 else None


def headers_of(record: KafkaRecord) -> dict[str, str | bytes | None]:
    try:
        return dict(record.headers() or ())
    except (SystemError, UnicodeError):  # A header's name is not UTF-8.
        return {}
