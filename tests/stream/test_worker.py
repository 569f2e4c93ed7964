import json
import signal

import pytest
from confluent_kafka import KafkaError

from harness import HARMLESS, INSULT, OFFSET_COMMIT, PRODUCE, insults, stop, until, wait_for_log


def flagged_ids(kafka):
    return sorted(flag["id"] for flag in kafka.values(kafka.topics.flags))


def test_flags_what_is_public_and_dead_letters_what_is_unreadable(kafka, tmp_path):
    too_long = json.dumps({"id": "long", "text": "a" * 50_001}).encode()
    sent = [
        {"id": "first", "text": INSULT},
        b"not json",
        b'{"id": "x", "text": "\xff"}',
        b"[" * 10_000,
        too_long,
        {"id": "huge", "text": "a" * 950_000},
        b"[]",
        {"id": "harmless", "text": HARMLESS},
        {"id": "direct", "text": INSULT, "visibility": "direct"},
        {"id": "group", "text": INSULT * 9_000, "visibility": "group"},
        {"id": "surrogate", "text": "\ud83d\0 " + INSULT},
    ]
    kafka.send(*sent, partition=1)
    worker = kafka.start("worker")
    until(lambda: kafka.committed() == len(sent))

    flags = {
        record.key(): json.loads(record.value()) for record in kafka.records(kafka.topics.flags)
    }
    assert flags.keys() == {b"first", b"surrogate"}
    assert flags[b"surrogate"]["text"] == "\ufffd\0 " + INSULT
    assert flags[b"surrogate"]["revision"] == 10

    dead = {}
    for record in kafka.records(kafka.topics.dead):
        headers = {k.removeprefix("__connect.errors."): v.decode() for k, v in record.headers()}
        assert (headers["topic"], headers["partition"]) == (kafka.topics.messages, "1")
        reason = headers["exception.message"][:27]
        dead[int(headers["offset"])] = reason, headers.get("tamiz.withheld"), record.value()
    assert dead == {
        1: ("the value is not valid JSON", "may be private", b""),
        2: ("the value is not UTF-8", "may be private", b""),
        3: ("the value is not valid JSON", "may be private", b""),
        4: ("the text has 50,001 charact", None, too_long),
        5: ("the text has 950,000 charac", "too large", b""),
        6: ("the value is not a JSON obj", "may be private", b""),
    }

    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait(30) == 0
    assert "2 skipped (not public)" in worker.log()
    assert "idiota" not in worker.log()
    assert [path.suffix for path in tmp_path.iterdir()] == [".log"]


def test_closed_rooms_are_scored_once_opted_in(kafka):
    kafka.send(*({"id": kind, "text": INSULT, "visibility": kind} for kind in ("group", "direct")))
    kafka.start("worker", PRIVACY__GROUP="true")
    until(lambda: kafka.committed() == 2)
    assert flagged_ids(kafka) == ["group"]


