from datetime import UTC, datetime
from uuid import UUID

import pytest
from bson import Binary, DatetimeMS, ObjectId
from confluent_kafka import KafkaError
from pymongo import MongoClient

from harness import HARMLESS, INSULT, PRODUCE, until, wait_for_log
from tamiz.connectors.change_query import change_pipeline
from tamiz.events.mapping import FieldMapping
from tamiz.ops.local_mongo import free_port, local_mongo
from tamiz.settings import Fields, Privacy


def start(kafka, uri, collection, *arguments, **settings):
    source = {
        "MONGO__URI": uri,
        "MONGO__DATABASE": collection.database.name,
        "MONGO__COLLECTION": collection.name,
    }
    return kafka.start(
        "capture", *arguments, **source, **settings or {"FIELDS__ALL_PUBLIC": "true"}
    )


@pytest.fixture
def capture(mongo_uri, collection):
    def started(kafka, *arguments, **settings):
        service = start(kafka, mongo_uri, collection, *arguments, **settings)
        wait_for_log(service, "Watching")
        return service

    return started


def texts(kafka, at_least):
    messages = kafka.values(kafka.topics.messages, at_least)
    return [message["text"] for message in sorted(messages, key=lambda m: m["revision"])]


def test_messages_in_mongodb_come_out_as_flags(kafka, collection, capture, detector):
    kafka.start("worker")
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
    service.process.terminate()
    assert service.process.wait(30) == 0
    assert "1 skipped as not public, 2 skipped for a missing or unknown visibility" in service.log()
    assert kafka.records(kafka.topics.dead) == []


def test_private_text_does_not_leave_the_database(collection):
    pipeline = change_pipeline(FieldMapping(Fields(visibility="v"), Privacy()))
    with collection.watch(pipeline, full_document="updateLookup") as stream:
        collection.insert_one({"_id": 1, "text": "secret", "author": "secret", "v": "direct"})
        collection.update_one({"_id": 1}, {"$set": {"text": "more secret"}})
        assert [next(stream)["picked"] for _ in range(2)] == [{"visibility": "direct"}] * 2


def test_each_edit_of_the_text_is_sent_and_no_other_update(kafka, collection, capture):
    settings = {"FIELDS__TEXT": "body.plain", "FIELDS__ALL_PUBLIC": "true"}
    service = capture(kafka, **settings)
    service.process.kill()  # So that the looked-up document is newer than each edit.
    collection.insert_one({"_id": 1, "body": {"plain": "a"}})
    for change in ({"body.plain": "b"}, {"likes": 1}, {"body": {"plain": "c"}}):
        collection.update_one({"_id": 1}, {"$set": change})
    collection.replace_one({"_id": 1}, {"body": {"plain": "d"}})
    capture(kafka, **settings)
    assert texts(kafka, at_least=4) == list("abcd")


def test_a_message_that_becomes_public_is_sent_without_its_private_past(kafka, collection, capture):
    capture(kafka, FIELDS__VISIBILITY="v").process.kill()
    collection.insert_many([{"_id": n, "text": "secret", "v": "direct"} for n in (1, 2)])
    collection.update_many({}, {"$set": {"text": "more secret"}})
    collection.delete_one({"_id": 2})
    collection.update_one({"_id": 1}, {"$set": {"text": "a"}})
    collection.update_one({"_id": 1}, {"$set": {"v": "public"}})
    collection.insert_one({"text": "b", "v": "public"})
    service = capture(kafka, FIELDS__VISIBILITY="v")
    until(lambda: "b" in texts(kafka, at_least=0))
    service.process.terminate()
    service.process.wait(30)
    assert set(texts(kafka, at_least=0)) == {"a", "b"}
    assert "2 skipped as an edit that was replaced or deleted" in service.log()


def test_an_odd_document_does_not_stop_the_rest(kafka, collection, capture):
    capture(kafka)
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
    assert {dict(record.headers())["tamiz.document"] for record in dead} == {b"long", b"object"}


def test_a_restart_resumes_with_no_gap_and_after_a_clean_stop_no_repeat(kafka, collection, capture):
    collection.insert_one({"text": "before the first start"})
    first = capture(kafka)
    collection.insert_one({"text": "a"})
    texts(kafka, at_least=1)
    first.process.terminate()
    assert first.process.wait(30) == 0
    collection.insert_one({"text": "b"})
    second = capture(kafka)
    assert texts(kafka, at_least=2) == ["a", "b"]

    collection.insert_many([{"text": str(number)} for number in range(3_000)])
    second.process.kill()
    collection.insert_one({"text": "c"})
    capture(kafka)
    until(lambda: len(set(texts(kafka, at_least=0))) == 3_003)


def test_the_checkpoint_does_not_pass_a_rejected_message(mock_kafka, collection, capture):
    first = capture(mock_kafka)
    mock_kafka.reject_next(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    collection.insert_one({"text": "a"})
    assert first.process.wait(60) == 1
    capture(mock_kafka)
    assert texts(mock_kafka, at_least=1) == ["a"]


def test_outlives_a_restart_of_mongodb(kafka, mongod, tmp_path):
    port = free_port()
    for text in "ab":
        with local_mongo(mongod, tmp_path, port) as uri, MongoClient(uri) as client:
            if text == "a":
                wait_for_log(start(kafka, uri, client.chat.messages), "Watching")
            client.chat.messages.insert_one({"text": text})
            until(lambda text=text: text in texts(kafka, at_least=0))
    assert texts(kafka, at_least=2) == ["a", "b"]


def test_a_dropped_collection_stops_it_until_told_to_go_on(kafka, mongo_uri, collection, capture):
    first = capture(kafka)
    collection.insert_one({"text": "a"})
    collection.drop()
    assert first.process.wait(60) == 1
    second = start(kafka, mongo_uri, collection)
    assert second.process.wait(60) == 1
    assert "--start-now" in second.log()
    capture(kafka, "--start-now")
    collection.insert_one({"text": "b"})
    assert texts(kafka, at_least=2) == ["a", "b"]


@pytest.mark.parametrize("fault", ["damaged", "newer tamiz", "no longer in MongoDB's oplog"])
def test_an_unusable_checkpoint_is_never_skipped(kafka, mongo_uri, collection, fault):
    with collection.database.other.watch() as elsewhere:
        collection.database.other.insert_one({})
        unknown_here = next(elsewhere)["_id"]
    collection.insert_one({"text": "a"})
    checkpoints = {"damaged": b"{", "newer tamiz": {"format": 2}}
    checkpoint = checkpoints.get(fault, {"format": 1, "token": unknown_here})
    kafka.send(checkpoint, topic=kafka.topics.capture_state)
    service = start(kafka, mongo_uri, collection, MONGO__SOURCE="key", FIELDS__ALL_PUBLIC="true")
    assert service.process.wait(60) == 1
    assert fault in service.log()
