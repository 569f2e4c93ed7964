"""`tamiz capture`: MongoDB's change stream to `chat-messages`."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from threading import Event

from tamiz.connectors.compacted import CompactedTable
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.mongo_source import Change, MongoSource
from tamiz.connectors.pump import pump
from tamiz.connectors.topics import wait_for_topics
from tamiz.events.mapping import FieldMapping
from tamiz.events.message import LONGEST_FIELD, Skip
from tamiz.events.records import Record, UnreadableError, dead_letter
from tamiz.settings import Settings, Topics
from tamiz.tables.encoding import to_json
from tamiz.telemetry import Tally, log

_LIKELY_MISTAKES = {
    Skip.UNKNOWN_VISIBILITY: "Check visibility and visibility_values under [fields].",
    Skip.NO_TEXT: "If most are, check text under [fields].",
}


def run_capture(settings: Settings, stop: Event, *, start_now: bool = False) -> None:
    """With `start_now`, the checkpoint is given up."""
    settings.require("kafka.bootstrap_servers", "mongo.uri", "mongo.database", "mongo.collection")
    kafka, topics = settings.kafka, settings.topics
    mapping = FieldMapping(settings.fields, settings.privacy)
    with closing(MongoSource(settings.mongo, mapping, stop)) as source:
        if not wait_for_topics(kafka, [topics.messages, topics.dead, topics.capture_state], stop):
            return
        sink = KafkaSink(kafka)
        checkpoints = CompactedTable(kafka, topics.capture_state, sink)
        if (saved := checkpoints.read(stop)) is None:
            return
        key = (settings.mongo.source or source.name).encode()
        source.start(None if start_now else saved.get(key), partial(checkpoints.put, key))
        tally = Tally("capture")
        pump(source, partial(_records, source.name, mapping, topics, tally), sink, tally, stop)


def _records(
    collection: str, mapping: FieldMapping, topics: Topics, tally: Tally, changes: Sequence[Change]
) -> list[Record]:
    records = []
    for document_id, picked, revision in changes:
        try:
            message = mapping.to_message(picked, revision)
        except UnreadableError as error:
            short_id = document_id[:LONGEST_FIELD]
            source = {"tamiz.collection": collection, "tamiz.document": short_id}
            records.append(
                dead_letter(topics.dead, short_id.encode(), to_json(picked), error, source)
            )
            if not tally.counts["dead-lettered"]:
                log.warning("A document went to %s: %s. Check [fields].", topics.dead, error)
            tally.counts["dead-lettered"] += 1
            continue
        if isinstance(message, Skip):
            if not tally.counts[message] and message in _LIKELY_MISTAKES:
                log.warning("A document was %s. %s", message, _LIKELY_MISTAKES[message])
            tally.counts[message] += 1
        else:
            records.append(Record(topics.messages, message["id"].encode(), to_json(message)))
            tally.counts["sent"] += 1
    return records
