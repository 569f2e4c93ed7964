"""The OpenAPI document, from what the dialects declare."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from tamiz.api.limits import DEEPEST, LARGEST_BODY, MOST_TEXTS
from tamiz.api.operations import Dialect, Json
from tamiz.text.limits import LONGEST_TEXT

_ABOUT = f"""\
Check a chat's messages before they are delivered, in Spanish, Catalan and English. Clients of \
Perspective and of OpenAI's moderation endpoint need only this server's address.

A request has up to {MOST_TEXTS:,} texts of {LONGEST_TEXT:,} characters each, in a body of \
{LARGEST_BODY // 2**20} MiB and {DEEPEST} levels. Once `tamiz keys add` has made a key, every call \
needs one."""
_ERRORS = {
    "400": "The request is wrong, or past a limit. The message says how.",
    "401": "The key is missing, unknown or revoked.",
    "403": "The key is not for this community, or is not allowed this.",
    "413": "The body is too large.",
    "429": "The key is past its rate. Wait for `Retry-After` seconds.",
    "5XX": "tamiz is overloaded, or what this needs does not answer or is not set.",
}
_WAYS_TO_SEND_A_KEY = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "query": {"type": "apiKey", "in": "query", "name": "key", "description": "As Google's do."},
}


def openapi_document(dialects: Sequence[Dialect]) -> Json:
    operations = [(dialect, operation) for dialect in dialects for operation in dialect.operations]
    shapes = [s for d, o in operations for s in (o.takes, o.response, d.error)]
    schemas, shared = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in shapes],
        ref_template="#/components/schemas/{model}",
    )

    def content(shape: Any) -> Json:
        return {"content": {"application/json": {"schema": schemas[shape, "validation"]}}}

    paths = {
        operation.path: {
            "post": {
                "tags": [dialect.name],
                "operationId": operation.answer.__name__,
                "summary": operation.summary,
                "description": operation.description,
                "requestBody": {"required": True, **content(operation.takes)},
                "responses": {
                    "200": {"description": "Done.", **content(operation.response)},
                    **{
                        status: {"description": meaning, **content(dialect.error)}
                        for status, meaning in _ERRORS.items()
                    },
                },
            }
        }
        for dialect, operation in operations
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "tamiz", "version": version("tamiz"), "description": _ABOUT},
        "paths": paths,
        "security": [{name: []} for name in _WAYS_TO_SEND_A_KEY],
        "components": {"schemas": shared["$defs"], "securitySchemes": _WAYS_TO_SEND_A_KEY},
    }
