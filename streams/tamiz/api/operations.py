"""What a dialect declares, and reading a request's body into its shape."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from inspect import getdoc
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tamiz.api.callers import Caller
from tamiz.api.desk import Desk
from tamiz.api.limits import DEEPEST, MOST_TEXTS
from tamiz.api.refusals import RequestError, invalid
from tamiz.errors import suggest
from tamiz.events.envelopes import parsed
from tamiz.events.records import UnreadableError
from tamiz.events.values import LONGEST_FIELD
from tamiz.tables.encoding import to_json
from tamiz.text.limits import LONGEST_TEXT

Json = dict[str, Any]
Item = TypeVar("Item")

# The desk checks the length, after privacy for a message.
Text = Annotated[str, Field(json_schema_extra={"maxLength": LONGEST_TEXT})]
Batch = Annotated[list[Item], Field(fail_fast=True, max_length=MOST_TEXTS)]
Name = Annotated[str, Field(max_length=LONGEST_FIELD)]
Probability = Annotated[float, Field(ge=0, le=1)]

_MOST_FAULTS, _LONGEST_PLACE = 100, 100
_BRANCH = re.compile(r"(constrained-)?str|as \w+")  # pydantic's name for one side of a union


class Shape(BaseModel):
    model_config = ConfigDict(strict=True)


@dataclass(frozen=True)
class Operation:
    """The docstring of `answer` is its summary, and then its description."""

    path: str
    right: str
    request: type[Shape]
    response: Any  # a shape, or a union of them
    answer: Callable[[Desk, Caller, Any], Awaitable[Json]]
    also_takes: type[Shape] | None = None  # which `request` turns into its own shape

    @property
    def takes(self) -> Any:
        return self.request | self.also_takes if self.also_takes else self.request

    @property
    def summary(self) -> str:
        return (getdoc(self.answer) or "").partition("\n")[0].removesuffix(".")

    @property
    def description(self) -> str:
        return (getdoc(self.answer) or "").partition("\n\n")[2]


@dataclass(frozen=True)
class Dialect:
    name: str
    operations: tuple[Operation, ...]
    error: type[Shape]
    render_error: Callable[[RequestError], Json]


def read_body(shape: type[Shape], body: bytes) -> Shape:
    """Whatever its content type: Perspective's own sample sends none."""
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        if not _is_of_syntax(error):
            raise _explained(error, shape) from None
        syntax = error.errors(include_input=False)[0]["msg"]
    if "recursion limit" in syntax:
        raise RequestError("too_deep", f"The JSON is nested more than {DEEPEST} levels deep.")
    try:  # Half an emoji, which JavaScript writes, becomes U+FFFD as it does in the stream.
        return shape.model_validate_json(to_json(parsed(body)))
    except ValidationError as error:
        raise _explained(error, shape) from None
    except (UnreadableError, RecursionError):
        raise invalid(f"{syntax}. Send a JSON object, in UTF-8.") from None


def _is_of_syntax(error: ValidationError) -> bool:
    return error.error_count() == 1 and error.errors()[0]["type"] == "json_invalid"


def _explained(error: ValidationError, shape: type[Shape]) -> RequestError:
    if error.error_count() > _MOST_FAULTS:
        return invalid(f"The body has {error.error_count():,} faults. /docs shows its shape.")
    fault = error.errors(include_input=False)[0]
    place = ".".join(str(part) for part in fault["loc"] if not _BRANCH.fullmatch(str(part)))
    place = place[:_LONGEST_PLACE]
    if fault["type"] == "extra_forbidden":
        own = len(fault["loc"]) == 1
        hint = suggest(place, shape.model_fields) if own else "/docs lists those there are."
        return invalid(f"There is no field {place}. {hint}", place)
    if fault["type"] == "too_long":
        message = f"{place} has over {fault['ctx']['max_length']:,} items, the limit; split it."
        return RequestError("batch_too_large", message, field=place)
    cause = fault["msg"].removeprefix("Value error, ")
    return invalid(f"Wrong {place or 'body'}: {cause}.", place or None)
