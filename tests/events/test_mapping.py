import pytest

from tamiz.events.mapping import FieldMapping
from tamiz.events.message import NOT_PUBLIC, UNKNOWN_VISIBILITY
from tamiz.events.paths import touching, with_values
from tamiz.settings import Fields, Privacy

ROOMS = {1: {"kind": "open", "name": "3b-maths"}, 2: {"kind": "dm"}, 3: {"name": "other"}}


def mapped(document, **fields):
    fields = {
        "lookups": {"room": {"collection": "rooms", "key": "room_id"}},
        "visibility": "room.kind",
        "visibility_values": {"public": ["open"], "direct": ["dm"]},
        "chat_name": "room.name",
        **fields,
    }
    mapping = FieldMapping(Fields(**fields), Privacy(), lambda _, key: ROOMS.get(key))
    return mapping.to_message({"_id": 1, "text": "hola", "room_id": 1, **document})


def test_a_document_cannot_stand_in_for_its_looked_up_room():
    assert mapped({"room_id": 2, "room": {"kind": "open"}}) is NOT_PUBLIC


def test_a_room_that_is_gone_is_not_one_without_a_visibility():
    assert mapped({"room_id": 3}, visibility_if_missing="public")["text"] == "hola"
    assert mapped({"room_id": 4}, visibility_if_missing="public") is UNKNOWN_VISIBILITY


def test_every_text_counts_and_of_other_fields_the_first():
    parts = {"parts": [{"caption": "a"}, {}, {"caption": 5}, {"caption": "b"}], "by": "", "user": 7}
    message = mapped(parts, text=["text", "parts[].caption"], author=["by", "user"])
    assert (message["text"], message["author"]) == ("hola\na\nb", 7)
    blocks = {"blocks": [{"parts": [{"text": "a"}, {"text": ["b"]}]}]}
    assert mapped(blocks, text="blocks.parts.text")["text"] == "a\nb"


@pytest.mark.parametrize(
    ("patterns", "community"), [(["3b-*"], "mar"), (["3b"], "own"), ([], "own")]
)
def test_communities_go_by_pattern(patterns, community):
    assert mapped({"community": "own"}, communities={"mar": patterns})["community"] == community


def test_rules_given_come_before_a_presets():
    fields = Fields(preset="rocketchat", rules=[{"has": ["bot"], "skip": "bot"}], chat="room.name")
    assert (fields.rules[0].skip, fields.rules[-1].skip) == ("bot", "system event")
    assert (fields.chat, fields.author) == ("room.name", "u._id")


@pytest.mark.parametrize(
    ("updated", "touches"),
    [
        ("a", 1),
        ("a.b", 1),
        ("a.0", 1),
        ("a.12.b", 1),
        ("a.b.c", 1),
        ("a.c", 0),
        ("a.0.bb", 0),
        ("ab", 0),
    ],
)
def test_which_updates_touch_a_path(updated, touches):
    assert bool(touching(["a.b"]).match(updated)) == touches


def test_an_update_is_applied_to_a_copy():
    document = {"a": [{"b": 1}], "c": {"d": 1, "e": 2}}
    changed = with_values(document, {"a.1.b": 2, "c.d": None})
    assert changed == {"a": [{"b": 1}, {"b": 2}], "c": {"d": None, "e": 2}}
    assert document == {"a": [{"b": 1}], "c": {"d": 1, "e": 2}}
