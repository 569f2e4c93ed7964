"""The services beside their peers: throughput, latency and memory."""

import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
from pymongo import MongoClient
from pymongo.collection import Collection

from measuring import CORES, compare, heated_chat, one_core
from streaming import TOPICS, Rig, backlog, message, rig, send, throughput, timed
from tamiz import Detector
from tamiz.connectors import clients
from tamiz.ops.local_mongo import find_mongod, local_mongo
from tamiz.ops.processes import Child, free_port
from tamiz.settings import Archive, Worker

_ROUNDS = 3
_BACKLOG, _DOCUMENTS, _SOAK, _SOAK_STEP = 600_000, 200_000, 2_000_000, 100_000
_FOR_TWO, _SETTLE_S = 50_000, 10
_RATE, _RATE_FOR_S, _WARM_UP_S, _A_WRITE = 1_000, 30, 3, 5
_SLOW_MS, _SLOW_FOR_S = 3_000, 30


def _texts(corpora: Path, detector: Detector, count: int) -> list[str]:
    return list(islice(cycle(heated_chat(corpora, detector)), count))


def wait_for(service: Child, phrase: str) -> None:
    while phrase not in service.log():
        if reason := service.why_ended():
            raise RuntimeError(reason)
        time.sleep(0.05)


@contextmanager
def mongo(ready: Rig) -> Iterator[tuple[Collection[Any], dict[str, str]]]:
    """A collection, and the settings that capture it."""
    with (
        local_mongo(find_mongod(print), ready.folder, options=["--oplogSize", "1000"]) as uri,
        MongoClient[Any](uri) as client,
    ):
        source = {"MONGO__URI": uri, "MONGO__DATABASE": "chat", "MONGO__COLLECTION": "messages"}
        yield (
            client.chat.create_collection("messages"),
            source | {"FIELDS__VISIBILITY": "visibility"},
        )


def insert(collection: Collection[Any], texts: Sequence[str], first: int = 0) -> None:
    documents = [message(number, text) for number, text in enumerate(texts, first)]
    for document in documents:
        document.update(_id=document.pop("id"), sent_at=datetime.now(UTC))
    collection.insert_many(documents)


def services(detector: Detector, corpora: Path) -> None:
    texts = _texts(corpora, detector, _BACKLOG)
    flags = int(detector.score_many(texts).flagged.sum())
    rounds = [
        [
            throughput("fast", texts, flags).messages_per_second,
            throughput("quix", texts, len(texts)).messages_per_second,
            throughput("bare", texts, len(texts)).messages_per_second,
            _archiving(texts),
        ]
        for _ in range(_ROUNDS)
    ]
    worker, quix, bare, archive = map(median, zip(*rounds, strict=True))
    compare(f"worker, {flags / len(texts):.1%} flagged", worker, "Quix Streams", quix)
    compare("worker", worker, "a bare loop", bare)
    compare("archive", archive, "the worker", worker)


def two_workers(detector: Detector, corpora: Path) -> None:
    """With `default`, as with `fast` the broker needs much of the second core."""
    texts, rates = _texts(corpora, detector, _FOR_TWO), []
    for count in (1, 2):
        with rig(12) as ready:
            workers = [
                ready.start("default", pinned=False, WORKER__THREADS="1") for _ in range(count)
            ]
            for worker in workers:
                wait_for(worker, "Reading")
            time.sleep(_SETTLE_S)
            send(ready, texts)
            done = partial(ready.committed, TOPICS.messages, Worker().group_id)
            rates.append(timed(workers[0], done, len(texts)).messages_per_second)
    compare("two workers", rates[1], "one", rates[0])


def _archiving(texts: Sequence[str]) -> float:
    """From when it has its partitions until every row is in a file."""
    with backlog(texts) as ready:
        service = ready.start("archive", MONITORING__PORT=str(port := free_port()))
        wait_for(service, "Reading")
        start = time.monotonic()
        while _rows_read(port) < len(texts):
            time.sleep(0.05)
        service.process.terminate()
        while ready.committed(TOPICS.messages, Archive().group_id) < len(texts):
            time.sleep(0.01)
        return len(texts) / (time.monotonic() - start)


def _rows_read(port: int) -> float:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
    return sum(map(float, re.findall(r"(?m)^tamiz_(?:archived_total|waiting_rows) (.*)", text)))


