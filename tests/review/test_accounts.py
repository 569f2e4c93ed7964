import json
from dataclasses import replace

import pytest

from harness import tamiz
from reviewing import ADMIN, COUNSELLOR, MODERATOR, PASSWORD, add_accounts
from tamiz.events.policy import Policy
from tamiz.languages import RefusedError
from tamiz.review import accounts, policies, sessions
from tamiz.review.accounts import Account


def sign_in(store, name="marta", password=PASSWORD, address="10.0.0.1", hours=1):
    return sessions.sign_in(store, name, password, address, hours)


def test_a_session_ends_when_it_expires_or_is_revoked(any_store):
    add_accounts(any_store)
    assert sessions.signed_in(any_store, sign_in(any_store, " Marta")) == MODERATOR
    assert sessions.signed_in(any_store, sign_in(any_store, hours=-1)) is None
    for end in (
        lambda token: sessions.sign_out(any_store, token),
        lambda _: accounts.revoke_sessions(any_store, "root", "marta"),
        lambda _: accounts.set_password(any_store, "root", "marta", PASSWORD),
        lambda _: (accounts.remove(any_store, "root", "marta"), add_accounts(any_store, MODERATOR)),
    ):
        end(token := sign_in(any_store))
        assert sessions.signed_in(any_store, token) is None


def test_guessing_is_throttled_without_letting_one_stranger_lock_a_moderator_out(
    any_store, monkeypatch
):
    add_accounts(any_store)

    def guess_from(address, name="marta"):
        for _ in range(5):
            with pytest.raises(RefusedError, match="is wrong"):
                sign_in(any_store, name, "a guess", address)

    for name in ("marta", "nobody"):
        guess_from("2001:db8::1", name)
        with pytest.raises(sessions.ThrottledError):
            sign_in(any_store, name, address="2001:db8::2")
    assert sign_in(any_store)
    for number in range(4):
        guess_from(f"10.0.1.{number}")
    with pytest.raises(sessions.ThrottledError):
        sign_in(any_store)
    monkeypatch.setattr(sessions, "_WINDOW_MINUTES", 0)
    assert sign_in(any_store, address="2001:db8::1")


@pytest.mark.parametrize(
    ("account", "password", "reason"),
    [
        (MODERATOR, "short", "12 to"),
        (MODERATOR, "a" * 20, "too easy"),
        (Account("ROOT", "admin"), PASSWORD, "already"),
        (Account("a b", "admin"), PASSWORD, "no space"),
        (Account("a", "boss"), PASSWORD, "role must be"),
        (Account("a", "moderator", ("",)), PASSWORD, "at least one community"),
        (replace(MODERATOR, email="a@example.org\nBcc: b@example.org"), PASSWORD, "one e-mail"),
    ],
)
def test_a_bad_account_is_explained(store, account, password, reason):
    add_accounts(store, ADMIN)
    with pytest.raises(RefusedError, match=reason):
        accounts.add(store, "root", account, password)


def test_the_last_admin_stays(any_store):
    add_accounts(any_store)
    with pytest.raises(RefusedError, match="only admin"):
        accounts.remove(any_store, "root", "root")
    with pytest.raises(RefusedError, match="only admin"):
        accounts.change(any_store, "root", replace(MODERATOR, name="root"))


def test_topics_are_watched_only_while_a_counsellor_is_named(any_store):
    def watched():
        with any_store.reading() as connection:
            return policies.policy_of(connection, "mar").watched_topics

    policies.save(
        any_store, "root", Policy(community="mar", topics=("distress",), has_counsellor=True)
    )
    assert watched() == ()
    add_accounts(any_store, COUNSELLOR)
    assert watched() == ("distress",)
    accounts.change(any_store, "root", replace(COUNSELLOR, role="moderator"))
    assert watched() == ()
    with pytest.raises(policies.OutdatedError):
        policies.save(any_store, "root", Policy(community="mar", version=1))


def test_the_command_manages_accounts_and_stores_only_argon2_hashes(store, tmp_path):
    added = tamiz("users", "add", "Ana", "--role", "moderator", "--community", "mar")
    password = added.stdout.split()[-1]
    assert sign_in(store, "ana", password)
    content = b"".join(path.read_bytes() for path in tmp_path.glob("tamiz.db*"))
    assert (b"$argon2id$" in content, password.encode() in content) == (True, False)


def test_the_command_changes_lists_and_removes(tmp_path):
    assert "no store at" in tamiz("users", "list").stderr
    add = "users", "add", "ana", "--role", "counsellor", "--community", "mar", "--password-stdin"
    assert PASSWORD not in tamiz(*add, stdin=PASSWORD + "\n").stdout
    tamiz("users", "change", "ana", "--email", "ana@example.org", "--community", "sol")
    listed = json.loads(tamiz("users", "list", "--json").stdout)
    assert (listed["communities"], listed["email"]) == (["sol"], "ana@example.org")
    assert tamiz("users", "remove", "ana").returncode == 0
    assert "no account named" in tamiz("users", "revoke", "ana").stderr


def test_a_store_with_no_accounts_turns_no_alerts_off(store):
    published = Policy(community="mar", version=4, topics=("distress",), has_counsellor=True)
    with store.writing() as writing:
        policies.adopt(writing, [published])
        assert policies.policy_of(writing.connection, "mar") == published
