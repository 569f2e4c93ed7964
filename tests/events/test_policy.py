from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HARMLESS, INSULT
from tamiz.events.erasure import Erasure, Erasures, hashed
from tamiz.events.flag import decide
from tamiz.events.policy import ODDS, Policy, threshold_at

DISTRESS = "ya no quiero vivir, quiero morirme"


def raised(detector, *texts, community="mar", **policy):
    messages = [
        {"id": f"m{n}", "text": t, "community": community, "revision": 1}
        for n, t in enumerate(texts)
    ]
    policies = {"mar": Policy(community="mar", version=3, **policy)}
    return decide(messages, detector.score_many(texts), policies, detector, datetime.now(UTC))


def marked(flag):
    return [flag["text"][span["start"] : span["end"]] for span in flag["spans"]]


@pytest.fixture(params=["fast", "detector"])
def either(request):
    return request.getfixturevalue(request.param)


def test_a_flag_records_its_policy_which_applies_to_its_community_alone(fast):
    (ours,), (theirs,) = (raised(fast, INSULT, community=name).flags for name in ("mar", "sol"))
    assert (ours["policy"], theirs["policy"], ours["reason"]) == (3, 0, "model")
    assert ours["event_id"] != theirs["event_id"]
    assert not raised(fast, "hola", community="sol", flagged_words=("hola",)).flags


def test_a_flag_says_that_its_message_was_scoped(fast):
    message = {"id": "m", "text": INSULT, "revision": 1, "scoped": True}
    (flag,), _ = decide([message], fast.score_many([INSULT]), {}, fast, datetime.now(UTC))
    assert flag["scoped"] is True


def test_sensitivity_moves_only_the_threshold(fast):
    texts = [
        HARMLESS,
        INSULT,
        "eres un amigo",
        "calla ya",
        "qué pesado eres",
        "pol ets un imbècil, sempre fent de delegat",
    ]
    scores, counts = fast.score_many(texts).scores, []
    for level in ODDS:
        flags = raised(fast, *texts, sensitivity=level).flags
        assert [f["score"] for f in flags] == [
            s for s in scores if s >= threshold_at(level, fast.manifest.threshold)
        ]
        counts.append(len(flags))
    assert counts == sorted(counts)
    assert counts[0] < counts[-1]


def test_plain_swearing_flags_only_where_it_is_asked_for(either):
    text = "joder, qué frío"
    assert not raised(either, text).flags
    (flag,) = raised(either, text, HARMLESS, flag_swearing=True).flags
    assert (flag["reason"], marked(flag)) == ("swearing", ["joder"])
    assert not raised(either, text, flag_swearing=True, allowed_words=("joder",)).flags


@pytest.mark.parametrize(
    "written",
    [
        "zampoño",
        "ZAMPÓÑO",
        "z4mp0ño",
        "zaaaampoñoooo",
        "z a m p o ñ o",
        "z.a.m.p.o.ñ.o",
        "zam-poño",
        "z*mpoño",
        "zаmpоñо",
        "𝐳𝐚𝐦𝐩𝐨ño",
        "zam\u200bpoño",
        "#zampoño",
    ],
)
def test_a_listed_word_is_seen_through_the_models_disguises(fast, written):
    (flag,) = raised(fast, f"hoy viene {written} a clase", flagged_words=("Zampoño",)).flags
    assert (flag["reason"], marked(flag)) == ("listed_word", [written.lstrip("#")])


@pytest.mark.parametrize(
    ("listed", "text", "is_flagged"),
    [
        ("zampoño", "eresunzampoño", True),
        ("ballena", "hola b4ll3na", True),
        ("ballena azul", "juega a la BALLENA  4zul", True),
        ("ballena azul", "una ballena y un cielo azul", False),
        ("pero", "mi perro come", False),
        ("ano", "feliz año", False),
        ("casa", "me casaré en mayo", False),
        ("🍆", "mira 🍆", True),
        ("1488", "viva 1488", True),
        ("1488", "son 1500 euros", False),
        ("bad.example", "entra en https://bad.example/x", True),
        ("bad.example", "entra en https://notbad.example/x", False),
    ],
)
def test_a_listed_word_is_found_and_no_other(fast, listed, text, is_flagged):
    flags = raised(fast, text, flagged_words=(listed,)).flags
    assert any(span["label"] == "listed_word" for f in flags for span in f["spans"]) == is_flagged


