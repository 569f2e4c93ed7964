from datetime import UTC, datetime
from uuid import UUID

import pytest
from bson import Binary, DatetimeMS, ObjectId

from harness import HARMLESS, INSULT, stop, until
from tamiz.connectors.change_query import change_of, change_pipeline
from tamiz.events.mapping import FieldMapping
from tamiz.settings import Fields, Privacy


def test_messages_in_mongodb_come_out_as_flags(kafka, collection, capture, detector):
    kafka.start("worker", WORKER__MODEL="default")
    capture(kafka, FIELDS__VISIBILITY="visibility")
    said = {"community": "institut-mar", "chat": "3B", "author": "u17", "visibility": "public"}
    sent_at = datetime(2027, 1, 2, 9, 30, tzinfo=UTC)
    abuse = [INSULT, "ets un imbècil", "you are a stupid moron"]
    collection.insert_one({**said, "text": INSULT, "visibility": "direct"})
    documents = [{**said, "text": text, "sent_at": sent_at} for text in [HARMLESS, *abuse]]
    ids = collection.insert_many(documents).inserted_ids
    until(lambda: kafka.committed() == 4)

    flags = {flag["id"]: flag for flag in kafka.values(kafka.topics.flags)}
    assert flags.keys() == set(map(str, ids[1:]))
    for identifier, text in zip(ids[1:], abuse, strict=True):
        verdict = detector.score(text).to_dict()
        del verdict["topics"], verdict["topic_spans"]
        expected = said | verdict | {"text": text, "sent_at": "2027-01-02T09:30:00Z"}
        assert expected.items() <= flags[str(identifier)].items()


def test_maps_a_platforms_fields_and_sends_nothing_else(kafka, collection, capture):
    service = capture(
        kafka,
        FIELDS__TEXT="body.plain",
        FIELDS__AUTHOR="u._id",
        FIELDS__VISIBILITY="room.private",
        FIELDS__VISIBILITY_VALUES__PUBLIC="[false]",
        FIELDS__VISIBILITY_VALUES__DIRECT="[true]",
    )
    author, secret, public = ObjectId(), {"body": {"plain": "secret"}}, {"room": {"private": False}}
    collection.insert_many(
        [
            {**secret, "room": {"private": True}},
            {**secret, "room": {"private": "no"}},
            secret,
            {**public, "photo": "a.png"},
            {**public, "_id": 7, "body": {"plain": "hola"}, "u": {"_id": author, "mail": "a@b.c"}},
        ]
    )
    (message,) = kafka.values(kafka.topics.messages, at_least=1)
    assert message.pop("revision") < 2**53
    assert message == {"id": "7", "text": "hola", "author": str(author), "visibility": "public"}
    stop(service)
    assert "1 skipped (not public), 2 skipped (unknown visibility)" in service.log()
    assert kafka.records(kafka.topics.dead) == []


def test_private_and_unmapped_fields_do_not_leave_the_database(collection):
    pipeline = change_pipeline(FieldMapping(Fields(visibility="v"), Privacy()))
    with collection.watch(pipeline, full_document="updateLookup") as stream:
        collection.insert_one({"_id": 1, "text": "secret", "author": "secret", "v": "direct"})
        collection.update_one({"_id": 1}, {"$set": {"text": "more secret"}})
        collection.insert_one({"_id": 2, "text": "a", "mail": "secret", "v": "public"})
        collection.update_one({"_id": 2}, {"$set": {"likes": 1}})
        collection.update_one({"_id": 2}, {"$set": {"text": "b", "mail": "more secret"}})
        events = [next(stream) for _ in range(4)]
    assert "secret" not in repr(events)
    assert change_of(events[-1]).updated == {"text": "b"}


