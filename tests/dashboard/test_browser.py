"""The pages in Chromium."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect, sync_playwright

from harness import INSULT, entries, source_of, until, wait_for_log
from reviewing import MINUTE, PASSWORD, THREAT, add_accounts, ago, alert, decide, file, flag, stored
from tamiz.dashboard.server import serving
from tamiz.dashboard.site import Site
from tamiz.errors import ServiceError
from tamiz.ops.conda import fetched
from tamiz.ops.processes import child, free_port
from tamiz.review import accounts
from tamiz.settings import Settings

NASTY = [
    "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>",
    "\"'><svg onload=window.ran=1></textarea></select></title>",
    "'; DROP TABLE cases; -- %s %(a)s {{ 7 * 7 }} {0}",
    '=HYPERLINK("x") \u202eatoidi\u2066 ' + "a" * 300,
]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def caddy():
    try:
        return fetched("caddy", "caddy 2.*", print) / "bin" / "caddy"
    except ServiceError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def chromium(mongod, caddy):
    """After what has to be fetched, which needs an event loop of its own."""
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=path, args=["--disable-gpu", "--disable-quic"]
            )
        except Error:
            pytest.skip(
                "Chromium is not on PATH. Install it, or run `playwright install chromium`."
            )
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Signs in. No page may have a script's error, break its policy or ask another host."""
    faults = []
    with ExitStack() as stack:

        def signed_in(address, name, **options):
            page = stack.enter_context(chromium.new_context(base_url=address, **options)).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Content Security" in said.text and faults.append(said))
            page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
            page.goto("/")
            if name:
                page.fill("[name=name]", name)
                page.fill("[name=password]", PASSWORD)
                page.keyboard.press("Enter")
                page.wait_for_url(f"{address}/")
            return page

        yield signed_in
    assert faults == []


@pytest.fixture
def address(store):
    add_accounts(store)
    settings = Settings(dashboard={"port": 0}, worker={"model": "fast"})
    with serving(Site(settings, store)) as (port, _):
        yield f"http://127.0.0.1:{port}"


def apart(count, start=0):
    return [flag(chat=str(n), sent_at=ago((n + 1) * MINUTE)) for n in range(start, start + count)]


def states(store):
    return [case.row.state[0] for case in stored(store)]


def test_from_a_mongodb_insert_to_a_decision_on_the_topic(
    kafka, store, mongo_uri, collection, visit
):
    add_accounts(store)
    source = source_of(mongo_uri, collection)
    run = kafka.start("run", **source, ARCHIVE__PSEUDONYM_KEY="")
    for phrase in ("Watching", "dashboard is at"):
        wait_for_log(run, phrase)
    port = next(entry["pages_port"] for entry in entries(run) if "pages_port" in entry)
    page = visit(f"http://127.0.0.1:{port}", "marta")
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    where = {"community": "mar", "chat": "3B", "author": "iker"}
    collection.insert_many(
        [{"_id": "a", "text": "¿quién ha sido?", **where}, {"_id": "b", "text": INSULT, **where}]
    )
    expect(page.locator(".case mark")).to_have_text(["idiota", "imbécil"], timeout=90_000)
    collection.delete_one({"_id": "b"})
    expect(page.locator(".case")).to_contain_text("Deleted from the chat")
    page.keyboard.type("jc")
    expect(page.locator(".verdict")).to_contain_text("Confirmed · marta")
    (decision,) = kafka.values(kafka.topics.decisions, 1)
    assert (decision["id"], decision["state"], decision["decided_by"]) == (
        "b",
        "confirmed",
        "marta",
    )
    collection.insert_one({"_id": "b", "text": INSULT, **where})
    page.keyboard.press("o")
    expect(page.locator(".context")).to_contain_text("¿quién ha sido?")


def test_new_flags_arrive_without_moving_the_row_being_read(store, address, visit):
    ids = file(store, *apart(12))
    page = visit(address, "marta")
    for number, keys in ((0, ""), (5, "jjjjjj")):
        page.keyboard.type(keys)
        row = page.locator(".current .body" if keys else f"#case-{ids[0]} .body")
        before, count = row.bounding_box(), page.locator(".case").count()
        file(store, flag(chat=str(number)), *(flag(chat="new", **THREAT) for _ in range(3)))
        expect(page.locator(".case")).to_have_count(count + 4)
        assert row.bounding_box()["y"] == pytest.approx(before["y"], abs=1)
    expect(page.locator("#total")).to_have_text("20")
    page.locator("#news").click()
    expect(page.locator(".current")).to_contain_text("te voy a matar")


def test_deciding_by_keyboard_and_in_bulk(store, address, visit):
    file(store, *apart(5))
    page = visit(address, "marta")

    def after(keys, expected):
        page.keyboard.type(keys)
        for state, letter in (("confirmed", "c"), ("wrong", "w")):
            expect(page.locator(f".case[data-state={state}]:not([aria-busy])")).to_have_count(
                expected.count(letter)
            )
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert states(store) == list(expected)

    after("jcw", "cwooo")
    after("u", "coooo")
    page.keyboard.press("n")
    page.keyboard.type("a word with cw and u")
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator(".note")).to_contain_text("a word with cw and u")
    page.keyboard.press("l")
    page.get_by_role("checkbox", name="Threat").check()
    page.get_by_role("button", name="Confirm with these labels").click()
    after("", "ccooo")
    assert stored(store)[1].labels == ("threat", "insult")
    after("jxjjxw", "ccwow")
    page.get_by_label("Select all on this page").check()
    page.locator("#bulk").get_by_role("button", name="Undo").click()
    after("", "ooooo")


