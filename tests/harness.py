"""Runs tamiz's commands as processes, and talks to Kafka with plain confluent-kafka clients."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from tamiz.connectors.topics import create_topics, topic_table
from tamiz.ops.embedded_broker import EmbeddedBroker
from tamiz.ops.processes import child
from tamiz.settings import Kafka, Topics

TAMIZ = [sys.executable, "-m", "tamiz"]
INSULT, HARMLESS = "eres un idiota y un imbécil", "nos vemos mañana en clase"
PRODUCE, OFFSET_COMMIT = 0, 8  # Kafka's request types

_PARTITIONS = 3


def tamiz(*arguments, stdin=None, **environment):
    return subprocess.run(
        [*TAMIZ, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        timeout=200,
    )


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return result


def wait_for_log(service, phrase):
    until(lambda: phrase in service.log() or service.why_ended())
    assert phrase in service.log(), service.log()


class Cluster:
    def __init__(self, folder, address=None):
        self._stack, self._folder = ExitStack(), folder
        self.group = f"workers-{uuid4().hex[:8]}"
        self.topics = Topics(**{role: f"{name}-{self.group}" for role, name in Topics()})
        wanted = [topic._replace(partitions=_PARTITIONS) for topic in topic_table(self.topics)]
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

    def start(self, *arguments, **settings):
        settings = {
            "KAFKA__BOOTSTRAP_SERVERS": self.address,
            "KAFKA__PROPERTIES__SESSION_TIMEOUT_MS": "6000",  # the least that Kafka allows
            "KAFKA__PROPERTIES__HEARTBEAT_INTERVAL_MS": "500",
            "WORKER__GROUP_ID": self.group,
            **{f"TOPICS__{role.upper()}": name for role, name in self.topics},
            **settings,
        }
        environment = os.environ | {f"TAMIZ_{key}": value for key, value in settings.items()}
        log = self._folder / f"{arguments[0]}-{uuid4().hex[:4]}.log"
        return self._stack.enter_context(child([*TAMIZ, *arguments], log, environment))

    def send(self, *values, topic=None, partition=-1):
        producer = Producer(self._client)
        for value in values:
            encoded = json.dumps(value).encode() if isinstance(value, dict) else value
            producer.produce(topic or self.topics.messages, encoded, b"key", partition=partition)
        assert producer.flush(30) == 0

    def records(self, topic):
        """All that the topic holds now, checked for what Kafka enforces and the mock does not."""
        config = {**self._reading, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        found, unread = [], set(range(_PARTITIONS))
        with closing(Consumer(config)) as consumer:
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unread])
            while unread:
                record = until(lambda: consumer.consume(1, 0.05))[0]
                if record.error():
                    unread.discard(record.partition())
                else:
                    found.append(record)
        for record in found:
            headers = sum(len(name) + len(value) for name, value in record.headers() or ())
            assert record.value() is not None
            assert len(record.value()) + len(record.key() or b"") + headers <= 900_000
            assert abs(record.timestamp()[1] / 1000 - time.time()) < 3600
            assert record.key() or topic != self.topics.capture_state
        return found

    def values(self, topic, at_least=0):
        found = until(lambda: len(records := self.records(topic)) >= at_least and [records])[0]
        return [json.loads(record.value()) for record in found]

    def committed(self):
        """How many messages the workers' group has finished with."""
        partitions = [TopicPartition(self.topics.messages, n) for n in range(_PARTITIONS)]
        with closing(Consumer(self._reading)) as consumer:
            return sum(max(p.offset, 0) for p in consumer.committed(partitions, 30))

    def reject_next(self, request, *error_codes):
        self.broker.control("push_request_errors", request, len(error_codes), *error_codes)
