"""The index in memory, against plain Python over the store's rows."""

from contextlib import closing
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewing import (
    ADMIN,
    COUNSELLOR,
    MINUTE,
    MODERATOR,
    THREAT,
    ago,
    alert,
    decide,
    file,
    flag,
    stored,
)
from tamiz import settings
from tamiz.events.erasure import Erasure, hashed
from tamiz.review import forgetting, overview, views
from tamiz.review.index import Index
from tamiz.review.store import DAY, Store, now
from tamiz.review.views import Filter
from tamiz.review.words import plain

KEYS = {
    "priority": lambda case: case.is_urgent,
    "time": lambda case: case.row.at,
    "community": lambda case: case.row.community,
    "chat": lambda case: (case.row.chat.lower(), case.row.community),
    "author": lambda case: plain(case.row.author),
    "text": lambda case: plain(case.texts[0].text),
    "label": lambda case: ["", "distress", "insult", "threat"].index([*case.labels, ""][0]),
    "score": lambda case: case.row.score,
    "state": lambda case: ["open", "confirmed", "wrong"].index(case.row.state),
}


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """The index has followed it all the way, in steps."""
    random, url = Random(0), str(tmp_path_factory.mktemp("views") / "db")
    with closing(Store(settings.Store(url=url))) as store:
        index = Index(store)
        for _ in range(12):
            events = [
                random.choice([flag, flag, alert])(
                    id=f"m{random.randrange(150)}",
                    text=random.choice(["Árbol", "burro", "Zoquete", "cerdo"]),
                    community=random.choice(["mar", "sol", None]),
                    chat=random.choice(["a", "B", "c"]),
                    author=random.choice(["Álex", "bea", "Zoe", "iker"]),
                    score=random.choice([0.2, 0.5, 0.9]),
                    labels={random.choice(["insult", "threat"]): 0.9},
                    spans=[],
                    sent_at=ago(random.randrange(3 * DAY)),
                )
                for _ in range(20)
            ]
            file(store, *events)
            for case in random.sample(stored(store), 4):
                decide(store, case.row.id, random.choice(["confirm", "wrong", "undo"]))
            index.catch_up()
        forgetting.erase(store, [Erasure("00", hashed("00", "iker"), now())])
        yield index, {who: stored(store, who) for who in (ADMIN, MODERATOR, COUNSELLOR)}


def optional(*values):
    return st.none() | st.sampled_from(values)


@given(
    account=st.sampled_from([ADMIN, MODERATOR, COUNSELLOR]),
    wanted=st.builds(
        Filter,
        community=optional("mar", "sol", "", "other"),
        chat=optional("a", "B"),
        authors=optional(["bea"], ["iker", "Zoe"], ["nobody"], []),
        label=optional("insult", "threat", "distress"),
        state=optional("open", "confirmed", "wrong"),
        since=st.sampled_from([0, now() - DAY]),
        until=st.just(views.END_OF_TIME),
        found=st.none(),
    ),
    sort=st.sampled_from(list(KEYS)),
    descending=st.booleans(),
)
def test_pages_hold_exactly_the_fitting_cases_in_order(filled, account, wanted, sort, descending):
    index, visible = filled
    expected = {
        case.row.id: case
        for case in visible[account]
        if all(
            getattr(wanted, n) in (None, getattr(case.row, n))
            for n in ("community", "chat", "state")
        )
        and (wanted.authors is None or case.row.author in wanted.authors)
        and wanted.label in (None, *case.labels)
        and case.row.at >= wanted.since
    }
    with index.current() as contents:
        positions = views.fitting(contents, account, wanted)
        ids, cursor = views.page(contents, positions, sort, descending, None, 7)
        while cursor:
            more, cursor = views.page(contents, positions, sort, descending, cursor, 7)
            ids += more
        assert ids == views.in_order(contents, positions, sort, descending).tolist()
        counts = overview.count(contents, positions, [now() - 4 * DAY, now() - DAY], now())
    assert sorted(ids) == sorted(expected)
    keys = [KEYS[sort](expected[number]) for number in ids]
    assert keys == sorted(keys, reverse=descending)
    assert sum(map(sum, counts.over_time)) == sum(n for *_, n in counts.by_chat) == len(ids)
    assert counts.by_label["threat"] == sum("threat" in case.labels for case in expected.values())


def test_a_letter_is_made_plain_alike_in_any_company():
    for char in map(chr, range(0x180)):
        assert plain(f"Á{char}") + "ж" == plain(f"Á{char}Ж")


def test_an_incident_is_one_chat_with_no_long_pause_whatever_the_order_of_arrival(any_store):
    def at(minutes, **fields):
        return file(any_store, flag(sent_at=ago(minutes * MINUTE), **fields))[0]

    index, last, first = Index(any_store), at(2), at(20, author="pol")
    others = [at(40), at(11, chat="other"), at(11, community="sol"), *file(any_store, alert())]
    with index.current() as contents:
        assert views.incidents(contents, [first, last, *others]) == {}
    bridge = at(11, **THREAT)
    with index.current() as contents:
        found = views.incidents(contents, [last, *others])
    assert {number: incident[:3] for number, incident in found.items()} == dict.fromkeys(
        [first, bridge, last], (first, 3, 2)
    )
