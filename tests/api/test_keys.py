import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from calling import ANALYZE, MESSAGES, MODERATIONS, SCORE, SUGGEST, Api, comment
from harness import HARMLESS, tamiz, until
from tamiz.api.callers import Callers
from tamiz.api.refusals import RequestError
from tamiz.api.stored import Stored
from tamiz.cli.main import app
from tamiz.errors import SettingsError
from tamiz.ops.review_check import check_api
from tamiz.review import audit, keys
from tamiz.settings import Settings, Store

HELLO = {"text": HARMLESS}


def command(*arguments):
    return CliRunner().invoke(app, ["keys", *arguments], catch_exceptions=False).stdout


def test_from_no_key_to_one_and_to_none_that_works(kafka):
    api = Api(kafka.start("api"))
    api.ok(SCORE, HELLO)
    secret = command("add", "Chat", "--community", "mar", "--rate", "0").strip()
    until(lambda: api.post(SCORE, HELLO).status_code == 401)
    api.ok(SCORE, HELLO, secret)
    listed = json.loads(command("list", "--json"))
    assert (listed["name"], listed["communities"], listed["revoked_at"]) == ("chat", ["mar"], None)
    command("revoke", "chat")
    until(lambda: api.post(SCORE, HELLO, secret).status_code == 401)
    assert api.post(SCORE, HELLO).status_code == 401
    assert command("list") == "chat (revoked): score, messages, feedback; for mar; any rate\n"


def test_off_loopback_it_does_not_start_without_a_key(store):
    run = tamiz("api", "--host", "0.0.0.0", "--port", 0, TAMIZ_MONITORING__PORT="0")
    assert (run.returncode, "tamiz keys add" in run.stderr) == (1, True)
    exposed = Settings(api={"host": "0.0.0.0"})
    keys.add(store, "test", keys.Key("chat"))
    assert [finding.said for finding in check_api(exposed)] == ["It needs a key, and has 1 in use."]
    keys.revoke(store, "test", "chat")
    with pytest.raises(SettingsError, match="it has no key"):
        list(check_api(exposed))


def test_off_loopback_nobody_gets_in_even_if_the_keys_are_gone():
    with closing(Stored(Store())) as stored, pytest.raises(RequestError, match="Send a key"):
        Callers(stored, is_loopback=False).identify({b"host": b"localhost"}, b"")


def test_keys_are_kept_hashed_and_logged(any_store):
    key, secret = keys.add(any_store, "ana", keys.Key("chat", ("sol", "mar", "mar")))
    with any_store.reading() as connection:
        assert keys.all_keys(connection) == {keys.hash_of(secret.encode()): key}
    keys.revoke(any_store, "ana", "chat")
    keys.add(any_store, "ana", keys.Key("chat"))
    logged = audit.entries(any_store, 9)
    assert [entry.action for entry in logged] == ["key added", "key revoked", "key added"]
    assert (logged[-1].details["communities"], secret in str(logged)) == (["mar", "sol"], False)


@pytest.mark.parametrize(
    ("key", "said"),
    [
        (keys.Key("chat"), "named chat already"),
        (keys.Key("two words"), "up to 64 letters"),
        (keys.Key("a", communities=("",)), "name is empty"),
        (keys.Key("a", rights=("scores",)), "Did you mean 'score'"),
        (keys.Key("a", rate=-1), "0 for no limit"),
    ],
)
def test_a_wrong_key_is_explained(store, key, said):
    keys.add(store, "test", keys.Key("chat"))
    with pytest.raises(SettingsError, match=said):
        keys.add(store, "test", key)


@pytest.mark.parametrize("path", [SCORE, MESSAGES, MODERATIONS, ANALYZE, SUGGEST])
def test_every_call_needs_a_key(api, path):
    assert [api.refusal(path, {}, key)[0] for key in ("", api.key[:-1])] == [401, 401]


def test_a_key_is_held_to_its_communities_and_rights(api):
    strict = api.new_community(flagged_words=("clase",))
    one = api.new_key(communities=(strict,), rights=("score",))
    two = api.new_key(communities=(strict, "sol"))
    assert api.ok(SCORE, HELLO, one)["flagged"]
    assert api.openai(one).moderations.create(input=HARMLESS).results[0].flagged
    assert not api.ok(SCORE, HELLO | {"community": "sol"}, two)["flagged"]
    suggestion = comment("a", communityId="mar", attributeScores={"INSULT": {"summaryScore": {}}})
    for path, body, key in (
        (SCORE, HELLO, two),
        (SCORE, HELLO | {"community": "sol"}, one),
        (MODERATIONS, {"input": "a", "community": "sol"}, one),
        (ANALYZE, comment("a", communityId="sol"), one),
        (SUGGEST, suggestion, two),
        (SUGGEST, suggestion | {"communityId": strict}, one),
        (MESSAGES, {"id": "m1", "text": "a"}, one),
    ):
        assert api.refusal(path, body, key)[0] == 403


def test_a_rate_is_one_keys_own_and_comes_back(api):
    slow, quick = api.new_key(rate=2), api.new_key(rate=500)
    for key in (slow, quick):
        until(lambda key=key: api.post(SCORE, {"texts": ["a"] * 600}, key).status_code == 200)
    answer = api.post(ANALYZE, comment("a"), slow)
    assert (answer.status_code, answer.json()["error"]["status"]) == (429, "RESOURCE_EXHAUSTED")
    until(lambda: api.post(SCORE, HELLO, quick).status_code == 200)
    assert api.refusal(SCORE, HELLO, slow)[0] == 429


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8701", "origin": "http://localhost:8701"}, 200),
        ({"host": "[::1]:8701"}, 200),
        ({"origin": "https://example.org"}, 401),
        ({"host": "localhost.example.org"}, 401),
        ({"x-forwarded-for": "192.0.2.7"}, 401),
    ],
)
def test_with_no_keys_it_answers_no_other_site_and_no_proxy(bare_api, headers, status):
    assert bare_api.post(SCORE, HELLO, headers=headers).status_code == status
