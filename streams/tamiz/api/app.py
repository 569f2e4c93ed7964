"""The way of every call: its key, its rate, its body, its dialect's answer.

It is plain ASGI, since an empty FastAPI route costs nearly as much as a whole call with `fast`.
"""

import asyncio
from functools import cache
from http import HTTPStatus

import orjson
from prometheus_client import Counter
from starlette.types import Receive, Scope, Send

from tamiz.api.callers import Callers
from tamiz.api.connections import ON_CLOSE
from tamiz.api.desk import Desk
from tamiz.api.dialects.native import NATIVE
from tamiz.api.dialects.openai import OPENAI
from tamiz.api.dialects.perspective import PERSPECTIVE
from tamiz.api.limits import LARGEST_BODY, MOST_BODY_BYTES
from tamiz.api.operations import Json, Operation, read_body
from tamiz.api.pages import create_pages
from tamiz.api.refusals import OVERLOADED, RequestError, invalid, overloaded
from tamiz.telemetry.logs import log
from tamiz.telemetry.metrics import requests
from tamiz.vocabulary import MAY_SCORE

DIALECTS = NATIVE, PERSPECTIVE, OPENAI

_JSON = b"content-type", b"application/json"
_OK = int(HTTPStatus.OK)
_PAUSE_S = 0.2  # or clients that retry at once would leave no time for the work in hand
_SMALL_BODY = 16_384  # bytes. There is always room for one, whatever large ones are in hand.


class Api:
    def __init__(self, desk: Desk, callers: Callers) -> None:
        self.pages, self._desk, self._callers = create_pages(DIALECTS), desk, callers
        self._routes = {o.path: (dialect, o) for dialect in DIALECTS for o in dialect.operations}
        self._room = MOST_BODY_BYTES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (route := self._routes.get(scope["path"])) is None:
            return await self.pages(scope, receive, send)
        (dialect, operation), status, headers = route, _OK, [_JSON]
        is_overloaded = False
        try:
            body = orjson.dumps(await self._answer(operation, scope, receive))
        except asyncio.CancelledError:  # Nobody is left to answer.
            return None
        except Exception as error:
            refusal = error if isinstance(error, RequestError) else _fault(error)
            status, body = refusal.status, orjson.dumps(dialect.render_error(refusal))
            headers += _headers_of(refusal)
            is_overloaded = refusal.code == OVERLOADED
            del refusal  # Its traceback leads back here, and would keep the body for the collector.
        if is_overloaded:
            await asyncio.sleep(_PAUSE_S)
        _counter(operation.path, status).inc()
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    async def _answer(self, operation: Operation, scope: Scope, receive: Receive) -> Json:
        if scope["method"] != "POST":
            raise RequestError("wrong_method", "Use POST.", HTTPStatus.METHOD_NOT_ALLOWED)
        headers = dict(scope["headers"])
        caller = self._callers.identify(headers, scope["query_string"])
        caller.require(operation.right)
        caller.take_turn()
        if int(headers.get(b"content-length", 0)) > LARGEST_BODY:
            raise _too_large()
        pieces, size, has_more = [], 0, True
        try:
            while has_more:
                event = await receive()
                if (piece := event.get("body")) is None:
                    raise invalid("The connection closed before the body's end.")
                size, self._room = size + len(piece), self._room - len(piece)
                if size > LARGEST_BODY:
                    raise _too_large()
                if self._room < 0 and size > _SMALL_BODY:
                    raise overloaded()
                pieces.append(piece)
                has_more = event["more_body"]
            asked = read_body(operation.request, b"".join(pieces))
            # Under overload, clients that have given up must not keep their places in the queue.
            if operation.right == MAY_SCORE and (task := asyncio.current_task()):
                scope["state"][ON_CLOSE] = task.cancel
            return await operation.answer(self._desk, caller, asked)
        finally:
            self._room += size
            scope["state"].pop(ON_CLOSE, None)


def _too_large() -> RequestError:
    message = f"The body is over the limit of {LARGEST_BODY:,} bytes. Send fewer texts at a time."
    return RequestError("body_too_large", message, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def _fault(error: Exception) -> RequestError:
    log.error("A request failed; please report this.", exc_info=error)
    message = "Something went wrong in tamiz. Its log says where."
    return RequestError("internal_error", message, HTTPStatus.INTERNAL_SERVER_ERROR)


def _headers_of(refusal: RequestError) -> list[tuple[bytes, bytes]]:
    if refusal.retry_after:
        return [(b"retry-after", b"%d" % refusal.retry_after)]
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        return [(b"www-authenticate", b'Bearer realm="tamiz"')]
    return [(b"allow", b"POST")] if refusal.status == HTTPStatus.METHOD_NOT_ALLOWED else []


@cache
def _counter(path: str, status: int) -> Counter:
    return requests.labels(path, status)
