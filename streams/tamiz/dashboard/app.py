"""The application: who may use which routes, the headers of every answer, and the error pages."""

from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tamiz.dashboard.rendering import page, see
from tamiz.dashboard.routes import (
    account,
    audit,
    case,
    demo,
    overview,
    policies,
    queue,
    report,
    sign_in,
    users,
)
from tamiz.dashboard.site import ForgedError, Site, Visit, only, refuse_forgeries
from tamiz.languages import RefusedError, translatable
from tamiz.review.store import StoreUnavailableError
from tamiz.services.web import NO_TELEMETRY
from tamiz.telemetry.logs import warn_now_and_then
from tamiz.vocabulary import ADMIN, MODERATOR, ROLES

_LARGEST_BODY = 1_500_000  # bytes: two full lists of words, percent-encoded
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}
_SAID = {
    HTTPStatus.UNAUTHORIZED: translatable("Your session has ended. Sign in again."),
    HTTPStatus.FORBIDDEN: translatable("Your role does not allow this."),
    HTTPStatus.NOT_FOUND: translatable("This is not here, or is not yours to see."),
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: translatable("That is too much to send at once."),
}


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        max_body_size=_LARGEST_BODY,
        telemetry=NO_TELEMETRY,
    )
    app.state.site, forms = site, Depends(refuse_forgeries)
    app.include_router(sign_in.router, dependencies=[forms])
    for roles, modules in (
        (ROLES, [queue, case, account, *[demo] * bool(site.post_to_chat)]),
        ((ADMIN, MODERATOR), [overview, report]),
        ((ADMIN,), [policies, users, audit]),
    ):
        for module in modules:
            app.include_router(module.router, dependencies=[only(*roles), forms])
    app.mount("/static", StaticFiles(packages=[("tamiz.dashboard", "static")]), "static")
    for kind in (
        HTTPException,
        RequestValidationError,
        RefusedError,
        ForgedError,
        StoreUnavailableError,
        Exception,
    ):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(_WithHeaders)
    return app


class _WithHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(_HEADERS)
                if scope["path"].startswith("/static/"):
                    headers["cache-control"] = "no-cache"
            await send(message)

        await self._app(scope, receive, sending)


def _explain(request: Request, error: Exception) -> Response:
    visit = getattr(request.state, "visit", None) or Visit(request, request.app.state.site)
    _, status = visit.gettext, HTTPStatus.BAD_REQUEST
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        said = _(_SAID.get(status, _SAID[HTTPStatus.NOT_FOUND]))
    elif isinstance(error, RequestValidationError):
        names = dict.fromkeys(
            str(p)
            for fault in error.errors()
            for p in fault["loc"][:2]
            if p not in ("body", "query", "path")
        )
        said = _("The address or the form has a wrong value for: %(names)s.") % {
            "names": ", ".join(names)
        }
    elif isinstance(error, RefusedError):
        said = error.said_in(visit.language)
    elif isinstance(error, ForgedError):
        status = HTTPStatus.FORBIDDEN
        said = _("That form is out of date. Load the page again, with cookies allowed.")
    elif isinstance(error, StoreUnavailableError):
        warn_now_and_then(str(error))
        status = HTTPStatus.SERVICE_UNAVAILABLE
        said = _("The database does not answer. Try again in a moment.")
    else:
        status = HTTPStatus.INTERNAL_SERVER_ERROR
        said = _("Something went wrong in tamiz. Its log says where.")

    if visit.is_script:
        return JSONResponse({"message": said}, status, _HEADERS)
    if status == HTTPStatus.UNAUTHORIZED:
        wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
        is_worth_it = request.method == "GET" and wanted != "/"
        return see(f"/sign-in?{urlencode({'next': wanted})}" if is_worth_it else "/sign-in")
    answer = page(visit, "error", status, said=said)
    answer.headers.update(_HEADERS)  # A fault's page is sent from outside the middleware.
    return answer
