"""From a batch of records to the flags, alerts, updates and dead letters that it calls for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from confluent_kafka import Message as KafkaRecord

from tamiz.detect.detector import Detector
from tamiz.events.activity import Activity
from tamiz.events.dead_letters import CONNECT, Original, dead_letter
from tamiz.events.erasure import Erasures
from tamiz.events.flag import Raised, decide
from tamiz.events.message import Message, version_of
from tamiz.events.policy import Policies
from tamiz.events.reading import RecordReader
from tamiz.events.records import Record, keyed_by_id
from tamiz.events.update import update_of
from tamiz.services.batches import headers_of, read_all
from tamiz.settings import Topics
from tamiz.telemetry.logs import log
from tamiz.telemetry.metrics import DEAD, FLAGGED, SCORED, UPDATES, Tally

_HARMLESS = "Hola, bon dia."


def raised_by(
    detector: Detector,
    messages: Sequence[Message],
    policies: Policies,
    activity: Activity | None = None,
) -> tuple[Raised, list[tuple[Message, Exception]]]:
    """And each message that makes scoring raise, found by halving."""
    try:
        verdicts = detector.score_many([message["text"] for message in messages])
        raised = decide(messages, verdicts, policies, detector, datetime.now(UTC))
    except MemoryError:
        raise
    except Exception as error:
        if len(messages) < 2:
            # If this raises too, the fault is not the message's.
            detector.score(_HARMLESS).to_dict()
            return Raised([], []), [(message, error) for message in messages]
    else:
        if activity:
            activity.checked(messages, verdicts.scores, verdicts.threshold)
        return raised, []
    half = len(messages) // 2
    (first, unscored), (second, more) = (
        raised_by(detector, part, policies, activity) for part in (messages[:half], messages[half:])
    )
    return Raised(first.flags + second.flags, first.alerts + second.alerts), unscored + more


@dataclass
class Moderation:
    detector: Callable[[], Detector]
    reader: RecordReader
    topics: Topics
    tally: Tally
    activity: Activity | None = None
    policies: Callable[[], Policies] = dict
    erasures: Callable[[], Erasures] = Erasures

    def __call__(self, batch: Sequence[KafkaRecord]) -> list[Record]:
        topics, tally = self.topics, self.tally
        records, messages, failures = read_all(self.reader.read, batch, tally, self.erasures())
        with_text = [message for message in messages if "text" in message]
        (flags, alerts), unscored = raised_by(
            self.detector(), with_text, self.policies(), self.activity
        )
        for message, error in unscored:
            failures.append(
                (next(r for r, m in zip(records, messages, strict=True) if m is message), error)
            )
            log.error("Scoring a message raised. It goes to %s.", topics.dead, exc_info=error)
            message["edited"] = False  # An update would call it harmless.

        changed = [m for m in messages if m.get("edited") is True or "text" not in m]
        flagged = set(map(version_of, flags)) if changed else set()
        updates = [update_of(m, version_of(m) in flagged) for m in changed]
        scored = len(with_text) - len(unscored)
        tally.counts.update(
            {SCORED: scored, FLAGGED: len(flags), UPDATES: len(updates), DEAD: len(failures)}
        )
        return [
            *(keyed_by_id(topics.flags, flag) for flag in flags),
            *(keyed_by_id(topics.wellbeing, alert) for alert in alerts),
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
