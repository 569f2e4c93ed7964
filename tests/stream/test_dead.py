import json

import pytest

from harness import HARMLESS, INSULT, insults, source_of, stop, until
from tamiz.events.reading import RecordReader
from tamiz.services.moderation import Moderation
from tamiz.settings import Settings, Topics
from tamiz.telemetry.metrics import Tally

CONNECT = {"topic", "partition", "offset", "connector.name", "task.id", "stage", "class.name"}
CONNECT |= {f"exception.{part}" for part in ("class.name", "message", "stacktrace")}


class Choking:
    """Raises, quoting the text, for any batch that has a poisoned one."""

    def __init__(self, detector, poison):
        self._detector, self._poison = detector, poison

    def score_many(self, texts):
        for text in texts:
            if self._poison in text:
                raise ValueError(text)
        return self._detector.score_many(texts)

    def score(self, text):
        return self.score_many([text])[0]


def moderated(kafka, detector):
    batch = kafka.records(kafka.topics.messages)
    return Moderation(lambda: detector, RecordReader(Settings()), Topics(), Tally())(batch)


def test_a_message_that_makes_scoring_raise_is_dead_lettered_alone(kafka, fast, caplog):
    poisoned = {"id": "bad", "text": "poison", "edited": True}
    kafka.send(*insults(20), poisoned, *insults(20, start=20), headers={"trace": "7"})
    *flags, dead = moderated(kafka, Choking(fast, "poison"))
    assert [flag.topic for flag in flags] == ["offensive-content"] * 40
    assert (dead.topic, dead.key, json.loads(dead.value)) == (
        "chat-messages-dead",
        b"key",
        poisoned,
    )
    headers = {name.removeprefix("__connect.errors."): value for name, value in dead.headers}
    assert headers.keys() == CONNECT | {"trace"}
    assert (headers["offset"], headers["stage"]) == ("20", "TRANSFORMATION")
    assert "poison" not in repr(headers)


def test_an_update_is_not_called_flagged_for_another_communitys_message(kafka, fast):
    (edit,) = insults(1, revision=2, community="mar")
    kafka.send(edit, edit | {"community": "sol", "text": "hola"})
    _, *updates = (json.loads(record.value) for record in moderated(kafka, fast))
    assert {u["community"]: u["flagged"] for u in updates} == {"mar": True, "sol": False}


def test_a_model_that_scores_nothing_stops_the_worker_instead(kafka, fast):
    kafka.send(*insults(3))
    with pytest.raises(ValueError, match="Hola"):
        moderated(kafka, Choking(fast, ""))


def test_lists_and_once_the_mapping_is_mended_resends(kafka):
    foreign = {"key": "m1", "body": INSULT, "open": True}
    kafka.send(b"\x1b[2J", foreign, foreign | {"key": "m2", "open": False}, {"id": 1}, partition=0)
    worker = kafka.start("worker")
    until(lambda: kafka.committed() == 4)
    listed = kafka.run("dead").stdout
    assert f"{kafka.topics.messages}:0:0  the value is not valid JSON" in listed
    assert "4 dead letters" in listed
    assert "idiota" not in listed
    (line,) = kafka.run("dead", "--json", "--match", "`text`").stdout.splitlines()
    assert json.loads(line)["origin"].endswith(":0:3")

    mended = {"FIELDS__ID": "key", "FIELDS__TEXT": "body", "FIELDS__VISIBILITY": "open"}
    mended["FIELDS__VISIBILITY_VALUES"] = '{"public": [true], "direct": [false]}'
    for _ in range(2):
        assert json.loads(kafka.run("dead", "--resend", "--json", **mended).stdout) == {
            "resent": 1,
            "skipped: not public": 1,
            "still unreadable: the value is not valid JSON": 1,
            "still unreadable: `text` is missing": 1,
        }
    first, again = kafka.values(kafka.topics.flags, at_least=2)
    assert (first["id"], first["revision"], first["event_id"]) == ("m1", 1, again["event_id"])
    stop(worker)


def test_a_document_is_read_again_from_mongodb(kafka, mongo_uri, collection, capture):
    service = capture(kafka)
    collection.insert_many([{"_id": n, "text": {"plain": HARMLESS}} for n in (1, 2)])
    until(lambda: kafka.written(kafka.topics.dead) == 2)
    stop(service)
    collection.delete_one({"_id": 2})
    mended = source_of(mongo_uri, collection, FIELDS__TEXT="text.plain", FIELDS__ALL_PUBLIC="true")
    run = kafka.run("dead", "--resend", **mended)
    assert run.stdout == "1 resent\n1 skipped: the original is gone\n"
    assert kafka.texts() == [HARMLESS]
