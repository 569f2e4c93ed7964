import json
import re
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks.webhooks import Webhook

from reviewing import COUNSELLOR, MINUTE, MODERATOR, THREAT, ago, alert, decide, file, flag
from tamiz.errors import SettingsError
from tamiz.notices.destination import BackOff, UndeliveredError
from tamiz.notices.webhooks import GoneError, Hook
from tamiz.notices.wording import harmless
from tamiz.review.decisions import report
from tamiz.settings import Settings, load_settings

SECRET, NEXT_SECRET = ("whsec_" + b64encode(bytes(range(n, n + 32))).decode() for n in (0, 1))


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.requests.append((self.path, dict(self.headers), body))
            self.send_response(server.answers.pop(0) if server.answers else 204)
            self.send_header("location", "/elsewhere")
            self.send_header("retry-after", "120")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers = [], []
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def hook(store, endpoint, **options):
    own = {"url": f"http://127.0.0.1:{endpoint.server_port}/hook", "secret": SECRET, **options}
    return Hook(store, Settings(webhooks={"a": own}, notify={"gather_seconds": 0}), "a", Event())


def verified(endpoint, secret=SECRET):
    return [Webhook(secret).verify(body, headers) for _, headers, body in endpoint.requests]


def test_flags_and_decisions_are_signed_and_have_a_link_but_no_text(any_store, endpoint):
    unsent = alert(), flag(historical=True), flag(replayed=True), flag(scored_at=ago(90 * MINUTE))
    number, alerted, *_ = file(any_store, flag(id="a.b", chat_name="3º ñ"), *unsent)
    decide(any_store, number, "confirm", MODERATOR)
    decide(any_store, alerted, "confirm", COUNSELLOR)
    for _ in range(2):
        hook(any_store, endpoint, secret=f"{SECRET} {NEXT_SECRET}").deliver()
    flagged, decided = verified(endpoint)
    assert verified(endpoint, NEXT_SECRET) == [flagged, decided]
    assert (flagged["type"], flagged["data"]["id"], flagged["data"]["link"]) == (
        "message.flagged",
        "a.b",
        f"http://127.0.0.1:8700/cases/{number}",
    )
    assert (decided["type"], decided["data"]["state"]) == ("message.decided", "confirmed")
    assert "idiota" not in repr(endpoint.requests)
    assert len({headers["webhook-id"] for _, headers, _ in endpoint.requests}) == 2


def test_filters_and_text_on_request(store, endpoint):
    file(
        store,
        flag(id="yes", **THREAT),
        flag(),
        flag(community="sol", **THREAT),
        flag(score=0.4, **THREAT),
    )
    hook(
        store, endpoint, communities=["mar"], labels=["threat"], min_score=0.5, include_text=True
    ).deliver()
    assert [(e["data"]["id"], e["data"]["text"]) for e in verified(endpoint)] == [
        ("yes", THREAT["text"])
    ]


def test_a_failure_is_retried_under_the_same_id_and_a_redirect_is_not_followed(store, endpoint):
    file(store, *(flag(id=str(n)) for n in range(120)))
    endpoint.answers += [200, 307, 503]
    for reason in ("redirects are not followed", "503"):
        with pytest.raises(UndeliveredError, match=reason) as failure:
            hook(store, endpoint).deliver()
    assert failure.value.wait_s == 120
    hook(store, endpoint).deliver()
    assert [int(e["data"]["id"]) for e in verified(endpoint)] == [0, 1, 1, *range(1, 120)]
    assert len({headers["webhook-id"] for _, headers, _ in endpoint.requests}) == 120
    assert {path for path, _, _ in endpoint.requests} == {"/hook"}


def test_one_refused_notice_is_given_up_and_410_ends_all(store, endpoint):
    file(store, flag(id="refused"), flag(id="next"), flag())
    endpoint.answers += [*[422] * 5, 200, 410]
    own = hook(store, endpoint)
    for _ in range(4):
        with pytest.raises(UndeliveredError):
            own.deliver()
    with pytest.raises(GoneError):
        own.deliver()
    assert verified(endpoint)[5]["data"]["id"] == "next"


