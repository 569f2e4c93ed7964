"""The generated pages are current, and real events are as their schemas say."""

import json
import re
import runpy
from datetime import UTC, datetime

import jsonschema_rs
import pytest

import reviewing
from harness import INSULT, Incoming
from manual_pages import ROOT, examples
from tamiz.events.flag import decide
from tamiz.events.message import OUR_FIELDS, put_in_order
from tamiz.events.policy import Policy
from tamiz.events.reading import RecordReader
from tamiz.events.update import update_of
from tamiz.review import decisions
from tamiz.review.outgoing import decisions_after
from tamiz.settings import Settings
from tamiz.tables.encoding import to_json

SENT = [
    {"id": 7, "text": INSULT},
    {
        "id": {"$oid": "a" * 24},
        "text": f"{INSULT} \ud83d",
        "community": "mar",
        **dict.fromkeys(["chat", "thread", "author", "edited_by"], 3),
        **dict.fromkeys(["chat_name", "author_name"], "x" * 2_000),
        "sent_at": 1_800_000_000,
        "edited_at": {"$date": "2027-01-02T09:30:00.250+01:00"},
        "revision": 2,
        "visibility": "public",
        "historical": True,
    },
    {"id": "m3", "text": "zopomo " * 600, "community": "mar"},
    {"id": "m4", "text": "ya no quiero vivir, quiero morirme", "community": "mar"},
    {"id": "m5", "deleted": True},
]


def schema(name):
    return json.loads((ROOT / "docs" / "schemas" / f"{name}.json").read_text())


def faults(name, *events):
    """A field that the schema leaves out is one too, though subscribers must allow it."""
    closed = schema(name) | {"additionalProperties": False}
    validator = jsonschema_rs.validator_for(closed, validate_formats=True)
    assert events
    return [
        e.message for event in events for e in validator.iter_errors(json.loads(to_json(event)))
    ]


@pytest.fixture
def messages():
    read = [RecordReader(Settings()).read(Incoming(message)) for message in SENT]
    for offset, message in enumerate(read):
        put_in_order(message, offset)
    return read


@pytest.fixture
def raised(fast, messages):
    policy = Policy(
        community="mar", flagged_words=("zopomo",), topics=("distress",), has_counsellor=True
    )
    verdicts = fast.score_many([message["text"] for message in messages[:-1]])
    return decide(messages[:-1], verdicts, {"mar": policy}, fast, datetime.now(UTC))


def test_make_docs_would_change_nothing():
    generated = runpy.run_path(str(ROOT / "docs" / "generate.py"))["generated"]()
    assert [path.name for path, text in generated.items() if path.read_text("utf-8") != text] == []
    assert set((ROOT / "docs" / "schemas").iterdir()) < generated.keys()


def test_the_messages_schema_has_the_fields_that_are_read():
    assert schema("message")["properties"].keys() == OUR_FIELDS
    assert faults("message", *SENT) == []
    for wrong in ({"id": "m1"}, {"text": "hola"}, {"id": "m1", "text": 5}):
        assert faults("message", wrong)


def test_verdicts_flags_alerts_and_updates(fast, messages, raised):
    assert faults("verdict", *fast.score_many([INSULT, "", "quiero morirme"]).to_dicts()) == []
    assert faults("flag", *raised.flags) == []
    assert {flag["reason"] for flag in raised.flags} == {"model", "listed_word"}
    assert faults("alert", *raised.alerts) == []
    assert faults("update", *(update_of(message, True) for message in messages)) == []
    assert faults("flag", *raised.alerts)


def test_decisions_of_every_kind(store, raised):
    first, second, *_ = reviewing.file(store, *raised.flags)
    reviewing.decide(store, second, "confirm")
    reviewing.decide(store, second, "relabel", labels=["threat"])
    reviewing.decide(store, second, "undo")
    reviewing.decide(store, first, "wrong")
    reviewing.file(store, raised.flags[0] | {"revision": 9, "text": "idiota", "event_id": "new"})
    decisions.report(store, reviewing.ADMIN, {"id": "reported:1", "text": "hola"}, ["insult"])
    with store.reading() as connection:
        events = [item.event for item in decisions_after(connection, 0, 100).items]
    assert faults("decision", *events) == []
    assert {e["action"] for e in events} == set(schema("decision")["properties"]["action"]["enum"])


def test_the_examples_of_events():
    shown = (re.split(r"\n(?=\{)", text) for _, text in examples("json", ["docs/events.md"]))
    for name, texts in zip(["message", "update", "decision"], shown, strict=True):
        assert faults(name, *map(json.loads, texts)) == []
