"""Serving HTTP on a thread, for the dashboard and the API."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from threading import Thread
from typing import Any, NamedTuple

import uvicorn
from starlette.types import ASGIApp

from tamiz.errors import ServiceError, SettingsError
from tamiz.settings import Listening

NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


class WebServer(NamedTuple):
    port: int
    thread: Thread

    def require_alive(self) -> None:
        if not self.thread.is_alive():
            raise ServiceError("The web server has stopped. Its error is above.")


def listening(settings: Listening, section: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise SettingsError(
            f"Cannot listen on {settings.host}:{settings.port}: {cause}. "
            f"Change host or port under [{section}]."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it an answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


@contextmanager
def web_server(
    app: ASGIApp, listener: socket.socket, grace_s: int, **options: Any
) -> Iterator[WebServer]:
    """The options are uvicorn's."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # An address may hold a search or a key.
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=grace_s,
        **options,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=[[listener]], name="web", daemon=True)
    port = listener.getsockname()[1]
    thread.start()
    try:
        yield WebServer(port, thread)
    finally:
        server.should_exit = True
        thread.join(2 * grace_s)