@pytest.mark.parametrize(
    ("allowed", "text", "left"),
    [
        ("capullo", "eres un capullo", None),
        ("capullo", "eres un c4pull0", None),
        ("capullo", "qué c a p u l l o eres jajaja", None),
        ("noob", "you are such a n00b", None),
        ("capullo", "capullo, te voy a matar", "matar"),
        ("capullo", "eres un capullo y un imbécil", "imbécil"),
        ("puta", "eres un hijo de puta", "puta"),
    ],
)
def test_an_allowed_word_excuses_itself_alone(either, allowed, text, left):
    flags = raised(either, text, allowed_words=(allowed,)).flags
    assert [(left in " ".join(marked(f)), "capullo" in marked(f), f["text"]) for f in flags] == [
        (True, False, text)
    ] * bool(left)


words = st.lists(st.text("abcdeñ1 🤡@.", min_size=1, max_size=9), max_size=8).map(tuple)


@given(
    allowed=words, flagged=words, texts=st.lists(st.text("abcdeñ1 🤡@.*", max_size=30), max_size=4)
)
def test_lists_leave_no_trace_on_the_model_or_on_other_lists(fast, allowed, flagged, texts):
    def others():
        flags = raised(fast, INSULT, "z4mp0ño", *texts, flagged_words=("zampoño", "abcd")).flags
        return [(flag["id"], flag["score"], flag["spans"]) for flag in flags]

    before = others()
    for flag in raised(
        fast, *texts, *flagged, INSULT, allowed_words=allowed, flagged_words=flagged
    ).flags:
        assert all(0 <= span["start"] < span["end"] <= len(flag["text"]) for span in flag["spans"])
    assert others() == before


def test_alerts_need_a_topic_and_a_counsellor_and_carry_only_that_topic(either):
    assert not raised(either, DISTRESS, topics=("distress",)).alerts
    assert not raised(either, DISTRESS, topics=("substances",), has_counsellor=True).alerts
    both = f"{INSULT}. {DISTRESS}"
    (flag,), alerts = raised(
        either, DISTRESS, HARMLESS, both, topics=("distress",), has_counsellor=True
    )
    assert [(a["id"], list(a["topics"]), "labels" in a) for a in alerts] == [
        ("m0", ["distress"], False),
        ("m2", ["distress"], False),
    ]
    assert "distress" not in repr(flag)


BEFORE, AFTER = 1_700_000_000_000, 1_900_000_000_000


@pytest.mark.parametrize(
    ("event", "produced_at", "is_covered"),
    [
        ({}, BEFORE, True),
        ({}, AFTER, False),
        ({"author": "7 "}, BEFORE, False),
        ({"sent_at": BEFORE}, AFTER, True),
        ({"sent_at": BEFORE, "edited": True}, AFTER, True),  # as when it is saved again whole
        ({"edited": True}, AFTER, True),
        ({"sent_at": BEFORE, "edited": True, "edited_at": AFTER}, AFTER, False),
        ({"edited": True, "scored_at": BEFORE}, AFTER, True),
        ({"sent_at": BEFORE, "edited": True, "replayed": True}, AFTER, True),
        ({"historical": True}, AFTER, True),
        ({"historical": True, "sent_at": AFTER}, AFTER, False),
    ],
)
def test_an_erasure_covers_what_was_written_before_it(event, produced_at, is_covered):
    erasures = Erasures([Erasure("00", hashed("00", "7"), (BEFORE + AFTER) // 2)])
    assert erasures.cover({"author": 7, **event}, produced_at) == is_covered
