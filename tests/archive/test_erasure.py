import time
from pathlib import Path
from threading import Event

import pytest

from harness import INSULT, ask, insults, stop, tamiz, until
from hdfs import archived
from reviewing import stored
from tamiz.archive.cleaning import expire
from tamiz.archive.folders import open_folders
from tamiz.review import audit
from tamiz.review.store import DAY, now
from tamiz.settings import Archive, load_settings


def texts(url, topic):
    return {row["id"]: row["text"] for row in archived(url, topic).to_pylist()}


@pytest.mark.parametrize("place", ["local", "hdfs"])
def test_erased_text_leaves_the_store_and_the_archive_and_no_replay_brings_it_back(
    kafka, store, request, place
):
    url = "archive" if place == "local" else request.getfixturevalue("hdfs").url + "/tamiz"
    topics, own = kafka.topics, {"ARCHIVE__URL": url, "ARCHIVE__MESSAGES": "true"}
    kafka.send(*insults(2, author="pupil-17"), *insults(1, 2, author="other"))
    worker, intake = kafka.start("worker"), kafka.start("intake")
    archive = kafka.start("archive", ARCHIVE__ROLL_SECONDS=0.2, **own)
    until(
        lambda: (
            kafka.committed(topics.flags, "archive-")
            == kafka.committed(by="archive-")
            == len(stored(store))
            == 3
        )
    )
    stop(archive)
    kafka.send(*insults(1, 3, author="pupil-17"))
    archive = kafka.start("archive", **own)  # which has these in memory when they are erased
    until(
        lambda: "tamiz_waiting_rows 2.0" in ask(archive, "/metrics")[1] and len(stored(store)) == 4
    )

    erased = kafka.run("erase", "--author", "pupil-17", **own)
    assert erased.returncode == 0, erased.stderr
    assert all(
        said in erased.stdout
        for said in ("removed 3 cases", "text of 4 rows", f"{topics.messages}: until")
    )
    stop(archive)
    for topic in (topics.flags, topics.messages):
        assert texts(url, topic) == {"m0": None, "m1": None, "m2": INSULT, "m3": None}
    assert "pupil-17" not in repr([kafka.values(topics.erasures), audit.entries(store, 9)])
    assert audit.entries(store, 9)[0].action == "author erased"
    if place == "hdfs":
        return

    kafka.send(*kafka.values(topics.flags), topic=topics.flags)
    for origin in ("topic", "archive"):
        assert (
            "scored 1 messages" in kafka.run("replay", "--publish", "--from", origin, **own).stdout
        )
    kafka.send(*insults(1, 4, author="pupil-17"))
    until(lambda: len(stored(store)) > 1)
    stop(worker)
    stop(intake)
    assert [case.row.message_id for case in stored(store)] == ["m2", "m4"]
    fresh = kafka.start(
        "archive",
        ARCHIVE__URL="new",
        ARCHIVE__GROUP_ID="archive-new" + kafka.group,
        ARCHIVE__ROLL_SECONDS=0.2,
    )
    until(lambda: kafka.committed(topics.flags, "archive-new") == kafka.written(topics.flags))
    stop(fresh)
    assert set(texts("new", topics.flags)) == {"m2", "m4"}
    without_key = kafka.run("erase", "--author", "other", ARCHIVE__PSEUDONYM_KEY="")
    assert (without_key.returncode, "pseudonym_key" in without_key.stderr) == (1, True)


def test_saving_an_erased_message_again_does_not_bring_it_back_but_a_new_edit_is_scored(
    kafka, capture, collection
):
    document = {"text": INSULT, "author": "pupil-17", "sent_at": now() - DAY}
    collection.insert_many([{"_id": name, **document} for name in ("liked", "edited")])
    capture(kafka)
    assert kafka.run("erase", "--author", "pupil-17").returncode == 0
    collection.replace_one({"_id": "liked"}, document | {"likes": 1})
    collection.update_one({"_id": "edited"}, {"$set": {"text": "te voy a matar"}})
    kafka.start("worker")
    until(lambda: kafka.committed() == 2)
    assert [flag["id"] for flag in kafka.values(kafka.topics.flags)] == ["edited"]


def test_retention_removes_old_files_and_they_are_not_archived_again(kafka):
    topic, flag = kafka.topics.flags, {"id": "old", "text": INSULT}
    for partition, days in ((0, 9), (0, 8), (1, 8), (1, 1)):
        kafka.send(
            flag | {"id": f"{days} days"},
            topic=topic,
            partition=partition,
            timestamp=now() - days * DAY,
        )
    archive = kafka.start("archive", ARCHIVE__ROLL_SECONDS=0.2)
    until(lambda: kafka.committed(topic, "archive-") == 4)
    stop(archive)
    assert len(archived("archive", topic)) == 4
    kafka.send(flag | {"id": "new"}, topic=topic, partition=0)
    assert expire(open_folders(Archive()), topic, now() - 8.5 * DAY, Event()) == 1
    for days in (7, ""):
        archive = kafka.start("archive", ARCHIVE__ROLL_SECONDS=0.2, ARCHIVE__RETENTION_DAYS=days)
        until(
            lambda archive=archive: (
                "Reading" in archive.log() and kafka.committed(topic, "archive-") == 5
            )
        )
        time.sleep(0.5)
        stop(archive)
        assert sorted(archived("archive", topic)["id"].to_pylist()) == ["1 days", "new"]


@pytest.mark.parametrize(("arguments", "days"), [((), None), (("--retention-days", 90), 90)])
def test_init_sets_a_retention_only_when_told(arguments, days):
    assert tamiz("init", *arguments).returncode == 0
    written = load_settings(Path("tamiz.toml"))
    assert (written.store.retention_days, written.archive.retention_days) == (days, days)
