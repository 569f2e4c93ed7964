import csv
import json
import time
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, TopicPartition

from harness import HARMLESS, INSULT, insults, stop, until
from hdfs import archived
from tamiz.connectors import clients
from tamiz.connectors.topic_range import Period, TopicReader, moment_at
from tamiz.settings import Kafka

HOUR = 3_600_000


def ago(hours):
    return round(time.time() * 1_000) - hours * HOUR


def replay(kafka, *arguments, **settings):
    run = kafka.run("replay", "--json", *arguments, **settings)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.fixture
def past(kafka):
    """An earlier model flagged «same» and «wrong», and missed «missed»."""
    texts = {"same": INSULT, "missed": "\x1b[2J " + INSULT, "wrong": HARMLESS, "fine": HARMLESS}
    messages = [{"id": name, "text": t, "revision": 1, "author": "u1"} for name, t in texts.items()]
    kafka.send(*insults(1), timestamp=ago(30))
    kafka.send(*messages, messages[1], b"junk", *insults(1, visibility="direct"), timestamp=ago(5))
    kafka.send(*insults(1, start=1), timestamp=ago(1))
    flags = ({"id": name, "revision": 1, "score": 0.9} for name in ("same", "wrong", "m1"))
    kafka.send(*flags, topic=kafka.topics.flags)
    return "--since", "1d", "--until", datetime.fromtimestamp(ago(2) / 1_000, UTC).isoformat()


def assert_the_differences(report):
    assert (report["scored"], report["flagged"], report["missing"]) == (5, 2, [])
    for name, wanted in (("newly_flagged", "missed"), ("no_longer_flagged", "wrong")):
        assert (report[name]["count"], [e["id"] for e in report[name]["examples"]]) == (1, [wanted])


def test_it_reports_the_differences_and_disturbs_nothing(kafka, past):
    report = replay(kafka, *past, "--output", "flags.jsonl")
    assert_the_differences(report)
    assert report["skipped"] == {"not public": 1, "unreadable": 1}
    flags = map(json.loads, Path("flags.jsonl").read_text().splitlines())
    assert [(flag["id"], flag["replayed"]) for flag in flags] == [("same", True), ("missed", True)]
    said = kafka.run("replay", *past, "--output", "flags.csv").stdout
    assert "Newly flagged: 1" in said
    assert "\x1b" not in said
    with Path("flags.csv").open(encoding="utf-8-sig") as file:
        assert float(next(csv.DictReader(file))["insult"]) > 0.5
    written = map(kafka.written, (kafka.topics.flags, kafka.topics.dead, kafka.topics.updates))
    assert (kafka.committed(), *written) == (0, 3, 0, 0)


def test_communities_that_share_an_id_each_get_their_flag(kafka):
    message = {"id": "m", "text": INSULT, "revision": 1}
    kafka.send(*(message | {"community": name} for name in ("mar", "sol", 7)))
    earlier = (message | {"score": 0.9, "community": name} for name in ("7", None))
    kafka.send(*earlier, topic=kafka.topics.flags)
    report = replay(kafka)
    assert (report["flagged"], report["newly_flagged"]["count"]) == (3, 1)


def test_only_publish_touches_the_flags_topic(kafka, past):
    refused = kafka.run("replay", "--topic", kafka.topics.flags)
    assert (refused.returncode, "--publish" in refused.stderr) == (1, True)
    assert "does not exist" in kafka.run("replay", "--topic", "absent").stderr
    other = kafka.topics.updates
    replay(kafka, *past, "--topic", other, TOPICS__UPDATES="elsewhere")
    assert (kafka.written(other), kafka.written(kafka.topics.flags)) == (2, 3)
    for _ in range(2):
        assert_the_differences(replay(kafka, *past, "--publish"))
    published = [flag for flag in kafka.values(kafka.topics.flags) if flag.get("replayed")]
    assert (len(published), len({flag["event_id"] for flag in published})) == (4, 2)


def test_the_archive_gives_the_same_without_kafka(kafka, past):
    assert "holds no messages" in kafka.run("replay", "--from", "archive").stderr
    service = kafka.start("archive", ARCHIVE__MESSAGES="true", ARCHIVE__ROLL_SECONDS=0.1)
    until(
        lambda: (
            kafka.committed(by="archive-") + kafka.committed(kafka.topics.flags, "archive-") == 12
        )
    )
    stop(service)
    replay(kafka, *past, "--output", "topic.jsonl")
    arguments = *past, "--from", "archive", "--output", "archive.jsonl"
    assert_the_differences(replay(kafka, *arguments, KAFKA__BOOTSTRAP_SERVERS=""))
    live, kept = (
        json.loads(Path(f"{n}.jsonl").read_text().split("\n")[0]) for n in ("topic", "archive")
    )
    assert (kept["event_id"], kept["score"]) == (live["event_id"], live["score"])
    assert kept["author"] != live["author"]

    replay(kafka, *past, "--from", "archive", "--publish")
    kafka.start("archive", ARCHIVE__ROLL_SECONDS=0.1)
    until(lambda: kafka.committed(kafka.topics.flags, "archive-") == 5)
    assert set(archived("archive", kafka.topics.flags)["author"].to_pylist()) == {
        None,
        kept["author"],
    }


def test_it_says_what_part_has_expired(mock_kafka):
    mock_kafka.send(*insults(1), partition=1, timestamp=ago(5))
    mock_kafka.expire(mock_kafka.topics.messages, 1)
    (gap,) = replay(mock_kafka, "--since", "6h")["missing"]
    assert (gap["topic"], gap["partition"]) == (mock_kafka.topics.messages, 1)
    assert "no longer there" in mock_kafka.run("replay").stdout
    assert replay(mock_kafka, "--since", "now")["missing"] == []


class Gappy:
    """Answers as Kafka does after transactions: offsets have gaps, and the last holds no record."""

    def __init__(self):
        end = KafkaError(KafkaError._PARTITION_EOF)
        self._polls = [[], [self._record(5), self._record(8)], [], [self._record(10, end)]]

    def _record(self, offset, error=None):
        values = {"offset": offset, "error": error, "timestamp": (0, offset * HOUR)}
        return SimpleNamespace(**{name: lambda v=value: v for name, value in values.items()})

    def list_topics(self, name, _):
        return SimpleNamespace(topics={name: SimpleNamespace(error=None, partitions=[0])})

    def get_watermark_offsets(self, *_):
        return 2, 10

    def offsets_for_times(self, *_):
        return [TopicPartition("topic", 0, 5)]

    def assign(self, partitions):
        assert [partition.offset for partition in partitions] == [5]

    def consume(self, *_):
        return self._polls.pop(0)

    def incremental_unassign(self, _):
        pass

    def close(self):
        assert not self._polls


def test_a_range_with_gaps_is_read_from_the_brokers_offset_to_its_end(monkeypatch):
    monkeypatch.setattr(clients, "consumer", lambda *_, **__: Gappy())
    monkeypatch.setattr(
        "tamiz.connectors.topic_range.runs", lambda polled: [(("topic", 0), polled)] * bool(polled)
    )
    reader = TopicReader(Kafka(), "topic")
    batches = reader.batches(Period(moment_at(4 * HOUR)))
    assert ([record.offset() for batch in batches for record in batch], reader.missing) == (
        [5, 8],
        [],
    )
