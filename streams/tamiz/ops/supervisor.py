"""Keeping several services running on one machine, behind one set of endpoints."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from threading import Event

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from tamiz.errors import ServiceError
from tamiz.ops.processes import end, free_port, spawn
from tamiz.settings import Monitoring
from tamiz.telemetry.endpoints import Vitals, endpoints
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log

_LOOK_EVERY_S, _PROBE_EVERY_S, _ANSWER_S = 0.1, 5, 2
_STEADY_AFTER_S, _LONGEST_PAUSE_S = 60, 60
_HOPELESS_AFTER = 3  # quick failures in a row
GRACE_S = 25  # under the 30 s that the compose file and the systemd unit give


class _Service:
    def __init__(self, name: str, command: str, environment: Mapping[str, str]) -> None:
        self.name, self._command, self._environment = name, command, environment
        self.process: subprocess.Popen[bytes] | None = None
        self.failures = self.restarts = self._port = 0
        self._started_at = self._start_at = self._probed_at = self._answered_at = 0.0

    def tend(self, stall_seconds: float) -> None:
        now = time.monotonic()
        if self.process is None:
            if now >= self._start_at:
                self._start()
        elif (status := self.process.poll()) is not None:
            self.failures = 1 if now - self._started_at > _STEADY_AFTER_S else self.failures + 1
            pause = min(2 ** (self.failures - 1), _LONGEST_PAUSE_S)
            log.error("%s ended with status %d; it starts again in %d s.", self.name, status, pause)
            self.process, self._start_at, self.restarts = None, now + pause, self.restarts + 1
        elif now - self._probed_at > min(_PROBE_EVERY_S, stall_seconds):
            self._probed_at, answer = now, self.ask("/healthz")
            self.failures = 0 if now - self._started_at > _STEADY_AFTER_S else self.failures
            is_silent = self._answered_at and now - self._answered_at > stall_seconds
            if is_silent or (answer and answer[0] != HTTPStatus.OK):
                log.error("%s has stalled, and is killed. Nothing is lost.", self.name)
                self.process.kill()

    def ask(self, path: str) -> tuple[int, str] | None:
        if self.process is not None:
            connection = HTTPConnection("127.0.0.1", self._port, timeout=_ANSWER_S)
            with suppress(OSError, HTTPException), closing(connection):
                connection.request("GET", path)
                answer, self._answered_at = connection.getresponse(), time.monotonic()
                return answer.status, answer.read().decode()
        return None

    def _start(self) -> None:
        self._port, self._started_at, self._answered_at = free_port(), time.monotonic(), 0
        listening = {
            "TAMIZ_MONITORING__HOST": "127.0.0.1",
            "TAMIZ_MONITORING__PORT": str(self._port),
        }
        # -P, so that a folder named tamiz beside the config is not taken for the package.
        command = [sys.executable, "-P", "-m", "tamiz", self._command]
        self.process = spawn(command, {**os.environ, **self._environment, **listening})


class _Together(Collector):
    def __init__(self, services: Sequence[_Service], own: str | None) -> None:
        """`own` names this process, if it has work of its own."""
        self._services, self._own = services, own

    def unhealthy(self) -> list[str]:
        return [f"{s.name}: keeps failing" for s in self._services if s.failures >= _HOPELESS_AFTER]

    def unready(self) -> list[str]:
        answers = ((s.name, s.ask("/readyz") or (0, "not running")) for s in self._services)
        faults = [
            f"{n}: {said.strip()}" for n, (status, said) in answers if status != HTTPStatus.OK
        ]
        return faults + (health.unready_because() if self._own else [])

    def collect(self) -> Iterator[Metric]:
        restarts = CounterMetricFamily("tamiz_restarts", "Since the start.", labels=["process"])
        families: dict[str, Metric] = {restarts.name: restarts}
        texts = {self._own: generate_latest().decode()} if self._own else {}
        for service in self._services:
            restarts.add_metric([service.name], service.restarts)
            _, texts[service.name] = service.ask("/metrics") or (0, "")
        for name, text in texts.items():
            for family in text_string_to_metric_families(text):
                samples = [s._replace(labels=s.labels | {"process": name}) for s in family.samples]
                family.samples = []
                families.setdefault(family.name, family).samples += samples
        yield from families.values()


def supervise(
    name: str,
    commands: Sequence[str],
    environment: Mapping[str, str],
    monitoring: Monitoring,
    stop: Event,
    has_own_work: bool = False,
) -> None:
    """Run `tamiz COMMAND` for each until stopped. One that keeps failing stops no other."""
    services = [
        _Service(f"{command}-{commands[:at].count(command) + 1}", command, environment)
        for at, command in enumerate(commands)
    ]
    together = _Together(services, name if has_own_work else None)
    with endpoints(name, monitoring, Vitals(together.unhealthy, together.unready, together)):
        try:
            while not stop.wait(_LOOK_EVERY_S):
                for service in services:
                    service.tend(monitoring.stall_seconds)
                if len(together.unhealthy()) == len(services) and not has_own_work:
                    raise ServiceError("Every service keeps failing. Their errors are above.")
        finally:
            end([service.process for service in services if service.process], GRACE_S)
