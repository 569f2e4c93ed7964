"""The store and Kafka, kept in step by the real services."""

import json
import sqlite3
from contextlib import closing

import pytest

from harness import HARMLESS, INSULT, Cluster, insults, stop, until, wait_for_log
from reviewing import COUNSELLOR, MODERATOR, add_accounts, ago, alert, decide, flag, stored
from tamiz import settings
from tamiz.events.policy import Policy
from tamiz.review import activity, policies
from tamiz.review.store import DAY, Store, counter, now

DISTRESS = "ya no quiero vivir, quiero morirme"


def filed(store):
    with store.reading() as connection:
        return counter(connection, "case")


def test_kills_and_repeats_lose_and_double_nothing(kafka, any_store, store_url):
    flags, counts = [flag() for _ in range(600)], {"at": now(), "counts": [["checked", "mar", 5]]}
    junk = [b"", b"[1]", b"\xff", {"id": 1}, {"id": "x", "text": 5}, {"at": 1, "counts": [[1]]}]
    for topic in ("flags", "updates", "wellbeing", "activity"):
        kafka.send(*junk, topic=getattr(kafka.topics, topic))
    for done in (300, 600):
        kafka.send(*flags[:done], topic=kafka.topics.flags)
        kafka.send(counts, topic=kafka.topics.activity)
        intake = kafka.start("intake", STORE__URL=store_url)
        until(lambda done=done: filed(any_store) > done - 300)
        if done == 300:
            intake.process.kill()
            decide(any_store, 1, "wrong", MODERATOR)
    until(lambda: filed(any_store) == 600)

    def checked():
        with any_store.reading() as connection:
            return activity.totals(connection, None, 0, now())["checked"]

    until(lambda: checked() >= 10)
    (decision, *repeats) = kafka.values(kafka.topics.decisions, 1)
    stop(intake)
    assert ([case.row.state for case in stored(any_store)], checked()) == (
        ["wrong"] + ["open"] * 599,
        10,
    )
    assert {
        "id": flags[0]["id"],
        "state": "wrong",
        "decided_by": "marta",
    }.items() <= decision.items()
    assert all(repeat == decision for repeat in repeats)


def test_a_store_restored_from_a_backup_reads_what_it_missed(kafka, store):
    kafka.send(flag(), topic=kafka.topics.flags)
    intake = kafka.start("intake")
    until(lambda: filed(store) == 1)
    with (
        closing(sqlite3.connect("tamiz.db")) as live,
        closing(sqlite3.connect("backup.db")) as copy,
    ):
        live.backup(copy)
    saved = policies.save(store, "root", Policy(community="mar", sensitivity="low"))
    kafka.send(flag(), flag(sent_at=ago(9 * DAY)), alert(), topic=kafka.topics.flags)
    kafka.send(alert(), topic=kafka.topics.wellbeing)  # which that policy does not watch
    until(lambda: filed(store) == 4 and kafka.written(kafka.topics.flags))
    kafka.values(kafka.topics.policies, 1)
    stop(intake)
    kafka.start("intake", STORE__URL="backup.db", STORE__RETENTION_DAYS=7)
    with (
        closing(Store(settings.Store(url="backup.db"))) as restored,
        restored.reading() as connection,
    ):
        until(lambda: filed(restored) == 3)
        assert policies.policy_of(connection, "mar") == saved
        assert (len(stored(restored)), stored(restored, COUNSELLOR)) == (3, [])


@pytest.mark.parametrize("count", [1, 5])
def test_a_topic_that_was_created_again_is_read_whole(mock_kafka, store, tmp_path, count):
    mock_kafka.send(flag(), flag(), flag(), topic=mock_kafka.topics.flags, partition=0)
    intake = mock_kafka.start("intake")
    until(lambda: filed(store) == 3)
    stop(intake)
    with closing(Cluster(tmp_path, group=mock_kafka.group)) as other:
        other.send(*(flag() for _ in range(count)), topic=other.topics.flags, partition=0)
        other.start("dashboard")
        until(lambda: filed(store) == 3 + count)


def test_a_policy_reaches_a_running_worker_and_alerts_reach_only_counsellors(kafka, store):
    add_accounts(store)
    kafka.start("intake")
    wait_for_log(kafka.start("worker"), "Reading")
    texts = [DISTRESS, "hola z4mpoño", "eres un capullo", HARMLESS]
    messages = [{"id": f"m{n}", "text": text, "community": "mar"} for n, text in enumerate(texts)]
    kafka.send(*messages, {"id": "p", "text": DISTRESS, "community": "mar", "visibility": "direct"})
    until(lambda: kafka.committed() == 5)
    assert (
        [f["id"] for f in kafka.values(kafka.topics.flags)],
        kafka.written(kafka.topics.wellbeing),
    ) == (["m2"], 0)

    words = {"flagged_words": ("zampoño",), "allowed_words": ("capullo",)}
    policies.save(store, "root", Policy(community="mar", topics=("distress",), **words))
    until(lambda: kafka.send(messages[1]) or len(stored(store)) == 2)
    kafka.send(
        *(m | {"id": "again" + m["id"]} for m in messages), messages[0] | {"community": "sol"}
    )
    (alerted,) = until(lambda: stored(store, COUNSELLOR))
    until(lambda: len(stored(store)) == 3)
    assert (alerted.row.message_id, alerted.labels) == ("againm0", ("distress",))
    assert [(c.row.message_id, c.texts[0].policy) for c in stored(store)] == [
        ("m2", 0),
        ("m1", 1),
        ("againm1", 1),
    ]
    assert "distress" not in repr(
        [kafka.values(kafka.topics.flags), kafka.values(kafka.topics.activity)]
    )

    def totals():
        with store.reading() as connection:
            return activity.totals(connection, None, 0, now())

    until(lambda: totals()["checked"] == kafka.written(kafka.topics.messages) - 1)
    assert totals()["skipped:not public"] == 1


def test_a_worker_scores_nothing_before_it_has_read_the_policies(mock_kafka):
    kafka, topic = mock_kafka, mock_kafka.topics.policies
    _, key, value, _ = Policy(
        community="mar", version=7, allowed_words=("idiota", "imbécil")
    ).record(topic)
    kafka.send(value, b"not a policy", topic=topic, key=key)
    kafka.send(*insults(50, community="mar"), {"id": "other", "text": INSULT})
    kafka.broker.control("topic_set_error", topic.encode(), 29)  # not authorised
    worker = kafka.start("worker")
    wait_for_log(worker, f"denies access to the topic {topic}")
    assert kafka.committed() == 0
    kafka.broker.control("topic_set_error", topic.encode(), 0)
    until(lambda: kafka.committed() == 51)
    assert [flag["id"] for flag in kafka.values(kafka.topics.flags)] == ["other"]
    assert json.loads(kafka.run("replay", "--json").stdout)["flagged"] == 1
