"""`tamiz doctor` on the store, the dashboard, the API and the notices."""

from collections.abc import Iterator
from contextlib import closing

from tamiz.api.callers import require_keys_if_exposed
from tamiz.api.stored import Stored
from tamiz.errors import ServiceError, SettingsError
from tamiz.notices.mail import connected, mail_trouble
from tamiz.ops.findings import NOTE, OK, WARNING, Finding, sentence
from tamiz.review import activity, policies
from tamiz.review.accounts import all_accounts
from tamiz.review.store import Store, file_of
from tamiz.services.web import is_loopback, listening
from tamiz.settings import Listening, Settings
from tamiz.vocabulary import ADMIN, MODERATOR

_NAMED = 5
_NOT_ENABLED = Finding(NOTE, "Not enabled, so `tamiz run` does not start it.")


def check_store(settings: Settings) -> Iterator[Finding]:
    if (path := file_of(settings.store)) and not path.exists():
        yield Finding(NOTE, f"There is none at {path} yet. Run: tamiz users add NAME --role admin")
        return
    with closing(Store(settings.store)) as store, store.reading() as connection:
        accounts, active = all_accounts(connection), set(activity.last_seen(connection))
        saved = [policies.policy_of(connection, name) for name in policies.versions(connection)]
    counted = f"{len(accounts)} account{'s' * (len(accounts) != 1)}"
    yield Finding(OK, f"{store.name} opens, and has {counted}.")
    if not any(account.role == ADMIN for account in accounts):
        yield Finding(WARNING, "It has no admin. Run: tamiz users add NAME --role admin")
    moderated = {name for a in accounts if a.role == MODERATOR for name in a.communities}
    for names, what in (
        (active - moderated - {""}, "Only admins see the flags of"),
        (
            {p.community for p in saved if p.topics and not p.has_counsellor},
            "No counsellor, so no alerts, in",
        ),
    ):
        if names:
            more = ", …" * (len(names) > _NAMED)
            yield Finding(NOTE, f"{what} {', '.join(sorted(names)[:_NAMED])}{more}.")


def check_dashboard(settings: Settings) -> Iterator[Finding]:
    if not settings.dashboard.enabled:
        yield _NOT_ENABLED
        return
    yield _port_trouble(settings.dashboard, "dashboard") or Finding(
        OK, f"It will be at {settings.dashboard.address}"
    )


def _port_trouble(wanted: Listening, section: str) -> Finding | None:
    try:
        listening(wanted, section).close()
    except SettingsError as error:
        return Finding(WARNING, f"{error} Ignore this if tamiz is running there.")
    return None


def check_api(settings: Settings) -> Iterator[Finding]:
    if not settings.api.enabled:
        yield _NOT_ENABLED
        return
    any_port = settings.api.model_copy(update={"port": 0})  # Its own may be in use, by itself.
    with closing(Stored(settings.store)) as stored, listening(any_port, "api") as listener:
        stored.refresh()
        require_keys_if_exposed(stored, settings.api.host, is_loopback(listener))
    if trouble := _port_trouble(settings.api, "api"):
        yield trouble
    if not stored.keys:
        yield Finding(OK, "It has no keys, and answers any program on this machine.")
    elif in_use := stored.keys_in_use:
        yield Finding(OK, f"It needs a key, and has {in_use} in use.")
    else:
        yield Finding(WARNING, "Every key is revoked, so nobody can call it. Run: tamiz keys add")


def check_notices(settings: Settings) -> Iterator[Finding]:
    if not settings.wants_notices:
        yield Finding(NOTE, "Not set, so a threat waits until someone looks. They need [smtp].")
        return
    if not settings.dashboard.url:
        yield Finding(
            WARNING, f"Links will point at {settings.dashboard.address}. Set url under [dashboard]."
        )
    if settings.webhooks:
        yield Finding(NOTE, f"Webhooks are not called from here: {', '.join(settings.webhooks)}.")
    if settings.smtp.host:
        try:
            with connected(settings.smtp):
                pass
        except OSError as error:
            raise ServiceError(sentence(mail_trouble(error))) from None
        yield Finding(OK, f"{settings.smtp.host} answers. No mail was sent.")
