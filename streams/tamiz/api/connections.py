"""uvicorn's fast HTTP parser, with the limits that it lacks."""

import asyncio
from http import HTTPStatus

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tamiz.api.limits import LARGEST_HEAD, MOST_CONNECTIONS

ON_CLOSE = "on_close"  # in a request's state: what to call if its client leaves


class Connection(HttpToolsProtocol):
    """The timer for an idle connection runs on until a whole request has come."""

    _unparsed = 0  # bytes since the last end of headers, or piece of a body

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MOST_CONNECTIONS:
            return self._refuse(HTTPStatus.SERVICE_UNAVAILABLE)
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )
        return None

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._unset_keepalive_if_required()  # or a reset one would stay in memory until it fires
        if self.cycle and (abandon := self.cycle.scope["state"].pop(ON_CLOSE, None)):
            abandon()

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._refuse(HTTPStatus.BAD_REQUEST)
        if self._unparsed > LARGEST_HEAD:
            self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade() and not self.cycle.response_complete:
            self._unset_keepalive_if_required()
            super().on_message_complete()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2, and the parser would take its body for that."""
        if (method := self.parser.get_method()) == b"CONNECT":
            return self._refuse(HTTPStatus.METHOD_NOT_ALLOWED)
        lines = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        head = b"\r\n".join([b"%b %b HTTP/1.1" % (method, self.url), *lines])
        self.parser = httptools.HttpRequestParser(self)
        return self.data_received(head + b"\r\n\r\n" + rest)

    def _refuse(self, status: HTTPStatus) -> None:
        """Before there is an address, and so a dialect, to go by."""
        if not self.transport.is_closing():
            head = f"HTTP/1.1 {status} {status.phrase}\r\nconnection: close\r\ncontent-length: 0"
            self.transport.write(f"{head}\r\n\r\n".encode())
            self.transport.close()
