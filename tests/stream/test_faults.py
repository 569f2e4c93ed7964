"""Real processes under faults, compared with `tamiz score` of the same messages.

TAMIZ_TEST_KILLS is how often each service is killed, and TAMIZ_TEST_SEED picks the moments.
"""

import json
import os
import signal
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from random import Random
from threading import Timer

import pytest
from confluent_kafka import KafkaError
from hdfs_native import Client
from pymongo import MongoClient

from harness import OFFSET_COMMIT, PRODUCE, ask, source_of, stop, tamiz, until, wait_for_log
from hdfs import archived
from tamiz.ops.demo import sample_chat
from tamiz.ops.local_mongo import local_mongo
from tamiz.ops.processes import Child, free_port

KILLS, SEED = (int(os.environ.get(f"TAMIZ_TEST_{n}", d)) for n, d in (("KILLS", 2), ("SEED", 0)))
MESSAGES = 21_000
SERVICES = {"capture": "Watching", "worker": "Reading", "archive": "Reading"}
POISON = [
    b"not json",
    b'{"id": 1, "text": "\xff"}',
    b"[" * 10_000,
    {"id": 1, "text": "a" * 890_000},
]
_OFFENSIVE_SHARE, _EDITED_SHARE, _DELETED_SHARE = 0.05, 0.03, 0.01


class Chat:
    """Writes to MongoDB, and remembers each version of each public message."""

    def __init__(self, fast, random):
        lines = [line["text"] for line in sample_chat()]
        self._random, self._lines = random, defaultdict(list)
        for line, verdict in zip(lines, fast.score_many(lines), strict=True):
            self._lines[verdict.flagged].append(line)
        self.versions, self.edited, self.deleted, self._count = [], set(), set(), 0

    def _text(self, offensive_share):
        line = self._random.choice(self._lines[self._random.random() < offensive_share])
        return f"{line} {len(self.versions)}"

    def write(self, collection, count):
        documents, public = [], []
        for number in range(self._count, self._count + count):
            visibility = "direct" if number % 25 == 0 else "public"
            text = self._text(_OFFENSIVE_SHARE)
            documents.append(
                {"_id": str(number), "text": text, "v": visibility, "author": number % 50}
            )
            if visibility == "public":
                self.versions.append((str(number), text))
                public.append(str(number))
        self._count += count
        collection.insert_many(documents)
        collection.update_many({"_id": {"$in": public[::10]}}, {"$inc": {"likes": 1}})
        for name in self._random.choices(public, k=round(count * _EDITED_SHARE)):
            collection.update_one({"_id": name}, {"$set": {"text": (text := self._text(0.5))}})
            self.versions.append((name, text))
            self.edited.add(name)
        for name in self._random.sample(public, round(count * _DELETED_SHARE)):
            collection.delete_one({"_id": name})
            self.deleted.add(name)


