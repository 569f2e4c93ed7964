"""`tamiz demo`: the whole flow on one machine, with a sample chat."""

import csv
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import orjson
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from pyarrow.parquet import read_metadata
from pymongo import MongoClient

from tamiz.connectors import clients
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.topics import topic_table
from tamiz.errors import ServiceError
from tamiz.events.records import Record
from tamiz.ops.demo_dashboard import demo_dashboard
from tamiz.ops.embedded_broker import EmbeddedBroker
from tamiz.ops.local_mongo import find_mongod, local_mongo
from tamiz.ops.processes import Child, child
from tamiz.settings import Kafka, Topics, Worker
from tamiz.tables.encoding import to_json

Document = dict[str, Any]

_PACE_S, _LATER_PACE_S = 0.4, 10  # Once it has all been played, it leaves time to look around.
_READY_S = 180
_CATCH_UP_S = 15
_TOPICS = Topics()


@dataclass
class Totals:
    messages: int = 0
    private: int = 0
    flags: int = 0
    archived: int = 0


def sample_chat() -> list[Document]:
    text = files("tamiz.ops").joinpath("sample_chat.tsv").read_text("utf-8")
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def run_demo(
    model: str, seconds: float | None, say: Callable[[str], None], show: Callable[[Document], None]
) -> Totals:
    """Play the chat for so long, or until a KeyboardInterrupt, and show each flag."""
    totals = Totals()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        _Demo(stack, model, totals, say, show).play(seconds)
    return totals


class _Demo:
    def __init__(
        self,
        stack: ExitStack,
        model: str,
        totals: Totals,
        say: Callable[[str], None],
        show: Callable[[Document], None],
    ) -> None:
        self._stack, self._totals, self._show = stack, totals, show
        self._folder = Path(stack.enter_context(TemporaryDirectory(prefix="tamiz-demo-")))
        broker = stack.enter_context(closing(EmbeddedBroker(topic_table(_TOPICS))))
        self._kafka = Kafka(bootstrap_servers=broker.address)
        say(f"Kafka    {broker.address} (embedded; keeps nothing)")
        self._sending = Lock()
        self._services: dict[str, Child] = {}
        uri: str | None
        try:
            uri = stack.enter_context(local_mongo(find_mongod(say), self._folder))
        except (ServiceError, OSError) as error:
            say(f"MongoDB is not available: {error}")
            say(f"The sample chat goes straight to {_TOPICS.messages} instead.")
            uri, self._post = None, self._producing()
        else:
            say(f"MongoDB  {uri} (collection chat.messages)")
            self._post = self._inserting(uri)
        self._start("worker", f"Reading {_TOPICS.messages}", {"WORKER__MODEL": model})
        say(f"Archive  {self._folder / 'archive'} (removed when the demo ends)")
        archiving = {"ARCHIVE__PSEUDONYM_KEY": token_hex(), "ARCHIVE__ROLL_SECONDS": "1"}
        self._start("archive", f"Reading {_TOPICS.flags}", archiving)
        invitation = stack.enter_context(
            demo_dashboard(self._folder, model, self._kafka, uri, self._send)
        )
        self._start("intake", f"Reading {_TOPICS.activity}", {})

        # Never a member of the worker's group: it only reads that group's offsets, and the flags.
        self._reader = stack.enter_context(
            closing(clients.consumer(self._kafka, Worker().group_id))
        )
        self._reader.assign(_partitions(_TOPICS.flags))
        self._wait_until_ready()
        say(invitation)
        say(f"Playing a sample chat. These flags arrive on {_TOPICS.flags}; Ctrl-C stops.\n")

    def play(self, seconds: float | None) -> None:
        end = time.monotonic() + (float("inf") if seconds is None else seconds)
        with suppress(KeyboardInterrupt):
            for played, line in enumerate(cycle(chat := sample_chat())):
                if time.monotonic() >= end:
                    break
                self._send(line)
                pace = _PACE_S if played < len(chat) else _LATER_PACE_S
                for _ in self._watching(min(pace, end - time.monotonic())):
                    pass
        for _ in self._watching(_CATCH_UP_S):
            if self._is_caught_up():
                break

    def _send(self, line: Document) -> None:
        with self._sending:  # The dashboard's box sends too.
            self._totals.messages += 1
            self._totals.private += line["visibility"] != "public"
            self._post({**line, "sent_at": datetime.now(UTC)})

    def _inserting(self, uri: str) -> Callable[[Document], object]:
        database = self._stack.enter_context(MongoClient[Document](uri)).chat
        collection = database.create_collection("messages")
        source = {"MONGO__URI": uri, "MONGO__DATABASE": "chat", "MONGO__COLLECTION": "messages"}
        self._start("capture", "Watching ", source | {"FIELDS__VISIBILITY": "visibility"})
        return collection.insert_one

    def _producing(self) -> Callable[[Document], object]:
        sink = KafkaSink(self._kafka)
        self._stack.callback(sink.close)

        def post(line: Document) -> None:
            key = f"m{self._totals.messages}"
            sink.write([Record(_TOPICS.messages, key.encode(), to_json({"id": key, **line}))])

        return post

    def _start(self, service: str, says_when_ready: str, settings: dict[str, str]) -> None:
        # The user's own settings must not point the demo at a real broker or database.
        environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("TAMIZ_")}
        settings = settings | {"KAFKA__BOOTSTRAP_SERVERS": str(self._kafka.bootstrap_servers)}
        environment |= {f"TAMIZ_{key}": value for key, value in settings.items()}
        command, log = [sys.executable, "-m", "tamiz", service], self._folder / f"{service}.log"
        self._services[says_when_ready] = self._stack.enter_context(
            child(command, log, environment)
        )

    def _wait_until_ready(self) -> None:
        for _ in self._watching(_READY_S):
            if all(phrase in service.log() for phrase, service in self._services.items()):
                return
        raise ServiceError(f"The demo's services were not ready after {_READY_S} s.")

    def _watching(self, seconds: float) -> Iterator[None]:
        """Show flags for so long, yielding between polls."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for reason in filter(None, map(Child.why_ended, self._services.values())):
                raise ServiceError(f"The demo's {reason}")
            record = self._reader.poll(0.05)
            if record is not None and not record.error():
                self._totals.flags += 1
                self._show(orjson.loads(record.value() or b""))
            yield

    def _is_caught_up(self) -> bool:
        def written(topic: str) -> int:
            return sum(self._reader.get_watermark_offsets(p, 1)[1] for p in _partitions(topic))

        committed = self._reader.committed(_partitions(_TOPICS.messages), 1)
        scored = sum(max(partition.offset, 0) for partition in committed)
        public = self._totals.messages - self._totals.private
        expected = max(public, written(_TOPICS.messages))
        files = self._folder.glob("archive/*/*/*.parquet")
        self._totals.archived = sum(read_metadata(path).num_rows for path in files)
        flags = min(self._totals.flags, self._totals.archived)
        return scored >= expected and flags >= written(_TOPICS.flags)


def _partitions(name: str) -> list[TopicPartition]:
    count = next(topic.partitions for topic in topic_table(_TOPICS) if topic.name == name)
    return [TopicPartition(name, number, OFFSET_BEGINNING) for number in range(count)]
