"""Runs tamiz's commands as processes, and talks to Kafka with plain confluent-kafka clients."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from typer.testing import CliRunner

from tamiz.cli.main import app
from tamiz.connectors.topics import create_topics, topic_table
from tamiz.ops.embedded_broker import EmbeddedBroker
from tamiz.ops.processes import child
from tamiz.settings import Kafka, Topics

TAMIZ = [sys.executable, "-m", "tamiz"]
INSULT, HARMLESS = "eres un idiota y un imbécil", "nos vemos mañana en clase"
PRODUCE, OFFSET_COMMIT = 0, 8  # Kafka's request types
PSEUDONYM_KEY = "not a secret, as it is for tests"

_PARTITIONS = 3


def tamiz(*arguments, stdin=None, **environment):
    return subprocess.run(
        [*TAMIZ, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        timeout=400,
    )


def printed(*arguments):
    """What a command prints. It runs in this process, which is quicker, and raises its errors."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


def wait_for_log(service, phrase):
    until(lambda: phrase in service.log() or service.why_ended())
    assert phrase in service.log(), service.log()


def stop(service):
    service.process.terminate()
    assert service.process.wait(60) == 0, service.log()


def entries(service):
    """Of its log, every line of which is JSON."""
    return [json.loads(line) for line in service.log().split("\n")[:-1]]


def ask(service, path):
    """The status and the text that one of its endpoints answers."""
    wait_for_log(service, '"port"')
    port = next(entry["port"] for entry in entries(service) if "port" in entry)
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def insults(count, start=0, **fields):
    return [
        {"id": f"m{number}", "text": INSULT, **fields} for number in range(start, start + count)
    ]


def source_of(uri, collection, **settings):
    names = {"MONGO__DATABASE": collection.database.name, "MONGO__COLLECTION": collection.name}
    return {"MONGO__URI": uri, **names, **(settings or {"FIELDS__ALL_PUBLIC": "true"})}


class Incoming:
    """Stands for a record that a consumer gives."""

    def __init__(self, value, key=None, offset=7):
        as_bytes = (json.dumps(v).encode() if isinstance(v, dict) else v for v in (value, key))
        self._value, self._key, self._offset = *as_bytes, offset

    def value(self):
        return self._value

    def key(self):
        return self._key

    def offset(self):
        return self._offset


class Cluster:
    def __init__(self, folder, address=None, group=None):
        self._stack, self._folder = ExitStack(), folder
        self.group = group or f"workers-{uuid4().hex[:8]}"
        self.topics = Topics(**{role: f"{name}-{self.group}" for role, name in Topics()})
        wanted = [
            topic._replace(partitions=min(topic.partitions, _PARTITIONS))
            for topic in topic_table(self.topics)
        ]
        self._partitions = {topic.name: topic.partitions for topic in wanted}
        if address:
            assert not any(create_topics(Kafka(bootstrap_servers=address), wanted).values())
        else:
            self.broker = self._stack.enter_context(closing(EmbeddedBroker(wanted)))
        self.address = address or self.broker.address
        self.settings = Kafka(bootstrap_servers=self.address)
        self._client = {"bootstrap.servers": self.address, "log_level": 0}
        self._reading = {"group.id": self.group, "enable.auto.commit": False, **self._client}

    def close(self):
        self._stack.close()

    def environment(self, **settings):
        settings = {
            "KAFKA__BOOTSTRAP_SERVERS": self.address,
            "KAFKA__PROPERTIES__SESSION_TIMEOUT_MS": "6000",  # the least that Kafka allows
            "KAFKA__PROPERTIES__HEARTBEAT_INTERVAL_MS": "500",
            "KAFKA__PROPERTIES__RECONNECT_BACKOFF_MAX_MS": "500",
            "WORKER__GROUP_ID": self.group,
            "WORKER__MODEL": "fast",
            "ARCHIVE__GROUP_ID": f"archive-{self.group}",
            "ARCHIVE__PSEUDONYM_KEY": PSEUDONYM_KEY,
            "MONITORING__PORT": "0",
            "DASHBOARD__PORT": "0",
            "API__PORT": "0",
            **{f"TOPICS__{role.upper()}": name for role, name in self.topics},
            **settings,
        }
        return {f"TAMIZ_{key}": str(value) for key, value in settings.items()}

    def start(self, *arguments, **settings):
        log = self._folder / f"{arguments[0]}-{uuid4().hex[:6]}.log"
        environment = os.environ | self.environment(**settings)
        return self._stack.enter_context(child([*TAMIZ, *arguments], log, environment))

    def run(self, *arguments, **settings):
        return tamiz(*arguments, **self.environment(**settings))

    def send(self, *values, topic=None, key=b"key", **options):
        """The options are those of `produce`: partition, timestamp, headers."""
        producer = Producer(self._client | {"enable.idempotence": True})
        for value in values:
            encoded = json.dumps(value).encode() if isinstance(value, dict) else value
            producer.produce(topic or self.topics.messages, encoded, key, **options)
        assert producer.flush(30) == 0

    def expire(self, topic, partition):
        """Push what it holds out of the embedded broker, which keeps 5 MiB a partition."""
        for _ in range(8):
            self.send(b" " * 800_000, topic=topic, partition=partition)

    def records(self, topic):
        """All that the topic holds now, checked for what Kafka enforces and the mock does not."""
        config = {**self._reading, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        found, unread = [], set(range(self._partitions.get(topic, _PARTITIONS)))
        with closing(Consumer(config)) as consumer:
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
            while unread:
                for record in until(lambda: consumer.consume(10_000, 0.02)):
                    if record.error():
                        unread.discard(record.partition())
                    else:
                        found.append(record)
        for record in found:
            headers = sum(len(name) + len(value) for name, value in record.headers() or ())
            assert record.value() is not None
            assert len(record.value()) + len(record.key() or b"") + headers <= 900_000
            assert record.timestamp()[1] / 1000 < time.time() + 3600
        return found

    def values(self, topic, at_least=0):
        found = until(lambda: len(records := self.records(topic)) >= at_least and [records])[0]
        return [json.loads(record.value()) for record in found]

    def written(self, topic):
        with closing(Consumer(self._reading)) as consumer:
            partitions = (TopicPartition(topic, number) for number in range(_PARTITIONS))
            return sum(consumer.get_watermark_offsets(p, 30)[1] for p in partitions)

    def committed(self, topic=None, by=""):
        """How many records the workers have finished with or, by "archive-", the archive."""
        partitions = [TopicPartition(topic or self.topics.messages, n) for n in range(_PARTITIONS)]
        with closing(Consumer(self._reading | {"group.id": by + self.group})) as consumer:
            return sum(max(p.offset, 0) for p in consumer.committed(partitions, 30))

    def in_order(self, at_least=0):
        """The messages, by revision."""
        return sorted(self.values(self.topics.messages, at_least), key=lambda m: m["revision"])

    def texts(self, at_least=0):
        """With None for a deletion."""
        return [message.get("text") for message in self.in_order(at_least)]

    def reject_next(self, request, *error_codes):
        self.broker.control("push_request_errors", request, len(error_codes), *error_codes)
