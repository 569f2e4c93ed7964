"""The embedded broker takes no admin calls, so its answers to those are stood in for."""

from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, KafkaException

from harness import tamiz
from tamiz.connectors import clients
from tamiz.connectors.topics import require_compacted
from tamiz.errors import ServiceError
from tamiz.ops.embedded_broker import EmbeddedBroker
from tamiz.ops.init import set_up_topics
from tamiz.settings import Kafka, Settings

KAFKA = Kafka(bootstrap_servers="127.0.0.1:1")


class Admin:
    def __init__(self):
        self.created = {}

    def list_topics(self, *_, **__):
        return SimpleNamespace(topics={"chat-messages": None}, brokers={1: None}, controller_id=1)

    def create_topics(self, topics, **_):
        answers = {topic.topic: Future() for topic in topics}
        for topic in topics:
            if topic.topic.endswith("dead"):
                denial = KafkaException(KafkaError(KafkaError.TOPIC_AUTHORIZATION_FAILED))
                answers[topic.topic].set_exception(denial)
            else:
                self.created[topic.topic] = topic.num_partitions, topic.config["cleanup.policy"]
                answers[topic.topic].set_result(None)
        return answers

    def describe_configs(self, resources, **_):
        answer = Future()
        answer.set_result({"cleanup.policy": SimpleNamespace(value="compact,delete")})
        return {resources[0]: answer}


@pytest.fixture
def admin(monkeypatch):
    monkeypatch.setattr(clients, "admin", lambda kafka, made=Admin(): made)  # noqa: B008
    return clients.admin(KAFKA)


def test_creates_what_is_missing_and_prints_the_command_for_what_is_denied(admin):
    said = []
    with pytest.raises(ServiceError, match="authorization failed"):
        set_up_topics(Settings(kafka=KAFKA), said.append)
    assert admin.created == {
        **dict.fromkeys(["wellbeing-alerts", "moderation-decisions"], (12, "delete")),
        **dict.fromkeys(["tamiz-policies", "tamiz-erasures"], (1, "compact")),
        "tamiz-activity": (1, "delete"),
        "offensive-content": (12, "delete"),
        "offensive-content-updates": (12, "delete"),
        "tamiz-capture-state": (1, "compact"),
    }
    assert said[0] == "Found the topic chat-messages."
    assert "--topic chat-messages-dead --partitions 12" in said[3]


def test_a_state_topic_that_deletes_by_age_is_refused(admin):
    with pytest.raises(ServiceError, match=r"--add-config cleanup\.policy=compact"):
        require_compacted(KAFKA, "tamiz-capture-state")


def test_init_writes_the_config_once_and_creates_the_topics():
    with closing(EmbeddedBroker()) as broker:
        first = tamiz("init", "--bootstrap-servers", broker.address)
        written = Path("tamiz.toml").read_text()
        second = tamiz("init")
    assert (first.returncode, first.stdout.count("Created the topic")) == (0, 10)
    assert (second.returncode, second.stdout.count("Found the topic")) == (0, 10)
    assert Path("tamiz.toml").read_text() == written


def test_init_without_a_broker_prints_the_commands():
    run = tamiz("init")
    assert (run.returncode, run.stdout.count("kafka-topics.sh")) == (0, 10)
