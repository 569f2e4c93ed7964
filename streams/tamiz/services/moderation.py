"""From a batch of records to the flags, updates and dead letters that it calls for."""

from collections.abc import Sequence
from datetime import UTC, datetime

from confluent_kafka import Message as KafkaRecord

from tamiz.detect.detector import Detector
from tamiz.events.dead_letters import CONNECT, Original, dead_letter
from tamiz.events.flag import Flag, decide
from tamiz.events.message import Message
from tamiz.events.reading import RecordReader
from tamiz.events.records import Record, keyed_by_id
from tamiz.events.update import update_of
from tamiz.services.batches import headers_of, read_all
from tamiz.settings import Topics
from tamiz.telemetry.logs import log
from tamiz.telemetry.metrics import DEAD, FLAGGED, SCORED, UPDATES, Tally

_HARMLESS = "Hola, bon dia."


def flags_of(
    detector: Detector, messages: Sequence[Message]
) -> tuple[list[Flag], list[tuple[Message, Exception]]]:
    """And each message that makes scoring raise, found by halving."""
    try:
        verdicts = detector.score_many([message["text"] for message in messages])
        return decide(messages, verdicts, datetime.now(UTC)), []
    except MemoryError:
        raise
    except Exception as error:
        if len(messages) < 2:
            detector.score(
                _HARMLESS
            ).to_dict()  # If this raises too, the fault is not the message's.
            return [], [(message, error) for message in messages]
    half = len(messages) // 2
    first, second = flags_of(detector, messages[:half]), flags_of(detector, messages[half:])
    return first[0] + second[0], first[1] + second[1]


def moderate(
    detector: Detector,
    reader: RecordReader,
    topics: Topics,
    tally: Tally,
    batch: Sequence[KafkaRecord],
) -> list[Record]:
    records, messages, failures = read_all(reader.read, batch, tally)
    with_text = [message for message in messages if "text" in message]
    flags, unscored = flags_of(detector, with_text)
    for message, error in unscored:
        failures.append(
            (next(r for r, m in zip(records, messages, strict=True) if m is message), error)
        )
        log.error("Scoring a message raised. It goes to %s.", topics.dead, exc_info=error)
        message["edited"] = False  # An update would call it harmless.

    changed = [m for m in messages if m.get("edited") is True or "text" not in m]
    flagged = {(flag["id"], flag["revision"]) for flag in flags} if changed else set()
    updates = [update_of(m, (m["id"], m["revision"]) in flagged) for m in changed]
    scored = len(with_text) - len(unscored)
    tally.counts.update(
        {SCORED: scored, FLAGGED: len(flags), UPDATES: len(updates), DEAD: len(failures)}
    )
    return [
        *(keyed_by_id(topics.flags, flag) for flag in flags),
        *(keyed_by_id(topics.updates, update) for update in updates),
        *(
            dead_letter(topics.dead, "worker", _original(record), error)
            for record, error in failures
        ),
    ]


def _original(record: KafkaRecord) -> Original:
    position = {"topic": record.topic(), "partition": record.partition(), "offset": record.offset()}
    source = {CONNECT + name: str(value) for name, value in position.items()}
    return Original(record.key(), record.value() or b"", source, headers_of(record).items())
