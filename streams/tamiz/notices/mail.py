"""E-mail to moderators about threats and severe flags, and to counsellors about distress."""

import smtplib
import ssl
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from sqlalchemy import select

from tamiz.languages import translations
from tamiz.notices import wording
from tamiz.notices.alarms import Alarm, Due, alarms, by_recipient, due
from tamiz.notices.destination import BackOff, UndeliveredError, remember, told_to
from tamiz.review.accounts import Account, all_accounts
from tamiz.review.store import Store, counter, now
from tamiz.review.tables import ALERT, evidence
from tamiz.settings import Settings, Smtp
from tamiz.telemetry.logs import warn_now_and_then
from tamiz.telemetry.metrics import notices

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_ANSWER_S = 20
_MOST_CHATS = 20


class Mail:
    name = "e-mail"

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._smtp, self._address = store, settings.smtp, settings.dashboard.address
        self._language = settings.notify.language
        self._gather = round(settings.notify.gather_seconds * 1_000)
        self._remind = round(settings.notify.remind_minutes * 60_000)
        self._refused: dict[str, BackOff] = {}  # One full mailbox holds up no other.
        self._theirs, self._change = dict[Account, list[Alarm]](), -1

    def deliver(self) -> None:
        with self._store.reading() as connection:
            if (change := counter(connection) or 0) != self._change:
                found = alarms(connection)
                self._theirs, self._change = by_recipient(found, all_accounts(connection)), change
                if set(found).difference(*self._theirs.values()):
                    warn_now_and_then(
                        "An urgent case waits, and nobody who may see it has an e-mail address. "
                        "Give one with `tamiz users change NAME --email ADDRESS`."
                    )
        for account, own in self._theirs.items():
            if not own or self._refused.setdefault(account.email, BackOff()).is_waiting:
                continue
            with self._store.reading() as connection:
                told = told_to(connection, destination := f"account:{account.name}")
            what = due(own, told, now(), self._gather, self._remind)
            if (what.new or what.reminders) and not self._sent(
                account, self._written(account, what)
            ):
                continue
            if what.afterwards != told:
                with self._store.writing() as writing:
                    remember(writing, destination, what.afterwards)

    def _sent(self, account: Account, mail: EmailMessage) -> bool:
        try:
            with connected(self._smtp) as server:
                server.send_message(mail, to_addrs=[account.email])
        except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError):
            warn_now_and_then(f"The mail server refused a notice for {account.name}; retrying.")
            self._refused[account.email].failed()
            return False
        except OSError as error:
            raise UndeliveredError(mail_trouble(error)) from None
        del self._refused[account.email]
        notices.labels(self.name, "sent").inc()
        return True

    def _written(self, account: Account, what: Due) -> EmailMessage:
        language, listed = account.language or self._language, [*what.new, *what.reminders]
        catalogue, count = translations(language), sum(alarm.cases for alarm in listed)
        _, ngettext = catalogue.gettext, catalogue.ngettext
        if account.kind == ALERT:  # Mail is read on lock screens, so it names no chat and no text.
            subject = ngettext(
                "%(num)d wellbeing alert is waiting", "%(num)d wellbeing alerts are waiting", count
            )
            by_community = Counter[str]()
            for alarm in listed:
                by_community[alarm.community] += alarm.cases
            lines = [f"{wording.place(language, name)}: {n}" for name, n in by_community.items()]
            opening = _("Someone may be in distress. Please look soon.")
        else:
            subject = ngettext(
                "%(num)d urgent flag is waiting", "%(num)d urgent flags are waiting", count
            )
            lines = [self._line(language, alarm) for alarm in listed[:_MOST_CHATS]]
            lines += ["…"] * (len(listed) > _MOST_CHATS)
            opening = _("These chats have a threat or a severe message that nobody has reviewed.")
        subject %= {"num": count}
        mail, sender = EmailMessage(), str(self._smtp.sender)
        mail["Subject"] = "tamiz: " + (
            subject if what.new else _("Reminder: %(what)s") % {"what": subject}
        )
        mail["From"], mail["To"], mail["Date"] = sender, account.email, formatdate()
        mail["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].rpartition("@")[2])
        mail["Auto-Submitted"] = "auto-generated"
        body = [opening, "", *lines, "", wording.queue_link(self._address), ""]
        mail.set_content("\n".join(body), cte="quoted-printable")
        return mail

    def _line(self, language: str, alarm: Alarm) -> str:
        where = wording.place(language, alarm.community, alarm.chat_name or alarm.chat)
        line = f"{where}: {alarm.cases}"
        if not self._smtp.include_text:
            return line
        with self._store.reading() as connection:
            text = connection.scalar(
                select(evidence.c.text).where(evidence.c.id == alarm.evidence_id)
            )
        return f"{line}\n    “{wording.harmless(text or '', wording.LONGEST_QUOTE)}”"


@contextmanager
def connected(smtp: Smtp) -> Iterator[smtplib.SMTP]:
    """Raises OSError."""
    place = str(smtp.host), smtp.port or _PORTS[smtp.security]
    if smtp.security == "tls":
        server: smtplib.SMTP = smtplib.SMTP_SSL(
            *place, timeout=_ANSWER_S, context=ssl.create_default_context()
        )
    else:
        server = smtplib.SMTP(*place, timeout=_ANSWER_S)
    with closing(server):
        if smtp.security == "starttls":
            server.starttls(context=ssl.create_default_context())
        if smtp.username:
            server.login(smtp.username, smtp.password or "")
        yield server
        with suppress(OSError):  # What was sent is sent.
            server.quit()


def mail_trouble(error: OSError) -> str:
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return "the mail server refuses the username and password under [smtp]"
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return f'the mail server says "{error}"; check security under [smtp]'
    return f"the mail server cannot be used ({error.strerror or error}); check [smtp]"
