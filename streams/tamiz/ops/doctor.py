"""`tamiz doctor`: checks each connection and setting against the real thing, and names each fix."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator

from tamiz.archive.folders import open_folders, trouble
from tamiz.connectors import clients
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.topic_range import TopicReader
from tamiz.connectors.topics import (
    NO_BROKER,
    absence,
    cleanup_policy,
    require_compacted,
    topic_table,
)
from tamiz.detect.detector import Detector
from tamiz.detect.registry import served_model
from tamiz.errors import ServiceError, TamizError
from tamiz.events.reading import RecordReader
from tamiz.ops.findings import FAILED, NOTE, OK, WARNING, Finding, sentence
from tamiz.ops.init import WITHOUT_KAFKA
from tamiz.ops.mapping_check import check_mapping
from tamiz.ops.mongo_check import check_checkpoint, check_mongo
from tamiz.ops.review_check import check_api, check_dashboard, check_notices, check_store
from tamiz.services.batches import read_all
from tamiz.settings import Settings
from tamiz.telemetry.metrics import Tally

_SAMPLED_A_PARTITION = 20
_SHORTEST_KEY = 16


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    """Each finding, with the part that it is about. Opening an old store upgrades it."""

    def run(
        part: str, check: Callable[[Settings], Iterator[Finding]]
    ) -> Generator[tuple[str, Finding], None, bool]:
        """Returns whether the part passed."""
        has_passed = True
        try:
            for finding in check(settings):
                has_passed &= finding.verdict != FAILED
                yield part, finding
        except TamizError as error:
            yield part, Finding(FAILED, str(error))
            return False
        return has_passed

    yield from run("model", _model)
    if has_kafka := (yield from run("Kafka", _kafka)):
        yield from run("messages", _messages)
    if not settings.mongo.is_wanted:
        said = "Not set, so there is no capture. It needs uri under [mongo]."
        yield "MongoDB", Finding(NOTE, said)
    elif (yield from run("MongoDB", check_mongo)):
        yield from run("fields", check_mapping)
        if has_kafka:
            yield from run("checkpoint", check_checkpoint)
    yield from run("archive", _archive)
    yield from run("store", check_store)
    yield from run("dashboard", check_dashboard)
    yield from run("API", check_api)
    yield from run("notices", check_notices)


def _model(settings: Settings) -> Iterator[Finding]:
    yield Finding(OK, f"{Detector.load(served_model(settings)).model} loads.")


def _kafka(settings: Settings) -> Iterator[Finding]:
    if not settings.kafka.bootstrap_servers:
        raise ServiceError(f"Set bootstrap_servers under [kafka]. {WITHOUT_KAFKA}")
    admin, table, faults = clients.admin(settings.kafka), topic_table(settings.topics), 0
    for topic in table:
        problem = absence(admin, topic.name)
        admin.poll(0)
        if problem == NO_BROKER:
            raise ServiceError(f"{sentence(problem)} {WITHOUT_KAFKA}")
        if problem:
            faults += 1
            yield Finding(FAILED, sentence(problem))
            continue
        policy, is_state = cleanup_policy(admin, topic.name), topic.retention_days is None
        if is_state and policy is None:
            yield Finding(NOTE, f"The broker will not say whether {topic.name} is compacted.")
        elif is_state:
            require_compacted(settings.kafka, topic.name)
        elif "compact" in (policy or ""):
            yield Finding(
                WARNING,
                f"{topic.name} is compacted, so an edit can erase a message before it is read. "
                "Set its cleanup.policy to delete.",
            )
    if not faults:
        yield Finding(OK, f"{settings.kafka.bootstrap_servers} has the {len(table)} topics.")


def _messages(settings: Settings) -> Iterator[Finding]:
    topic, tally = settings.topics.messages, Tally()
    if not (records := TopicReader(settings.kafka, topic).newest(_SAMPLED_A_PARTITION)):
        yield Finding(NOTE, f"{topic} is empty.")
        return
    with lookups_on_demand(settings) as look_up:
        _, messages, failures = read_all(RecordReader(settings, look_up).read, records, tally)
    tally.counts["readable"] = len(messages)
    yield Finding(OK if messages else WARNING, f"Of the newest {len(records)} on {topic}: {tally}.")
    for reason, count in Counter(str(error) for _, error in failures).most_common(3):
        fix = "Mend the producer, or map its names under [fields]; then run `tamiz dead --resend`."
        yield Finding(WARNING if messages else FAILED, f"In {count}, {reason}. {fix}")


def _archive(settings: Settings) -> Iterator[Finding]:
    if not settings.archive.is_wanted:
        yield Finding(
            NOTE, "Not set, so `tamiz run` keeps none. It needs pseudonym_key under [archive]."
        )
        return
    if len(settings.archive.secret()) < _SHORTEST_KEY:
        yield Finding(
            WARNING, "pseudonym_key is short enough to guess. Use `openssl rand -hex 32`."
        )
    try:
        open_folders(settings.archive).try_out()
    except OSError as error:
        raise ServiceError(sentence(trouble(error))) from error
    yield Finding(OK, "Files can be written there.")
