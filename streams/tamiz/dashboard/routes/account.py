"""One's own language, password and sessions."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Response

from tamiz.dashboard.rendering import page, see
from tamiz.dashboard.routes.sign_in import Typed, new_session, with_session
from tamiz.dashboard.site import SESSION_COOKIE, Visitor
from tamiz.languages import RefusedError
from tamiz.review import accounts, sessions
from tamiz.settings.review import Language

router = APIRouter()


@router.get("/account")
def account(visit: Visitor, changed: bool = False) -> Response:
    return page(visit, "account", changed=changed)


@router.post("/account/language")
def language(visit: Visitor, language: Annotated[Language, Form()]) -> Response:
    accounts.set_language(visit.site.store, visit.account.name, language)
    return see("/account")


@router.post("/account/password")
def password(visit: Visitor, current: Typed = "", new: Typed = "") -> Response:
    store, name = visit.site.store, visit.account.name
    try:
        sessions.verify(store, name, current, visit.address)
        accounts.set_password(store, name, name, new)
    except RefusedError as error:
        said = error.said_in(visit.language)
        return page(visit, "account", HTTPStatus.BAD_REQUEST, error=said, changed=False)
    return with_session(visit, see("/account?changed=true"), new_session(visit, name, new))


@router.post("/sign-out")
def sign_out(visit: Visitor, everywhere: Annotated[bool, Form()] = False) -> Response:
    if everywhere:
        accounts.revoke_sessions(visit.site.store, visit.account.name, visit.account.name)
    sessions.sign_out(visit.site.store, visit.token)
    (answer := see("/sign-in")).delete_cookie(SESSION_COOKIE)
    return answer
