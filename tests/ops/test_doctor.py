import os
import pty
import subprocess
from pathlib import Path

import pytest
from pymongo import MongoClient

from harness import TAMIZ, insults, source_of, tamiz
from tamiz.ops.processes import child, free_port
from tamiz.settings import load_settings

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
        "room is: open (1)",
        "archive.url",
    ):
        assert fix in run.stdout
    run = kafka.run("doctor", **source_of(mongo_uri, collection, FIELDS__VISIBILITY="body"))
    assert "secret" not in run.stdout
    misnamed = source_of(mongo_uri, collection) | {"MONGO__COLLECTION": "message"}
    assert "Did you mean 'messages'" in kafka.run("doctor", **misnamed).stdout


def test_a_missing_broker_and_a_lone_mongod(mongod, tmp_path):
    port = free_port()
    command = [
        mongod,
        "--bind_ip",
        "127.0.0.1",
        "--port",
        port,
        "--dbpath",
        tmp_path,
        "--nounixsocket",
    ]
    uri = f"mongodb://127.0.0.1:{port}/"
    with child(list(map(str, command)), tmp_path / "mongod.log"), MongoClient(uri) as client:
        client.chat.messages.insert_one({})
        source = {f"TAMIZ_{name}": v for name, v in source_of(uri, client.chat.messages).items()}
        run = tamiz("doctor", "--bootstrap-servers", f"127.0.0.1:{free_port()}", **source)
    assert run.returncode == 1
    assert "No Kafka broker answers" in run.stdout
    assert "--replSet" in run.stdout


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