def test_a_rejected_flag_is_not_committed_and_the_next_start_delivers_it(mock_kafka):
    mock_kafka.send(*insults(1))
    mock_kafka.reject_next(PRODUCE, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    worker = mock_kafka.start("worker")
    assert worker.process.wait(60) == 1
    assert "ACL" in worker.log()
    assert mock_kafka.committed() == 0
    assert mock_kafka.records(mock_kafka.topics.dead) == []

    mock_kafka.start("worker")
    until(mock_kafka.committed)
    assert flagged_ids(mock_kafka) == ["m0"]


def test_nothing_is_committed_while_flags_wait_and_reading_goes_on_after(mock_kafka):
    worker = mock_kafka.start("worker", KAFKA__PROPERTIES__RETRY_BACKOFF_MAX_MS="200")
    wait_for_log(worker, "Reading")
    worker.process.send_signal(signal.SIGSTOP)
    mock_kafka.send(*insults(1))
    mock_kafka.reject_next(PRODUCE, *[KafkaError.NOT_ENOUGH_REPLICAS] * 20)
    worker.process.send_signal(signal.SIGCONT)
    # The commit is read first, so that one that ran ahead of its flag would be seen.
    while not mock_kafka.committed():
        assert not worker.why_ended()
    assert flagged_ids(mock_kafka) == ["m0"]

    mock_kafka.send(*insults(1, start=1))
    until(lambda: flagged_ids(mock_kafka) == ["m0", "m1"])


@pytest.mark.parametrize(
    ("request_type", "error"),
    [(PRODUCE, KafkaError.MSG_SIZE_TOO_LARGE), (OFFSET_COMMIT, KafkaError.REBALANCE_IN_PROGRESS)],
)
def test_a_refusal_that_passes_loses_nothing(mock_kafka, request_type, error):
    mock_kafka.send(*insults(30))
    mock_kafka.reject_next(request_type, error)
    worker = mock_kafka.start("worker")
    until(lambda: mock_kafka.committed() == 30 or worker.why_ended())
    assert not worker.why_ended()
    assert set(flagged_ids(mock_kafka)) == {message["id"] for message in insults(30)}


def test_a_worker_killed_at_work_loses_nothing_and_repeats_only_equal_events(kafka):
    for partition in range(3):
        kafka.send(*insults(6_000, start=6_000 * partition), partition=partition)
    first = kafka.start("worker")
    until(kafka.committed)
    first.process.kill()
    kafka.send(*insults(10, start=18_000))
    kafka.start("worker")
    until(lambda: kafka.committed() == 18_010)
    flags = kafka.values(kafka.topics.flags)
    assert (
        len({flag["id"] for flag in flags}) == len({flag["event_id"] for flag in flags}) == 18_010
    )


def test_outlives_the_broker_going_down(mock_kafka):
    worker = mock_kafka.start("worker")
    wait_for_log(worker, "Reading")
    mock_kafka.broker.control("broker_set_down", 1)
    wait_for_log(worker, "o Kafka broker answers")
    mock_kafka.broker.control("broker_set_up", 1)
    mock_kafka.send(*insults(1))
    until(lambda: flagged_ids(mock_kafka))


def test_waits_for_a_missing_topic_and_names_the_command(mock_kafka):
    mock_kafka.send(*insults(1))
    worker = mock_kafka.start("worker", TOPICS__FLAGS="not-yet")
    wait_for_log(worker, "not-yet does not exist; run `tamiz init`")
    mock_kafka.broker.control("topic_create", b"not-yet", 3, 1)
    assert mock_kafka.values("not-yet", at_least=1)[0]["id"] == "m0"


def test_says_so_when_messages_expired_before_they_were_scored(mock_kafka):
    mock_kafka.send(*insults(1), partition=0)
    first = mock_kafka.start("worker")
    until(mock_kafka.committed)
    stop(first)
    mock_kafka.expire(mock_kafka.topics.messages, 0)
    wait_for_log(mock_kafka.start("worker"), "LOST MESSAGES: offsets 1 to")


def test_says_so_when_messages_expire_while_it_runs(mock_kafka):
    mock_kafka.send(*insults(1), partition=0)
    worker = mock_kafka.start("worker", KAFKA__PROPERTIES__SESSION_TIMEOUT_MS=60_000)
    until(mock_kafka.committed)
    worker.process.send_signal(signal.SIGSTOP)
    for _ in range(2):
        mock_kafka.expire(mock_kafka.topics.messages, 0)
    worker.process.send_signal(signal.SIGCONT)
    wait_for_log(worker, "LOST MESSAGES")


def test_edits_are_scored_again_and_go_with_deletions_to_the_updates(kafka):
    said = {"id": "m1", "community": "mar", "author": "u1"}
    kafka.send(
        *({**said, "text": t, "revision": n} for n, t in enumerate([INSULT, HARMLESS, INSULT], 1))
    )
    kafka.send({"id": "m1", "deleted": True, "revision": 4}, None, key=b"m1")
    kafka.start("worker")
    until(lambda: kafka.committed() == 5)
    flags = kafka.values(kafka.topics.flags)
    assert [(flag["revision"], flag.get("edited")) for flag in flags] == [(1, None), (3, True)]
    assert flags[0]["event_id"] != flags[1]["event_id"]
    updates = kafka.values(kafka.topics.updates)
    assert len({update.pop("event_id") for update in updates}) == 3
    edit = {"schema": 1, "id": "m1", "change": "edited", "community": "mar"}
    assert [update for update in updates if update["change"] == "edited"] == [
        edit | {"revision": 2, "flagged": False},
        edit | {"revision": 3, "flagged": True},
    ]
    assert {"schema": 1, "id": "m1", "change": "deleted", "revision": 4} in updates


def test_a_connectors_documents_wait_for_a_privacy_rule(kafka):
    documents = [{"_id": n, "text": INSULT, "open": bool(n)} for n in (0, 1)]
    kafka.send(*({"op": "c", "after": json.dumps(d), "source": {}} for d in documents))
    refusing = kafka.start("worker")
    assert refusing.process.wait(60) == 1
    assert "all_public" in refusing.log()
    assert kafka.committed() == 0
    kafka.start("worker", FIELDS__VISIBILITY="open", FIELDS__VISIBILITY_VALUES__PUBLIC="[true]")
    until(lambda: kafka.committed() == 2)
    assert flagged_ids(kafka) == ["1"]
