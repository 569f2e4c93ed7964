"""The interfaces that stay up. Each is started once, and then given one load after another."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from api import web_service
from dashboard import PASSWORD, signed_in
from interfaces.loads import Cost, Interface, metered
from measuring import CORES, one_core
from pipeline import insert, mongo, wait_for
from streaming import TOPICS, Rig, message, rig
from tamiz import Detector
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.events.flag import decide
from tamiz.events.records import keyed_by_id
from tamiz.ops.processes import Child, free_port
from tamiz.review import accounts
from tamiz.review.store import Store, counter
from tamiz.settings import Archive, Worker
from tamiz.settings import Store as StoreSettings

_numbers = count()


def _until(service: Child, is_done: Callable[[], bool]) -> None:
    while not is_done():
        if reason := service.why_ended():
            raise RuntimeError(reason)
        time.sleep(0.05)


def _messages(texts: list[str]) -> list[dict[str, object]]:
    return [message(next(_numbers), text) for text in texts]


def _send(ready: Rig, topic: str, events: list[dict[str, object]]) -> None:
    with closing(KafkaSink(ready.kafka)) as sink:
        sink.write([keyed_by_id(topic, event) for event in events])


@contextmanager
def consumer(contestant: str) -> Iterator[Interface]:
    """The worker with a model, the archive, or the bare loop."""
    with one_core(CORES[0]), rig() as ready:
        service = ready.start(contestant, ARCHIVE__ROLL_SECONDS="3")
        group = Archive().group_id if contestant == "archive" else Worker().group_id

        def done() -> int:
            if contestant == "bare":
                return ready.written(TOPICS.flags)
            return ready.committed(TOPICS.messages, group)

        def cost(texts: list[str]) -> Cost:
            total, events = done() + len(texts), _messages(texts)
            with metered(service.process.pid) as found:
                _send(ready, TOPICS.messages, events)
                _until(service, lambda: done() >= total)
            return found[0]

        yield cost


@contextmanager
def capture(*, is_bare: bool) -> Iterator[Interface]:
    with one_core(CORES[0]), rig() as ready, mongo(ready) as (collection, source):

        def bare(texts: list[str]) -> Cost:
            with collection.watch() as stream:
                insert(collection, texts, next(_numbers) << 24)
                start = time.thread_time()
                for _ in islice(stream, len(texts)):
                    pass
                return Cost(time.thread_time() - start, 0)

        def ours(texts: list[str]) -> Cost:
            total = ready.written(TOPICS.messages) + len(texts)
            with metered(service.process.pid) as found:
                insert(collection, texts, next(_numbers) << 24)
                _until(service, lambda: ready.written(TOPICS.messages) >= total)
            return found[0]

        if not is_bare:
            wait_for(service := ready.start("capture", **source), "Watching")
        yield bare if is_bare else ours


@contextmanager
def dashboard() -> Iterator[Interface]:
    """It files each message as a flag, and then shows the queue and a search."""
    detector, now = Detector.load("fast"), datetime.now(UTC)
    insult = [message(0, "eres un inútil") | {"revision": 1}]
    [flag] = decide(insult, detector.score_many(["eres un inútil"]), {}, detector, now).flags
    with one_core(CORES[0]), rig() as ready:
        url, port = str(ready.folder / "db"), free_port()
        with closing(Store(StoreSettings(url=url))) as store:
            accounts.add(store, "", accounts.Account("admin", "admin"), PASSWORD)
            service = ready.start("dashboard", STORE__URL=url, DASHBOARD__PORT=str(port))
            wait_for(service, "dashboard is at")
            browser = signed_in(port)

            def filed() -> int:
                with store.reading() as connection:
                    return counter(connection, "case") or 0

            def cost(texts: list[str]) -> Cost:
                total = filed() + len(texts)
                flags = [flag | own | {"sent_at": now.isoformat()} for own in _messages(texts)]
                with metered(service.process.pid) as found:
                    _send(ready, TOPICS.flags, flags)
                    _until(service, lambda: filed() >= total)
                    for path in ("/", "/?q=que"):
                        browser.get(path).raise_for_status()
                return found[0]

            yield cost


@contextmanager
def api(model: str | None) -> Iterator[Interface]:
    """One text a request, on one connection. With no model, alt-profanity-check answers."""
    peer = [str(Path(__file__).parents[1] / "api_peers.py")]
    command = ["-m", "tamiz", "api", "--model", model, "--port"] if model else peer
    with (
        TemporaryDirectory() as folder,
        web_service(Path(folder), "", *command) as server,
        closing(HTTPConnection(server.url.removeprefix("http://"))) as connection,
        one_core(CORES[0]),
    ):

        def cost(texts: list[str]) -> Cost:
            with metered(server.process.pid) as found:
                for body in (orjson.dumps({"text": text}) for text in texts):
                    connection.request("POST", "/v1/score" if model else "/peer", body)
                    answer = connection.getresponse()
                    assert answer.status == 200, answer.read()
                    answer.read()
            return found[0]

        yield cost
