import asyncio
import json
import socket
from contextlib import ExitStack, closing
from http.client import HTTPResponse
from itertools import product
from threading import Event
from types import SimpleNamespace

import pytest

from calling import ANALYZE, MESSAGES, MODERATIONS, SCORE, body_for
from harness import HARMLESS, INSULT, until
from tamiz.api.connections import Connection
from tamiz.api.limits import DEEPEST, LARGEST_BODY, MOST_BODY_BYTES
from tamiz.api.refusals import RequestError
from tamiz.api.scoring import Scorer
from tamiz.events.policy import BUILT_IN
from tamiz.services.web import listening, web_server
from tamiz.settings import Api

FORMS = {
    SCORE: {"code", "message", "field"},
    MODERATIONS: {"code", "message", "type", "param"},
    ANALYZE: {"code", "message", "status", "details"},
}


def head(api, *lines):
    start = [f"POST {SCORE} HTTP/1.1", "host: localhost", f"authorization: Bearer {api.key}"]
    return "\r\n".join([*start, *lines, "", ""]).encode()


def answer_on(connection):
    (answer := HTTPResponse(connection)).begin()
    return answer.status, answer.read()


@pytest.mark.parametrize("path", FORMS)
@pytest.mark.parametrize(
    ("content", "status", "said"),
    [
        (b" " * (LARGEST_BODY + 1), 413, "over the limit of 4,194,304 bytes"),
        ([b" " * 2**20] * 5, 413, "over the limit of 4,194,304 bytes"),
        (b'{"a":' + b"[" * 100_000, 400, f"nested more than {DEEPEST} levels"),
        (b'{"b":"\\ud83d","a":' + b"[" * 100_000, 400, "Send a JSON object"),
        (b'{"text": "\xf1"}', 400, "in UTF-8"),
        (b"", 400, "Send a JSON object"),
    ],
    ids=["large", "large in chunks", "deep", "deep and odd", "Latin-1", "empty"],
)
def test_each_dialect_refuses_in_its_own_form(api, path, content, status, said):
    answer = api.post(path, content=iter(content) if isinstance(content, list) else content)
    error = answer.json()["error"]
    assert (answer.status_code, error.keys(), said in error["message"]) == (
        status,
        FORMS[path],
        True,
    )
    api.ok(path, body_for(path, HARMLESS))


def test_the_stated_limits_are_the_real_ones(api):
    assert len(api.ok(SCORE, {"texts": ["a"] * 1_000})["verdicts"]) == 1_000
    assert api.post(SCORE, content=json.dumps({"text": "👋" * 50_000})).status_code == 200
    for path, name in ((SCORE, "texts"), (MODERATIONS, "input"), (MESSAGES, "messages")):
        item = {"id": 1, "text": "a"} if path == MESSAGES else "a"
        assert api.refusal(path, {name: [item] * 1_001}) == (
            400,
            f"{name} has over 1,000 items, the limit; split it.",
        )
    for levels, status in ((DEEPEST - 1, 200), (DEEPEST + 1, 400)):
        body = '{"input": "a", "x": %s}' % ("[" * levels + "]" * levels)
        assert api.post(MODERATIONS, content=body).status_code == status


def test_a_large_body_or_head_is_refused_before_it_has_all_come(api):
    with api.connection() as connection:
        connection.sendall(head(api, f"content-length: {10**12}"))
        assert answer_on(connection)[0] == 413
    with api.connection() as connection:
        connection.sendall(head(api, "cookie: " + "a" * 66_000)[:-4])
        assert answer_on(connection)[0] == 431


def test_a_client_that_offers_http2_as_javas_does_is_answered(api):
    body = json.dumps({"text": INSULT}).encode()
    offer = "connection: Upgrade, HTTP2-Settings", "upgrade: h2c", "http2-settings: AAEAAEAA"
    with api.connection() as connection:
        for _ in range(2):
            connection.sendall(head(api, *offer, f"content-length: {len(body)}") + body)
            status, verdict = answer_on(connection)
            assert (status, json.loads(verdict)["flagged"]) == (200, True)


