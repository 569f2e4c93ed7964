"""`tamiz doctor`: checks each connection and setting against the real thing, and names each fix."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from tamiz.archive.folders import open_folders, trouble
from tamiz.connectors import clients
from tamiz.connectors.change_query import ENDINGS, resumable
from tamiz.connectors.checkpoint import Checkpoint
from tamiz.connectors.compacted import saved_rows
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.mongo import Database, HistoryLostError
from tamiz.connectors.mongo_source import gone, recovery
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
from tamiz.errors import ServiceError, TamizError, suggest
from tamiz.events.reading import RecordReader
from tamiz.ops.findings import FAILED, NOTE, OK, WARNING, Finding
from tamiz.ops.mapping_check import check_mapping
from tamiz.ops.review_check import check_api, check_notices, check_store
from tamiz.services.batches import read_all
from tamiz.services.capture import source_key
from tamiz.settings import Settings
from tamiz.telemetry.metrics import Tally

_SAMPLED_A_PARTITION = 20
_SHORTEST_KEY = 16


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    """Each finding, with the part that it is about. It changes nothing."""
    passed: set[str] = set()

    def run(
        part: str, check: Callable[[Settings], Iterator[Finding]]
    ) -> Iterator[tuple[str, Finding]]:
        verdicts = set()
        try:
            for finding in check(settings):
                verdicts.add(finding.verdict)
                yield part, finding
        except TamizError as error:
            yield part, Finding(FAILED, str(error))
        else:
            passed.update([part] * (FAILED not in verdicts))

    yield from run("model", _model)
    yield from run("Kafka", _kafka)
    if "Kafka" in passed:
        yield from run("messages", _messages)
    if settings.mongo.uri or settings.mongo.database:
        yield from run("MongoDB", _mongo)
    else:
        yield (
            "MongoDB",
            Finding(NOTE, "Not set, so there is no capture. It needs uri under [mongo]."),
        )
    if "MongoDB" in passed:
        yield from run("fields", check_mapping)
    if {"MongoDB", "Kafka"} <= passed:
        yield from run("checkpoint", _checkpoint)
    yield from run("archive", _archive)
    yield from run("store", check_store)
    yield from run("API", check_api)
    yield from run("notices", check_notices)


def _model(settings: Settings) -> Iterator[Finding]:
    yield Finding(OK, f"{Detector.load(served_model(settings)).model} loads.")


def _kafka(settings: Settings) -> Iterator[Finding]:
    settings.require("kafka.bootstrap_servers")
    admin, table, faults = clients.admin(settings.kafka), topic_table(settings.topics), 0
    for topic in table:
        problem = absence(admin, topic.name)
        admin.poll(0)
        if problem:
            faults += 1
            yield Finding(FAILED, f"{problem[0].upper()}{problem[1:]}.")
            if problem == NO_BROKER:
                return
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


def _mongo(settings: Settings) -> Iterator[Finding]:
    settings.require("mongo.uri", "mongo.database", "mongo.collection")
    with closing(Database(settings.mongo)) as database:
        database.retrying(lambda: database.messages.watch().close())
        hello = database.retrying(partial(database.client.admin.command, "hello"))
        yield Finding(
            OK, f"The replica set {hello.get('setName', '(sharded)')} gives change streams."
        )
        wanted = {"collection under [mongo]": database.messages.name}
        wanted |= {
            f"[fields.lookups.{n}]": to.collection for n, to in settings.fields.lookups.items()
        }
        names = database.retrying(database.messages.database.list_collection_names)
        for setting, name in wanted.items():
            if name not in names:
                hint = suggest(name, names) if names else "That database is empty or misnamed."
                yield Finding(
                    FAILED,
                    f"{settings.mongo.database} has no collection {name}; see {setting}. {hint}",
                )


def _checkpoint(settings: Settings) -> Iterator[Finding]:
    saved = saved_rows(settings.kafka, settings.topics.capture_state).get(
        source_key(settings).encode()
    )
    if saved is None:
        yield Finding(
            NOTE, "None yet. Capture starts from now; --backfill reads what is there too."
        )
        return
    if (checkpoint := Checkpoint.load(saved)) is None:
        raise ServiceError(f"It is damaged. {recovery(Checkpoint())}")

    def resume(database: Database) -> None:
        endings = [resumable({"operationType": {"$in": ENDINGS}}, checkpoint.token)]
        with database.messages.watch(
            endings, resume_after=checkpoint.token, max_await_time_ms=10
        ) as stream:
            if event := stream.try_next():
                raise gone(database, event["operationType"], checkpoint)

    with closing(Database(settings.mongo)) as database:
        try:
            database.retrying(partial(resume, database))
        except HistoryLostError as error:
            raise ServiceError(f"{error} {recovery(checkpoint)}") from None
    yield Finding(OK, "Capture can resume from it.")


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
        raise ServiceError(f"T{trouble(error)[1:]}.") from error
    yield Finding(OK, "Files can be written there.")
