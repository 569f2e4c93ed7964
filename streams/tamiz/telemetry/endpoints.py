"""`/healthz`, `/readyz` and `/metrics`."""

import errno
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any, NamedTuple

from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.registry import Collector

from tamiz.errors import SettingsError
from tamiz.settings import Monitoring
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log

FIRST_PORTS = {
    "run": 9700,
    "capture": 9710,
    "archive": 9720,
    "worker": 9730,
    "dashboard": 9740,
    "notify": 9750,
    "intake": 9760,
    "api": 9770,
}

_PORTS_A_SERVICE = 10
_TEXT = "text/plain; charset=utf-8"


class Vitals(NamedTuple):
    """Each check gives what is wrong, which may be nothing."""

    unhealthy: Callable[[], list[str]]
    unready: Callable[[], list[str]]
    metrics: Collector


def own_vitals(settings: Monitoring) -> Vitals:
    def stalled() -> list[str]:
        still = health.still_for()
        return [f"stalled for {still:.0f} s"] if still > settings.stall_seconds else []

    return Vitals(stalled, lambda: stalled() + health.unready_because(), REGISTRY)


@contextmanager
def endpoints(service: str, settings: Monitoring, vitals: Vitals) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, kind, body = _answer(self.path.partition("?")[0], vitals)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any, **__: Any) -> None:
            """A probe every few seconds is no news."""

    with _listening(service, settings, Handler) as server:
        Thread(target=server.serve_forever, args=[0.1], name="endpoints", daemon=True).start()
        port = server.server_address[1]
        facts = {"facts": {"port": port}}
        log.info("/healthz, /readyz and /metrics are at %s:%d", settings.host, port, extra=facts)
        try:
            yield
        finally:
            server.shutdown()


def _answer(path: str, vitals: Vitals) -> tuple[HTTPStatus, str, bytes]:
    if path == "/metrics":
        return HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(vitals.metrics)
    if check := {"/healthz": vitals.unhealthy, "/readyz": vitals.unready}.get(path):
        faults = check()
        status = HTTPStatus.SERVICE_UNAVAILABLE if faults else HTTPStatus.OK
        return status, _TEXT, "\n".join([*(faults or ["ok"]), ""]).encode()
    return HTTPStatus.NOT_FOUND, _TEXT, b"Try /healthz, /readyz or /metrics.\n"


def _listening(
    service: str, settings: Monitoring, handler: type[BaseHTTPRequestHandler]
) -> ThreadingTCPServer:
    """On the port that is set, or else on the service's first free one, or else on any."""

    class Server(ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

        def handle_error(self, *_: Any, **__: Any) -> None:
            log.debug("A monitoring request failed.", exc_info=True)

    usual = range(FIRST_PORTS[service], FIRST_PORTS[service] + _PORTS_A_SERVICE)
    for port in [*usual, 0] if settings.port is None else [settings.port]:
        try:
            return Server((settings.host, port), handler)
        except OSError as error:
            cause = error.strerror
            if error.errno != errno.EADDRINUSE:
                break
    raise SettingsError(
        f"Cannot listen on {settings.host}:{port}: {cause}. Change host or port under [monitoring]."
    )
