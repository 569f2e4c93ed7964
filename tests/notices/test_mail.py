import socket
import ssl
import subprocess
from dataclasses import replace
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from harness import stop, until, wait_for_log
from reviewing import (
    ADMIN,
    COUNSELLOR,
    MINUTE,
    MODERATOR,
    THREAT,
    add_accounts,
    alert,
    decide,
    file,
    flag,
)
from tamiz.notices import mail
from tamiz.notices.destination import UndeliveredError
from tamiz.ops.processes import free_port
from tamiz.review import store as storing
from tamiz.review.accounts import Account
from tamiz.settings import Settings


class Inbox:
    def __init__(self):
        self.port, self.mails, self.full = free_port(), [], set()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.full:
            return "452 mailbox full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.mails.append(
            (*envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default))
        )
        return "250 OK"

    def taken(self):
        mails, self.mails = self.mails, []
        return {to: f"{m['subject']}\n{m.get_content()}" for to, m in mails}


@pytest.fixture
def open_inbox():
    servers = []

    def opened(inbox=None, **options):
        inbox = inbox or Inbox()
        servers.append(Controller(inbox, hostname="127.0.0.1", port=inbox.port, **options))
        servers[-1].start()
        return inbox

    yield opened
    for server in servers:
        server.stop()


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by so many minutes."""
    real, ahead = storing.now, [0]
    for module in (storing, mail):
        monkeypatch.setattr(module, "now", lambda: real() + sum(ahead))
    return lambda minutes: ahead.append(minutes * MINUTE)


def mailer(store, inbox, gather=0, **smtp):
    smtp = {
        "host": "127.0.0.1",
        "port": inbox.port,
        "security": "none",
        "sender": "t@example.org",
        **smtp,
    }
    where = {"url": "https://mod.example.org"}
    return mail.Mail(store, Settings(smtp=smtp, dashboard=where, notify={"gather_seconds": gather}))


def test_each_is_told_of_their_own_urgent_cases_with_a_link_and_no_text(any_store, open_inbox):
    other = Account("pau", "moderator", ("sol",), "pau@example.org")
    add_accounts(
        any_store,
        replace(ADMIN, email="root@example.org"),
        replace(MODERATOR, language="ca"),
        COUNSELLOR,
        other,
    )
    quiet = [
        flag(),
        flag(historical=True, **THREAT),
        flag(replayed=True, **THREAT),
        alert(topics={"substances": 0.9}),
    ]
    file(any_store, *(event | {"community": name} for event in quiet for name in ("mar", "sol")))
    file(
        any_store,
        flag(**THREAT),
        flag(labels={"severe": 0.9}),
        alert(chat="tutoría"),
        flag(community=None, **THREAT),
        alert(community="sol"),
    )
    mailer(any_store, inbox := open_inbox()).deliver()
    mails = inbox.taken()
    assert {to: text.splitlines()[0] for to, text in mails.items()} == {
        "marta@example.org": "tamiz: Hi ha 2 avisos urgents pendents",
        "carme@example.org": "tamiz: 1 wellbeing alert is waiting",
        "root@example.org": "tamiz: 1 urgent flag is waiting",
    }
    for text in mails.values():
        assert "https://mod.example.org/" in text
        assert not any(word in text for word in ("matar", "idiota", "vivir", "iker", "tutoría"))


def test_a_pile_on_is_one_notice_and_reminders_go_on_until_it_is_reviewed(
    any_store, open_inbox, later
):
    add_accounts(any_store)
    inbox, ids = open_inbox(), []

    def after(minutes, threats=0):
        later(minutes)
        ids.extend(file(any_store, *(flag(**THREAT) for _ in range(threats))))
        mailer(any_store, inbox, gather=30).deliver()  # a new one each time, as after a restart
        return [text.splitlines()[0].removeprefix("tamiz: ") for text in inbox.taken().values()]

    assert after(0, threats=1) == []
    assert after(1, threats=2) == ["3 urgent flags are waiting"]
    assert after(8, threats=1) == after(8, threats=1) == after(40) == []
    assert after(5) == ["Reminder: 5 urgent flags are waiting"]
    assert after(100) == []
    assert after(25) == ["Reminder: 5 urgent flags are waiting"]
    assert after(1, threats=1) == ["6 urgent flags are waiting"]
    for number in ids:
        decide(any_store, number, "confirm")
    assert after(1, threats=1) == []
    assert after(1) == ["1 urgent flag is waiting"]
    decide(any_store, ids[-1], "wrong")
    assert after(5_000) == []


def test_quoted_text_and_names_stay_text_and_an_alert_is_never_quoted(store, open_inbox):
    add_accounts(store)
    nasty = "x\r\nBcc: a@example.org\r\n\r\n<a href=https://bad.example>www.bad.example</a>\u202e"
    file(store, flag(**THREAT | {"text": nasty + " matar"}, chat_name=nasty), alert())
    mailer(store, inbox := open_inbox(), include_text=True).deliver()
    assert {
        (len(to_and_mail), to_and_mail[1].get_content_type()) for to_and_mail in inbox.mails
    } == {(2, "text/plain")}
    mails = inbox.taken()
    assert ("matar" in mails["marta@example.org"], "vivir" in mails["carme@example.org"]) == (
        True,
        False,
    )
    assert not any(
        sign in mails["marta@example.org"] for sign in ("<", "@", "bad.example", "\u202e")
    )


def test_nothing_is_lost_to_a_server_that_is_down_or_a_mailbox_that_is_full(store, open_inbox):
    add_accounts(store)
    file(store, flag(**THREAT), alert())
    sender = mailer(store, inbox := Inbox())
    with pytest.raises(UndeliveredError, match=r"check \[smtp\]"):
        sender.deliver()
    open_inbox(inbox).full.add("carme@example.org")
    sender.deliver()
    assert list(inbox.taken()) == ["marta@example.org"]
    inbox.full.clear()
    assert list(until(lambda: sender.deliver() or inbox.taken())) == ["carme@example.org"]


def test_by_default_the_password_goes_only_to_a_server_with_a_good_certificate(
    store, open_inbox, monkeypatch
):
    add_accounts(store)
    file(store, flag(**THREAT))
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"
    subprocess.run(
        ["openssl", "req", "-x509", *key, *subject, "-out", "cert.pem"],
        check=True,
        capture_output=True,
    )
    (context := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)).load_cert_chain(
        "cert.pem", "key.pem"
    )
    given = []
    secure = open_inbox(
        tls_context=context,
        authenticator=lambda *a: given.append(a[-1].password) or AuthResult(success=True),
    )
    login = {"security": Settings().smtp.security, "username": "u", "password": "secret"}
    for inbox, reason in ((open_inbox(), "STARTTLS"), (secure, "CERTIFICATE_VERIFY_FAILED")):
        with pytest.raises(UndeliveredError, match=reason):
            mailer(store, inbox, **login).deliver()
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    mailer(store, secure, **login).deliver()
    assert (given, len(secure.mails)) == ([b"secret"], 1)


def test_the_service_mails_a_threat_from_the_topic_while_a_webhook_hangs(kafka, store, open_inbox):
    add_accounts(store)
    inbox = open_inbox()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        service = kafka.start(
            "notify",
            **{"SMTP__HOST": "127.0.0.1", "SMTP__PORT": inbox.port, "SMTP__SECURITY": "none"},
            **{
                "SMTP__SENDER": "t@example.org",
                "NOTIFY__GATHER_SECONDS": 2,
                "WEBHOOKS__DEAD__FORMAT": "slack",
            },
            WEBHOOKS__DEAD__URL=f"http://127.0.0.1:{silent.getsockname()[1]}/secret-path",
        )
        kafka.send(flag(**THREAT), topic=kafka.topics.flags)
        assert list(until(inbox.taken)) == ["marta@example.org"]
        assert "not delivered" not in service.log()
    wait_for_log(service, "webhook dead is not delivered")
    stop(service)
    assert "secret-path" not in service.log()
