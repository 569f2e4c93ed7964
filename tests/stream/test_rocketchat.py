import json
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harness import INSULT, entries, stop, until, wait_for_log
from tamiz.connectors import lookups
from tamiz.connectors.mongo import Database
from tamiz.settings import Fields, Mongo

SAID = {
    "rid": "maths",
    "u": {"_id": "u1", "username": "pupil"},
    "ts": datetime(2027, 1, 2, tzinfo=UTC),
}
ROOMS = [
    {"_id": "maths", "t": "c", "name": "maths", "teamId": "team-1"},
    {"_id": "talk", "t": "c", "name": "x7", "fname": "Homework", "prid": "maths"},
    {"_id": "club", "t": "c", "name": "sol-chess"},
    {"_id": "general", "t": "c", "name": "general"},
    {"_id": "closed", "t": "p"},
    {"_id": "dm", "t": "d"},
]
CONFIG = """
[mongo]
uri = "{uri}"
database = "{database}"
[fields]
preset = "rocketchat"
communities = {{ mar = ["team-1"], sol = ["sol-*"] }}
"""


@pytest.fixture
def messages(mongo_uri, collection):
    collection.database.rocketchat_room.insert_many(ROOMS)
    Path("tamiz.toml").write_text(CONFIG.format(uri=mongo_uri, database=collection.database.name))
    return collection.database.create_collection("rocketchat_message")


def captured(kafka, messages, write, *arguments):
    """It reads only once all is written, so every looked-up document is the last."""
    wait_for_log(first := kafka.start("capture"), "Watching")
    stop(first)
    write()
    messages.insert_one({**SAID, "_id": "end", "msg": "end"})
    service = kafka.start("capture", *arguments)
    until(lambda: "end" in kafka.texts())
    stop(service)
    return kafka.in_order()[:-1], entries(service)[-1]["skipped"]


def test_what_is_sent_and_what_is_counted_as_skipped(kafka, messages):
    quote, caption = {"text": "quoted"}, {"description": "caption"}
    documents = {
        "plain": {"msg": "a", "tmid": "m0", "private": True},
        "upload": {"msg": "", "attachments": [caption]},
        "reply": {"msg": "b", "attachments": [quote, caption]},
        **{room: {"msg": "c", "rid": room} for room in ("talk", "club", "general")},
        **{room: {"msg": "secret", "rid": room} for room in ("closed", "dm", "gone")},
        **{kind: {"msg": "secret", "t": kind} for kind in ("uj", "r", "e2e", "otr")},
        "photo": {"msg": "", "attachments": [{"title": "a.png"}]},
        "copy": {"msg": "secret", "_hidden": True, "parent": "plain"},
    }
    rows = [{**SAID, "_id": name, **document} for name, document in documents.items()]
    sent, skipped = captured(kafka, messages, lambda: messages.insert_many(rows))
    sent.sort(key=lambda message: list(documents).index(message["id"]))  # One write, one revision.
    assert [(m["id"], m["text"], m.get("community"), m["chat_name"]) for m in sent] == [
        ("plain", "a", "mar", "maths"),
        ("upload", "caption", "mar", "maths"),
        ("reply", "b\ncaption", "mar", "maths"),
        ("talk", "c", "mar", "Homework"),
        ("club", "c", "sol", "sol-chess"),
        ("general", "c", None, "general"),
    ]
    described = {"chat": "maths", "author": "u1", "author_name": "pupil", "thread": "m0"}
    assert (described | {"sent_at": "2027-01-02T00:00:00Z"}).items() <= sent[0].items()
    assert skipped == {
        "not public": 2,
        "unknown visibility": 1,
        "system event": 2,
        "encrypted": 2,
        "no text": 1,
        "edit history": 1,
    }


def test_edits_and_each_kind_of_deletion(kafka, messages):
    def change(name, **values):
        messages.update_one({"_id": name}, {"$set": values})

    def write():
        messages.insert_one(
            {**SAID, "_id": "new", "msg": "a", "attachments": [{"description": "b"}]}
        )
        change("new", reactions={":x:": 1})
        change("new", **{"attachments.1": {"text": "quoted"}})
        change("new", **{"attachments.0.description": "c"}, editedBy={"_id": "u2"})
        messages.delete_one({"_id": "new"})
        for name, deletion in (("hidden", {"_hidden": True}), ("rm", {"t": "rm", "msg": ""})):
            change(name, msg="d")
            change(name, **deletion)

    messages.insert_many([{**SAID, "_id": name, "msg": "old"} for name in ("hidden", "rm")])
    sent, _ = captured(kafka, messages, write)
    assert [(message["id"], message.get("text")) for message in sent] == [
        *(("new", text) for text in ("a\nb", "a\nc", None)),
        *((name, text) for name in ("hidden", "rm") for text in ("d", None)),
    ]
    assert (sent[1]["author"], sent[1]["edited_by"]) == ("u1", "u2")


def test_the_worker_looks_up_the_rooms_of_debeziums_documents(kafka, messages):
    documents = ({"_id": room, "rid": room, "msg": INSULT} for room in ("dm", "club"))
    kafka.send(*({"op": "c", "after": json.dumps(document)} for document in documents))
    kafka.start("worker")
    until(lambda: kafka.committed() == 2)
    assert [flag["community"] for flag in kafka.values(kafka.topics.flags)] == ["sol"]


def test_a_lookup_expires_within_a_minute(mongo_uri, messages, monkeypatch):
    mongo = Mongo(uri=mongo_uri, database=messages.database.name, collection=messages.name)
    with closing(Database(mongo)) as database:
        look_up, now = lookups.Lookups(database, Fields(preset="rocketchat")), lookups.monotonic()
        assert look_up("room", {"$ne": None}) is None
        assert look_up("room", "club")["t"] == "c"
        messages.database.rocketchat_room.update_one({"_id": "club"}, {"$set": {"t": "p"}})
        assert look_up("room", "club")["t"] == "c"
        monkeypatch.setattr(lookups, "monotonic", lambda: now + 60)
        assert look_up("room", "club")["t"] == "p"
        messages.database.rocketchat_room.update_one({"_id": "club"}, {"$set": {"t": "c"}})
        monkeypatch.setattr(lookups, "monotonic", lambda: now + 61)
        assert look_up("room", "club")["t"] == "c"