def test_large_bodies_share_a_fixed_room_and_small_ones_still_fit(api):
    large = json.dumps({"text": "a"}) + " " * 100_000
    unfinished = head(api, f"content-length: {LARGEST_BODY}") + b" " * (LARGEST_BODY - 1)
    with ExitStack() as stack:
        for _ in range(MOST_BODY_BYTES // LARGEST_BODY - 1):
            stack.enter_context(api.connection()).sendall(unfinished)

        def is_full_with_one_more():
            stack.enter_context(api.connection()).sendall(unfinished)
            return api.post(SCORE, content=large).status_code == 503

        until(is_full_with_one_more)
        api.ok(SCORE, {"text": HARMLESS})
    until(lambda: api.post(SCORE, content=large).status_code == 200)


@pytest.mark.parametrize("sent", [b"", b"POST / HTTP/1.1\r\ncontent-length: 9\r\n\r\n{"])
def test_a_request_that_never_ends_is_dropped(sent):
    async def app(scope, receive, send):
        while (await receive())["type"] != "http.disconnect":
            pass

    with (
        listening(Api(port=0), "api") as listener,
        web_server(app, listener, 1, http=Connection, timeout_keep_alive=0.2) as server,
        socket.create_connection(("127.0.0.1", server.port), 60) as connection,
    ):
        connection.sendall(sent)
        assert connection.recv(1) == b""


def test_overload_is_refused_and_ends_when_its_clients_leave(bare_api):
    different = [f"{INSULT} {''.join(letters)}" for letters in product("bcdfghklmn", repeat=3)]
    body = json.dumps({"texts": different}).encode()
    with ExitStack() as stack:
        connections = [stack.enter_context(bare_api.connection()) for _ in range(40)]
        for connection in connections:
            connection.sendall(head(bare_api, f"content-length: {len(body)}") + body)
        assert any(answer_on(connection)[0] == 503 for connection in reversed(connections))
        assert bare_api.ok(SCORE, {"text": INSULT})["flagged"]
    until(lambda: bare_api.post(SCORE, {"text": "a" * 2_000}).status_code == 200)
    assert '"error"' not in bare_api.service.log()


class Held:
    """The real detector, which keeps a long text until it is let go, and fails on one word."""

    def __init__(self, detector):
        self._detector, self.let_go = detector, Event()

    def __getattr__(self, name):
        return getattr(self._detector, name)

    def score_many(self, texts, **options):
        if "poison" in texts:
            raise ZeroDivisionError
        if len(texts[0]) > 10_000:
            self.let_go.wait(60)
        return self._detector.score_many(texts, **options)


def test_long_texts_hold_up_no_short_one_and_too_many_are_refused(detector):
    async def crowd(scorer):
        long = [asyncio.create_task(scorer([" " * 50_000], BUILT_IN)) for _ in range(25)]
        (short,) = await scorer([INSULT], BUILT_IN)
        assert (short["flagged"], [task.done() for task in long]) == (
            True,
            [False] * 20 + [True] * 5,
        )
        held.let_go.set()
        outcomes = await asyncio.gather(*long, return_exceptions=True)
        assert [o.status for o in outcomes if isinstance(o, RequestError)] == [503] * 5
        assert await scorer([" " * 50_000], BUILT_IN) == outcomes[0]

    with closing(Scorer(SimpleNamespace(detector=(held := Held(detector))), threads=1)) as scorer:
        asyncio.run(crowd(scorer))


def test_a_text_that_makes_scoring_raise_fails_none_of_its_batch_mates(fast):
    async def together(scorer):
        calls = (scorer([text], BUILT_IN) for text in (INSULT, "poison", HARMLESS))
        return await asyncio.gather(*calls, return_exceptions=True)

    with closing(Scorer(SimpleNamespace(detector=Held(fast)), threads=1)) as scorer:
        first, failed, last = asyncio.run(together(scorer))
    assert (first[0]["flagged"], type(failed), last[0]["flagged"]) == (
        True,
        ZeroDivisionError,
        False,
    )
