"""The API under wrk: beside empty endpoints and a peer, beside long texts, and overloaded."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import psutil

from measuring import CORES, one_core
from tamiz import Detector
from tamiz.lab.written_rows import training_examples
from tamiz.ops.processes import child, free_port
from tamiz.review import keys
from tamiz.review.store import Store
from tamiz.settings import Store as StoreSettings

_ROUNDS, _SECONDS, _CONNECTIONS = 3, 2, 64
_SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  local headers = {["Content-Type"] = "application/json", Authorization = "Bearer " .. arguments[2]}
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, headers, body)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("RESULT %d %d %d %d %d %d", summary.requests, summary.duration, errors.status,
    errors.connect + errors.read + errors.write, latency:percentile(50), latency:percentile(99)))
end
"""


class Server(NamedTuple):
    url: str
    process: psutil.Process
    folder: Path
    key: str


class Run(NamedTuple):
    rate: float  # of those that were scored
    refused: float
    cpu_us: float  # of the server, for each request
    median_ms: float
    p99_ms: float


def api(_: Detector, __: Path) -> None:
    texts = _texts()
    with TemporaryDirectory() as name:
        with closing(Store(StoreSettings(url=f"{name}/tamiz.db"))) as store:
            key = keys.add(store, "benchmark", keys.Key("wrk", rate=1_000_000))[1]
        folder, tamiz = Path(name), ["-m", "tamiz", "api", "--model"]
        (folder / "bodies.lua").write_text(_SCRIPT)
        with (
            web_service(folder, key, *tamiz, "fast", "--port") as ours,
            web_service(
                folder, key, str(Path(__file__).with_name("api_peers.py").resolve())
            ) as peers,
        ):
            _side_by_side(ours, peers, texts)
        with web_service(folder, key, *tamiz, "default", "--port") as ours:
            _second_opinion(ours, texts)


def _texts() -> list[str]:
    """Model-labelled messages of 40 to 80 characters, of which 5% are offensive."""
    rows = [row for language in ("es", "ca", "en") for row in training_examples(language)]
    rows = [row for row in rows if 40 <= len(row.text) <= 80]
    calm, rude = ([row.text for row in rows if row.truth.get("score") == is_] for is_ in (0, 1))
    return Random(0).sample(Random(0).sample(calm, 1_900) + Random(0).sample(rude, 100), 2_000)


def _side_by_side(ours: Server, peers: Server, texts: list[str]) -> None:
    plain = [{"text": text} for text in texts]
    comments = [{"comment": body, "requestedAttributes": {"TOXICITY": {}}} for body in plain]
    sides = {
        "/v1/score": (ours, "/v1/score", plain),
        "an empty FastAPI route": (peers, "/fastapi", plain),
        "an empty ASGI function": (peers, "/", plain),
        "alt-profanity-check": (peers, "/peer", plain),
        "/v1/moderations": (ours, "/v1/moderations", [{"input": text} for text in texts]),
        "comments:analyze": (ours, "/v1alpha1/comments:analyze", comments),
    }
    for server, path, bodies in sides.values():  # The first call may load something.
        url = f"{server.url}{path}?key={server.key}"
        httpx.post(url, json=bodies[0], timeout=60, trust_env=False).raise_for_status()
    for connections, names in ((_CONNECTIONS, list(sides)), (1, list(sides)[:4])):
        rounds = [[_wrk(*sides[name], connections) for name in names] for _ in range(_ROUNDS)]
        runs = [Run(*map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]
        for name, run in zip(names, runs, strict=True):
            ratios = f"{runs[0].rate / run.rate:.2f}, by CPU {run.cpu_us / runs[0].cpu_us:.2f}"
            print(f"fast, {connections} at once, {name}: {_described(run)}; ratio {ratios}")


def _second_opinion(ours: Server, texts: list[str]) -> None:
    short = ours, "/v1/score", [{"text": text} for text in texts]
    long = ours, "/v1/score", [{"text": " ".join(texts)[:50_000]}]
    print(f"default, {_CONNECTIONS} at once: {_described(_wrk(*short, _CONNECTIONS, 4))}")
    print(f"default, 1 at once: {_described(_wrk(*short, 1, 4))}")
    with ThreadPoolExecutor(1) as thread:
        beside = thread.submit(_wrk, *long, 4, 4)
        print(f"default, 1 at once beside long texts: {_described(_wrk(*short, 1, 4))}")
    print(f"default, those texts of 50,000 characters: {_described(beside.result())}")
    for name, load, connections in (("short", short, 900), ("long", long, 100)):
        sizes = []
        for _ in range(3):
            run = _wrk(*load, connections, 4)
            sizes.append(f"{ours.process.memory_info().rss / 1e6:.0f}")
        print(f"default, {connections} {name} at once: {_described(run)}; MB: {', '.join(sizes)}")


def _described(run: Run) -> str:
    times = f"{run.median_ms:.2f} ms, p99 {run.p99_ms:.2f} ms"
    rates = f"{run.rate:,.0f}/s and {run.refused:,.0f}/s refused"
    return f"{rates}, {run.cpu_us:,.0f} µs of CPU each, {times}"


@contextmanager
def web_service(folder: Path, key: str, *arguments: str) -> Iterator[Server]:
    """On one core. Its last argument is its port."""
    port, environment = free_port(), {n: v for n, v in os.environ.items() if "TAMIZ_" not in n}
    command, url = [sys.executable, *arguments, str(port)], f"http://127.0.0.1:{port}"
    with one_core(), child(command, folder / f"{port}.log", environment) as started:
        while not started.why_ended():
            with suppress(httpx.TransportError):
                httpx.get(url, trust_env=False)
                break
            time.sleep(0.1)
        else:
            raise RuntimeError(started.why_ended())
        yield Server(url, psutil.Process(started.process.pid), folder, key)


def _wrk(
    server: Server, path: str, bodies: Sequence[object], connections: int, seconds: int = _SECONDS
) -> Run:
    (file := server.folder / f"{id(bodies)}.jsonl").write_text("\n".join(map(json.dumps, bodies)))
    options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout=60", "-s", "bodies.lua"]
    before = sum(server.process.cpu_times()[:2])
    with one_core(CORES[0]):
        command = ["wrk", *options, server.url + path, "--", file.name, server.key]
        said = subprocess.check_output(command, cwd=server.folder, text=True)
    spent = sum(server.process.cpu_times()[:2]) - before
    count, microseconds, refused, broken, *times = map(int, said.partition("RESULT")[2].split())
    if broken:
        raise RuntimeError(f"{broken} connections failed:\n{said}")
    rates = (number / microseconds * 1e6 for number in (count - refused, refused))
    return Run(*rates, spent / count * 1e6, *(taken / 1e3 for taken in times))
