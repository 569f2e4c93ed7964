"""The API's own web server, with endpoints that do nothing and one with alt-profanity-check."""

import sys

import orjson
import profanity_check
from fastapi import FastAPI, Response
from starlette.types import Receive, Scope, Send

from tamiz.api.server import SERVER_OPTIONS
from tamiz.services.web import NO_TELEMETRY, listening, web_server
from tamiz.settings import Api

framework = FastAPI(telemetry=NO_TELEMETRY)


@framework.post("/fastapi")
async def empty() -> Response:
    return Response(b"{}", media_type="application/json")


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"] == "/fastapi":
        return await framework(scope, receive, send)
    body = b"{}"
    if scope["path"] == "/peer":
        text = orjson.loads((await receive())["body"])["text"]
        body = orjson.dumps({"score": float(profanity_check.predict_prob([text])[0])})
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    return await send({"type": "http.response.body", "body": body})


if __name__ == "__main__":
    with (
        listening(Api(port=int(sys.argv[1])), "api") as listener,
        web_server(app, listener, 1, **SERVER_OPTIONS) as server,
    ):
        server.thread.join()