def test_undo_takes_back_ones_own_last_decision_even_before_it_is_answered(store, address, visit):
    ids = file(store, *apart(4))
    page = visit(address, "marta")
    decide(store, ids[0], "wrong")
    expect(page.locator(".verdict")).to_have_count(1)
    page.keyboard.type("jjc")
    expect(page.locator(".verdict")).to_have_count(2)
    page.keyboard.type("acu")
    until(lambda: len(stored(store)[-1].history) == 2)
    assert states(store) == list("wcoo")


def test_a_long_sitting_makes_room_and_skips_nothing(store, address, visit):
    file(store, *apart(260))
    page = visit(address, "marta")
    for left in (210, 160, 110, 60, 10, 0):
        page.keyboard.type("ac")
        expect(page.locator("#total")).to_have_text(str(left))
        expect(page.locator("[aria-busy]")).to_have_count(0)
    assert page.locator(".case").count() <= 200


def test_a_second_moderator_is_told_and_overwrites_nothing(store, address, visit):
    (number,) = file(store, flag())
    page = visit(address, "marta")
    page.get_by_role("button", name="Labels").click()
    decide(store, number, "wrong")
    expect(page.locator(".verdict")).to_contain_text("Wrongly flagged · root")
    page.get_by_role("button", name="Confirm with these labels").click()
    expect(page.locator("#toast")).to_contain_text("changed while you were looking")
    assert states(store) == ["w"]
    accounts.revoke_sessions(store, "root", "marta")
    file(store, flag())
    page.wait_for_url(re.compile("/sign-in"))


def test_nasty_text_stays_text_and_times_are_local(store, address, visit):
    fields = "id", "text", "community", "chat", "chat_name", "author", "author_name", "model"
    events = [flag(**dict.fromkeys(fields, text), sent_at="2026-07-01T10:00:00Z") for text in NASTY]
    for number, text in zip(file(store, *events[:2]), NASTY, strict=False):
        decide(store, number, "note", note=text)
    # Without the policy's protection, so that it is the escaping that is tested.
    page = visit(
        address,
        "root",
        bypass_csp=True,
        timezone_id="Asia/Tokyo",
        viewport={"width": 360, "height": 740},
    )
    file(store, *events[2:])
    shown = [text.replace("\u202e", "\ufffd").replace("\u2066", "\ufffd") for text in NASTY]
    expect(page.locator(".case .text")).to_have_text(shown[::-1])
    expect(page.locator(".case time").first).to_contain_text("19:00")
    page.locator(".where a").last.click()
    expect(page.locator(".case")).to_have_count(1)
    for path in (
        "/",
        "/cases/1",
        "/cases/4",
        "/overview?period=all",
        "/policies",
        "/user",
        "/report",
        "/audit",
        f"/?q={NASTY[1]}&author={NASTY[1]}",
    ):
        assert page.goto(path).status == 200
        assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 360], (
            path
        )


@pytest.mark.parametrize(
    ("scheme", "width", "locale"), [("light", 1280, "en"), ("dark", 320, "ca")]
)
def test_axe_finds_nothing_serious_and_nothing_is_wider_than_the_screen(
    store, address, visit, scheme, width, locale
):
    ids = file(store, flag(**THREAT), flag(), flag(author="pol"), flag(community=None), alert())
    decide(store, ids[1], "confirm", note="hablado")
    options = {
        "color_scheme": scheme,
        "viewport": {"width": width, "height": 800},
        "locale": locale,
    }
    faults = []

    def check(page):
        found = Axe().run(page).response["violations"]
        faults.extend(
            (page.url, v["id"], v["nodes"][0]["html"])
            for v in found
            if v["impact"] in ("serious", "critical")
        )
        assert page.evaluate("document.documentElement.scrollWidth") == width, page.url

    check(visit(address, None, **options))
    check(visit(address, "carme", **options))
    page = visit(address, "root", **options)
    page.goto("/?state=all&community=mar")
    page.locator("summary").click()
    for keys in ("jx", "l"):
        page.keyboard.type(keys)
        check(page)
    for path in (
        "/cases/2",
        "/overview",
        "/report",
        "/policies",
        "/policy?community=mar",
        "/users",
        "/user?name=marta",
        "/audit",
        "/account",
        "/cases/99",
    ):
        page.goto(path)
        if path.startswith("/policy?"):
            expect(page.locator("#preview")).to_contain_text("3")
        check(page)
    assert faults == []


def test_live_updates_pass_through_the_example_tls_proxy(store, address, visit, caddy, tmp_path):
    site, example = (
        f"https://localhost:{free_port()}",
        Path(__file__).parents[2] / "deploy" / "Caddyfile",
    )
    local = "admin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\n"
    Path("Caddyfile").write_text(f"{{\n{local}}}\nimport {example}\n")
    homes = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(tmp_path))
    variables = os.environ | homes | {"TAMIZ_SITE": site, "TAMIZ_UPSTREAM": address}
    with child([caddy, "run"], tmp_path / "caddy.log", variables) as proxy:
        wait_for_log(proxy, "certificate obtained")
        page = visit(site, "marta", ignore_https_errors=True)
        for count in (1, 2):
            file(store, flag())
            expect(page.locator(".case")).to_have_count(count)
        page.keyboard.type("jw")
        until(lambda: "w" in states(store))
        assert [c["secure"] for c in page.context.cookies() if c["name"] == "tamiz_session"] == [
            True
        ]
        page.close()
