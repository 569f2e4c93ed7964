"""Each community's policy."""

import re
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, Response

from tamiz.dashboard.known import known_communities
from tamiz.dashboard.preview import DAYS, preview
from tamiz.dashboard.rendering import page, see
from tamiz.dashboard.site import Visit, Visitor
from tamiz.dashboard.view import NAMELESS, Name, named
from tamiz.errors import BundleError
from tamiz.events.policy import ODDS, Policy, Sensitivity
from tamiz.languages import RefusedError
from tamiz.review import policies
from tamiz.review.store import storable
from tamiz.telemetry.logs import warn_now_and_then
from tamiz.vocabulary import LONGEST_COMMUNITY, TOPICS

router = APIRouter()


def _community(community: Name) -> str:
    policies.check_community(community)
    return named(community) or ""


Community = Annotated[str, Depends(_community)]


def _draft(
    community: Community,
    version: Annotated[int, Form(ge=0, lt=2**31)],
    sensitivity: Annotated[Sensitivity, Form()],
    flag_swearing: Annotated[bool, Form()] = False,
    allowed_words: Annotated[str, Form()] = "",
    flagged_words: Annotated[str, Form()] = "",
    topic: Annotated[list[str] | None, Form()] = None,
) -> Policy:
    """Unchecked, so that a refusal can show it again as it was typed."""
    return Policy.model_construct(
        community=community,
        version=version,
        sensitivity=sensitivity,
        flag_swearing=flag_swearing,
        allowed_words=_words(allowed_words),
        flagged_words=_words(flagged_words),
        topics=tuple(name for name in TOPICS if name in (topic or ())),
    )


Draft = Annotated[Policy, Depends(_draft)]


@router.get("/policies")
def all_policies(visit: Visitor) -> Response:
    names = known_communities(visit)
    with visit.site.store.reading() as connection:
        saved = policies.versions(connection)
        listed = [
            policies.policy_of(connection, n) if n in saved else Policy(community=n)
            for n in names
            if len(n) <= LONGEST_COMMUNITY
        ]
    return page(visit, "policies", policies=listed)


@router.get("/policy")
def policy(visit: Visitor, community: Community, saved: bool = False) -> Response:
    with visit.site.store.reading() as connection:
        current = policies.policy_of(connection, community)
    return _form(visit, current, saved=saved)


@router.post("/policy")
def save(visit: Visitor, draft: Draft) -> Response:
    try:
        policies.save(visit.site.store, visit.account.name, draft)
    except policies.OutdatedError as error:
        with visit.site.store.reading() as connection:
            theirs = policies.policy_of(connection, draft.community)
        draft = draft.model_copy(update={"version": theirs.version})
        return _form(visit, draft, HTTPStatus.CONFLICT, error.said_in(visit.language))
    except RefusedError as error:
        return _form(visit, draft, HTTPStatus.BAD_REQUEST, error.said_in(visit.language))
    return see(f"/policy?{urlencode({'community': draft.community or NAMELESS, 'saved': 'true'})}")


@router.post("/policy/preview")
def effect(visit: Visitor, draft: Draft) -> Response:
    policies.check_words(draft)
    try:
        return page(visit, "preview", preview=preview(visit, draft), days=DAYS)
    except BundleError as error:
        warn_now_and_then(str(error))
        raise RefusedError(
            "There is no preview, as the dashboard cannot load the workers' model."
        ) from None


def _form(
    visit: Visit,
    shown: Policy,
    status: int = HTTPStatus.OK,
    error: str | None = None,
    saved: bool = False,
) -> Response:
    with visit.site.store.reading() as connection:
        has_counsellor = shown.community in policies.counselled(connection)
    choices = {"levels": list(ODDS), "topics": TOPICS, "has_counsellor": has_counsellor}
    return page(
        visit,
        "policy",
        status,
        policy=shown,
        error=error,
        saved=saved,
        outdated=status == HTTPStatus.CONFLICT,
        **choices,
    )


def _words(typed: str) -> tuple[str, ...]:
    """One to a line, or between commas, as people paste them."""
    parts = (" ".join(part.split()) for part in re.split(r"[\r\n,;]", storable(typed)))
    return tuple(dict.fromkeys(filter(None, parts)))
