import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Incoming
from tamiz.errors import SettingsError
from tamiz.events.changes import NOT_AN_EDIT, OUTDATED
from tamiz.events.envelopes import NOT_A_WRITE, OTHER_COLLECTION
from tamiz.events.message import NO_TEXT, NOT_PUBLIC, Skip, tidied
from tamiz.events.reading import RecordReader
from tamiz.events.records import UnreadableError
from tamiz.settings import Settings
from tamiz.tables.encoding import to_json

HEX = "65aa00bb11cc22dd33ee44ff"
OID, REVISION = {"$oid": HEX}, 1_798_882_200_000_003
DOCUMENT = {
    "_id": OID,
    "body": "hola",
    "at": {"$date": 1_798_882_200_000},
    "v": "public",
    "ip": "x",
}
MESSAGE = {"id": HEX, "text": "hola", "sent_at": "2027-01-02T09:30:00Z", "visibility": "public"}
FIELDS = {"text": "body", "sent_at": "at", "visibility": "v"}
KEY = {"id": json.dumps(OID)}


def read(*records, fields=FIELDS, key=KEY):
    """What the last gives."""
    reader = RecordReader(Settings(fields=fields, mongo={"collection": "messages"}))
    *_, last = [reader.read(Incoming(record, key)) for record in records]
    return last if isinstance(last, Skip) else tidied(last)


def debezium(op, after=None, updated=None, collection="messages"):
    source = {"collection": collection, "ts_ms": 1_798_882_200_000, "ord": 3}
    description = updated and {"updatedFields": json.dumps(updated), "removedFields": None}
    return {
        "op": op,
        "after": after and json.dumps(after),
        "updateDescription": description,
        "source": source,
    }


def connector(op, after=None, updated=None, collection="messages"):
    operation = {
        "c": "insert",
        "r": "insert",
        "u": "update" if updated else "replace",
        "d": "delete",
    }
    return {
        "_id": {"_id": OID, "copyingData": True} if op == "r" else {"_data": "82"},
        "operationType": operation.get(op, "drop"),
        "clusterTime": {"$timestamp": {"t": 1_798_882_200, "i": 3}},
        "ns": {"db": "chat", "coll": collection},
        "documentKey": {"_id": OID},
        "fullDocument": after,
        **(
            {"updateDescription": {"updatedFields": updated, "removedFields": []}}
            if updated
            else {}
        ),
    }


def with_schema(*parts, **options):
    return {"schema": {"type": "struct"}, "payload": debezium(*parts, **options)}


def as_a_string(*parts, **options):
    return {"schema": {"type": "string"}, "payload": json.dumps(connector(*parts, **options))}


@pytest.fixture(params=[debezium, with_schema, connector, as_a_string])
def event(request):
    return request.param


@pytest.mark.parametrize(
    ("op", "marks"), [("c", {}), ("u", {"edited": True}), ("r", {"historical": True})]
)
def test_a_whole_document(event, op, marks):
    assert read(event(op, DOCUMENT)) == MESSAGE | {"revision": REVISION} | marks


def test_an_edit_has_its_own_text_though_the_document_is_newer(event):
    edit = read(event("u", DOCUMENT, {"body": "adeu"}))
    assert (edit["text"], edit["edited"]) == ("adeu", True)


def test_an_edit_without_its_document_needs_a_known_visibility(event):
    edit = event("u", None, {"body": "adeu"})
    assert read(edit) is OUTDATED
    assert read(event("c", DOCUMENT), edit)["text"] == "adeu"
    assert read(event("c", DOCUMENT | {"v": "direct"}), edit) is NOT_PUBLIC
    assert read(edit, fields={"text": "body", "all_public": True})["id"] == HEX


def test_a_text_written_in_private_stays_so_when_the_message_becomes_public(event):
    assert (
        read(event("c", DOCUMENT | {"v": "direct"}), event("u", DOCUMENT, {"body": "a"}))
        is NOT_PUBLIC
    )
    assert read(event("u", DOCUMENT | {"v": "direct"}, {"v": "public"})) is NOT_PUBLIC


def test_what_is_passed_over(event):
    assert read(event("u", DOCUMENT, {"likes": 1})) is NOT_AN_EDIT
    assert read(event("c", DOCUMENT), event("u", DOCUMENT | {"likes": 1})) is NOT_AN_EDIT
    assert read(event("c", DOCUMENT | {"v": "direct", "body": "a" * 60_000})) is NOT_PUBLIC
    assert read(event("c", DOCUMENT, collection="users")) is OTHER_COLLECTION
    assert read(event("t")) is NOT_A_WRITE


@pytest.mark.parametrize("fields", [FIELDS, {}])
def test_a_deletion_needs_no_privacy_rule(event, fields):
    assert read(event("d"), fields=fields) == {"id": HEX, "deleted": True, "revision": REVISION}


def test_no_document_is_read_without_a_privacy_rule(event):
    for record in (event("c", DOCUMENT), {"_id": 1, "id": 1, "text": "hola", "private": True}):
        with pytest.raises(SettingsError, match="all_public"):
            read(record, fields={})


