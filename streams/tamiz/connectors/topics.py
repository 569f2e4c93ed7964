"""The topics: what each should be like, creating them, and watching them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

from tamiz.connectors import clients
from tamiz.errors import ServiceError
from tamiz.settings import Kafka, Topics
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log

NO_BROKER = "no Kafka broker answers; check kafka.bootstrap_servers and kafka.properties"

_ANSWER_S = 3
_CREATE_S = 15
_RECHECK_S = 2
_DAY_MS = 86_400_000


class Topic(NamedTuple):
    name: str
    partitions: int
    retention_days: int | None  # None for a state topic, which is compacted instead

    @property
    def config(self) -> dict[str, str]:
        if self.retention_days is None:
            return {"cleanup.policy": "compact"}
        return {"cleanup.policy": "delete", "retention.ms": str(self.retention_days * _DAY_MS)}

    def command(self, servers: str) -> str:
        options = " ".join(f"--config {key}={value}" for key, value in self.config.items())
        return (
            f"kafka-topics.sh --bootstrap-server {servers} --create --if-not-exists "
            f"--topic {self.name} --partitions {self.partitions} {options}"
        )


def topic_table(names: Topics) -> list[Topic]:
    return [
        Topic(names.messages, 12, 7),
        Topic(names.flags, 12, 30),
        Topic(names.updates, 12, 30),
        Topic(names.dead, 12, 30),
        Topic(names.wellbeing, 12, 30),
        Topic(names.decisions, 12, 30),
        Topic(names.activity, 1, 30),
        Topic(names.capture_state, 1, None),
        Topic(names.policies, 1, None),
        Topic(names.erasures, 1, None),
    ]


def create_topics(kafka: Kafka, topics: Iterable[Topic]) -> dict[Topic, str | None]:
    """Create those that are missing. Returns, for each of them, why it failed or None."""
    admin = clients.admin(kafka)
    try:
        cluster = admin.list_topics(timeout=_CREATE_S)
    except KafkaException:
        return dict.fromkeys(topics, NO_BROKER)
    missing = [topic for topic in topics if topic.name not in cluster.topics]
    if missing and cluster.controller_id not in cluster.brokers:
        log.warning("This broker takes no admin calls, so topics get its default settings.")
        admin = clients.admin(kafka, auto_create=True)
        return {topic: absence(admin, topic.name) for topic in missing}
    new = [NewTopic(topic.name, topic.partitions, config=topic.config) for topic in missing]
    answers = admin.create_topics(new, request_timeout=_CREATE_S) if new else {}
    outcome: dict[Topic, str | None] = dict.fromkeys(missing)
    for topic in missing:
        try:
            answers[topic.name].result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                outcome[topic] = error.args[0].str()
    return outcome


@contextmanager
def watching_topics(kafka: Kafka, names: Sequence[str], stop: Event) -> Iterator[None]:
    """Wait, saying what is wrong, until every topic is there. Then keep checking, for readiness."""
    admin, ended = clients.admin(kafka), Event()

    def check() -> str | None:
        problem = next(filter(None, (absence(admin, name) for name in names)), None)
        admin.poll(0)
        health.report("Kafka", problem)
        return problem

    def keep_checking() -> None:
        while not ended.wait(_RECHECK_S):
            check()

    while check():
        health.wait(stop)
    watcher = Thread(target=keep_checking, name="topics", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def raise_if_lasting(error: KafkaError, topics: Sequence[str], group: str) -> None:
    """For an error that a member of a group meets."""
    if error.fatal() or error.code() == KafkaError._FATAL:
        raise ServiceError(f"The Kafka client failed: {error.str()}. Start the service again.")
    if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
        raise ServiceError(
            f"The broker denies access to the group {group}. Grant Read on it, and on "
            f"{' and '.join(topics)}, in the ACLs."
        )
    if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        raise ServiceError(
            f"The broker denies access to {' or '.join(topics)}. Grant Read in the ACLs."
        )


def explain(topic: str, error: KafkaError) -> str:
    if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        return f"the broker denies access to the topic {topic}; grant it in the ACLs"
    if error.code() in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC):
        return f"the topic {topic} does not exist; run `tamiz init`"
    if error.code() in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT, KafkaError._ALL_BROKERS_DOWN):
        return NO_BROKER
    return f"the topic {topic} gave the error {error.name()} ({error.str()})"


def absence(admin: AdminClient, name: str) -> str | None:
    try:
        error = admin.list_topics(name, timeout=_ANSWER_S).topics[name].error
    except KafkaException as refusal:
        error = refusal.args[0]
    return explain(name, error) if error else None


def require_compacted(kafka: Kafka, name: str) -> None:
    """A state topic that deletes by age would forget its state."""
    policy = cleanup_policy(clients.admin(kafka), name)
    if policy is None:
        log.warning("The broker will not say whether %s is compacted. It must be.", name)
    elif policy != "compact":
        raise ServiceError(
            f"The topic {name} has cleanup.policy={policy}, so it would forget its state. Run: "
            f"kafka-configs.sh --bootstrap-server {kafka.bootstrap_servers} --alter "
            f"--topic {name} --add-config cleanup.policy=compact"
        )


def cleanup_policy(admin: AdminClient, name: str) -> str | None:
    return topic_setting(admin, name, "cleanup.policy")


def topic_setting(admin: AdminClient, name: str, key: str) -> str | None:
    """None if the broker will not say."""
    try:
        cluster = admin.list_topics(name, timeout=_ANSWER_S)
        if cluster.controller_id not in cluster.brokers:
            return None
        resource = ConfigResource(ResourceType.TOPIC, name)
        answer = admin.describe_configs([resource], request_timeout=_ANSWER_S)[resource]
        return str(answer.result()[key].value)
    except (KafkaException, KeyError):
        return None
