"""Signing in, and the sessions that it starts. The store has only their hashes."""

import hmac
import secrets
from functools import cache
from hashlib import sha256
from ipaddress import ip_network

from sqlalchemy import select

from tamiz.languages import RefusedError, translatable
from tamiz.review import audit
from tamiz.review.accounts import (
    Account,
    all_accounts,
    generated_password,
    hash_of,
    is_password,
    plain_name,
)
from tamiz.review.store import HOUR, Store, now
from tamiz.review.tables import accounts, failed_sign_ins, sessions

_WINDOW_MINUTES = 15
# Failures within it. The first is what stops a guesser; the others are higher, so that one
# stranger cannot lock a moderator out, nor one pupil a school that shares an address.
_FOR_BOTH, _FOR_A_NAME, _FOR_AN_ADDRESS = 5, 25, 100


class ThrottledError(RefusedError):
    def __init__(self) -> None:
        super().__init__(
            translatable("Too many tries. Wait %(minutes)d minutes."), minutes=_WINDOW_MINUTES
        )


def new_token() -> str:
    return secrets.token_urlsafe(32)


def form_token(token: str) -> str:
    """What a form must send back with this cookie. It tells nothing of the cookie."""
    return hmac.digest(token.encode(), b"form", "sha256").hex()


def verify(store: Store, name: str, password: str, address: str) -> str:
    """Returns the hash that the password fits. Raises RefusedError."""
    # Hashed, as people type their passwords into the name's box.
    attempt = {"name_hash": _hashed(plain_name(name))[:8], "address": _network_of(address)}
    same_name = failed_sign_ins.c.name_hash == attempt["name_hash"]
    same_address = failed_sign_ins.c.address == attempt["address"]
    with store.writing() as writing:  # It counts as failed until it is known not to have.
        connection, since = writing.connection, writing.now - _WINDOW_MINUTES * 60_000
        connection.execute(failed_sign_ins.delete().where(failed_sign_ins.c.at < since))
        earlier = connection.execute(
            select(same_name, same_address).where(same_name | same_address)
        ).all()
        if (
            sum(map(all, earlier)) >= _FOR_BOTH
            or sum(of_name for of_name, _ in earlier) >= _FOR_A_NAME
            or sum(of_address for _, of_address in earlier) >= _FOR_AN_ADDRESS
        ):
            raise ThrottledError
        writing.insert(failed_sign_ins, [attempt | {"at": writing.now}])
        known = connection.scalar(
            select(accounts.c.password_hash).where(accounts.c.name == plain_name(name))
        )
    if not is_password(known or _decoy(), password) or not known:
        raise RefusedError("The name or the password is wrong.")
    with store.writing() as writing:
        writing.connection.execute(failed_sign_ins.delete().where(same_name & same_address))
    return str(known)


def sign_in(store: Store, name: str, password: str, address: str, hours: float) -> str:
    """Returns the session's token. Raises RefusedError."""
    password_hash = verify(store, name, password, address)
    name = plain_name(name)
    token = new_token()
    with store.writing() as writing:
        connection, is_same = writing.connection, accounts.c.password_hash == password_hash
        if not connection.scalar(select(accounts.c.name).where(is_same)):  # changed meanwhile
            raise RefusedError("The name or the password is wrong.")
        connection.execute(sessions.delete().where(sessions.c.expires_at < writing.now))
        session = {"token_hash": _hashed(token), "account": name}
        writing.insert(sessions, [session | {"expires_at": writing.now + round(hours * HOUR)}])
        audit.record(writing, name, "signed in", address=address)
    return token


def signed_in(store: Store, token: str) -> Account | None:
    is_valid = (sessions.c.token_hash == _hashed(token)) & (sessions.c.expires_at > now())
    with store.reading() as connection:
        name = connection.scalar(select(sessions.c.account).where(is_valid))
        return next(iter(all_accounts(connection, name)), None) if name else None


def sign_out(store: Store, token: str) -> None:
    with store.writing() as writing:
        writing.connection.execute(sessions.delete().where(sessions.c.token_hash == _hashed(token)))


def _hashed(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _network_of(address: str) -> str:
    """One customer has a whole /64 of IPv6."""
    try:
        return str(ip_network((address, 64), strict=False)) if "." not in address else address[:64]
    except ValueError:
        return address[:64]


@cache
def _decoy() -> str:
    """So that a name that does not exist takes as long as one that does."""
    return hash_of(generated_password())
