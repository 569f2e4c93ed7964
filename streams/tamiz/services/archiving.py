"""`tamiz archive`: the flags, and on request the messages, to Parquet files."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from threading import Event, Thread

from confluent_kafka import Message as KafkaRecord

from tamiz.archive.cleaning import expire
from tamiz.archive.folders import Folders, open_folders, trouble
from tamiz.archive.rows import FLAGS, MESSAGES, Pseudonyms, table_of
from tamiz.archive.sink import ARCHIVED, FILES, ArchiveSink, Stretch
from tamiz.connectors.compacted import erasure_table
from tamiz.connectors.kafka_source import KafkaSource, runs
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.pump import Partition, pump
from tamiz.connectors.topics import watching_topics
from tamiz.errors import ServiceError
from tamiz.events.erasure import Erasures
from tamiz.events.message import UNREADABLE
from tamiz.events.reading import RecordReader, read_flag
from tamiz.services.batches import read_all
from tamiz.services.running import running
from tamiz.settings import Settings
from tamiz.telemetry.logs import log
from tamiz.telemetry.metrics import Tally

_BATCH = 4_000_000  # bytes
_EXPIRE_EVERY_S = 3_600


def run_archive(settings: Settings, stop: Event) -> None:
    settings.require("kafka.bootstrap_servers")
    kafka = settings.kafka
    archive = settings.archive
    pseudonyms = Pseudonyms(settings.archive.secret())
    topics = [settings.topics.flags, *([settings.topics.messages] * archive.messages)]
    folders = open_folders(archive)
    with (
        running("archive", settings, ARCHIVED, FILES) as tally,
        lookups_on_demand(settings, stop) as look_up,
        watching_topics(kafka, [*topics, settings.topics.erasures], stop),
        erasure_table(settings).following(stop) as erasures,
        _expiring(folders, settings),
    ):
        reader = RecordReader(settings, look_up)
        sink = ArchiveSink(
            folders, archive, pseudonyms.fingerprint, tally, stop, reader.forget, erasures
        )
        convert = partial(_stretches, settings.topics.flags, reader, pseudonyms, tally, erasures)
        with closing(KafkaSource(kafka, topics, archive.group_id, lambda: _BATCH, sink)) as source:
            pump(source, convert, sink, tally, stop)


@contextmanager
def _expiring(folders: Folders, settings: Settings) -> Iterator[None]:
    """Enforce the retention, if one is set, beside the pump, which a long listing would stall."""
    ended, days = Event(), settings.archive.retention_days

    def keep_expiring() -> None:
        while days and not ended.is_set():
            before = round((time.time() - days * 86_400) * 1_000)
            for topic in (settings.topics.flags, settings.topics.messages):
                try:
                    if rows := expire(folders, topic, before, ended):
                        log.info("Retention removed %d rows of %s.", rows, topic)
                except (OSError, ServiceError) as error:
                    cause = trouble(error) if isinstance(error, OSError) else str(error)
                    log.error("Retention is not enforced this hour: %s", cause)
            ended.wait(_EXPIRE_EVERY_S)

    Thread(target=keep_expiring, name="retention", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _stretches(
    flags_topic: str,
    reader: RecordReader,
    pseudonyms: Pseudonyms,
    tally: Tally,
    erasures: Callable[[], Erasures],
    batch: Sequence[KafkaRecord],
) -> list[Stretch]:
    by_partition: dict[Partition, list[KafkaRecord]] = {}
    for partition, run in runs(batch):
        by_partition.setdefault(partition, []).extend(run)
    stretches = []
    for partition, run in by_partition.items():
        schema, read = (
            (FLAGS, read_flag) if partition[0] == flags_topic else (MESSAGES, reader.read)
        )
        records, values, failures = read_all(read, run, tally, erasures())
        if failures:  # The worker has made dead letters of such messages.
            tally.skipped[UNREADABLE] += len(failures)
        rows = table_of(schema, records, values, pseudonyms) if records else None
        stretches.append(Stretch(partition, rows, (run[-1].offset() or 0) + 1))
    return stretches
