"""The sink alone, with offsets that have gaps and writers that overlap."""

from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamiz.archive.folders import open_folders
from tamiz.archive.reader import ArchiveReader
from tamiz.archive.sink import ArchiveSink, Stretch
from tamiz.connectors.topic_range import ALWAYS
from tamiz.errors import ServiceError, SettingsError
from tamiz.settings import Archive
from tamiz.telemetry.metrics import Tally

PARTITION, HOUR = ("topic", 0), 3_600_000


def idle():
    pass


class Writer:
    def __init__(self, folder, log, **settings):
        """`log` has the timestamp of each offset."""
        settings = Archive(url=str(folder), **settings)
        self.folders, self._log = open_folders(settings), log
        self.sink = ArchiveSink(self.folders, settings, "key", Tally(), Event(), idle)
        self.assign()

    def assign(self):
        self.sink.revoked({PARTITION})
        start = self.sink.assigned({PARTITION: range(min(self._log), max(self._log) + 1)})[
            PARTITION
        ]
        self._unread = [offset for offset in self._log if offset >= start]

    def read(self, count=1_000):
        offsets, self._unread = self._unread[:count], self._unread[count:]
        if not offsets:
            return {}
        times = pa.array([self._log[offset] for offset in offsets], pa.timestamp("ms", "UTC"))
        rows = pa.table({"kafka_offset": offsets, "produced_at": times})
        return self.sink.write([Stretch(PARTITION, rows, offsets[-1] + 1)], idle)

    def flush(self):
        return self.sink.flush(idle)


def archived(folder):
    files = Path(folder).glob("topic/*/*.parquet")
    return sorted(
        n for path in files for n in pq.ParquetFile(path).read()["kafka_offset"].to_pylist()
    )


@given(
    st.dictionaries(st.integers(0, 60), st.integers(0, 60).map(HOUR.__mul__), min_size=1),
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from(["flush", "assign", 1, 2, 7])), max_size=25
    ),
)
def test_writers_that_all_think_the_partition_theirs_archive_each_record_once(log, steps):
    log = dict(sorted(log.items()))
    with TemporaryDirectory() as folder:
        writers = [Writer(folder, log) for _ in range(3)]
        for number, step in steps:
            writer = writers[number]
            durable = writer.read(step) if isinstance(step, int) else getattr(writer, step)()
            before = (durable or {}).get(PARTITION, 0)
            assert {offset for offset in log if offset < before} <= set(archived(folder))
        for writer in writers:
            writer.read()
            writer.flush()
        assert archived(folder) == list(log)
        reader = ArchiveReader(writers[0].folders, "topic")
        assert sum(map(len, reader.batches(ALWAYS))) == len(log)
        assert len(reader.missing) == (min(log) > 0)


def test_nothing_is_durable_until_a_file_is_due_by_size(tmp_path):
    writer = Writer(tmp_path, dict.fromkeys(range(200), 0), roll_megabytes=0.002)
    assert (writer.read(100), archived(tmp_path)) == ({}, [])
    assert (writer.read(100), len(archived(tmp_path))) == ({PARTITION: 200}, 200)


@pytest.mark.parametrize(("records", "files"), [(4, 4), (400, 2)])
def test_a_file_holds_one_day_unless_clocks_keep_differing(tmp_path, records, files):
    writer = Writer(tmp_path, {offset: offset % 2 * 24 * HOUR for offset in range(records)})
    writer.read()
    writer.flush()
    assert len(list(tmp_path.glob("topic/date=1970-01-0[12]/*.parquet"))) == files


@pytest.mark.parametrize("new_log", [{0: 5}, {0: 5, 1: 6, 2: 7}])
def test_a_topic_that_was_created_again_is_not_taken_for_archived(tmp_path, new_log):
    writer = Writer(tmp_path, {0: 1, 1: 2})
    writer.read()
    writer.flush()
    with pytest.raises(ServiceError, match="created again"):
        Writer(tmp_path, new_log).read()


def test_a_file_that_is_gone_shows_as_missing_and_a_damaged_one_is_named(tmp_path):
    writer = Writer(tmp_path, {offset: offset * HOUR for offset in range(3)})
    for _ in range(3):
        writer.read(1)
        writer.flush()
    _, second, third = sorted(tmp_path.glob("topic/*/*"))
    second.unlink()
    list((reader := ArchiveReader(writer.folders, "topic")).batches(ALWAYS))
    assert [(gap.after.hour, gap.before.hour) for gap in reader.missing] == [(0, 2)]
    third.write_bytes(b"not Parquet")
    with pytest.raises(ServiceError, match=f"{third.name} is damaged"):
        writer.assign()


@pytest.mark.parametrize(
    "url",
    [
        "s3://bucket/a",
        "webhdfs://127.0.0.1/a",
        "cached::file://a",
        "namenode:8020/a",
        "hdfs:/namenode/a",
    ],
)
def test_a_store_that_cannot_publish_exclusively_is_refused(url):
    with pytest.raises(SettingsError, match="hdfs://"):
        open_folders(Archive(url=url))
