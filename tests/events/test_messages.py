import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HARMLESS, INSULT, Incoming
from tamiz.events.flag import decide
from tamiz.events.message import DESCRIPTIVE_FIELDS, NOT_PUBLIC, UNKNOWN_VISIBILITY, Skip, tidied
from tamiz.events.reading import RecordReader
from tamiz.events.records import UnreadableError
from tamiz.events.update import update_of
from tamiz.settings import Settings
from tamiz.tables.encoding import to_json

NOW = datetime(2027, 1, 2, tzinfo=UTC)


def read(privacy=(), **fields):
    reader = RecordReader(Settings(privacy=dict.fromkeys(privacy, True)))
    return reader.read(Incoming({"id": "m1", "text": "hola", **fields}))


def flags(detector, *messages):
    whole = [{"id": "m1", "text": INSULT, "revision": 1, **message} for message in messages]
    verdicts = detector.score_many(message["text"] for message in whole)
    return decide(whole, verdicts, {}, detector, NOW).flags


@pytest.mark.parametrize("visibility", [None, "public", " Public"])
def test_a_message_is_public_unless_it_says_otherwise(visibility):
    assert read(visibility=visibility)["text"] == "hola"


@pytest.mark.parametrize("visibility", ["direct", "GROUP", "private", "", False, 0, ["public"]])
def test_privacy_comes_before_any_refusal(visibility):
    assert isinstance(read(visibility=visibility, id=None, text="a" * 60_000), Skip)


@pytest.mark.parametrize("depth", [900, 1_010])
def test_deep_nesting_in_any_field_breaks_nothing(detector, depth):
    def nested(field):
        value = f'{{"id": 1, "text": "{INSULT}", "{field}": {"[" * depth}{"]" * depth}}}'
        return RecordReader(Settings()).read(Incoming(value.encode()))

    assert nested("visibility") is UNKNOWN_VISIBILITY
    assert len(list(map(to_json, flags(detector, nested("author"), nested("sent_at"))))) == 2


def test_each_kind_of_room_is_opted_in_alone():
    assert read(["group"], visibility="group")["text"] == "hola"
    assert read(["group"], visibility="direct") is NOT_PUBLIC


@pytest.mark.parametrize(
    ("sent", "read_as"),
    [
        (0, "0"),
        ("007", "007"),
        ({"$oid": "ab"}, "ab"),
        (7.0, "7"),
        (7.5, "7.5"),
        ({"$numberLong": "9007199254740993"}, "9007199254740993"),
    ],
)
def test_ids_become_strings(sent, read_as):
    assert read(id=sent)["id"] == read_as


@pytest.mark.parametrize(
    ("fields", "reason", "may_be_private"),
    [
        ({"id": ""}, "`id`", False),
        ({"id": True}, "`id`", False),
        ({"text": 5}, "not a string", False),
        ({"text": "a" * 50_001}, "50,001 characters", False),
        ({"text": None, "body": "secret", "private": True}, "`text` is missing", True),
    ],
)
def test_an_unreadable_message_says_why(fields, reason, may_be_private):
    with pytest.raises(UnreadableError, match=reason) as refusal:
        read(**fields)
    assert refusal.value.may_be_private is may_be_private


@pytest.mark.parametrize(
    ("sent_at", "shown"),
    [
        (1_798_882_200, "2027-01-02T09:30:00Z"),
        (1_798_882_200_250, "2027-01-02T09:30:00.250Z"),
        *(
            (form, "2027-01-02T09:30:00Z")
            for form in (
                "2027-01-02T10:30:00+01:00",
                "2027-01-02 09:30",
                "2027-01-02t09:30:00.000z",
                "1798882200",
                1_798_882_200_000_000,
                {"$date": 1_798_882_200_000},
                {"$date": "2027-01-02T09:30:00Z"},
                {"$date": {"$numberLong": "1798882200000"}},
                {"$timestamp": {"t": 1_798_882_200, "i": 1}},
            )
        ),
        ("yesterday", None),
        ({"$date": {"$numberLong": "x"}}, None),
        ("0001-01-01T00:00:00+10:00", None),
        (1e300, None),
        ([], None),
    ],
)
def test_times(sent_at, shown):
    assert tidied(read(sent_at=sent_at, revision=1)).get("sent_at") == shown


def test_a_flag_has_our_fields_and_the_verdict_without_topics(detector):
    (flag,) = flags(detector, {"text": HARMLESS}, {"author": 17, "email": "a@example.org"})
    verdict = detector.score(INSULT).to_dict()
    del verdict["topics"], verdict["topic_spans"]
    assert flag == verdict | {
        "policy": 0,
        "reason": "model",
        "schema": 1,
        "event_id": flag["event_id"],
        "id": "m1",
        "text": INSULT,
        "author": "17",
        "visibility": "public",
        "revision": 1,
        "scored_at": "2027-01-02T00:00:00Z",
    }


def test_only_a_redelivery_repeats_the_event_id(detector):
    found = flags(detector, {}, {}, {"id": "m2"}, {"revision": 3}, {"text": INSULT + "!"})
    first, again, *others = (flag["event_id"] for flag in found)
    assert first == again
    assert len({first, *others}) == 4


def test_two_communities_that_use_one_id_share_no_event_id(detector):
    found = flags(detector, {"community": "mar"}, {"community": "sol"})
    events = [*found, *(update_of(flag, flagged=True) for flag in found)]
    assert len({event["event_id"] for event in events}) == 4


def test_the_largest_flag_fits_in_a_record(detector):
    text = ("Eres un idiota. " * 1_000).ljust(50_000, "\0")
    (flag,) = flags(detector, {"text": text, **dict.fromkeys(DESCRIPTIVE_FIELDS, "\0" * 10**6)})
    assert (flag["text"], len(flag["spans"])) == (text, 500)
    assert len(to_json(flag)) < 890_000


WRAPPERS = st.sampled_from(
    [
        "$date",
        "$oid",
        "$numberLong",
        "$binary",
        "$timestamp",
        "$regex",
        "$numberDecimal",
        "$ref",
        "$uuid",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | WRAPPERS, inner),
    max_leaves=5,
)


@given(
    st.dictionaries(
        st.sampled_from(["sent_at", "edited_at", "revision", "op", "payload", *DESCRIPTIVE_FIELDS]),
        JSON,
    )
)
def test_no_odd_field_hides_an_offensive_message(detector, fields):
    (flag,) = flags(detector, read(text=INSULT, **fields))
    assert json.loads(to_json(flag))["text"] == INSULT
