"""What is read with GET and needs no key: the documentation and the discovery document."""

from collections.abc import Sequence
from functools import cache, partial
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette import exceptions

from tamiz.api.dialects import discovery
from tamiz.api.dialects.native import NATIVE
from tamiz.api.dialects.perspective import PERSPECTIVE
from tamiz.api.openapi import openapi_document
from tamiz.api.operations import Dialect
from tamiz.api.refusals import RequestError
from tamiz.services.web import NO_TELEMETRY

_SWAGGER = {"validatorUrl": None, "defaultModelsExpandDepth": 0, "tryItOutEnabled": True}


def create_pages(dialects: Sequence[Dialect]) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="tamiz",
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters=_SWAGGER,
        telemetry=NO_TELEMETRY,
    )
    app.openapi = cache(partial(openapi_document, dialects))  # type: ignore[method-assign]
    paths = ", ".join(operation.path for dialect in dialects for operation in dialect.operations)

    @app.get("/")
    async def home() -> Response:
        return RedirectResponse("docs")

    @app.get(discovery.PATH)
    async def discover(request: Request, version: str = discovery.VERSION) -> Response:
        if version != discovery.VERSION:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        # The client sends its calls and its key there, so it is where this client came.
        is_secure = request.headers.get("x-forwarded-proto", "").startswith("https")
        root = request.base_url.replace(scheme="https" if is_secure else "http")
        document = discovery.discovery_document(str(root))
        return JSONResponse(document, headers={"cache-control": "no-store"})

    @app.exception_handler(exceptions.HTTPException)
    async def explain(request: Request, error: exceptions.HTTPException) -> Response:
        is_googles = request.scope["path"].startswith((f"/{discovery.VERSION}/", discovery.PATH))
        message = f"There is no such call. POST to {paths}; /docs describes them."
        refusal = RequestError("not_found", message, error.status_code)
        body = (PERSPECTIVE if is_googles else NATIVE).render_error(refusal)
        return JSONResponse(body, error.status_code, error.headers)

    return app
