import json
import re
import shlex
from contextlib import ExitStack, closing
from threading import Event

import pytest
from confluent_kafka import KafkaError
from pymongo import MongoClient

from harness import PRODUCE, ask, source_of, stop, until, wait_for_log
from tamiz.connectors import mongo_source
from tamiz.connectors.change_query import change_pipeline
from tamiz.connectors.checkpoint import Checkpoint
from tamiz.connectors.mongo import Database
from tamiz.events.mapping import FieldMapping
from tamiz.ops.local_mongo import local_mongo
from tamiz.ops.processes import child, free_port
from tamiz.settings import Fields, Mongo, Privacy


def start(kafka, uri, collection, *arguments, **settings):
    return kafka.start("capture", *arguments, **source_of(uri, collection, **settings))


def test_a_restart_resumes_with_no_gap_and_after_a_clean_stop_no_repeat(kafka, collection, capture):
    collection.insert_one({"text": "before the first start"})
    first = capture(kafka)
    collection.insert_one({"text": "a"})
    kafka.texts(at_least=1)
    stop(first)
    collection.insert_one({"text": "b"})
    second = capture(kafka)
    assert kafka.texts(at_least=2) == ["a", "b"]

    collection.insert_many([{"text": str(number)} for number in range(3_000)])
    second.process.kill()
    collection.insert_one({"text": "c"})
    capture(kafka)
    until(lambda: len(set(kafka.texts())) == 3_003)


