"""Topic-to-topic throughput of a process on one core, with the broker on another."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson
import psutil
from confluent_kafka import TopicPartition

from tamiz.connectors import clients
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.topics import topic_table
from tamiz.events.records import Record
from tamiz.ops.embedded_broker import EmbeddedBroker
from tamiz.ops.processes import child
from tamiz.settings import Kafka, Topics

_TOPICS = Topics()
_PARTITIONS = 48  # The embedded broker keeps 5 MiB a partition.
_WARM_UP_SHARE = 0.1
_GIVE_UP_S = 180


class Throughput(NamedTuple):
    messages_per_second: float
    peak_megabytes: float


def throughput(contestant: str, texts: Sequence[str], outputs: int) -> Throughput:
    """Time a backlog from its first tenth of output to its last record. All of it must arrive."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[0]})
    topics = [topic._replace(partitions=_PARTITIONS) for topic in topic_table(_TOPICS)]
    try:
        with closing(EmbeddedBroker(topics)) as broker, TemporaryDirectory() as folder:
            kafka = Kafka(bootstrap_servers=broker.address)
            with closing(KafkaSink(kafka)) as sink:
                sink.write([_record(number, text) for number, text in enumerate(texts)])
            command = ["taskset", "-c", str(cores[-1]), *_command(contestant, broker.address)]
            with child(command, Path(folder) / f"{contestant}.log") as running:
                process = psutil.Process(running.process.pid)
                rate, peak = _watch(kafka, outputs, process)
    finally:
        os.sched_setaffinity(0, cores)
    return Throughput(rate * len(texts) / outputs, peak / 1e6)


def _command(contestant: str, broker: str) -> list[str]:
    if contestant in ("fast", "default"):
        arguments = ["-m", "tamiz", "worker", "--model", contestant, "--bootstrap-servers", broker]
    else:
        script = str(Path(__file__).with_name("passthrough.py"))
        arguments = [script, contestant, broker, _TOPICS.messages, _TOPICS.flags]
    return [sys.executable, *arguments]


def _record(number: int, text: str) -> Record:
    message = {
        "id": f"m{number}",
        "text": text,
        "community": "institut-mar",
        "chat": "3B",
        "author": f"u{number % 500}",
        "sent_at": "2027-01-02T09:30:00Z",
        "visibility": "public",
    }
    return Record(_TOPICS.messages, message["id"].encode(), orjson.dumps(message))


def _watch(kafka: Kafka, outputs: int, process: psutil.Process) -> tuple[float, int]:
    ends = [TopicPartition(_TOPICS.flags, number) for number in range(_PARTITIONS)]
    deadline, start, peak = time.monotonic() + _GIVE_UP_S, None, 0
    with closing(clients.consumer(kafka, "benchmark")) as watcher:
        while time.monotonic() < deadline:
            written = sum(watcher.get_watermark_offsets(end, 5)[1] for end in ends)
            now, peak = time.monotonic(), max(peak, process.memory_info().rss)
            if start is None and written >= outputs * _WARM_UP_SHARE:
                start = now, written
            elif start and written >= outputs:
                return (outputs - start[1]) / (now - start[0]), peak
            time.sleep(0.01)
    raise TimeoutError(f"only {written} of {outputs} records arrived")