def capture(detector: Detector, corpora: Path) -> None:
    texts, rounds = _texts(corpora, detector, _DOCUMENTS), []
    for _ in range(_ROUNDS):
        with one_core(CORES[0]), rig(12) as ready, mongo(ready) as (collection, source):
            wait_for(first := ready.start("capture", **source), "Watching")
            first.process.terminate()
            first.process.wait()
            with collection.watch() as stream:
                token = stream.resume_token
            insert(collection, texts)
            service = ready.start("capture", **source)
            ours = timed(service, lambda: ready.written(TOPICS.messages), len(texts))
            service.process.terminate()
            with one_core():
                projections = [], [{"$project": {"operationType": 1, "fullDocument": 1}}]
                bare = max(_bare_rate(collection, token, pipeline) for pipeline in projections)
            rounds.append((ours.messages_per_second, bare))
    ours, bare = map(median, zip(*rounds, strict=True))
    compare("capture", ours, "a bare pymongo loop", bare)


def _bare_rate(collection: Collection[Any], token: Any, pipeline: list[Any]) -> float:
    start = time.monotonic()
    with collection.watch(pipeline, resume_after=token) as stream:
        for _ in islice(stream, _DOCUMENTS):
            pass
    return _DOCUMENTS / (time.monotonic() - start)


def latency(detector: Detector, corpora: Path) -> None:
    texts = _texts(corpora, detector, _RATE * (_RATE_FOR_S + _WARM_UP_S))
    flagged = np.flatnonzero(detector.score_many(texts).flagged)
    measured = flagged[flagged >= _RATE * _WARM_UP_S].tolist()
    ours, bare = (
        np.percentile(_delays(name, texts, measured), [50, 99]) for name in ("fast", "bare")
    )
    print(
        f"insert to flag at {_RATE:,}/s, median and p99: {ours[0]:.0f} and {ours[1]:.0f} ms; "
        f"with no model {bare[0]:.0f} and {bare[1]:.0f} ms; ratio of p99 {ours[1] / bare[1]:.2f}"
    )


def _delays(contestant: str, texts: Sequence[str], measured: list[int]) -> list[float]:
    """In milliseconds, from when each insert was due."""
    with (
        rig(12) as ready,
        mongo(ready) as (collection, source),
        closing(clients.consumer(ready.kafka, "benchmark")) as consumer,
        ThreadPoolExecutor(1) as writer,
    ):
        consumer.assign(ready.partitions(TOPICS.flags))
        ready.start(contestant, pinned=False)
        wait_for(ready.start("capture", pinned=False, **source), "Watching")
        insert(collection, [texts[measured[0]]], first=-1)
        consumer.poll(60)
        start = time.monotonic()

        def write() -> None:
            for first in range(0, len(texts), _A_WRITE):
                time.sleep(max(start + first / _RATE - time.monotonic(), 0))
                insert(collection, texts[first : first + _A_WRITE], first)

        writer.submit(write)
        due = {f"m{n}".encode(): start + n // _A_WRITE * _A_WRITE / _RATE for n in measured}
        delays = []
        while due:
            if (key := consumer.poll(60).key()) in due:
                delays.append((time.monotonic() - due.pop(key)) * 1_000)
        return delays


def memory(detector: Detector, corpora: Path) -> None:
    texts = _texts(corpora, detector, _SOAK_STEP)
    flags = int(detector.score_many(texts).flagged.sum())
    with rig() as ready, mongo(ready) as (collection, source):
        names = "capture", "fast", "archive"
        running = [ready.start(name, pinned=False, **source) for name in names]
        wait_for(running[0], "Watching")
        processes, peaks = [psutil.Process(service.process.pid) for service in running], []

        def sample() -> list[float]:
            time.sleep(0.1)
            return [process.memory_info().rss / 1e6 for process in processes]

        for step in range(_SOAK // _SOAK_STEP):
            insert(collection, texts, step * _SOAK_STEP)
            samples = [sample()]
            while ready.written(TOPICS.flags) < flags * (step + 1):
                samples.append(sample())
            peaks.append(np.max(samples, axis=0))
        ready.broker.control("broker_set_rtt", 1, _SLOW_MS)
        insert(collection, texts * 3, _SOAK)
        slow = np.max([sample() for _ in range(10 * _SLOW_FOR_S)], axis=0)
        ready.broker.control("broker_set_rtt", 1, 0)
        quarters = [quarter.max(axis=0) for quarter in np.split(np.array(peaks), 4)]
        for name, *figures in zip(names, *quarters, slow, strict=True):
            shown = [f"{figure:.0f}" for figure in figures]
            print(f"{name}, MB in each quarter of {_SOAK:,}, then with a slow broker:", *shown)