def test_the_checkpoint_does_not_pass_a_rejected_message(mock_kafka, collection, capture):
    first = capture(mock_kafka)
    mock_kafka.reject_next(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    collection.insert_one({"text": "a"})
    assert first.process.wait(60) == 1
    capture(mock_kafka)
    assert mock_kafka.texts(at_least=1) == ["a"]


def test_outlives_a_restart_of_mongodb(kafka, mongod, tmp_path):
    port = free_port()
    for text in "ab":
        with local_mongo(mongod, tmp_path, port) as uri, MongoClient(uri) as client:
            if text == "a":
                wait_for_log(start(kafka, uri, client.chat.messages), "Watching")
            client.chat.messages.insert_one({"text": text})
            until(lambda text=text: text in kafka.texts())
    assert kafka.texts(at_least=2) == ["a", "b"]


def test_a_dropped_collection_stops_it_until_told_to_go_on(kafka, mongo_uri, collection, capture):
    first = capture(kafka)
    collection.insert_one({"text": "a"})
    collection.drop()
    assert first.process.wait(60) == 1
    second = start(kafka, mongo_uri, collection)
    assert second.process.wait(60) == 1
    assert "--start-now" in second.log()
    collection.database.create_collection(collection.name)
    assert "is gone (drop)" in kafka.run("doctor", **source_of(mongo_uri, collection)).stdout
    capture(kafka, "--start-now")
    collection.insert_one({"text": "b"})
    assert kafka.texts(at_least=2) == ["a", "b"]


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


def test_it_resumes_after_an_edit_that_a_new_mapping_passes_over(collection):
    collection.insert_one({"_id": 1, "text": "a"})
    with collection.watch() as stream:
        collection.update_one({"_id": 1}, {"$set": {"text": "b"}})
        token = next(stream)["_id"]
    collection.insert_one({"body": "c"})
    pipeline = change_pipeline(FieldMapping(Fields(text="body", all_public=True), Privacy()), token)
    with collection.watch(pipeline, resume_after=token) as stream:
        assert next(stream)["fullDocument"]["body"] == "c"


def test_a_checkpoint_with_only_a_token_is_read():
    assert Checkpoint.load(b'{"format": 1, "token": {"_data": "82"}}') == (
        {"_data": "82"},
        None,
        None,
    )


def test_a_second_capture_waits_its_turn(kafka, mongo_uri, collection, capture):
    first = capture(kafka)
    second = start(kafka, mongo_uri, collection)
    wait_for_log(second, "Standing by")
    assert ask(second, "/healthz")[0] == 200
    assert ask(second, "/readyz") == (503, "another process has the turn\n")
    refused = kafka.run("capture", "--start-now", **source_of(mongo_uri, collection))
    assert (refused.returncode, "Another capture is reading" in refused.stderr) == (1, True)
    collection.insert_one({"text": "a"})
    kafka.texts(at_least=1)
    stop(first)
    collection.insert_one({"text": "b"})
    assert kafka.texts(at_least=2) == ["a", "b"]


def test_the_token_of_a_quiet_collection_advances(mongo_uri, collection, monkeypatch):
    monkeypatch.setattr(mongo_source, "SAVE_IDLE_S", 0)
    mongo = Mongo(uri=mongo_uri, database=collection.database.name, collection=collection.name)
    mapping, saved = FieldMapping(Fields(all_public=True), Privacy()), []
    with closing(Database(mongo)) as database:
        source = mongo_source.MongoSource(
            database, mapping, Checkpoint(), saved.append, lambda: None, Event()
        )
        source.start(None)
        assert len(saved) == 1
        collection.database.other.insert_one({})
        until(lambda: source.read() or source.commit(None) or len(saved) > 1)
    first, last = (json.loads(saved[at])["token"]["_data"] for at in (0, -1))
    assert first < last


def test_after_falling_off_the_oplog_the_named_command_recovers(kafka, mongod, tmp_path):
    small = ["--oplogSize", "1", "--syncdelay", "1"]
    with local_mongo(mongod, tmp_path, options=small) as uri, MongoClient(uri) as client:
        messages, oplog = client.chat.create_collection("messages"), client.local["oplog.rs"]
        messages.insert_one({"text": "long ago", "sent_at": "2020-01-01"})
        wait_for_log(first := start(kafka, uri, messages), "Watching")
        stop(first)
        messages.insert_one({"text": "in the gap"})

        def is_forgotten():
            client.chat.other.insert_one({"filler": "x" * 300_000})
            return not oplog.find_one({"o.text": "in the gap"})

        until(is_forgotten)
        second = start(kafka, uri, messages)
        assert second.process.wait(60) == 1
        command = re.search(r"no longer in MongoDB's oplog.*: tamiz capture ([^\"]+)", second.log())
        assert command[1] in kafka.run("doctor", **source_of(uri, messages)).stdout
        third = start(kafka, uri, messages, *shlex.split(command[1]))
        wait_for_log(third, "read the whole collection")
        stop(third)
    assert kafka.texts() == ["in the gap"]


def test_outlives_the_primary_stepping_down(kafka, mongod, tmp_path):
    port, folder = free_port(), tmp_path / "second"
    folder.mkdir()
    command = [mongod, "--replSet", "tamiz", "--bind_ip", "127.0.0.1", "--port", port]
    command += ["--dbpath", folder, "--nounixsocket", "--oplogSize", 64]
    with ExitStack() as stack:
        second = stack.enter_context(child(list(map(str, command)), folder / "mongod.log"))
        stack.callback(second.process.kill)
        uri = stack.enter_context(local_mongo(mongod, tmp_path))
        admin = stack.enter_context(MongoClient(uri)).admin
        config = admin.command("replSetGetConfig")["config"]
        config["members"].append({"_id": 1, "host": f"127.0.0.1:{port}"})
        admin.command("replSetReconfig", config | {"version": config["version"] + 1})
        until(lambda: len(admin.command("hello")["hosts"]) == 2)

        uri = uri.replace("directConnection=true", "replicaSet=tamiz&w=2")
        client = stack.enter_context(MongoClient(uri))
        messages = client.chat.create_collection("messages")
        wait_for_log(service := start(kafka, uri, messages), "Watching")
        for number in range(40):
            messages.insert_one({"text": str(number)})
            if number == 20:
                admin.command("replSetStepDown", 60, secondaryCatchUpPeriodSecs=50)
        assert client.primary[1] == port
        assert kafka.texts(at_least=40) == list(map(str, range(40)))
        stop(service)


def test_a_backlog_is_read_whole_and_in_order_up_to_a_drop(kafka, mongo_uri, collection, capture):
    stop(capture(kafka))
    for number in range(5):
        collection.insert_many([{"text": str(number)} for _ in range(1_100)])
    collection.drop()
    service = start(kafka, mongo_uri, collection)
    assert (service.process.wait(60), "is gone" in service.log()) == (1, True)
    assert kafka.texts() == [str(number) for number in range(5) for _ in range(1_100)]
