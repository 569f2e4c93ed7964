import re
from dataclasses import replace
from threading import Timer

import pytest

from reviewing import (
    ADMIN,
    COUNSELLOR,
    MODERATOR,
    PASSWORD,
    Browser,
    add_accounts,
    alert,
    app_on,
    decide,
    file,
    flag,
    stored,
)
from tamiz.events.activity import Count
from tamiz.review import accounts
from tamiz.review.activity import file_counts
from tamiz.review.store import now

EVERYONE, FLAGS, ADMINS = {"admin", "moderator", "counsellor"}, {"admin", "moderator"}, {"admin"}
ROUTES = {
    **dict.fromkeys(
        ["GET /", "GET /rows", "GET /live", "GET /export.csv", "POST /decisions"], EVERYONE
    ),
    **dict.fromkeys(
        ["GET /cases/{number}", "GET /cases/{number}/context", "GET /account"], EVERYONE
    ),
    **dict.fromkeys(
        ["POST /account/language", "POST /account/password", "POST /sign-out"], EVERYONE
    ),
    **dict.fromkeys(["GET /overview", "GET /report", "POST /report", "GET /training.jsonl"], FLAGS),
    **dict.fromkeys(
        ["GET /policies", "GET /policy", "POST /policy", "POST /policy/preview"], ADMINS
    ),
    **dict.fromkeys(["GET /users", "GET /user", "GET /audit"], ADMINS),
    **dict.fromkeys(["POST /users/add", "POST /users/change", "POST /users/manage"], ADMINS),
}
# Every name in each is its own, so that one search of an answer finds any leak.
OWNERS = {
    "flag-mar": FLAGS,
    "flag-sol": ADMINS,
    "flag-none": ADMINS,
    "alert-mar": {"counsellor"},
    "alert-sol": set(),
}


@pytest.fixture
def app(store):
    add_accounts(store)
    for mark in OWNERS:
        kind, community = mark.split("-")
        names = dict.fromkeys(["id", "text", "chat", "author", "model"], mark)
        file(
            store,
            {"flag": flag, "alert": alert}[kind](
                community=None if community == "none" else community, **names
            ),
        )
    return app_on(store)


def test_the_table_here_has_every_route(app):
    listed = {f"{m.upper()} {path}" for path, ms in app.openapi()["paths"].items() for m in ms}
    assert listed == {*ROUTES, "GET /sign-in", "POST /sign-in"}
    assert {Browser(app).get(path).status_code for path in ("/docs", "/openapi.json", "/demo")} == {
        404
    }


@pytest.mark.parametrize(
    "account", [None, ADMIN, MODERATOR, COUNSELLOR], ids=lambda a: a and a.role
)
def test_every_route_as_each_role_and_as_nobody(app, store, account):
    app.state.site.stop.set()  # so that the live stream ends
    decide(store, 2, "confirm")
    role, seen = account and account.role, ""
    queries = [
        "",
        "state=all&q=flag",
        "state=all&q=alert",
        "state=all&community=sol",
        "state=all&community=∅",
        "state=all&chat=flag-sol&author=flag-sol",
    ]
    for route, allowed in ROUTES.items():
        browser, (method, template) = Browser(app, account), route.split()
        for number, query in enumerate(queries if method == "GET" else [""], 1):
            path = template.format(number=number) + f"?{query}"
            if method == "GET":
                answer = browser.get(path)
                seen += browser.get(
                    f"{path}&incident={number}&shown={number}&near={number}"
                ).text * (not query.endswith("flag-sol"))
                seen += (
                    answer.text.replace("flag-sol", "")
                    if query.endswith("flag-sol") and template == "/"
                    else answer.text
                )
            else:
                assert browser.post(path, data={"csrf": "x"}).status_code in (303, 403)
                answer = browser.submit(path)
            assert answer.status_code < 500
            assert "default-src 'none'" in answer.headers["content-security-policy"]
            assert answer.headers["cache-control"] == "no-store"
            if role is None:
                assert answer.headers["location"].startswith("/sign-in"), route
            else:
                assert (answer.status_code != 403) == (role in allowed), route
    assert {mark for mark in OWNERS if mark in seen} == {
        m for m, roles in OWNERS.items() if role in roles
    }


@pytest.mark.parametrize("account", [ADMIN, MODERATOR, COUNSELLOR], ids=lambda a: a.role)
def test_each_decides_only_what_it_sees(app, store, account):
    browser = Browser(app, account)
    for number, roles in enumerate(OWNERS.values(), 1):
        answer = browser.submit("/decisions", action="confirm", case=f"{number}:1")
        assert answer.status_code == (303 if account.role in roles else 404)


