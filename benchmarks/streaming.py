"""Throughput of a process on one core, with the broker on another."""

import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import orjson
import psutil
from confluent_kafka import TopicPartition
from platformdirs import user_cache_path

from measuring import CORES, one_core
from tamiz.connectors import clients
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.topics import topic_table
from tamiz.events.records import Record
from tamiz.ops.embedded_broker import EmbeddedBroker
from tamiz.ops.processes import Child, child
from tamiz.settings import Kafka, Topics

TOPICS = Topics()
_QUIX = "quixstreams==3.28.1"
_WARM_UP_SHARE = 0.1
_GIVE_UP_S = 180


class Throughput(NamedTuple):
    messages_per_second: float
    peak_megabytes: float


class Rig:
    """A broker, and the processes that are started against it."""

    def __init__(self, stack: ExitStack, partitions: int) -> None:
        self._stack, self._partitions = stack, partitions
        self.folder = Path(stack.enter_context(TemporaryDirectory()))
        topics = [topic._replace(partitions=partitions) for topic in topic_table(TOPICS)]
        self.broker = stack.enter_context(closing(EmbeddedBroker(topics)))
        self.kafka = Kafka(bootstrap_servers=self.broker.address)
        self._watcher = cache(
            lambda group: stack.enter_context(closing(clients.consumer(self.kafka, group)))
        )

    def start(self, contestant: str, *, pinned: bool = True, **settings: str) -> Child:
        settings |= {"KAFKA__BOOTSTRAP_SERVERS": self.broker.address}
        settings |= {"ARCHIVE__MESSAGES": "true", "ARCHIVE__PSEUDONYM_KEY": "for a benchmark"}
        environment = os.environ | {f"TAMIZ_{name}": value for name, value in settings.items()}
        command = ["taskset", "-c", str(CORES[-1])] * pinned + self._command(contestant)
        return self._stack.enter_context(
            child(command, self.folder / f"{contestant}-{uuid4().hex[:4]}.log", environment)
        )

    def partitions(self, topic: str, offset: int = 0) -> list[TopicPartition]:
        return [TopicPartition(topic, number, offset) for number in range(self._partitions)]

    def written(self, topic: str) -> int:
        watcher = self._watcher("benchmark")
        return sum(watcher.get_watermark_offsets(p, 30)[1] for p in self.partitions(topic))

    def committed(self, topic: str, group: str) -> int:
        offsets = self._watcher(group).committed(self.partitions(topic), 30)
        return sum(max(partition.offset, 0) for partition in offsets)

    def _command(self, contestant: str) -> list[str]:
        if contestant in ("fast", "default"):
            return [sys.executable, "-m", "tamiz", "worker", "--model", contestant]
        if contestant in ("capture", "archive", "dashboard"):
            return [sys.executable, "-m", "tamiz", contestant]
        script = str(Path(__file__).with_name("passthrough.py"))
        python = _with_quix() if contestant == "quix" else sys.executable
        return [python, script, contestant, self.broker.address, TOPICS.messages, TOPICS.flags]


@contextmanager
def rig(partitions: int = 48) -> Iterator[Rig]:
    """The embedded broker keeps 5 MiB a partition, so a backlog needs many."""
    with ExitStack() as stack:
        yield Rig(stack, partitions)


def _with_quix() -> str:
    """A Python of its own, as it needs an older confluent-kafka."""
    folder = user_cache_path("tamiz") / _QUIX
    if not (complete := folder / "complete").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", _QUIX], check=True)
        complete.touch()
    return str(folder / "bin" / "python")


def message(number: int, text: str) -> dict[str, Any]:
    return {
        "id": f"m{number}",
        "text": text,
        "community": "institut-mar",
        "chat": "3B",
        "author": f"u{number % 500}",
        "sent_at": "2027-01-02T09:30:00Z",
        "visibility": "public",
    }


@contextmanager
def backlog(texts: Sequence[str]) -> Iterator[Rig]:
    with one_core(CORES[0]), rig() as ready:
        send(ready, texts)
        yield ready


def send(ready: Rig, texts: Sequence[str]) -> None:
    with closing(KafkaSink(ready.kafka)) as sink:
        messages = map(message, range(len(texts)), texts)
        sink.write([Record(TOPICS.messages, m["id"].encode(), orjson.dumps(m)) for m in messages])


def throughput(contestant: str, texts: Sequence[str], outputs: int) -> Throughput:
    with backlog(texts) as ready:
        rate, peak = timed(ready.start(contestant), lambda: ready.written(TOPICS.flags), outputs)
    return Throughput(rate * len(texts) / outputs, peak)


def timed(service: Child, count: Callable[[], int], total: int) -> Throughput:
    """From the first tenth of its output to the last record. All of it must arrive."""
    process = psutil.Process(service.process.pid)
    deadline, start, peak = time.monotonic() + _GIVE_UP_S, None, 0
    while time.monotonic() < deadline and not service.why_ended():
        done, now, peak = count(), time.monotonic(), max(peak, process.memory_info().rss)
        if start is None and done >= total * _WARM_UP_SHARE:
            start = now, done
        elif start and done >= total:
            return Throughput((done - start[1]) / (now - start[0]), peak / 1e6)
        time.sleep(0.03)
    raise TimeoutError(f"only {count()} of {total} records arrived. {service.log()[-2_000:]}")
