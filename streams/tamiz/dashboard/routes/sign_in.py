"""The one page that needs no session."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from tamiz.dashboard.rendering import page, see
from tamiz.dashboard.site import SESSION_COOKIE, Visit, Visitor
from tamiz.languages import RefusedError
from tamiz.review import sessions

router = APIRouter()

Typed = Annotated[str, Form(max_length=2_000)]
Next = Annotated[str, Query(alias="next")]


@router.get("/sign-in")
def form(visit: Visitor, wanted: Next = "/") -> Response:
    if visit.viewer:
        return see(wanted)
    token = visit.token or sessions.new_token()
    answer = page(visit, "sign_in", csrf=sessions.form_token(token), wanted=wanted, name="")
    return answer if visit.token else with_session(visit, answer, token)


@router.post("/sign-in")
def sign_in(visit: Visitor, name: Typed = "", password: Typed = "", wanted: Next = "/") -> Response:
    try:
        token = new_session(visit, name, password)
    except RefusedError as error:
        is_throttled = isinstance(error, sessions.ThrottledError)
        status = HTTPStatus.TOO_MANY_REQUESTS if is_throttled else HTTPStatus.UNAUTHORIZED
        said = error.said_in(visit.language)
        return page(visit, "sign_in", status, error=said, wanted=wanted, name=name)
    return with_session(visit, see(wanted), token)


def new_session(visit: Visit, name: str, password: str) -> str:
    site = visit.site
    return sessions.sign_in(
        site.store, name, password, visit.address, site.settings.dashboard.session_hours
    )


def with_session(visit: Visit, answer: Response, token: str) -> Response:
    schemes = visit.request.url.scheme, visit.site.settings.dashboard.address.partition(":")[0]
    # Lax, so that a notice's link opens signed in. Nothing that a GET does needs protecting.
    answer.set_cookie(
        SESSION_COOKIE, token, secure="https" in schemes, httponly=True, samesite="lax"
    )
    return answer
