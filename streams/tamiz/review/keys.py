"""Who may call the API, for which communities, and how often."""

import secrets
from hashlib import sha256
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, select

from tamiz.errors import SettingsError, suggest
from tamiz.review import audit
from tamiz.review.accounts import NAME, plain_name
from tamiz.review.policies import check_community
from tamiz.review.store import Store, storable
from tamiz.review.tables import api_keys
from tamiz.vocabulary import RIGHTS, UNASSIGNED, USUAL_RATE, USUAL_RIGHTS

_PREFIX = "tamiz_"  # so that a scanner for secrets can tell one
_HIGHEST_RATE = 1_000_000


class Key(NamedTuple):
    name: str
    communities: tuple[str, ...] = ()  # With none, it is for all.
    rights: tuple[str, ...] = USUAL_RIGHTS
    rate: int = USUAL_RATE  # texts a second; 0 is no limit
    added_at: int = 0
    revoked_at: int | None = None


def hash_of(secret: bytes) -> str:
    """A secret is 192 random bits, which no slower hash would make harder to guess."""
    return sha256(secret).hexdigest()


def all_keys(connection: Connection) -> dict[str, Key]:
    """By the hash of the secret, the oldest first. Those that are revoked stay."""
    query = select(api_keys.c.secret_hash, *api_keys.c[Key._fields]).order_by(api_keys.c.added_at)
    return {
        hashed: Key(name, tuple(orjson.loads(communities)), tuple(rights.split()), *more)
        for hashed, name, communities, rights, *more in connection.execute(query)
    }


def add(store: Store, actor: str, wanted: Key) -> tuple[Key, str]:
    """And its secret, which is kept nowhere."""
    key, secret = _checked(wanted), _PREFIX + secrets.token_hex(24)
    with store.writing() as writing:
        if key.name in _names_in_use(writing.connection):
            raise SettingsError(
                f"There is a key named {key.name} already. Choose another name, or revoke it."
            )
        key = key._replace(added_at=writing.now)
        lists = {
            "communities": orjson.dumps(key.communities).decode(),
            "rights": " ".join(key.rights),
        }
        row = key._asdict() | lists | {"secret_hash": hash_of(secret.encode())}
        writing.insert(api_keys, [row])
        granted = {"communities": key.communities, "rights": key.rights}
        audit.record(writing, actor, "key added", name=key.name, **granted)
    return key, secret


def revoke(store: Store, actor: str, name: str) -> None:
    name = plain_name(name)
    with store.writing() as writing:
        if name not in (in_use := _names_in_use(writing.connection)):
            hint = suggest(name, in_use) if in_use else "There is none at all."
            raise SettingsError(f"No key in use has that name. {hint}")
        is_it = (api_keys.c.name == name) & api_keys.c.revoked_at.is_(None)
        writing.connection.execute(api_keys.update().where(is_it).values(revoked_at=writing.now))
        audit.record(writing, actor, "key revoked", name=name)


def _names_in_use(connection: Connection) -> list[str]:
    return [key.name for key in all_keys(connection).values() if not key.revoked_at]


def _checked(key: Key) -> Key:
    name, communities = plain_name(key.name), sorted(set(map(storable, key.communities)))
    if not NAME.fullmatch(name):
        raise SettingsError("A key's name has up to 64 letters, digits, dots or hyphens.")
    if UNASSIGNED in communities:  # as from an unset variable, which must not grant them all
        raise SettingsError("A community's name is empty. Give one, or leave the option out.")
    for community in communities:
        check_community(community)
    for right in key.rights:
        if right not in RIGHTS:
            raise SettingsError(f"A key cannot be allowed {right!r}. {suggest(right, RIGHTS)}")
    if not 0 <= key.rate <= _HIGHEST_RATE:
        raise SettingsError(f"A rate is up to {_HIGHEST_RATE:,} texts a second, or 0 for no limit.")
    rights = tuple(right for right in RIGHTS if right in key.rights)
    return Key(name, tuple(communities), rights, key.rate)