def test_counts_are_of_ones_own_communities(app, store):
    with store.writing() as writing:
        file_counts(
            writing,
            [
                Count(w, c, n, now())
                for w, c, n in (
                    ("checked", "mar", 311),
                    ("checked", "sol", 400),
                    ("skipped:not public", "", 977),
                )
            ],
        )
    decide(store, 2, "confirm")
    file(store, flag(author="flag-sol"))
    mine, everything = (Browser(app, who).get("/overview").text for who in (MODERATOR, ADMIN))
    assert (re.findall(r"<dd>(\d+)<", mine), re.findall(r"<dd>(\d+)<", everything)) == (
        ["311", "2"],
        ["711", "4"],
    )
    assert ("977" in mine, ">977<" in everything) == (False, True)
    assert ["other confirmed" in Browser(app, who).get("/").text for who in (MODERATOR, ADMIN)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("event", "times"), [(flag(), 2), (flag(community="sol"), 1), (alert(), 1)]
)
def test_the_live_stream_tells_only_of_ones_own_and_ends_with_the_session(app, store, event, times):
    browser = Browser(app, MODERATOR)
    browser.get("/")

    def happen():
        file(store, event)
        Timer(1.5, revoke).start()

    def revoke():
        accounts.revoke_sessions(store, "root", "marta")
        file(store, flag())

    Timer(1, happen).start()
    assert browser.get("/live").text.count("data: changed") == times


def test_a_change_of_communities_holds_from_the_next_request(app, store):
    browser = Browser(app, MODERATOR)
    accounts.change(store, "root", replace(MODERATOR, communities=("sol",)))
    assert browser.ids() == [2]


def test_a_form_needs_this_sessions_token_and_this_site(app, store):
    browser, fields = Browser(app, MODERATOR), {"action": "confirm", "case": "1:1"}
    for token, site in (
        ("", "same-origin"),
        (Browser(app, MODERATOR).csrf, "same-origin"),
        ("é", "none"),
        (browser.csrf, "same-site"),
    ):
        assert (
            browser.post(
                "/decisions", data={"csrf": token, **fields}, headers={"sec-fetch-site": site}
            ).status_code
            == 403
        )
    assert stored(store)[0].row.state == "open"
    assert (
        Browser(app).post("/sign-in", data={"name": "root", "password": PASSWORD}).status_code
        == 403
    )


def test_signing_in_starts_a_new_session_and_stays_on_the_site(app):
    for wanted, given in (
        ("/overview?period=day", "/overview?period=day"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("https://example.org", "/"),
        ("/%09/example.org", "/"),
    ):
        browser = Browser(app, base_url="https://testserver")
        token, before = browser.csrf, browser.cookies["tamiz_session"]
        answer = browser.post(
            f"/sign-in?next={wanted}", data={"csrf": token, "name": "root", "password": PASSWORD}
        )
        assert answer.headers["location"] == given
        assert browser.cookies["tamiz_session"] != before
        assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(
            answer.headers["set-cookie"].split("; ")
        )


def test_guesses_are_throttled_and_a_large_body_is_refused(app):
    browser = Browser(app)
    assert [browser.sign_in("root", "a guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert browser.submit("/sign-in", name="a" * 900_000, password="a" * 900_000).status_code == 413


def test_an_admin_manages_accounts_and_the_log_has_it_all(app):
    admin = Browser(app, ADMIN)
    page = admin.submit(
        "/users/add", name="Pau", role="moderator", community="mar", other=" nou "
    ).text
    pau = Browser(app)
    assert (
        pau.sign_in("pau", password := re.search(r'id="password">([^<]+)', page)[1]).status_code
        == 303
    )
    assert pau.submit("/account/password", current="wrong", new=PASSWORD).status_code == 400
    assert pau.submit("/account/password", current=password, new=PASSWORD).status_code == 303
    pau.get("/export.csv?q=secreto&author=secreto")
    assert "only admin" in admin.submit("/users/manage", name="root", action="remove").text
    admin.submit("/users/manage", name="pau", action="revoke")
    assert pau.get("/").status_code == 303
    log = admin.get("/audit").text
    assert all(
        said in log
        for said in ("Account added", "mar, nou", "Password changed", "Exported", "Sessions ended")
    )
    assert "secreto" not in log
