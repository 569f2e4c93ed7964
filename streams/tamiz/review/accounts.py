"""Who may sign in, and what each may see."""

import re
import secrets
import unicodedata
from dataclasses import asdict, dataclass, replace
from threading import BoundedSemaphore

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from sqlalchemy import Connection, select

from tamiz.languages import LANGUAGES, RefusedError
from tamiz.review import audit, policies
from tamiz.review.statements import Writing
from tamiz.review.store import Store, storable
from tamiz.review.tables import ALERT, FLAG, accounts, memberships, sessions
from tamiz.vocabulary import ADMIN, COUNSELLOR, ROLES, UNASSIGNED

SHORTEST_PASSWORD, _LONGEST_PASSWORD = 12, 1_000
_FEWEST_DIFFERENT = 5

NAME = re.compile(r"\w[\w.@+-]{0,63}")
_EMAIL = re.compile(r"(?a)[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w-]{1,63}(\.[\w-]{1,63}){0,8}")
_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"

_hasher = PasswordHasher()
_hashing = BoundedSemaphore(2)  # Each takes 64 MB.


@dataclass(frozen=True)
class Account:
    name: str
    role: str
    communities: tuple[str, ...] = ()  # An admin has none, and sees the flags of all.
    email: str = ""
    language: str = ""  # or else the browser's

    @property
    def kind(self) -> str:
        """Of the cases that it may see."""
        return ALERT if self.role == COUNSELLOR else FLAG

    def may_see(self, kind: str, community: str) -> bool:
        return kind == self.kind and (self.role == ADMIN or community in self.communities)


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFKC", storable(name)).strip().casefold()


def generated_password() -> str:
    return "-".join("".join(secrets.choice(_UNMISTAKABLE) for _ in range(5)) for _ in range(4))


def hash_of(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD:
        raise RefusedError(
            "A password needs %(least)d to %(most)d characters.",
            least=SHORTEST_PASSWORD,
            most=_LONGEST_PASSWORD,
        )
    if len(set(password)) < _FEWEST_DIFFERENT:
        raise RefusedError("That password is too easy to guess. Try a few unrelated words.")
    with _hashing:
        return _hasher.hash(_as_typed(password))


def is_password(password_hash: str, password: str) -> bool:
    try:
        with _hashing:
            return _hasher.verify(password_hash, _as_typed(password))
    except (InvalidHashError, VerificationError):
        return False


def all_accounts(connection: Connection, name: str | None = None) -> list[Account]:
    joined = accounts.outerjoin(memberships, memberships.c.account == accounts.c.name)
    query = select(*accounts.c["name", "role", "email", "language"], memberships.c.community)
    query = query.select_from(joined).order_by(accounts.c.name, memberships.c.community)
    found: dict[tuple[str, str, str, str], list[str]] = {}
    for row in connection.execute(query if name is None else query.where(accounts.c.name == name)):
        found.setdefault(row[:4], []).extend([] if row.community is None else [row.community])
    return [Account(n, role, tuple(own), *more) for (n, role, *more), own in found.items()]


def named(connection: Connection, name: str) -> Account:
    for account in all_accounts(connection, plain_name(name)):
        return account
    raise RefusedError("There is no account named %(name)s.", name=name)


def add(store: Store, actor: str, account: Account, password: str) -> Account:
    account, password_hash = _checked(account), hash_of(password)
    with store.writing() as writing:
        if all_accounts(writing.connection, account.name):
            raise RefusedError("There is an account named %(name)s already.", name=account.name)
        writing.insert(accounts, [_row(account) | {"password_hash": password_hash}])
        _settle(writing, actor, "account added", account)
    return account


def change(store: Store, actor: str, account: Account) -> Account:
    account = _checked(account)
    with store.writing() as writing:
        if named(writing.connection, account.name).role != account.role:
            _keep_an_admin(writing.connection, account.name)
        update = accounts.update().where(accounts.c.name == account.name)
        writing.connection.execute(update.values(_row(account)))
        _settle(writing, actor, "account changed", account)
    return account


def remove(store: Store, actor: str, name: str) -> None:
    with store.writing() as writing:
        account = named(writing.connection, name)
        _keep_an_admin(writing.connection, account.name)
        writing.connection.execute(accounts.delete().where(accounts.c.name == account.name))
        _end_sessions(writing, account.name)
        _settle(writing, actor, "account removed", replace(account, communities=()))


def set_password(store: Store, actor: str, name: str, password: str) -> None:
    """It ends every session of the account."""
    password_hash = hash_of(password)
    with store.writing() as writing:
        name = named(writing.connection, name).name
        update = accounts.update().where(accounts.c.name == name)
        writing.connection.execute(update.values(password_hash=password_hash))
        _end_sessions(writing, name)
        audit.record(writing, actor, "password changed", name=name)


def set_language(store: Store, name: str, language: str) -> None:
    with store.writing() as writing:
        update = accounts.update().where(accounts.c.name == name)
        writing.connection.execute(update.values(language=language))


def revoke_sessions(store: Store, actor: str, name: str) -> None:
    with store.writing() as writing:
        name = named(writing.connection, name).name
        _end_sessions(writing, name)
        audit.record(writing, actor, "sessions revoked", name=name)


def _as_typed(password: str) -> str:
    """A phone and a terminal may send «ñ» in two forms."""
    return unicodedata.normalize("NFKC", storable(password))


def _checked(account: Account) -> Account:
    name, email = plain_name(account.name), account.email.strip()
    communities = sorted({storable(community) for community in account.communities} - {UNASSIGNED})
    if not NAME.fullmatch(name):
        raise RefusedError("A name has up to 64 letters, digits, dots, hyphens or @, and no space.")
    if account.role not in ROLES:
        raise RefusedError("The role must be one of: %(roles)s.", roles=", ".join(ROLES))
    if account.language and account.language not in LANGUAGES:
        raise RefusedError("The language must be one of: %(all)s.", all=", ".join(LANGUAGES))
    if email and not _EMAIL.fullmatch(email):
        raise RefusedError("Give one e-mail address, such as ana@example.org, or none.")
    if account.role == ADMIN and communities:
        raise RefusedError("An admin sees every community, so name none.")
    if account.role != ADMIN and not communities:
        raise RefusedError("A moderator or a counsellor needs at least one community.")
    for community in communities:
        policies.check_community(community)
    return replace(account, name=name, email=email, communities=tuple(communities))


def _row(account: Account) -> dict[str, str]:
    return {name: value for name, value in asdict(account).items() if name != "communities"}


def _keep_an_admin(connection: Connection, leaving: str) -> None:
    if connection.scalars(select(accounts.c.name).where(accounts.c.role == ADMIN)).all() == [
        leaving
    ]:
        raise RefusedError("%(name)s is the only admin. Add another first.", name=leaving)


def _end_sessions(writing: Writing, name: str) -> None:
    writing.connection.execute(sessions.delete().where(sessions.c.account == name))


def _settle(writing: Writing, actor: str, action: str, account: Account) -> None:
    name, role, communities = account.name, account.role, account.communities
    writing.connection.execute(memberships.delete().where(memberships.c.account == name))
    writing.insert(memberships, [{"account": name, "community": c} for c in communities])
    audit.record(
        writing, actor, action, name=name, role=role, communities=communities, email=account.email
    )
    policies.follow_counsellors(writing)
