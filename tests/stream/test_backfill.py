from collections import Counter
from datetime import UTC, datetime

from bson import ObjectId

from harness import INSULT, source_of, stop, until, wait_for_log

DONE = "read the whole collection"


def test_old_documents_become_historical_flags_once(kafka, collection, capture):
    ids = [1, 2.5, "a", ObjectId(), {"room": 1}]
    collection.insert_many([{"_id": key, "text": INSULT, "v": "public"} for key in ids])
    collection.insert_one({"text": INSULT, "v": "direct"})
    kafka.start("worker")
    wait_for_log(first := capture(kafka, "--backfill", FIELDS__VISIBILITY="v"), DONE)
    stop(first)
    wait_for_log(capture(kafka, "--backfill", FIELDS__VISIBILITY="v"), "done before")
    collection.update_one({"_id": 1}, {"$set": {"text": INSULT + "!"}})
    flags = sorted(kafka.values(kafka.topics.flags, at_least=6), key=lambda flag: flag["revision"])
    assert [flag.get("historical") for flag in flags] == [True] * 5 + [None]


def test_since_goes_by_any_kind_of_time_and_keeps_what_has_none(kafka, collection, capture):
    old, new = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2026))
    for name, moment in (("old", old), ("new", new)):
        forms = moment, moment.isoformat(), moment.timestamp() * 1_000
        collection.insert_many([{"text": name, "sent_at": form} for form in forms])
        collection.insert_one({"_id": ObjectId.from_datetime(moment), "text": name})
    collection.insert_one({"text": "new", "sent_at": old, "edited_at": new})
    collection.insert_one({"_id": 1, "text": "new", "sent_at": "unreadable"})
    wait_for_log(service := capture(kafka, "--backfill", "--since", "2025-06-01"), DONE)
    stop(service)
    assert kafka.texts() == ["new"] * 6


def test_an_interrupted_backfill_resumes_and_meets_the_live_stream(
    kafka, mongo_uri, collection, capture
):
    # The ids are of two types, and those that come meanwhile sort after the others.
    old = [{"_id": n if n % 2 else f"a{n}", "text": "old"} for n in range(60_000)]
    collection.insert_many(old)
    first = capture(kafka, "--backfill")
    until(lambda: kafka.written(kafka.topics.messages))
    stop(first)
    assert DONE not in first.log()
    collection.insert_many([{"_id": f"b{n}", "text": "live"} for n in range(100)])
    second = kafka.start("capture", **source_of(mongo_uri, collection))
    wait_for_log(second, DONE)
    stop(second)
    sent = kafka.values(kafka.topics.messages)
    assert len({message["id"] for message in sent}) == 60_100
    assert Counter((m["text"], m.get("historical")) for m in sent) == {
        ("old", True): 60_000,
        ("live", None): 100,
    }


def test_a_time_that_cannot_be_read_is_explained(kafka):
    run = kafka.run("capture", "--backfill", "--since", "01/02/2027")
    assert (run.returncode, "Write 2027-01-31" in run.stderr) == (1, True)
