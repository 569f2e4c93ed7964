import csv
import json
import re
from datetime import UTC, datetime
from html import unescape
from io import StringIO
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po
from bson import ObjectId

import tamiz
from reviewing import (
    ADMIN,
    COUNSELLOR,
    MINUTE,
    MODERATOR,
    THREAT,
    Browser,
    add_accounts,
    ago,
    alert,
    app_on,
    decide,
    file,
    flag,
    stored,
    update,
)
from tamiz.dashboard.periods import bars
from tamiz.events.activity import Count
from tamiz.events.erasure import Erasure, hashed
from tamiz.review import forgetting, policies
from tamiz.review.activity import file_counts
from tamiz.review.store import DAY, HOUR, now

PAGES = [
    "/",
    "/?state=all&sort=author",
    "/overview",
    "/overview?period=all",
    "/policies",
    "/user",
    "/report",
    "/audit",
    "/export.csv?state=all",
    "/training.jsonl",
]


@pytest.fixture
def browser(store):
    add_accounts(store)
    return Browser(
        app_on(store, dashboard={"chat_link": "https://chat.example/{chat}?m={id}"}), ADMIN
    )


def test_threats_come_first_and_an_incident_reads_in_order(store, browser):
    ids = file(
        store,
        flag(chat="a", sent_at=ago(5 * MINUTE)),
        flag(chat="b", sent_at=ago(3 * MINUTE)),
        flag(chat="a", sent_at=ago(MINUTE)),
        flag(chat="c", sent_at=ago(DAY), **THREAT),
    )
    assert browser.ids() == [ids[3], ids[0], ids[2], ids[1]]
    assert browser.ids("/?sort=time") == [ids[2], ids[1], ids[0], ids[3]]
    decide(store, ids[0], "confirm")
    story = unescape(re.search(r'class="incident" href="([^"]+)', browser.get("/").text)[1])
    assert browser.ids(story) == [ids[0], ids[2]]


def test_the_url_holds_the_view_and_deciding_skips_nothing_on_the_next_page(any_store):
    add_accounts(any_store)
    browser = Browser(app_on(any_store), MODERATOR)
    ids = file(
        any_store,
        *(flag(chat=str(n), text="IMBÉCIL", sent_at=ago(n * HOUR + MINUTE)) for n in range(70)),
        flag(),
    )
    view = "/?q=imbecil&label=insult&period=week&community=mar&chat=&first="
    assert browser.ids(view) == ids[:50]
    following = unescape(
        re.search(r'id="next" class="button" href="([^"]+)', browser.get(view).text)[1]
    )
    browser.submit("/decisions", action="wrong", case=[f"{n}:1" for n in ids[:50]])
    assert browser.ids(following) == browser.ids(view) == ids[50:70]
    assert browser.ids("/?state=wrong&period=day") == ids[:24]


def test_times_and_days_are_the_viewers(store, browser):
    file(store, flag(sent_at="2026-03-09T23:30:00Z"))
    browser.cookies["tamiz_zone"] = "Europe%2FMadrid"
    assert "00:30" in browser.get("/").text
    assert [
        len(browser.ids(f"/?first={day}&last={day}")) for day in ("2026-03-09", "2026-03-10")
    ] == [0, 1]
    browser.cookies["tamiz_zone"] = "../../etc/passwd"
    assert "23:30" in browser.get("/").text


