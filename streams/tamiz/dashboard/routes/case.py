"""One case, the messages around it, and deciding."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import JSONResponse
from pydantic import StringConstraints

from tamiz.dashboard.listing import described
from tamiz.dashboard.rendering import page, see
from tamiz.dashboard.site import Visit, Visitor
from tamiz.dashboard.view import Number, View
from tamiz.errors import ServiceError
from tamiz.events.message import Message
from tamiz.languages import RefusedError
from tamiz.review import decisions
from tamiz.review.cases import Case, load_cases
from tamiz.review.forgetting import stored_erasures
from tamiz.telemetry.logs import warn_now_and_then

router = APIRouter()

Seen = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}:[0-9]{1,9}$")]  # id:version


@router.get("/cases/{number}")
def case(visit: Visitor, number: Number) -> Response:
    if not (listing := described(visit, [number])).cases:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    return page(visit, "case", listing=listing, view=View())


@router.get("/cases/{number}/context")
def context(visit: Visitor, number: Number) -> Response:
    found = visible_case(visit, number)
    return page(visit, "context", case=found, messages=messages_around(visit, found))


@router.post("/decisions")
def decide(
    visit: Visitor,
    action: Annotated[decisions.Action, Form()],
    case: Annotated[list[Seen], Form()],
    label: Annotated[list[str] | None, Form()] = None,
    note: Annotated[str, Form()] = "",
) -> Response:
    seen = {int(number): int(version) for number, version in (c.split(":") for c in case)}
    outcome = decisions.decide(visit.site.store, visit.account, action, seen, label or (), note)
    if not (outcome.done or outcome.outdated):
        raise HTTPException(HTTPStatus.NOT_FOUND)
    said, status = "", HTTPStatus.CONFLICT if outcome.outdated else HTTPStatus.OK
    if outcome.outdated:
        said = visit.ngettext(
            "%(num)d case changed while you were looking, and was left as it is. Look again.",
            "%(num)d cases changed while you were looking, and were left as they are. Look again.",
            len(outcome.outdated),
        )
    if visit.is_script:
        return JSONResponse({"message": said, **outcome._asdict()}, status)
    if outcome.outdated:
        return page(visit, "error", status, said=said)
    return see(f"/cases/{outcome.done[0]}" if len(seen) == 1 else "/")


def visible_case(visit: Visit, number: int) -> Case:
    with visit.site.store.reading() as connection:
        for found in load_cases(connection, visit.account, [number]):
            return found
    raise HTTPException(HTTPStatus.NOT_FOUND)


def messages_around(visit: Visit, found: Case) -> list[Message]:
    if (surroundings := visit.site.surroundings) is None:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    row = found.row
    try:
        messages = surroundings.around(row.message_id, row.community, row.chat, row.at)
    except ServiceError as error:
        warn_now_and_then(
            f"The messages around a flag cannot be read: {error} If that is a timeout, give the "
            "collection an index on its chat and time fields."
        )
        raise RefusedError("The chat's database does not answer. Try again in a moment.") from None
    with visit.site.store.reading() as connection:
        erasures = stored_erasures(connection)
    return [m for m in messages if not erasures.cover(m | {"historical": True}, None)]
