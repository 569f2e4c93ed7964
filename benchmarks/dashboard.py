"""The dashboard with few flags and with many, and its intake while someone is reading it."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import median

import httpx
import psutil
from sqlalchemy import case

from streaming import TOPICS, rig
from tamiz import Detector
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.events.flag import Flag, decide
from tamiz.events.records import keyed_by_id
from tamiz.events.values import iso_time
from tamiz.lab.corpora import read_corpus
from tamiz.ops.processes import free_port
from tamiz.review import accounts
from tamiz.review.store import Store, counter
from tamiz.review.tables import CONFIRMED, OPEN, WRONG, cases
from tamiz.settings import Store as StoreSettings

_FEW, _MANY, _A_BACKLOG = 10_000, int(os.environ.get("TAMIZ_BENCHMARK_FLAGS", 1_000_000)), 110_000
_COMMUNITIES, _CHATS, _AUTHORS, _DAYS = 300, 6, 50_000, 90
_ROUNDS = 15
PASSWORD = "only for a benchmark"
_PAGES = {
    "queue": "/",
    "every state": "/?state=all",
    "one community": "/?community=school-3",
    "one chat, by confidence": "/?community=school-0&chat=room-0-1&sort=score",
    "a label, last week": "/?label=sexual_harassment&period=week&state=all",
    "by author": "/?sort=author&state=all",
    "confirmed, by text": "/?sort=text&state=confirmed",
    "overview, last month": "/overview",
    "overview, all time": "/overview?period=all",
    "search, rare word": "/?q=ornitorrinco&state=all",
    "search, an insult": "/?q=imbécil&state=all",
    "search, two words": "/?q=puta+madre&state=all",
    "search, the commonest word": "/?q=que&state=all",
}


def dashboard(detector: Detector, corpora: Path) -> None:
    """TAMIZ_BENCHMARK_STORE may name an empty PostgreSQL database."""
    flags = _flags(detector, corpora)
    with rig(48) as own:
        url, port = os.environ.get("TAMIZ_BENCHMARK_STORE") or str(own.folder / "db"), free_port()
        with closing(Store(StoreSettings(url=url))) as store, closing(KafkaSink(own.kafka)) as sink:
            accounts.add(store, "", accounts.Account("admin", "admin"), PASSWORD)
            settings = {"STORE__URL": url, "DASHBOARD__PORT": str(port)}
            service = own.start("dashboard", pinned=False, **settings)
            while "Reading " not in service.log() or "dashboard is at" not in service.log():
                assert not service.why_ended(), service.log()
                time.sleep(0.2)
            browser = signed_in(port)
            _fill(store, sink, browser, flags, _FEW)
            few = _timed(store, browser)
            rates, waits = _fill(store, sink, browser, flags, _MANY)
            many = _timed(store, browser)
            memory = psutil.Process(service.process.pid).memory_info().rss / 1e6
    for name in _PAGES:
        print(
            f"{name}: {few[name]:.0f} ms, {many[name]:.0f} ms; ratio {many[name] / few[name]:.1f}"
        )
    print(f"intake: {median(rates):,.0f}/s, and {rates[-1]:,.0f}/s for the last backlog")
    slow = sorted(waits)[len(waits) * 95 // 100]
    print(f"queue meanwhile: {median(waits):.0f} ms, p95 {slow:.0f} ms; {memory:.0f} MB")


def _flags(detector: Detector, corpora: Path) -> Iterator[Flag]:
    """Real flags over and over, as new messages. A few communities and authors have most."""
    texts = [row.text for row in read_corpus("offendes", corpora) if row.split == "test"]
    messages = [{"id": "", "text": text, "revision": 1} for text in texts]
    real = decide(messages, detector.score_many(texts), {}, detector, datetime.now(UTC)).flags
    random, start = Random(0), time.time()
    while True:
        school, author = (int(n * random.random() ** 3) for n in (_COMMUNITIES, _AUTHORS))
        sent_at = datetime.fromtimestamp(start - random.random() * _DAYS * 86_400, UTC)
        yield random.choice(real) | {
            "id": random.randbytes(12).hex(),
            "community": f"school-{school}",
            "chat": f"room-{school}-{random.randrange(_CHATS)}",
            "author": f"u{author}",
            "sent_at": iso_time(sent_at),
        }


def signed_in(port: int) -> httpx.Client:
    browser = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
    (token,) = re.findall(r'name="csrf" value="(\w+)"', browser.get("/sign-in").text)
    browser.post("/sign-in", data={"csrf": token, "name": "admin", "password": PASSWORD})
    return browser


def _fill(
    store: Store, sink: KafkaSink, browser: httpx.Client, flags: Iterator[Flag], total: int
) -> tuple[list[float], list[float]]:
    """The rate of each backlog, and what the queue took when asked twice a second."""

    def filed() -> int:
        with store.reading() as connection:
            return counter(connection, "case") or 0

    rates, waits = [], []
    while (before := filed()) < total:
        records = [
            keyed_by_id(TOPICS.flags, next(flags)) for _ in range(min(_A_BACKLOG, total - before))
        ]
        start = due = time.perf_counter()
        sink.write(records)
        while filed() < before + len(records):
            if time.perf_counter() > due:
                waits.append(_milliseconds(browser, "/"))
                due = time.perf_counter() + 0.5
            time.sleep(0.05)
        rates.append(len(records) / (time.perf_counter() - start))
    return rates, waits


def _timed(store: Store, browser: httpx.Client) -> dict[str, float]:
    with store.writing() as writing:  # Half are confirmed, and a quarter were wrong.
        state = case({0: OPEN, 1: WRONG}, value=cases.c.id % 4, else_=CONFIRMED)
        waited = case({0: None}, value=cases.c.id % 4, else_=cases.c.id * 7_919 % 86_400)
        writing.connection.execute(
            cases.update().values(state=state, waited=waited, changed=writing.change)
        )
    times: Sequence[list[float]] = [
        [_milliseconds(browser, path) for path in _PAGES.values()] for _ in range(_ROUNDS + 1)
    ]
    return dict(zip(_PAGES, map(median, zip(*times[1:], strict=True)), strict=True))


def _milliseconds(browser: httpx.Client, path: str) -> float:
    start = time.perf_counter()
    browser.get(path).raise_for_status()
    return (time.perf_counter() - start) * 1_000
