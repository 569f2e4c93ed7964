import hmac
import json
import resource
import time
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import psutil
import pyarrow.parquet as pq

from harness import HARMLESS, INSULT, PSEUDONYM_KEY, ask, insults, stop, until, wait_for_log
from hdfs import archived
from tamiz.archive.folders import open_folders
from tamiz.settings import Archive

DAY = 86_400_000


def test_flags_are_kept_with_pseudonyms_and_duckdb_and_pyarrow_read_them(kafka):
    who = {"author": "pupil-17", "author_name": "Pupil Name", "edited_by": "pupil-18"}
    kafka.send(*insults(3, **who, sent_at=1_798_882_200), {"id": "m3", "text": HARMLESS})
    kafka.send(b"not a flag", topic=kafka.topics.flags)
    kafka.start("worker")
    kafka.start("archive", ARCHIVE__ROLL_SECONDS=0.2)
    until(lambda: kafka.committed(kafka.topics.flags, "archive-") == 4)

    assert sorted(path.name for path in Path("archive").iterdir()) == [
        "_writing",
        kafka.topics.flags,
    ]
    assert Path("archive").stat().st_mode & 0o007 == 0
    rows = pq.read_table("archive").sort_by("id").to_pylist()
    assert "pupil" not in repr(rows).lower()
    flag = next(
        json.loads(r.value()) for r in kafka.records(kafka.topics.flags) if r.key() == b"m0"
    )
    same = {
        name: flag[name] for name in ("event_id", "text", "score", "spans", "model", "revision")
    }
    assert same.items() <= rows[0].items()
    assert dict(rows[0]["labels"]) == flag["labels"]
    assert rows[0]["sent_at"] == datetime(2027, 1, 2, 9, 30, tzinfo=UTC)
    assert (
        rows[0]["author"] == hmac.digest(PSEUDONYM_KEY.encode(), b"pupil-17", "sha256").hex()[:32]
    )
    query = "select count(*), min(labels['insult']), max(date) from 'archive/*/*/*.parquet'"
    ((count, insult, day),) = duckdb.sql(query).fetchall()
    assert (count, insult, day) == (3, flag["labels"]["insult"], rows[0]["produced_at"].date())


def test_on_request_the_scored_messages_are_kept_by_day_and_a_stop_writes_them(kafka):
    now = round(time.time() * 1_000)
    odd = {
        "id": 1,
        "text": "\ud83d",
        "chat": 5,
        "author": {"a": 1},
        "revision": 2**63,
        "sent_at": [],
        "edited_at": 0,  # As 1970, an erasure would cover all that its author writes later.
    }
    kafka.send(odd, partition=0, timestamp=now - DAY)
    private = {"id": 2, "text": "secret", "visibility": "direct"}
    kafka.send(private, b"junk", {"id": 1, "deleted": True}, private, partition=0, timestamp=now)
    service = kafka.start("archive", ARCHIVE__MESSAGES="true")
    until(lambda: 'tamiz_skipped_total{reason="not public"} 2.0' in ask(service, "/metrics")[1])
    assert (kafka.committed(by="archive-"), Path("archive").exists()) == (0, False)
    stop(service)
    assert kafka.committed(by="archive-") == 5
    first, second = (
        pq.read_table(f"archive/{kafka.topics.messages}").sort_by("kafka_offset").to_pylist()
    )
    assert (first["text"], first["chat"], first["revision"]) == ("\ufffd", "5", 0)
    assert (first["sent_at"], first["edited_at"], first["visibility"]) == (None, None, "public")
    assert (second["id"], second["text"], second["deleted"]) == ("1", None, True)
    assert first["date"] < second["date"]


def test_it_resumes_from_its_files_whatever_the_group_has_committed(kafka):
    def archive_up_to(count, group):
        settings = {"ARCHIVE__ROLL_SECONDS": 0.1, "ARCHIVE__GROUP_ID": group + kafka.group}
        service = kafka.start("archive", **settings)
        until(lambda: kafka.committed(kafka.topics.flags, group) == count)
        stop(service)

    for start, group in ((0, "one-"), (50, "another-")):
        kafka.send(*insults(50, start), topic=kafka.topics.flags)
        archive_up_to(start + 50, group)
    assert sorted(archived("archive", kafka.topics.flags)["kafka_offset"].to_pylist()) == [
        *range(100)
    ]


def test_with_a_full_disk_it_waits_and_commits_nothing(kafka):
    service = kafka.start("archive", ARCHIVE__ROLL_SECONDS=0.1)
    wait_for_log(service, "Reading")
    process = psutil.Process(service.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (5_000, resource.RLIM_INFINITY))  # Its log is smaller.
    kafka.send(*insults(5), topic=kafka.topics.flags)
    until(lambda: "free space" in ask(service, "/readyz")[1])
    assert ask(service, "/healthz")[0] == 200
    assert kafka.committed(kafka.topics.flags, "archive-") == 0
    assert not list(Path("archive").rglob("*.parquet"))
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: kafka.committed(kafka.topics.flags, "archive-") == 5)
    assert len(archived("archive", kafka.topics.flags)) == 5
    assert ask(service, "/readyz")[0] == 200


def test_it_does_not_start_without_a_key(kafka):
    run = kafka.run("archive", ARCHIVE__PSEUDONYM_KEY="")
    assert (run.returncode, "pseudonym_key" in run.stderr) == (1, True)


def test_in_hdfs(kafka, hdfs):
    settings = {"ARCHIVE__URL": f"{hdfs.url}/tamiz", "ARCHIVE__MESSAGES": "true"}
    folders = open_folders(Archive(url=f"{hdfs.url}/other"))
    assert [folders.publish("a/b", content) for content in (b"1", b"2")] == [True, False]
    with folders.reading("a/b") as file:
        assert (file.read(), folders.names_in("_writing")) == (b"1", [])

    kafka.send(*insults(10))
    kafka.start("archive", **settings, ARCHIVE__ROLL_SECONDS=0.1)
    until(lambda: kafka.committed(by="archive-") == 10)
    assert (
        archived(settings["ARCHIVE__URL"], kafka.topics.messages)["text"].to_pylist()
        == [INSULT] * 10
    )
    report = json.loads(kafka.run("replay", "--from", "archive", "--json", **settings).stdout)
    assert report["newly_flagged"]["count"] == 10
    assert "ok      archive" in kafka.run("doctor", **settings).stdout
