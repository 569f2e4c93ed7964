"""Every test here runs on SQLite and on PostgreSQL."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import permutations

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from reviewing import (
    ADMIN,
    COUNSELLOR,
    MODERATOR,
    THREAT,
    ago,
    alert,
    decide,
    file,
    flag,
    stored,
    update,
)
from tamiz import settings
from tamiz.errors import ServiceError, SettingsError
from tamiz.events.erasure import Erasure, hashed
from tamiz.events.records import UnreadableError
from tamiz.languages import RefusedError
from tamiz.review import audit, decisions, forgetting
from tamiz.review.outgoing import decisions_after, flags_after
from tamiz.review.store import DAY, NEWEST_MIGRATION, Store, now
from tamiz.review.tables import metadata
from tamiz.review.words import found_by


def test_the_migrations_give_todays_tables(any_store):
    (plan := Config()).set_main_option("script_location", "tamiz.review:migrations")
    assert ScriptDirectory.from_config(plan).get_current_head() == NEWEST_MIGRATION
    options = {"include_name": lambda name, *_: not (name or "").startswith("search")}
    with any_store.reading() as connection:
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        )


def test_a_store_from_before_the_scoped_mark_keeps_its_cases(any_store, store_url):
    (number,) = file(any_store, flag(id="m", community=None))
    decide(any_store, number, "confirm")
    with any_store.writing() as writing:
        writing.connection.execute(text("ALTER TABLE cases DROP COLUMN scoped"))
        writing.connection.execute(text("UPDATE alembic_version SET version_num = '0002'"))
    with closing(Store(settings.Store(url=store_url))) as upgraded:
        assert file(upgraded, flag(id="m")) == [number]
        assert [case.row.state for case in stored(upgraded, MODERATOR)] == ["confirmed"]


def test_a_newer_store_is_refused_untouched(any_store, store_url):
    with any_store.writing() as writing:
        writing.connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ServiceError, match="newer tamiz"):
        Store(settings.Store(url=store_url))


@pytest.mark.parametrize(
    "url", ["mysql://a:hunter2@h/d", "postgresql://a:hunter2@h:port/d", "sqlite://"]
)
def test_a_wrong_address_is_explained_without_its_password(url):
    with pytest.raises(SettingsError, match=r"store\.url") as refusal:
        Store(settings.Store(url=url))
    assert "hunter2" not in str(refusal.value)


def test_the_file_is_its_owners_alone(store, tmp_path):
    file(store, flag())
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("tamiz.db*")} == {0}


def test_repeats_and_rescoring_add_no_case_and_undo_no_decision(any_store):
    first = flag(id="m", scored_at=ago(5_000))
    (number,) = set(file(any_store, first, first))
    decide(any_store, number, "wrong")
    rescored = flag(id="m", model="new@1", labels={"threat": 0.99}, replayed=True)
    assert file(any_store, first, rescored, flag(id="m", revision=77)) == [number] * 3
    (case,) = stored(any_store)
    assert (case.row.state, len(case.texts), case.labels) == ("wrong", 1, ("insult",))


def test_a_batch_too_large_for_one_statement_is_filed_once(any_store):
    flags = [flag() for _ in range(5_100)]
    assert file(any_store, *flags) == file(any_store, *flags) == list(range(1, 5_101))
    with any_store.reading() as connection:
        assert found_by(connection, "idiota").count(",") == 5_099


def test_an_open_case_takes_the_later_scoring(any_store):
    old, new = flag(id="m", scored_at=ago(5_000)), flag(id="m", model="new@1", score=0.5)
    file(any_store, new, old)
    file(any_store, old | {"id": "n"}, new | {"id": "n"})
    assert [(c.row.model, c.row.score) for c in stored(any_store)] == [("new@1", 0.5)] * 2


def test_the_outcome_is_the_same_in_any_order(any_store):
    events = [
        lambda m: file(any_store, flag(id=m, revision=1, **THREAT)),
        lambda m: file(any_store, flag(id=m, revision=2, edited=True)),
        lambda m: update(any_store, m, "edited", 2),
        lambda m: update(any_store, m, "edited", 3),
    ]
    for number, order in enumerate(permutations(events)):
        for happen in order:
            happen(f"m{number}")
    outcomes = {(c.is_edited, c.labels, *(t.text for t in c.texts)) for c in stored(any_store)}
    assert outcomes == {(True, ("threat", "insult"), "eres un idiota", THREAT["text"])}


def test_an_edit_in_one_community_says_nothing_of_anothers_message(any_store):
    def fates():
        return [(case.is_edited, case.is_deleted) for case in stored(any_store)]

    file(any_store, *(flag(id="m", community=c, text=f"de {c}") for c in ("mar", "sol", None)))
    update(any_store, "m", "edited", 99, community="mar")
    assert fates() == [(True, False), (False, False), (False, False)]
    update(any_store, "m", "edited", 2)
    assert fates() == [(True, False)] * 3
    update(any_store, "m", "deleted", 3)
    assert fates() == [(False, True)] * 3


def test_a_deletion_is_final_and_keeps_the_evidence(any_store):
    update(any_store, "m", "deleted", 2)
    update(any_store, "m", "edited", 9)
    file(any_store, flag(id="m"), flag(id="n", revision=5, edited=True))
    update(any_store, "n", "edited", 5)
    assert [(c.is_deleted, c.is_edited, c.texts[0].text) for c in stored(any_store)] == [
        (True, False, "eres un idiota"),
        (False, False, "eres un idiota"),
    ]


@pytest.mark.parametrize(
    ("action", "edit", "state"),
    [
        ("wrong", {"text": "imbécil"}, "open"),
        ("confirm", {"text": "imbécil"}, "confirmed"),
        ("confirm", THREAT, "open"),
    ],
)
def test_an_edit_cannot_shelter_under_a_decision(any_store, action, edit, state):
    (number,) = file(any_store, flag(id="m"))
    decide(any_store, number, action)
    file(any_store, flag(id="m", revision=2, **edit))
    assert stored(any_store)[0].row.state == state


def test_communities_that_share_an_id_share_no_case(any_store):
    file(any_store, flag(id="1"), flag(id="1", community="sol", text="secreto"), alert(id="1"))
    assert [len(case.texts) for case in stored(any_store, MODERATOR)] == [1]
    assert (len(stored(any_store)), len(stored(any_store, COUNSELLOR))) == (2, 1)


def test_an_unassigned_case_moves_to_its_community_when_the_mapping_is_mended(any_store):
    assert (
        len({*file(any_store, flag(id="m", community=None)), *file(any_store, flag(id="m"))}) == 1
    )
    assert len(stored(any_store, MODERATOR)) == 1


@pytest.mark.parametrize("mark", ["scoped", "pseudonymised"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_sender_for_one_community_cannot_claim_an_unassigned_case(any_store, mark, order):
    claim = flag(id="m", author=None, **{mark: True})
    for event in [flag(id="m", community=None), claim][::order]:
        file(any_store, event)
    assert [case.row.author for case in stored(any_store, MODERATOR)] == [""]
    assert len(stored(any_store)) == 2


def test_a_moved_case_is_not_opened_again_by_its_old_message(any_store):
    old = flag(id="m", community=None)
    again = old | {"replayed": True, "pseudonymised": True}
    assert len(set(file(any_store, old, flag(id="m"), old, again, flag(id="m", scoped=True)))) == 1


def test_odd_fields_are_left_out_and_the_flag_is_kept(any_store):
    long = "".join(chr(random.Random(n).randrange(0x20000, 0x2A000)) for n in range(1_000))
    odd = [
        None,
        True,
        -1,
        2**70,
        float("nan"),
        "",
        "\0\ud800",
        [None, {"start": "1"}],
        {"insult": "x"},
        long,
    ]
    names = set(flag()) - {"id", "text"} | {"sent_at", "policy", "reason", "chat_name"}
    events = [flag(**{name: value}) for name in sorted(names) for value in odd]
    file(any_store, *events, flag(id=long, text="\0\ud800 " + long * 40))
    assert len(stored(any_store)) == len(events) + 1
    for event in (flag(id=7), flag(text=None), flag(text="a" * 50_001)):
        with pytest.raises(UnreadableError):
            file(any_store, event)


@pytest.mark.parametrize(
    ("query", "is_found"),
    [
        *(
            (query, True)
            for query in ("IMBECIL", "imbé", "nandu imbècil", "collegi", "🤡", "Núria", "ｉｍｂ")
        ),
        *(
            (query, False)
            for query in ("imbécil no", '"', "a' OR 1=1 --", "* NEAR(", "x:* & !y", "😀")
        ),
    ],
)
def test_search(any_store, query, is_found):
    (number,) = file(any_store, flag(text="ÑANDÚ imbécil del col·legi🤡", author_name="nuria"))
    with any_store.reading() as connection:
        assert found_by(connection, query) == str(number) * is_found


def test_undo_steps_back_through_the_decisions(any_store):
    (number,) = file(any_store, flag())
    decide(any_store, number, "confirm")
    decide(any_store, number, "relabel", labels=["threat", "distress"])
    decide(any_store, number, "note", note="spoke to him")
    seen = []
    for _ in range(4):
        (case,) = stored(any_store)
        seen.append((case.row.state, *case.labels))
        decide(any_store, number, "undo")
    assert seen == [("confirmed", "threat"), ("confirmed", "insult"), *[("open", "insult")] * 2]
    assert (case.row.waited, [d.note for d in case.history if d.note]) == (None, ["spoke to him"])


def test_of_several_who_decide_at_once_one_wins_and_the_others_are_told(any_store):
    (number,) = file(any_store, flag())
    with ThreadPoolExecutor(8) as threads:
        outcomes = list(
            threads.map(
                lambda a: decisions.decide(any_store, ADMIN, a, {number: 1}),
                ["confirm", "wrong"] * 4,
            )
        )
    assert sorted((o.done, o.outdated) for o in outcomes) == [([], [number])] * 7 + [([number], [])]


def test_nobody_decides_or_reports_outside_their_own(any_store):
    others = file(any_store, flag(community="sol"), flag(community=None), alert())
    assert (
        decisions.decide(any_store, MODERATOR, "wrong", dict.fromkeys(others, 1)).missing == others
    )
    with pytest.raises(RefusedError, match="your communities"):
        decisions.report(any_store, MODERATOR, flag(community="sol"), ["insult"])


def test_what_leaves_the_store_has_no_alert_note_or_text(any_store):
    flagged, alerted, _ = file(any_store, flag(id="m"), alert(), flag(historical=True))
    decide(any_store, alerted, "confirm", COUNSELLOR)
    decide(any_store, flagged, "note", note="private")
    decide(any_store, flagged, "confirm", MODERATOR, note="private")
    with any_store.reading() as connection:
        (raised,), (decided,) = (
            read(connection, 0, 9).items for read in (flags_after, decisions_after)
        )
    assert {
        "id": "m",
        "state": "confirmed",
        "labels": ["insult"],
        "decided_by": "marta",
    }.items() <= decided.event.items()
    assert not any(word in repr([raised.event, decided.event]) for word in ("idiota", "private"))


@pytest.mark.parametrize("statement", ["UPDATE audit SET actor = 'x'", "DELETE FROM audit"])
def test_the_log_cannot_be_changed(any_store, statement):
    decide(any_store, file(any_store, flag())[0], "confirm")
    with pytest.raises(DBAPIError, match="only ever added"), any_store.writing() as writing:
        writing.connection.execute(text(statement))
    assert [(e.actor, e.action) for e in audit.entries(any_store, 9)] == [("root", "confirm")]


def test_erasure_takes_an_authors_cases_and_leaves_no_trace_in_the_file(any_store, tmp_path):
    theirs = [flag(text="xilofono idiota", sent_at=ago(9_000)), alert(text="xilofono triste")]
    decide(any_store, file(any_store, *theirs, flag(author="pol"))[0], "note", note="xilofono")
    assert forgetting.erase(any_store, [Erasure("00", hashed("00", "iker"), now())]) == 2
    forgetting.wipe(any_store)
    assert [case.row.author for case in stored(any_store) + stored(any_store, COUNSELLOR)] == [
        "pol"
    ]
    with any_store.reading() as connection:
        assert found_by(connection, "xilofono") == ""
    assert not any(
        b"ilofono" in p.read_bytes() or b"iker" in p.read_bytes()
        for p in tmp_path.glob("tamiz.db*")
    )


def test_nothing_goes_by_age_unless_a_retention_is_set(any_store, store_url):
    file(
        any_store,
        flag(sent_at=ago(31 * DAY)),
        alert(sent_at=ago(31 * DAY)),
        flag(id="young", sent_at=ago(29 * DAY)),
    )
    assert forgetting.expire(any_store) == 0
    with closing(Store(settings.Store(url=store_url, retention_days=30))) as limited:
        assert forgetting.expire(limited) == 2
    assert [case.row.message_id for case in stored(any_store)] == ["young"]


@pytest.mark.parametrize("later", [{"revision": 1}, {"revision": 9, "replayed": True}])
def test_rescoring_another_revision_undoes_no_decision(any_store, later):
    decide(any_store, file(any_store, flag(id="m", revision=5))[0], "wrong")
    file(any_store, flag(id="m", **THREAT, **later))
    assert stored(any_store)[0].row.state == "wrong"


def test_a_mended_mapping_fills_in_a_case_but_another_message_does_not_join_it(any_store):
    file(any_store, flag(id="m", author=None, chat=None), flag(id="m"))
    file(any_store, flag(id="m", community=None, text="de otra persona"))
    ((row, texts),) = ((case.row, case.texts) for case in stored(any_store, MODERATOR))
    assert (row.author, row.chat, len(texts), len(stored(any_store))) == ("iker", "3B", 1, 2)


def test_a_live_flag_that_a_backfill_overtook_still_goes_out_once(any_store):
    (number,) = file(any_store, flag(id="m", historical=True, **THREAT))
    decide(any_store, number, "note", note="seen")
    with any_store.reading() as connection:
        items, last = flags_after(connection, 0, 9)
    file(any_store, live := flag(id="m", **THREAT), live)
    with any_store.reading() as connection:
        assert (items, len(flags_after(connection, last, 9).items)) == ([], 1)
    (case,) = stored(any_store)
    assert (len(case.texts), case.history[0].evidence_id) == (1, case.texts[0].id)
    assert case.row.alarm_at


def test_a_report_or_a_milder_scoring_changes_only_what_it_should(any_store):
    file(any_store, flag(id="m", revision=7, labels={"threat": 0.9}, scored_at=ago(9_000)))
    file(any_store, flag(id="m", revision=7))
    assert [(c.row.alarm_at, c.row.version) for c in stored(any_store)] == [(None, 2)]
    decisions.report(any_store, MODERATOR, flag(id="m"), ["insult"])
    assert [(c.row.state, c.texts[0].revision) for c in stored(any_store)] == [("confirmed", 7)]