def test_pauses_grow_and_heed_the_other_side(monkeypatch):
    back_off, clock, pauses = BackOff(), [0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    for asked in [0, 0, 0, 0, 100]:
        back_off.failed(asked)
        start = clock[0]
        while back_off.is_waiting:
            clock[0] += 0.25
        pauses.append(clock[0] - start)
    assert (pauses == sorted(set(pauses)), pauses[0] <= 1.5, pauses[-1]) == (True, True, 100)


def test_slack_gets_one_notice_for_a_pile_on_and_another_if_it_turns_into_threats(
    any_store, endpoint
):
    def texts_after(*events):
        file(any_store, *events)
        endpoint.requests.clear()
        hook(any_store, endpoint, format="slack", secret=None, language="es").deliver()
        return [json.loads(body)["text"] for _, _, body in endpoint.requests]

    assert texts_after(flag(), flag(), flag()) == [
        "3 avisos en «mar» › «3B» (Insulto) http://127.0.0.1:8700/cases/1"
    ]
    assert texts_after(flag()) == []
    assert "Amenaza" in texts_after(flag(**THREAT))[0]
    assert texts_after(flag(**THREAT), flag()) == []
    assert len(texts_after(*(flag(chat=str(n)) for n in range(99)))) == 1
    decide(any_store, 1, "wrong")
    assert "erróneos: 1" in texts_after()[0]


def test_a_stream_of_insults_hides_no_later_threat_from_slack(store, endpoint):
    for minutes in range(54, -1, -9):
        file(store, flag(scored_at=ago(minutes * MINUTE), **THREAT if minutes in (54, 0) else {}))
        hook(store, endpoint, format="slack").deliver()
    assert len(endpoint.requests) == 2


def test_whoever_got_a_flag_hears_of_its_correction_and_of_reports(store, endpoint):
    decide(store, file(store, flag(**THREAT))[0], "relabel", labels=["insult"])
    report(store, MODERATOR, {"id": "missed", "text": "ya verás", "community": "mar"}, ["threat"])
    hook(store, endpoint, labels=["threat"], min_score=0.5).deliver()
    assert [e["data"].get("action") for e in verified(endpoint)] == [None, "relabel", "report"]


def test_slack_text_mentions_nobody(store, endpoint):
    nasty = "<!channel> @here <@U1> *a* [b](https://bad.example) ```\n# c &amp; :x:"
    file(store, flag(text=nasty, community=nasty, chat_name=nasty))
    hook(store, endpoint, format="slack", include_text=True).deliver()
    text, _, link = json.loads(endpoint.requests[0][2])["text"].rpartition(" ")
    assert (text.count("channel"), link) == (3, "http://127.0.0.1:8700/cases/1")
    assert not re.search(r"[<>@*\[`\n#&:/]|bad\.example", text)


@given(st.text())
def test_harmless_text_is_one_short_line_without_markup(text):
    assert re.fullmatch(r"[^<>@*_~\[\]`#&|\\\x00-\x1f\u2028\u202a-\u202e]{0,81}", harmless(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[webhooks.a]\nurl = "https://a.example"', "set secret"),
        ('[webhooks.a]\nurl = "https://a.example"\nsecret = "hunter2"', "openssl rand"),
        ('[webhooks.a]\nurl = "file:///hunter2"\nformat = "slack"', "starts with https"),
        (
            '[webhooks.a]\nurl = "https://a.example"\nformat = "slack"\nlabels = ["distress"]',
            "no label",
        ),
        ('[webhooks.a]\nurl = "https://a.example"\nformat = "slack"\nlabel = []', "mean 'labels'"),
        ('[smtp]\nhost = "a.example"', "set sender"),
        ('[dashboard]\nchat_link = "javascript://a/%0a{id}"', "fixed address"),
        ('[dashboard]\nchat_link = "https://{chat}/a"', "fixed address"),
        ('[dashboard]\nchat_link = "https://a.example/{id.__class__}"', "a message has no"),
        ('[dashboard]\nurl = "https://a.example/tamiz"', "no path"),
    ],
)
def test_a_wrong_setting_is_explained(tmp_path, text, message):
    (tmp_path / "tamiz.toml").write_text(text)
    with pytest.raises(SettingsError, match=message) as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)
