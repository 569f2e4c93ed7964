import os
import pty
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pytest
from pymongo import MongoClient
from typer.testing import CliRunner

from harness import TAMIZ, insults, source_of, tamiz
from tamiz.cli.main import app
from tamiz.errors import ServiceError
from tamiz.events.paths import Document
from tamiz.ops.init import write_config
from tamiz.ops.mapping_check import check_mapping
from tamiz.ops.mongo_check import check_mongo
from tamiz.ops.processes import child, free_port
from tamiz.settings import Settings, load_settings

DOCUMENT = {"body": "secret words", "user": {"id": 1}, "room": "open", "sent_at": 1, "chat": 1}


def test_a_sound_set_up_passes(kafka, mongo_uri, collection):
    collection.insert_one(DOCUMENT.copy())
    kafka.send(*insults(2))
    fields = {"FIELDS__TEXT": "body", "FIELDS__AUTHOR": "user.id", "FIELDS__ALL_PUBLIC": "true"}
    run = kafka.run("doctor", **source_of(mongo_uri, collection, **fields))
    assert (run.returncode, run.stderr) == (0, ""), run.stdout
    for said in ("1 would be sent", "2 readable", "Flags would have no community"):
        assert said in run.stdout
    assert not [path for path in Path("archive").rglob("*") if path.is_file()]


def test_each_fault_gets_its_fix_and_no_text_is_shown(kafka, mongo_uri, collection):
    collection.insert_one(DOCUMENT.copy())
    Path("file").touch()
    wrong = {"FIELDS__VISIBILITY": "room", "TOPICS__DEAD": "absent", "ARCHIVE__URL": "file/archive"}
    run = kafka.run("doctor", **source_of(mongo_uri, collection, **wrong))
    assert run.returncode == 1
    for fix in (
        "run `tamiz init`",
        "Set text under",
        "body, user.id",
        'room is: "open" (1)',
        "archive.url",
    ):
        assert fix in run.stdout
    run = kafka.run("doctor", **source_of(mongo_uri, collection, FIELDS__VISIBILITY="body"))
    assert "secret" not in run.stdout
    misnamed = source_of(mongo_uri, collection) | {"MONGO__COLLECTION": "message"}
    assert "Did you mean 'messages'" in kafka.run("doctor", **misnamed).stdout


def test_a_lookup_that_finds_nothing_is_named_with_the_fields_of_both_collections(
    mongo_uri, collection
):
    room = collection.database.rooms.insert_one({"private": False}).inserted_id
    collection.insert_one({"text": "hola", "roomId": room, "createdAt": datetime.now(UTC)})

    def said(key):
        fields = {
            "visibility": "room.private",
            "visibility_values": {"public": [False]},
            "lookups": {"room": {"collection": "rooms", "key": key}},
        }
        mongo = {"uri": mongo_uri, "database": collection.database.name, "collection": "messages"}
        return " ".join(f.said for f in check_mapping(Settings(mongo=mongo, fields=fields)))

    assert re.search(r"\[fields.lookups.room\]. They have: .*roomId.*room.private", said("room_id"))
    assert re.search("1 would be sent.*Is it createdAt", said("roomId"))


def refusal(uri):
    """At once, where the driver would wait five seconds for a server that it can use."""
    settings = Settings(mongo={"uri": uri, "database": "chat", "collection": "messages"})

    def impatient(uri, **options):
        return MongoClient(uri, **options | {"serverSelectionTimeoutMS": 200})

    with (
        patch("tamiz.connectors.mongo.MongoClient", {Document: impatient}),
        pytest.raises(ServiceError) as raised,
    ):
        list(check_mongo(settings))
    assert "hunter2" not in str(raised.value)
    return str(raised.value)


def test_a_misnamed_replica_set(mongo_uri):
    assert "set is tamiz" in refusal(mongo_uri.replace("directConnection=true", "replicaSet=rs0"))


def test_a_missing_broker_a_lone_mongod_and_a_wrong_password(mongod, tmp_path):
    port = free_port()
    command = [mongod, "--bind_ip=127.0.0.1", f"--port={port}", "--dbpath=.", "--nounixsocket"]
    uri = f"mongodb://127.0.0.1:{port}/"
    with child(command, tmp_path / "mongod.log"), MongoClient(uri) as client:
        client.chat.messages.insert_one({})
        source = {f"TAMIZ_{name}": v for name, v in source_of(uri, client.chat.messages).items()}
        source |= {"TAMIZ_DASHBOARD__PORT": str(port), "TAMIZ_WORKER__MODEL": "fast"}
        run = tamiz("doctor", "--bootstrap-servers", f"127.0.0.1:{free_port()}", **source)
        assert "--replSet" in refusal(f"{uri}?replicaSet=rs0")
        assert "authSource" in refusal(uri.replace("//", "//ana:hunter2@"))
    assert run.returncode == 1
    for fix in ("No Kafka broker answers", "deploy/kafka.yml", "--replSet", "under [dashboard]"):
        assert fix in run.stdout


def test_init_says_in_one_line_that_no_broker_answers_and_that_the_file_names_another(monkeypatch):
    monkeypatch.setattr("tamiz.connectors.topics._CREATE_S", 0.1)
    write_config(Path("tamiz.toml"), "127.0.0.1:1")
    run = CliRunner().invoke(app, ["init", "--bootstrap-servers", f"127.0.0.1:{free_port()}"])
    assert "No broker answers" in str(run.exception)
    assert "Set bootstrap_servers" in run.stdout
    assert "kafka-topics.sh" not in run.stdout


@pytest.mark.parametrize(
    ("answer", "kept", "days"), [(b"y\n-1\n30\n", True, 30), (b"\n\n", False, None)]
)
def test_init_asks_what_to_keep_and_for_how_long(answer, kept, days):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    run = subprocess.run([*TAMIZ, "init"], stdin=theirs, capture_output=True, text=True, timeout=60)
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert "every scored message" in run.stdout
    written = load_settings()
    assert (written.archive.messages, written.store.retention_days) == (kept, days)