def test_a_charts_days_follow_the_clock_when_it_changes():
    since = round(datetime(2026, 3, 27, 12, tzinfo=UTC).timestamp() * 1000)
    starts = bars(since, since + 3 * DAY, ZoneInfo("Europe/Madrid")).starts
    assert [(b - a) // HOUR for a, b in pairwise(starts)] == [24, 24, 23]


@pytest.mark.parametrize(
    "query",
    [
        "first=1970-01-01",
        "last=1970-01-01",
        "first=2100-01-01",
        "first=2027-05-01&last=1999-01-01",
        "after=1.9999999999999999999.0&sort=author",
        "after=9.9.9&sort=label",
        "incident=9223372036854775807",
        "q=%00%22&community=%00",
        "period=day",
    ],
)
def test_odd_views_work_on_an_empty_store_and_a_filled_one(store, browser, query):
    browser.cookies["tamiz_zone"] = "Pacific%2FKiritimati"
    for _ in range(2):
        for path in ("/", "/overview", "/export.csv"):
            assert browser.get(f"{path}?{query}").status_code == 200
        file(store, flag(), flag(sent_at=1))


def test_a_wrong_view_names_its_fault(browser):
    answer = browser.get("/?sort=luck&first=yesterday")
    assert (answer.status_code, "wrong value for: first, sort" in answer.text) == (400, True)


def test_malformed_events_blank_no_page(any_store):
    add_accounts(any_store)
    browser = Browser(app_on(any_store), ADMIN)
    spans = [
        {"start": 5, "end": 999, "label": {}},
        {"start": 0, "end": 7},
        {"start": -1, "end": 2},
        7,
    ]
    odd = [
        {"id": "bare", "text": ""},
        flag(spans=spans, labels=[1], score="high", sent_at="9999-12-31"),
        flag(scored_at=-5, community={"a": 1}, text="x" * 50_000),
        flag(community="c" * 900),
    ]
    for number in file(any_store, *odd):
        assert browser.get(f"/cases/{number}").status_code == 200
    decide(any_store, number, "confirm")
    assert {browser.get(path).status_code for path in PAGES} == {200}
    assert (len(browser.ids("/?state=all")), len(browser.get("/").text) < 40_000) == (4, True)


def test_a_row_marks_its_words_its_fate_and_links_to_the_chat(store, browser):
    file(
        store,
        flag(
            id="a/b?c",
            chat="3 B#",
            text="😀 <b>tonto</b>",
            spans=[{"start": 5, "end": 10, "label": "insult"}],
        ),
        flag(chat=".."),
    )
    update(store, "a/b?c", "deleted", 2)
    page = browser.get("/").text
    assert "😀 &lt;b&gt;<mark>tonto</mark>&lt;/b&gt;" in page
    assert re.findall(r'href="(https://chat[^"]+)', page) == [
        "https://chat.example/3%20B%23?m=a%2Fb%3Fc"
    ]
    assert "Deleted from the chat" in page


def test_the_export_is_of_the_whole_view_and_holds_no_formula(store, browser):
    texts = [
        "=1+1",
        "+cmd|' /C calc'!A0",
        "-2+3",
        "@SUM(A1)",
        "\t=1",
        ' =HYPERLINK("x")',
        'a";=1+1;"\nb',
    ]
    file(
        store,
        *(flag(text=t, author=t, chat=t, id=t) for t in texts),
        *(flag() for _ in range(600)),
        flag(community="sol"),
    )
    export = browser.get("/export.csv?community=mar").text
    rows = list(csv.DictReader(StringIO(export.removeprefix("\ufeff"), newline="")))
    assert len(rows) == 607
    assert not [cell for row in rows for cell in row.values() if re.match(r"\s*[=+\-@]", cell)]
    assert {row["text"].removeprefix("'") for row in rows} >= set(texts)


def test_decisions_export_as_rows_of_the_text_that_was_decided_on(store, browser):
    right, wrong, _ = file(store, flag(id="m", text="=idiota"), flag(text="hola"), flag())
    decide(store, right, "relabel", labels=["identity_hate"])
    decide(store, wrong, "wrong")
    file(store, flag(id="m", revision=2, text="otra cosa"))
    assert (
        browser.submit(
            "/report", community="mar", text="nadie te quiere", label="insult"
        ).status_code
        == 303
    )
    Path("rows.jsonl").write_bytes(browser.get("/training.jsonl?sort=text").content)
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    assert [(r["text"], r["label"], r["insult"], r["identity_hate"]) for r in rows] == [
        ("hola", 0, 0, 0),
        ("nadie te quiere", 1, 1, 0),
        ("=idiota", 1, 0, 1),
    ]


def test_the_overview_counts_by_model_and_times_decisions(store, browser):
    ids = file(store, *(flag(model=model) for model in "aaaab"))
    for number, action in zip(ids, ["confirm", "confirm", "confirm", "wrong"], strict=False):
        decide(store, number, action)
    browser.submit("/report", community="mar", text="missed", label="insult")
    text = " ".join(re.sub(r"<[^>]+>", " ", browser.get("/overview").text).split())
    assert "a 4 4 75% b 1 0 — Reported as missed 1 1 —" in text
    assert re.search(r"Time to decision \d+ secs?", text)


def test_a_policy_is_previewed_saved_and_not_overwritten_unnoticed(store, browser):
    texts = ["eres un capullo", "eres un idiota y un imbécil"]
    decide(store, file(store, *(flag(text=t, spans=[]) for t in texts))[0], "wrong")
    with store.writing() as writing:
        file_counts(
            writing,
            [
                Count(w, "mar", n, now())
                for w, n in (("checked", 900), ("reaching:normal", 2), ("reaching:high", 9))
            ],
        )
    draft = {
        "version": 0,
        "sensitivity": "normal",
        "allowed_words": "Capullo,\r\n\r\n friki ; Capullo",
    }
    preview = browser.submit("/policy/preview?community=mar", **draft).text
    assert ("1 of 2 would still" in preview, "Wrongly flagged: 1" in preview) == (True, True)
    assert (
        "About 7 more of the 900"
        in browser.submit("/policy/preview?community=mar", **draft | {"sensitivity": "high"}).text
    )
    refused = browser.submit("/policy?community=mar", **draft, flagged_words="FRIKI")
    assert (refused.status_code, "in both lists" in refused.text, "Capullo" in refused.text) == (
        400,
        True,
        True,
    )
    assert [browser.submit("/policy?community=mar", **draft).status_code for _ in range(2)] == [
        303,
        409,
    ]
    with store.reading() as connection:
        assert policies.policy_of(connection, "mar").allowed_words == ("Capullo", "friki")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_context_is_of_the_same_chat_under_the_privacy_rule(
    store, mongo_uri, collection, is_deleted
):
    add_accounts(store)
    odd = {
        3: {"visibility": "direct"},
        4: {"chat": "other"},
        5: {"community": "sol"},
        6: {"author": "gone"},
        12: {"visibility": None},
    }
    start, ids = now() - HOUR, [ObjectId() for _ in range(20)]
    collection.insert_many(
        {
            "_id": ids[n],
            "text": f"line{n}.",
            "community": "mar",
            "chat": "3B",
            "author": "pol",
            "visibility": "public",
            "sent_at": datetime.fromtimestamp(start / 1000 + n, UTC),
            **odd.get(n, {}),
        }
        for n in range(20)
    )
    (number,) = file(store, flag(id=str(ids[9]), sent_at=start + 9_000))
    forgetting.erase(store, [Erasure("00", hashed("00", "gone"), now())])
    collection.delete_one({"_id": ids[9] if is_deleted else None})
    mongo = {"uri": mongo_uri, "database": collection.database.name, "collection": collection.name}
    browser = Browser(app_on(store, mongo=mongo, fields={"visibility": "visibility"}), MODERATOR)
    shown = re.findall(r"line(\d+)\.", browser.get(f"/cases/{number}/context").text)
    assert list(map(int, shown)) == [1, 2, 7, 8, *[9] * (not is_deleted), 10, 11, 13, 14, 15]

    def report(line):
        return browser.submit(
            f"/report?near={number}&message={ids[line]}", label="threat", text="forged"
        )

    assert [report(line).status_code for line in (3, 5, 10, 10)] == [404, 404, 303, 400]
    case = stored(store)[-1]
    assert (case.row.message_id, case.texts[0].text, case.row.state, case.labels) == (
        str(ids[10]),
        "line10.",
        "confirmed",
        ("threat",),
    )


def test_the_language_is_the_accounts_or_else_the_browsers(store, browser):
    file(store, alert())
    assert (
        "Per revisar"
        in browser.get("/", headers={"accept-language": "fr-FR,ca-ES;q=0.8,es;q=0.5"}).text
    )
    browser.submit("/account/language", language="es")
    assert all('lang="es"' in browser.get(path).text for path in PAGES[:-2])
    assert "Distress" in Browser(browser.app, COUNSELLOR).get("/").text


@pytest.mark.parametrize("language", ["es", "ca"])
def test_each_catalogue_has_every_text_with_its_placeholders(language):
    root = Path(tamiz.__file__).parent
    methods = [("**.py", "python"), ("**.html", "jinja2")]
    keywords = DEFAULT_KEYWORDS | dict.fromkeys(["translatable", "RefusedError", "OutdatedError"])
    wanted = {found[2] for found in extract_from_dir(root, methods, keywords=keywords)}
    with (root / "languages" / f"{language}.po").open("rb") as source:
        messages = [message for message in read_po(source) if message.id]
    assert {message.id for message in messages} == wanted
    for message in messages:
        pairs = (
            zip(message.id, message.string, strict=True)
            if message.pluralizable
            else [(message.id, message.string)]
        )
        for english, translated in pairs:
            assert translated
            assert set(re.findall(r"%\(\w+\)\w", english)) == set(
                re.findall(r"%\(\w+\)\w", translated)
            )
