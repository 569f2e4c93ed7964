"""Reporting a message that was missed: one from around a flag, or one that is typed in."""

from http import HTTPStatus
from typing import Annotated
from uuid import uuid4

from fastapi import APIRouter, Form, HTTPException, Response

from tamiz.dashboard.known import known_communities
from tamiz.dashboard.rendering import page, see
from tamiz.dashboard.routes.case import messages_around, visible_case
from tamiz.dashboard.site import Visit, Visitor
from tamiz.dashboard.view import Name, Number, named
from tamiz.events.message import Message
from tamiz.languages import RefusedError
from tamiz.review import decisions
from tamiz.review.outgoing import UNKNOWN_MESSAGE

router = APIRouter()

Field = Annotated[Name, Form()]


@router.get("/report")
def form(visit: Visitor, near: Number | None = None, message: str = "") -> Response:
    return _form(visit, _neighbour(visit, near, message) or {}, near, [])


@router.post("/report")
def report(
    visit: Visitor,
    near: Number | None = None,
    message: str = "",
    community: Field = "",
    chat: Field = "",
    author: Field = "",
    text: Annotated[str, Form()] = "",
    label: Annotated[list[str] | None, Form()] = None,
) -> Response:
    # An id is never typed in: the platform may remove the message that a decision names.
    typed = {"community": named(community), "chat": chat.strip(), "author": author.strip()}
    missed = _neighbour(visit, near, message) or {
        "id": f"{UNKNOWN_MESSAGE}{uuid4().hex}",
        "text": text,
        **typed,
    }
    try:
        return see(
            f"/cases/{decisions.report(visit.site.store, visit.account, missed, label or ())}"
        )
    except RefusedError as error:
        return _form(visit, missed, near, label or [], error.said_in(visit.language))


def _neighbour(visit: Visit, near: int | None, identifier: str) -> Message | None:
    if near is None:
        return None
    for message in messages_around(visit, visible_case(visit, near)):
        if message["id"] == identifier:
            return message
    raise HTTPException(HTTPStatus.NOT_FOUND)


def _form(
    visit: Visit, missed: Message, near: int | None, chosen: list[str], error: str | None = None
) -> Response:
    status = HTTPStatus.BAD_REQUEST if error else HTTPStatus.OK
    communities = known_communities(visit)
    return page(
        visit,
        "report",
        status,
        missed=missed,
        near=near,
        chosen=chosen,
        communities=communities or [""],
        error=error,
    )