class Deployment:
    """Each fault is a method, and messages are written while it lasts."""

    def __init__(self, stack, kafka, hdfs, mongod, chat, random):
        self.kafka, self.hdfs, self.chat, self._random = kafka, hdfs, chat, random
        self._mongo, self._mongod, self._port = (
            stack.enter_context(ExitStack()),
            mongod,
            free_port(),
        )
        uri = self._start_mongo()
        self._collection = stack.enter_context(MongoClient(uri)).chat.create_collection("messages")
        self.settings = source_of(uri, self._collection, FIELDS__VISIBILITY="v") | {
            "ARCHIVE__URL": f"{hdfs.url}/archive",
            "ARCHIVE__MESSAGES": "true",
            "ARCHIVE__ROLL_SECONDS": 0.3,
        }
        self.running = {name: kafka.start(name, **self.settings) for name in SERVICES}
        self.ended = []
        kills = [lambda name=name: self.kill(name) for name in SERVICES for _ in range(KILLS)]
        others = self.join_and_leave, self.broker_down, self.rejections, self.mongo_restart
        self.faults = [*kills, *others, self.hdfs_down, self.disk_full, self.poison, self.zombie]
        self.wait_for(*SERVICES)

    def _start_mongo(self):
        return self._mongo.enter_context(local_mongo(self._mongod, Path.cwd(), self._port))

    def talk(self):
        self.chat.write(self._collection, -(-MESSAGES // len(self.faults)))

    def revive(self):
        """As a supervisor would."""
        for name, service in self.running.items():
            if service.why_ended():
                self.ended.append(service)
                self.running[name] = self.kafka.start(name, **self.settings)

    def wait_for(self, *names):
        until(
            lambda: self.revive() or all(SERVICES[n] in self.running[n].log() for n in names), 120
        )

    def kill(self, name):
        """While it works: a moment after its input has begun to come."""
        self.wait_for(*list(SERVICES)[: list(SERVICES).index(name) + 1])
        delay = self._random.uniform(0, 0.6 if name == "archive" else 0.15)
        (timer := Timer(delay, self.running[name].process.kill)).start()
        self.talk()
        timer.join()
        self.running[name].process.wait()
        self.revive()

    def join_and_leave(self):
        extras = [self.kafka.start(name, **self.settings) for name in ("worker", "archive")]
        for extra in extras:
            wait_for_log(extra, "Reading")
        self.talk()
        for extra in extras:
            extra.process.terminate()
            extra.process.wait(60)

    def zombie(self):
        """An archive sleeps through a rebalance with rows in hand, and wakes."""
        self.wait_for(*SERVICES)
        self.talk()
        time.sleep(0.15)
        (sleeper := self.running["archive"]).process.send_signal(signal.SIGSTOP)
        self.running["archive"] = self.kafka.start("archive", **self.settings)
        until(lambda: self.revive() or "partitions [0, 1, 2]" in self.running["archive"].log(), 120)
        sleeper.process.send_signal(signal.SIGCONT)
        sleeper.process.terminate()
        sleeper.process.wait(60)

    def broker_down(self):
        self.wait_for("capture")
        self.kafka.broker.control("broker_set_down", 1)
        self.talk()
        until(lambda: "no Kafka broker" in ask(self.running["capture"], "/readyz")[1])
        self.kafka.broker.control("broker_set_up", 1)

    def rejections(self):
        self.wait_for(*SERVICES)
        self.kafka.reject_next(
            PRODUCE, *[KafkaError.NOT_ENOUGH_REPLICAS] * 3, KafkaError.INVALID_RECORD
        )
        refusals = KafkaError.REBALANCE_IN_PROGRESS, KafkaError.OFFSET_METADATA_TOO_LARGE
        self.kafka.reject_next(OFFSET_COMMIT, *refusals * 3)
        self.talk()
        until(lambda: any(map(Child.why_ended, self.running.values())))

    def mongo_restart(self):
        self.talk()
        self._mongo.close()
        self._start_mongo()

    def hdfs_down(self):
        self.wait_for(*SERVICES)
        self.hdfs.stop()
        self._until_the_archive_says("the archive cannot be used")
        self.hdfs.start()

    def disk_full(self):
        self.wait_for(*SERVICES)
        Client(self.hdfs.url).mkdirs("/archive", 0o750, True)
        self.hdfs.administer("-setSpaceQuota", "1", "/archive")
        self._until_the_archive_says("Quota")
        self.hdfs.administer("-clrSpaceQuota", "/archive")

    def _until_the_archive_says(self, trouble):
        self.talk()
        until(lambda: self.revive() or trouble in self.running["archive"].log(), 120)

    def poison(self):
        self.kafka.send(*POISON)
        self.talk()

    def settle(self):
        kafka, topics = self.kafka, self.kafka.topics
        self._collection.insert_one({"_id": "end", "text": "end", "v": "public"})

        def is_quiet():
            self.revive()
            messages, flags = kafka.written(topics.messages), kafka.written(topics.flags)
            done = kafka.committed(), kafka.committed(by="archive-")
            return (*done, kafka.committed(topics.flags, "archive-")) == (messages, messages, flags)

        def has_ended():
            return any(record.key() == b"end" for record in kafka.records(topics.messages))

        until(lambda: is_quiet() and has_ended(), 180)
        self.wait_for("capture")
        stop(self.running.pop("capture"))
        until(lambda: is_quiet() and is_quiet(), 120)


def offline(versions):
    lines = (json.dumps({"id": name, "text": text}) for name, text in versions)
    Path("all.jsonl").write_text("\n".join(lines))
    rows = map(json.loads, tamiz("score", "--model", "fast", "all.jsonl").stdout.splitlines())
    return {(row["id"], row["text"]): row["score"] for row in rows if row["flagged"]}


def positions(records):
    return Counter((record.partition(), record.offset()) for record in records)


@pytest.mark.timeout(600 + 60 * KILLS)
def test_nothing_is_lost_and_the_archive_is_exact(mock_kafka, hdfs, mongod, fast):
    random, kafka, topics = Random(SEED), mock_kafka, mock_kafka.topics
    with ExitStack() as stack:
        deployment = Deployment(stack, kafka, hdfs, mongod, chat := Chat(fast, random), random)
        for fault in random.sample(deployment.faults, len(deployment.faults)):
            fault()
        deployment.settle()
    assert sum(service.process.returncode == -9 for service in deployment.ended) == 3 * KILLS
    assert len(chat.versions) > 20_000

    flags, expected = kafka.values(topics.flags), offline(chat.versions)
    assert len(expected) > 500
    assert {(flag["id"], flag["text"]): flag["score"] for flag in flags} == expected
    assert len({flag["event_id"] for flag in flags}) == len(expected)
    updates = kafka.values(topics.updates)
    assert {u["id"] for u in updates if u["change"] == "deleted"} == chat.deleted
    assert {u["id"] for u in updates if u["change"] == "edited"} == chat.edited
    assert (
        len({dict(r.headers())["__connect.errors.offset"] for r in kafka.records(topics.dead)}) == 4
    )

    for topic in (topics.flags, topics.messages):
        rows = archived(deployment.settings["ARCHIVE__URL"], topic).to_pydict()
        records = [record for record in kafka.records(topic) if record.key() != b"key"]
        assert len(records) == kafka.written(topic) - len(POISON) * (topic == topics.messages)
        assert Counter(
            zip(rows["kafka_partition"], rows["kafka_offset"], strict=True)
        ) == positions(records)
    print(f"{len(chat.versions)} versions, {len(expected)} flags, {len(flags)} with repeats")
