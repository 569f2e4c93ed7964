"""`tamiz capture`: MongoDB's change stream to `chat-messages`."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import chain
from threading import Event

from bson import json_util

from tamiz.connectors.change_query import changing
from tamiz.connectors.checkpoint import Checkpoint, Progress
from tamiz.connectors.compacted import saved_rows
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.lease import Lease, LeaseLostError
from tamiz.connectors.lookups import Lookups
from tamiz.connectors.mongo import Database
from tamiz.connectors.mongo_source import MongoSource, recovery
from tamiz.connectors.pump import pump
from tamiz.connectors.scout import Scout
from tamiz.connectors.topics import require_compacted, watching_topics
from tamiz.errors import ServiceError
from tamiz.events.activity import Activity
from tamiz.events.changes import Change, ChangeReader, Kind
from tamiz.events.dead_letters import COLLECTION, DOCUMENT, REVISION, Original, dead_letter
from tamiz.events.mapping import FieldMapping
from tamiz.events.message import NO_TEXT, UNKNOWN_VISIBILITY, tidied
from tamiz.events.records import Record, UnreadableError, keyed_by_id
from tamiz.events.values import LONGEST_FIELD, as_string
from tamiz.services.activity import ReportingSink
from tamiz.services.running import running
from tamiz.settings import Settings, Topics
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log
from tamiz.telemetry.metrics import DEAD, SENT, Tally

_DELETIONS = "deletions"
_LIKELY_MISTAKES: dict[str, str] = {
    UNKNOWN_VISIBILITY: "Check visibility and visibility_values under [fields].",
    NO_TEXT: "If most are, check text under [fields].",
}


def source_key(settings: Settings) -> str:
    return settings.mongo.source or f"{settings.mongo.database}.{settings.mongo.collection}"


def run_capture(
    settings: Settings, stop: Event, *, start_now: bool = False, backfill: Progress | None = None
) -> None:
    """With `start_now`, the checkpoint's place in the stream is given up."""
    settings.require("kafka.bootstrap_servers", "mongo.uri", "mongo.database", "mongo.collection")
    kafka, topics, key = settings.kafka, settings.topics, source_key(settings)
    with closing(Database(settings.mongo, stop)) as database:
        mapping = FieldMapping(
            settings.fields, settings.privacy, Lookups(database, settings.fields)
        )
        with (
            running("capture", settings, SENT, _DELETIONS, DEAD) as tally,
            watching_topics(
                kafka, [topics.messages, topics.dead, topics.capture_state, topics.activity], stop
            ),
            closing(Lease(kafka, topics.capture_state, f"tamiz-capture-{key}")) as lease,
        ):
            require_compacted(kafka, topics.capture_state)
            sink = KafkaSink(kafka)
            reporting = ReportingSink(sink, Activity(topics.activity, tally.skipped))

            def save(checkpoint: bytes) -> None:
                sink.write([Record(topics.capture_state, key.encode(), checkpoint)], health.beat)

            while not stop.is_set():
                # At some later takeover, these options would come as a surprise.
                if not lease.acquire(stop, patient=not (start_now or backfill)):
                    raise ServiceError(
                        f"Another capture is reading {key}. Stop it, or `tamiz run`, before you "
                        "use --backfill or --start-now."
                    )
                saved = saved_rows(kafka, topics.capture_state).get(key.encode())
                checkpoint = _checkpoint(saved, start_now)
                with closing(
                    MongoSource(database, mapping, checkpoint, save, lease.renew, stop)
                ) as source:
                    source.start(_still_wanted(backfill, checkpoint, start_now))
                    start_now, backfill = False, None
                    convert = _Converter(database, mapping, topics, tally)
                    try:
                        pump(source, convert, reporting, tally, stop)
                    except LeaseLostError:
                        log.warning("Kafka took the turn away, as it does after an outage.")


def _checkpoint(saved: bytes | None, start_now: bool) -> Checkpoint:
    checkpoint = Checkpoint.load(saved) if saved else Checkpoint()
    if not start_now:
        if checkpoint is None:
            raise ServiceError(f"The saved checkpoint is damaged. {recovery(Checkpoint())}")
        return checkpoint
    if saved:
        log.warning("--start-now gave up the checkpoint. Leave it out of the next start.")
    return Checkpoint(backfill=checkpoint.backfill if checkpoint else None)


def _still_wanted(
    wanted: Progress | None, checkpoint: Checkpoint, start_now: bool
) -> Progress | None:
    """A supervisor repeats the same command line, which must not start it over."""
    earlier = checkpoint.backfill
    if wanted and earlier and earlier.asked == wanted.asked and not start_now:
        again = "was done before. To repeat it, give another --since, such as 1970-01-01"
        log.info("This backfill %s.", again if earlier.is_done else "goes on")
        return None
    if wanted and earlier and not earlier.is_done and wanted.since:
        # It takes the place of one that is unfinished, so it must cover that one too.
        return wanted._replace(since=earlier.since and min(wanted.since, earlier.since))
    return wanted


class _Converter:
    def __init__(
        self, database: Database, mapping: FieldMapping, topics: Topics, tally: Tally
    ) -> None:
        self._collection, self._topics, self._tally = database.name, topics, tally
        self._scout, self._has_looked = Scout(database, changing(mapping.paths.privacy)), False
        self._reader = ChangeReader(mapping, self._made_visible_since)

    def __call__(self, parts: Sequence[Iterable[Change]]) -> list[Record]:
        records, deletions, dead, self._has_looked = [], 0, [], False
        read, topic = self._reader.read, self._topics.messages
        for change in chain.from_iterable(parts):
            try:
                message = read(change)
            except UnreadableError as error:
                dead.append(self._dead_letter(change, error))
                continue
            if type(message) is dict:
                records.append(keyed_by_id(topic, tidied(message)))
                deletions += "text" not in message
            else:
                self._skip(str(message))
        self._tally.counts.update({SENT: len(records) - deletions, _DELETIONS: deletions})
        return records + dead

    def _skip(self, reason: str) -> None:
        if not self._tally.skipped[reason] and reason in _LIKELY_MISTAKES:
            log.warning("A document was skipped (%s). %s", reason, _LIKELY_MISTAKES[reason])
        self._tally.skipped[reason] += 1

    def _made_visible_since(self, change: Change) -> bool:
        if not self._has_looked:  # Once will do, as the whole batch was looked up before.
            self._scout.look_ahead(change.revision or 0)
            self._has_looked = True
        # The changes of one transaction share a revision.
        return self._scout.saw(change.key, after=(change.revision or 0) - 1)

    def _dead_letter(self, change: Change, error: UnreadableError) -> Record:
        if not self._tally.counts[DEAD]:
            log.warning("A document went to %s: %s. Check [fields].", self._topics.dead, error)
        self._tally.counts[DEAD] += 1
        # In extended JSON, so that `tamiz dead` can find it whatever its type.
        source = {
            COLLECTION: self._collection,
            DOCUMENT: json_util.dumps(change.key)[:LONGEST_FIELD],
            REVISION: str(change.revision),
        }
        key = as_string(change.key)[:LONGEST_FIELD].encode()
        # For an update, the looked-up document may be newer, and private.
        value = json_util.dumps(
            change.document if change.kind is not Kind.UPDATE else {"_id": change.key}
        )
        return dead_letter(
            self._topics.dead, "capture", Original(key, value.encode(), source), error
        )