@pytest.mark.parametrize("privacy", [{"FIELDS__ALL_PUBLIC": "true"}, {"FIELDS__VISIBILITY": "v"}])
def test_each_edit_and_deletion_is_sent_and_no_other_update(kafka, collection, capture, privacy):
    settings = {"FIELDS__TEXT": "body.plain", **privacy}
    collection.insert_one({"_id": 0, "body": {"plain": "before"}, "v": "public"})
    stop(capture(kafka, **settings))  # So that the looked-up document is newer than each edit.
    collection.insert_one({"_id": 1, "body": {"plain": "a"}, "v": "public", "chat": "3B"})
    for change in ({"body.plain": "b"}, {"likes": 1}, {"body": {"plain": "c"}}, {"body.x": 1}):
        collection.update_one({"_id": 1}, {"$set": change})
    for likes in (2, 3):
        collection.replace_one({"_id": 1}, {"body": {"plain": "d"}, "v": "public", "likes": likes})
    collection.update_one({"_id": 1}, {"$unset": {"body.plain": 1}})
    collection.delete_one({"_id": 1})
    for text in "ef":
        collection.update_one({"_id": 0}, {"$set": {"body.plain": text}})
    capture(kafka, **settings)
    assert kafka.texts(at_least=8) == [*"abcd", "", None, *"ef"]
    first, edit, *_, deletion = kafka.in_order()[:6]
    assert ("edited" in first, edit["edited"], edit["chat"]) == (False, True, "3B")
    assert deletion == {"id": "1", "deleted": True, "revision": deletion["revision"]}


def test_a_message_that_becomes_public_is_sent_without_its_private_past(kafka, collection, capture):
    collection.insert_many([{"_id": n, "text": "secret", "v": "direct"} for n in (1, 2)])
    stop(capture(kafka, FIELDS__VISIBILITY="v"))
    collection.insert_many([{"_id": n, "text": "secret", "v": "direct"} for n in (3, 4)])
    collection.update_many({}, {"$set": {"text": "more secret"}})
    collection.delete_many({"_id": {"$in": [2, 4]}})
    collection.update_many({}, {"$set": {"text": "a"}})
    collection.update_many({}, {"$set": {"v": "public"}})
    collection.insert_one({"text": "b", "v": "public"})
    service = capture(kafka, FIELDS__VISIBILITY="v")
    until(lambda: "b" in kafka.texts())
    stop(service)
    assert set(kafka.texts()) == {"a", "b", None}
    assert "2 skipped (edit of unknown visibility)" in service.log()


def test_post_images_recover_the_edit_of_an_old_message_that_is_gone(kafka, collection, capture):
    images = {"enabled": True}
    collection.database.command("collMod", collection.name, changeStreamPreAndPostImages=images)
    collection.insert_one({"_id": 1, "text": "a", "v": "public"})
    stop(capture(kafka, FIELDS__VISIBILITY="v"))
    collection.update_one({"_id": 1}, {"$set": {"text": "b"}})
    collection.delete_one({"_id": 1})
    capture(kafka, FIELDS__VISIBILITY="v")
    assert kafka.texts(at_least=2) == ["b", None]


def test_an_edit_from_before_the_post_images_is_looked_up(kafka, collection, capture):
    collection.insert_one({"_id": 1, "text": "a", "v": "public"})
    stop(capture(kafka, FIELDS__VISIBILITY="v"))
    collection.update_one({"_id": 1}, {"$set": {"text": "b"}})
    images = {"enabled": True}
    collection.database.command("collMod", collection.name, changeStreamPreAndPostImages=images)
    capture(kafka, FIELDS__VISIBILITY="v")
    assert kafka.texts(at_least=1) == ["b"]


def test_an_odd_document_does_not_stop_the_rest(kafka, mongo_uri, collection, capture):
    capture(kafka, MONGO__URI=f"{mongo_uri}&uuidRepresentation=standard", FIELDS__ALL_PUBLIC="true")
    collection.insert_many(
        [
            {"_id": "long", "text": "a" * 2_000_000},
            {"_id": "object", "text": {"a": ObjectId()}},
            {"_id": Binary.from_uuid(UUID(int=1)), "text": "a", "sent_at": DatetimeMS(2**60)},
            {"_id": {"room": 1}, "text": "b", "author": 7.0},
        ]
    )
    messages = kafka.values(kafka.topics.messages, at_least=2)
    assert {message["id"] for message in messages} == {str(UUID(int=1)), '{"room": 1}'}
    dead = until(lambda: len(found := kafka.records(kafka.topics.dead)) == 2 and found)
    assert {dict(record.headers())["tamiz.document"] for record in dead} == {b'"long"', b'"object"'}
    collection.update_one({"_id": "long"}, {"$set": {"text": "a" * 8_500_000}})
    collection.insert_one({"text": "c"})
    assert sorted(kafka.texts(at_least=3)) == list("abc")
