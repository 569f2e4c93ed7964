"""`tamiz worker`: `chat-messages` to `offensive-content`."""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from threading import Event

from confluent_kafka import Message as KafkaRecord

from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.kafka_source import KafkaSource
from tamiz.connectors.pump import pump
from tamiz.connectors.topics import wait_for_topics
from tamiz.detect.detector import Detector
from tamiz.events.flag import decide
from tamiz.events.message import Message, Skip, read_message
from tamiz.events.records import Record, UnreadableError, dead_letter
from tamiz.services.agent import faust_agent
from tamiz.settings import Settings
from tamiz.tables.encoding import to_json, well_formed
from tamiz.telemetry import Tally, log

# In bytes: about a second of ordinary chat, and well inside the agent's timeout for any text.
_BATCH, _SECOND_OPINION_BATCH = 4_000_000, 200_000


def run_worker(settings: Settings, stop: Event) -> None:
    settings.require("kafka.bootstrap_servers")
    kafka, topics = settings.kafka, settings.topics
    detector = Detector.load(settings.worker.model)
    if not wait_for_topics(kafka, [topics.messages, topics.flags, topics.dead], stop):
        return
    detector.warm_up()  # before joining the group, whose other members would wait
    log.info("Scoring with %s", detector.model)
    tally = Tally("worker")
    most_bytes = _SECOND_OPINION_BATCH if detector.has_second_opinion else _BATCH
    with (
        faust_agent(partial(moderate, detector, settings, tally)) as ask_agent,
        closing(
            KafkaSource(kafka, topics.messages, settings.worker.group_id, most_bytes)
        ) as source,
    ):
        pump(source, ask_agent, KafkaSink(kafka), tally, stop)


def moderate(
    detector: Detector, settings: Settings, tally: Tally, batch: Sequence[KafkaRecord]
) -> list[Record]:
    """The dead letters and flags that a batch gives."""
    topics, readable = settings.topics, settings.privacy.readable
    messages: list[Message] = []
    records: list[Record] = []
    for record in batch:
        try:
            message = read_message(record.value(), readable)
        except UnreadableError as error:
            records.append(_dead_letter(topics.dead, record, error))
            continue
        if isinstance(message, Skip):
            tally.counts[message] += 1
            continue
        if type(message.get("revision")) is not int:
            message["revision"] = record.offset()
        messages.append(message)

    verdicts = detector.score_many([message["text"] for message in messages])
    flags = decide(messages, verdicts, datetime.now(UTC))
    tally.counts.update(
        {"scored": len(messages), "flagged": len(flags), "dead-lettered": len(records)}
    )
    return records + [
        Record(topics.flags, well_formed(f["id"]).encode(), to_json(f)) for f in flags
    ]


def _dead_letter(topic: str, record: KafkaRecord, error: UnreadableError) -> Record:
    position = {"topic": record.topic(), "partition": record.partition(), "offset": record.offset()}
    source = {f"__connect.errors.{name}": str(value) for name, value in position.items()}
    return dead_letter(topic, record.key(), record.value() or b"", error, source)
