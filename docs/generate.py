"""Writes what in the manual comes from the code. Run it with `make docs`.

That is the JSON Schemas, and whatever stands between `<!-- generated: NAME -->` and `<!-- end -->`.
Settings are described in the file that `tamiz init` writes, and events in `events/shapes.py`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from tamiz.events.shapes import SHAPES
from tamiz.settings import Settings

DOCS = Path(__file__).parent

Schema = dict[str, Any]

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SECTION = re.compile(r"(?m)^(?:# )?\[(\S+)\]\n")
_ASSIGNMENT = re.compile(r"(\S+) = (.*)")
_LIMITS = {
    "minimum": "from {:,}",
    "exclusiveMinimum": "over {:,}",
    "maximum": "up to {:,}",
    "exclusiveMaximum": "under {:,}",
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,} items",
}


class _Published(GenerateJsonSchema):
    """With no defaults, as what is absent is not null, and no titles that only repeat a name."""

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def generated() -> dict[Path, str]:
    """Each file, as it should be."""
    written, parts = {}, {"settings": "\n\n".join(_settings())}
    for shape in SHAPES:
        name = shape.__name__.lower()
        schema = {"$schema": _Published.schema_dialect} | _schema_of(shape)
        written[DOCS / "schemas" / f"{name}.json"] = json.dumps(schema, indent=2) + "\n"
        parts[name] = _fields(name, schema)
    for page in sorted(DOCS.glob("*.md")):
        if _GENERATED.search(text := page.read_text("utf-8")):
            written[page] = _GENERATED.sub(lambda at: f"{at[1]}{parts[at[2]]}\n{at[3]}", text)
    return written


def _schema_of(model: type[BaseModel]) -> Schema:
    return model.model_json_schema(schema_generator=_Published)


def _fields(name: str, schema: Schema) -> str:
    """Without those that an earlier shape has described in the same words, or that need none."""
    earlier = [_schema_of(shape)["properties"] for shape in SHAPES]
    earlier = earlier[: earlier.index(schema["properties"])]
    rows, others = [], []
    for field, kind in schema["properties"].items():
        shown = f"`{field}`" if field in schema["required"] else f"`{field}`?"
        if "description" not in kind or any(fields.get(field) == kind for fields in earlier):
            others.append(shown)
        else:
            is_null = field in schema["required"] and {"type": "null"} in kind.get("anyOf", ())
            meaning = " ".join(kind["description"].split())
            rows.append([shown, _type_of(kind) + " or null" * is_null, meaning])
    text = f"{schema['description']} [JSON Schema](schemas/{name}.json).\n\n"
    text += _table(["field", "type", "meaning"], rows)
    return text + (f"\n\nIt also has {', '.join(others)}." if others else "")


def _settings() -> Iterator[str]:
    template = files("tamiz.ops").joinpath("config_template.toml").read_text("utf-8")
    _, *parts = _SECTION.split(template)
    for section, body in zip(parts[::2], parts[1::2], strict=True):
        yield f"## `[{section}]`"
        model, lines = _model_of(section), [line[2:] for line in body.strip().split("\n")]
        if model is None:  # Its keys are the user's own.
            yield " ".join(line for line in lines if not _ASSIGNMENT.fullmatch(line))
            yield "\n".join(
                ["```toml", f"[{section}]", *filter(_ASSIGNMENT.fullmatch, lines), "```"]
            )
            continue
        rows, said, kinds = [], [], _schema_of(model)["properties"]
        for line in filter(None, lines):
            if not (found := _ASSIGNMENT.fullmatch(line)):
                said.append(line)
                continue
            field, meaning = model.model_fields[found[1]], " ".join(said) or "Likewise."
            if field.is_required() or field.default in (None, []):
                default, meaning = (
                    "needed" * field.is_required(),
                    f"{meaning} Example: `{found[2]}`",
                )
            else:
                default = f"`{json.dumps(field.default)}`"
            rows.append([f"`{found[1]}`", _type_of(kinds[found[1]]), default, meaning])
            said.clear()
        yield _table(["key", "type", "default", "meaning"], rows)


def _model_of(section: str) -> type[BaseModel] | None:
    model: Any = Settings
    for name in section.split("."):
        model = get_args(model)[-1] if get_origin(model) else model.model_fields[name].annotation
    return model if isinstance(model, type) and issubclass(model, BaseModel) else None


def _type_of(kind: Schema) -> str:
    if "anyOf" in kind:
        return " or ".join(_type_of(each) for each in kind["anyOf"] if each.get("type") != "null")
    if values := kind.get("enum") or ([kind["const"]] if "const" in kind else []):
        return ", ".join(f"`{json.dumps(value).strip(chr(34))}`" for value in values)
    name = kind.get("format") or kind.get("type", "object" if "$ref" in kind else "any")
    if name == "array":
        name = f"list of {_type_of(kind['items'])}"
    limits = [words.format(kind[limit]) for limit, words in _LIMITS.items() if limit in kind]
    return f"{name} ({', '.join(limits)})" if limits else name


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, "utf-8")
