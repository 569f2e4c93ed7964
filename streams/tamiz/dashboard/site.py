"""What every request has at hand, and who is asking."""

import hmac
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cache, cached_property
from http import HTTPStatus
from threading import Event, Lock
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Depends, HTTPException, Request

from tamiz.connectors.surroundings import Surroundings
from tamiz.languages import LANGUAGES, translations
from tamiz.review.accounts import Account
from tamiz.review.index import Contents, Index
from tamiz.review.sessions import form_token, signed_in
from tamiz.review.store import Store
from tamiz.settings import Settings

if TYPE_CHECKING:
    from tamiz.detect.registry import Served

SESSION_COOKIE, ZONE_COOKIE = "tamiz_session", "tamiz_zone"

_zones = cache(available_timezones)


@dataclass
class Site:
    settings: Settings
    store: Store
    stop: Event = field(default_factory=Event)
    post_to_chat: Callable[[dict[str, Any]], object] | None = None  # only in the demo

    def __post_init__(self) -> None:
        self.index, self.scoring = Index(self.store), Lock()
        mongo, fields = self.settings.mongo, self.settings.fields
        is_readable = mongo.uri and mongo.database and mongo.collection
        has_rule = fields.visibility or fields.all_public
        self.surroundings = Surroundings(self.settings) if is_readable and has_rule else None

    @cached_property
    def served(self) -> "Served":
        """The workers' model, for a policy's preview alone. Hold `scoring`."""
        from tamiz.detect.registry import Served

        return Served(self.settings, threads=1)


@dataclass
class Visit:
    request: Request
    site: Site
    viewer: Account | None = None
    _has_caught_up: bool = False

    @property
    def account(self) -> Account:
        if self.viewer is None:
            raise HTTPException(HTTPStatus.UNAUTHORIZED)
        return self.viewer

    @property
    def token(self) -> str:
        """Of the session or, before signing in, of the form."""
        return self.request.cookies.get(SESSION_COOKIE, "")

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def is_script(self) -> bool:
        """Whether the page's own script is asking, rather than the browser for a page."""
        return self.request.headers.get("accept", "").startswith(("application/json", "text/event"))

    @cached_property
    def language(self) -> str:
        accepted = self.request.headers.get("accept-language", "").lower().split(",")
        chosen = self.viewer.language if self.viewer else self.request.query_params.get("language")
        wishes = [chosen, *(wish.split(";")[0].split("-")[0].strip() for wish in accepted)]
        return next((wish for wish in wishes if wish and wish in LANGUAGES), "en")

    @cached_property
    def zone(self) -> tzinfo:
        name = unquote(self.request.cookies.get(ZONE_COOKIE, ""))
        return ZoneInfo(name) if name in _zones() else UTC

    def index(self) -> AbstractContextManager[Contents]:
        """It asks the store for what is new only once, however many parts of a page use it."""
        is_first, self._has_caught_up = not self._has_caught_up, True
        return self.site.index.current(catching_up=is_first)

    def gettext(self, text: str) -> str:
        return translations(self.language).gettext(text)

    def ngettext(self, one: str, several: str, number: int) -> str:
        return translations(self.language).ngettext(one, several, number) % {"num": number}


def visit_of(request: Request) -> Visit:
    if not hasattr(request.state, "visit"):
        request.state.visit = visit = Visit(request, request.app.state.site)
        visit.viewer = signed_in(visit.site.store, visit.token) if visit.token else None
    known: Visit = request.state.visit
    return known


Visitor = Annotated[Visit, Depends(visit_of)]


def only(*roles: str) -> Any:
    async def check(visit: Visitor) -> None:
        if visit.account.role not in roles:
            raise HTTPException(HTTPStatus.FORBIDDEN)

    return Depends(check)


class ForgedError(Exception):
    """A form came without this browser's token."""


async def refuse_forgeries(visit: Visitor) -> None:
    request = visit.request
    if request.method in ("GET", "HEAD"):
        return
    sent = str((await request.form()).get("csrf", "")).encode(errors="replace")
    is_ours = visit.token and hmac.compare_digest(sent, form_token(visit.token).encode())
    if not is_ours or request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise ForgedError
