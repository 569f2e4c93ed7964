"""The document from which Google's clients learn Perspective's methods, and where to call them."""

from pydantic.json_schema import models_json_schema

from tamiz.api.dialects.perspective import PERSPECTIVE
from tamiz.api.operations import Json

PATH, VERSION = "/$discovery/rest", "v1alpha1"

_NAME = "commentanalyzer"


def discovery_document(root_url: str) -> Json:
    operations = PERSPECTIVE.operations
    shapes = [
        shape for operation in operations for shape in (operation.request, operation.response)
    ]
    _, schemas = models_json_schema([(s, "validation") for s in shapes], ref_template="{model}")
    methods = {
        (name := operation.answer.__name__): {
            "id": f"{_NAME}.comments.{name}",
            "description": operation.summary,
            "path": operation.path.removeprefix("/"),
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": operation.request.__name__},
            "response": {"$ref": operation.response.__name__},
        }
        for operation in operations
    }
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": f"{_NAME}:{VERSION}",
        "name": _NAME,
        "version": VERSION,
        "title": "tamiz, as the Perspective Comment Analyzer API",
        "protocol": "rest",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "basePath": "",
        "parameters": {
            "key": {"type": "string", "location": "query"},
            "alt": {"type": "string", "location": "query", "default": "json", "enum": ["json"]},
        },
        "schemas": {name: {"id": name, **_plain(s)} for name, s in schemas["$defs"].items()},
        "resources": {"comments": {"methods": methods}},
    }


def _plain(schema: Json) -> Json:
    """The format is an early JSON Schema, with no null and no choice of types."""
    schema = schema | schema.get("anyOf", [{}])[0]
    plain = {name: schema[name] for name in ("$ref", "type", "description") if name in schema}
    for name in ("items", "additionalProperties"):
        if name in schema:
            plain[name] = {"type": "any"} if schema[name] is True else _plain(schema[name])
    if "properties" in schema:
        plain["properties"] = {name: _plain(part) for name, part in schema["properties"].items()}
    return plain
