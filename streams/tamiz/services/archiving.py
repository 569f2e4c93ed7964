"""`tamiz archive`: the flags, and on request the messages, to Parquet files."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from threading import Event

from confluent_kafka import Message as KafkaRecord

from tamiz.archive.folders import open_folders
from tamiz.archive.rows import FLAGS, MESSAGES, Pseudonyms, table_of
from tamiz.archive.sink import ARCHIVED, FILES, ArchiveSink, Stretch
from tamiz.connectors.kafka_source import KafkaSource, runs
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.pump import Partition, pump
from tamiz.connectors.topics import watching_topics
from tamiz.events.reading import RecordReader, read_flag
from tamiz.services.batches import read_all
from tamiz.services.running import running
from tamiz.settings import Settings
from tamiz.telemetry.metrics import Tally

_BATCH = 4_000_000  # bytes


def run_archive(settings: Settings, stop: Event) -> None:
    settings.require("kafka.bootstrap_servers")
    kafka, archive, pseudonyms = (
        settings.kafka,
        settings.archive,
        Pseudonyms(settings.archive.secret()),
    )
    topics = [settings.topics.flags, *([settings.topics.messages] * archive.messages)]
    folders = open_folders(archive)
    with (
        running("archive", settings, ARCHIVED, FILES) as tally,
        lookups_on_demand(settings, stop) as look_up,
        watching_topics(kafka, topics, stop),
    ):
        reader = RecordReader(settings, look_up)
        sink = ArchiveSink(folders, archive, pseudonyms.fingerprint, tally, stop, reader.forget)
        convert = partial(_stretches, settings.topics.flags, reader, pseudonyms, tally)
        with closing(KafkaSource(kafka, topics, archive.group_id, _BATCH, sink)) as source:
            pump(source, convert, sink, tally, stop)


def _stretches(
    flags_topic: str,
    reader: RecordReader,
    pseudonyms: Pseudonyms,
    tally: Tally,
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
        records, values, failures = read_all(read, run, tally)
        if failures:  # The worker has made dead letters of such messages.
            tally.skipped["unreadable"] += len(failures)
        rows = table_of(schema, records, values, pseudonyms) if records else None
        stretches.append(Stretch(partition, rows, (run[-1].offset() or 0) + 1))
    return stretches