@pytest.mark.parametrize(
    ("key", "identifier"),
    [
        (KEY, HEX),
        ({"schema": {}, "payload": KEY}, HEX),
        ({"id": "42"}, "42"),
        ({"id": '"m42"'}, "m42"),
        ({"id": '{"$numberLong": "42"}'}, "42"),
        ({"id": "6955e00000000000000000001"}, "6955e00000000000000000001"),
        ({"_id": OID}, HEX),
        ({"schema": {}, "payload": json.dumps({"_id": OID})}, HEX),
        (b"m42", "m42"),
        (b"1e3", "1e3"),
    ],
)
def test_a_tombstone_deletes_what_its_key_names(key, identifier):
    assert read(None, key=key) == {"id": identifier, "deleted": True, "revision": 7}


def test_a_tombstone_with_no_key_is_passed_over():
    assert read(None, key=None) is NO_TEXT


def test_a_document_out_of_its_envelope():
    bare = DOCUMENT | {"_id": HEX, "at": 1_798_882_200_000, "__deleted": False}
    assert read(bare) == MESSAGE | {"revision": 7}
    assert read(bare | {"edited_at": "2027-01-02T09:30:00Z"})["revision"] == REVISION - 3
    assert read(bare, bare | {"likes": 1}) is NOT_AN_EDIT
    assert read(bare, bare | {"body": "adeu"})["edited"]
    assert read({"_id": HEX, "likes": 1, "__op": "u"}) is NOT_AN_EDIT
    assert read({"__deleted": True}, key={"id": HEX}) == {"id": HEX, "deleted": True, "revision": 7}


def test_a_platforms_shape_is_not_taken_for_a_public_message_of_ours():
    fields = {"id": "id", "visibility": "room.type"}
    assert read({"id": 1, "text": "a", "room": {"type": "direct"}}, fields=fields) is NOT_PUBLIC
    assert read({"id": 1, "text": "a"}, fields=fields)["visibility"] == "public"
    assert read({"id": 1, "text": "a", "at": 5})["text"] == "a"
    fields = {"id": "id", "visibility": "visibility", "visibility_values": {"public": ["open"]}}
    assert read({"id": 1, "text": "a", "visibility": "open"}, fields=fields)["text"] == "a"


@pytest.mark.parametrize("id_path", ["id", "_id"])
def test_a_platform_may_keep_its_visibility_under_a_name_of_ours(id_path):
    fields = {"id": id_path, "visibility": "chat.type"}
    assert read({"id": 1, "text": "a", "chat": {"type": "direct"}}, fields=fields) is NOT_PUBLIC
    assert read({"id": 1, "text": "a", "chat": "3B", "visibility": "public"}, fields=fields)["text"]


def test_or_look_its_room_up_by_one():
    rooms = {"room": {"collection": "rooms", "key": "chat"}}
    fields = {"id": "id", "visibility": "room.type", "lookups": rooms}
    assert isinstance(read({"id": 1, "text": "a", "chat": "unknown"}, fields=fields), Skip)


def test_documents_that_share_a_key_are_not_edits_of_each_other():
    fields, alike = {"id": "n", "all_public": True}, [{"n": n, "text": "a"} for n in (1, 2)]
    assert read(*alike, fields=fields, key=b"room")["id"] == "2"


@pytest.mark.parametrize(
    "extra", [{"op": "send", "source": "web"}, {"operationType": "SEND"}, {"_id": 1}]
)
def test_an_extra_field_does_not_hide_a_message_of_ours(extra):
    assert read({"id": 1, "text": "a", **extra}, fields={})["text"] == "a"


def test_a_malformed_part_is_passed_over_or_refused():
    odd = {"$binary": 5, "$type": "00"}
    assert (
        read({"id": 1, "text": "a", "sent_at": odd, "edited_at": odd, "chat": odd})["text"] == "a"
    )
    with pytest.raises(UnreadableError, match="malformed"):
        read(connector("u", DOCUMENT, 1) | {"updateDescription": {"truncatedArrays": {"field": 1}}})


def test_a_message_that_leaves_a_skip_rule_is_read(event):
    fields = FIELDS | {"rules": [{"when": {"state": "draft"}, "skip": "draft"}]}
    assert read(event("c", DOCUMENT | {"state": "draft"}), fields=fields) == "draft"
    assert read(event("u", DOCUMENT, {"state": "sent"}), fields=fields)["text"] == "hola"


NAMES = st.sampled_from(
    [
        *debezium("c"),
        *connector("u", updated=1),
        *DOCUMENT,
        "payload",
        "schema",
        "updatedFields",
        "removedFields",
        "truncatedArrays",
        "ts_ms",
        "ord",
        "$date",
        "$timestamp",
        "body.0",
        "t",
    ]
)
ANYTHING = st.recursive(
    st.sampled_from(
        [None, True, -1, 2**70, 1.5, "", "u", "c", "d", "update", "public", "{}", "[", "\ud83d"]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@given(
    st.sampled_from([debezium, connector]),
    st.sampled_from("cudr"),
    st.dictionaries(NAMES, ANYTHING, max_size=2),
    st.dictionaries(NAMES, ANYTHING, max_size=2),
)
def test_a_mangled_envelope_is_read_or_refused_and_never_a_crash(event, op, outer, inner):
    with suppress(UnreadableError):
        found = read(event("c", DOCUMENT), event(op, DOCUMENT | inner, inner) | outer)
        assert isinstance(found, Skip) or json.loads(to_json(found))["id"]
