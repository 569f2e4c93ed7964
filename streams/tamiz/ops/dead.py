"""`tamiz dead`: the dead letters, and sending again those that can be read now."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import cache, cached_property
from typing import Any, NamedTuple

from bson import json_util
from confluent_kafka import Message as KafkaRecord

from tamiz.connectors.change_query import stored_now
from tamiz.connectors.compacted import erasure_table
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.mongo import Database
from tamiz.connectors.topic_range import Period, TopicReader, moment_at
from tamiz.events.dead_letters import COLLECTION, CONNECT, DOCUMENT, REASON, REVISION, WITHHELD
from tamiz.events.mapping import FieldMapping
from tamiz.events.message import ERASED, Message, Skip, tidied
from tamiz.events.reading import RecordReader
from tamiz.events.records import UnreadableError, keyed_by_id
from tamiz.events.values import iso_time
from tamiz.services.batches import headers_of, stamp_of
from tamiz.settings import Settings

RESENT = "resent"
_GONE = Skip("the original is gone")
_RECORDS_A_WRITE = 500


class Letter(NamedTuple):
    record: KafkaRecord
    headers: dict[str, str]

    @property
    def reason(self) -> str:
        return self.headers.get(REASON, "no reason given")

    @property
    def position(self) -> tuple[str, int, int] | None:
        try:
            topic, *numbers = (self.headers[CONNECT + n] for n in ("topic", "partition", "offset"))
            return topic, int(numbers[0]), int(numbers[1])
        except (KeyError, ValueError):
            return None

    @property
    def origin(self) -> str:
        if position := self.position:
            return ":".join(map(str, position))
        return f"{self.headers.get(COLLECTION, 'unknown')}:{self.headers.get(DOCUMENT, '')}"

    def summary(self) -> dict[str, Any]:
        return {
            "at": iso_time(moment_at(self.record.timestamp()[1])),
            "origin": self.origin,
            "reason": self.reason,
            "withheld": self.headers.get(WITHHELD),
        }


def letters(settings: Settings, period: Period, containing: str = "") -> Iterator[Letter]:
    """One for each original, though a crash may have made two."""
    settings.require("kafka.bootstrap_servers")
    seen = set()
    for batch in TopicReader(settings.kafka, settings.topics.dead).batches(period):
        for record in batch:
            headers = {
                name: value.decode(errors="replace") if isinstance(value, bytes) else value or ""
                for name, value in headers_of(record).items()
            }
            letter = Letter(record, headers)
            identity = letter.origin, headers.get(REVISION)
            if (
                identity not in seen
                and containing.lower() in f"{letter.origin} {letter.reason}".lower()
            ):
                seen.add(identity)
                yield letter


def resend(settings: Settings, chosen: Iterator[Letter]) -> Counter[str]:
    """Returns how many were resent, and how many were not for each reason.

    Each goes as a Message with its first revision, so it cannot pass for newer than a later edit.
    """
    outcomes, records = Counter[str](), []
    with ExitStack() as stack:
        sink = stack.enter_context(closing(KafkaSink(settings.kafka)))
        originals, erasures = _Originals(settings, stack), erasure_table(settings).now()
        for letter in chosen:
            try:
                message = originals.read(letter)
            except UnreadableError as error:
                outcomes[f"still unreadable: {error}"] += 1
                continue
            if isinstance(message, Skip):
                outcomes[f"skipped: {message}"] += 1
                continue
            if erasures.cover(message, stamp_of(letter.record)):
                outcomes[f"skipped: {ERASED}"] += 1
                continue
            outcomes[RESENT] += 1
            records.append(keyed_by_id(settings.topics.messages, tidied(message)))
            if len(records) == _RECORDS_A_WRITE:
                sink.write(records)
                records.clear()
        sink.write(records)
    return outcomes


class _Kept(NamedTuple):
    """An original that its dead letter carries."""

    letter: KafkaRecord
    at: int

    def key(self) -> bytes | None:
        return self.letter.key()

    def value(self) -> bytes | None:
        return self.letter.value()

    def offset(self) -> int:
        return self.at


class _Originals:
    """Reads them with today's settings."""

    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        self._settings, self._stack = settings, stack
        self._look_up = stack.enter_context(lookups_on_demand(settings))
        self._reader = RecordReader(settings, self._look_up)
        self._fetcher: Callable[[str], Callable[[int, int], KafkaRecord | None]] = cache(
            lambda topic: stack.enter_context(TopicReader(settings.kafka, topic).fetching())
        )

    def read(self, letter: Letter) -> Message | Skip:
        if (position := letter.position) is None:
            return self._from_mongo(letter.headers)
        topic, partition, offset = position
        self._reader.forget()  # Dead letters are not all of a document's changes.
        if WITHHELD not in letter.headers:
            return self._reader.read(_Kept(letter.record, offset))
        original = self._fetcher(topic)(partition, offset)
        return _GONE if original is None else self._reader.read(original)

    @cached_property
    def _mongo(self) -> tuple[Database, FieldMapping]:
        settings = self._settings
        settings.require("mongo.uri", "mongo.database", "mongo.collection")
        database = self._stack.enter_context(closing(Database(settings.mongo)))
        return database, FieldMapping(settings.fields, settings.privacy, self._look_up)

    def _from_mongo(self, headers: dict[str, str]) -> Message | Skip:
        try:
            key, revision = json_util.loads(headers[DOCUMENT]), int(headers[REVISION])
        except (KeyError, ValueError):
            return Skip("it does not say where its original is")
        database, mapping = self._mongo
        if headers.get(COLLECTION) != database.name:
            return Skip("it is from another collection than [mongo] names")
        document = database.retrying(lambda: stored_now(database, mapping, key))
        message = mapping.to_message(document) if document else _GONE
        return message if isinstance(message, Skip) else message | {"revision": revision}
