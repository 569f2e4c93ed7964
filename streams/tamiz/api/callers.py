"""Who is calling, and whether they may."""

import math
import re
import time
from http import HTTPStatus

from tamiz.api.refusals import RequestError, forbidden
from tamiz.api.stored import Stored
from tamiz.errors import SettingsError
from tamiz.review.keys import Key, hash_of
from tamiz.vocabulary import RIGHTS, UNASSIGNED

Headers = dict[bytes, bytes]

_LOOPBACK = re.compile(rb"(?i)(([\w-]+\.)*localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_IN_QUERY = re.compile(rb"(?:^|&)key=([^&]+)")
_OF_A_PROXY = frozenset([b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"])
_HOW_TO_GET_ONE = "`tamiz keys add NAME` makes one"


class Caller:
    """A key, and how much of its rate it has left."""

    def __init__(self, key: Key, has_key: bool = True) -> None:
        self.has_key = has_key
        self.key, self._left, self._at = key, float(key.rate), time.monotonic()

    def require(self, right: str) -> None:
        if right not in self.key.rights:
            raise forbidden(f"This key is not allowed {right}. Add one with --allow {right}.")

    def take_turn(self) -> None:
        """It costs one text, whatever becomes of the request."""
        if rate := self.key.rate:
            now = time.monotonic()
            self._left, self._at = min(self._left + (now - self._at) * rate, rate), now
            if self._left < 1:
                wait = math.ceil((1 - self._left) / rate)
                message = f"This key is limited to {rate:,} texts a second. Wait {wait} s."
                raise RequestError(
                    "rate_limit_exceeded", message, HTTPStatus.TOO_MANY_REQUESTS, retry_after=wait
                )
            self._left -= 1

    def pay_for(self, texts: int) -> None:
        """It can go into debt, so that a batch that is larger than the rate has a turn too."""
        if texts > 1:
            self._left -= texts - 1

    def community(self, named: str | None) -> str:
        """A key for one community need not name it."""
        own = self.key.communities
        if not own or named in own:
            return named or UNASSIGNED
        if not named and len(own) == 1:
            return own[0]
        raise forbidden(f"Name a community that this key is for: {', '.join(own)}.")


class Callers:
    def __init__(self, stored: Stored, is_loopback: bool) -> None:
        self._stored, self._is_loopback = stored, is_loopback
        self._known: dict[str, Caller] = {}
        self._local = Caller(Key("local", rights=RIGHTS, rate=0), has_key=False)

    def identify(self, headers: Headers, query: bytes) -> Caller:
        # Revoked keys count, so that revoking the last one lets nobody in.
        if not (keys := self._stored.keys) and self._is_loopback:
            if _is_direct(headers):
                return self._local
            raise _unauthorised(
                "With no keys, tamiz answers only programs on its own machine, and not through a "
                f"proxy or another site's page. {_HOW_TO_GET_ONE}."
            )
        if not (secret := _secret_in(headers, query)):
            raise _unauthorised(f"Send a key as `Authorization: Bearer KEY`; {_HOW_TO_GET_ONE}.")
        key = keys.get(hashed := hash_of(secret))
        if key is None or key.revoked_at:
            raise _unauthorised(f"API key not valid: it is unknown or revoked; {_HOW_TO_GET_ONE}.")
        if (caller := self._known.get(hashed)) is None:
            caller = self._known[hashed] = Caller(key)
        return caller


def require_keys_if_exposed(stored: Stored, host: str, is_loopback: bool) -> None:
    if not (is_loopback or stored.keys_in_use):
        raise SettingsError(
            f"On {host} other machines can call the API, and it has no key. Run "
            "`tamiz keys add NAME` first, or leave host under [api] at 127.0.0.1."
        )


def _secret_in(headers: Headers, query: bytes) -> bytes | None:
    scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
    if secret and scheme.lower() == b"bearer":
        return secret.strip()
    # A key has no character that is escaped, so the query need not be decoded.
    return found[1] if (found := _IN_QUERY.search(query)) else headers.get(b"x-goog-api-key")


def _is_direct(headers: Headers) -> bool:
    """A browser takes any site's requests to loopback, and a proxy takes the whole network's."""
    host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
    return (
        _LOOPBACK.fullmatch(host) is not None
        and (origin is None or origin == b"http://" + host)
        and _OF_A_PROXY.isdisjoint(headers)
    )


def _unauthorised(message: str) -> RequestError:
    return RequestError("invalid_api_key", message, HTTPStatus.UNAUTHORIZED)
